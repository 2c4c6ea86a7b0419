"""Storing a checked plan."""

import hashlib

import numpy as np
import polars as pl

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES
from curator.planning.check import Checked
from curator.planning.objectives import objective_named
from curator.planning.results.figures import basic_figures
from curator.planning.results.refusal import refuse_overspending
from curator.planning.setup.context import PlanContext
from curator.store.plans import Extra, NewPlan, save_plan

TAG_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # no vowels, so no words and no exponent


def record(context: PlanContext, plan: Checked, also: Extra | None = None) -> int:
    """The plan's number."""
    refuse_overspending(context, plan)
    request, tasks, response = context.request, plan.tasks, plan.problem.response
    told = objective_named(request.objective).describe(context, plan)
    result = basic_figures(context, plan) | {"bound": 0} | told.figures | plan.solution.figures
    cut_by = None if plan.optimal else plan.solution.cut_by
    result |= {"optimal": plan.optimal, "stopped": cut_by is not None, "cut_by": cut_by}
    nothing = pl.lit(None, pl.Float64)
    frame = pl.DataFrame({"user": tasks.users, "item": tasks.items, "reason": told.reasons}).with_columns(
        cost=pl.Series(plan.problem.rules.costs(tasks) * context.prices.unit)
        if request.has_prices
        else nothing,
        chance=nothing if response is None else pl.Series(response.rates(tasks) * (1 - response.dropout)),
    )
    minimums = Minimums(result["min_per_user"], result["min_per_item"])
    tag, also = _tag(context, plan), also or told.store
    new = NewPlan(request.objective, minimums, told.options, result, frame, told.promised, tag, also)
    return save_plan(context.snapshot, new, context.history.ever_sent)


def _tag(context: PlanContext, plan: Checked) -> str:
    """Letters that depend on the tasks, so that answers to another project's plan match nothing here."""
    tasks = plan.tasks[:: 1 + len(plan.tasks) // 100_000]
    firsts = {side: np.arange(min(100, len(context.snapshot.nums[side]))) for side in SIDES}
    ids = "\n".join(id_ for side, rows in firsts.items() for id_ in context.snapshot.ids_of(side, rows))
    digest = hashlib.sha256(tasks.users.tobytes() + tasks.items.tobytes() + ids.encode()).digest()
    return "".join(TAG_LETTERS[byte % len(TAG_LETTERS)] for byte in digest[:4])
