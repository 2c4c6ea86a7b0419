"""Starting from a list of tasks: one that a person edited (`plan check`), or a stored one (`resume`)."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints, Side
from curator.control import OnProgress, StopSignal
from curator.errors import InputError
from curator.planning.check import Checked, Fault, broken_rules, check
from curator.planning.objectives import objective_named
from curator.planning.pipeline import find_plan
from curator.planning.problem import Pairs
from curator.planning.reductions.recruits import with_recruits
from curator.planning.request import GOALS, RANKS, Request, gathered
from curator.planning.response.trial import SEARCH, Trial
from curator.planning.results.figures import basic_figures, effect_figures
from curator.planning.results.plan import Plan, PlanCheck
from curator.planning.results.record import record
from curator.planning.setup.context import PlanContext, prepare
from curator.planning.setup.folding import folded
from curator.planning.setup.history import History
from curator.planning.solution import Result, Solution
from curator.store.snapshot import Snapshot
from curator.text import count, some

UNASKABLE = ("repeat", "observed", "self", "sent")
DRAWS = 2_000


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
    solution, lines = _matched(context, listed), listed["line"].to_numpy()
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
        record(context, check(context.problem, Result(plan.solution)))
    figures = basic_figures(context, plan) | effect_figures(context, plan)
    return PlanCheck(tuple(faults), figures["gain"], figures)


def resume(
    snapshot: Snapshot, latest: Plan, effort: Any, progress: OnProgress | None, stop: StopSignal | None
) -> int:
    """Search on with the next seed, and never end worse than the stored plan, if that is still sound."""
    objective_named(latest.objective).refuse_edits()
    seed = (latest.options.get("seed", 0) + 1) % 2**31
    context = prepare(snapshot, Request.of(latest.objective, **latest.options | effort | {"seed": seed}))
    if latest.plan_id in context.history.tasks["plan_id"]:
        hint = "Plan the next round with `curator plan`."
        raise InputError(f"Plan {latest.plan_id} has been sent, so it cannot change.", hint)
    context = folded(context, (stored := _matched(context, latest.tasks)).tasks)
    problem, old = context.problem, Checked(context.problem, stored)
    is_known = (
        not old.solution.recruits and min(old.tasks.users.min(initial=0), old.tasks.items.min(initial=0)) >= 0
    )
    is_sound = is_known and not broken_rules(problem, old.tasks) and not old.missed_goals
    new = find_plan(context, progress, stop, old.tasks if is_sound else None)
    compares = not problem.later_budget and (problem.maximises or not problem.is_uncertain)
    compares &= objective_named(latest.objective).chooses_nodes
    if is_sound and compares and not new.optimal and not new.solution.recruits and _merit(old) > _merit(new):
        new = check(problem, Result(replace(new.solution, tasks=old.tasks), new.bound))
    return record(context, new)


def _merit(plan: Checked) -> tuple[float, ...]:
    problem = plan.problem
    worst = sorted(float(plan.hoped_core[group.nodes].mean()) for group in problem.worst_first)
    worth = problem.worth[plan.hoped_core & ~problem.core].sum()
    if problem.response is not None:
        worth = Trial(problem, plan.tasks).run(problem.response, DRAWS, 0, SEARCH).worths.mean()
    return *worst[:1], float(worth) * problem.maximises, -problem.rules.cost(plan.tasks)


def _matched(context: PlanContext, listed: pl.DataFrame) -> Solution:
    """The rows of each listed pair, -1 where an id is unknown."""
    users, items = _rows(context, "users", listed["user"]), _rows(context, "items", listed["item"])
    new = (users < 0) & listed["user"].str.contains(r"^recruit-\d+$").to_numpy()
    names, numbers = np.unique(listed["user"].filter(new).to_numpy(), return_inverse=True)
    if len(names) > context.request.options["recruits"]:
        return Solution(Pairs(users, items))
    users[new] = context.problem.graph.num_users + numbers
    return Solution(Pairs(users, items), len(names))


def _rows(context: PlanContext, side: Side, ids: pl.Series) -> Ints:
    """An exported id may carry the apostrophe that keeps a spreadsheet from reading it as a formula."""
    rows = context.snapshot.rows_of_ids(side, ids)
    return np.where(rows < 0, context.snapshot.rows_of_ids(side, ids.str.strip_prefix("'")), rows)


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
