"""Each cell's probability of being drawn: aimed where it helps, above 0 everywhere, and within the limits."""

from dataclasses import replace

import numpy as np

from curator.compute.graph.sample import Floats, Ints
from curator.compute.sampling.limits import DrawLimits

# The share of the budget that is spread evenly. It bounds the weights, and serves models not yet built.
EVEN_SHARE = 0.25
_CLOSE = 1e-10
_MOST_POURS = 60


class TooLittle(Exception):
    """The budget cannot give every cell a chance once the groups have their tasks, which cost `needed`."""

    def __init__(self, needed: float) -> None:
        self.needed = needed


def wanted_shape(aim: Floats, stands_for: Floats, costs: Floats) -> Floats:
    """What the probabilities would be proportional to with no limits.

    A candidate `stands_for` so many cells of the frame. For a given cost, variance is least when a cell's
    probability goes by its spread over the root of its price.
    """
    mean_aim = np.average(aim, weights=stands_for)
    shares = EVEN_SHARE + (1 - EVEN_SHARE) * aim / mean_aim if mean_aim > 0 else 1.0
    return stands_for * shares / np.sqrt(costs.clip(costs.min(where=costs > 0, initial=max(costs.max(), 1))))


def draw_chances(shape: Floats, limits: DrawLimits, spend: float) -> Floats:
    """Their expected cost is `spend`, unless the caps or the cells run out first."""
    held = _for_groups(shape, limits)
    reserved, costs = float(held @ limits.costs), limits.costs
    if reserved > spend + 1e-6:
        raise TooLittle(reserved)
    if held.any():
        # A group that its minimum has already served well waits until the others have caught up.
        level = spend / max(float(shape @ costs), _CLOSE)
        for _ in range(20):
            rising = level * shape >= held
            level = float(spend - held @ (costs * ~rising)) / max(float(shape @ (costs * rising)), _CLOSE)
        shape = np.maximum(level * shape - held, 1e-6 * shape * (level or 1))
    chances = held + _poured(shape, held, limits, costs, spend - reserved)
    if not (chances > 0).all():
        raise TooLittle(reserved + costs.max())
    return chances.clip(max=1)


def _for_groups(shape: Floats, limits: DrawLimits) -> Floats:
    held = np.zeros(len(shape))
    for side in limits.sides:
        for members in sorted(side.groups, key=len):
            cells = np.flatnonzero(np.isin(side.rows, members, kind="table"))
            if (lacking := limits.least - held[cells].sum()) > 0 and len(cells):
                own = _within(limits, cells, held)
                held[cells] += _poured(shape[cells], held[cells], own, np.ones(len(cells)), lacking)
    return held


def _within(limits: DrawLimits, cells: Ints, held: Floats) -> DrawLimits:
    """The limits on these cells, given what the others hold."""
    elsewhere = held.copy()
    elsewhere[cells] = 0
    users, items = (
        replace(side, rows=side.rows[cells], caps=side.caps - side.loads(elsewhere)) for side in limits.sides
    )
    return DrawLimits(users, items)


def _poured(shape: Floats, held: Floats, limits: DrawLimits, costs: Floats, amount: float) -> Floats:
    """Probability added to `held` in proportion to `shape`. What would pass a cap flows elsewhere."""
    rooms = [(side, (side.caps - side.loads(held)).clip(0)) for side in limits.sides if side.is_capped]
    added, free, headroom = shape.copy(), np.ones(len(shape), bool), 1 - held
    for _ in range(_MOST_POURS):
        left, flowing = max(amount - float(added @ (costs * ~free)), 0), float(added @ (costs * free))
        added[free] = added[free] * (left / flowing) if flowing > 0 else (costs[free] == 0)
        np.minimum(added, headroom, out=added)
        for side, room in rooms:
            added *= np.minimum(1, room / side.loads(added).clip(1e-300))[side.rows]
        free = added < headroom
        for side, room in rooms:
            free &= (side.loads(added) < room * (1 - _CLOSE))[side.rows]
        if added @ costs >= amount * (1 - _CLOSE) or not free.any():
            break
    return added
