"""Moving one side's loosely observed entities while the other side is held."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from curator.compute.graph.sample import Floats, Ints
from curator.compute.worlds import kernels
from curator.compute.worlds.basis import Basis
from curator.compute.worlds.observations import ITEMS, USERS
from curator.compute.worlds.workspace import Workspace
from curator.compute.worlds.world import Errors, Factors, products, with_side

# What is kept of a batch's moves, in turn, until its worlds are within the tolerances.
STEP_SHARES = (1.0, 0.97, 0.9, 0.82, 0.75, 0.68, 0.6, 0.5, 0.25, 0.0)
# An entity that has a free direction may also use those that its observed cells show up to this much more.
WIDER = 30


@dataclass(frozen=True, eq=False)
class Push:
    """A wish to change some unobserved cells by `changes`, or with `far` as far as possible that way."""

    users: Ints
    items: Ints
    changes: Floats
    far: bool = True

    def rows(self, side: int) -> Ints:
        return self.users if side == USERS else self.items

    def after(self, before: Factors, now: Factors) -> "Push":
        """What is left of the wish once the factors have moved."""
        if self.far:
            return self
        granted = products(now, self.users, self.items) - products(before, self.users, self.items)
        return replace(self, changes=self.changes - granted)


class Mover:
    """The entities of one side that have a free direction: one that their observed cells barely show."""

    def __init__(self, work: Workspace, side: int, fit: Factors, tolerance: float) -> None:
        self.work, self.side = work, side
        # Free means that observed cells change by under this share of what all cells do, in mean square.
        share = min(max(tolerance, 1e-3), 0.25)
        thresholds = share * work.data.degrees(side).clip(1) / work.data.shape[1 - side]
        basis = Basis.of(fit[1 - side])
        (free,) = work.everyone[side].map(
            kernels.freedom, (work.held(basis),), basis.coordinates(fit[side]), thresholds, pause=work.pause
        )
        self.entities = np.flatnonzero(free > 0.5)
        self.share = len(self.entities) / work.data.shape[side]
        self._thresholds = WIDER * thresholds[self.entities]
        self._blocks, self._resting = (
            work.blocks(side, each) for each in (self.entities, np.flatnonzero(~(free > 0.5)))
        )

    def steps(
        self, factors: Factors, basis: Basis, allowance: float, aims: list[Push] | None = None, count: int = 0
    ) -> Floats:
        """A batch of moves in `basis`, as (entity, world, coordinate). Without aims they head anywhere.

        `count` asks for fewer than a whole batch.
        """
        work, count = self.work, len(aims) if aims else count or self.work.batch
        if not self.share:
            return np.zeros((0, count, work.rank), np.float32)
        headings = self._random_headings(count) if aims is None else self._aimed_headings(basis, aims)
        headings = work.as_a_batch(headings)
        start = basis.coordinates(factors[self.side][self.entities])
        shared = work.held(basis), np.float32(allowance), np.array(aims is not None)
        (steps,) = self._blocks.map(
            kernels.explore, shared, start, self._thresholds, headings, pause=work.pause
        )
        for world, aim in enumerate(aims or ()):
            if not aim.far:
                step = steps[:, world]
                nearest = (step * headings[:, world]).sum(axis=1) / (np.square(step).sum(axis=1) + 1e-20)
                step *= nearest.clip(0, 1)[:, None]
        return steps[:, :count]

    def worlds(
        self, factors: Factors, basis: Basis, steps: Floats, give: float, admit: Callable[[Errors], bool]
    ) -> list[tuple[Factors, Errors]]:
        """Take the steps, and shorten those of any world whose recomputed errors are not admitted."""
        start = basis.coordinates(factors[self.side])[:, None]
        measure = partial(self.work.error_shares, self.side, basis=basis, give=give)
        (resting,) = measure(self._resting, positions=start[self._resting.entities])

        def measured(size: float, worlds: Ints, exact: bool = True) -> list[Errors]:
            positions = start[self.entities] + size * steps[:, worlds]
            shares = resting + measure(self._blocks, positions=positions, exact=exact)
            return [Errors(*map(float, row)) for row in shares]

        refused, sizes = np.arange(steps.shape[1]), list(STEP_SHARES)
        if self.work.measures_many_rows(self.side):
            # Worlds this large err alike, so a sample of one shows which sizes are not worth measuring.
            while sizes[1:] and not admit(measured(sizes[0], refused[:1], exact=False)[0]):
                del sizes[0]
        kept, errors = np.zeros(len(refused), np.float32), dict[int, Errors]()
        for size in sizes:
            kept[refused] = size
            errors.update(zip(refused.tolist(), measured(size, refused), strict=True))
            if not len(refused := np.flatnonzero([not admit(each) for each in errors.values()])):
                break
        changes = basis.factor(steps * kept[:, None])
        moved = (self.moved(factors[self.side], changes[:, world]) for world in range(len(kept)))
        return [
            (with_side(factors, self.side, factor), each)
            for factor, each in zip(moved, errors.values(), strict=True)
        ]

    def moved(self, factor: Floats, changes: Floats) -> Floats:
        moved = factor.copy()
        moved[self.entities] += changes
        return moved

    def _random_headings(self, count: int) -> Floats:
        """In opposite pairs, so that even a few worlds lie on both sides of the fit."""
        shape = len(self.entities), -(-count // 2), self.work.rank
        headings = self.work.random.standard_normal(shape, np.float32)
        return np.concatenate([headings, -headings], axis=1)[:, :count]

    def _aimed_headings(self, basis: Basis, aims: list[Push]) -> Floats:
        """Each entity's wished changes, projected on the basis."""
        count = self.work.data.shape[self.side]
        headings = np.zeros((len(self.entities), len(aims), self.work.rank), np.float32)
        for world, aim in enumerate(aims):
            own, partners = aim.rows(self.side), aim.rows(ITEMS - self.side)
            cells = np.bincount(own, minlength=count).clip(1)
            for place, column in enumerate(np.ascontiguousarray(basis.vectors.T)):
                sums = np.bincount(own, aim.changes * column[partners], count)
                headings[:, world, place] = (sums / cells)[self.entities]
        return headings
