"""The Plan screen's right-hand side: the search while it runs, and then the plan in four views."""

import time
from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from curator.control import Progress
from curator.output.blocks import Block, Caution, Headline, Sentence
from curator.text import singular

from ..host import Host
from ..text import Part, capital, figure, named, press, rich
from ..widgets.bars import Tabs
from ..widgets.blocks import ResultView
from ..widgets.canvas import Meter, Meters
from ..widgets.cells import DrawnColumn
from ..widgets.chart import Axis, Line, Plot
from ..widgets.table import TableView
from .plan_form import GOALS

if TYPE_CHECKING:
    from curator.browse.lists import Task
    from curator.browse.view import View
    from curator.compute.graph.sample import Side
    from curator.planning.curve import Curve
    from curator.planning.plan import Plan

VIEWS = ("tasks", "details", "curve", "compare")
PICKS = {"strike": ("✕ drop", "error"), "pin_task": ("★ keep", "success")}
Picks = Mapping[tuple[str, str], tuple[str, str]]


class PlanResult(Vertical):
    app: Host

    def __init__(self, picks: Picks) -> None:
        super().__init__()
        self.plan: Plan | None = None
        self.curve: Curve | None = None
        self.shown, self.is_searching = VIEWS[0], False
        self.trail: list[tuple[float, float, float]] = []  # seconds, best and bound of the running search
        self._picks, self._other, self._began = picks, 0, 0.0
        self._search, self._blocks = Plot(), ResultView()

    def compose(self) -> ComposeResult:
        yield Static(id="headline")
        yield Meters()
        yield Tabs({name: name.title() for name in VIEWS}, self.shown, "view")
        yield from (self._search, self._blocks, TableView("tasks", "No tasks.", title="Tasks"))

    @property
    def view(self) -> "View":
        assert self.app.desk is not None
        return self.app.desk.view

    def show_plan(self, plan: "Plan | None", instead: Iterable[Block] = ()) -> None:
        """With no plan it says what stands `instead`, above the goals that the form offers."""
        same = plan is not None and self.plan is not None and plan.plan_id == self.plan.plan_id
        self.plan, self.is_searching, view = plan, False, self.view
        meters = []
        if plan is None:
            nothing = [("No plan yet.\n", "bold"), *press("enter", "plan. The defaults are a sound start.")]
            self._say(*(_lead(instead) or nothing))
            self._blocks.say(*_goals())
        else:
            self._say(*_lead(plan.lead, f"Plan {plan.plan_id}: "))
            if (effect := plan.effect) and not effect.is_early:
                name = f"coverage at {plan.minimums}"
                meters = [
                    Meter(name, effect.coverage_before, "now, and if all answer", reach=effect.coverage_after)
                ]
            table, columns = self.query_one("#tasks", TableView), _task_columns(view, self._picks)
            self.app.work.fetch(
                self,
                "tasks",
                lambda: view.tasks(plan.plan_id),
                lambda tasks: table.show(columns, tasks, same),
            )
        self.query_one(Meters).show(meters)
        self.show_view(self.shown)

    def show_view(self, name: str) -> None:
        self.shown = name
        self.query_one(Tabs).choose(name)
        is_ready = self.plan is not None and not self.is_searching
        has_tasks = is_ready and name == "tasks"
        self.query_one(Tabs).display, self.query_one("#tasks").display = is_ready, has_tasks
        self.query_one("#headline").display = has_tasks or not is_ready
        self.query_one(Meters).display = has_tasks or self.is_searching
        self._search.display, self._blocks.display = self.is_searching, not (has_tasks or self.is_searching)
        if is_ready and not has_tasks:
            self.app.work.fetch(self, "view", self._reader(name), self._show_blocks)

    def focus_view(self) -> None:
        (self._blocks if self._blocks.display else self.query_one("#tasks")).focus()

    def compare_with_another(self) -> None:
        self._other += self.shown == "compare"
        self.show_view("compare")

    def begin(self) -> None:
        self.trail, self._began, self.is_searching = [], time.monotonic(), True
        self._say(("Planning…\n", "bold"), ("Press x to stop and keep the best plan so far.", "muted"))
        self.query_one(Meters).show([])
        self._search.border_title = "The best plan, and what no plan can beat, by seconds"
        self._search.clear("Looking for a first plan. The first run also compiles the planner.")
        self.show_view(self.shown)

    def watch_search(self, report: Progress) -> None:
        if report.figures.get(aim := report.figures.get("aim", "")) is None:
            return
        best, bound = report.figures[aim], report.figures["bound"]
        self.trail.append((time.monotonic() - self._began, best, bound))
        nearness = min(best, bound) / max(best, bound) if max(best, bound) else 1
        name = f"{aim} so far, of {'at most' if bound >= best else 'at least'} {figure(bound)}"
        self.query_one(Meters).show([Meter(name, nearness, role="success", figure=figure(best))])
        seconds, bests, bounds = zip(*([step for step in self.trail if step[1]] or self.trail), strict=True)
        seconds = (*seconds, seconds[-1] + 1)
        low, high = min(*bests, *bounds), max(*bests, *bounds)
        margin = max(2, high / 50, (high - low) / 10)
        self._search.show(
            [Line(aim, seconds, (*bests, best)), Line("limit", seconds, (*bounds, bound))],
            Axis(0, seconds[-1], whole=True),
            Axis(max(0, low - margin), high + margin, whole=True),
        )

    def _say(self, *parts: Part) -> None:
        self.query_one("#headline", Static).update(rich(*parts))

    def _show_blocks(self, blocks: list[Block]) -> None:
        if self.plan is not None:
            self._blocks.show(blocks, keep_place=True)

    def _reader(self, name: str) -> Callable[[], list[Block]]:
        plan, desk, curve, back = self.plan, self.app.desk, self.curve, self._other
        assert plan is not None and desk is not None

        def read() -> list[Block]:
            if name == "details":
                return [*plan.blocks(), plan.load_table]
            if name == "curve":
                return list(curve.blocks()) if curve else [Sentence("Press b to see what each budget buys.")]
            if plan.plan_id == 1:
                return [Sentence("Make a second plan to compare with.")]
            other = desk.project.stored_plan(plan.plan_id - 1 - back % (plan.plan_id - 1))
            return [Sentence("Press o for another plan."), plan.beside(other)]

        return read


def _lead(blocks: Iterable[Block], name: str = "") -> list[Part]:
    parts: list[Part] = []
    for block in blocks:
        if isinstance(block, Caution):
            parts.append((f"! {block.text}\n", "warning"))
        elif isinstance(block, Headline):
            parts.append((name + block.text, "bold"))
    return parts


def _goals() -> list[Part]:
    parts: list[Part] = [("Left and right change the goal.", "muted")]
    for _, goal in GOALS.values():
        parts += [(f"\n\n{capital(goal.label)}\n", "bold"), goal.help]
    return parts


def _task_columns(view: "View", picks: Picks) -> list[DrawnColumn]:
    def state(task: "Task") -> Part:
        pick = picks.get((task.user, task.item))
        return PICKS[pick[0]] if pick else (task.state, "muted")

    def who(side: "Side", cell: Callable[["Task"], str]) -> DrawnColumn:
        title = singular(view.nouns[side])[:12]
        return DrawnColumn(
            title, cell, max(len(title), min(view.id_length[side], 20)), grow=3 * view.titled[side]
        )

    return [
        DrawnColumn("task", lambda task: (task.task_id, "muted"), 13, needs=125),
        who("users", lambda task: named(task.user, task.user_label)),
        who("items", lambda task: named(task.item, task.item_label)),
        DrawnColumn("why", attrgetter("reason"), 12, grow=3),
        DrawnColumn("state", state, 8),
    ]
