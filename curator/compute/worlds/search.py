"""From observations to a stream of possible worlds."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from curator.compute.worlds.basis import Basis
from curator.compute.worlds.fit import best_fit
from curator.compute.worlds.moves import Push
from curator.compute.worlds.observations import ITEMS, USERS
from curator.compute.worlds.one_value import OneValue
from curator.compute.worlds.run_result import Quality
from curator.compute.worlds.symmetric import Symmetric
from curator.compute.worlds.tolerances import Tolerances
from curator.compute.worlds.two_sided import MOST_PER_ENTITY, TwoSided
from curator.compute.worlds.workspace import Workspace
from curator.compute.worlds.world import Errors, Factors, World

# When no world meets the rank tolerance, worlds stay within this many times the best fit's error.
NEAR_BEST = 1.05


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
