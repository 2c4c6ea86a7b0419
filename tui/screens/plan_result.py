"""The Plan screen's right-hand side: the search while it runs, and then the plan in six views."""

import time
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from curator.control import Progress

from ..host import Host
from ..text import Part, capital, paragraphs, press, rich
from ..widgets.bars import Tabs
from ..widgets.blocks import Pane
from ..widgets.canvas import Meters
from ..widgets.cells import Made
from ..widgets.chart import Axis, Chart, Line
from ..widgets.table import TableView
from . import plan_tables
from .plan_fields import GOAL_HELP, GOALS

if TYPE_CHECKING:
    from curator.browse.view import View
    from curator.planning.curve import Curve
    from curator.planning.plan import Plan

VIEWS = ("tasks", "summary", "groups", "load", "curve", "compare")


def _objectives() -> list[Part]:
    parts: list[Part] = [("Left and right change the objective.", "muted")]
    for label, goal in GOALS:
        parts += [(f"\n\n{capital(label)}\n", "bold"), GOAL_HELP[goal]]
    return parts


class PlanResult(Vertical):
    app: Host

    def __init__(self, picks: dict[tuple[str, str], tuple[str, str]]) -> None:
        super().__init__()
        self.plan: Plan | None = None
        self.curve: Curve | None = None
        self.shown = VIEWS[0]
        self.trail: list[tuple[float, float, float]] = []  # seconds, best and bound of the running search
        self._picks, self._other = picks, 0
        self._began, self._aim = 0.0, ""  # the figure that the search is improving, while there is a search

    def compose(self) -> ComposeResult:
        yield Static(id="headline")
        yield Meters()
        yield Tabs({name: name.title() for name in VIEWS}, self.shown, "view")
        with Pane(classes="panel"):
            yield Static(id="summary")
        yield Chart()
        yield TableView("detail")
        yield TableView("tasks", "No tasks.", title="Tasks")

    @property
    def view(self) -> "View":
        assert self.app.desk is not None
        return self.app.desk.view

    def show_plan(self, plan: "Plan | None") -> None:
        same = plan is not None and self.plan is not None and plan.plan_id == self.plan.plan_id
        self.plan, self._aim, view = plan, "", self.view
        if plan is None:
            self._say(("No plan yet.\n", "bold"), *press("enter", "plan. The defaults are a sound start."))
            self.query_one("#summary", Static).update(rich(*_objectives()))
        else:
            figures = plan.to_dict()
            self._say(*plan_tables.headline(figures, view))
            self.query_one(Meters).show(plan_tables.meters(figures))
            self.query_one("#summary", Static).update(paragraphs(plan.summary, "\n\n"))
            table, columns = self.query_one("#tasks", TableView), plan_tables.task_columns(view, self._picks)
            self.app.work.fetch(
                self,
                "tasks",
                lambda: view.tasks(plan.plan_id),
                lambda tasks: table.show(columns, tasks, same),
            )
        self.show_view(self.shown)

    def show_view(self, name: str) -> None:
        self.shown = name
        self.query_one(Tabs).choose(name)
        ready, tall = self.plan is not None and not self._aim, self.screen.has_class("-tall")
        with_groups = name == "tasks" and tall and self.plan is not None and not self.plan.groups.is_empty()
        self.set_class(with_groups, "with-groups")
        displayed = {
            "Meters": ready or bool(self._aim),
            "Tabs": ready,
            "Pane": name == "summary" if ready else not self._aim,
            "Chart": bool(self._aim) or (ready and name == "curve"),
            "#detail": ready
            and (with_groups or name in ("groups", "load", "compare") or (name == "curve" and tall)),
            "#tasks": ready and name == "tasks",
        }
        for selector, shown in displayed.items():
            self.query_one(selector).display = shown
        if ready:
            self._fill("groups" if with_groups else name)

    def focus_view(self) -> None:
        selector = {"tasks": "#tasks", "summary": "Pane"}.get(self.shown, "#detail")
        widget = self.query_one(selector)
        self.screen.set_focus(widget if widget.display else None)

    def compare_with_another(self) -> None:
        self._other += self.shown == "compare"
        self.show_view("compare")

    def begin(self, aim: str) -> None:
        self.trail, self._began, self._aim = [], time.monotonic(), aim
        self._say(("Planning…\n", "bold"), ("Press x to stop and keep the best plan so far.", "muted"))
        self.query_one(Meters).show([])
        chart = self.query_one(Chart)
        chart.border_title = "The best plan and its bound, by seconds"
        chart.clear("Looking for a first plan. The first run also compiles the planner.")
        self.show_view(self.shown)

    def watch_search(self, report: Progress) -> None:
        if report.figures.get(self._aim) is None:
            return
        best, bound = report.figures[self._aim], report.figures["bound"]
        self.trail.append((time.monotonic() - self._began, best, bound))
        self.query_one(Meters).show([plan_tables.proof_meter(f"{self._aim} so far", best, bound, False)])
        seconds, bests, bounds = zip(*([step for step in self.trail if step[1]] or self.trail), strict=True)
        seconds = (*seconds, seconds[-1] + 1)
        low, high = min(*bests, *bounds), max(*bests, *bounds)
        lines = [Line(self._aim, seconds, (*bests, best)), Line("bound", seconds, (*bounds, bound))]
        margin = max(2, high / 50, (high - low) / 10)
        self.query_one(Chart).show(
            lines,
            Axis(0, seconds[-1], whole=True),
            Axis(max(0, low - margin), high + margin, whole=True),
        )

    def _say(self, *parts: Part) -> None:
        self.query_one("#headline", Static).update(rich(*parts))

    def _fill(self, name: str) -> None:
        plan, view, desk, back = self.plan, self.view, self.app.desk, self._other
        table = self.query_one("#detail", TableView)
        assert plan is not None and desk is not None

        def make() -> Made:
            if name == "compare" and plan.plan_id > 1:
                other = desk.project.stored_plan(plan.plan_id - 1 - back % (plan.plan_id - 1))
                return plan_tables.comparison(plan, other)
            if name == "groups":
                return plan_tables.groups(plan)
            if name == "load":
                return plan_tables.loads(plan, view)
            return plan_tables.curve_points(self.curve) if name == "curve" else ("Side by side", [], [])

        table.empty = {
            "groups": "Choose groups in the form, and plan again.",
            "compare": "Make a second plan to compare with.",
        }.get(name, "Nothing yet.")
        if table.display:
            self.app.work.fetch(self, "detail", make, table.show_made)
        if name == "curve":
            self._draw_curve()

    def _draw_curve(self) -> None:
        chart = self.query_one(Chart)
        chart.border_title = "Coverage that each budget buys"
        if self.curve is None:
            chart.clear("Press b to work out the budget curve.")
            return
        points: Any = self.curve.points.drop_nulls("coverage")
        lines = [
            Line(f"rank {rank}", own["budget"], own["coverage"])
            for (rank,), own in points.group_by("rank", maintain_order=True)
        ]
        lowest = min(0.9, (points["coverage"].min() or 0) // 0.1 * 0.1)
        spent = (self.plan.to_dict()["cost"] or self.plan.to_dict()["tasks"]) if self.plan else None
        chart.show(
            lines, Axis(0, points["budget"].max() or 1, whole=True), Axis(lowest, 1, share=True), spent
        )
