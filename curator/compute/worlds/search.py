"""From observations to a stream of possible worlds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from curator.compute.graph.sample import Floats
from curator.compute.worlds.blocks import Basis
from curator.compute.worlds.fit import best_fit
from curator.compute.worlds.moves import MOST_PER_ENTITY, Push, Symmetric, TwoSided
from curator.compute.worlds.workspace import Tolerances, Workspace
from curator.compute.worlds.world import ITEMS, USERS, Errors, Factors, World, with_side

# When no world meets the rank tolerance, worlds stay within this many times the best fit's error.
NEAR_BEST = 1.05


@dataclass(frozen=True)
class Quality:
    """The worst world's errors, the best fit's and the tolerances, as mean squares in the link's units."""

    fit_error: float
    rank_error: float
    fit_tolerance: float
    rank_tolerance: float
    best_rank_error: float
    errors_sampled: bool
    one_value: bool
    device: str

    @property
    def met(self) -> bool:
        return self.fit_error <= self.fit_tolerance and self.rank_error <= self.rank_tolerance


class Search:
    """Fits the data on construction. `best` is the fit as a world, and `limits` what every world keeps to."""

    def __init__(self, work: Workspace) -> None:
        self.work = work
        with work.devices.in_use():
            self._fit()

    def _fit(self) -> None:
        work, data = self.work, self.work.data
        self.has_one_value = bool(np.ptp(data.values) == 0)
        if self.has_one_value:
            users, items = (np.ones((size, 1), np.float32) for size in data.shape)
            fit: Factors = users, items * np.float32(data.values[0])
            errors = Errors(0.0, 0.0, 0.0, 0.0)
        else:
            fit = best_fit(work)
            errors = self._errors(fit, give=0.0)
        self.tolerances = Tolerances.following(errors, data.density, work.settings, work.scale.stretch)
        self.give = self.tolerances.give(errors, data.density)
        if self.give:
            errors = self._errors(fit, self.give)
        self.best = self._world(fit, errors)
        self.limits = self.tolerances
        if errors.distance > self.tolerances.rank:
            self.limits = Tolerances(self.tolerances.fit, NEAR_BEST * errors.distance)
        method = Symmetric if data.is_symmetric else TwoSided
        self._method = (
            OneValue(work) if self.has_one_value else method(work, fit, errors, self.limits, self.give)
        )

    def worlds(self) -> Iterator[World]:
        """As many random worlds as the settings ask for."""
        return self._as_worlds(islice(self._method.worlds(), self.work.settings.worlds))

    def aimed(self, aims: list[Push]) -> Iterator[World]:
        """Worlds that grant the aims as far as they can: one or two for each."""
        if self.work.data.is_symmetric:
            aims = [
                Push(np.r_[a.users, a.items], np.r_[a.items, a.users], np.tile(a.changes, 2), a.far)
                for a in aims
            ]
        return self._as_worlds(self._method.aimed(aims))

    def slack(self, world: World) -> float:
        """How far each unobserved cell could move, whichever way, with the world still within the limits."""
        room = math.sqrt(max(self.limits.rank - world.errors.observed_gap, 0))
        room = max(room - math.sqrt(world.errors.unobserved_gap), 0)
        return room / math.sqrt(max(1 - self.work.data.density, 1 / MOST_PER_ENTITY))

    def quality(self, errors: list[Errors]) -> Quality:
        """Of the worlds that had these errors."""
        unit = self.work.scale.stretch**-2
        return Quality(
            fit_error=unit * max(each.fit for each in errors),
            rank_error=unit * max(each.rank for each in errors),
            fit_tolerance=unit * self.tolerances.fit,
            rank_tolerance=unit * self.tolerances.rank,
            best_rank_error=unit * self.best.errors.rank,
            errors_sampled=not self.work.errors_are_exact,
            one_value=self.has_one_value,
            device=self.work.devices.name,
        )

    def _as_worlds(self, found: Iterator[tuple[Factors, Errors]]) -> Iterator[World]:
        with self.work.devices.in_use():
            for factors, errors in found:
                yield self._world(factors, errors)

    def _errors(self, factors: Factors, give: float) -> Errors:
        basis = Basis.of(factors[USERS])
        return self.work.measure(ITEMS, basis, basis.coordinates(factors[ITEMS])[:, None], give)[0]

    def _world(self, factors: Factors, errors: Errors) -> World:
        return World(factors, errors, self.work.data, self.work.scale, self.give)


class OneValue:
    """Exact worlds for data in which every observation has the same value, such as clicks or links.

    Such data has rank 1, so a fit says nothing about the other k - 1 directions. They are given to k groups
    of the held side. An entity's cells with a group that it has never met can then take any value, at no
    error. The groups are drawn again and again, so that each cell has many chances to be one of those.
    """

    def __init__(self, work: Workspace) -> None:
        self._work, self._value = work, float(work.data.values[0])
        data = work.data
        # A symmetric world spends two directions on each group but the last, and one on the value itself.
        self._count = (work.rank + 1) // 2 if data.is_symmetric else work.rank
        self._sides = (ITEMS,) if data.is_symmetric else (ITEMS, USERS)
        self._regroup()

    def worlds(self) -> Iterator[tuple[Factors, Errors]]:
        work, (low, high) = self._work, self._work.scale.bounds
        # Symmetric worlds are measured one by one, so they gain nothing by sharing groups.
        batch = 1 if work.data.is_symmetric else work.batch
        while True:
            for side in self._sides:
                # The arcsine law puts most values near an end of the range.
                angles = np.pi * work.random.random((batch, work.data.shape[side], self._count), np.float32)
                yield from self._measured(side, low + (high - low) * np.sin(angles) ** 2)
            self._regroup()

    def aimed(self, aims: list[Push]) -> Iterator[tuple[Factors, Errors]]:
        for side in self._sides:
            for start in range(0, len(aims), self._work.batch):
                batch = aims[start : start + self._work.batch]
                yield from self._measured(side, np.stack([self._wished(side, aim) for aim in batch]))

    def _regroup(self) -> None:
        data = self._work.data
        self._groups = [self._work.random.permutation(size) % self._count for size in data.shape]
        if data.is_symmetric:
            self._groups[ITEMS] = self._groups[USERS]

    def _wished(self, side: int, aim: Push) -> Floats:
        (low, high), size = self._work.scale.bounds, self._work.data.shape[side] * self._count
        slots = aim.rows(side).astype(np.int64) * self._count + self._groups[1 - side][aim.rows(1 - side)]
        means = np.bincount(slots, aim.changes, size) / np.bincount(slots, minlength=size).clip(1)
        wished = self._value + (np.sign(means) * (high - low) if aim.far else means)
        return wished.clip(low, high).reshape(-1, self._count).astype(np.float32)

    def _measured(self, side: int, wished: Floats) -> Iterator[tuple[Factors, Errors]]:
        """Worlds from the wished values, as (world, entity, group)."""
        work, groups = self._work, self._groups[1 - side]
        wished[:, work.data.rows(side), groups[work.data.rows(1 - side)]] = self._value
        members = np.eye(self._count, dtype=np.float32)[groups]
        if work.data.is_symmetric:
            for values in wished:
                factors = self._mirrored(members, values - self._value)
                basis = Basis.of(factors[USERS])
                yield factors, work.measure(ITEMS, basis, basis.coordinates(factors[ITEMS])[:, None], 0)[0]
            return
        basis = Basis.of(members)
        errors = work.measure(side, basis, basis.coordinates(wished.swapaxes(0, 1)), 0)
        for values, each in zip(wished, errors, strict=True):
            yield with_side((members, members), side, values), each

    def _mirrored(self, members: Floats, changes: Floats) -> Factors:
        """Of two groups, only the nodes of the later one set the cells between them."""
        order = self._work.random.permutation(self._count)
        later = np.argsort(order)[self._groups[ITEMS], None] > np.arange(self._count - 1)
        members, changes = members[:, order[:-1]], changes[:, order[:-1]] * later
        ones = np.ones((len(members), 1), np.float32)
        return np.hstack([ones, members, changes]), np.hstack([self._value * ones, changes, members])
