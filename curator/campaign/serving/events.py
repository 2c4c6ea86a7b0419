"""What can happen on a served campaign. Each is written to the inbox before anyone is told that it has."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from curator.store.task_states import now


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


class Removed(_Happening):
    """By the organiser, as false sign-ups."""

    kind: Literal["removed"] = "removed"
    users: tuple[str, ...]


class JoiningPaused(_Happening):
    kind: Literal["joining paused"] = "joining paused"
    paused: bool


Event = Replied | HandedOut | Lapsed | Consented | Joined | Withdrew | Removed | JoiningPaused
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])
