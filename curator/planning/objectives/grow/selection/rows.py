"""Linear limits that every plan obeys, whichever pairs it asks."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from curator.compute.graph.sample import SIDES, Floats, Ints, Mask
from curator.compute.pairing.market import Market
from curator.compute.pairing.rules import NO_CAP
from curator.planning.problem import Problem


@dataclass(frozen=True, eq=False)
class Row:
    """Σ over chosen candidates of (per_task × what it lacks + per_node) ≤ limit + spends × cost."""

    per_task: Floats | None
    per_node: Floats
    limit: float
    spends: float = 0.0

    def within(self, kept: Mask) -> "Row":
        per_task = None if self.per_task is None else self.per_task[kept]
        return Row(per_task, self.per_node[kept], self.limit, self.spends)


class RowMaker:
    """Works over all nodes, then folds the core into each row's limit."""

    def __init__(self, problem: Problem, market: Market, reachable: Mask) -> None:
        self.problem, self.graph, rules = problem, problem.graph, problem.rules
        self.reachable, self.nodes = reachable, np.flatnonzero(reachable & ~problem.core)
        self.rooms = [
            self._spread(side, room) for side, room in zip(SIDES, market.room(reachable), strict=True)
        ]
        self.prices = [self._spread("users", rules.user_costs), self._spread("items", rules.item_costs)]
        self.sides = [self._spread(side, 1) for side in SIDES]
        self.typical_price = max(1.0, float(rules.user_costs.mean() + rules.item_costs.mean()))

    def rows(self, forced: Mask) -> Iterator[Row]:
        if self.graph.is_undirected:
            yield from self.undirected_cost_rows()
        else:
            yield from (row for side in self.sides for row in self.cost_rows(side))
        yield from self.capacity_rows()
        for floor in self.problem.floors:
            if not forced[floor.nodes[self.reachable[floor.nodes]]].all():
                yield from self.floor_rows(floor.nodes, floor.least)
        yield from self.size_rows()

    def cost_rows(self, apart: Floats) -> Iterator[Row]:
        """No task serves two of the nodes `apart`, so there are at least as many tasks as they lack.

        Charge each task a going rate per side, add what dearer nodes need, refund what cheaper ones can do.
        """
        for rates in dict.fromkeys([self._going_rates(0), self._going_rates(self._likely_tasks())]):
            dearer = [price - rate for price, rate in zip(self.prices, rates, strict=True)]
            yield self._cost_row(sum(rates) * apart + dearer[0].clip(0) + dearer[1].clip(0), dearer)

    def undirected_cost_rows(self) -> Iterator[Row]:
        """Moving part of every price from the asker to the one asked about changes no task's cost.

        Each need is then met in the cheaper of its node's two roles.
        """
        (user_low, item_low), going = self._going_rates(0), self._going_rates(self._likely_tasks())
        shifts = [
            (user_low - item_low) / 2,
            user_low,
            -item_low,
            (going[0] - going[1]) / 2,
            going[0],
            -going[1],
        ]
        for place, shift in enumerate(dict.fromkeys(shifts)):
            dearer = [self.prices[0] - shift, self.prices[1] + shift]
            roles = [
                np.where(room > 0, price, np.inf) for price, room in zip(dearer, self.rooms, strict=True)
            ]
            per_task = np.nan_to_num(np.minimum(*roles), posinf=0).clip(0)
            if place == 0 or per_task.any():
                yield self._cost_row(per_task, dearer)

    def _cost_row(self, per_task: Floats, dearer: list[Floats]) -> Row:
        refund = (-dearer[0]).clip(0) * self.rooms[0] + (-dearer[1]).clip(0) * self.rooms[1]
        return self._row(
            per_task / self.typical_price, -refund / self.typical_price, 0, 1 / self.typical_price
        )

    def capacity_rows(self) -> Iterator[Row]:
        rules = self.problem.rules
        for side, caps in enumerate((rules.user_capacity, rules.item_caps)):
            if (caps[caps > 0] < NO_CAP).all():
                halves, others = np.full(self.graph.num_nodes, 0.5), (self.rooms[side] == 0) * 1.0
                for lacking in (halves, others) if self.graph.is_undirected else [self.sides[1 - side]]:
                    yield from self.supply_rows(lacking, self.rooms[side])

    def supply_rows(self, lacking: Floats, supply: Floats) -> Iterator[Row]:
        """These nodes together lack no more than the members can supply."""
        row = self._row(lacking, -supply, 0)
        if row.limit < (lacking * self.problem.thresholds)[self.nodes].sum():
            yield row

    def floor_rows(self, members: Ints, least: int) -> Iterator[Row]:
        row = self._row(None, -np.bincount(members, minlength=self.graph.num_nodes).astype(float), -least)
        if row.limit < 0:
            yield row

    def size_rows(self) -> Iterator[Row]:
        """A new core has enough nodes on each side. The empty plan, alone, breaks these rows."""
        graph, thresholds = self.graph, self.problem.thresholds
        if not self.problem.core.any():
            for side, other in [SIDES] if graph.is_undirected else [SIDES, SIDES[::-1]]:
                least = int(thresholds[graph.nodes(other)].min()) + graph.is_undirected
                yield from self.floor_rows(np.arange(graph.num_nodes)[graph.nodes(side)], least)

    def _row(self, per_task: Floats | None, per_node: Floats, limit: float, spends: float = 0.0) -> Row:
        counted = None if per_task is None else per_task[self.nodes]
        return Row(counted, per_node[self.nodes], float(limit - per_node[self.problem.core].sum()), spends)

    def _spread(self, side: str, values: Ints | int) -> Floats:
        spread = np.zeros(self.graph.num_nodes)
        spread[self.graph.nodes("users" if side == "users" else "items")] = values
        return spread

    def _likely_tasks(self) -> float:
        budget = self.problem.budget
        return len(self.nodes) if budget is None else budget / self.typical_price

    def _going_rates(self, tasks: float) -> tuple[float, ...]:
        """Each side's price at which the core, cheapest first, has room for the tasks."""
        rates = []
        for prices, room in zip(self.prices, self.rooms, strict=True):
            able = np.flatnonzero(room * self.problem.core if tasks else room)
            able = able if len(able) else np.flatnonzero(room)
            able = able[np.argsort(prices[able], kind="stable")]
            last = min(int(np.searchsorted(np.cumsum(room[able]), tasks)), len(able) - 1)
            rates.append(float(prices[able[last]]) if len(able) else 1.0)
        return tuple(rates)
