"""One possible world, held as two thin factors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from curator.compute.graph.sample import Floats, Ints
from curator.compute.worlds.observations import ITEMS, USERS, ObservedCells
from curator.compute.worlds.scale import WorkingScale

Factors = tuple[Floats, Floats]
CELLS_AT_ONCE = 1 << 15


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
