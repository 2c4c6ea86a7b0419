"""Exact worlds for data in which every observation has the same value, such as clicks or links.

Such data has rank 1, so a fit says nothing about the other k - 1 directions. They are given to k groups of
the held side. An entity's cells with a group that it has never met can then take any value, at no error.
The groups are drawn again and again, so that each cell has many chances to be one of those.
"""

from collections.abc import Iterator

import numpy as np

from curator.compute.graph.sample import Floats
from curator.compute.worlds.basis import Basis
from curator.compute.worlds.moves import Push
from curator.compute.worlds.observations import ITEMS, USERS
from curator.compute.worlds.workspace import Workspace
from curator.compute.worlds.world import Errors, Factors, with_side


class OneValue:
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
