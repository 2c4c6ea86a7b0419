"""What a draw must respect, whichever way it falls."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from curator.compute.graph.sample import Floats, Ints

UNLIMITED = 2**31 - 1


@dataclass(frozen=True, eq=False)
class DrawSide:
    """`rows` is each cell's user, or each cell's item. The other arrays and the groups are by row."""

    rows: Ints
    caps: Ints | Floats
    prices: Ints
    groups: tuple[Ints, ...] = ()

    @cached_property
    def cells(self) -> Ints:
        return np.bincount(self.rows, minlength=len(self.caps))

    @cached_property
    def is_capped(self) -> bool:
        return bool((self.caps < self.cells).any())

    @cached_property
    def has_one_price(self) -> bool:
        return not np.ptp(self.prices[self.cells > 0])

    @cached_property
    def first_groups(self) -> Ints:
        """Of a row in several groups, the smallest."""
        first = np.zeros(len(self.caps), np.int64)
        for number, members in enumerate(sorted(self.groups, key=len, reverse=True)):
            first[members] = number
        return first

    def loads(self, chances: Floats) -> Floats:
        return np.bincount(self.rows, chances, len(self.caps)).astype(float)

    def order(self, random: np.random.Generator) -> Ints:
        """The rows with like ones side by side, so that the draw gives each run of them its due."""
        return np.lexsort((random.random(len(self.caps)), self.prices, self.first_groups))

    @property
    def price_steps(self) -> int:
        """The sum of the changes in price along `order`."""
        order = np.lexsort((self.prices, self.first_groups))
        return int(abs(np.diff(self.prices[order[self.cells[order] > 0]], prepend=0)).sum())


@dataclass(frozen=True, eq=False)
class DrawLimits:
    """The cells are sorted by user. Each group of either side is to have `least` tasks."""

    users: DrawSide
    items: DrawSide
    least: int = 0

    @property
    def sides(self) -> tuple[DrawSide, DrawSide]:
        return self.users, self.items

    @cached_property
    def costs(self) -> Floats:
        return (self.users.prices[self.users.rows] + self.items.prices[self.items.rows]).astype(float)

    @property
    def has_one_price(self) -> bool:
        return self.users.has_one_price and self.items.has_one_price

    @property
    def binds_items(self) -> bool:
        return self.items.is_capped or not self.items.has_one_price or bool(self.items.groups)

    @property
    def slack(self) -> int:
        """A draw's cost strays from its mean by less than this.

        Any run of rows in their order gets its expected number of tasks to within one, or within two when
        both sides are balanced.
        """
        return (
            0 if self.has_one_price else (1 + self.binds_items) * sum(side.price_steps for side in self.sides)
        )

    def spendable(self, budget: float) -> float:
        """The most that a draw may cost on average, if it must never cost more than the budget."""
        if self.costs.sum() <= budget:
            return budget
        return budget - (budget % self.costs[0] if self.has_one_price else self.slack)
