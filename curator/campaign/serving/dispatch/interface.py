"""What the server asks of whatever chooses questions live."""

from collections.abc import Callable
from typing import Protocol

from curator.store.snapshot import Snapshot


class Dispatcher(Protocol):
    """Users and items are ids. Every call is made between requests, so none may wait for a file."""

    @property
    def plan_id(self) -> int:
        """The stored plan that its tasks belong to."""

    @property
    def patience(self) -> float:
        """The seconds after which an unanswered task returns to the pool."""

    @property
    def is_done(self) -> bool:
        """Whether the job is finished, so that the server can stop."""

    @property
    def is_stale(self) -> bool:
        """Whether it needs a new reading of the project."""

    @property
    def summary(self) -> str:
        """One line for the organiser."""

    def choose(self, user: str) -> str | None:
        """The item to ask this person about now, if any."""

    def note(self, user: str, item: str, state: str) -> None:
        """A pair is now sent, answered, declined or expired. Hearing the same twice changes nothing."""

    def price(self, user: str, item: str) -> float | None:
        """What the task that was just chosen costs, if tasks have prices."""


# Called away from the requests, at the start and whenever anything but an answer has changed the project.
Dispatch = Callable[[Snapshot], Dispatcher]
