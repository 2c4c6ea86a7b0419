"""Which nodes to bring in, with the tasks reduced to counts. Every real plan is a solution of this model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from curator.compute.graph import kernels
from curator.compute.graph.cores import core_mask, neighbours_within
from curator.compute.graph.sample import SIDES, Floats, Ints, Mask, SampleGraph
from curator.compute.pairing.market import Market
from curator.compute.pairing.rules import NO_CAP
from curator.planning.problem import Problem

PRUNING_PASSES = 3
MAX_CUTS = 32
RESOLUTION = 1000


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


@dataclass(frozen=True, eq=False)
class Model:
    """Arrays run over the candidates: the nodes outside the core that some allowed plan might bring in.

    A chosen candidate lacks `needs` less its chosen neighbours, and may lack at most `caps`. The columns of
    `per_task` and `per_node` are the rows' coefficients; rows that count tasks come first.
    """

    nodes: Ints
    links: SampleGraph
    needs: Ints
    caps: Ints
    worth: Floats
    favoured: Mask
    forced: Mask
    rows: tuple[Row, ...]
    budget: float | None
    unit: float  # a usual candidate's worth

    @classmethod
    def of(cls, maker: RowMaker) -> "Model":
        problem, reachable, nodes = maker.problem, maker.reachable, maker.nodes
        graph, core = problem.graph, problem.core
        outside = reachable & ~core
        place = np.cumsum(outside, dtype=np.int32) - 1
        users, items = graph.users, graph.items + graph.item_offset
        inner = outside[users] & outside[items]
        links = SampleGraph("undirected", len(nodes), len(nodes), place[users[inner]], place[items[inner]])
        needs = (problem.thresholds - neighbours_within(graph, core))[nodes]
        forced = np.zeros(graph.num_nodes, bool)
        for floor in problem.floors:
            forced[floor.nodes] |= floor.least >= reachable[floor.nodes].sum()
        caps = np.minimum(needs, _affordable(problem, np.add(*maker.rooms))[nodes].astype(np.int64))
        rows = tuple(maker.rows(forced))
        favoured = np.isin(nodes, problem.favoured)
        worth = problem.worth[nodes]
        unit = float(worth[worth > 0].mean()) if worth.any() else 1.0
        return cls(nodes, links, needs, caps, worth, favoured, forced[nodes], rows, problem.budget, unit)

    def within(self, kept: Mask) -> "Model":
        """The model in which only these candidates may be chosen."""
        if kept.all():
            return self
        arrays = ("nodes", "needs", "caps", "worth", "favoured", "forced")
        return replace(
            self,
            links=self.links.within(kept, kept),
            rows=tuple(row.within(kept) for row in self.rows),
            **{name: getattr(self, name)[kept] for name in arrays},
        )

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def scaled_worth(self) -> Floats:
        """What choosing earns, in units. With no budget only the cost counts."""
        return self.worth / self.unit * (self.budget is not None)

    @cached_property
    def per_task(self) -> Floats:
        return np.stack([row.per_task for row in self.rows if row.per_task is not None], axis=1)

    @cached_property
    def per_node(self) -> Floats:
        return np.stack([row.per_node for row in self.rows], axis=1)

    @cached_property
    def spends(self) -> Floats:
        return np.array([row.spends for row in self.rows])

    @cached_property
    def limits(self) -> Floats:
        """What each row allows, the budget included."""
        return np.array([row.limit for row in self.rows]) + self.spends * (self.budget or 0)

    def lacks(self, chosen: Mask) -> Ints:
        return chosen * (self.needs - self.chosen_neighbours(chosen)).clip(0)

    def chosen_neighbours(self, chosen: Mask) -> Ints:
        return neighbours_within(self.links, chosen)

    def least_cost(self, chosen: Mask, asks: Ints) -> float:
        """What the rows charge for giving the chosen these asks."""
        charges = (
            (asks @ row.per_task + chosen @ row.per_node - row.limit) / row.spends
            for row in self.rows
            if row.spends and row.per_task is not None
        )
        return float(max(charges))

    def held_up(self, tasks_of: Ints) -> Mask:
        """The candidates that enter the core when each gets so many tasks with members."""
        return kernels.peel_to_thresholds(*self.links.adjacency, self.needs - tasks_of)


def _affordable(problem: Problem, room: np.ndarray) -> np.ndarray:
    cheapest = problem.rules.lowest_price
    return room if problem.budget is None or not cheapest else np.minimum(room, problem.budget // cheapest)


def reachable_nodes(problem: Problem, market: Market) -> Mask:
    """A superset of the core after any allowed plan: what stands if every node gets all the tasks it can."""
    members = np.ones(problem.graph.num_nodes, bool)
    for _ in range(PRUNING_PASSES):
        fewer = core_mask(problem.graph, problem.thresholds - _affordable(problem, market.node_room(members)))
        if (fewer == members).all():
            break
        members = fewer
    return members


class EligibilityCuts:
    def __init__(self, maker: RowMaker) -> None:
        self.maker, self.rules, self.graph = maker, maker.problem.rules, maker.graph
        self.seen: set[bytes] = set()

    def broken_by(self, lacks: Floats, chosen: Floats) -> list[Row]:
        """New rows for a solution, whole or fractional, over the candidates."""
        if self.rules.eligible.all() or self.graph.is_undirected or len(self.seen) >= MAX_CUTS:
            return []
        lack, member = np.zeros(self.graph.num_nodes), self.maker.problem.core.astype(float)
        lack[self.maker.nodes], member[self.maker.nodes] = lacks, chosen
        user_lack, item_lack = self._by_class(lack)
        user_room, item_room = self._by_class(member * sum(self.maker.rooms))
        rows: list[Row] = []
        users, items = self._heaviest_unmatched(user_lack, item_lack)
        if user_lack[users].sum() + item_lack[items].sum() > max(user_lack.sum(), item_lack.sum()) + 0.5:
            rows += self.maker.cost_rows(self._nodes(users, items)) if self._is_new(0, users, items) else []
        users, items = self._heaviest_unmatched(user_room, item_lack)
        if item_lack[items].sum() > user_room[~users].sum() + 0.5 and self._is_new(1, users, items):
            rows += self._supply_rows(self._nodes(users & False, items), self._nodes(~users, items & False))
        users, items = self._heaviest_unmatched(user_lack, item_room)
        if user_lack[users].sum() > item_room[~items].sum() + 0.5 and self._is_new(2, users, items):
            rows += self._supply_rows(self._nodes(users, items & False), self._nodes(users & False, ~items))
        return rows

    def _supply_rows(self, lacking: Floats, suppliers: Floats) -> list[Row]:
        return list(self.maker.supply_rows(lacking, suppliers * sum(self.maker.rooms)))

    def _is_new(self, kind: int, users: Mask, items: Mask) -> bool:
        known = len(self.seen)
        self.seen.add(bytes([kind]) + users.tobytes() + items.tobytes())
        return len(self.seen) > known

    def _by_class(self, amounts: Floats) -> tuple[Floats, Floats]:
        rules, graph = self.rules, self.graph
        users = np.bincount(rules.user_class, amounts[graph.nodes("users")], rules.eligible.shape[0])
        items = np.bincount(rules.item_class, amounts[graph.nodes("items")], rules.eligible.shape[1])
        return users.astype(float), items.astype(float)

    def _nodes(self, users: Mask, items: Mask) -> Floats:
        return np.r_[users[self.rules.user_class], items[self.rules.item_class]].astype(float)

    def _heaviest_unmatched(self, users: Floats, items: Floats) -> tuple[Mask, Mask]:
        """The heaviest classes of which no two may be paired: what a minimum cut leaves uncovered."""
        from ortools.graph.python.max_flow import SimpleMaxFlow

        first, second = np.nonzero(self.rules.eligible)
        weights = (np.r_[users, items] * RESOLUTION).astype(np.int64) + 1
        classes, source, sink = np.arange(len(weights)), len(weights), len(weights) + 1
        is_user, flow = classes < len(users), SimpleMaxFlow()
        flow.add_arcs_with_capacity(
            np.where(is_user, source, classes), np.where(is_user, classes, sink), weights
        )
        flow.add_arcs_with_capacity(first, len(users) + second, weights[first] + 1)
        if flow.solve(source, sink) != flow.OPTIMAL:  # an overflow; no classes at all give no row
            return users < 0, items < 0
        with_source = np.isin(classes, flow.get_source_side_min_cut())
        return with_source[is_user], ~with_source[~is_user]
