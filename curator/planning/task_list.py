"""`plan check`: what a list of tasks that a person edited breaks and achieves."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints
from curator.planning.check import Checked, Fault, broken_rules, check
from curator.planning.context import PlanContext, folded, prepare
from curator.planning.effect import basic_figures, effect_figures
from curator.planning.history import History
from curator.planning.lists import matched
from curator.planning.objectives import objective_named
from curator.planning.pipeline import record
from curator.planning.plan import Plan, PlanCheck
from curator.planning.problem import Solved
from curator.planning.reductions import with_recruits
from curator.planning.request import GOALS, RANKS, Request, gathered
from curator.store.snapshot import Snapshot
from curator.text import count, some

UNASKABLE = ("repeat", "observed", "self", "sent")


def check_list(
    snapshot: Snapshot,
    listed: pl.DataFrame,
    latest: Plan | None,
    keep: bool,
    limits: str | Path | None,
    options: Any,
) -> PlanCheck:
    given, objective = gathered(limits, options), "grow"
    if latest is not None and not given.keys() & RANKS:
        objective_named(objective := latest.objective).refuse_edits()
        displaced = GOALS if given.keys() & GOALS else ()
        given = {name: value for name, value in latest.options.items() if name not in displaced} | given
    history = History.of(snapshot, leaving_out=None if keep or latest is None else latest.plan_id)
    context = prepare(snapshot, Request.of(objective, **given), history)
    solution, lines = (
        matched(snapshot, listed, context.request.options["recruits"]),
        listed["line"].to_numpy(),
    )
    context = folded(context, solution.tasks)
    known, faults = (solution.tasks.users >= 0) & (solution.tasks.items >= 0), []
    if not known.all():
        unknown = Fault("unknown", "naming an id that is unknown or excluded", np.flatnonzero(~known))
        faults.append(_worded(context, unknown, lines, 0))
    tasks, usable = solution.tasks[known], np.ones(known.sum(), bool)
    broken = broken_rules(with_recruits(context.problem, solution.recruits), tasks)
    for fault in broken:
        usable[fault.tasks] &= fault.limit not in UNASKABLE
    plan = Checked(context.problem, replace(solution, tasks=tasks[usable]))
    faults += [
        _worded(context, fault, lines[known], solution.recruits) for fault in broken + plan.missed_goals
    ]
    if keep and not faults:
        record(context, check(context.problem, Solved(plan.solution)))
    figures = basic_figures(context, plan) | effect_figures(context, plan)
    return PlanCheck(tuple(faults), figures["gain"], figures)


def _worded(context: PlanContext, fault: Fault, lines: Ints, recruits: int) -> dict[str, Any]:
    at, first = lines[fault.tasks].tolist(), context.problem.graph.num_users
    is_recruit = (fault.nodes >= first) & (fault.nodes < first + recruits)
    known = fault.nodes[~is_recruit]
    entities = context.entities(known - recruits * (known >= first)) + [("users", "a recruit")] * int(
        is_recruit.sum()
    )
    where = f" (line{'s' * (len(at) > 1)} {some(list(map(str, at)))})" if at else ""
    message = f"{count(len(at), 'tasks') if at else context.named(entities)} {fault.message}{where}."
    return {"limit": fault.limit, "message": message, "lines": at, "entities": list(map(list, entities))}
