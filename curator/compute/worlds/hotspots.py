"""Where worlds disagree: per entity, per tile of the map, and in single cells."""

import numpy as np

from curator.compute.graph.sample import Floats, Ints
from curator.compute.worlds.cells import Panel
from curator.compute.worlds.observations import ITEMS, USERS

TILES = 64
MOST_DISPUTED = 20_000


def per_entity(cells: Panel, nae: Floats, side: int, count: int) -> Floats:
    """The mean over each entity's unobserved cells, and 0 for one that has none."""
    places = cells.own[side]
    rows = cells.rows(side)[places]
    return np.bincount(rows, nae[places], count) / np.bincount(rows, minlength=count).clip(1)


def most_disputed(cells: Panel, heat: Floats, symmetric: bool) -> Ints:
    """The places of the hottest distinct cells, hottest first. Undisputed cells are left out."""
    places = np.flatnonzero((heat >= 1e-3) & (cells.users < cells.items if symmetric else True))
    if len(places) > MOST_DISPUTED:
        places = places[np.argpartition(-heat[places], MOST_DISPUTED)[:MOST_DISPUTED]]
    keys = cells.users[places].astype(np.int64) << 32 | cells.items[places]
    places = places[np.unique(keys, return_index=True)[1]]
    return places[np.argsort(-heat[places], kind="stable")]


def tiles(
    cells: Panel, nae: Floats, heat: Floats, depths: tuple[Ints, Ints], rank: int
) -> dict[str, np.ndarray]:
    """The matrix in at most `TILES` bands each way, deepest entities first, with each tile's hottest cell."""
    places = cells.parts["all"]
    users, items, heat = cells.users[places], cells.items[places], heat[places]
    tile = _bands(depths[USERS])[users] * TILES + _bands(depths[ITEMS])[items]
    counts = np.bincount(tile, minlength=TILES**2)
    filled = np.flatnonzero(counts)
    peaks, hottest = np.full(TILES**2, -np.inf, heat.dtype), np.zeros(TILES**2, np.intp)
    np.maximum.at(peaks, tile, heat)
    at_peak = np.flatnonzero(heat == peaks[tile])
    hottest[tile[at_peak]] = at_peak
    inside = (depths[USERS] >= rank)[users] & (depths[ITEMS] >= rank)[items]
    return {
        "row": filled // TILES,
        "column": filled % TILES,
        "cells": counts[filled],
        "nae": np.bincount(tile, nae[places])[filled] / counts[filled],
        "in_core": 2 * np.bincount(tile, inside)[filled] > counts[filled],
        "user": users[hottest[filled]],
        "item": items[hottest[filled]],
    }


def _bands(depths: Ints) -> Ints:
    bands = np.empty(len(depths), np.intp)
    bands[np.argsort(-depths, kind="stable")] = (
        np.arange(len(depths)) * min(TILES, len(depths)) // len(depths)
    )
    return bands
