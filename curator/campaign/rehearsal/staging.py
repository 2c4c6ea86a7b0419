"""Setting a rehearsal up from a project and a curator's options."""

from dataclasses import replace

import numpy as np

from curator.campaign.rehearsal.play import Contest, Script
from curator.campaign.rehearsal.rehearse import rehearse
from curator.campaign.rehearsal.result import Rehearsal
from curator.campaign.rehearsal.scoring import Groups
from curator.campaign.rehearsal.strategies import typical_tasks
from curator.campaign.rehearsal.truth import Truth
from curator.compute.graph.sample import distinct_sides
from curator.control import OnProgress
from curator.errors import InputError
from curator.planning.objectives import objective_named
from curator.planning.problem import Pairs, Problem
from curator.planning.request import Request
from curator.planning.setup.context import PlanContext, prepare
from curator.planning.setup.history import History
from curator.store.snapshot import Snapshot

USUAL_RESPONSE = 0.8
MAX_TASKS = 1_000_000


def run_rehearsal(
    snapshot: Snapshot,
    request: Request,
    contest: Contest,
    script: Script,
    complete: Snapshot | None,
    progress: OnProgress | None,
) -> Rehearsal:
    """`complete` holds the true values."""
    if (budget := request.options["budget"]) is None or (minimums := request.minimums) is None:
        raise InputError("A rehearsal needs a budget.", "Give --budget, for all the rounds together.")
    if not snapshot.graph.num_observations:
        raise InputError("There are no observations to start from.", "Add some with `curator import`.")
    history = History.of(snapshot)
    if request.options["response_rate"] is None and history.seen_rate is None:
        request = request.but(response_rate=USUAL_RESPONSE)
    context = prepare(snapshot, request, history)
    problem, notes = _playable(context.problem, contest.keeps_goals)
    objective_named("grow").refuse_the_hopeless(replace(context, problem=problem))
    rank = request.options["rank"] or max(1, minimums.per_user, minimums.per_item)
    truth = None if complete is None else Truth.of(context.snapshot, complete, rank)
    response = problem.response
    runs, rounds, groups = rehearse(problem, contest, script, _groups(context), truth, progress)
    return Rehearsal(
        min_per_user=minimums.per_user,
        min_per_item=minimums.per_item,
        budget=budget,
        response_rate=round(response.overall / (1 - response.dropout), 6) if response else 1.0,
        dropout=request.options["dropout"],
        graph=snapshot.graph.kind,
        nouns=snapshot.nouns,
        excluded=context.snapshot.excluded,
        notes=(*contest.notes(problem), *context.notes, *notes),
        runs=runs,
        rounds=rounds,
        groups=groups,
    )


def _playable(problem: Problem, keeps_goals: bool) -> tuple[Problem, list[str]]:
    if min(typical_tasks(problem), problem.graph.num_users * problem.graph.num_items) > MAX_TASKS:
        raise InputError(f"A rehearsal plays at most {MAX_TASKS:,} tasks.", "Lower --budget.")
    notes = ["Pins and recruits are left out of a rehearsal."] * bool(problem.pinned or problem.max_recruits)
    if not keeps_goals and (problem.floors or problem.worst_first or problem.quota):
        problem = replace(problem, floors=(), worst_first=(), quota=None)
        notes.append("Floors, must-haves and quotas are left out of a rehearsal in rounds.")
    return replace(problem, pinned=Pairs(), max_recruits=0), notes


def _groups(context: PlanContext) -> Groups:
    """The curator's, or else each side by whether it starts in the core."""
    if context.groups:
        return {
            name: (context.groups.side, rows) for name, rows in context.groups.members.items() if len(rows)
        }
    graph, groups = context.problem.graph, {}
    for side in distinct_sides(graph.kind):
        inside = context.problem.core[graph.nodes(side)]
        for where, members in (("inside", inside), ("outside", ~inside)):
            if members.any():
                groups[f"{context.snapshot.nouns[side]} {where} at first"] = side, np.flatnonzero(members)
    return groups
