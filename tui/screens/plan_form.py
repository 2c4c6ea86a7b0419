"""The plan's form, made from the options' declarations, and the way between it and `Project.plan`."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from textual.widgets import Input

from curator.planning.options import OBJECTIVES

from ..desk import declaration
from ..text import group_title
from ..widgets.fields import YES_NO, Field, declared_fields
from ..widgets.form import FieldForm

if TYPE_CHECKING:
    from curator.browse.lists import Task
    from curator.browse.view import GroupChoices, View
    from curator.planning.plan import Plan

    from ..desk import Desk

Values = dict[str, Any]
# By a key such as "grow budget", each goal with its objective's name.
GOALS = {f"{name} {goal.aim}".strip(): (name, goal) for name, one in OBJECTIVES.items() for goal in one.goals}
AIMS = ("tolerance", "budget", "total_budget", "coverage", "margin")
IN_SIGHT = (*AIMS, "predictions", "confidence", "response_rate", "max_per_user", "max_people", "group")
OF_GROUPS = ("group_floor", "worst_first", "min_per_group")
NOT_FOR_CURVES = ("rank", *AIMS, "later_budget", "pin", "pin_task")
NO_GROUPS = ("none", None)
PREFERENCES = (
    ("likely to be known", None),
    ("disputed by the worlds", "disputed"),
    ("no preference", "none"),
)


def _fields(view: "View", rank: int) -> list[Field | str]:
    options = {name: one for verb in OBJECTIVES for name, one in declaration(f"plan {verb}").options.items()}
    changes: dict[str, Values] = {
        name: {"when": partial(_applies, name), "default": None} for name in options
    }
    budget = view.first_budget(rank)
    for name, default in zip(AIMS, (0.01, budget, budget, "90%", None), strict=True):
        changes[name] |= {"default": default, "required": True}
    changes["group"] |= {"options": [NO_GROUPS], "help": "Show each group's coverage and workload."}
    changes["prefer"] |= {"options": PREFERENCES}
    menu = [(goal.label, key) for key, (_, goal) in GOALS.items()]
    goal = Field(
        "goal", "Goal", options=menu, option_help={key: goal.help for key, (_, goal) in GOALS.items()}
    )
    return [goal, *declared_fields(options, view.nouns, IN_SIGHT, ("rank",), changes)]


def _applies(name: str, choices: Mapping[str, Any]) -> bool:
    objective, goal = GOALS[choices["goal"]]
    if name in AIMS:
        return name == goal.aim
    is_its_own = name in declaration(f"plan {objective}").options and name not in goal.unused
    return is_its_own and not (name in OF_GROUPS and choices["group"] is None)


class PlanForm(FieldForm):
    """It also keeps the tasks to drop and to keep, and an adopted plan's options that have no field."""

    def __init__(self, view: "View", rank: int) -> None:
        super().__init__(_fields(view, rank))
        self.add_class("panel")
        self.picks: dict[tuple[str, str], tuple[str, str]] = {}  # pair -> (option, task id)
        self._kept: Values = {}
        self._nouns, self._specs = view.nouns, list[str]()

    def offer_groups(self, choices: "GroupChoices") -> None:
        self._specs = choices.specs
        self._choose_group(self.choice("group").value)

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
        aims = (f"{plan.objective} {aim}" for aim in AIMS if aim in options)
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
        self.reveal(options)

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
        objective, goal = GOALS[options.pop("goal")]
        if not {"min_per_user", "min_per_item"} <= options.keys():
            options = {"rank": rank, **options}
        known = declaration(f"plan {objective}").options.keys() - set(goal.unused)
        return objective, {name: value for name, value in options.items() if name in known}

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
