"""A live campaign's problem, from `plan grow`'s options and the tasks that have been handed out already."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.minimums import Minimums
from curator.errors import InputError
from curator.planning.check import Checked
from curator.planning.options import flag
from curator.planning.pipeline import find_plan
from curator.planning.problem import Pairs, Problem
from curator.planning.request import Request, gathered
from curator.planning.setup.context import PlanContext, prepare
from curator.planning.setup.numbers import per_row
from curator.store.live_plans import live_tasks
from curator.store.snapshot import Snapshot

FIRST_EFFORT = {"time_limit": 10, "rounds": 4}
# Live dispatch sees the response for itself, so a limits file that serves `plan` too may hold these.
_UNUSED = ("response_rate", "dropout", "assurance", "later_budget")


def live_request(limits: str | Path | None, options: Mapping[str, Any]) -> Request:
    given = {name: value for name, value in gathered(limits, options).items() if name not in _UNUSED}
    for name in sorted(given.keys() & {"coverage", "pin", "pin_task", "recruits"}):
        raise InputError(f"Live dispatch has no {flag(name)}.", "Leave it out, or serve a plan.")
    return Request.of("grow", None, **given)


@dataclass(frozen=True, eq=False)
class LiveSetting:
    """The context's budget and caps are less the tasks that are over, but not yet those still `out`."""

    context: PlanContext
    out: Pairs
    over: int

    @classmethod
    def of(cls, snapshot: Snapshot, request: Request) -> "LiveSetting":
        context = prepare(snapshot, request)
        problem, graph, options, prices = context.problem, snapshot.graph, request.options, context.prices
        tasks = live_tasks(snapshot.database, request.minimums or Minimums(1, 1))
        users = snapshot.rows_of_nums("users", tasks["user_num"].to_numpy())
        items = snapshot.rows_of_nums("items", tasks["item_num"].to_numpy())
        pairs, is_known = Pairs(users, items), (users >= 0) & (items >= 0)
        is_out = is_known & (tasks["state"] == "sent").to_numpy()
        is_out &= ~pairs.among(Pairs(graph.users, graph.items), graph)
        out, over, rules = pairs[is_out], pairs[is_known & ~is_out], problem.rules

        # The limits on the whole campaign have already counted the tasks that are out.
        own_caps = per_row(snapshot, "users", options["max_per_user"], "max_per_user")
        own_caps = own_caps - np.bincount(pairs.users[is_known], minlength=graph.num_users)
        user_caps = np.fmin(own_caps, rules.user_caps).astype(np.int64)
        rules = replace(
            rules,
            user_caps=user_caps.clip(0) + np.bincount(out.users, minlength=graph.num_users),
            item_caps=(rules.item_caps - np.bincount(over.items, minlength=graph.num_items)).clip(0),
            forbidden=rules.forbidden[~rules.forbidden.among(out, graph)],
        )
        spent = prices.units(tasks.select(pl.col("cost").sum()).item()) if request.has_prices else len(tasks)
        lefts = [] if options["budget"] is None else [max(0, prices.units(options["budget"]) - spent)]
        lefts += [] if problem.campaign_left is None else [problem.campaign_left]
        live = replace(
            problem,
            rules=rules,
            budget=min(lefts) + rules.cost(out) if lefts else None,
            campaign_left=None,
            response=None,
            outstanding=Pairs(),
            outstanding_chances=np.zeros(0),
        )
        return cls(replace(context, problem=live), out, len(tasks) - len(out))


def plan_for_everyone(context: PlanContext) -> tuple[PlanContext, Checked]:
    """What `grow` would do if everyone came and answered all."""
    problem = context.problem
    effort = {} if context.request.given().keys() & FIRST_EFFORT.keys() else FIRST_EFFORT
    budget = _ample(problem) if problem.budget is None else problem.budget
    context = replace(context, request=context.request.but(**effort), problem=replace(problem, budget=budget))
    return context, find_plan(context, None, None)


def _ample(problem: Problem) -> int:
    graph, rules = problem.graph, problem.rules
    tasks = (problem.thresholds * ~problem.core).sum()
    tasks += problem.quota.lacks(graph).sum() if problem.quota else 0
    return int(tasks * (rules.user_costs.max() + rules.item_costs.max()))
