"""Worlds: by how much matrices that all fit the data can disagree."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from curator.browse.maps import Tiles
from curator.control import Progress
from curator.shell import joined
from curator.text import count

from ..dialogs.cell import CellDialog
from ..dialogs.dialog import Reading
from ..keys import key
from ..text import Part, rich
from ..widgets.chart import SHARES, Axis, Chart, Line
from ..widgets.fields import Field, whole
from ..widgets.matrix import PointableMatrix
from ..widgets.table import TableView
from .page import Page
from .worlds_tables import TABLES, headline

if TYPE_CHECKING:
    from curator.audit.disagreement import WorldsReport

CURVES = {"max": "Cells within a worst-case gap", "pairwise": "Cells within a pairwise gap"}
PARTS = {"inside": "core", "outside": "outside", "all": "all"}
LINKS = (("as they are", "identity"), ("bounded (logit)", "logit"), ("counts (log)", "log"))
DEVICES = (("a GPU if there is one", "auto"), ("CPU", "cpu"), ("GPU", "gpu"))
FIRST_FIT = ("\nThe best fit comes first. Press x to stop and keep the worlds found.", "muted")


class WorldsScreen(Page):
    NAME = "worlds"
    AUTO_FOCUS = "PointableMatrix"
    HELP = """
        A possible world is a matrix of your rank that fits every observation. Where two worlds differ, the
        data cannot tell which is right, and neither can a test set.

        The gap (normalised absolute error, NAE) is the difference between worlds over the range of values:
        0 is agreement, 1 is opposite ends of the scale. A curve shows the share of unobserved cells within
        each gap, so a curve that rises early means agreement. Disagreement found is a lower bound. Finding
        none proves nothing.

        Move over the map with the arrow keys, and press enter to see the most disputed cell there.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("w,enter", "run", "run", "Build possible worlds", id="run-worlds"),
        key("c", "curves", "curves", "Switch between the worst-case and pairwise curves"),
        key("v", "table", "tables", "Show the next table: cells, parts, users, items", id="next-table"),
        key("o", "cell", "", "Open a cell by its ids"),
        key("i", "summary", "details", "Read the summary, with errors and tolerances"),
    ]
    report: "WorldsReport | None" = None
    curves: Mapping[str, Any] | None = None
    _curve = _table = 0
    _running_here = False

    def body(self) -> ComposeResult:
        yield Static(id="headline")
        with Horizontal():
            with Vertical(id="charts"):
                yield Chart()
                yield TableView(empty="No worlds yet.")
            yield PointableMatrix("accent", "agree", "disagree", id="map", classes="panel")

    def follow(self, data_changed: bool) -> None:
        if self._running_here:
            return
        if data_changed:
            self.app.work.fetch(self, "stored", self.desk.project.stored_worlds, self._show)
        else:
            self._headline()
        self.shows(self.desk.command("worlds", rank=self.desk.rank))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        needs_worlds = action in ("curves", "table", "cell", "summary")
        return self.report is not None if needs_worlds else super().check_action(action, parameters)

    def action_run(self) -> None:
        rank = self.desk.rank
        fields = [
            Field("worlds", "Worlds", "More worlds find more disagreement, and take longer.", whole, 50),
            Field(
                "group",
                "Split by",
                "An attribute, to see the disagreement in each of its groups.",
                blank="nothing",
            ),
            Field("link", "Values", "How the values are read.", options=LINKS),
            Field("device", "Device", "Asking for a GPU that is absent is an error.", options=DEVICES),
            Field("seed", "Seed", "The same seed gives the same worlds.", whole, blank="0"),
        ]

        def command(values: dict[str, Any]) -> str:
            return self.desk.command("worlds", rank=rank, **_given(values))

        self.ask(
            f"Possible worlds at rank {rank}",
            fields,
            lambda values: self._run(rank, values, command(values)),
            verb="run",
            command=command,
        )

    def action_curves(self) -> None:
        self._curve += self.query_one(Chart).display
        self.remove_class("table-first")
        self._draw_curves(self.curves)
        self.query_one(PointableMatrix).focus()

    def action_table(self) -> None:
        self._table += self.query_one(TableView).display
        self.add_class("table-first")
        self._fill_table()
        self.call_after_refresh(self.query_one(TableView).focus)

    def action_cell(self) -> None:
        nouns = self.view.nouns
        fields = [Field(side, f"Id among the {nouns[side]}", required=True) for side in ("users", "items")]
        self.ask("Open a cell", fields, lambda values: self._open_cell(values["users"], values["items"]))

    def action_summary(self) -> None:
        if self.report is not None:
            self.app.push_screen(Reading("Possible worlds", self.report.summary()))

    @on(PointableMatrix.Opened)
    def _open_place(self, event: PointableMatrix.Opened) -> None:
        if self.report is not None and (cell := Tiles(self.report.map).cell_near(event.down, event.across)):
            self._open_cell(*cell)

    @on(TableView.Opened)
    def _open_row(self, event: TableView.Opened) -> None:
        if "item" in event.row:
            self._open_cell(event.row["user"], event.row["item"])

    def _open_cell(self, user: str, item: str) -> None:
        desk, report = self.desk, self.report
        assert report is not None

        def look() -> tuple:
            return desk.project.worlds_cell(user, item), desk.view.titles("items", [item])

        def show(found: tuple) -> None:
            cell, titles = found
            command = f"{desk.command('worlds')} --cell {joined([user, item])}"
            self.app.push_screen(
                CellDialog(cell, titles.get(item), report.value_range, desk.view.nouns, command)
            )

        self.app.work.fetch(self, "cell", look, show)

    def _run(self, rank: int, values: dict[str, Any], command: str) -> None:
        def work(progress: Any, stop: Any) -> "WorldsReport":
            return self.desk.project.worlds(rank, **_given(values), progress=progress, stop=stop)

        def finish(report: "WorldsReport | None") -> None:
            self._running_here = False
            self._show(report)

        def done(report: "WorldsReport") -> None:
            self.did(command)
            finish(report)

        def failed(error: Exception) -> None:
            finish(self.report)
            self.app.fail(error)

        if self.app.work.start("Building worlds", work, done, self._watch, failed):
            self._running_here = True
            self.remove_class("table-first")
            self._say((f"Building worlds at rank {rank}…", "bold"), FIRST_FIT)
            self.query_one(Chart).clear("The curves fill in as worlds come.")

    def _watch(self, report: Progress) -> None:
        figures = report.figures
        state = FIRST_FIT
        if "curves" in figures:
            self._draw_curves(figures["curves"])
            so_far = f"{count(figures['worlds'], 'worlds')} so far, with a median worst-case gap of"
            state = (f"\n{so_far} {figures['median_max_nae']:.2f}.", "muted")
        device = f" on {figures['device']}" if "device" in figures else ""
        self._say((f"Building worlds{device}…", "bold"), state)

    def _say(self, *parts: Part) -> None:
        self.query_one("#headline", Static).update(rich(*parts))

    def _show(self, report: "WorldsReport | None") -> None:
        self.report, matrix = report, self.query_one(PointableMatrix)
        self._headline()
        self._draw_curves(report.curves if report else None)
        self._fill_table()
        matrix.border_title, matrix.empty = "Where they disagree", "No worlds yet."
        matrix.show(Tiles(report.map).shades if report else None)
        if report is not None:
            figures = self.view.at(report.rank)
            matrix.outline(figures["user_coverage"], figures["item_coverage"])
        self.refresh_bindings()

    def _headline(self) -> None:
        self._say(*headline(self.report, self.desk.rank))

    def _draw_curves(self, curves: Mapping[str, Any] | None) -> None:
        self.curves, chart = curves, self.query_one(Chart)
        name = list(CURVES)[self._curve % len(CURVES)]
        chart.border_title = CURVES[name]
        if not curves:
            chart.clear("No worlds yet.")
            return
        shares = {label: curves[name][part] for part, label in PARTS.items() if part in curves[name]}
        lines = [
            Line(label, [step / (len(y) - 1) for step in range(len(y))], y) for label, y in shares.items()
        ]
        chart.show(lines, Axis(0, 1), SHARES)

    def _fill_table(self) -> None:
        report, view, table = self.report, self.view, self.query_one(TableView)
        if report is not None:
            make = TABLES[self._table % len(TABLES)]
            self.app.work.fetch(self, "table", lambda: make(report, view), table.show_made)


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, "identity", "auto")}
