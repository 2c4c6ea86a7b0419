"""Start: a recent project, the demo, a file or a new labelling job."""

import os
from pathlib import Path
from typing import Any, ClassVar, Final, NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from curator.control import OnProgress, StopSignal
from curator.errors import InputError
from curator.shell import command_line

from ..desk import Desk, free_path, short_path
from ..keys import key
from ..text import rich
from ..widgets.cells import DrawnColumn
from ..widgets.fields import Field, path
from ..widgets.form import PathSuggester
from ..widgets.table import TableView
from .base import Base

Values = dict[str, Any]
_SIDES: Final = ("items", "users")
PROJECT_ENDING = ".duckdb"
WORDMARK = """\
● ● ● ● ∙ ·   ┏━╸╻ ╻┏━┓┏━┓╺┳╸┏━┓┏━┓
● ● ● · ·     ┃  ┃ ┃┣┳┛┣━┫ ┃ ┃ ┃┣┳┛
∙ · ·         ┗━╸┗━┛╹┗╸╹ ╹ ╹ ┗━┛╹┗╸"""


class Entry(NamedTuple):
    name: str
    detail: str
    path: Path | None
    role: str = ""
    action: str = ""  # in place of opening a path


class StartScreen(Base):
    TITLE = "Start"
    AUTO_FOCUS = "#recent"
    HELP = """
        Curator shows where your data cannot validate a model, and plans the fewest new observations that
        mend it.

        Open a project (.duckdb), or any file of ratings, votes, labels or links: delimited text, a
        spreadsheet, Parquet or JSON Lines. You will see a preview before anything is written, and the file
        is never changed. For a Polis export, open its folder: one import reads the votes, the comments and
        the opinion groups.

        A labelling job with no labels yet starts from a list of items and, if you have one, of workers.

        The demo is a generated lending library. It is written to the working folder and overwrites nothing.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("d", "demo", "demo", "Try the demo"),
        key("n", "new_job", "new job", "Start a labelling job from a list of items and a list of workers"),
        key(
            "i", "import_folder", "", "Import the listed folder whole: a Polis export, or parts of one table"
        ),
        key("o,slash", "type_path", "type a path", "Type or paste a file's path"),
        key("escape", "back", "", "Go back to the open project"),
        Binding("left,h", "pane('#recent')", show=False),
        Binding("right,l", "pane('#files')", show=False),
    ]
    folder = Path()

    def body(self) -> ComposeResult:
        yield Static(rich((WORDMARK, "primary")), id="wordmark")
        about = "Then plan the fewest new observations that mend it."
        yield Static(
            rich(("See where your data cannot validate a model.\n", "bold"), (about, "muted")), id="headline"
        )
        with Horizontal(id="places"):
            yield TableView("recent", title="Projects", headings=False, counted=False)
            yield TableView("files", "Nothing here.", headings=False, counted=False)
        with Horizontal(classes="toolbar"):
            yield Static("Open", classes="label")
            yield Input(placeholder="press o and type a path", suggester=PathSuggester(), compact=True)

    def on_screen_resume(self) -> None:
        recent = [
            Entry(file.name, str(short_path(file.parent)).removeprefix("."), file)
            for file in self.app.settings.recent()
        ]
        demo = Entry("Try the demo", "a library", None, "primary bold", "demo")
        job = Entry("New labelling job", "from lists", None, "", "new_job")
        columns = [
            DrawnColumn("", lambda entry: (entry.name, entry.role), grow=3),
            DrawnColumn("", lambda entry: (entry.detail, "muted"), grow=2, right=True),
        ]
        self.query_one("#recent", TableView).show(columns, [*recent, demo, job], keep_place=True)
        self._list(self.folder, keep_place=True)
        self.redraw_status()

    def action_pane(self, selector: str) -> None:
        self.query_one(selector).focus()

    def action_type_path(self) -> None:
        self.query_one(Input).focus()

    def action_back(self) -> None:
        if isinstance(self.focused, Input):
            self.action_pane("#files")
        elif self.app.desk is not None and self.app.desk.view is not None:
            self.app.switch_mode("coverage")

    def action_demo(self) -> None:
        def make(progress: OnProgress, stop: StopSignal) -> Path:
            from curator_datasets.demo import make_demo

            return make_demo(Path(), progress, stop).project_file

        def show(file: Path) -> None:
            self.did(command_line("demo"))
            self.app.call_later(self.app.open, Desk(file))

        self.app.work.start("Making the demo", make, show)

    def action_new_job(self) -> None:
        start_job(self)

    def action_import_folder(self) -> None:
        if self.app.work.is_free():
            self._import(self.folder)

    @on(TableView.Opened)
    def _open_entry(self, event: TableView.Opened) -> None:
        self._open(event.row.path) if event.row.path else getattr(self, f"action_{event.row.action}")()

    @on(Input.Submitted)
    def _open_typed(self, event: Input.Submitted) -> None:
        try:
            file = path(event.value.strip())
            file.stat()
        except (OSError, ValueError):
            self.app.fail(
                InputError(
                    f"There is no file at {event.value.strip()}.", "Check the path. → completes a name."
                )
            )
        else:
            self._open(file)

    def _open(self, file: Path) -> None:
        if file.is_dir():
            self._list(file)
            self.action_pane("#files")
        elif self.app.work.is_free():
            if file.suffix.lower() == PROJECT_ENDING:
                self.app.call_later(self.app.open, Desk(file))
            else:
                self._import(file)

    def _import(self, file: Path) -> None:
        from .preview import ImportScreen

        self.app.push_screen(ImportScreen(short_path(file)))

    def _list(self, folder: Path, keep_place: bool = False) -> None:
        def show(entries: list[Entry]) -> None:
            self.folder, table = folder.resolve(), self.query_one("#files", TableView)
            table.border_title = rich(f"Files in {self.folder.name or self.folder}")
            columns = [
                DrawnColumn("", lambda entry: (entry.name, entry.role), grow=1),
                DrawnColumn("", lambda entry: (entry.detail, "muted"), 8, right=True),
            ]
            table.show(columns, entries, keep_place)

        self.app.work.fetch(self, "files", lambda: _entries(folder.resolve()), show)


def _entries(folder: Path) -> list[Entry]:
    from rich.filesize import decimal

    try:
        found = sorted(
            (entry for entry in os.scandir(folder) if not entry.name.startswith(".")),
            key=lambda entry: entry.name.casefold(),
        )
        files = [
            Entry(entry.name, "project", Path(entry), "primary")
            if entry.name.endswith(PROJECT_ENDING)
            else Entry(entry.name, decimal(entry.stat().st_size).replace("bytes", "B"), Path(entry))
            for entry in found
            if entry.is_file()
        ]
        folders = [Entry(f"{entry.name}/", "", Path(entry), "muted") for entry in found if entry.is_dir()]
    except OSError as error:
        raise InputError(
            f"Cannot list {folder}: {error.strerror}.", "Choose another folder, or type a path."
        ) from error
    if all(any(file.name.endswith(name) for file in files) for name in ("votes.csv", "comments.csv")):
        files.insert(0, Entry("Import this Polis export", "", None, "primary bold", "import_folder"))
    return [*files, *folders, Entry("../", "", folder.parent, "muted")]


def start_job(screen: Base) -> None:
    fields = [
        Field(
            "items", "Items", "A file with one a line, or a table with an id and a text.", path, required=True
        ),
        Field(
            "users",
            "Workers",
            "A file with one name or id a line, or a table. To compare models, it can be blank.",
            path,
        ),
        Field("into", "Project", "A new file.", path, free_path("job.duckdb"), required=True),
    ]

    def done(values: Values) -> None:
        for command in _commands(values):
            screen.did(command)
        for warning in values["result"]:
            screen.app.tell(warning)
        screen.app.call_later(screen.app.open, Desk(values["into"]))

    screen.ask(
        "Start a labelling job",
        fields,
        done,
        intro="Next, say on Plan (5) how many labels each item needs, or compare models on Verdict (9).",
        verb="start",
        command=lambda values: " && ".join(_commands(values)),
        work=lambda values, *_: _make(values),
        scripted=False,
    )


def _commands(values: Values) -> list[str]:
    into = values.get("into", "PROJECT")
    files = {"items": "FILE"} | {side: values[side] for side in _SIDES if values.get(side)}
    return [command_line("attributes", into, file, side=side) for side, file in files.items()]


def _make(values: Values) -> list[str]:
    """Both lists are tried in memory first, so that a bad one leaves no half-made project."""
    from curator.project import Project

    into: Path = values["into"]
    if into.exists():
        raise InputError(
            f"{into} is there already.", "Choose another name, or open it and press A to add to it."
        )
    for project in (Project(), Project.open(into, create=True)):
        reports = [project.attributes(values[side], side) for side in _SIDES if values.get(side)]
    return [warning for report in reports for warning in report.warnings]
