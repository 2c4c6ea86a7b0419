"""Running statistics of each compared cell over the worlds seen so far."""

import numpy as np

from curator.compute.graph.sample import Floats
from curator.compute.worlds.cells import Panel
from curator.compute.worlds.observations import ITEMS, USERS
from curator.compute.worlds.workspace import Workspace
from curator.compute.worlds.world import World


class Ranges:
    """Four numbers a cell, however many worlds there are."""

    def __init__(self, work: Workspace, cells: Panel) -> None:
        self._cells, self._scale, self._count = cells, work.scale, 0
        # With every cell compared, one matrix product is far cheaper than a list.
        shape = work.data.shape if cells.complete else cells.users.shape
        self._state = [np.full(shape, start, np.float32) for start in (np.inf, -np.inf, 0, 0)]

    def add(self, world: World) -> None:
        cells, bounds = self._cells, self._scale.bounds
        if cells.complete:
            values = (world.factors[USERS] @ world.factors[ITEMS].T).clip(*bounds)
        else:
            values = world.working_values(cells.users, cells.items)
        low, high, total, squares = self._state
        np.minimum(low, values, out=low)
        np.maximum(high, values, out=high)
        values -= sum(bounds) / 2
        total += values
        squares += np.square(values, out=values)
        self._count += 1

    def result(self) -> tuple[Floats, Floats, Floats]:
        """Each cell's lowest and highest value, and its variance in working units."""
        cells = self._cells
        low, high, total, squares = (
            each[cells.users, cells.items] if cells.complete else each for each in self._state
        )
        low, high = (self._scale.from_working(end).astype(np.float32) for end in (low, high))
        return low, high, squares / self._count - np.square(total / self._count)
