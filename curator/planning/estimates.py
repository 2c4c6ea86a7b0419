"""How many tasks a goal takes with no limits, for audits."""

import time
from dataclasses import replace

import numpy as np

from curator.compute.graph.sample import Ints, SampleGraph
from curator.control import StopSignal
from curator.planning.diagnosis import Diagnosis
from curator.planning.effort import Effort
from curator.planning.job import Job, run, run_in_child
from curator.planning.objectives import check
from curator.planning.problem import Floor, Problem, Rules


def fewest_tasks(
    graph: SampleGraph,
    thresholds: Ints,
    members: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    stop: StopSignal | None = None,
) -> tuple[int | None, bool]:
    """The tasks that give the core so many members, or all; and whether that is proven."""
    problem = Problem(graph, thresholds, "connect", Rules.free(graph))
    if members is not None and members < graph.num_nodes:
        problem = replace(
            problem, objective="grow", floors=(Floor(np.arange(graph.num_nodes), members, "coverage"),)
        )
    job = Job(problem, Effort(seed=seed, is_rough=True), seconds, time.monotonic(), explains=False)
    outcome = (run if stop is None else run_in_child)(job, lambda _: None, stop).outcome  # type: ignore[arg-type]
    if isinstance(outcome, Diagnosis):
        return None, outcome.proven
    return len(outcome.solution.tasks), check(problem, outcome).optimal
