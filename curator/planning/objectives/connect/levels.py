"""The highest connectivity that a budget buys."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from curator.compute.pairing.market import Market
from curator.planning.effort import Effort
from curator.planning.objectives.connect.cheapest import sparing_barred
from curator.planning.problem import Pairs, Problem
from curator.planning.reductions.recruits import with_recruits
from curator.planning.reductions.reduction import Solver
from curator.planning.solution import Blocked, Result


def at_level(problem: Problem, level: int) -> Problem:
    """Every node needs `level`. Where the sides' thresholds differ, none needs more than its own."""
    own = problem.thresholds
    thresholds = np.full_like(own, level) if own.min() == own.max() else own.clip(max=level)
    return replace(problem, thresholds=thresholds, budget=None)


def highest_level(solver: Solver, problem: Problem, effort: Effort) -> Result:
    """Bisect. The solution's `details` is the level that it is planned for."""
    budget, prices, low = problem.budget, problem.rules.user_costs, 0
    if budget is None:
        return solver(problem, effort)

    def attempt(level: int) -> tuple[Result | None, bool]:
        """A plan within the budget; or None, and whether there is proven to be none."""
        try:
            solution, bound = solver(at_level(problem, level), effort.part(0.3))
        except Blocked as blocked:
            if not level:
                raise
            return None, blocked.proven
        # At one price for all, a further recruit adds as many needs as they can meet.
        holds = (
            not (problem.max_recruits and level and np.ptp(prices)) and bound.recruits == solution.recruits
        )
        proven = holds and bound.cost > budget
        if with_recruits(problem, solution.recruits).rules.cost(solution.tasks) <= budget:
            return Result(replace(solution, details=level), bound), False
        if not level:
            raise Blocked(np.unique(solution.tasks.ends(problem.graph)[1]), proven)
        return None, proven

    best, _ = attempt(0)
    assert best is not None
    high = ceiling = level = highest_by_counting(problem)
    while low < high and not (effort.gives_up or (low and effort.is_spent)):
        effort.report(Result(best.solution, replace(best.bound, level=ceiling)))
        found, proven = attempt(level)
        if found is not None:
            best, low = found, level
        else:
            high, ceiling = level - 1, level - 1 if proven else ceiling
        level = (low + high + 1) // 2
    return Result(best.solution, replace(best.bound, level=ceiling))


def level_reached(problem: Problem, tasks: Pairs) -> int:
    """With the tasks still out answered too."""
    after = replace(problem, graph=tasks.added_to(problem.graph))

    def falls_short(level: int) -> bool:
        spared = sparing_barred(at_level(after, level))
        return spared.fewest_tasks(spared.thresholds) > 0

    return bisect_left(_levels(problem), True, key=falls_short)


def highest_by_counting(problem: Problem) -> int:
    """No higher level fits the budget and the caps, were every task the cheapest and served two needs."""
    graph, rules, market = problem.graph, problem.rules, Market(problem.graph, problem.rules)
    everyone = np.ones(graph.num_nodes, bool)
    most = min(int(room.sum()) for room in market.room(everyone))
    reach = graph.degrees + problem.outstanding.degrees(graph) + market.node_room(everyone)

    def is_too_high(level: int) -> bool:
        thresholds = at_level(problem, level).thresholds
        tasks, beyond_reach = problem.fewest_tasks(thresholds), np.delete(thresholds > reach, problem.barred)
        is_crowded = not problem.max_recruits and (tasks > most or bool(beyond_reach.any()))
        return is_crowded or tasks * rules.lowest_price > (problem.budget or 0)

    return bisect_left(_levels(problem), True, key=is_too_high)


def _levels(problem: Problem) -> range:
    graph, own = problem.graph, problem.thresholds
    highest = min(graph.num_users + problem.max_recruits, graph.num_items)
    return range(1, 1 + (highest if own.min() == own.max() else int(own.max())))
