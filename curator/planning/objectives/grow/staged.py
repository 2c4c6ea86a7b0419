"""A round that others will follow: aim at what the whole budget can reach, and never over-ask."""

import math
from dataclasses import replace

import numpy as np

from curator.compute.graph.cores import neighbours_within
from curator.compute.graph.sample import SIDES, Ints
from curator.compute.pairing.assign import assign
from curator.planning.effort import Effort
from curator.planning.objectives.grow.search import grow
from curator.planning.problem import Pairs, Problem
from curator.planning.response.margins import Margins
from curator.planning.solution import Blocked

LEAP = 1.05  # an aim that gains this much more for each answer has crossed a cliff
BOLDNESS = (0.15, 0.4, 1)  # shares of what is kept for margins that an aim may spend


def first_stage(problem: Problem, effort: Effort) -> tuple[Pairs, np.ndarray]:
    """This round's tasks, and the core that all the rounds together aim at.

    Nodes that lack little are finished first. Margins cost least on large needs, so those come last.
    """
    graph, budget, margins = problem.graph, problem.budget or 0, Margins(problem, problem.answering)
    rate = float(np.median(margins.rates))
    total = budget + problem.later_budget
    kept = 0 if problem.answering.is_certain else _kept_for_margins(problem)
    aim = _aim(problem, int(rate * (total - kept)), int(rate * total), effort)
    members = problem.core_with(aim)
    lacks = members * (problem.thresholds - neighbours_within(graph, members)).clip(0)
    count, rng = len(aim), np.random.default_rng(effort.seed)
    while True:
        tasks = assign(margins.market, members, _smallest_first(problem, lacks, count), rng, effort).tasks
        if (cost := problem.rules.cost(tasks)) <= budget:
            return tasks, members
        count = min(count - 1, count * budget // cost)


def _aim(problem: Problem, wary: int, bold: int, effort: Effort) -> Pairs:
    """The plan for the `wary` number of answers, unless a cluster or a floor needs a few more.

    A cluster enters whole or not at all, so giving it up for a margin could waste every earlier round.
    """

    def attempt(answers: int, share: float) -> tuple[Pairs | None, float]:
        certain = replace(problem, budget=answers, later_budget=0, response=None)
        try:
            tasks = grow(certain, effort.part(0.9 * share, rounds=6)).solution.tasks
        except Blocked:
            return None, -1.0
        return tasks, float(problem.worth[problem.gained(tasks)].sum()) / max(1, answers)

    best, usual_yield = attempt(wary, 1 if wary == bold else 0.4)
    to_beat = LEAP * usual_yield
    for answers in sorted({wary + math.ceil(share * (bold - wary)) for share in BOLDNESS} - {wary}):
        tasks, its_yield = attempt(answers, 0.5)
        if tasks is not None and its_yield > to_beat:
            best, to_beat = tasks, its_yield
    if best is None:
        raise Blocked(np.zeros(0, np.int64), proven=False)
    return best


def _kept_for_margins(problem: Problem) -> float:
    """What the last round will spend on over-asking. The figures come from rehearsals on MovieLens."""
    budget, rules = problem.budget or 0, problem.rules
    total = budget + problem.later_budget
    price = max(1.0, float(rules.user_costs.mean() + rules.item_costs.mean()))
    for_stragglers = price * (42 + 1.5 * (total / price) ** 0.5)
    # Rounds that do not shrink leave much of the work, and so much of the risk, to the last.
    of_last_round = 0.65 if problem.later_budget >= 0.8 * budget else 0.3
    return min(0.55 * total, max(of_last_round * min(budget, problem.later_budget), for_stragglers))


def _smallest_first(problem: Problem, lacks: Ints, tasks: int) -> Ints:
    graph, asks = problem.graph, np.zeros_like(lacks)
    for side in SIDES:
        nodes = np.arange(graph.num_nodes)[graph.nodes(side)]
        nodes = nodes[np.argsort(lacks[nodes], kind="stable")]
        before = np.cumsum(lacks[nodes]) - lacks[nodes]
        asks[nodes] = (tasks * (2 if graph.is_undirected else 1) - before).clip(0, lacks[nodes])
    return asks
