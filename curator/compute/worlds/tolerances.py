"""How far a world may stray from the observations and from rank k."""

import math
from dataclasses import dataclass
from typing import Self

from curator.compute.worlds.settings import Settings
from curator.compute.worlds.world import Errors

# Worlds may have this many times the best fit's own error. More would invent disagreement on clean data.
LEEWAY = 2.5


@dataclass(frozen=True)
class Tolerances:
    """Mean squared errors in working units."""

    fit: float
    rank: float

    @classmethod
    def following(cls, best: Errors, density: float, settings: Settings, stretch: float) -> Self:
        """From the errors of the best fit with its observed cells pinned, unless the curator set them."""

        def choose(asked: float | None, own: float, floor: float, ceiling: float) -> float:
            return min(max(LEEWAY * own, floor), ceiling) if asked is None else asked * stretch**2

        return cls(
            choose(settings.fit_tolerance, best.observed_gap / density, FLOOR.fit, CEILING.fit),
            choose(settings.rank_tolerance, best.rank, FLOOR.rank, CEILING.rank),
        )

    def give(self, best: Errors, density: float) -> float:
        """The share of its misfit that an observed cell yields. None, while the rank tolerance has room."""
        if 1.25 * best.rank <= self.rank or not best.observed_gap:
            return 0.0
        return min(1.0, math.sqrt(0.8 * self.fit * density / best.observed_gap))

    def admit(self, errors: Errors) -> bool:
        return errors.fit <= self.fit and errors.rank <= self.rank


# The paper's tolerances, and a hundredth of them.
CEILING = Tolerances(fit=1e-3, rank=1e-2)
FLOOR = Tolerances(fit=1e-5, rank=1e-4)
