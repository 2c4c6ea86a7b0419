"""The best plan for a small problem with caps on one side, by weighted matroid intersection.

Independent cells form one matroid and the caps another. Shortest augmenting paths give, for each number of
tasks, the cheapest independent set, and among those the most even loads.
"""

from dataclasses import dataclass

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.pairing.market import Market
from curator.compute.rigidity.exact import Motions, reduced
from curator.compute.rigidity.kernels import PRIME
from curator.planning.effort import Effort
from curator.planning.problem import Pairs

MAX_CELLS = 20_000
MAX_WORK = 3e8
FAR = 2**61


@dataclass(frozen=True, eq=False)
class Best:
    """No plan within the limits removes more than `most`, or as many for less than `cost`."""

    tasks: Pairs | None
    most: int
    cost: int


def is_small(market: Market, free: int) -> bool:
    cells = market.graph.num_users * market.graph.num_items
    return cells <= MAX_CELLS and cells * free**2 <= MAX_WORK


def best_plan(space: Motions, market: Market, budget: int | None, effort: Effort) -> Best | None:
    """With caps on both sides each is dropped in turn, which may give only bounds. None when late."""
    graph, rules = market.graph, market.rules
    pairs = market.all_open(np.arange(graph.num_users), np.arange(graph.num_items))
    pairs = pairs[space.trial.rng.permutation(len(pairs))]
    vectors, costs = space.rows(np.stack(pairs.ends(graph))), rules.costs(pairs)
    sides, bounds = [(pairs.users, rules.user_capacity), (pairs.items, rules.item_caps)], []
    for owners, caps in sides:
        chosen = _Intersection(vectors.T.copy(), owners, caps, costs).solve(budget, effort)
        if chosen is None:
            return None
        bounds.append((int(chosen.sum()), -int(costs[chosen].sum())))
        if all((np.bincount(rows[chosen], minlength=len(limit)) <= limit).all() for rows, limit in sides):
            return Best(pairs[chosen], bounds[-1][0], -bounds[-1][1])
    return Best(None, min(bounds)[0], -min(bounds)[1])


class _Intersection:
    """`table` has a column for each cell. A row is pivoted on the cell in `holders`, or on none (-1)."""

    def __init__(self, table: Floats, owners: Ints, caps: Ints, costs: Ints) -> None:
        self.table, self.owners, self.caps, self.costs = table, owners, caps, costs
        self.holders = np.full(len(table), -1)
        self.chosen = np.zeros(len(owners), bool)
        # A path's length ranks cost, then the load that it raises, then its steps.
        self.load_unit = len(table) + 2
        self.weights = costs * self.load_unit**2

    def solve(self, budget: int | None, effort: Effort) -> Mask | None:
        while path := self._shortest_path():
            if effort.is_spent:
                return None
            after = self.chosen.copy()
            for row, cell in path:
                after[cell] = True
                if row >= 0:
                    after[self.holders[row]] = False
            if budget is not None and self.costs[after].sum() > budget:
                break
            self.chosen = after
            for row, cell in reversed(path):
                self._pivot(
                    row if row >= 0 else int(np.argmax((self.holders < 0) & (self.table[:, cell] != 0))), cell
                )
        return self.chosen

    def _shortest_path(self) -> list[tuple[int, int]]:
        """(row, cell) for each cell that enters, from the end: row -1 for the one that displaces nothing."""
        held = np.flatnonzero(self.holders >= 0)
        fresh = self.table[self.holders < 0].any(axis=0)
        if not fresh.any():
            return []
        swaps = (self.table[held] != 0) & ~fresh & ~self.chosen
        loads = np.bincount(self.owners[self.chosen], minlength=len(self.caps))
        reach = np.where(loads < self.caps, loads * self.load_unit, FAR)
        freed_by: dict[int, tuple[int, int]] = {}
        while True:
            entering = reach[self.owners] + self.weights
            best = np.where(swaps, entering, 2 * FAR).argmin(axis=1)
            leaving = self.holders[held]
            offers = np.where(swaps.any(axis=1), entering[best], 2 * FAR) - self.weights[leaving] + 1
            better = np.flatnonzero((offers < reach[self.owners[leaving]]) & (offers < FAR // 2))
            if not len(better):
                break
            for place in better[np.argsort(-offers[better])]:
                owner = int(self.owners[leaving[place]])
                reach[owner], freed_by[owner] = offers[place], (int(held[place]), int(best[place]))
        last = int(np.where(fresh, entering, 2 * FAR).argmin())
        path = [(-1, last)] if entering[last] < FAR // 2 else []
        while path and (owner := int(self.owners[path[-1][1]])) in freed_by:
            path.append(freed_by[owner])
        return path

    def _pivot(self, row: int, cell: int) -> None:
        pivot_row = reduced(self.table[row] * pow(int(self.table[row, cell]), -1, PRIME))
        self.table = reduced(self.table - np.outer(self.table[:, cell], pivot_row))
        self.table[row], self.holders[row] = pivot_row, cell
