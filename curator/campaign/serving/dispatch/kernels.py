"""The compiled search for the nodes that one future's answers could best bring into the core."""

from typing import NamedTuple

import numpy as np

from curator.compute.compiled import compiled
from curator.compute.graph.sample import Floats, Ints, Mask

STAGES = 12
MOVES_PER_PRICE_STEP = 128
PRICE_STEP = 0.03
DEEPEST = 20


class Prospect(NamedTuple):
    """A chosen node lacks `needs` less its chosen neighbours. It `gives` answers, and `takes` others'.

    Three rows must stay within their `limits`: the cost of what is lacked at `own_costs`, the cost of what
    is taken at `taken_costs`, and the answers taken less those given. The n-th chosen member of goal g earns
    `bonuses[bonus_starts[g] + n]`.
    """

    starts: Ints
    neighbours: Ints
    needs: Ints
    gives: Ints
    takes: Ints
    own_costs: Floats
    taken_costs: Floats
    limits: Floats
    worth: Floats
    goal_starts: Ints
    goals: Ints
    bonus_starts: Ints
    bonuses: Floats


@compiled()
def lacks_of(starts: Ints, neighbours: Ints, needs: Ints, chosen: Mask) -> Ints:
    lacks = needs.copy()
    for node in range(len(chosen)):
        if chosen[node]:
            for link in range(starts[node], starts[node + 1]):
                lacks[neighbours[link]] -= 1
    return lacks


@compiled()
def survey(view: Prospect, chosen: Mask) -> tuple[Ints, Floats, Ints, float, int]:
    """The lacks, each row's excess, each goal's next place in the bonuses, the worth, and the lacks unmet."""
    lacks = lacks_of(view.starts, view.neighbours, view.needs, chosen)
    over, places, worth, unmet = -view.limits, view.bonus_starts.copy(), 0.0, 0
    for node in range(len(chosen)):
        if chosen[node]:
            lack = max(0, lacks[node])
            beyond = max(0, lack - view.gives[node])
            taken = min(beyond, view.takes[node])
            over[0] += lack * view.own_costs[node]
            over[1] += taken * view.taken_costs[node]
            over[2] += taken - view.gives[node]
            worth, unmet = worth + view.worth[node], unmet + beyond - taken
            for goal in view.goals[view.goal_starts[node] : view.goal_starts[node + 1]]:
                worth += view.bonuses[places[goal]]
                places[goal] += 1
    return lacks, over, places, worth, unmet


@compiled(inline="always")
def _penalty(price: float, spring: float, over: float, change: float) -> float:
    force = price + spring * over
    return (max(0.0, force + spring * change) ** 2 - max(0.0, force) ** 2) / (2 * spring)


@compiled(fastmath=True)
def settle(
    view: Prospect, chosen: Mask, movable: Ints, prices: Floats, heat: float, sweeps: int, seed: int
) -> bool:
    """Anneal `chosen` in place, paying `prices` for the rows. Say whether it ends within every limit."""
    np.random.seed(seed)
    lacks, over, places, worth, unmet = survey(view, chosen)
    starts, neighbours, gives, takes = view.starts, view.neighbours, view.gives, view.takes
    best, best_worth, moves, moved = chosen.copy(), -1.0, 0, True
    for stage in range(STAGES + 2):
        progress = min(1.0, stage / (STAGES - 1))
        price = min(max(prices.sum(), 0.02), 50.0)
        warmth = price * heat * (0.1 / heat) ** progress
        spring = price * 0.003 * 30.0**progress * 5.0 ** max(0, stage + 1 - STAGES)
        fine = (0.3 + price) * (1 + 2 * progress) * 3.0 ** max(0, stage + 1 - STAGES)
        for _ in range(sweeps):
            for node in movable:
                if moved and worth > best_worth + 1e-9 and not unmet and over.max() <= 1e-7:
                    best[:], best_worth = chosen, worth
                moves += 1
                if moves % MOVES_PER_PRICE_STEP == 0:
                    for row in range(3):
                        prices[row] = max(
                            0.0, prices[row] + min(0.05 * price, PRICE_STEP * spring * over[row])
                        )
                leaves, lack = 1 if chosen[node] else 0, max(0, lacks[node])
                sign = 1 - 2 * leaves
                beyond = max(0, lack - gives[node])
                taken = min(beyond, takes[node])
                own, paid = lack * view.own_costs[node], taken * view.taken_costs[node]
                short, gain = beyond - taken, view.worth[node]
                for link in range(starts[node], starts[node + 1]):
                    other = neighbours[link]
                    last = lacks[other] + leaves  # the one of its lacks that this node meets
                    if chosen[other] and last > 0:
                        own -= view.own_costs[other]
                        if last > gives[other] + takes[other]:
                            short -= 1
                        elif last > gives[other]:
                            taken, paid = taken - 1, paid - view.taken_costs[other]
                for link in range(view.goal_starts[node], view.goal_starts[node + 1]):
                    gain += view.bonuses[places[view.goals[link]] - leaves]
                loss = sign * (fine * short - gain) + _penalty(prices[0], spring, over[0], sign * own)
                loss += _penalty(prices[1], spring, over[1], sign * paid)
                loss += _penalty(prices[2], spring, over[2], sign * (taken - gives[node]))
                moved = loss < 12 * warmth and np.random.random() * (1 + np.exp(max(-30, loss / warmth))) < 1
                if moved:
                    chosen[node] = sign > 0
                    for link in range(starts[node], starts[node + 1]):
                        lacks[neighbours[link]] -= sign
                    for link in range(view.goal_starts[node], view.goal_starts[node + 1]):
                        places[view.goals[link]] += sign
                    over[0] += sign * own
                    over[1] += sign * paid
                    over[2] += sign * (taken - gives[node])
                    worth, unmet = worth + sign * gain, unmet + sign * short
    if best_worth >= 0:
        chosen[:] = best
    return best_worth >= 0


@compiled()
def yields(chosen: Mask, lacks: Ints, worth: Floats) -> Floats:
    """What each row would add to the first, for each link that it lacks."""
    gains, owed = np.full(len(chosen), 0.1), np.full(len(chosen), 2.0)
    for row in range(len(chosen)):
        for node in range(len(worth)):
            if chosen[row, node] and not chosen[0, node]:
                gains[row] += worth[node]
                owed[row] += max(0, lacks[row, node])
    return gains / owed


@compiled(fastmath=True)
def add_votes(scores: Floats, chosen: Mask, lacks: Ints, wanted: float, safe: float, depth: float) -> None:
    """One row's say: `safe` for a node that it chooses, and `wanted` if that node also lacks links."""
    for node in range(len(scores)):
        lack = min(lacks[node], DEEPEST)
        scores[node] += chosen[node] * (safe + (lack > 0) * wanted * (1 + depth * lack / DEEPEST))
