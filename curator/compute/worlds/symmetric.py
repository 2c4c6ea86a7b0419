"""Worlds of an undirected graph. A node's move changes its row and its column, so each is symmetric."""

from collections.abc import Iterator

import numpy as np

from curator.compute.graph.sample import Floats, Mask
from curator.compute.worlds.basis import Basis
from curator.compute.worlds.moves import Mover, Push
from curator.compute.worlds.observations import ITEMS, USERS
from curator.compute.worlds.tolerances import Tolerances
from curator.compute.worlds.two_sided import MOST_PER_ENTITY
from curator.compute.worlds.workspace import Workspace
from curator.compute.worlds.world import Errors, Factors

ATTEMPTS = 16


class Symmetric:
    """Two linked nodes never move in one world, which would spoil their link's fit."""

    def __init__(self, work: Workspace, fit: Factors, best: Errors, limits: Tolerances, give: float) -> None:
        self._work, self._fit, self._best, self._limits, self._give = work, fit, best, limits, give
        self._mover = Mover(work, ITEMS, fit, limits.rank)
        self._basis = Basis.of(fit[USERS])
        self._signs = np.sign((fit[USERS] * fit[ITEMS]).sum(axis=0))
        spare = max(limits.rank - best.distance, 0.0)
        self._allowance = min(0.4 * spare / (self._mover.share or 1), MOST_PER_ENTITY * limits.rank)
        # Cells between two moved nodes may leave the range. Fewer nodes and shorter moves mend that.
        self._boldness = 1.0

    def worlds(self) -> Iterator[tuple[Factors, Errors]]:
        while True:
            yield from self._batch(None)

    def aimed(self, aims: list[Push]) -> Iterator[tuple[Factors, Errors]]:
        for start in range(0, len(aims), self._work.batch):
            yield from self._batch(aims[start : start + self._work.batch])

    def _batch(self, aims: list[Push] | None) -> Iterator[tuple[Factors, Errors]]:
        changes = self._basis.factor(self._mover.steps(self._fit, self._basis, self._allowance, aims))
        for world in range(changes.shape[1]):
            yield self._admitted(changes[:, world])

    def _admitted(self, changes: Floats) -> tuple[Factors, Errors]:
        work, unlinked = self._work, self._unlinked()
        lots = work.random.random(len(unlinked))
        self._boldness = min(1.0, 1.1 * self._boldness)
        for _ in range(ATTEMPTS if self._mover.share else 0):
            sizes = np.float32(self._boldness**0.25) * (unlinked & (lots < self._boldness))
            nodes = self._mover.moved(self._fit[ITEMS], changes * sizes[:, None])
            factors = nodes * self._signs, nodes
            basis = Basis.of(factors[USERS])
            (errors,) = work.measure(ITEMS, basis, basis.coordinates(nodes)[:, None], self._give)
            if self._limits.admit(errors):
                return factors, errors
            self._boldness *= 0.7
        return self._fit, self._best

    def _unlinked(self) -> Mask:
        """A random maximal set of movers with no link among them, by Luby's rounds."""
        data, movers = self._work.data, self._mover.entities
        lots = self._work.random.random(data.shape[ITEMS])
        undecided, chosen = np.zeros((2, data.shape[ITEMS]), bool)
        undecided[movers] = True
        while undecided.any():
            beaten = undecided[data.items] & (lots[data.items] > lots[data.users])
            winners = undecided.copy()
            winners[data.users[beaten]] = False
            chosen |= winners
            undecided &= ~winners
            undecided[data.users[winners[data.items]]] = False
        return chosen[movers]
