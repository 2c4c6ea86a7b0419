"""The matrix and the worlds' disagreement as maps, from which a picture of any size is read."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from curator.compute.graph.coverage import depths
from curator.compute.graph.memo import remembered
from curator.compute.graph.sample import SIDES, Floats, Ints, SampleGraph, Side

MAX_BINS = 512
CHUNK = 1 << 20


@dataclass(frozen=True, eq=False)
class MatrixMap:
    """Running sums over a fine grid, from which a picture of any size is read without the data."""

    edges: tuple[Floats, Floats]  # of the bins of each side, from 0 to 1
    running: Floats

    def counts(self, height: int, width: int) -> Floats:
        """The observations in each pixel. A bin that straddles pixels is shared out by area."""
        counts = self.running
        for edges, pixels in zip(self.edges, (height, width), strict=True):
            places = np.interp(np.linspace(0, 1, pixels + 1), edges, np.arange(len(edges)))
            below = np.minimum(places.astype(int), len(edges) - 2)
            part = (places - below)[:, None]
            counts = np.diff(counts[below] * (1 - part) + counts[below + 1] * part, axis=0).T
        return counts.round(6).clip(0)

    def shades(self, height: int, width: int) -> Floats:
        """The counts on a logarithmic scale: 0 is none, and 1 the most."""
        counts = self.counts(height, width)
        if not counts.any():
            return counts
        floor = min(np.quantile(counts[counts > 0], 0.3), counts.max() / 10)
        return np.log1p(counts / floor) / np.log1p(counts.max() / floor)


@remembered
def density_map(graph: SampleGraph) -> MatrixMap:
    down, across = (_bins(graph, side) for side in SIDES)
    sizes = [np.bincount(bins, minlength=1) for bins in (down, across)]
    counts = np.zeros([len(side) for side in sizes])
    for start in range(0, graph.num_observations, CHUNK):
        part = slice(start, start + CHUNK)
        cells = down.take(graph.users[part]).astype(np.int32) * len(sizes[1]) + across.take(graph.items[part])
        counts += np.bincount(cells, minlength=counts.size).reshape(counts.shape)
    counts = counts + counts.T if graph.is_undirected else counts
    first, second = (np.r_[0, side.cumsum()] / max(1, side.sum()) for side in sizes)
    running = np.pad(counts.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    return MatrixMap((first, second), running)


def _bins(graph: SampleGraph, side: Side) -> Ints:
    """Each row's bin, in the order of falling core number and then falling degree."""
    nodes = graph.nodes(side)
    order = np.argsort(-(depths(graph)[nodes].astype(np.int64) << 32 | graph.degrees[nodes]), kind="stable")
    bins = np.empty(len(order), np.int16)
    bins[order] = np.arange(len(order)) * min(len(order), MAX_BINS) // max(1, len(order))
    return bins


class Tiles:
    def __init__(self, tiles: pl.DataFrame) -> None:
        self._tiles = tiles
        self._places = tiles.select("row", "column").to_numpy().astype(int)
        self._shape = self._places.max(axis=0, initial=0) + 1

    def shades(self, height: int, width: int) -> Floats:
        grid = np.zeros(self._shape)
        grid[tuple(self._places.T)] = self._tiles["nae"]
        rows, columns = (
            ((np.arange(pixels) + 0.5) * tiles / pixels).astype(int)
            for pixels, tiles in zip((height, width), self._shape, strict=True)
        )
        return grid[np.ix_(rows, columns)].clip(0, 1)

    def cell_near(self, down: float, across: float) -> tuple[str, str] | None:
        if self._tiles.is_empty():
            return None
        nearest = abs(self._places + 0.5 - self._shape * (down, across)).sum(axis=1).argmin()
        return self._tiles.select("user", "item").row(int(nearest))
