"""A failure, with what to do next."""

import traceback
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from curator.errors import CuratorError, NoPlanError

from ..widgets.pane import Pane
from ..wording import rich
from .dialog import Dialog, button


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
