"""The observed cells, the units in which worlds have low rank, and one world as two thin factors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Kind, Mask
from curator.errors import InputError

# A side's place in a shape, or in a world's pair of factors.
USERS, ITEMS = 0, 1

# The paper's tolerances are for ratings from 1 to 5, so all work is done on a range this wide.
WIDTH = 4.0
# The logit of 0 or 1 is infinite. Values that reach them are drawn in by this share at each end.
MARGIN = 0.05

Factors = tuple[Floats, Floats]
CELLS_AT_ONCE = 1 << 15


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


@dataclass(frozen=True)
class WorkingScale:
    """The values run from `low` to `high`. Working units are the link's, stretched to a range of `WIDTH`.

    They are never shifted, because adding a constant changes a matrix's rank.
    """

    low: float
    high: float
    link: str = "identity"

    @classmethod
    def of(
        cls, values: Floats, link: str = "identity", value_range: tuple[float, float] | None = None
    ) -> Self:
        least, most = float(values.min()), float(values.max())
        if value_range is None:
            # One value everywhere says only that something was seen, and the alternative is 0.
            value_range = (least, most) if least < most else (min(least, 0.0), max(most, 0.0))
            value_range = value_range if value_range != (0, 0) else (0.0, 1.0)
        low, high = value_range
        if least < low or most > high:
            raise InputError(
                f"The values run from {least:g} to {most:g}, past the range {low:g} to {high:g}.",
                "Widen --value-range, or leave it out.",
            )
        if link == "log" and low < 0:
            raise InputError(
                f"--link log is for counts, and the values go down to {low:g}.", "Use --link logit, or none."
            )
        return cls(float(low), float(high), link)

    @property
    def stretch(self) -> float:
        return WIDTH / float(self._linked(self.high) - self._linked(self.low))

    @property
    def bounds(self) -> tuple[float, float]:
        return float(self.to_working(self.low)), float(self.to_working(self.high))

    def to_working(self, values: Any) -> Floats:
        return self._linked(np.asarray(values, np.float64)) * self.stretch

    def from_working(self, working: Floats) -> Floats:
        linked = np.clip(np.asarray(working, np.float64), *self.bounds) / self.stretch
        if self.link == "logit":
            offset, width = self._unit_interval
            linked = offset + width / (1 + np.exp(-linked))
        elif self.link == "log":
            linked = np.exp(linked) - (self.low == 0)
        return np.clip(linked, self.low, self.high)

    def _linked(self, values: Any) -> Any:
        if self.link == "logit":
            offset, width = self._unit_interval
            share = (values - offset) / width
            return np.log(share / (1 - share))
        return np.log(values + (self.low == 0)) if self.link == "log" else values

    @property
    def _unit_interval(self) -> tuple[float, float]:
        """The start and width of the values that the logit reads as 0 to 1."""
        if self.low > 0 and self.high < 1:
            return 0.0, 1.0
        width = (self.high - self.low) / (1 - 2 * MARGIN)
        return self.low - MARGIN * width, width


def with_side(factors: Factors, side: int, factor: Floats) -> Factors:
    return (factor, factors[ITEMS]) if side == USERS else (factors[USERS], factor)


def products(factors: Factors, users: Ints, items: Ints) -> Floats:
    """The factors' product on some cells."""
    if len(factors[USERS]) * len(factors[ITEMS]) <= 8 * len(users):
        return (factors[USERS] @ factors[ITEMS].T)[users, items]
    found = np.empty(len(users), np.float32)
    for start in range(0, len(users), CELLS_AT_ONCE):
        part = slice(start, start + CELLS_AT_ONCE)
        left, right = factors[USERS].take(users[part], 0), factors[ITEMS].take(items[part], 0)
        found[part] = np.einsum("ck,ck->c", left, right)
    return found


@dataclass(frozen=True)
class Errors:
    """Mean squares in working units. The two gaps, each a mean over all cells, sum to `distance`."""

    fit: float
    observed_gap: float
    unobserved_gap: float
    in_span: float

    @property
    def distance(self) -> float:
        """From the world to the product of its factors."""
        return self.observed_gap + self.unobserved_gap

    @property
    def rank(self) -> float:
        """From the world to its projection on the held factor's span: at least its true rank error."""
        return max(self.distance - self.in_span, 0.0)


@dataclass(frozen=True, eq=False)
class World:
    """The factors' product, clipped. An observed cell leaves its value by the share `give` of the way."""

    factors: Factors
    errors: Errors
    data: ObservedCells
    scale: WorkingScale
    give: float

    def working_values(self, users: Ints, items: Ints) -> Floats:
        """The clipped product, which is the world itself on unobserved cells."""
        return products(self.factors, users, items).clip(*self.scale.bounds)

    def yielded(self, clipped: Floats, places: Ints | slice) -> Floats:
        """The world on the observations at `places`, given the clipped product there."""
        observed = self.data.values[places]
        return observed + self.give * (clipped - observed)

    def strips(self) -> Iterator[Floats]:
        """The whole matrix in the data's units, some rows at a time."""
        data, height = self.data, max(1, (1 << 21) // self.data.shape[ITEMS])
        for top in range(0, data.shape[USERS], height):
            strip = self.factors[USERS][top : top + height] @ self.factors[ITEMS].T
            strip = strip.clip(*self.scale.bounds).astype(np.float64)
            places = slice(*np.searchsorted(data.users, [top, top + height]))
            cells = data.users[places] - top, data.items[places]
            strip[cells] = self.yielded(strip[cells], places)
            yield self.scale.from_working(strip).astype(np.float32)
