"""Compiled loops for the linear relaxation.

Its variables are how far each node is chosen, what it lacks, how far each link counts, and the plan's cost. A
link counts no further than either end is chosen, and a node lacks its need less the links that count.
"""

from typing import NamedTuple

import numpy as np

from curator.compute.compiled import compiled
from curator.compute.graph.sample import Floats, Ints, Mask

CHOSEN, LACK, NEED_PRICE, CAP_PRICE = range(4)  # columns of Point.nodes
COUNTED, FIRST_PRICE, SECOND_PRICE = range(3)  # columns of Point.links
CLEAR_LOSS = 1e-6  # beyond any rounding error


class Point(NamedTuple):
    """The variables and their prices; or a step size for each, with one row for all links."""

    nodes: Floats
    links: Floats
    rows: Floats
    cost: Floats


class Program(NamedTuple):
    first: Ints
    second: Ints
    needs: Floats
    caps: Floats
    worth: Floats
    least: Floats  # 1 for a forced node
    per_task: Floats
    per_node: Floats
    limits: Floats
    spends: Floats
    cost_price: float  # 0 when the budget is fixed


@compiled(inline="always")
def _blend(stepped: float, old: float, anchor: float, pull: float) -> float:
    """Halpern's reflected step. With no pull it is a plain step, which lands within the bounds."""
    return stepped if pull == 0 else (1 - pull) * (2 * stepped - old) + pull * anchor


@compiled(fastmath=True)
def iterate(lp: Program, at: Point, anchor: Point, step: Point, pulls: Floats) -> None:
    """One primal-dual hybrid gradient step for each pull toward the anchor."""
    nodes, links, count = at.nodes, at.links, len(lp.needs)
    link_step, price_step = step.links[0, COUNTED], step.links[0, FIRST_PRICE]
    # Per node, together for the cache: the choice looked ahead, the need's price, and two sums over links.
    hot, used = np.zeros((count, 4)), np.zeros(len(lp.limits))
    for link in range(len(links)):
        hot[lp.first[link], 2] += links[link, FIRST_PRICE]
        hot[lp.second[link], 2] += links[link, SECOND_PRICE]
    lack_ahead = np.zeros(count)
    for pull in pulls:
        used[:] = 0
        for node in range(count):
            chosen, lack, need_price, cap_price = (
                nodes[node, 0],
                nodes[node, 1],
                nodes[node, 2],
                nodes[node, 3],
            )
            gain = lp.worth[node] + hot[node, 2] - lp.needs[node] * need_price + lp.caps[node] * cap_price
            relief = need_price - cap_price
            for row in range(len(used)):
                gain -= at.rows[row] * lp.per_node[node, row]
            for row in range(lp.per_task.shape[1]):
                relief -= at.rows[row] * lp.per_task[node, row]
            new_chosen = min(1.0, max(lp.least[node], chosen + step.nodes[node, CHOSEN] * gain))
            new_lack = min(lp.caps[node], max(0.0, lack + step.nodes[node, LACK] * relief))
            hot[node, 0], hot[node, 1], hot[node, 2], hot[node, 3] = 2 * new_chosen - chosen, need_price, 0, 0
            lack_ahead[node] = 2 * new_lack - lack
            for row in range(len(used)):
                used[row] += hot[node, 0] * lp.per_node[node, row]
            for row in range(lp.per_task.shape[1]):
                used[row] += lack_ahead[node] * lp.per_task[node, row]
            nodes[node, CHOSEN] = _blend(new_chosen, chosen, anchor.nodes[node, CHOSEN], pull)
            nodes[node, LACK] = _blend(new_lack, lack, anchor.nodes[node, LACK], pull)
        for link in range(len(links)):
            one, two = lp.first[link], lp.second[link]
            counted, price_one, price_two = links[link, 0], links[link, 1], links[link, 2]
            gain = hot[one, 1] + hot[two, 1] - price_one - price_two
            new_counted = min(1.0, max(0.0, counted + link_step * gain))
            ahead = 2 * new_counted - counted
            new_one = max(0.0, price_one + price_step * (ahead - hot[one, 0]))
            new_two = max(0.0, price_two + price_step * (ahead - hot[two, 0]))
            links[link, COUNTED] = _blend(new_counted, counted, anchor.links[link, COUNTED], pull)
            links[link, FIRST_PRICE] = _blend(new_one, price_one, anchor.links[link, FIRST_PRICE], pull)
            links[link, SECOND_PRICE] = _blend(new_two, price_two, anchor.links[link, SECOND_PRICE], pull)
            hot[one, 2] += links[link, FIRST_PRICE]
            hot[two, 2] += links[link, SECOND_PRICE]
            hot[one, 3] += ahead
            hot[two, 3] += ahead
        for node in range(count):
            unmet = lp.needs[node] * hot[node, 0] - hot[node, 3] - lack_ahead[node]
            over_cap = lack_ahead[node] - lp.caps[node] * hot[node, 0]
            for column, excess in ((NEED_PRICE, unmet), (CAP_PRICE, over_cap)):
                price = max(0.0, nodes[node, column] + step.nodes[node, column] * excess)
                nodes[node, column] = _blend(price, nodes[node, column], anchor.nodes[node, column], pull)
        paid = -lp.cost_price
        for row in range(len(used)):
            paid += at.rows[row] * lp.spends[row]
        cost = max(0.0, at.cost[0] + step.cost[0] * paid)
        for row in range(len(used)):
            excess = used[row] - lp.limits[row] - lp.spends[row] * (2 * cost - at.cost[0])
            price = max(0.0, at.rows[row] + step.rows[row] * excess)
            at.rows[row] = _blend(price, at.rows[row], anchor.rows[row], pull)
        at.cost[0] = _blend(cost, at.cost[0], anchor.cost[0], pull)


@compiled()
def share_links(lp: Program, links: Floats, need_prices: Floats, surplus: Floats, sweeps: int) -> None:
    """Add each link's value to its ends' surplus, shared so that as little as possible ends above zero.

    Under any sharing, the positive surpluses sum to at least the best set's value. At the best sharing they
    equal it, as a maximum flow equals a minimum cut.
    """
    shares = np.empty(len(links))
    for sweep in range(sweeps + 1):
        for link in range(len(links)):
            one, two = lp.first[link], lp.second[link]
            value = need_prices[one] + need_prices[two]
            if sweep == 0:
                wanted = (value + links[link, FIRST_PRICE] - links[link, SECOND_PRICE]) / 2
            else:
                surplus[one] -= shares[link]
                surplus[two] -= value - shares[link]
                wanted = (value + surplus[two] - surplus[one]) / 2
            shares[link] = min(value, max(0.0, wanted))
            surplus[one] += shares[link]
            surplus[two] += value - shares[link]


@compiled()
def peel_losses(starts: Ints, neighbours: Ints, own: Floats, need_prices: Floats) -> Mask:
    """Who is left once each node is gone whose `own` and links to those left are worth less than nothing."""
    value, left = own.copy(), np.ones(len(own), np.bool_)
    leaving, waiting = np.empty(len(own), np.int64), 0
    for node in range(len(own)):
        for link in range(starts[node], starts[node + 1]):
            value[node] += need_prices[node] + need_prices[neighbours[link]]
        if value[node] < -CLEAR_LOSS:
            left[node], leaving[waiting], waiting = False, node, waiting + 1
    while waiting:
        waiting -= 1
        node = leaving[waiting]
        for link in range(starts[node], starts[node + 1]):
            other = neighbours[link]
            if left[other]:
                value[other] -= need_prices[node] + need_prices[other]
                if value[other] < -CLEAR_LOSS:
                    left[other], leaving[waiting], waiting = False, other, waiting + 1
    return left
