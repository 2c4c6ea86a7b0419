"""Tasks for the nodes outside the (k+1)-core.

Each is peeled off with exactly k links to those that stay. Such links are always independent, so every task
removes one free direction, whichever partners the limits leave.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from curator.compute.graph.cores import core_mask, neighbours_within
from curator.compute.graph.coverage import depths
from curator.compute.graph.sample import SIDES, Ints, Mask, SampleGraph
from curator.compute.pairing.market import Market, fill
from curator.compute.rigidity.block import mask_of
from curator.compute.rigidity.freedom import degrees_of_freedom
from curator.planning.effort import Effort
from curator.planning.objectives.identify import kernels
from curator.planning.problem import Pairs, Rules


@dataclass(frozen=True, eq=False)
class Attachment:
    """`order` has the peeled nodes, the last first, and `tasks` follow it."""

    tasks: Pairs
    order: Ints


def board(
    graph: SampleGraph, rules: Rules, caps: tuple[Ints, Ints], burdens: Ints, rank: int, core: Mask, seed: int
) -> kernels.Board:
    """`caps` are over each side's rows, and `burdens` over the users'."""
    room, prices, all_burdens = np.zeros((3, 2, graph.num_nodes), np.int64)
    for role, (side, costs) in enumerate(zip(SIDES, (rules.user_costs, rules.item_costs), strict=True)):
        room[role, graph.nodes(side)], prices[role, graph.nodes(side)] = caps[role], costs
    all_burdens[kernels.USER, graph.nodes("users")] = burdens
    shuffled = np.random.default_rng(seed).permutation(graph.num_nodes)
    degrees, alive, linked = graph.degrees.astype(np.int64), np.ones_like(core), np.full(graph.num_nodes, -1)
    return kernels.Board(rank, room, prices, all_burdens, degrees, alive, core, shuffled, linked)


def as_pairs(graph: SampleGraph, tasks: Ints) -> Pairs:
    return Pairs(tasks[:, 0], tasks[:, 1] - graph.item_offset)


def attach_outside(market: Market, rank: int, core: Mask, loads: Ints, effort: Effort) -> Attachment:
    """Peel under the real caps, then tighter ones. Most tasks win, then least cost, then lightest load."""
    graph, rules = market.graph, market.rules
    inside = graph.pairs_among(core)
    most = rank * int((~core).sum()) - int((~inside).sum())
    burdens = loads + _final_needs(graph, rank, core)

    def attempt(caps: tuple[Ints, Ints]) -> Attachment:
        state = board(graph, rules, caps, burdens, rank, core, effort.seed)
        tasks, order = kernels.peel(market.openings, state, *graph.adjacency, most)
        return Attachment(as_pairs(graph, tasks[::-1]), order[::-1])

    def merit(peeling: Attachment) -> tuple[int, int, int]:
        heaviest = (loads + np.bincount(peeling.tasks.users, minlength=len(loads))).max()
        return len(peeling.tasks), -rules.cost(peeling.tasks), -int(heaviest)

    best = attempt((rules.user_capacity, rules.item_caps))
    for caps in _tighter_caps(market, rank, len(best.tasks), loads, best, effort):
        found = attempt(caps)
        best = max(best, found, key=merit)
        if best is found and _one_price(rules.user_costs) and _one_price(rules.item_costs):
            break
    return best


def _one_price(costs: Ints) -> bool:
    return bool(costs.min() == costs.max())


def _final_needs(graph: SampleGraph, rank: int, core: Mask) -> Ints:
    """The tasks that each user would need if they were peeled after every item that can be."""
    if graph.is_undirected:
        return np.zeros(graph.num_users, np.int64)
    lasting = core
    if not core.any():
        items = graph.nodes("items")
        lasting = mask_of(
            graph, np.lexsort((graph.degrees[items], depths(graph)[items]))[-rank:] + items.start
        )
    return ((rank - neighbours_within(graph, lasting)).clip(0) * ~core)[graph.nodes("users")]


def _tighter_caps(
    market: Market, rank: int, total: int, loads: Ints, loose: Attachment, effort: Effort
) -> Iterator[tuple[Ints, Ints]]:
    """Each node's ideal share of the tasks, with more and more slack."""
    rules = market.rules
    users, items = ideal_shares(market, rank, total, True, loads)
    if _one_price(rules.item_costs) and rules.item_caps.min() > kernels.UNLIMITED:
        items = rules.item_caps
    slack, heaviest = 0, int(np.bincount(loose.tasks.users, minlength=1).max())
    while total and slack <= heaviest and not effort.is_spent:
        yield np.minimum(rules.user_capacity, users + slack), np.minimum(rules.item_caps, items + slack)
        slack += 1 + slack // 3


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
