"""One side's entities and their observations, in blocks of entities that have about equally many."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from curator.compute.graph.sample import Floats, Ints
from curator.compute.worlds.devices import Devices
from curator.compute.worlds.observations import ObservedCells

# Padding a side to this many cells costs less than compiling for a second width.
ONE_WIDTH_CELLS = 1 << 20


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
        calls = []
        for width, blocks in (_compiled_blocks if devices.compiles else _tight_blocks)(degrees, entities, seats, devices.count):
            for places in blocks:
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


def _tight_blocks(
    degrees: Ints, entities: Ints, seats: Callable[[int], int], devices: int
) -> Iterator[tuple[int, Ints]]:
    """Each width, with its blocks as rows of places. Many widths mean little padding."""
    steps = np.ceil(np.log(degrees[entities].clip(8) / 8) / np.log(1.5))
    for step in np.unique(steps):
        members = np.flatnonzero(steps == step)
        width = max(int(degrees[entities[members]].max()), 1)
        yield width, _in_rows(members, _even_length(len(members), seats(width), devices))


def _compiled_blocks(
    degrees: Ints, entities: Ints, seats: Callable[[int], int], devices: int
) -> Iterator[tuple[int, Ints]]:
    """Each shape is compiled. So there are few, the same for any of a side's entities, and they are round
    numbers, which a few more observations seldom change.
    """
    narrowest = max(64, ONE_WIDTH_CELLS // len(degrees))
    steps = np.ceil(np.log(degrees.clip(narrowest) / narrowest) / np.log(16))
    for step in np.unique(steps[entities]):
        width = _rounded(int(degrees[steps == step].max()))
        length = _even_length(_rounded(int((steps == step).sum())), seats(width), devices)
        yield width, _in_rows(np.flatnonzero(steps[entities] == step), length)


def _rounded(size: int) -> int:
    """Up to three binary digits."""
    unit = 1 << max(size.bit_length() - 3, 0)
    return max(-(-size // unit) * unit, 1)


def _even_length(members: int, seats: int, devices: int) -> int:
    """Of the fewest equal blocks that have at most `seats` for each device."""
    blocks = -(-members // (seats * devices))
    return -(-members // (blocks * devices)) * devices


def _in_rows(members: Ints, length: int) -> Ints:
    return np.pad(members, (0, -len(members) % length), constant_values=-1).reshape(-1, length)
