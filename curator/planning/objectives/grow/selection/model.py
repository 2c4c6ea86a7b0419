"""Which nodes to bring in, with the tasks reduced to counts. Every real plan is a solution of this model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from curator.compute.graph import kernels
from curator.compute.graph.cores import core_mask, neighbours_within
from curator.compute.graph.sample import Floats, Ints, Mask, SampleGraph
from curator.compute.pairing.market import Market
from curator.planning.objectives.grow.selection.rows import Row, RowMaker
from curator.planning.problem import Problem

PRUNING_PASSES = 3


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
