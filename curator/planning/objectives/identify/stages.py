"""The stages of the plan, and what is proven of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from curator.compute.graph.sample import Ints, Mask, SampleGraph
from curator.compute.pairing.market import Market
from curator.compute.rigidity import exact
from curator.compute.rigidity.block import Block, mask_of
from curator.compute.rigidity.exact import ExactDraw, Motions, with_generic_points
from curator.compute.rigidity.freedom import Freedom, freedom, seed_size
from curator.deadline import OutOfTime
from curator.planning.effort import Effort
from curator.planning.objectives.identify import outside, small
from curator.planning.objectives.identify.inside import (
    MAX_LISTED_PAIRS,
    Ledger,
    stiffen,
    stiffen_core,
    useful_pairs,
)
from curator.planning.objectives.identify.kernels import End, improve
from curator.planning.objectives.identify.outside import attach_outside
from curator.planning.polish import tastes_of
from curator.planning.problem import Blocked, Bound, Pairs, Problem, Response, Solution, Solved, Tastes
from curator.planning.reductions import taking

STEPS_PER_TASK, MAX_STEPS = 200, 6_000_000


@dataclass(frozen=True, eq=False)
class _Draft:
    """`counted` is the freedom after the first `included` tasks. Each later one removes one more."""

    tasks: Pairs
    counted: Freedom
    included: int = 0
    least_left: int = 0  # by any plan within the limits
    least_cost: int = 0  # of a plan that leaves only that

    @property
    def left(self) -> tuple[int, int]:
        later = len(self.tasks) - self.included
        return max(0, self.counted.least - later), self.counted.most - later


def identify(problem: Problem, effort: Effort) -> Solved:
    """The bound is on the directions that any plan removes, and on the cost of removing this many."""
    graph, rank = problem.graph, int(problem.thresholds.max(initial=0))
    if rank > min(graph.num_users, graph.num_items) - graph.is_undirected:
        raise Blocked(np.arange(graph.num_nodes), proven=True)
    return with_generic_points(
        lambda trial: _identify(problem, rank, trial, effort), effort.seed, timer(effort)
    )


def timer(effort: Effort) -> Callable[[str], None]:
    def check(_: str) -> None:
        if effort.is_spent:
            raise OutOfTime

    return check


def _identify(problem: Problem, rank: int, trial: ExactDraw, effort: Effort) -> Solved:
    pinned = taking(problem, problem.pinned)
    market = Market(pinned.simpler.graph, pinned.simpler.rules)
    before = freedom(problem.graph, rank, replace(trial, check=timer(effort.part(0.7))))
    start = freedom(market.graph, rank, trial) if len(problem.pinned) else before
    draft = _draft(market, start, pinned.simpler.budget, tastes_of(problem), trial, effort)
    (least_left, most_left), tasks = draft.left, problem.pinned + draft.tasks
    left = least_left if least_left == most_left else None
    removed = None if left is None or before.count is None else before.count - left
    # A plan without limits is meant to leave nothing, whether or not a probe could confirm that it does.
    target = most_left if left is not None or draft.least_left else 0
    cost = outside.least_cost(market, rank, max(0, start.least - target), target == 0)
    bound = Bound(
        before.most - draft.least_left, cost=max(cost, draft.least_cost * (left == draft.least_left))
    )
    figures: dict[str, Any] = {
        "free_directions": before.count,
        "free_directions_removed": removed,
        "free_directions_left": left,
        "free_directions_left_bounds": [least_left, most_left],
    }
    if problem.response is not None:
        figures["expected_free_directions_left"] = _expected_left(problem.response, tasks, removed, left)
    return pinned.lift(Solved(Solution(draft.tasks, figures=figures), bound))


def _expected_left(response: Response, tasks: Pairs, removed: int | None, left: int | None) -> float | None:
    """Where the tasks are independent, each that goes unanswered leaves exactly one direction."""
    if left is None or removed != len(tasks):
        return None
    answers = float(response.rates(tasks).sum()) * (1 - response.dropout)
    return round(left + len(tasks) - answers, 2)


def _draft(
    market: Market, start: Freedom, budget: int | None, tastes: Tastes, trial: ExactDraw, effort: Effort
) -> _Draft:
    rank, ledger = start.rank, Ledger(market, Pairs())
    counted, included = stiffen_core(start, ledger, trial, effort)
    rest = market.without(ledger.tasks) if len(ledger.tasks) else market
    peeling = attach_outside(rest, rank, start.core, ledger.loads, effort)
    whole = ledger.tasks + peeling.tasks
    draft = _Draft(whole, counted, included, outside.least_left(market, rank, start.least, budget))
    draft = _within_budget(draft, market, start, budget, trial)
    draft = replace(draft, tasks=better_partners(Ledger(market, draft.tasks), peeling.order, tastes, effort))
    if len(draft.tasks) == len(whole):
        draft = _within_budget(_finished(draft, market, peeling.order, trial), market, start, budget, trial)
    if start.count and small.is_small(market, start.count) and not _is_best(draft, market, rank):
        draft = _closed(draft, market, start, budget, trial, effort)
    return draft


def _motions(graph: SampleGraph, members: Mask, found: Freedom, trial: ExactDraw) -> Motions | None:
    block = Block.grown(graph, members, found.anchor, found.rank)
    with suppress(OutOfTime):
        return Motions.of(block, trial) if exact.is_feasible(block) else None
    return None


def _finished(draft: _Draft, market: Market, order: Ints, trial: ExactDraw) -> _Draft:
    """Remove by algebra what peeling could not: first among the nodes peeled last, then everywhere.

    A symmetric matrix needs that even without limits, since its diagonal is never asked.
    """
    ledger, found = Ledger(market, draft.tasks), draft.counted
    everyone = np.ones_like(found.core)
    first = found.core | mask_of(market.graph, order[: 2 * seed_size(market.graph, found.rank)])
    for members in (first, everyone):
        if draft.left[1] <= draft.least_left:
            break
        if (space := _motions(ledger.tasks.added_to(found.graph), members, found, trial)) is None:
            continue
        space = stiffen(space, ledger, members)
        draft = replace(draft, tasks=ledger.tasks)
        if members is everyone:
            useful, tried_all = useful_pairs(space, Ledger(market, Pairs()), everyone, MAX_LISTED_PAIRS)
            draft = replace(draft, least_left=space.size) if tried_all and not len(useful) else draft
    return draft


def _within_budget(
    draft: _Draft, market: Market, start: Freedom, budget: int | None, trial: ExactDraw
) -> _Draft:
    """Keep the cheapest tasks, and among equals those that determine the nodes nearest the core."""
    if budget is None:
        return draft
    costs = market.rules.costs(draft.tasks)
    order = np.argsort(costs, kind="stable")
    kept = np.sort(order[np.cumsum(costs[order]) <= budget])
    tasks, included, counted = draft.tasks[kept], int((kept < draft.included).sum()), draft.counted
    if included < draft.included:
        counted = freedom(tasks[:included].added_to(market.graph), start.rank, trial)
    return _Draft(tasks, counted, included, draft.least_left)


def _is_best(draft: _Draft, market: Market, rank: int) -> bool:
    """Whether counting proves the most removed, the least cost and the lightest heaviest load."""
    tasks, mends_all = draft.tasks, draft.left[1] == 0
    lightest = outside.ideal_shares(market, rank, len(tasks), mends_all)[0].max()
    return (
        draft.left[1] == draft.least_left
        and market.rules.cost(tasks) == outside.least_cost(market, rank, len(tasks), mends_all)
        and np.bincount(tasks.users, minlength=1).max() <= lightest
    )


def _closed(
    draft: _Draft, market: Market, start: Freedom, budget: int | None, trial: ExactDraw, effort: Effort
) -> _Draft:
    space, best = _motions(start.graph, np.ones_like(start.core), start, trial), None
    with suppress(OutOfTime):
        best = None if space is None else small.best_plan(space, market, budget, effort)
    if best is None:
        return draft
    draft = draft if best.tasks is None else _Draft(best.tasks, start)
    return replace(draft, least_left=start.least - best.most, least_cost=best.cost)


def better_partners(ledger: Ledger, order: Ints, tastes: Tastes, effort: Effort) -> Pairs:
    """The ledger's tasks with the same cost and no heavier load. `order` has the last peeled node first.

    A peeled node's task may take any partner that was peeled after it, and still removes one free direction.
    """
    market, tasks = ledger.market, ledger.tasks
    graph, rules = market.graph, market.rules
    places = np.zeros(graph.num_nodes, np.int64)
    places[order] = 1 + np.arange(len(order))
    users, items = (
        End(rows.copy(), own, room.copy(), prices, np.ascontiguousarray(taste, np.float32))
        for rows, own, room, prices, taste in (
            (tasks.users, places[graph.nodes("users")], ledger.user_room, rules.user_costs, tastes.users),
            (tasks.items, places[graph.nodes("items")], ledger.item_room, rules.item_costs, tastes.items),
        )
    )
    steps = min(int(MAX_STEPS * effort.leisure), STEPS_PER_TASK * len(tasks))
    improve(market.openings, users, items, ledger.loads.copy(), steps, np.random.default_rng(effort.seed))
    return Pairs(users.rows, items.rows)
