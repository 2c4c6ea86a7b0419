"""What all screens have: the bars, help and the equivalent command."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import Screen

from ..desk import Desk, declaration
from ..dialogs.ask import Ask, ScriptDialog
from ..dialogs.dialog import Help, ResultDialog
from ..host import Host
from ..keys import key
from ..text import one_line
from ..widgets.bars import KeyFooter, StatusLine, TitleBar
from ..widgets.fields import Field, declared_fields

if TYPE_CHECKING:
    from curator.browse.view import View


class Base(Screen):
    HELP: ClassVar[str] = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        key("question_mark,f1", "help", "help", "Show help for this screen"),
        key("q", "app.quit", "quit", "Quit", id="quit"),
        key("x,ctrl+c", "stop", "", "Stop the running work, and keep its best result"),
        key("y", "copy", "", "Copy the equivalent command"),
        key("S", "script", "", "Show everything done so far as a script"),
        key("T", "app.toggle_dark", "", "Switch between the dark and light themes", id="theme"),
        Binding("ctrl+p,colon", "app.command_palette", "palette", id="palette"),
    ]
    app: Host

    def __init__(self) -> None:
        super().__init__()
        self.status, self._showing = StatusLine(), ""

    def compose(self) -> ComposeResult:
        yield from self.top()
        with Vertical(id="body"):
            yield from self.body()
        yield self.status
        yield KeyFooter()

    def top(self) -> ComposeResult:
        yield TitleBar(one_line(self.title or ""))

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def catch_up(self) -> None:
        """The data or the rank may have changed."""

    def shows(self, command: str, again: bool = False) -> None:
        """The command for what is on screen. Until that changes, the last thing done keeps the line."""
        if again or command != self._showing:
            self.status.command = self._showing = command
            self.redraw_status()

    def did(self, command: str) -> None:
        self.app.script.append(command)
        self.status.command = command
        self.redraw_status()

    def redraw_status(self) -> None:
        self.status.redraw()

    def ask(
        self,
        title: str,
        fields: Sequence[Field | str],
        then: Callable[[dict[str, Any]], object],
        **more: Any,
    ) -> None:

        def answered(values: dict[str, Any] | None) -> None:
            if values is not None:
                then(values)

        self.app.push_screen(Ask(title, fields, **more), answered)

    def action_help(self) -> None:

        self.app.push_screen(Help(self, self.HELP))

    def action_script(self) -> None:

        self.app.push_screen(ScriptDialog())

    def action_stop(self) -> None:
        if self.app.work.job is None:
            self.app.tell("Nothing is running. Press q to quit.")
        self.app.work.stop()

    def action_copy(self) -> None:
        if self.status.command:
            self.app.copy_to_clipboard(self.status.command)
            self.app.tell(f"Copied: {self.status.command}")


class ProjectScreen(Base):
    @property
    def desk(self) -> Desk:
        assert self.app.desk is not None
        return self.app.desk

    @property
    def view(self) -> "View":
        return self.desk.view

    def ask_to_run(
        self,
        name: str,
        title: str,
        then: Callable[[Any, dict[str, Any]], object] | None = None,
        *,
        fixed: Mapping[str, Any] | None = None,
        first: Sequence[str] | None = None,
        only: Sequence[str] | None = None,
        without: Collection[str] = (),
        changes: Mapping[str, Mapping[str, Any]] | None = None,
        **more: Any,
    ) -> None:
        """Ask for a command's options as `declared_fields` has them, and run it with those and the `fixed`.

        `only` leaves out every other option. `then` gets the result and the values, and without it the
        result is shown in a dialog.
        """
        desk, fixed = self.desk, dict(fixed or {})
        options = {key: one for key, one in declaration(name).options.items() if only is None or key in only}

        def done(values: dict[str, Any]) -> None:
            result = values.pop("result")
            if then is None:
                self.app.push_screen(ResultDialog(title, result.blocks()))
            else:
                then(result, values)

        self.ask(
            title,
            declared_fields(options, self.view.nouns, first or only, [*without, *fixed], changes),
            done,
            command=lambda values: desk.line(name, values | fixed),
            work=lambda values, progress, stop: desk.run(name, values | fixed, progress, stop),
            **more,
        )
