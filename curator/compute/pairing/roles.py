"""In an undirected graph with prices or eligibility: who should ask, and who be asked about."""

import math
from dataclasses import dataclass

import numpy as np

from curator.compute.graph.sample import Ints, Mask
from curator.compute.pairing.market import Market
from curator.compute.pairing.shares import fill

MAX_VARIABLES = 200_000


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
