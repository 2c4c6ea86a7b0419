"""What counting proves of any plan: the most that it can remove, and the least that it costs."""

from bisect import bisect_right

import numpy as np

from curator.compute.graph.cores import core_mask
from curator.compute.graph.sample import SIDES, Ints
from curator.compute.pairing.market import Market
from curator.compute.pairing.shares import fill
from curator.compute.rigidity.freedom import degrees_of_freedom


def _room(market: Market) -> tuple[Ints, Ints]:
    return market.room(np.ones(market.graph.num_nodes, bool))


def ideal_shares(
    market: Market, rank: int, total: int, mends_all: bool, loads: Ints | None = None
) -> tuple[Ints, Ints]:
    """Each user's and each item's part of `total` tasks, were any pair as good as any other.

    A plan that `mends_all` takes every node to degree k. `loads` are tasks that users already have.
    """
    graph, rules, rng = market.graph, market.rules, np.random.default_rng(0)
    deficits = (rank - graph.degrees).clip(0) * (mends_all and not graph.is_undirected)
    user_room, item_room = _room(market)
    loads = np.zeros_like(user_room) if loads is None else loads
    least = loads + deficits[graph.nodes("users")]
    return (
        fill(least, loads + user_room, rules.user_costs, total + int(loads.sum()), rng) - loads,
        fill(deficits[graph.nodes("items")], item_room, rules.item_costs, total, rng),
    )


def least_cost(market: Market, rank: int, removed: int, mends_all: bool) -> int:
    users, items = ideal_shares(market, rank, removed, mends_all)
    return int(users @ market.rules.user_costs + items @ market.rules.item_costs)


def least_left(market: Market, rank: int, free: int, budget: int | None) -> int:
    """No plan within the limits leaves fewer of the `free` directions."""
    most = min(free, *(int(room.sum()) for room in _room(market)))
    if budget is not None:
        most = bisect_right(
            range(1, most + 1), budget, key=lambda count: least_cost(market, rank, count, False)
        )
    return max(free - most, _out_of_reach(market, rank))


def _out_of_reach(market: Market, rank: int) -> int:
    """Nodes that cannot get k links remove at most a direction for each link that they have or can get."""
    graph = market.graph
    room = market.node_room(np.ones(graph.num_nodes, bool))
    rest = core_mask(graph, rank - room)
    users, items = (int(rest[graph.nodes(side)].sum()) for side in SIDES)
    inside = graph.pairs_among(rest)
    reachable = (
        degrees_of_freedom(users, items, rank, graph.is_undirected) + (~inside).sum() + room[~rest].sum()
    )
    return int(degrees_of_freedom(graph.num_users, graph.num_items, rank, graph.is_undirected) - reachable)
