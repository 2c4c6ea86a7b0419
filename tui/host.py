"""What screens, dialogs and widgets may ask of the application. It knows none of them."""

from typing import Any

from textual.app import App

from curator.text import printable

from .desk import Desk
from .settings import Preferences
from .work import Work


class Host(App[None], inherit_bindings=False):
    desk: Desk | None
    settings: Preferences
    keymap: dict[str, str]
    script: list[str]  # the commands that repeat what has been done
    work: Work

    @property
    def page(self) -> Any:
        """The screen under any dialogs."""
        raise NotImplementedError

    async def open(self, desk: Desk) -> None:
        raise NotImplementedError

    def reload(self) -> None:
        raise NotImplementedError

    def set_rank(self, rank: int) -> None:
        raise NotImplementedError

    def fail(self, error: Exception) -> None:
        raise NotImplementedError

    def tell(self, message: str) -> None:
        self.notify(printable(message), markup=False, timeout=4)
