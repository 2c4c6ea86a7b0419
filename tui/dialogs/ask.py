"""Dialogs about commands: a form with the command that it amounts to, and the script of those done."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from curator.errors import InputError
from curator.files import written_whole
from curator.shell import as_script

from ..text import prompt, rich
from ..widgets.blocks import Pane
from ..widgets.fields import Field, path
from ..widgets.form import FieldForm
from .dialog import Dialog, button

Values = dict[str, Any]


class Ask(Dialog):
    """With `work`, the dialog stays open until that has succeeded, so a refusal loses nothing that was typed.

    `work(values, progress, stop)` runs in a thread, and its result joins the values as `result`.
    """

    def __init__(
        self,
        title: str,
        fields: Sequence[Field | str],
        intro: str = "",
        verb: str = "OK",
        command: Callable[[Values], str] | None = None,
        work: Callable[..., Any] | None = None,
        scripted: bool = True,
    ) -> None:
        super().__init__(title)
        self.form = FieldForm(fields)
        self._intro, self._verb, self._command, self._work = intro, verb, command, work
        self._scripted, self._working = scripted, False

    def body(self) -> ComposeResult:
        if self._intro:
            yield Static(rich(self._intro), classes="intro")
        yield self.form
        if self._command:
            yield Static(classes="command")

    def buttons(self) -> ComposeResult:
        yield button("esc", "cancel", "close")
        yield button("enter", self._verb, "submit", main=True)

    def on_mount(self) -> None:
        self.form.focus_first()
        self.on_field_form_changed()

    def on_field_form_changed(self) -> None:
        if self._command:
            self._say(*prompt(self._command(self.form.draft())))

    def on_field_form_submitted(self) -> None:
        self.action_submit()

    def action_close(self) -> None:
        if self._working:
            self.app.work.stop()
        else:
            super().action_close()

    def action_submit(self) -> None:
        if self._working or (values := self.form.checked()) is None:
            return
        if (work := self._work) is None:
            self.dismiss(values)
            return

        def done(result: Any) -> None:
            if self._command and self._scripted:
                self.app.page.did(self._command(values))
            self.dismiss({**values, "result": result})

        self._working = self.app.work.start(
            self.heading, lambda *control: work(values, *control), done, failed=self._refused
        )
        if self._working:
            self._say(("Working. Esc stops it.", "accent"))

    def _refused(self, error: Exception) -> None:
        self._working = False
        self.on_field_form_changed()
        self.app.fail(self.form.own_words(error))

    def _say(self, *parts: Any) -> None:
        for line in self.query(".command").results(Static):
            line.update(rich(*parts))


class ScriptDialog(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "copy"), Binding("s", "save")]

    def __init__(self) -> None:
        super().__init__("What you have done, as commands")

    @property
    def text(self) -> str:
        return as_script(self.app.script)[1]

    def body(self) -> ComposeResult:
        with Pane():
            for command in self.app.script:
                yield Static(rich(*prompt(command)))
            if not self.app.script:
                yield Static(
                    rich(("Nothing yet. Imports, marks, plans and exports will be listed here.", "muted"))
                )

    def buttons(self) -> ComposeResult:
        yield from super().buttons()
        yield button("y", "copy", "copy")
        yield button("s", "save", "save", main=True)

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self.text)
        self.app.tell("Copied.")

    def action_save(self) -> None:
        ending, text = as_script(self.app.script)

        def write(values: dict[str, Any], *_: object) -> None:
            if values["file"].exists():
                raise InputError(f"{values['file']} is already there.", "Choose another name.")
            with written_whole(values["file"]) as draft:
                # Without a byte-order mark, Windows PowerShell reads a script in the system's code page.
                draft.write_text(text, encoding="utf-8-sig" if ending == ".ps1" else "utf-8")

        field = Field("file", "File", parse=path, default=f"curator-steps{ending}", required=True)
        self.app.page.ask(
            "Save the script",
            [field],
            lambda values: self.app.tell(f"Saved {values['file']}."),
            verb="save",
            work=write,
        )
