"""Meeting needs on one set of nodes. This is a b-matching: no flow settles it, and counting bounds it."""

import numpy as np

from curator.compute.graph.sample import Ints, Mask
from curator.compute.pairing.market import Market
from curator.compute.pairing.roles import cheapest_split
from curator.compute.pairing.rules import Pairs
from curator.compute.pairing.shares import deal, fill


def pair_undirected(
    market: Market, members: Mask, needs: Ints, rng: np.random.Generator
) -> tuple[Pairs, float]:
    """Split each need into asking and being asked about, deal the halves, and repeat on what is left.

    Also returns a bound on the cost, which is infinite when counting shows that the needs cannot be met.
    """
    tasks, bound = Pairs(), _bound(market, members, needs)
    if needs.any() and bound < np.inf and (split := cheapest_split(market, members, needs, rng)) is not None:
        bound = max(bound, split.bound)
        tasks = _useful(deal(market, split.asking, split.asked_about, rng), needs)
    unmet = (needs - tasks.degrees(market.graph)).clip(0)
    while unmet.any():
        left = market.without(tasks) if len(tasks) else market
        dealt = deal(left, *_shares(left, members, unmet, rng), rng)
        dealt = _useful(dealt, unmet)
        dealt = dealt if len(dealt) else _serve_one_node(left, members, unmet)
        if not len(dealt):
            break
        tasks += dealt
        unmet = (needs - tasks.degrees(market.graph)).clip(0)
    return tasks, bound


def _bound(market: Market, members: Mask, needs: Ints) -> float:
    if not needs.any():
        return 0
    if (needs > market.node_room(members)).any():
        return np.inf
    (user_room, item_room), rules = market.room(members), market.rules
    count = max(_least_count(needs, user_room, item_room), _crowded_count(market, needs))
    if count > min(user_room.sum(), item_room.sum()):
        return np.inf
    rng = np.random.default_rng(0)
    asking = fill((needs - item_room).clip(0), user_room, rules.user_costs, count, rng)
    asked_about = fill((needs - user_room).clip(0), item_room, rules.item_costs, count, rng)
    return int(asking @ rules.user_costs + asked_about @ rules.item_costs)


def _least_count(needs: Ints, user_room: Ints, item_room: Ints) -> int:
    unshared = max((needs - user_room).clip(0).sum(), (needs - item_room).clip(0).sum())
    return int(max((needs.sum() + 1) // 2, needs.max(), unshared))


def _crowded_count(market: Market, needs: Ints) -> int:
    """A task serves two needs only between nodes that both have one."""
    return int(needs.sum() - np.minimum(needs, market.node_room(needs > 0)).sum() // 2)


def _shares(market: Market, members: Mask, needs: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    (user_room, item_room), rules = market.room(members), market.rules
    count = max(_least_count(needs, user_room, item_room), _crowded_count(market, needs))
    asking = fill((needs - item_room).clip(0), np.minimum(needs, user_room), rules.user_costs, count, rng)
    asked_about = np.minimum(needs - asking, item_room)
    count = max(count, int(asked_about.sum()))
    return (
        fill(asking, user_room, rules.user_costs, count, rng),
        fill(asked_about, item_room, rules.item_costs, count, rng),
    )


def _useful(tasks: Pairs, needs: Ints) -> Pairs:
    """The tasks less those that serve no need, taking first those that serve two."""
    left, keep = needs.copy(), np.zeros(len(tasks), bool)
    ends = np.stack([tasks.users, tasks.items])
    for task in np.argsort(-(needs[ends] > 0).sum(axis=0), kind="stable"):
        if left[ends[:, task]].max() > 0:
            keep[task] = True
            left[ends[:, task]] -= 1
    return tasks[keep]


def _serve_one_node(market: Market, members: Mask, needs: Ints) -> Pairs:
    """The best single task for the neediest node that has one."""
    everyone = np.flatnonzero(members)
    for node in np.argsort(-needs * (market.node_room(members) > 0), kind="stable")[:1]:
        alone = np.array([node])
        pairs = market.all_open(alone, everyone) + market.all_open(everyone, alone)
        served = (needs[pairs.users] > 0).astype(int) + (needs[pairs.items] > 0)
        pairs, served = pairs[served > 0], served[served > 0]
        return pairs[np.argsort(market.rules.costs(pairs) / served, kind="stable")[:1]]
    return Pairs()
