"""Worlds: by how much matrices that all fit the data can disagree."""

from typing import TYPE_CHECKING, Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container

from curator.browse.maps import Tiles
from curator.control import Progress
from curator.output.blocks import Block, Chart, Headline, Sentence
from curator.output.charts import line_chart
from curator.shell import joined
from curator.text import count, singular

from ..desk import declaration
from ..dialogs.dialog import ResultDialog
from ..keys import key
from ..text import brief, named, press
from ..widgets.blocks import LineChart, ResultView
from ..widgets.fields import Field, declared_fields
from ..widgets.matrix import PointableMatrix
from .page import Page

if TYPE_CHECKING:
    from curator.audit.disagreement import CellRange, WorldsReport


class WorldsScreen(Page):
    NAME = "worlds"
    AUTO_FOCUS = "PointableMatrix"
    HELP = """
        A possible world is a matrix of your rank that fits every observation. Where two worlds differ, the
        data cannot tell which is right, and neither can a test set.

        The gap is the difference between worlds over the range of values: 0 is agreement, 1 is opposite ends
        of the scale. A curve shows the share of unobserved cells within each gap, so a curve that rises early
        means agreement. Disagreement found is a lower bound. Finding none proves nothing.

        Move over the map with the arrow keys, and press enter to see the most disputed cell there.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("w,enter", "run", "run", "Build possible worlds", id="run-worlds"),
        key("v", "tables", "tables", "Show the tables and curves", id="next-table"),
        key("m", "map", "map", "Show the map"),
        key("o", "cell", "", "Open a cell by its ids"),
    ]
    report: "WorldsReport | None" = None
    _is_building = False

    def body(self) -> ComposeResult:
        with Container(id="worlds"):
            yield ResultView()
            yield PointableMatrix("accent", "agree", "disagree", id="map", classes="panel")

    def follow(self, data_changed: bool) -> None:
        if self._is_building:
            return
        if data_changed:
            self.app.work.fetch(self, "stored", self.desk.project.stored_worlds, self._show)
        elif self.report is None:
            self._show(None)
        self.shows(self.desk.command("worlds", rank=self.desk.rank))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        needs_worlds = action in ("tables", "map", "cell")
        return self.report is not None if needs_worlds else super().check_action(action, parameters)

    def action_run(self) -> None:
        fixed = {"rank": self.desk.rank}
        self.ask(
            f"Possible worlds at rank {self.desk.rank}",
            declared_fields(
                declaration("worlds").options, without=fixed, changes={"worlds": {"default": 50}}
            ),
            lambda values: self._run(fixed | values),
            verb="run",
            command=lambda values: self.desk.line("worlds", fixed | values),
        )

    def action_tables(self) -> None:
        self.remove_class("map-first")
        self.query_one(ResultView).choose(0)

    def action_map(self) -> None:
        self.add_class("map-first")
        self.query_one(PointableMatrix).focus()

    def action_cell(self) -> None:
        nouns = self.view.nouns
        fields = [Field(side, f"Id among the {nouns[side]}", required=True) for side in ("users", "items")]
        self.ask("Open a cell", fields, lambda values: self._open_cell(values["users"], values["items"]))

    @on(PointableMatrix.Opened)
    def _open_place(self, event: PointableMatrix.Opened) -> None:
        if self.report is not None and (cell := Tiles(self.report.map).cell_near(event.down, event.across)):
            self._open_cell(*cell)

    @on(ResultView.Opened)
    def _open_row(self, event: ResultView.Opened) -> None:
        if "item" in event.row:
            event.stop()
            self._open_cell(event.row["user"], event.row["item"])

    def _open_cell(self, user: str, item: str) -> None:
        desk = self.desk

        def look() -> tuple["CellRange", str | None]:
            return desk.project.worlds_cell(user, item), desk.view.titles("items", [item]).get(item)

        def show(found: tuple["CellRange", str | None]) -> None:
            title = f"{singular(desk.view.nouns['users'])} {brief(user, 20)} × {named(item, found[1], 40)}"
            self.shows(f"{desk.command('worlds')} --cell {joined([user, item])}")
            self.app.push_screen(ResultDialog(title, found[0].blocks()))

        self.app.work.fetch(self, "cell", look, show)

    def _run(self, values: dict[str, Any]) -> None:
        def work(progress: Any, stop: Any) -> Any:
            return self.desk.run("worlds", values, progress, stop)

        def done(report: "WorldsReport") -> None:
            self.did(self.desk.line("worlds", values))
            self._show(report)

        def failed(error: Exception) -> None:
            self._show(self.report)
            self.app.fail(error)

        if self.app.work.start("Building worlds", work, done, self._watch, failed):
            self._is_building = True
            self.remove_class("map-first")
            self._watch(Progress(""))

    def _watch(self, progress: Progress) -> None:
        figures = progress.figures
        said: list[Block] = [Headline("Building worlds…"), Sentence("Press x to stop and keep those found.")]
        if "curves" in figures:
            so_far = f"{count(figures['worlds'], 'worlds')} so far on {figures['device']}"
            said.append(
                Sentence(f"{so_far}, with a median worst-case gap of {figures['median_max_nae']:.2f}.")
            )
            curves = figures["curves"]["max"]
            lines = {part: ([at / (len(y) - 1) for at in range(len(y))], y) for part, y in curves.items()}
            said.append(
                Chart("so far", line_chart("Cells within a gap, so far.", lines, "Gap", "", shares=True))
            )
        self.query_one(ResultView).show(said)

    def _show(self, report: "WorldsReport | None") -> None:
        view, matrix = self.query_one(ResultView), self.query_one(PointableMatrix)
        self.report, self._is_building = report, False
        matrix.border_title, matrix.empty = "Where they disagree", "No worlds yet."
        matrix.show(Tiles(report.map).shades if report else None)
        if report is None:
            question = "Worlds are matrices that all fit the data. How far can they differ?\n"
            view.say((question, "bold"), *press("w", f"build some at rank {self.desk.rank}."))
        else:
            view.show(report.blocks(), keep_place=True)
            view.choose(next((at for at, one in enumerate(view.figures) if isinstance(one, LineChart)), 0))
            figures = self.view.at(report.rank)
            matrix.outline(figures["user_coverage"], figures["item_coverage"])
        self.action_map()
        self.refresh_bindings()
