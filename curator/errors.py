"""The failures that a user can act on. Each says what went wrong and what to try next."""

from collections.abc import Sequence


class CuratorError(Exception):
    """Base of every expected failure."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()


class InputError(CuratorError):
    """A file, frame or option cannot be used as given."""


class StoreError(CuratorError):
    """The project file cannot be opened or written."""


class UnmetError(CuratorError):
    """The work was done, and its result falls short of a stated requirement."""


class Stopped(CuratorError):
    """The stop signal came before there was a result to keep."""


class NoPlanError(CuratorError):
    """No plan meets the request.

    `limit` names the option in the way, `blocked` lists (side, id) of the entities that it holds back, and
    `hint` gives the smallest relaxation found. `proven` is false when the search ended without a plan and
    without a proof that there is none.
    """

    def __init__(
        self,
        message: str,
        hint: str = "",
        limit: str = "",
        blocked: Sequence[tuple[str, str]] = (),
        proven: bool = True,
    ) -> None:
        super().__init__(message, hint)
        self.limit = limit
        self.blocked = tuple(blocked)
        self.proven = proven
