"""Import: look at the rows, correct the columns, see the counts, and only then write."""

from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from curator.errors import CuratorError, InputError
from curator.shell import command_line
from curator.text import count

from ..desk import Desk, free_path
from ..keys import key
from ..text import Part, press, rich
from ..widgets.blocks import Pane
from ..widgets.cells import Column
from ..widgets.fields import Field, path
from ..widgets.form import FieldForm
from ..widgets.table import TableView
from .base import Base

if TYPE_CHECKING:
    from curator.data.results import ImportReport, Preview

ROLES = {
    "user": ("Users", "Who rates, votes or labels. In a graph, the subject."),
    "item": ("Items", "What is rated. In a graph, the object."),
    "value": ("Values", "The rating, vote or label, if there is one."),
    "time": ("Times", "Among repeats of a pair, the latest stands."),
    "predicate": ("Predicates", "The relation, in a knowledge graph."),
}
AS_FOUND = (("as found", None),)
LAYOUTS = (*AS_FOUND, ("long", "long"), ("wide", "wide"), ("adjacency", "adjacency"))
LAYOUT_HELP = {
    None: "Long, unless it is a Polis or Qualtrics export.",
    "long": "A row for each observation.",
    "wide": "A row for each user, and a column for each item.",
    "adjacency": "Each row is a user, and then that user's items.",
}
GRAPHS = (("users and items", None), ("directed", "directed"), ("undirected", "undirected"))
GRAPH_HELP = {
    None: "The two columns name different things.",
    "directed": "One set of ids, and a link has a direction.",
    "undirected": "One set of ids, and a link goes both ways.",
}


def import_fields(file: Path) -> list[Field]:
    into = free_path(f"{file.resolve().name.split('.')[0] or 'project'}.duckdb")
    return [
        *(Field(role, label, about, options=AS_FOUND) for role, (label, about) in ROLES.items()),
        Field("into", "Project", "A new file, or a project to add to.", path, into, required=True),
        Field("nouns", "Nouns", "What to call the two sides, as in voters,comments.", blank="as found"),
        Field("layout", "Layout", options=LAYOUTS, option_help=LAYOUT_HELP),
        Field("graph", "Kind", options=GRAPHS, option_help=GRAPH_HELP),
        Field(
            "header", "First row", "", options=(*AS_FOUND, ("names the columns", True), ("is data", False))
        ),
        Field("missing", "Missing", "A value that means none, such as 99.", blank="blanks only"),
        Field("skip_columns", "Skip", "Columns to leave out, with commas between.", blank="none"),
        Field(
            "classes",
            "Classes",
            "Allow words among values that are numbers.",
            options=(("no", None), ("yes", True)),
        ),
        Field(
            "decimal", "Decimals", "The mark in 1,234.", options=(*AS_FOUND, ("comma", ","), ("point", "."))
        ),
        Field("time_format", "Dates", "How times are written, as in %d/%m/%Y.", blank="as found"),
        Field("separator", "Separator", "", blank="as found"),
        Field("encoding", "Encoding", "Such as latin-1 or big5.", blank="as found"),
    ]


COUNT_AT_ONCE_BYTES = 10_000_000  # a larger file is counted on request, with progress and a stop key
MAX_COLUMNS = 60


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
        self.file, self.form = file, FieldForm(import_fields(file))
        self.title = f"Import {file.resolve().name}"
        self._looked: dict[str, Any] | None = None

    def body(self) -> ComposeResult:
        yield TableView(title="The first rows", empty="No rows could be read.", counted=False)
        with Horizontal(id="columns"):
            self.form.add_class("panel").border_title = "How to read it"
            yield self.form
            with Pane(classes="panel") as counts:
                counts.border_title = "What it holds"
                yield Static(rich(("Reading…", "muted")), id="counts")

    def on_mount(self) -> None:
        self.form.focus_first()
        self.on_field_form_changed()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return not (action == "proceed" and self.form.has_open_menu)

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
        header = {"no_header": True} if values["header"] is False else {}
        return command_line("import", self.file, into=values.get("into"), **_reading(values), **header)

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
            found = f"{labels.get(preview.columns.get(role, ''), 'none')} (found)"
            choices = [(label, name) for name, label in labels.items()]
            self.form.choice(role).offer(
                [(found if values[role] is None else "as found", None), *choices],
                self.form.choice(role).value,
            )
        if preview.problem:
            self._refuse(InputError(preview.problem))
        elif "into" not in values or self.file.stat().st_size > COUNT_AT_ONCE_BYTES:
            self._say(*press("enter", "count the whole file. Nothing is written yet."))
        else:
            self._say(("Counting…", "muted"))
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
            self._say(*_counts(report))

    def _refuse(self, error: Exception) -> None:
        if isinstance(error, CuratorError):
            self.form.own_words(error)
            self._say(
                ("! ", "error bold"),
                error.message,
                ("\nNext: " * bool(error.hint), "success bold"),
                error.hint,
            )
        else:
            self.app.fail(error)

    def _say(self, *parts: Part) -> None:
        self.query_one("#counts", Static).update(rich(*parts))


def _reading(values: dict[str, Any], without: tuple[str, ...] = ()) -> dict[str, Any]:
    return {
        name: value for name, value in values.items() if value is not None and name not in ("into", *without)
    }


def _with_roles(preview: "Preview") -> tuple[list[Column], list[dict[str, Any]]]:
    """The table of rows, under a first row that names each column's role."""
    roles = {column: (role.upper(), "accent bold") for role, column in preview.columns.items()}
    names, rows = preview.rows.columns[:MAX_COLUMNS], preview.rows.to_dicts()
    head = {
        name: roles.get(name, ("item" if preview.layout != "long" else "unused", "muted")) for name in names
    }
    rows = [head, *({name: row[name] or "" for name in names} for row in rows)]
    widths = {
        name: max(map(cell_len, [name, head[name][0], *(row[name] for row in rows[1:])])) for name in names
    }
    return [Column(name, itemgetter(name), min(widths[name], 22)) for name in names], rows


def _counts(report: "ImportReport") -> list[Part]:
    (source,) = report.sources
    sides = [count(report.users, report.nouns["users"]), count(report.items, report.nouns["items"])]
    values = ["{:g} to {:g}".format(*source.value_range)] if source.value_range else []
    facts = [
        " and ".join(sides) if report.graph == "bipartite" else count(report.users, "nodes"),
        f"values: {', '.join(values + source.classes[:6]) or 'none'}",
        f"{count(source.rows, 'rows')}, {count(report.repeats, 'repeats')}",
        *(f"{rows:,} skipped: {why.replace('_', ' ')}" for why, rows in source.skipped.items() if rows),
        *(f"also {described}" for described in source.described),
    ]
    if report.observations != report.new_observations:
        facts.append(f"{count(report.observations, 'observations')} with those there")
    return [
        (count(report.new_observations, "new observations") + "\n", "bold"),
        "\n".join(facts),
        "\n\n",
        *press("enter", "write the project."),
        *((f"\n! {warning}", "warning") for warning in report.warnings),
    ]
