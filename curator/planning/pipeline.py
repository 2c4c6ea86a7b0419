"""From options to a stored plan.

1. `options` declares them, and `request` gathers and checks them.
2. `context` sets them against the data, which gives a `Problem`.
3. The objective chains `reductions`, each of which lifts its result back,
4. down to its own search. `job` runs that, in a child process if it may have to be stopped.
5. `check` judges the solution on the original problem, and alone decides whether it is optimal.
6. `record` stores it with the objective's figures, which `load_plan` reads back.
"""

import hashlib
import json
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from curator.compute.graph.cores import core_mask
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES
from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.errors import InputError
from curator.output.result import as_json
from curator.planning.check import Checked, broken_rules
from curator.planning.context import PlanContext, context_of
from curator.planning.diagnosis import Diagnosis, refusal, refuse_overspending
from curator.planning.effort import Effort
from curator.planning.history import History
from curator.planning.job import Found, Job, run, run_in_child
from curator.planning.lists import matched
from curator.planning.objectives import appraised, check, objective_named
from curator.planning.outlook import shown_bound, workload_of
from curator.planning.plan import Plan, PlanFigures
from curator.planning.problem import Pairs, Solved
from curator.planning.request import Request
from curator.store.database import Database
from curator.store.engines.streamed import SOLVER_BYTES, StreamedGraph
from curator.store.plans import (
    Extra,
    NewPlan,
    StoredPlan,
    load_stored_plan,
    plan_tasks,
    save_plan,
    unsent_plan,
)
from curator.store.snapshot import Snapshot

FEW_OBSERVATIONS, FEW_TASKS = 200_000, 5_000
_BYTES_PER_NODE, _BYTES_PER_PAIR, _BYTES_PER_TASK = 250, 60, 150  # at a plan's peak
TAG_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # no vowels, so no words and no exponent


def make_plan(
    snapshot: Snapshot, request: Request, progress: OnProgress | None, stop: StopSignal | None
) -> int:
    """The number of the stored plan."""
    snapshot = objective_named(request.objective).with_people(snapshot, request)
    return record(*best_plan(prepare(snapshot, request), progress, stop))


def prepare(
    snapshot: Snapshot, request: Request, history: History | None = None, last: Plan | None = None
) -> PlanContext:
    objective = objective_named(request.objective)
    for clash in objective.clashes(request):
        raise InputError(*clash)
    context = context_of(snapshot, request, history, last)
    return replace(context, problem=objective.pose(context))


def best_plan(
    context: PlanContext, progress: OnProgress | None, stop: StopSignal | None
) -> tuple[PlanContext, Checked]:
    """What a search finds; or if that was cut short, the unsent plan's tasks where they are better."""
    plan, database = find_plan(smaller := folded(context), progress, stop), context.snapshot.database
    if plan.solution.cut_by and not plan.optimal and (number := unsent_plan(database)):
        earlier = load_stored_plan(database, number)
        return _better(plan, *_revived(context, earlier), earlier)
    return smaller, plan


def last_round(snapshot: Snapshot, history: History, before: int) -> Plan | None:
    """The latest plan under this number that was sent. A hand-over only stands in for a part of one."""
    for number in history.tasks["plan_id"].unique().sort(descending=True):
        if number < before:
            plan = load_plan(snapshot.database, number)
            if not plan.handed_over:
                return plan
    return None


def resume(snapshot: Snapshot, effort: Any, progress: OnProgress | None, stop: StopSignal | None) -> int:
    """Search on from the latest plan, with the next seed."""
    latest = load_stored_plan(snapshot.database, None)
    objective_named(name := latest.result["objective"]).refuse_edits()
    seed = (latest.request.get("seed", 0) + 1) % 2**31
    request, history = Request.of(name, **latest.request | effort | {"seed": seed}), History.of(snapshot)
    last = last_round(snapshot, history, latest.plan_id) if "campaign" in latest.result else None
    context = prepare(snapshot, request, history, last)
    if latest.plan_id in context.history.tasks["plan_id"]:
        hint = "Plan the next round with `curator plan next`."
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
    old, tasks = appraised(context.problem, solution), solution.tasks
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
            return context, check(context.problem, Solved(kept, new.bound))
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


def folded(context: PlanContext, listed: Pairs | None = None) -> PlanContext:
    """Without the core, if the data does not fit in memory. It will be asked whether `listed` are observed.

    The core stays whatever is asked, so the pairs between its members play no part. Every task that helps has
    an end outside, and all the observations of that end are kept. Plans, gains and bounds stay the same.
    """
    problem, engine = context.problem, context.snapshot.database.engine
    graph, objective = problem.graph, objective_named(problem.objective)
    for_nodes = SOLVER_BYTES + _BYTES_PER_NODE * graph.num_nodes
    if engine.holds(2 * (for_nodes + _BYTES_PER_PAIR * graph.num_observations)):  # The child has a copy.
        return context
    if not objective.ignores_core(problem):
        return (
            replace(context, problem=replace(problem, graph=graph.whole))
            if isinstance(graph, StreamedGraph)
            else context
        )
    kept = ~core_mask(graph, problem.thresholds)
    outside, named = kept.sum(), problem.pinned + (listed or Pairs())
    named = named[(named.users >= 0) & (named.users < graph.num_users) & (named.items >= 0)]
    kept[named.users[~kept[named.items + graph.item_offset]]] = True
    kept[[0, graph.item_offset]] = True  # with their thresholds, for whatever asks what a side needs
    pairs = min(int(graph.degrees[kept].sum()), graph.num_observations)
    engine.reserve(
        for_nodes
        + _BYTES_PER_PAIR * pairs
        + _BYTES_PER_TASK * (objective.likely_tasks(problem) if listed is None else len(listed)),
        f"Planning for the {outside:,} entities outside the core",
        ", or plan at a lower rank",
    )
    smaller = replace(problem, graph=graph.touching(kept), thresholds=problem.thresholds * kept)
    return replace(context, problem=smaller, folded_away=~kept)


def unfolded(context: PlanContext, result: Solved) -> Solved:
    """Without any task between two members of the core: it would help nobody, and may be observed."""
    if context.folded_away is None:
        return result
    tasks, graph = result.solution.tasks, context.problem.graph
    users = np.r_[context.folded_away[graph.nodes("users")], np.zeros(result.solution.recruits, bool)]
    inside = users[tasks.users] & context.folded_away[graph.nodes("items")][tasks.items]
    return result._replace(solution=replace(result.solution, tasks=tasks[~inside]))


def find_plan(
    context: PlanContext, progress: OnProgress | None, stop: StopSignal | None, start: Pairs | None = None
) -> Checked:
    options, objective = context.request.options, objective_named(context.request.objective)
    objective.refuse_the_hopeless(context)
    raise_if_stopped(stop)
    effort = Effort(rounds=options["rounds"], seed=options["seed"], start=start)
    job = Job(context.problem, effort, context.request.seconds, context.began, bool(options["time_limit"]))
    if stop is not None and _needs_a_child(context):
        found = run_in_child(job, _reporter(context, progress), stop)
    else:
        found = run(job, _reporter(context, progress), stop)
    if isinstance(found.outcome, Diagnosis):
        if not found.outcome.proven:
            raise_if_stopped(stop)
        raise refusal(context, found.outcome)
    return check(context.problem, unfolded(context, found.outcome))


def _needs_a_child(context: PlanContext) -> bool:
    """A child is slow to start, so a small search does without, unless the main thread has a UI to draw."""
    problem, objective = context.problem, objective_named(context.request.objective)
    if not objective.in_child or context.snapshot.database.engine.memory:  # It would take as much again.
        return False
    is_small = (
        problem.graph.num_observations <= FEW_OBSERVATIONS and objective.likely_tasks(problem) <= FEW_TASKS
    )
    return not (
        is_small and problem.traits.counts_degrees and threading.current_thread() is threading.main_thread()
    )


def _reporter(context: PlanContext, progress: OnProgress | None) -> Callable[[Found], None]:
    def report(found: Found) -> None:
        if progress is not None and not isinstance(found.outcome, Diagnosis):
            solution, bound = found.outcome
            figures = {"tasks": len(solution.tasks), "gain": found.gain, "bound": shown_bound(context, bound)}
            stage = ", ".join(f"{name} {value:,}" for name, value in figures.items() if value is not None)
            done, total = time.monotonic() - context.began, context.request.seconds
            aim = "gain" if context.problem.maximises else "tasks"  # the figure that the bound is on
            progress(Progress(f"Best so far: {stage}", done, total, figures | {"aim": aim}))

    if progress is not None:
        progress(Progress("Planning"))
    return report


def record(context: PlanContext, plan: Checked, also: Extra | None = None) -> int:
    """The plan's number."""
    refuse_overspending(context, plan)
    request, tasks, response = context.request, plan.tasks, plan.problem.response
    told = objective_named(request.objective).describe(context, plan)
    result = (
        as_json(workload_of(context, plan)) | {"bound": 0} | as_json(told.figures) | plan.solution.figures
    )
    if context.last:
        result |= {"campaign": context.last.first_plan_id, "stage": context.round}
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
    with context.snapshot.database.reading():
        ids = "\n".join(id_ for side, rows in firsts.items() for id_ in context.snapshot.ids_of(side, rows))
    digest = hashlib.sha256(tasks.users.tobytes() + tasks.items.tobytes() + ids.encode()).digest()
    return "".join(TAG_LETTERS[byte % len(TAG_LETTERS)] for byte in digest[:4])


def load_plan(database: Database, plan_id: int | None = None) -> Plan:
    """With no number, the latest."""
    stored = load_stored_plan(database, plan_id)
    common = TypeAdapter(PlanFigures).validate_python(stored.result | {"size": stored.result["tasks"]})
    objective = objective_named(common.objective)
    details = TypeAdapter(objective.details).validate_python(stored.result)
    return Plan(
        **vars(common), details=details, _options=stored.request, _database=database, _said=objective.blocks
    )
