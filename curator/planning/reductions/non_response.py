"""Answers that may not come. The plan for full response gives the bound, and a hedge adds the margins."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from curator.compute.pairing.market import Market
from curator.planning.effort import Effort
from curator.planning.problem import Pairs, Problem
from curator.planning.reductions.reduction import Reduction, Solver, Step, as_if_answered
from curator.planning.solution import Blocked, Result

Hedge = Callable[[Pairs, Problem, Effort], Result]  # from the tasks that are best if all are answered


def non_response(hedge: Hedge) -> Step:
    def step(solver: Solver, problem: Problem, effort: Effort) -> Result:
        if not (problem.is_uncertain or problem.later_budget):
            return solver(problem, effort)
        # A round that others will follow need not meet the floors itself.
        sure = replace(certain(problem), floors=() if problem.later_budget else problem.floors)
        plain = solver(sure, effort.part(0.3, rounds=5, leads=True))
        effort.report(plain)
        try:
            hedged = Reduction(problem, problem, instead=plain.bound)
            return hedged.solve(lambda *rest: hedge(plain.solution.tasks, *rest), effort)
        except Blocked:
            if sure.floors != problem.floors:  # say so if even all the rounds cannot meet them
                in_all = (problem.budget or 0) + problem.later_budget
                solver(replace(certain(problem), budget=in_all), effort.part(1))
            return plain

    return step


def certain(problem: Problem) -> Problem:
    """One round, in which every task is answered."""
    return replace(
        problem, response=None, later_budget=0, outstanding_chances=np.ones(len(problem.outstanding))
    )


def allowing_for_misses(problem: Problem) -> Problem:
    """Tasks still out count as observations, and each node needs as many more as it should expect to miss."""
    counted, graph = as_if_answered(problem), problem.graph
    if counted is problem:
        return problem
    ends = np.concatenate(problem.outstanding.ends(graph))
    misses = np.bincount(ends, np.tile(1 - problem.outstanding_chances, 2), graph.num_nodes)
    wanted = problem.thresholds + np.ceil(misses - 1e-9).astype(np.int64) * ~problem.core
    # A node that was sent every pair it can have gets no second chance, so it cannot need more.
    reach = counted.graph.degrees + Market(counted.graph, problem.rules).node_room(np.ones(len(misses), bool))
    return replace(counted, thresholds=np.maximum(problem.thresholds, np.minimum(wanted, reach)))
