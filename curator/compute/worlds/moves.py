"""Worlds from the best fit: loosely observed entities of one side move while the other side is held."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.worlds import kernels
from curator.compute.worlds.blocks import Basis
from curator.compute.worlds.workspace import Tolerances, Workspace
from curator.compute.worlds.world import ITEMS, USERS, Errors, Factors, products, with_side

# What is kept of a batch's moves, in turn, until its worlds are within the tolerances.
STEP_SHARES = (1.0, 0.97, 0.9, 0.82, 0.75, 0.68, 0.6, 0.5, 0.25, 0.0)
# An entity that has a free direction may also use those that its observed cells show up to this much more.
WIDER = 30

# No entity may add more than this many tolerances to its own cells' error, so that no world buys its
# disagreement by spending everything on a few cells.
MOST_PER_ENTITY = 2.0

ATTEMPTS = 16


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


class TwoSided:
    """One side leads with a move, and the other then moves given it."""

    def __init__(self, work: Workspace, fit: Factors, best: Errors, limits: Tolerances, give: float) -> None:
        self._work, self._fit, self._best, self._limits, self._give = work, fit, best, limits, give
        self._movers = [Mover(work, side, fit, limits.rank) for side in (USERS, ITEMS)]
        # An allowance is an upper bound, so the sides learn how much more they can be given.
        self._boost = [1.0, 1.0]

    def worlds(self) -> Iterator[tuple[Factors, Errors]]:
        """Without end. A batch shares its leader's move, and a side follows as often as it has free cells."""
        shares = [mover.share for mover in self._movers]
        leads: tuple[list[tuple[Factors, Errors]], ...] = ([], [])
        turns = [0, 0]
        while True:
            side = max((ITEMS, USERS), key=lambda each: shares[each] / (turns[each] + 0.5))
            turns[side] += 1
            if not leads[side]:
                leads[side].extend(self._lead(1 - side, count=self._turns_expected(side)))
            yield from self._follow(side, *leads[side].pop())

    def aimed(self, aims: list[Push]) -> Iterator[tuple[Factors, Errors]]:
        """One for each aim. The side with more free cells follows."""
        side = max((ITEMS, USERS), key=lambda each: self._movers[each].share)
        mover = self._movers[side]
        for start in range(0, len(aims), self._work.batch):
            batch = aims[start : start + self._work.batch]
            for aim, (factors, so_far) in zip(batch, self._lead(1 - side, batch), strict=False):
                basis = Basis.of(factors[1 - side])
                allowance = self._allowance(self._spare(so_far), mover.share)
                steps = mover.steps(factors, basis, allowance, [aim.after(self._fit, factors)])
                yield from mover.worlds(factors, basis, steps, self._give, self._limits.admit)

    def _turns_expected(self, side: int) -> int:
        work, shares = self._work, [mover.share for mover in self._movers]
        turns = math.ceil(work.settings.worlds / work.batch * shares[side] / (sum(shares) or 1))
        return min(max(turns, 2), work.batch)

    def _lead(
        self, side: int, aims: list[Push] | None = None, count: int = 0
    ) -> list[tuple[Factors, Errors]]:
        """A batch of moves from the fit, each on this side's share of the spare tolerance."""
        mover, basis = self._movers[side], Basis.of(self._fit[1 - side])
        if not mover.share:
            return [(self._fit, self._best)] * self._work.batch

        def admit(errors: Errors) -> bool:
            return errors.distance <= self._limits.rank and errors.fit <= self._limits.fit

        allowance = self._allowance(self._spare(self._best), sum(each.share for each in self._movers))
        return mover.worlds(
            self._fit, basis, mover.steps(self._fit, basis, allowance, aims, count), self._give, admit
        )

    def _spare(self, errors: Errors) -> float:
        return max(self._limits.rank - errors.distance, 0.0)

    def _follow(self, side: int, factors: Factors, so_far: Errors) -> list[tuple[Factors, Errors]]:
        mover, basis = self._movers[side], Basis.of(factors[1 - side])
        spare = self._spare(so_far)
        steps = mover.steps(factors, basis, self._allowance(self._boost[side] * spare, mover.share))
        worlds = mover.worlds(factors, basis, steps, self._give, self._limits.admit)
        spent = max(errors.rank for _, errors in worlds) - so_far.distance
        self._boost[side] *= min(0.92 * spare / spent, 1.5) if spent > 0 else 1.5
        self._boost[side] = min(self._boost[side], 4.0)
        return worlds

    def _allowance(self, spare: float, share: float) -> float:
        return min(0.97 * spare / share, MOST_PER_ENTITY * self._limits.rank) if share else 0.0


class Symmetric:
    """For an undirected graph. Two linked nodes never move in one world, which would spoil their link."""

    def __init__(self, work: Workspace, fit: Factors, best: Errors, limits: Tolerances, give: float) -> None:
        self._work, self._fit, self._best, self._limits, self._give = work, fit, best, limits, give
        self._mover = Mover(work, ITEMS, fit, limits.rank)
        self._basis = Basis.of(fit[USERS])
        self._signs = np.sign((fit[USERS] * fit[ITEMS]).sum(axis=0))
        spare = max(limits.rank - best.distance, 0.0)
        self._allowance = min(0.4 * spare / (self._mover.share or 1), MOST_PER_ENTITY * limits.rank)
        # Cells between two moved nodes may leave the range. Fewer nodes and shorter moves mend that.
        self._boldness = 1.0

    def worlds(self) -> Iterator[tuple[Factors, Errors]]:
        while True:
            yield from self._batch(None)

    def aimed(self, aims: list[Push]) -> Iterator[tuple[Factors, Errors]]:
        for start in range(0, len(aims), self._work.batch):
            yield from self._batch(aims[start : start + self._work.batch])

    def _batch(self, aims: list[Push] | None) -> Iterator[tuple[Factors, Errors]]:
        changes = self._basis.factor(self._mover.steps(self._fit, self._basis, self._allowance, aims))
        for world in range(changes.shape[1]):
            yield self._admitted(changes[:, world])

    def _admitted(self, changes: Floats) -> tuple[Factors, Errors]:
        work, unlinked = self._work, self._unlinked()
        lots = work.random.random(len(unlinked))
        self._boldness = min(1.0, 1.1 * self._boldness)
        for _ in range(ATTEMPTS if self._mover.share else 0):
            sizes = np.float32(self._boldness**0.25) * (unlinked & (lots < self._boldness))
            nodes = self._mover.moved(self._fit[ITEMS], changes * sizes[:, None])
            factors = nodes * self._signs, nodes
            basis = Basis.of(factors[USERS])
            (errors,) = work.measure(ITEMS, basis, basis.coordinates(nodes)[:, None], self._give)
            if self._limits.admit(errors):
                return factors, errors
            self._boldness *= 0.7
        return self._fit, self._best

    def _unlinked(self) -> Mask:
        """A random maximal set of movers with no link among them, by Luby's rounds."""
        data, movers = self._work.data, self._mover.entities
        lots = self._work.random.random(data.shape[ITEMS])
        undecided, chosen = np.zeros((2, data.shape[ITEMS]), bool)
        undecided[movers] = True
        while undecided.any():
            beaten = undecided[data.items] & (lots[data.items] > lots[data.users])
            winners = undecided.copy()
            winners[data.users[beaten]] = False
            chosen |= winners
            undecided &= ~winners
            undecided[data.users[winners[data.items]]] = False
        return chosen[movers]
