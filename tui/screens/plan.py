"""Plan: say what is wanted, watch the search, and shape the result."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from curator.control import OnProgress, StopSignal
from curator.output.blocks import Block, Sentence
from curator.text import count

from ..desk import free_path
from ..dialogs.dialog import ResultDialog
from ..keys import key
from ..text import named
from ..widgets.fields import Field, path
from ..widgets.table import TableView
from .page import Page
from .plan_form import PlanForm, plan_command
from .plan_result import VIEWS, PlanResult

if TYPE_CHECKING:
    from curator.browse.view import GroupChoices
    from curator.planning.curve import Curve
    from curator.planning.plan import Plan
    from curator.planning.sequel import NothingToAsk

NEEDS_A_PLAN = ("view", "step", "pick", "export", "save", "curve", "other", "resume")


class PlanScreen(Page):
    NAME = "plan"
    AUTO_FOCUS = ""
    HELP = """
        A task asks one person about one item. Choose a goal and press enter. The gain is the number of users
        and items that enter the core.

        The smallest plan is brittle: each newcomer leans on the others, so a few missing answers can hold it
        all back. After collecting, press n for the next round, which finishes it.

        Drop a task to leave its pair out, or keep it, and plan again. A new plan replaces the tasks that have
        not been sent. Marks from the Entities screen always hold.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("P", "plan", "", "Plan with what is in the form"),
        Binding("enter", "submit", "plan", priority=True),
        key("f", "form", "form", "Go to the form"),
        key("e", "export", "export", "Export the plan for people to answer", id="export-plan"),
        key("n", "next", "next round", "Plan the next round of what is under way", id="plan-next"),
        key("s", "pick('strike')", "drop", "Leave this task out when you plan again", id="strike"),
        key("p", "pick('pin_task')", "keep", "Keep this task when you plan again", id="pin"),
        key("v,right,l", "step(1)", "view", "Show the next view of the plan", id="next-view"),
        key("left,h", "step(-1)", "", "Show the view before", id="last-view"),
        key("b", "curve", "", "Work out the budget curve"),
        key("o", "other", "", "Compare with another plan"),
        key("R", "resume", "", "Search on from this plan"),
        key("w", "save", "", "Save the tasks as CSV, for a program"),
        key("C", "forget", "", "Forget the tasks to drop and keep, and an earlier plan's lists"),
        Binding("escape", "leave_form", "back"),
    ]
    _planning, _curve_revision, _wants_test = False, 0, False
    _sent_plan = 0  # the latest whose round is over, and which is so no longer shown

    def body(self) -> ComposeResult:
        self.form = PlanForm(self.view, self.desk.rank)
        self.result = PlanResult(self.form.picks)
        with Horizontal():
            yield self.form
            yield self.result

    @property
    def plan(self) -> "Plan | None":
        return self.result.plan

    def follow(self, data_changed: bool) -> None:
        if data_changed:
            if self._curve_revision != self.view.revision:
                self.result.curve = None
            self.app.work.fetch(self, "groups", self.view.group_choices, self._offer_groups)
            if self.view.latest_plan is not None:
                self.app.work.fetch(self, "latest", self.desk.project.stored_plan, self._take)
        self.form.border_title = f"New plan at rank {self.desk.rank}"
        self.on_field_form_changed()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        in_form, ready = self.form.has_focus_within, self.plan is not None and not self._planning
        applies = {
            "pick": ready and self.focused is self.query_one("#tasks"),
            "next": self.view is not None and self.view.latest_plan is not None and not self._planning,
            "form": not in_form,
            "submit": (in_form or self.plan is None) and not (self.form.has_open_menu or self._planning),
            "leave_form": in_form and ready,
        }
        return applies.get(
            action, ready if action in NEEDS_A_PLAN else super().check_action(action, parameters)
        )

    def on_mount(self) -> None:
        self.result.show_view(VIEWS[0])
        if self.view.latest_plan is None:
            self.result.show_plan(None)
            self.action_form()

    def on_field_form_changed(self) -> None:
        self.shows(self.form.command(self.desk, self.form.draft()))

    def prepare_next_round(self) -> None:
        self.action_form() if self.view.latest_plan is None else self.action_next()

    def action_next(self) -> None:
        self._sent_plan = self.view.latest_plan or 0
        self._search(self.desk.project.plan_next, self.desk.command("plan next"))

    def prepare_test(self) -> None:
        self._wants_test = True
        self.form.fill(goal="test budget" if self.view.totals["observations"] else "test tolerance")
        self.action_form()

    def action_form(self) -> None:
        self.add_class("editing")
        self.form.focus_first()
        self.shows(self.form.command(self.desk, self.form.draft()), again=True)

    def action_leave_form(self) -> None:
        self.action_view(self.result.shown)

    def action_view(self, name: str) -> None:
        self.remove_class("editing")
        self.result.show_view(name)
        self.result.focus_view()

    def action_step(self, by: int) -> None:
        self.action_view(VIEWS[(VIEWS.index(self.result.shown) + by) % len(VIEWS)])

    def action_other(self) -> None:
        self.result.compare_with_another()
        self.action_view("compare")

    def action_pick(self, kind: str) -> None:
        table = self.query_one("#tasks", TableView)
        if kind == "pin_task" and self.plan is not None and self.plan.traits.is_random:
            self.app.tell("A test's tasks cannot be kept: that would make their probabilities false.")
        elif table.row is not None:
            self.form.pick(table.row, kind)
            table.border_title = f"Tasks: {count(len(self.form.picks), 'choices')} made. P plans again"
            table.refresh()
            self.on_field_form_changed()

    def action_forget(self) -> None:
        self.form.forget()
        self.query_one("#tasks", TableView).border_title = "Tasks"
        self.on_field_form_changed()
        self.app.tell("The next plan takes only what is in the form.")

    @on(TableView.Opened, "#tasks")
    def _explain(self, event: TableView.Opened) -> None:
        task = event.row
        pair = f"Asks {named(task.user, task.user_label)} about: {named(task.item, task.item_label)}"
        self.shows(self.desk.command("explain", task=task.task_id))
        self.app.push_screen(
            ResultDialog(
                f"Task {task.task_id}", map(Sentence, [pair, f"Why: {task.reason}.", f"It is {task.state}."])
            )
        )

    def action_submit(self) -> None:
        self.action_plan()

    def action_plan(self) -> None:
        if (values := self.form.checked()) is not None:
            objective, options = self.form.request(values, self.desk.rank)
            self._search(
                lambda **control: self.desk.project.plan(objective, **options, **control),
                self.form.command(self.desk, values),
            )

    def action_resume(self) -> None:
        if self.plan is not None and self.has_file() and (values := self.form.checked()) is not None:
            limit = {"time_limit": values["time_limit"]}
            self._search(
                lambda **control: self.desk.project.plan_resume(**limit, **control),
                self.desk.command("plan resume", **limit),
            )

    def action_curve(self) -> None:
        if (values := self.form.checked()) is None:
            return
        ranks, options = self.form.curve_request(values, self.desk.rank)

        def show(curve: "Curve") -> None:
            self.did(
                plan_command(self.desk, "curve", {"ranks": ",".join(map(str, ranks)) or None, **options})
            )
            self.result.curve, self._curve_revision = curve, self.view.revision
            self.action_view("curve")

        def work(progress: OnProgress, stop: StopSignal) -> "Curve":
            return self.desk.project.plan_curve(ranks, **options, progress=progress, stop=stop)

        def failed(error: Exception) -> None:
            self.result.show_view(self.result.shown)
            self.app.fail(self.form.own_words(error))

        if self.app.work.start("The budget curve", work, show, failed=failed):
            self.app.tell("Planning for each budget in turn…")

    def action_export(self) -> None:
        from ..dialogs.export import export

        export(self)

    def action_save(self) -> None:
        if (plan := self.plan) is not None:
            field = Field(
                "out",
                "File",
                "Ids are written as they are. For people, export instead.",
                path,
                free_path("plan.csv"),
                required=True,
            )
            self.ask(
                "Save the tasks",
                [field],
                lambda values: self.app.tell(f"Saved {values['out']}."),
                verb="save",
                command=lambda values: self.desk.command("plan show", plan=plan.plan_id, **values),
                work=lambda values, *_: plan.write_csv(values["out"]),
            )

    def _search(self, call: Callable[..., "Plan | NothingToAsk"], command: str) -> None:
        def finish(plan: "Plan | None", instead: Iterable[Block] = ()) -> None:
            self._planning = False
            self.result.show_plan(plan, instead)
            self.refresh_bindings()

        def done(found: "Plan | NothingToAsk") -> None:
            self.did(command)
            if found.plan_id is None:
                finish(None, found.blocks())
                self.app.tell(found.summary[0])
                self.action_form()
                return
            if found.campaign:
                self.form.adopt(found)
            self._sent_plan = min(self._sent_plan, found.plan_id - 1)
            finish(found)
            self.action_view(VIEWS[0] if found.campaign else self.result.shown)
            self.app.reload()
            if not self.is_current:
                self.app.tell(f"Plan {found.plan_id} is ready, on screen 5.")

        def failed(error: Exception) -> None:
            finish(self.plan)
            self.action_form()
            self.app.fail(self.form.own_words(error))

        if self.app.work.start(
            "Planning",
            lambda progress, stop: call(progress=progress, stop=stop),
            done,
            self.result.watch_search,
            failed,
        ):
            self._planning = True
            self.remove_class("editing")
            self.set_focus(None)
            self.result.begin()
            self.refresh_bindings()

    def _offer_groups(self, choices: "GroupChoices") -> None:
        self.form.offer_groups(choices)
        self.on_field_form_changed()

    def _take(self, plan: "Plan") -> None:
        """The latest stored plan. One that was made elsewhere also fills the form."""
        shown = self.plan.plan_id if self.plan else 0
        if plan.plan_id > shown and not (self._planning and shown):
            self.form.adopt(plan)
            if self._wants_test and not shown and not plan.traits.is_random:
                self.form.fill(goal="test budget")
        if plan.plan_id <= self._sent_plan:
            self.form.drop_pins()
        elif not self._planning and plan.plan_id >= shown:
            self.result.show_plan(plan)
            if plan.plan_id > shown and not self.has_class("editing"):
                self.action_leave_form()
        self.refresh_bindings()
