"""What can happen on a served campaign. Each is written to the inbox before anyone is told that it has."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from curator.store.database import now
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
