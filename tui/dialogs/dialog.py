"""The frame of every dialog, and those that are only read: a result, a failure and the help."""

import traceback
from collections.abc import Iterable
from inspect import cleandoc
from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen, Screen
from textual.widgets import Button, Static

from curator.errors import CuratorError, NoPlanError
from curator.output.blocks import Block, Chart, Table, arranged, flattened

from ..host import Host
from ..keys import actions_of
from ..text import Part, one_line, rich
from ..widgets.blocks import Pane, ResultView


def button(key: str, label: str, action: str, main: bool = False) -> Button:
    """It names its key, so it serves the mouse and teaches the keyboard. The focus passes it by."""
    made = Button(
        rich((key, "bold"), f" {label}"),
        action=f"screen.{action}",
        compact=True,
        classes="main" if main else "",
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


class ResultDialog(Dialog):
    """A result's blocks to read and, given a verb, to agree to."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "agree", priority=True)]

    def __init__(self, title: str, said: Iterable[Block], verb: str = "") -> None:
        super().__init__(title)
        self.said, self._verb = arranged(said), verb
        self.set_class(any(isinstance(block, Table | Chart) for block in flattened(self.said)), "large")

    def body(self) -> ComposeResult:
        yield ResultView()

    def buttons(self) -> ComposeResult:
        yield button("esc", "cancel" if self._verb else "close", "close")
        if self._verb:
            yield button("enter", self._verb, "agree", main=True)

    def on_mount(self) -> None:
        self.query_one(ResultView).show(self.said)
        self.query_one(ResultView).focus()

    def action_agree(self) -> None:
        if self.is_active:
            self.dismiss(True if self._verb else None)


class ProblemDialog(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "close"), Binding("y", "copy")]

    def __init__(self, error: Exception) -> None:
        self.error = error
        if isinstance(error, NoPlanError):
            super().__init__("No plan can exist" if error.proven else "No plan was found")
        else:
            super().__init__("That did not work" if isinstance(error, CuratorError) else "A fault in Curator")

    def body(self) -> ComposeResult:
        error = self.error
        if not isinstance(error, CuratorError):
            hint = "The project is as it was before this step. Press y to copy the details for a bug report."
            # A fault in the planner's process brings its whole traceback, whose last line is the cause.
            error = CuratorError(traceback.format_exception_only(error)[-1].strip().splitlines()[-1], hint)
        with Pane():
            yield Static(rich(error.message))
            if error.hint:
                yield Static(rich(("Next: ", "success bold"), error.hint), classes="spaced")

    def buttons(self) -> ComposeResult:
        yield button("y", "copy", "copy")
        yield button("enter", "back", "close", main=True)

    def action_copy(self) -> None:
        expected = isinstance(self.error, CuratorError)
        self.app.copy_to_clipboard(
            str(self.error) if expected else "".join(traceback.format_exception(self.error))
        )
        self.app.tell("Copied.")


MOVING = (
    ("↑ ↓ k j", "Move in a table or a form"),
    ("g G", "First or last row"),
    ("← → h l", "Change a choice (space lists them all)"),
    ("enter", "Open a row, or submit a form"),
    ("tab", "Next part of the screen"),
    ("esc", "Leave a field, or close a dialog"),
    ("^p :", "Search every action in the palette"),
)


class Help(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,f1", "close")]

    def __init__(self, page: Screen, text: str) -> None:
        super().__init__(f"Help: {type(page).__name__.removesuffix('Screen')}")
        self._page, self._text = page, text

    def body(self) -> ComposeResult:
        keys = [(shown, binding.tooltip) for shown, binding, _ in actions_of(self._page)]
        with Pane():
            paragraphs = (" ".join(part.split()) for part in cleandoc(self._text).split("\n\n"))
            yield Static(rich("\n\n".join(paragraphs)))
            for title, rows in (("Keys", keys), ("Moving about", MOVING)):
                parts: list[Part] = [(title, "bold")]
                for shown, about in rows:
                    parts += [(f"\n{shown:>9}  ", "primary bold"), about]
                yield Static(rich(*parts), classes="spaced")
