"""The parts of the domain that results are given for, and weighted means over each."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.worlds.statistics import PARTS


@dataclass(frozen=True, eq=False)
class Parts:
    """All cells, those inside and outside the training core, and each group's.

    A group's cells are those of its members on any of `group_sides`.
    """

    inside: tuple[Mask, Mask]
    groups: dict[str, Ints]
    group_sides: tuple[int, ...]

    @property
    def names(self) -> list[tuple[str, bool]]:
        """Each part's name, and whether it is a group."""
        return [(name, False) for name in PARTS] + [(name, True) for name in self.groups]

    def members(self, cells: tuple[Ints, Ints]) -> sparse.csr_array:
        """A row for each part, with 1 under each of its cells."""
        within = self.inside[0][cells[0]] & self.inside[1][cells[1]]
        places = [np.arange(len(within)), np.flatnonzero(within), np.flatnonzero(~within)]
        for rows in self.groups.values():
            is_member = np.zeros(len(self.inside[self.group_sides[0]]), bool)
            is_member[rows] = True
            places.append(
                np.flatnonzero(np.any([is_member[cells[side]] for side in self.group_sides], axis=0))
            )
        starts = np.cumsum([0, *map(len, places)])
        return sparse.csr_array(
            (np.ones(starts[-1]), np.concatenate(places), starts), (len(places), len(within))
        )


class Means:
    """Calling it gives each part's weighted mean of values on cells, or NaN for a part with no weight."""

    def __init__(self, members: sparse.csr_array, weights: Floats) -> None:
        self._members, self._weights = members, weights
        totals = members @ weights
        self._totals = np.where(totals > 0, totals, np.nan)

    def __call__(self, values: Floats) -> Floats:
        return self._members @ (self._weights * values) / self._totals

    def standard_errors(self, values: Floats, drawn: Mask) -> Floats:
        """Of the means, where the cells in `drawn` are a random sample."""
        means, squares = self(values), np.square(self._weights) * drawn
        first, second, third = (self._members @ (squares * values**power) for power in (2, 1, 0))
        return np.sqrt((first - 2 * means * second + means**2 * third).clip(0)) / self._totals
