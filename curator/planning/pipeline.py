"""From options to a stored plan.

1. Options are declared in `curator/plan_options.py`, and `request` checks them.
2. `setup` sets them against the data, which gives a `Problem`.
3. The objective chains `reductions`, each of which lifts its result back,
4. down to its own search. `job` runs that, in a child process if it may have to be stopped.
5. `check` judges the solution on the original problem, and alone decides whether it is optimal.
"""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.errors import InputError
from curator.planning.check import Checked, broken_rules, check
from curator.planning.diagnosis import Diagnosis
from curator.planning.effort import Effort
from curator.planning.job import Found, Job, run
from curator.planning.objectives import objective_named
from curator.planning.problem import Pairs
from curator.planning.request import Request
from curator.planning.results.figures import shown_bound
from curator.planning.results.record import record
from curator.planning.results.refusal import refusal
from curator.planning.setup.context import PlanContext, prepare
from curator.planning.setup.folding import folded, unfolded
from curator.planning.setup.lists import matched
from curator.planning.solution import Result
from curator.planning.worker import run_in_child
from curator.store.plans import StoredPlan, load_stored_plan, plan_tasks, unsent_plan
from curator.store.snapshot import Snapshot


def make_plan(
    snapshot: Snapshot, request: Request, progress: OnProgress | None, stop: StopSignal | None
) -> int:
    """The number of the stored plan."""
    context = prepare(snapshot, request)
    plan = find_plan(smaller := folded(context), progress, stop)
    if plan.solution.cut_by and not plan.optimal and (number := unsent_plan(snapshot.database)):
        earlier = load_stored_plan(snapshot.database, number)
        return record(*_better(plan, *_revived(context, earlier), earlier))
    return record(smaller, plan)


def resume(snapshot: Snapshot, effort: Any, progress: OnProgress | None, stop: StopSignal | None) -> int:
    """Search on from the latest plan, with the next seed."""
    latest = load_stored_plan(snapshot.database, None)
    objective_named(name := latest.result["objective"]).refuse_edits()
    seed = (latest.request.get("seed", 0) + 1) % 2**31
    context = prepare(snapshot, Request.of(name, **latest.request | effort | {"seed": seed}))
    if latest.plan_id in context.history.tasks["plan_id"]:
        hint = "Plan the next round with `curator plan`."
        raise InputError(f"Plan {latest.plan_id} has been sent, so it cannot change.", hint)
    context, old = _revived(context, latest)
    plan = find_plan(context, progress, stop, old.tasks if old and not old.solution.recruits else None)
    return record(*_better(plan, context, old, latest))


def _revived(context: PlanContext, stored: StoredPlan) -> tuple[PlanContext, Checked | None]:
    """The context, folded; and the stored plan's tasks, if they would do for it."""
    snapshot, options = context.snapshot, context.request.options
    if stored.result["objective"] != context.request.objective:
        return folded(context), None
    solution = matched(snapshot, plan_tasks(snapshot.database, stored.plan_id), options["recruits"])
    context = folded(context, solution.tasks)
    old, tasks = Checked(context.problem, solution), solution.tasks
    is_known = min(tasks.users.min(initial=0), tasks.items.min(initial=0)) >= 0
    return context, old if is_known and not broken_rules(
        old.problem, tasks
    ) and not old.missed_goals else None


def _better(
    new: Checked, context: PlanContext, old: Checked | None, stored: StoredPlan
) -> tuple[PlanContext, Checked]:
    """A search never ends worse than the stored plan, if that would do. Else it says what it displaces."""
    solution, merit, was = new.solution, objective_named(context.request.objective).merit, stored.result
    if old is not None and not new.optimal:
        # What only a search can count still holds if the data and the rank are the same.
        is_alike = (stored.revision, was["rank"]) == (
            context.snapshot.revision,
            context.request.options["rank"],
        )
        figures = {name: was[name] for name in solution.figures if is_alike and name in was}
        figures["kept_from"] = stored.plan_id
        kept = replace(
            old.solution, figures=figures, unconstrained=solution.unconstrained, cut_by=solution.cut_by
        )
        if merit(replace(old, solution=kept)) > merit(new) or (
            solution.cut_by and not merit(new) and _asks_the_same(context, stored)
        ):
            return context, check(context.problem, Result(kept, new.bound))
    elif solution.cut_by and was["gain"] > new.gained.sum():
        displaced = {"displaced": {"plan_id": stored.plan_id, "gain": was["gain"]}}
        solution = replace(solution, figures=solution.figures | displaced)
    return context, replace(new, solution=solution)


def _asks_the_same(context: PlanContext, stored: StoredPlan) -> bool:
    now, then = (
        {name: value for name, value in options.items() if name not in ("time_limit", "rounds", "seed")}
        for options in (json.loads(json.dumps(context.request.given())), stored.request)
    )
    return now == then and stored.revision == context.snapshot.revision


def find_plan(
    context: PlanContext, progress: OnProgress | None, stop: StopSignal | None, start: Pairs | None = None
) -> Checked:
    options, objective = context.request.options, objective_named(context.request.objective)
    objective.refuse_the_hopeless(context)
    raise_if_stopped(stop)
    effort = Effort(rounds=options["rounds"], seed=options["seed"], start=start)
    job = Job(context.problem, effort, context.request.seconds, context.began, bool(options["time_limit"]))
    is_bounded = context.snapshot.database.engine.memory is not None  # A child would take as much again.
    if stop is not None and objective.in_child and not is_bounded:
        found = run_in_child(job, _reporter(context, progress), stop)
    else:
        found = run(job, _reporter(context, progress), stop)
    if isinstance(found.outcome, Diagnosis):
        if not found.outcome.proven:
            raise_if_stopped(stop)
        raise refusal(context, found.outcome)
    return check(context.problem, unfolded(context, found.outcome))


def _reporter(context: PlanContext, progress: OnProgress | None) -> Callable[[Found], None]:
    def report(found: Found) -> None:
        if progress is not None and not isinstance(found.outcome, Diagnosis):
            solution, bound = found.outcome
            figures = {"tasks": len(solution.tasks), "gain": found.gain, "bound": shown_bound(context, bound)}
            stage = ", ".join(f"{name} {value:,}" for name, value in figures.items() if value is not None)
            done, total = time.monotonic() - context.began, context.request.seconds
            progress(Progress(f"Best so far: {stage}", done, total, figures))

    if progress is not None:
        progress(Progress("Planning"))
    return report
