"""What a screen is for, and its keys."""

from inspect import cleandoc
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Static

from ..keys import actions_of
from ..widgets.pane import Pane
from ..wording import Part, paragraphs, rich
from .dialog import Dialog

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
        keys = [(shown, binding.tooltip) for shown, binding in actions_of(self._page)]
        with Pane():
            yield Static(
                paragraphs((" ".join(part.split()) for part in cleandoc(self._text).split("\n\n")), "\n\n")
            )
            for title, rows in (("Keys", keys), ("Moving about", MOVING)):
                parts: list[Part] = [(title, "bold")]
                for shown, about in rows:
                    parts += [(f"\n{shown:>9}  ", "primary bold"), about]
                yield Static(rich(*parts), classes="spaced")
