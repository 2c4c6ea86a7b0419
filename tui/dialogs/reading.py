"""A few sentences to read and, given a verb, to agree to."""

from collections.abc import Iterable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from ..widgets.pane import Pane
from ..wording import paragraphs
from .dialog import Dialog, button


class Reading(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "agree")]

    def __init__(self, title: str, sentences: Iterable[str], verb: str = "") -> None:
        super().__init__(title)
        self.sentences, self._verb = list(sentences), verb

    def body(self) -> ComposeResult:
        with Pane():
            yield Static(paragraphs(self.sentences, "\n\n" if len(self.sentences) < 7 else "\n"))

    def buttons(self) -> ComposeResult:
        yield button("esc", "cancel" if self._verb else "close", "close")
        if self._verb:
            yield button("enter", self._verb, "agree", main=True)

    def action_agree(self) -> None:
        if self.is_active:
            self.dismiss(True if self._verb else None)
