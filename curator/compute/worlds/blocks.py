"""One side's entities and their observations, in blocks of entities that have about equally many."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from curator.compute.graph.sample import Floats, Ints
from curator.compute.worlds.devices import Devices
from curator.compute.worlds.observations import ObservedCells


class Seen(NamedTuple):
    """A row per entity, so that no sum needs a scatter, whose order varies on a GPU. -1 is no partner."""

    partners: Any
    values: Any


@dataclass(frozen=True, eq=False)
class EntityBlocks:
    """A call lists its entities as places in `entities`, or -1 for an empty seat."""

    devices: Devices
    entities: Ints
    calls: list[tuple[Ints, Seen]]

    @classmethod
    def of(
        cls, data: ObservedCells, side: int, entities: Ints, seats: Callable[[int], int], devices: Devices
    ) -> "EntityBlocks":
        """`seats(width)` entities fit in a block whose rows have that width."""
        degrees = data.degrees(side)
        firsts, order = np.cumsum(degrees) - degrees, np.argsort(data.rows(side), kind="stable")
        partners, values = data.rows(1 - side)[order], data.values[order].astype(np.float32)
        # Few widths mean few compilations, and many mean little padding.
        narrowest, ratio = (64, 16) if devices.compiles else (8, 1.5)
        steps = np.ceil(np.log(degrees[entities].clip(narrowest) / narrowest) / np.log(ratio))
        calls = []
        for step in np.unique(steps):
            members = np.flatnonzero(steps == step)
            width = max(int(degrees[entities[members]].max()), 1)
            for places in _evenly(members, seats(width), devices.count):
                own, columns = entities[places, None], np.arange(width)
                real = (columns < degrees[own]) & (places[:, None] >= 0)
                slots = np.where(real, firsts[own] + columns, 0)
                calls.append(
                    (places, devices.split(Seen(np.where(real, partners[slots], -1), values[slots] * real)))
                )
        return cls(devices, entities, calls)

    def map(
        self, kernel: Callable[..., Any], shared: Any, *own: Floats, pause: Callable[[], None]
    ) -> list[Floats]:
        """Run `kernel(shared, (seen, *own))` on every block. `own` and the results have a row per entity."""

        def blocks() -> Iterator[tuple[Any, ...]]:
            for places, seen in self.calls:
                pause()
                yield (
                    seen,
                    *self.devices.split([array[places].astype(np.float32, copy=False) for array in own]),
                )

        results: list[Floats] = []
        for outputs, (places, _) in zip(self.devices.map(kernel, shared, blocks()), self.calls, strict=True):
            results = results or [np.empty((len(self.entities), *o.shape[1:]), o.dtype) for o in outputs]
            for result, output in zip(results, outputs, strict=True):
                result[places[places >= 0]] = output[places >= 0]
        return results


def _evenly(members: Ints, seats: int, devices: int) -> Ints:
    """Rows of one length, with at most `seats` for each device."""
    blocks = -(-len(members) // (seats * devices))
    length = -(-len(members) // (blocks * devices)) * devices
    return np.pad(members, (0, -len(members) % length), constant_values=-1).reshape(-1, length)
