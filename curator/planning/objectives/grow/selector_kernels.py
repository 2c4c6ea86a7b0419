"""The compiled loop of the search: flip one candidate at a time, paying a price for broken limits.

Few flips are taken, so each candidate keeps a running sum of what its flip would do to its chosen neighbours.
Judging a flip then costs the same whatever its degree.
"""

import heapq
from typing import NamedTuple

import numpy as np

from curator.compute.compiled import compiled
from curator.compute.graph.sample import Floats, Ints, Mask

MOVES_PER_PRICE_STEP = 256
PRICE_STEP = 0.02
SLACK = 1e-7
JOINING, LEAVING = 0, 1
THRIFT = 1e-8  # of two sets of equal worth, the cheaper is kept
SAMPLED_FALL = 400  # a larger fall is judged by its first nodes


class Landscape(NamedTuple):
    """With c chosen neighbours, candidate v is asked `asks[starts[v] + v + c]` tasks."""

    starts: Ints
    neighbours: Ints
    asks: Ints
    caps: Ints
    worth: Floats
    per_task: Floats
    per_node: Floats
    limits: Floats
    spends: Floats
    grains: Floats  # how far a usual move shifts each row
    movable: Ints
    cost_price: float  # 0 when the budget is fixed


class Walk(NamedTuple):
    chosen: Mask
    prices: Floats
    best: Mask
    best_score: Floats


@compiled()
def _effects(asks: Ints, place: int, first: int, last: int, cap: int) -> tuple[int, int, int, int]:
    """How a chosen node's asks change when a neighbour joins or leaves, and then its excess over its cap."""
    now, joined, left = asks[place], asks[min(place + 1, last)], asks[max(place - 1, first)]
    excess = max(0, now - cap)
    return joined - now, left - now, max(0, joined - cap) - excess, max(0, left - cap) - excess


@compiled()
def _overspend(spends: Floats, over: Floats) -> float:
    """The cost beyond the budget, or with no budget the whole cost."""
    cost = -1e300
    for row in range(len(spends)):
        if spends[row] > 0:
            cost = max(cost, over[row] / spends[row])
    return cost


@compiled()
def _score(spends: Floats, cost_price: float, over: Floats, worth: float) -> float:
    for row in range(len(over)):
        if over[row] > SLACK and not (cost_price and spends[row]):
            return -1e300
    cost = _overspend(spends, over)
    return -cost if cost_price else worth - THRIFT * cost * spends[0]


@compiled()
def _reprice(
    spends: Floats, cost_price: float, prices: Floats, over: Floats, allowed: Floats, springs: Floats
) -> None:
    """Raise the price of each broken row. With no budget, the present cost is allowed at a fixed price."""
    cost, paid = _overspend(spends, over) if cost_price else 0.0, 1e-9
    for row in range(len(prices)):
        allowed[row] = cost * spends[row]
        prices[row] = max(0.0, prices[row] + PRICE_STEP * springs[row] * (over[row] - allowed[row]))
        paid += prices[row] * spends[row]
    for row in range(len(prices)):
        if cost_price and spends[row]:
            prices[row] = (prices[row] + 1e-9) * cost_price / paid


@compiled(fastmath=True, error_model="numpy")
def wander(land: Landscape, walk: Walk, moves: int, heat: float, stiffness: float, seed: int) -> None:
    """Heat-bath moves under an augmented Lagrangian, keeping the best set that breaks no limit."""
    np.random.seed(seed)
    (
        starts,
        neighbours,
        asks,
        caps,
        worths,
        per_task,
        per_node,
        limits,
        spends,
        grains,
        movable,
        cost_price,
    ) = land
    chosen, prices, best, best_score = walk
    count, rows, task_rows = len(chosen), len(prices), per_task.shape[1]
    over, change, allowed, springs = np.zeros(rows), np.zeros(rows), np.zeros(rows), np.zeros(rows)
    for row in range(rows):
        over[row], springs[row] = -limits[row], stiffness / grains[row] ** 2
    held, felt = np.zeros(count, np.int64), np.zeros((count, 2, task_rows + 1))
    worth, over_caps, built = 0.0, 0.0, np.zeros(count, np.bool_)
    for node in range(count):
        if chosen[node]:
            _flip(starts, neighbours, asks, caps, per_task, built, held, felt, node)
    for node in range(count):
        if chosen[node]:
            own = asks[starts[node] + node + held[node]]
            worth, over_caps = worth + worths[node], over_caps + max(0, own - caps[node])
            for row in range(rows):
                over[row] += per_node[node, row] + (own * per_task[node, row] if row < task_rows else 0.0)
    # Prices that move faster than a sweep can answer them swing, and a swing knocks clusters down.
    between_price_steps = max(MOVES_PER_PRICE_STEP, len(movable) // 2)
    # A node over its cap must leave while the walk is hot enough to replace it. Later, its cluster falls too.
    cap_price = 0.3 + 20 * stiffness**0.5
    turn, moved = 0, True
    for move in range(moves):
        if moved and over_caps < 0.5:
            score = _score(spends, cost_price, over, worth)
            if score > best_score[0] + 1e-12:
                best_score[0] = score
                for node in movable:
                    best[node] = chosen[node]
        if move % between_price_steps == 0:
            _reprice(spends, cost_price, prices, over, allowed, springs)
        turn = turn + 1 if turn + 1 < len(movable) else 0
        node = movable[turn]
        sign, way = -1 if chosen[node] else 1, LEAVING if chosen[node] else JOINING
        own = asks[starts[node] + node + held[node]]
        more_over = sign * max(0, own - caps[node]) + felt[node, way, task_rows]
        loss = cap_price * more_over - sign * worths[node]
        for row in range(rows):
            change[row] = sign * per_node[node, row]
            if row < task_rows:
                change[row] += sign * own * per_task[node, row] + felt[node, way, row]
            force = prices[row] + springs[row] * (over[row] - allowed[row])
            loss += (max(0.0, force + springs[row] * change[row]) ** 2 - max(0.0, force) ** 2) / (
                2 * springs[row]
            )
        moved = loss < 12 * heat and np.random.random() * (1 + np.exp(max(-30.0, loss / heat))) < 1
        if moved:
            _flip(starts, neighbours, asks, caps, per_task, chosen, held, felt, node)
            for row in range(rows):
                over[row] += change[row]
            worth += sign * worths[node]
            over_caps += more_over


@compiled()
def _flip(
    starts: Ints,
    neighbours: Ints,
    asks: Ints,
    caps: Ints,
    per_task: Floats,
    chosen: Mask,
    held: Ints,
    felt: Floats,
    node: int,
) -> None:
    """`held` counts each node's chosen neighbours. `felt[node, way]` is what its flip would do to them in
    each row, and last to their excess over caps. The loop visits the neighbours, and then the node itself.
    """
    sign = -1 if chosen[node] else 1
    chosen[node] = sign > 0
    for link in range(starts[node], starts[node + 1] + 1):
        is_own = link == starts[node + 1]
        other = node if is_own else neighbours[link]
        first, last = starts[other] + other, starts[other + 1] + other
        place = first + held[other]
        if not is_own:
            held[other] += sign
        if not (is_own or chosen[other]):
            continue
        old = _effects(asks, place, first, last, caps[other])
        if is_own:
            news = sign * old[0], sign * old[1], sign * old[2], sign * old[3]
        else:
            new = _effects(asks, place + sign, first, last, caps[other])
            news = new[0] - old[0], new[1] - old[1], new[2] - old[2], new[3] - old[3]
        for way in (JOINING, LEAVING):
            if news[way] or news[way + 2]:
                for near in range(starts[other], starts[other + 1]):
                    for row in range(per_task.shape[1]):
                        felt[neighbours[near], way, row] += news[way] * per_task[other, row]
                    felt[neighbours[near], way, per_task.shape[1]] += news[way + 2]


class Tower(NamedTuple):
    chosen: Mask
    place: Ints  # in `Landscape.asks`
    granted: Ints
    fallen: Ints  # by the latest fall


@compiled()
def _fall(land: Landscape, tower: Tower, node: int, most: int) -> int:
    """Take out a node and, up to `most` in all, those who then lack more than they are granted."""
    tower.chosen[node], tower.fallen[0], count, done = False, node, 1, 0
    while done < count:
        node, done = tower.fallen[done], done + 1
        for link in range(land.starts[node], land.starts[node + 1]):
            other = land.neighbours[link]
            tower.place[other] -= 1
            if tower.chosen[other] and count < most and land.asks[tower.place[other]] > tower.granted[other]:
                tower.chosen[other], tower.fallen[count], count = False, other, count + 1
    return count


@compiled()
def _restore(land: Landscape, tower: Tower, nodes: Ints) -> None:
    for node in nodes:
        tower.chosen[node] = True
        for link in range(land.starts[node], land.starts[node + 1]):
            tower.place[land.neighbours[link]] += 1


@compiled()
def _use(land: Landscape, tower: Tower, nodes: Ints, row: int) -> float:
    used = 0.0
    for node in nodes:
        used += land.per_node[node, row]
        if row < land.per_task.shape[1]:
            used += land.per_task[node, row] * tower.granted[node]
    return used


@compiled()
def _loss_per_relief(land: Landscape, tower: Tower, node: int, over: Floats) -> float:
    fallen = tower.fallen[: _fall(land, tower, node, SAMPLED_FALL)]
    loss, relief = 1e-9, 0.0
    for other in fallen:
        loss += land.worth[other]
    for row in range(len(over)):
        relief += max(0.0, over[row]) - max(0.0, over[row] - _use(land, tower, fallen, row))
    _restore(land, tower, fallen)
    return loss / relief if relief > SLACK else np.inf


@compiled()
def _take_out(land: Landscape, tower: Tower, node: int, forced: Mask, over: Floats) -> None:
    fallen = tower.fallen[: _fall(land, tower, node, len(forced))]
    for other in fallen:
        if forced[other]:
            _restore(land, tower, fallen)
            return
    for row in range(len(over)):
        over[row] -= _use(land, tower, fallen, row)


@compiled()
def _is_over(over: Floats) -> bool:
    for excess in over:  # noqa: SIM110
        if excess > SLACK:
            return True
    return False


@compiled()
def shed(land: Landscape, tower: Tower, forced: Mask, over: Floats) -> None:
    """While a row is `over` its limit, take out whatever loses least for what it frees.

    Single flips can be stuck above the budget, since a node that leaves makes its neighbours lack more. Here
    nobody is granted more than at the start, and a node leaves with all those who leaned on it.
    """
    queue = [(0.0, 0)][:0]
    for node in range(len(forced)):
        if tower.chosen[node] and land.asks[tower.place[node]] > tower.granted[node]:
            _take_out(land, tower, node, forced, over)
        if tower.chosen[node] and tower.granted[node]:
            queue.append((0.0, node))
    while queue and _is_over(over):
        _, node = heapq.heappop(queue)
        if tower.chosen[node]:
            price = _loss_per_relief(land, tower, node, over)
            if queue and price > queue[0][0]:
                heapq.heappush(queue, (price, node))
            elif price < np.inf:
                _take_out(land, tower, node, forced, over)
