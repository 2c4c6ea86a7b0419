"""The side that is held still while the other moves."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from curator.compute.graph.sample import Floats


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
