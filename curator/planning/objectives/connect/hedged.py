"""`connect` when people may not answer: the smallest margins found that keep most of the gain."""

import numpy as np

from curator.compute.pairing.assign import assign
from curator.planning.effort import Effort
from curator.planning.objectives.connect.cheapest import cheapest
from curator.planning.problem import MAX_TASKS, Pairs, Problem
from curator.planning.reductions.non_response import allowing_for_misses
from curator.planning.response.margins import Margins
from curator.planning.response.trial import SEARCH, Trial
from curator.planning.solution import Result, Solution

CONFIDENCES = (0.5, 0.7, 0.8, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.9995, 0.9999)
DRAWS = 500


def hedged(plain: Pairs, problem: Problem, effort: Effort) -> Result:
    """The expected gain reaches `assurance` of all that can be kept, if the limits allow."""
    counted, response = allowing_for_misses(problem), problem.answering
    plain = cheapest(counted, effort).solution.tasks if len(problem.outstanding) else plain
    graph, margins, rng = counted.graph, Margins(counted, response), np.random.default_rng(effort.seed)
    everyone, nodes = np.ones(graph.num_nodes, bool), np.arange(graph.num_nodes)
    room, outside = margins.market.node_room(everyone), ~problem.core
    # A person who needs tasks and drops out is lost whatever the plan, and each neighbour loses a link.
    leavers = response.dropout * (nodes < graph.num_users) * (graph.degrees < counted.thresholds)
    goal = problem.assurance * (outside * problem.known * (1 - leavers)).sum()
    best, best_rank = None, (False, -1.0)
    for slack in (0, 1, 2, 4):
        lacks = (counted.thresholds + slack * outside - graph.degrees).clip(0, room)
        low, high = 0, len(CONFIDENCES)
        while low < high and not (effort.gives_up or (effort.is_spent and best is not None)):
            step = (low + high) // 2
            asks = margins.asks(nodes, lacks, room, CONFIDENCES[step])
            fits = asks.sum() <= MAX_TASKS
            found = assign(margins.market, everyone, asks, rng, effort, counted.quota, True) if fits else None
            if found is None or not found.is_complete:
                high = step
                continue
            trial = Trial(problem, found.tasks, everyone, effort.leisure)
            expected = float(trial.run(response, DRAWS, effort.seed, SEARCH).gains.mean())
            rank = (True, -float(problem.rules.cost(found.tasks))) if expected >= goal else (False, expected)
            best, best_rank = (found.tasks, rank) if rank > best_rank else (best, best_rank)
            low, high = (low, step) if expected >= goal else (step + 1, high)
        if best_rank[0] and not response.dropout:
            break
    if best is None:  # the limits allow no even margin, so add whatever part of one fits
        asks = margins.asks(nodes, (counted.thresholds - graph.degrees).clip(0), room, 0.8)
        more = (asks - plain.degrees(graph)).clip(0) * (asks.sum() <= MAX_TASKS)
        best = plain + assign(margins.market.without(plain), everyone, more, rng, effort).tasks
    return Result(Solution(best))
