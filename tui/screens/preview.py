"""Import: look at the rows, correct the columns, see the counts, and only then write."""

from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal

from curator.errors import CuratorError, InputError
from curator.output.blocks import Caution, Headline, Sentence
from curator.shell import command_line

from ..desk import Desk, declaration, free_path, spelled
from ..keys import key
from ..text import press
from ..widgets.blocks import ResultView
from ..widgets.cells import DrawnColumn
from ..widgets.fields import Field, declared_fields
from ..widgets.form import FieldForm
from ..widgets.table import TableView
from .base import Base

if TYPE_CHECKING:
    from curator.data.reports import ImportReport, Preview

ROLES = ("user", "item", "value", "time", "predicate")
COUNT_AT_ONCE_BYTES = 10_000_000  # a larger file is counted on request, with progress and a stop key
MAX_COLUMNS = 60


def _fields(file: Path) -> list[Field | str]:
    into = free_path(f"{file.resolve().name.split('.')[0] or 'project'}.duckdb")
    changes: dict[str, dict[str, Any]] = {role: {"options": [("as found", None)]} for role in ROLES}
    changes["user"]["help"] = "The column of those who rate, vote or label. ← → choose another."
    changes["item"]["help"] = "The column of what is rated. ← → choose another."
    changes["value"]["help"] = "The column of ratings, votes or labels, if there is one."
    changes["into"] = {"label": "Project", "default": into, "required": True}
    return declared_fields(declaration("import").options, first=[*ROLES[:3], "into"], changes=changes)


class ImportScreen(Base):
    HELP = """
        The table shows the file's first rows, with the role of each column under its heading. If a role is
        wrong, change it in the form with the left and right keys. The counts follow.

        Nothing is written until you press enter on the counts. An import is all or nothing, the same file
        twice adds nothing, and the file itself is never changed. Ids stay text, so 007 is not 7.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "proceed", "import", "Count the file, and then import it", priority=True),
        key("escape", "back", "back", "Go back without importing"),
    ]
    counted: dict[str, Any] | None = None  # the values that the counts on screen are for

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.file, self.form = file, FieldForm(_fields(file))
        self.title = f"Import {file.resolve().name}"
        self.counts = ResultView()
        self._looked: dict[str, Any] | None = None

    def body(self) -> ComposeResult:
        yield TableView(title="The first rows", empty="Reading…", counted=False)
        with Horizontal(id="columns"):
            self.form.add_class("panel").border_title = "How to read it"
            yield self.form
            self.counts.add_class("panel").border_title = "What it holds"
            yield self.counts

    def on_mount(self) -> None:
        self.form.focus_first()
        self.counts.say(("Reading…", "muted"))
        self.on_field_form_changed()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return not (action == "proceed" and (self.form.has_open_menu or self.form.fold.has_focus))

    def on_field_form_changed(self) -> None:
        values = self.form.draft()
        if values == self._looked:
            return
        self._looked, self.counted = values, None
        self.shows(self._command(values))

        def look() -> "Preview":
            from curator.project import Project

            return Project.preview(self.file, rows=40, **_reading(values, without=("nouns",)))

        self.app.work.fetch(self, "preview", look, lambda preview: self._show(preview, values), self._refuse)

    def action_back(self) -> None:
        self.app.work.stop()
        self.dismiss()

    def action_proceed(self) -> None:
        if (values := self.form.checked()) is None:
            return
        if values != self.counted:
            self.app.work.start(
                "Counting",
                lambda *control: self._import(values, True, *control),
                lambda report: self._count(report, values),
            )
            return

        def done(_: "ImportReport") -> None:
            self.did(self._command(values))
            self.dismiss()
            self.app.call_later(self.app.open, Desk(values["into"]))

        self.app.work.start("Importing", lambda *control: self._import(values, False, *control), done)

    def _command(self, values: dict[str, Any]) -> str:
        return command_line("import", self.file, **spelled("import", values)[1])

    def _import(
        self, values: dict[str, Any], dry_run: bool, progress: Any = None, stop: Any = None
    ) -> "ImportReport":
        from curator.project import Project

        project = Project.open(values["into"], create=True)
        return project.import_(self.file, **_reading(values), dry_run=dry_run, progress=progress, stop=stop)

    def _show(self, preview: "Preview", values: dict[str, Any]) -> None:
        labels = {
            name: name if preview.header else f"column {name}" for name in preview.rows.columns[:MAX_COLUMNS]
        }
        self.query_one(TableView).show(*_with_roles(preview))
        for role in ROLES:
            column = preview.columns.get(role, "none")
            found = f"{labels.get(column, column)} (found)"
            choices = [(label, name) for name, label in labels.items()]
            self.form.choice(role).offer(
                [(found if values[role] is None else "as found", None), *choices],
                self.form.choice(role).value,
            )
        if preview.problem:
            self._refuse(InputError(preview.problem))
        elif "into" not in values or self.file.stat().st_size > COUNT_AT_ONCE_BYTES:
            self.counts.say(*press("enter", "count the whole file. Nothing is written yet."))
        else:
            self.counts.say(("Counting…", "muted"))
            self.app.work.fetch(
                self,
                "count",
                lambda: self._import(values, True),
                lambda report: self._count(report, values),
                self._refuse,
            )

    def _count(self, report: "ImportReport", values: dict[str, Any]) -> None:
        if values == self._looked:
            self.counted = values
            # The totals come first, since a small screen has room for little else.
            details = [block for source in report.sources for block in source.blocks()]
            totals = [block for block in report.blocks() if block not in details]
            self.counts.show([Headline("Press enter to write the project."), *totals, *details])

    def _refuse(self, error: Exception) -> None:
        table = self.query_one(TableView)
        table.empty = "No rows could be read."
        table.refresh()
        if isinstance(error, CuratorError):
            self.form.own_words(error)
            self.counts.show([Caution(error.message), Sentence(error.hint)])
        else:
            self.app.fail(error)


def _reading(values: dict[str, Any], without: tuple[str, ...] = ()) -> dict[str, Any]:
    return {
        name: value for name, value in values.items() if value is not None and name not in ("into", *without)
    }


def _with_roles(preview: "Preview") -> tuple[list[DrawnColumn], list[dict[str, Any]]]:
    """The table of rows, under a first row that names each column's role."""
    options = declaration("import").options
    roles = {column: (options[role].label, "accent bold") for role, column in preview.columns.items()}
    names, rows = preview.rows.columns[:MAX_COLUMNS], preview.rows.to_dicts()
    head = {name: roles.get(name, ("answers" if preview.layout != "long" else "", "muted")) for name in names}
    rows = [head, *({name: row[name] or "" for name in names} for row in rows)]
    widths = {
        name: max(map(cell_len, [name, head[name][0], *(row[name] for row in rows[1:])])) for name in names
    }
    return [DrawnColumn(name, itemgetter(name), min(widths[name], 22)) for name in names], rows
