"""`explain`: why an entity is outside the core, and the cheapest way found to bring it in."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.coverage import depths
from curator.compute.graph.sample import Side
from curator.control import OnProgress, StopSignal
from curator.errors import InputError, NoPlanError
from curator.output.showing import Sentences, Shown
from curator.planning.context import PlanContext
from curator.planning.effect import amount
from curator.planning.pipeline import find_plan
from curator.planning.problem import Floor, Pairs
from curator.store.database import Database
from curator.store.plans import named_tasks
from curator.text import count, quoted, singular

_NO_TASKS = pl.DataFrame(schema={"user": pl.String, "item": pl.String})


@dataclass(frozen=True, eq=False)
class Explanation(Shown):
    """`tasks` has `user` and `item`: the way in for an entity, or the task that was asked about."""

    summary: tuple[str, ...]
    tasks: pl.DataFrame
    _figures: dict[str, Any] = field(repr=False)

    _TABLES = ("tasks",)

    def __post_init__(self) -> None:
        object.__setattr__(self, "summary", Sentences(self.summary))

    def to_dict(self) -> dict[str, Any]:
        return {**self._figures, "pairs": self.tasks.to_dicts()}


def explain_task(database: Database, task_id: str) -> Explanation:
    task = (found := named_tasks(database, [task_id])).row(0, named=True)
    text = f"{task['task_id']} of plan {task['plan_id']} asks {task['user']} about {task['item']}: "
    text += f"{task['reason']}."
    return Explanation((text, f"It is {task['state']}."), found.select("user", "item"), task)


def explain_entity(
    context: PlanContext, side: Side, id_: str, progress: OnProgress | None, stop: StopSignal | None
) -> Explanation:
    snapshot, problem, graph = context.snapshot, context.problem, context.problem.graph
    if (row := int(snapshot.rows_of_ids(side, [id_])[0])) < 0:
        raise InputError(
            f"There is no {singular(snapshot.nouns[side])} {quoted(id_)}, or it is excluded.",
            "Write the id as it is in the data; 007 is not 7.",
        )
    node, label = graph.nodes(side).start + row, snapshot.labels(side)[row]
    figures = {
        "side": side,
        "id": id_,
        "label": label,
        "in_core": bool(problem.core[node]),
        "needs": int(problem.thresholds[node]),
        "degree": int(graph.degrees[node]),
        "core_number": int(depths(graph)[node]),
        "neighbours_in_core": int(problem.core[graph.neighbours(node)].sum()),
    }
    why = _why(
        context, figures, f"{singular(snapshot.nouns[side]).capitalize()} {id_}" + f" ({label})" * bool(label)
    )
    if problem.core[node]:
        return Explanation((why,), _NO_TASKS, {**figures, "tasks": 0})
    # As things stand: whatever may come of tasks that are out, and with every answer given.
    alone = replace(problem, response=None, outstanding=Pairs(), outstanding_chances=np.zeros(0))
    alone = replace(alone, floors=(Floor(np.array([node]), 1, "must-have"),), budget=None)
    try:
        way, tasks, found = _way_in(replace(context, problem=alone), progress, stop)
    except NoPlanError as error:
        way, tasks, found = str(error).replace("; drop the must-haves", ""), _NO_TASKS, {"tasks": None}
    return Explanation((why, way), tasks, {**figures, **found})


def _why(context: PlanContext, figures: dict[str, Any], name: str) -> str:
    degree, needs, held = (figures[key] for key in ("degree", "needs", "neighbours_in_core"))
    minimums = context.request.minimums
    has = f"It has {count(degree, 'observations')}"
    if figures["in_core"]:
        return (
            f"{name} passes the core condition at {minimums}. "
            f"{has}, {held:,} of them within the core, and needs {needs:,}."
        )
    others = context.snapshot.nouns["items" if figures["side"] == "users" else "users"]
    thin = f" Of those it has, {degree - held:,} are with {others} that are outside the core themselves." * (
        held < degree
    )
    return f"{name} cannot be validated at {minimums}. {has}, and needs {needs:,} within the core.{thin}"


def _way_in(
    context: PlanContext, progress: OnProgress | None, stop: StopSignal | None
) -> tuple[str, pl.DataFrame, dict[str, Any]]:
    plan, snapshot, money = find_plan(context, progress, stop), context.snapshot, context.prices.money
    tasks, gain, bound = plan.tasks, int(plan.gained.sum()), money(plan.bound.cost)
    way = f"The cheapest way in {'is' if plan.optimal else 'found is'} {count(len(tasks), 'tasks')}"
    way += f" costing {amount(money(context.problem.rules.cost(tasks)))}" * context.request.has_prices
    way += f", which also bring{'s' * (len(tasks) == 1)} in {count(gain - 1, 'others')}." if gain > 1 else "."
    way += "" if plan.optimal else f" None can take less than {amount(bound)}."
    pairs = pl.DataFrame(
        {"user": snapshot.ids("users")[tasks.users], "item": snapshot.ids("items")[tasks.items]}
    )
    return way, pairs, {"tasks": len(tasks), "gain": gain, "bound": bound, "optimal": plan.optimal}
