"""What can happen on a served campaign. Each event is on the disk before anyone is told of it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from curator.errors import StoreError
from curator.store.database import now
from curator.store.inbox import InboxFile
from curator.store.standing import GivenReply


class _Happening(BaseModel):
    model_config = ConfigDict(frozen=True)
    at: datetime = Field(default_factory=now)


class Replied(_Happening):
    kind: Literal["answer", "decline", "clear"]
    user: str
    task_id: str
    value: float | str | None = None
    predicate: str | None = None
    revision: int | None = None
    wording: str | None = None  # An earlier release's inbox has none.
    spelling: str | None = None

    def as_given(self, wording: str, meaning: str | None = None) -> GivenReply:
        said = self.task_id, self.kind, self.value, self.predicate, self.at, self.revision
        return GivenReply(
            *said, wording=wording, spelling=self.spelling, received_at=self.at, meaning=meaning
        )


class HandedOut(_Happening):
    kind: Literal["handed out"] = "handed out"
    user: str
    task_id: str
    item: str
    plan_id: int
    cost: float | None = None


class Lapsed(_Happening):
    kind: Literal["lapsed"] = "lapsed"
    user: str
    task_id: str


class Consented(_Happening):
    kind: Literal["consented"] = "consented"
    user: str
    text: str


class Joined(_Happening):
    kind: Literal["joined"] = "joined"
    user: str
    token: str
    attributes: dict[str, str]


class Withdrew(_Happening):
    kind: Literal["withdrew"] = "withdrew"
    user: str


class Rejoined(_Happening):
    kind: Literal["rejoined"] = "rejoined"
    user: str


class Removed(_Happening):
    """By the organiser, as false sign-ups."""

    kind: Literal["removed"] = "removed"
    users: tuple[str, ...]


class JoiningPaused(_Happening):
    kind: Literal["joining paused"] = "joining paused"
    paused: bool


Event = Replied | HandedOut | Lapsed | Consented | Joined | Withdrew | Rejoined | Removed | JoiningPaused
# The server's memory follows these exactly, so they call for no new reading of the project.
ROUTINE = (Replied, HandedOut, Lapsed, Consented)
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])


class Journal:
    """`unfolded` holds the numbered events that are on the disk and not yet in the project."""

    def __init__(self, inbox: InboxFile, on_durable: Callable[[Event], None]) -> None:
        self.unfolded: list[tuple[int, Event]] = []
        self._inbox, self._on_durable = inbox, on_durable
        self._thread = ThreadPoolExecutor(1, "inbox")
        self._queued: list[tuple[Event, asyncio.Future[None]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def record(self, event: Event) -> None:
        """Return once the event would survive a power cut, or raise `StoreError`."""
        written = asyncio.get_running_loop().create_future()
        self._queued.append((event, written))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write())
        await asyncio.shield(written)

    async def forget(self, through: int, leave_no_trace: bool) -> None:
        """The project has the events up to this number."""
        self.unfolded[:] = [(number, event) for number, event in self.unfolded if number > through]
        # The project knows how far it has read, and the next call deletes these too.
        with suppress(StoreError):
            await asyncio.wrap_future(self._thread.submit(self._inbox.forget, through, leave_no_trace))

    async def drain(self) -> None:
        if self._writer:
            await self._writer

    async def _write(self) -> None:
        while self._queued:
            batch, self._queued = self._queued, []
            try:
                texts = [event.model_dump_json().encode() for event, _ in batch]
                numbers = await asyncio.wrap_future(self._thread.submit(self._inbox.append, texts))
            except Exception as error:
                for _, written in batch:
                    written.set_exception(error)
                continue
            self.unfolded += zip(numbers, (event for event, _ in batch), strict=True)
            for event, written in batch:
                try:
                    self._on_durable(event)
                except Exception as error:
                    written.set_exception(error)
                else:
                    written.set_result(None)
