"""The cheapest tasks that meet the members' needs, and among those the lightest heaviest load.

Where dealing the ideal shares fails, a minimum-cost flow runs source → user → slot → item → sink. A slot is
an item as one group of users sees it. Meeting a need earns a reward above any price, so the flow always
exists, and what it leaves unmet no plan can meet. Candidate pairs are added until no omitted one has a
negative reduced cost, which proves the flow best of all.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from curator.compute.graph.sample import Ints, Mask
from curator.compute.pairing import kernels
from curator.compute.pairing.market import Market, deal, fill
from curator.compute.pairing.rules import NO_CAP, Pairs, Quota
from curator.compute.pairing.undirected import pair_undirected
from curator.errors import InputError

MIN_NEW_CANDIDATES = 20_000


class Patience(Protocol):
    """Whether to stop improving tasks that meet every need, to stop even without them, and to leave ties."""

    @property
    def is_spent(self) -> bool: ...
    @property
    def gives_up(self) -> bool: ...
    @property
    def is_rough(self) -> bool: ...


@dataclass(frozen=True, eq=False)
class Demand:
    """Needs and room over rows. `slot_needs[group, item]` must come from the users with that group number."""

    user_needs: Ints
    item_needs: Ints
    user_room: Ints
    item_room: Ints
    groups: Ints
    slot_needs: Ints

    @property
    def total(self) -> int:
        return int(self.user_needs.sum() + self.item_needs.sum() + self.slot_needs.sum())

    def unmet(self, tasks: Pairs) -> Ints:
        """Over nodes."""
        users = self.user_needs - np.bincount(tasks.users, minlength=len(self.user_needs))
        items = self.item_needs - np.bincount(tasks.items, minlength=len(self.item_needs))
        slots = self.slot_needs.copy()
        np.subtract.at(slots, (self.groups[tasks.users], tasks.items), 1)
        return np.r_[users.clip(0), items.clip(0) + slots.clip(0).sum(axis=0)]

    def unmet_by_counting(self) -> Ints:
        """Needs that pass a node's own room, or together the room of the other side."""
        sides = (
            (self.user_needs, self.user_room, self.item_room),
            (self.item_needs, self.item_room, self.user_room),
        )
        return np.concatenate(
            [needs * ((needs > room) | (needs.sum() > others.sum())) for needs, room, others in sides]
        )


class CandidateFlow:
    """Solves one demand under different limits on the load, keeping its candidates between solves."""

    def __init__(
        self, market: Market, demand: Demand, candidates: Pairs, rng: np.random.Generator, effort: Patience
    ) -> None:
        self.market, self.demand, self.candidates, self.rng = market, demand, candidates, rng
        self.effort = effort
        num_users, num_items = len(demand.user_needs), len(demand.item_needs)
        self.slots = num_users + np.arange(demand.slot_needs.size).reshape(demand.slot_needs.shape)
        self.items = num_users + demand.slot_needs.size + np.arange(num_items)
        self.hub = num_users + demand.slot_needs.size + num_items  # source and sink in one

    def solve(self, heaviest_load: int) -> tuple[Pairs, int | None]:
        """The best tasks and the flow's cost, which ranks unmet needs first, then price, then count.

        Out of time, it gives the tasks so far and no cost.
        """
        tasks = self.candidates
        while not (self.effort.gives_up or (self.effort.is_spent and not self.demand.unmet(tasks).any())):
            tails, heads, capacities, costs = self._arcs(heaviest_load)
            flows = _cheapest_circulation(tails, heads, capacities, costs)
            forward, backward = flows < capacities, flows > 0
            potentials = _potentials(
                np.r_[tails[forward], heads[backward]],
                np.r_[heads[forward], tails[backward]],
                np.r_[costs[forward], -costs[backward]],
                self.hub + 1,
            )
            tasks, fresh = self.candidates[backward[: len(self.candidates)]], self._underpriced(potentials)
            if not len(fresh):
                return tasks, int(flows @ costs)  # it may wrap round, and is only tested for equality
            self.candidates += fresh
        return tasks, None

    def _arcs(self, heaviest_load: int) -> tuple[Ints, ...]:
        demand, rules, pairs = self.demand, self.market.rules, self.candidates
        # A simple cycle passes the hub once: it changes the count by at most one, and pays two prices.
        user_prices, item_prices = 2 * rules.user_costs + 1, 2 * rules.item_costs
        reward = int(user_prices.max() + item_prices.max()) + 1
        user_room = np.minimum(demand.user_room, heaviest_load)
        blocks: list[tuple[Ints | int, ...]] = [
            (pairs.users, self.slots[demand.groups[pairs.users], pairs.items], 1, 0)
        ]
        for tails, heads, needs, room, prices in (
            (self.hub, np.arange(len(user_room)), demand.user_needs, user_room, user_prices),
            (self.slots, self.items, demand.slot_needs, demand.item_room, 0),
            (self.items, self.hub, demand.item_needs, demand.item_room, item_prices),
        ):
            needed = np.minimum(needs, room)
            blocks += [(tails, heads, needed, prices - reward), (tails, heads, room - needed, prices)]
        columns = zip(*(np.broadcast_arrays(*block) for block in blocks), strict=True)
        arcs = [np.concatenate([part.ravel() for part in column]) for column in columns]
        return tuple(column[arcs[2] > 0] for column in arcs)

    def _underpriced(self, potentials: Ints) -> Pairs:
        """A bounded sample of the omitted pairs with a negative reduced cost; empty only if none has."""
        demand, rng, pairs = self.demand, self.rng, self.candidates
        openings = self.market.openings
        # Asking for more than a user's candidates makes sure of a new pair wherever there is one.
        wanted = np.bincount(pairs.users, minlength=len(demand.user_needs)) + demand.user_needs + 2
        items, found = np.flatnonzero(demand.item_room), Pairs()
        for group, slots in enumerate(self.slots):
            users = np.flatnonzero((demand.groups == group) & (demand.user_room > 0))
            ranked = rng.permutation(items)
            ranked = ranked[np.argsort(-potentials[slots[ranked]], kind="stable")]
            heights = -potentials[slots[ranked]]
            reach = np.searchsorted(heights, -potentials[users])
            for limit in (int((heights == heights[:1]).sum()), len(ranked)):
                offsets = rng.random(len(users))
                found += Pairs(
                    *kernels.sample_open(
                        openings, users, ranked, reach.clip(max=limit), wanted[users], offsets
                    )
                )
        keys, first = np.unique(found.keys(self.market.graph), return_index=True)
        fresh = first[~np.isin(keys, pairs.keys(self.market.graph))]
        return found[rng.permutation(fresh)[: max(MIN_NEW_CANDIDATES, demand.total)]]


def _cheapest_circulation(tails: Ints, heads: Ints, capacities: Ints, costs: Ints) -> Ints:
    from ortools.graph.python.min_cost_flow import SimpleMinCostFlow

    if not len(tails):
        return capacities
    if len(tails) >= 2**30:  # it numbers each arc and its reverse in 32 bits
        raise InputError("There are too many pairs to choose among.", "Lower the rank, or loosen the limits.")
    solver = SimpleMinCostFlow()
    arcs = solver.add_arcs_with_capacity_and_unit_cost(tails, heads, capacities, costs)
    status = solver.solve()
    if status == solver.BAD_COST_RANGE:  # its prices, times the number of nodes, overflowed 64 bits
        raise InputError("The prices have too many digits for data of this size.", "Round them.")
    if status != solver.OPTIMAL:
        raise RuntimeError(f"The flow solver ended with {status}.")
    return solver.flows(arcs)


def _potentials(tails: Ints, heads: Ints, costs: Ints, num_nodes: int) -> Ints:
    """Shortest distances in a residual network with no negative cycle, by Bellman and Ford."""
    distances = np.zeros(num_nodes, np.int64)
    while (shorter := (offers := distances[tails] + costs) < distances[heads]).any():
        np.minimum.at(distances, heads[shorter], offers[shorter])
    return distances


@dataclass(frozen=True, eq=False)
class Assignment:
    """`unmet` is over nodes. Meeting every need costs at least `bound`, infinite if it cannot be done."""

    tasks: Pairs
    unmet: Ints
    bound: float

    @property
    def is_complete(self) -> bool:
        return not self.unmet.any()


def assign(
    market: Market,
    members: Mask,
    needs: Ints,
    rng: np.random.Generator,
    effort: Patience,
    quota: Quota | None = None,
    all_or_none: bool = False,
) -> Assignment:
    """Exact, if the time allows and the graph is not undirected. It meets as many needs as it can."""
    if market.graph.is_undirected:
        tasks, bound = pair_undirected(market, members, needs, rng)
        unmet = (needs - tasks.degrees(market.graph)).clip(0)
        return Assignment(tasks, unmet, bound)
    demand, rules = _demand(market, members, needs, quota), market.rules
    item_needs = np.maximum(demand.item_needs, demand.slot_needs.sum(axis=0))
    total = int(max(demand.user_needs.sum(), item_needs.sum()))
    user_shares = fill(demand.user_needs, demand.user_room, rules.user_costs, total, rng)
    item_shares = fill(item_needs, demand.item_room, rules.item_costs, total, rng)
    if all_or_none and (short := demand.unmet_by_counting()).any():
        return Assignment(Pairs(), short, np.inf)
    tasks, is_best = deal(market, user_shares, item_shares, rng), True
    # Tasks that realise the ideal shares are optimal by counting. Otherwise they seed the flow.
    if len(tasks) < total or demand.unmet(tasks).any():
        flow = CandidateFlow(market, demand, tasks, rng, effort)
        tasks, cost = flow.solve(NO_CAP)
        is_best = cost is not None
        if is_best and len(tasks) and not (effort.is_rough or demand.unmet(tasks).any()):
            tasks = _lightest(flow, tasks, cost)
    unmet, ideal = demand.unmet(tasks), int(user_shares @ rules.user_costs + item_shares @ rules.item_costs)
    return Assignment(tasks, unmet, ideal if not is_best else np.inf if unmet.any() else rules.cost(tasks))


def _demand(market: Market, members: Mask, needs: Ints, quota: Quota | None) -> Demand:
    graph = market.graph
    groups, slot_needs = np.zeros(graph.num_users, np.int64), np.zeros((1, graph.num_items), np.int64)
    if quota is not None:
        groups, slot_needs = quota.groups + 1, np.vstack([slot_needs, quota.lacks(graph)])
    return Demand(
        needs[graph.nodes("users")], needs[graph.nodes("items")], *market.room(members), groups, slot_needs
    )


def _lightest(flow: CandidateFlow, tasks: Pairs, best: int | None) -> Pairs:
    demand = flow.demand
    same_price = np.zeros_like(demand.user_room)
    low = int(fill(demand.user_needs, demand.user_room, same_price, len(tasks), flow.rng).max())
    load = low  # the load that counting allows is usually possible
    while low < (high := int(np.bincount(tasks.users).max())) and not flow.effort.is_spent:
        lighter, cost = flow.solve(min(load, high - 1))
        if cost == best:
            tasks = lighter
        else:
            low = min(load, high - 1) + 1
        load = (low + int(np.bincount(tasks.users).max())) // 2
    return tasks
