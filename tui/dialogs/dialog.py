"""The frame of every dialog."""

from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button

from ..host import Host
from ..wording import one_line, rich


def button(key: str, label: str, action: str, main: bool = False) -> Button:
    """It names its key, so it serves the mouse and teaches the keyboard. The focus passes it by."""
    made = Button(
        rich((key, "bold"), f" {label}"), action=f"screen.{action}", compact=True, classes="main" * main
    )
    made.can_focus = False
    return made


class Dialog(ModalScreen[Any]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "close", show=False, id="close")]
    app: Host

    def __init__(self, title: str) -> None:
        super().__init__()
        self.heading = title

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as frame:
            frame.border_title = rich(one_line(self.heading))
            yield from self.body()
            with Horizontal(classes="buttons"):
                yield from self.buttons()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def buttons(self) -> ComposeResult:
        yield button("esc", "close", "close")

    def catch_up(self) -> None:
        """The data may have changed."""

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss(None)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_close()
