"""The observed cells of a matrix."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Kind, Mask

# A side's place in a shape, or in a world's pair of factors.
USERS, ITEMS = 0, 1


@dataclass(frozen=True, eq=False)
class ObservedCells:
    """Distinct cells and their values. An undirected graph has each pair in both orders."""

    kind: Kind
    shape: tuple[int, int]
    users: Ints
    items: Ints
    values: Floats

    @classmethod
    def of(
        cls, users: Ints, items: Ints, values: Floats, shape: tuple[int, int], kind: Kind = "bipartite"
    ) -> Self:
        """From distinct pairs in any order. An undirected graph gives each pair once."""
        if kind == "undirected":
            users, items, values = np.r_[users, items], np.r_[items, users], np.r_[values, values]
        order = np.argsort(np.asarray(users, np.int64) * shape[ITEMS] + items)
        rows = (np.asarray(side, np.int32)[order] for side in (users, items))
        return cls(kind, shape, next(rows), next(rows), np.asarray(values, np.float64)[order])

    def with_values(self, values: Floats) -> Self:
        return replace(self, values=values)

    @property
    def is_symmetric(self) -> bool:
        return self.kind == "undirected"

    @property
    def num_cells(self) -> int:
        return self.shape[USERS] * self.shape[ITEMS]

    @property
    def density(self) -> float:
        return len(self.values) / self.num_cells

    def rows(self, side: int) -> Ints:
        return self.items if side == ITEMS else self.users

    def degrees(self, side: int) -> Ints:
        return np.bincount(self.rows(side), minlength=self.shape[side])

    def find(self, users: Ints, items: Ints) -> Ints:
        """Each cell's place among the observations, or -1."""
        wanted = np.asarray(users, np.int64) * self.shape[ITEMS] + items
        places = np.minimum(np.searchsorted(self._keys, wanted), len(self._keys) - 1)
        return np.where(self._keys[places] == wanted, places, -1)

    def is_open(self, users: Ints, items: Ints) -> Mask:
        """Which cells could be asked for: the unobserved ones, less an entity's pair with itself."""
        unobserved = self.find(users, items) < 0
        return unobserved if self.kind == "bipartite" else unobserved & (users != items)

    @cached_property
    def _keys(self) -> Ints:
        return self.users.astype(np.int64) * self.shape[ITEMS] + self.items
