"""Studies: questions that take a while to answer, each with its sentences and its table."""

from typing import Any, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from ..keys import key
from ..text import Part, press, rich
from ..widgets.bars import Tabs
from ..widgets.blocks import Pane
from ..widgets.cells import FrameRows, frame_columns
from ..widgets.chart import Chart
from ..widgets.table import TableView
from .page import Page
from .studies_list import STUDIES, Finding, Study


class KeptFinding(NamedTuple):
    finding: Finding
    command: str
    revision: int
    rank: int


class StudiesScreen(Page):
    NAME = "studies"
    AUTO_FOCUS = ""
    HELP = """
        Each study answers one question about the data at the present rank. Choose one with the left and
        right keys, and press enter to run it. None of them changes the project.

        A result stays on screen while you work elsewhere, and says so if the data or the rank has moved
        since. Tab moves between its text and its table. In a wide table the left and right keys first show
        its other columns.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "run", "run", "Run this study", id="run-study", priority=True),
        key("v,right,l", "step(1)", "next study", "Show the next study", id="next-view"),
        key("left,h", "step(-1)", "", "Show the study before", id="last-view"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.kept: dict[str, KeptFinding] = {}
        self.study = STUDIES["Ranks"]

    def body(self) -> ComposeResult:
        yield Tabs({name: name for name in STUDIES}, self.study.name, "choose", "studies")
        with Pane(classes="panel"):
            yield Static(id="sentences")
        with Horizontal(id="finding"):
            yield TableView()
            yield Chart()

    def follow(self, data_changed: bool) -> None:
        self._show()

    def on_resize(self) -> None:
        self.call_after_refresh(self._show)

    def action_choose(self, name: str) -> None:
        self.study = STUDIES[name]
        self.query_one("#studies", Tabs).choose(name)
        self._show()

    def action_step(self, by: int) -> None:
        names = list(STUDIES)
        self.action_choose(names[(names.index(self.study.name) + by) % len(names)])

    def action_run(self) -> None:
        study, rank = self.study, self.desk.rank

        def command(values: dict[str, Any]) -> str:
            return self.desk.command(study.verb, **study.keywords(rank, values))

        if study.fields:
            self.ask(
                study.name,
                study.fields,
                lambda values: self._start(study, rank, values),
                verb="run",
                command=command,
            )
        else:
            self._start(study, rank, {})

    def _start(self, study: Study, rank: int, values: dict[str, Any]) -> None:
        desk, keywords, revision = self.desk, study.keywords(rank, values), self.view.revision

        def work(progress: Any, stop: Any) -> Finding:
            control = {"progress": progress, "stop": stop} if study.is_long else {}
            return study.read(getattr(desk.project, study.verb)(**keywords, **control))

        def keep(finding: Finding) -> None:
            self.kept[study.name] = KeptFinding(finding, desk.command(study.verb, **keywords), revision, rank)
            self.did(self.kept[study.name].command)
            self._show()

        self.app.work.start(f"The study of {study.name.lower()}", work, keep)

    def _show(self) -> None:
        study, rank, kept = self.study, self.desk.rank, self.kept.get(self.study.name)
        finding = kept.finding if kept else Finding([])
        parts: list[Part] = [study.about, "\n\n", *press("enter", "run it.")]
        if kept:
            moved = {
                "The data has changed": kept.revision != self.view.revision,
                f"This is rank {kept.rank}": study.needs_rank and kept.rank != rank,
            }
            parts = [
                (f"! {what}. Press enter to run it again.\n", "warning")
                for what, holds in moved.items()
                if holds
            ]
            roomy = finding.table is None or self.has_class("-tall")
            parts.append(("\n\n" if roomy else "\n").join(finding.sentences))
        self.query_one("#sentences", Static).update(rich(*parts))
        self.query_one(Pane).border_title = study.question
        table, chart = self.query_one(TableView), self.query_one(Chart)
        chart.display = finding.plot is not None and self.has_class("-wide")
        self.set_class(finding.table is None, "no-table")
        self.set_focus(self.query_one(Pane) if finding.table is None else table)
        if finding.table is not None:
            table.show(frame_columns(finding.table), FrameRows(finding.table))
        if finding.plot is not None:
            chart.border_title = finding.plot[0]
            chart.show(*finding.plot[1:])
        self.shows(kept.command if kept else self.desk.command(study.verb, **study.keywords(rank, {})))
