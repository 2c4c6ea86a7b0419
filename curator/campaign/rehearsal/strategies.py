"""Ways to spend one round's budget."""

from collections.abc import Callable

import numpy as np

from curator.campaign.rehearsal import baselines
from curator.compute.graph.sample import SIDES
from curator.planning.effort import Effort
from curator.planning.objectives import solve
from curator.planning.problem import Pairs, Problem
from curator.planning.solution import Blocked

PASSIVE = "passive"
TRIES = 100

Strategy = Callable[[Problem, Effort], Pairs]


def typical_tasks(problem: Problem) -> int:
    """How many tasks of the median price the budget buys."""
    price = np.median(problem.rules.user_costs) + np.median(problem.rules.item_costs)
    return int((problem.budget or 0) / max(1, price))


def _planned(problem: Problem, effort: Effort) -> Pairs:
    try:
        return solve(problem, effort).solution.tasks
    except Blocked:
        return Pairs()


def _passive(problem: Problem, effort: Effort) -> Pairs:
    """New pairs whose ends are drawn by their popularity, as many as the budget buys typical tasks."""
    graph, wanted, rng = problem.graph, typical_tasks(problem), np.random.default_rng(effort.seed)
    observed, found = Pairs(graph.users, graph.items), Pairs()
    degrees = [graph.degrees[graph.nodes(side)] for side in SIDES]
    for _ in range(TRIES):
        if len(found) >= wanted:
            break
        drawn = Pairs(*(rng.choice(len(own), 4 * wanted + 100, p=own / own.sum()) for own in degrees))
        is_loop = (drawn.users == drawn.items) & (graph.kind != "bipartite")
        found += drawn[~is_loop & ~drawn.among(observed, graph)]
        found = found[np.sort(np.unique(found.keys(graph), return_index=True)[1])]
    return found[:wanted]


STRATEGIES: dict[str, Strategy] = {
    "planned": _planned,
    "cheapest-first": lambda problem, effort: baselines.cheapest_first(problem, effort.seed),
    "random": lambda problem, effort: baselines.random_tasks(problem, effort.seed),
    PASSIVE: _passive,
    "nothing": lambda problem, effort: Pairs(),
}
