"""The plan's form, and the way between it and the options of `Project.plan`."""

from typing import TYPE_CHECKING, Any

from textual.widgets import Input

from curator.planning.options import OBJECTIVES, declared

from ..text import group_title
from ..widgets.fields import YES_NO
from ..widgets.form import FieldForm
from .plan_fields import NO_GROUPS, plan_fields

if TYPE_CHECKING:
    from curator.browse.lists import Task
    from curator.browse.view import GroupChoices, View
    from curator.planning.plan import Plan

    from ..desk import Desk

Values = dict[str, Any]
NOT_FOR_CURVES = ("rank", "budget", "coverage", "later_budget", "pin", "pin_task")


class PlanForm(FieldForm):
    """It also keeps the struck and pinned tasks, and an adopted plan's options that have no field."""

    def __init__(self, view: "View", rank: int) -> None:
        super().__init__(plan_fields(view, rank))
        self.add_class("panel")
        self.picks: dict[tuple[str, str], tuple[str, str]] = {}  # pair -> (option, task id)
        self._kept: Values = {}
        self._nouns, self._specs = view.nouns, list[str]()

    def offer_groups(self, choices: "GroupChoices") -> None:
        """Until a plan or the user has chosen, the default is taken, so that a plan shows its groups."""
        choice = self.choice("group")
        self._specs = choices.specs
        self._choose_group(choices.default if choice.values == [None] else choice.value)

    def _choose_group(self, chosen: Any) -> None:
        chosen = next((spec for spec in self._specs if spec.partition(":")[2] == chosen), chosen)
        offered = dict.fromkeys([*self._specs, chosen] if chosen else self._specs)
        self.choice("group").offer(
            [NO_GROUPS, *((group_title(spec, self._nouns), spec) for spec in offered)], chosen
        )
        self.show_what_applies()

    def adopt(self, plan: "Plan") -> None:
        """Take a stored plan's options, so that planning again drops none of its limits."""
        options = {name: value for name, value in plan.options.items() if name != "rank"}
        aims = (f"{plan.objective} {aim}" for aim in ("budget", "coverage", "margin") if aim in options)
        options.pop("candidates", None)
        options.pop("afresh", None)
        if "predictions" in options:
            options["predictions"] = "; ".join(options["predictions"].values())
        self._choose_group(options.pop("group", self.choice("group").value))
        own = {
            name: value
            for name, value in options.items()
            if name in self.fields and not isinstance(value, list)
        }
        blank = {
            name: False if field.options == YES_NO else None
            for name, field in self.fields.items()
            if name != "group" and field.default is None
        }
        self.fill(**blank | own | {"goal": next(aims, plan.objective)})
        self.picks.clear()
        self._keep({name: value for name, value in options.items() if name not in own})

    def _keep(self, options: Values) -> None:
        """A list that still applies shows in its blank field."""
        self._kept = options
        for name, widget in self.inputs.items():
            if isinstance(widget, Input):
                kept = f"{len(options[name]):,} kept; C forgets" if name in options else None
                widget.placeholder = kept or self.fields[name].blank

    def pick(self, task: "Task", option: str) -> None:
        if self.picks.pop((task.user, task.item), ("",))[0] != option:
            self.picks[task.user, task.item] = (option, task.task_id)

    def drop_pins(self) -> None:
        self._kept.pop("pin", None)
        for pair in [pair for pair, (option, _) in self.picks.items() if option == "pin_task"]:
            del self.picks[pair]

    def forget(self) -> None:
        self.picks.clear()
        self._keep({})

    def request(self, values: Values, rank: int) -> tuple[str, Values]:
        """The objective and the keywords of `Project.plan`."""
        options = self._kept | {
            name: value for name, value in values.items() if value is not None and value is not False
        }
        for option, task_id in self.picks.values():
            options[option] = [*options.get(option, ()), task_id]
        goal = options.pop("goal")
        known = {*declared(OBJECTIVES[goal.split()[0]].options), "limits"}
        options = {name: value for name, value in options.items() if name in known}
        if "rank" not in known:
            return goal.split()[0], options
        needs_rank = goal != "connect budget" and not {"min_per_user", "min_per_item"} <= set(options)
        return goal.split()[0], {"rank": rank, **options} if needs_rank else options

    def curve_request(self, values: Values, rank: int) -> tuple[list[int], Values]:
        """The present rank and one on either side of it, under the form's limits."""
        options = self.request(values | {"goal": "grow budget"}, rank)[1]
        options = {name: value for name, value in options.items() if name not in NOT_FOR_CURVES}
        if {"min_per_user", "min_per_item"} & set(options):
            return [], {"min_per_user": rank, "min_per_item": rank} | options
        return list(dict.fromkeys([rank, max(1, rank // 2), rank + max(1, rank // 2)])), options

    def command(self, desk: "Desk", values: Values) -> str:
        objective, options = self.request(values, desk.rank)
        return plan_command(desk, objective, options)


def plan_command(desk: "Desk", verb: str, options: Values) -> str:
    """A stored plan holds its lists of ids written out, where a command would name a file.

    A comment says so.
    """
    lists = [
        name
        for name, value in options.items()
        if isinstance(value, list) and name not in ("strike", "pin_task", "match", "predictions")
    ]
    command = desk.command(f"plan {verb}", **{name: options[name] for name in options if name not in lists})
    return f"{command}  # and the earlier plan's lists: {', '.join(lists)}" if lists else command
