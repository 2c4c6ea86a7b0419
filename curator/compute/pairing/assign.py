"""The cheapest tasks that meet the members' needs, and among those the lightest heaviest load."""

from dataclasses import dataclass

import numpy as np

from curator.compute.graph.sample import Ints, Mask
from curator.compute.pairing.flow import CandidateFlow, Demand, Patience
from curator.compute.pairing.market import Market
from curator.compute.pairing.rules import NO_CAP, Pairs, Quota
from curator.compute.pairing.shares import deal, fill
from curator.compute.pairing.undirected import pair_undirected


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
