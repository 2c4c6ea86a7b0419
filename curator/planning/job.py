"""One whole run of a solver: the search, its comparison without fairness, or the reason that it failed."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from curator.control import StopSignal
from curator.planning.diagnosis import Diagnosis, diagnose
from curator.planning.effort import Effort, clock
from curator.planning.objectives import objective_named, solve
from curator.planning.problem import Pairs, Problem
from curator.planning.solution import Blocked, Result

# Kept back from the search, for the last touches, the check and the store.
FINISHING_SHARE, FINISHING_SECONDS_PER_OBSERVATION = 0.05, 1e-6


@dataclass(frozen=True, eq=False)
class Job:
    """The time limit counts from `began`, on the monotonic clock."""

    problem: Problem
    effort: Effort
    seconds: float | None
    began: float
    is_firm: bool = False  # a limit that was asked for holds even if there is no plan by then
    explains: bool = True  # whether to compare with the unconstrained plan, and to look for remedies


@dataclass(frozen=True, eq=False)
class Found:
    """The best so far, which is good enough if no better comes within `patience` seconds."""

    outcome: Result | Diagnosis
    patience: float = math.inf
    gain: int | None = None  # for showing progress


def run(job: Job, report: Callable[[Found], None], stop: StopSignal | None = None) -> Found:
    problem, objective = job.problem, objective_named(job.problem.objective)
    effort = replace(_timed(job), stop=stop, cut=set())
    free = (
        _unconstrained(problem, replace(effort.part(0.25), is_rough=True, cut=set()))
        if job.explains
        else None
    )
    last: tuple[Pairs | None, int | None] = None, None

    def found(outcome: Result | Diagnosis) -> Found:
        nonlocal last
        patience = effort.cutoff - clock() if effort.is_firm else math.inf
        if isinstance(outcome, Diagnosis):
            return Found(outcome, patience)
        solution = replace(outcome.solution, unconstrained=free, cut_by=min(effort.cut, default=None))
        if solution.tasks is not last[0] and problem.traits.chooses_nodes:
            last = solution.tasks, None if solution.recruits else int(problem.gained(solution.tasks).sum())
        return Found(Result(solution, outcome.bound), patience if len(solution.tasks) else math.inf, last[1])

    try:
        return found(objective.solve(problem, replace(effort, report=lambda result: report(found(result)))))
    except Blocked as blocked:
        for diagnosis in diagnose(problem, blocked, effort if job.explains else Effort(0, cutoff=0)):
            report(found(diagnosis))
        return found(diagnosis)


def _timed(job: Job) -> Effort:
    """Even a late start gets a little time."""
    if job.seconds is None:
        return job.effort
    now, left = clock(), job.began + job.seconds - time.monotonic()
    finishing = (
        FINISHING_SHARE * job.seconds + FINISHING_SECONDS_PER_OBSERVATION * job.problem.graph.num_observations
    )
    searching = max(left - finishing, 0.2 * job.seconds)
    cutoff = now + max(left, searching, 1)
    return replace(job.effort, deadline=now + searching, cutoff=cutoff, is_firm=job.is_firm)


def _unconstrained(problem: Problem, effort: Effort) -> Pairs | None:
    floors = tuple(floor for floor in problem.floors if floor.limit != "group-floor")
    if floors != problem.floors or problem.worst_first or problem.quota is not None:
        with suppress(Blocked):
            free = replace(problem, floors=floors, worst_first=(), quota=None, max_recruits=0)
            return solve(free, effort).solution.tasks
    return None
