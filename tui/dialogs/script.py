"""Everything done by hand so far, as a shell script."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from curator.errors import InputError
from curator.files import written_whole
from curator.shell import as_script

from ..widgets.fields import Field, path
from ..widgets.pane import Pane
from ..wording import prompt, rich
from .dialog import Dialog, button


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
