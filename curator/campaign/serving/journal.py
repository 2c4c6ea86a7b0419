"""Making events durable without holding up requests: all that arrive during one write share the next."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from curator.campaign.serving.events import Event
from curator.errors import StoreError
from curator.store.inbox import InboxFile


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
