"""What a kernel is given: the side that is held still, and the moving side's entities in blocks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from curator.compute.graph.sample import Floats, Ints
from curator.compute.worlds.devices import Devices
from curator.compute.worlds.world import ObservedCells


class Held(NamedTuple):
    """The held side, for a kernel. The value range is enforced on `anchors`, each with its weight.

    `vectors` ends in a row of zeros, for the partner -1. `weighted` is the anchors times their weights.
    """

    vectors: Any
    anchors: Any
    weights: Any
    weighted: Any
    bounds: Any

    def strip(self, place: Any) -> "Held":
        return self._replace(
            anchors=self.anchors[place], weights=self.weights[place], weighted=self.weighted[place]
        )

    def in_strips(self, length: int) -> "Held":
        """The anchors in strips of at most this length, filled up with some that weigh nothing."""
        count = -(-len(self.anchors) // length)

        def cut(rows: Floats) -> Floats:
            filler = np.zeros((-len(rows) % count, *rows.shape[1:]), np.float32)
            return np.concatenate([rows, filler]).reshape(count, -1, *rows.shape[1:])

        return Held(self.vectors, cut(self.anchors), cut(self.weights), cut(self.weighted), self.bounds)


@dataclass(frozen=True, eq=False)
class Basis:
    """A factor as `vectors @ triangle`, where the vectors' columns are orthogonal with mean square 1.

    In these coordinates the length of an entity's move is the root mean square change of its cells.
    """

    vectors: Floats
    triangle: Floats

    @classmethod
    def of(cls, factor: Floats) -> "Basis":
        orthonormal, triangle = _qr(factor.astype(np.float64))
        root = np.sqrt(len(factor))
        return cls((orthonormal * root).astype(np.float32), triangle / root)

    def coordinates(self, factor: Floats) -> Floats:
        """The other side's factor, in this basis."""
        return (factor @ self.triangle.T).astype(np.float32)

    def factor(self, coordinates: Floats) -> Floats:
        """The way back from `coordinates`."""
        return (coordinates @ np.linalg.pinv(self.triangle, 1e-9).T).astype(np.float32)

    def held(self, bounds: tuple[float, float], anchors: int, random: np.random.Generator) -> Held:
        """With at most `anchors` rows. A sample leans to long rows, which leave the range first."""
        count = len(self.vectors)
        rows, weights = np.arange(count), np.full(count, 1 / count)
        if count > anchors:
            leverage = np.square(self.vectors, dtype=np.float64).sum(axis=1)
            chances = (weights + leverage / leverage.sum()) / 2
            marks = (np.arange(anchors) + random.random()) / anchors
            rows = np.minimum(np.searchsorted(np.cumsum(chances), marks), count - 1)
            weights = 1 / (count * anchors * chances[rows])
        padded, chosen = np.pad(self.vectors, ((0, 1), (0, 0))), self.vectors[rows]
        weighted = np.float32(chosen * weights[:, None])
        return Held(padded, chosen, weights.astype(np.float32), weighted, np.array(bounds, np.float32))


def _qr(factor: Floats) -> tuple[Floats, Floats]:
    """Through the Gram matrix, which is several times as fast, unless the columns are nearly dependent."""
    sizes = np.linalg.eigvalsh(gram := factor.T @ factor)
    if sizes[0] <= 1e-9 * sizes[-1]:
        return np.linalg.qr(factor)
    triangle = np.linalg.cholesky(gram).T
    return factor @ np.linalg.inv(triangle), triangle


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
        for width, blocks in (_compiled_blocks if devices.compiles else _tight_blocks)(
            degrees, entities, seats, devices.count
        ):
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
