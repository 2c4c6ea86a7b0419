"""Meeting needs on one set of nodes. This is a b-matching: no flow settles it, and counting bounds it."""

import math
from dataclasses import dataclass

import numpy as np

from curator.compute.graph.sample import Ints, Mask
from curator.compute.pairing.market import Market, deal, fill
from curator.compute.pairing.rules import Pairs

MAX_VARIABLES = 200_000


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


@dataclass(frozen=True, eq=False)
class Split:
    asking: Ints
    asked_about: Ints
    bound: float


def cheapest_split(market: Market, members: Mask, needs: Ints, rng: np.random.Generator) -> Split | None:
    """A linear program that counts tasks between classes, as if every eligible pair were unobserved.

    None where all tasks are alike, so that plain counting does as well, or where the program is too large.
    """
    from scipy.optimize import linprog
    from scipy.sparse import block_array, coo_array, eye_array

    rules, nodes = market.rules, np.flatnonzero(members)
    alike = rules.eligible.all() and not np.ptp(rules.user_costs) and not np.ptp(rules.item_costs)
    if alike or 2 * len(nodes) + rules.eligible.sum() > MAX_VARIABLES:
        return None

    def tally(classes: Ints, side: int) -> coo_array:
        places = classes, np.arange(len(classes))
        return coo_array((np.ones(len(classes)), places), (rules.eligible.shape[side], len(classes)))

    (first, second), same = np.nonzero(rules.eligible), eye_array(len(nodes))
    balance = block_array(
        [
            [tally(rules.user_class[nodes], 0), None, -tally(first, 0)],
            [None, tally(rules.item_class[nodes], 1), -tally(second, 1)],
        ]
    )
    rooms = market.room(members)
    most = np.r_[*(room[nodes] for room in rooms), np.full(len(first), np.inf)]
    solved = linprog(
        np.r_[rules.user_costs[nodes], rules.item_costs[nodes], np.zeros(len(first))],
        A_ub=block_array([[-same, -same, coo_array((len(nodes), len(first)))]]),
        b_ub=-needs[nodes],
        A_eq=balance,
        b_eq=np.zeros(balance.shape[0]),
        bounds=np.c_[np.zeros(len(most)), most],
    )
    shares = np.zeros((2, len(members)), np.int64)
    if not solved.success:
        return Split(shares[0], shares[1], math.inf) if solved.status == 2 else None
    shares[:, nodes] = np.floor(solved.x[: 2 * len(nodes)] + 1e-6).reshape(2, -1)
    for side, (classes, prices) in enumerate(
        [(rules.user_class, rules.user_costs), (rules.item_class, rules.item_costs)]
    ):
        # A linear program heaps spare work on a few nodes; spread it over those of the same class and price.
        least = np.minimum(shares[side], (needs - shares[1 - side]).clip(0))
        for own in (classes == number for number in np.unique(classes[shares[side] > 0])):
            shares[side, own] = fill(
                least[own], rooms[side][own], prices[own], int(shares[side, own].sum()), rng
            )
    return Split(shares[0], shares[1], math.ceil(solved.fun * (1 - 1e-7) - 1e-6))
