"""The arithmetic on one block. With one side held, each entity of the other is a problem in k dimensions.

An entity's *cost* is the mean, over its cells, of the squared misfit where a cell is observed and the squared
excess over the value range. Its mean over the entities bounds the world's rank error.

Each kernel runs as it is on NumPy's arrays and, compiled, on JAX's. `xp` is whichever library that is.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from curator.compute.worlds.blocks import Held, Seen

Array = Any
STEP_SIZES = (0.0, 0.1, 0.4, 1.0)
MOMENTA = (0.0, 0.2, 0.6, 0.6, 0.3)
SLIDE = 0.35
# Costs below this share of what is allowed count as flat. Their slope is mostly rounding, which differs
# between devices and would steer the move.
FLAT = 0.1
HALVINGS = 4
TINY = 1e-20


def refit(shared: tuple[Held, Array, Array], block: tuple[Seen, Array]) -> tuple[Array, Array]:
    """One damped Newton step on the cost plus `pull` times the squared distance to `centre`."""
    (held, centre, pull), (seen, start) = shared, block
    xp, rank, own = _library(start), start.shape[1], _Observed.of(held, seen, start)
    slope = own.slope + pull * (start - centre)
    cells = start @ held.anchors.T
    excess = _excess(held, cells.copy())
    # Cells out of range stiffen every direction, by about their share of the leverage.
    stiffness = (excess != 0).astype(np.float32) @ (held.weights * _square(held.anchors)) / rank
    damping = pull + stiffness + 1e-5 * _square(own.partners).sum(1) / rank + 1e-9
    step = -xp.nan_to_num(own.solve(damping, (slope + excess @ held.weighted)[..., None])[..., 0])

    sizes = xp.asarray(STEP_SIZES, np.float32)
    change = step @ held.anchors.T
    tried = [_cost_outside(held, size * change + cells) for size in STEP_SIZES[1:]]
    outside = xp.stack([xp.square(excess) @ held.weights, *tried], 1)
    curvature = _square((own.partners @ step[..., None])[..., 0]) + pull * _square(step)
    costs = outside + 2 * sizes * _dot(slope, step)[:, None] + sizes**2 * curvature[:, None]
    return start + sizes[costs.argmin(axis=1)][:, None] * step, own.misfit + outside[:, 0]


def freedom(shared: tuple[Held], block: tuple[Seen, Array, Array]) -> tuple[Array]:
    """How many free directions each entity has."""
    (held,), (seen, start, threshold) = shared, block
    return (_library(start).trace(_Observed.of(held, seen, start).free_part(threshold), axis1=1, axis2=2),)


def explore(shared: tuple[Held, Array, Array], block: tuple[Seen, Array, Array, Array]) -> tuple[Array]:
    """For each entity and heading, a far move in free directions that adds at most `allowance` in cost.

    An aimed move goes far along its heading. Any other only starts that way, and then gets as far as it can
    from the middle of the range.
    """
    (held, allowance, aimed), (seen, start, threshold, headings) = shared, block
    xp, own = _library(start), _Observed.of(held, seen, start)
    cost, free = _Cost(held, own, own.gram(), start), own.free_part(threshold)
    staying = own.misfit + _cost_outside(held, start @ held.anchors.T)
    limit = xp.sqrt(staying + allowance)[:, None]
    headings = _unit(headings @ free)
    middle = held.bounds.mean() * held.weighted.sum(0)
    centre = xp.where(aimed, 0, (middle - start)[:, None] @ free)

    def climb(last: tuple[Array, Array], momentum: Array) -> tuple[Array, Array]:
        """Slide along the cost's contour to where it lies farther out, and step out or in to the limit."""
        moves = last[0] + momentum * (last[0] - last[1])
        root, gradient = cost.root_and_gradient(moves)
        gradient, offset = gradient @ free, (moves - centre) @ free
        length = xp.sqrt(_square(offset))
        outward = xp.where(aimed, headings, _unit(offset))
        rise = _dot(gradient, outward)
        across = gradient - rise[..., None] * outward
        steepness = xp.maximum(rise, xp.sqrt(_square(across)))
        slide = SLIDE * length / xp.maximum(steepness, FLAT * allowance / (length + TINY) + TINY)
        out = (limit - root) * xp.maximum(root, FLAT * limit) / xp.maximum(rise, TINY)
        out = xp.clip(out, -0.4 * length, 0.2 * length)
        return moves - slide[..., None] * across + out[..., None] * outward, last[0]

    moves, _ = _fold(climb, (centre + headings,) * 2, xp.asarray(MOMENTA, np.float32))
    return (moves * cost.longest_within(moves, limit, xp.sqrt(staying)[:, None])[..., None],)


def errors(shared: tuple[Held, Array], block: tuple[Seen, Array]) -> tuple[Array]:
    """For each entity and world, sums of squares over its cells, in the order of `Errors`' fields.

    The anchors come in strips. With several, the part of the gaps in the span is given as 0: it is tiny, it
    would double the work, and the rank error stays an upper bound.
    """
    (held, give), (seen, positions) = shared, block
    xp, (count, _, rank), rows = _library(positions), positions.shape, len(held.vectors) - 1
    partners = xp.take(held.vectors, seen.partners, axis=0)
    cells = positions @ partners.mT
    beyond = _excess(held, cells.copy()) * (seen.partners >= 0)[:, None]
    misfit = cells - seen.values[:, None]
    yielded = give * (misfit - beyond)
    gaps = misfit - yielded

    flat = positions.reshape(-1, rank)
    if len(held.anchors) == 1:
        excess = _excess(held, flat @ held.anchors[0].T)
        outside = xp.square(excess) @ held.weights[0]
        in_span = _square(
            (excess @ held.weighted[0]).reshape(positions.shape) + (gaps - beyond) @ partners / rows
        )
    else:

        def add(total: Array, strip: Array) -> Array:
            return total + _cost_outside(held.strip(strip), flat @ held.anchors[strip].T)

        outside = _fold(add, xp.zeros(len(flat), np.float32), xp.arange(len(held.anchors)))
        in_span = xp.zeros(positions.shape[:2], np.float32)
    unobserved = rows * outside.reshape(count, -1) - _square(beyond)
    return (xp.stack([_square(yielded), _square(gaps), unobserved, rows * in_span], 2),)


class _Observed(NamedTuple):
    """The observed cells' part of the cost after a move d is `|partners @ d|² + 2 * slope @ d + misfit`."""

    partners: Array
    slope: Array
    misfit: Array

    @classmethod
    def of(cls, held: Held, seen: Seen, positions: Array) -> "_Observed":
        scale = (len(held.vectors) - 1) ** -0.5
        partners = _library(positions).take(held.vectors, seen.partners, axis=0) * scale
        residuals = (partners @ positions[..., None])[..., 0] - seen.values * scale
        return cls(partners, (residuals[:, None] @ partners)[:, 0], _square(residuals))

    def gram(self) -> Array:
        return self.partners.mT @ self.partners

    def solve(self, damping: Array, targets: Array) -> Array:
        """Solve `(gram + damping) @ x = targets`, with as many unknowns as observations if they are fewer."""
        xp, partners, damping = _library(targets), self.partners, damping[:, None, None]
        _, width, rank = partners.shape
        if width >= rank:
            return xp.linalg.solve(self.gram() + damping * xp.eye(rank, dtype=np.float32), targets)
        small = partners @ partners.mT + damping * xp.eye(width, dtype=np.float32)
        return (targets - partners.mT @ xp.linalg.solve(small, partners @ targets)) / damping

    def free_part(self, threshold: Array) -> Array:
        """Nearly the projection onto the Gram matrix's eigenvectors below `threshold`.

        An inverse and a few products cost a tenth of an eigendecomposition.
        """
        xp, rank = _library(threshold), self.partners.shape[2]
        part = self.solve(threshold, threshold[:, None, None] * xp.eye(rank, dtype=np.float32))
        for _ in range(2):
            square = part @ part
            part = 3 * square - 2 * square @ part
        return part


class _Cost(NamedTuple):
    """The cost of a block's entities after moves, which are laid out as (entity, world, coordinate)."""

    held: Held
    own: _Observed
    gram: Array
    start: Array

    def root_and_gradient(self, moves: Array) -> tuple[Array, Array]:
        """The cost's square root, and half the cost's gradient."""
        xp, held, slope, bend = _library(moves), self.held, self.own.slope[:, None], moves @ self.gram
        excess = _excess(held, self._cells(moves))
        outside = (excess @ held.weighted).reshape(moves.shape)
        excess *= excess
        cost = (excess @ held.weights).reshape(moves.shape[:2])
        cost += self.own.misfit[:, None] + _dot(moves, 2 * slope + bend)
        return xp.sqrt(cost.clip(0)), slope + bend + outside

    def longest_within(self, moves: Array, limit: Array, staying: Array) -> Array:
        """The largest multiple of each move within the limit. The last chord errs low, by convexity."""
        xp, anchors = _library(moves), self.held.anchors
        cells = (self.start @ anchors.T)[:, None]
        change = (moves.reshape(-1, moves.shape[2]) @ anchors.T).reshape(*moves.shape[:2], -1)
        linear, quadratic = _dot(moves, self.own.slope[:, None]), _dot(moves, moves @ self.gram)

        def halve(ends: tuple[Array, ...], _: Array) -> tuple[Array, ...]:
            low, at_low, high, at_high = ends
            size = (low + high) / 2
            moved = size[..., None] * change
            moved += cells
            cost = _cost_outside(self.held, moved.reshape(-1, len(anchors))).reshape(size.shape)
            root = xp.sqrt((cost + self.own.misfit[:, None] + size * (2 * linear + size * quadratic)).clip(0))
            within, beyond = (size, root, high, at_high), (low, at_low, size, root)
            return tuple(xp.where(root <= limit, *pair) for pair in zip(within, beyond, strict=True))

        zero = xp.zeros_like(linear)
        ends = zero, zero + staying, zero + 1.5, zero + np.inf
        low, at_low, high, at_high = _fold(halve, ends, xp.arange(HALVINGS))
        return low + (high - low) * ((limit - at_low) / (at_high - at_low + TINY)).clip(0, 1)

    def _cells(self, moves: Array) -> Array:
        return (self.start[:, None] + moves).reshape(-1, moves.shape[2]) @ self.held.anchors.T


def _library(array: Array) -> Any:
    return array.__array_namespace__()


def _fold(step: Callable[[Any, Array], Any], state: Any, sequence: Array) -> Any:
    """A loop that JAX compiles once, however long it is."""
    if not isinstance(sequence, np.ndarray):
        from jax.lax import scan

        return scan(lambda carried, each: (step(carried, each), None), state, sequence)[0]
    for each in sequence:
        state = step(state, each)
    return state


def _excess(held: Held, cells: Array) -> Array:
    """In NumPy this uses `cells` up."""
    cells -= cells.clip(held.bounds[0], held.bounds[1])
    return cells


def _cost_outside(held: Held, cells: Array) -> Array:
    excess = _excess(held, cells)
    excess *= excess
    return excess @ held.weights


def _dot(left: Array, right: Array) -> Array:
    return _library(left).vecdot(left, right)


def _square(vectors: Array) -> Array:
    return _dot(vectors, vectors)


def _unit(vectors: Array) -> Array:
    return vectors / _library(vectors).sqrt(_square(vectors) + TINY)[..., None]
