"""The compiled loop that shrinks a set until it fits the limits.

Taking one node out of a cluster leaves its neighbours lacking more, so single flips can be stuck above the
budget. Here nobody is granted more than at the start, and a node leaves with all those who leaned on it.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numba import njit

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.planning.objectives.grow.selection.annealing_kernels import SLACK, Landscape

SAMPLED_FALL = 400  # a larger fall is judged by its first nodes


class Tower(NamedTuple):
    chosen: Mask
    place: Ints  # in `Landscape.asks`
    granted: Ints
    fallen: Ints  # by the latest fall


@njit(cache=True)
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


@njit(cache=True)
def _restore(land: Landscape, tower: Tower, nodes: Ints) -> None:
    for node in nodes:
        tower.chosen[node] = True
        for link in range(land.starts[node], land.starts[node + 1]):
            tower.place[land.neighbours[link]] += 1


@njit(cache=True)
def _use(land: Landscape, tower: Tower, nodes: Ints, row: int) -> float:
    used = 0.0
    for node in nodes:
        used += land.per_node[node, row]
        if row < land.per_task.shape[1]:
            used += land.per_task[node, row] * tower.granted[node]
    return used


@njit(cache=True)
def _loss_per_relief(land: Landscape, tower: Tower, node: int, over: Floats) -> float:
    fallen = tower.fallen[: _fall(land, tower, node, SAMPLED_FALL)]
    loss, relief = 1e-9, 0.0
    for other in fallen:
        loss += land.worth[other]
    for row in range(len(over)):
        relief += max(0.0, over[row]) - max(0.0, over[row] - _use(land, tower, fallen, row))
    _restore(land, tower, fallen)
    return loss / relief if relief > SLACK else np.inf


@njit(cache=True)
def _take_out(land: Landscape, tower: Tower, node: int, forced: Mask, over: Floats) -> None:
    fallen = tower.fallen[: _fall(land, tower, node, len(forced))]
    for other in fallen:
        if forced[other]:
            _restore(land, tower, fallen)
            return
    for row in range(len(over)):
        over[row] -= _use(land, tower, fallen, row)


@njit(cache=True)
def _is_over(over: Floats) -> bool:
    for excess in over:  # noqa: SIM110
        if excess > SLACK:
            return True
    return False


@njit(cache=True, nogil=True)
def shed(land: Landscape, tower: Tower, forced: Mask, over: Floats) -> None:
    """While a row is `over` its limit, take out whatever loses least for what it frees."""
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
