"""The worlds' map, whose tiles each name their most disputed cell, as a picture of any size."""

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats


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
