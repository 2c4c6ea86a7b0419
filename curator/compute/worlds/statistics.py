"""How far worlds disagree: the cells that are compared, their ranges, curves, pairs and hot spots."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.workspace import Workspace
from curator.compute.worlds.world import ITEMS, USERS, ObservedCells, World
from curator.errors import InputError

PARTS = ("all", "inside", "outside")
# Running statistics, indices and the copies that a summary makes.
BYTES_PER_CELL = 96
SAMPLE = 200_000
CELLS_PER_ENTITY = 32

STEPS = 100
# Pairwise differences are kept as whole numbers of this many parts of the range.
GRAIN = 10_000
Z_95 = 1.96
Interval = tuple[float, float]

MOST_PAIRS = 100
PANEL = {"all": 20_000, "inside": 4_000, "outside": 4_000}
LIVE_CELLS = 2_000

TILES = 64
MOST_DISPUTED = 20_000


@dataclass(frozen=True, eq=False)
class Panel:
    """`parts` holds places in the lists: a uniform sample, or the whole, of each of `PARTS`.

    `own[side]` are the places that give each entity of that side a uniform sample of its own cells.
    """

    users: Ints
    items: Ints
    parts: dict[str, Ints]
    own: tuple[Ints, Ints]
    complete: bool

    @classmethod
    def chosen(cls, data: ObservedCells, inside: tuple[Mask, Mask], settings: Settings) -> Self:
        room = settings.budget // BYTES_PER_CELL
        if settings.cells is not None and min(4 * settings.cells, data.num_cells) > room:
            raise InputError(
                f"{settings.cells:,} cells do not fit in {settings.memory:,} MB.",
                f"Give --cells {room // 4} or fewer, or raise --memory.",
            )
        if data.num_cells <= min(room, settings.cells or room):
            return cls._every(data, inside)
        return cls._sampled(data, inside, settings.cells or min(SAMPLE, room // 4), room, settings.seed)

    def rows(self, side: int) -> Ints:
        return self.items if side == ITEMS else self.users

    @classmethod
    def _every(cls, data: ObservedCells, inside: tuple[Mask, Mask]) -> Self:
        is_open = np.ones(data.shape, bool)
        is_open[data.users, data.items] = False
        if data.kind != "bipartite":
            np.fill_diagonal(is_open, False)
        users, items = (rows.astype(np.int32) for rows in np.nonzero(is_open))
        within, every = np.outer(*inside)[is_open], np.arange(len(users), dtype=np.int32)
        parts = dict(zip(PARTS, (every, every[within], every[~within]), strict=True))
        return cls(users, items, parts, (every, every), complete=True)

    @classmethod
    def _sampled(
        cls, data: ObservedCells, inside: tuple[Mask, Mask], size: int, room: int, seed: int
    ) -> Self:
        random = np.random.default_rng([seed, 1])
        users, items = (np.arange(count, dtype=np.int32) for count in data.shape)
        core_users, core_items = users[inside[USERS]], items[inside[ITEMS]]
        outside = [(users[~inside[USERS]], items), (core_users, items[~inside[ITEMS]])]
        each = min(max(room // 2 // sum(data.shape), 1), CELLS_PER_ENTITY)
        strata = [
            _draw(data, [(users, items)], size, random),
            _draw(data, [(core_users, core_items)], size // 4, random),
            _draw(data, outside, size // 4, random),
            _open(data, users.repeat(each), random.choice(items, each * len(users))),
            _open(data, random.choice(users, each * len(items)), items.repeat(each)),
        ]
        listed = np.hstack(strata)
        places = np.split(np.arange(listed.shape[1], dtype=np.int32), np.cumsum([s.shape[1] for s in strata]))
        own = np.r_[places[0], places[3]], np.r_[places[0], places[4]]
        return cls(listed[USERS], listed[ITEMS], dict(zip(PARTS, places, strict=False)), own, complete=False)


def _draw(
    data: ObservedCells, blocks: list[tuple[Ints, Ints]], size: int, random: np.random.Generator
) -> Ints:
    """Up to `size` open cells, drawn uniformly and with replacement from the blocks of users and items."""
    areas = np.array([len(users) * len(items) for users, items in blocks], np.float64)
    drawn = np.empty((2, 0), np.int32)
    for _ in range(50 if areas.sum() else 0):
        counts = random.multinomial(size, areas / areas.sum())
        tried = np.hstack(
            [[random.choice(rows, n) for rows in block] for block, n in zip(blocks, counts, strict=True)]
        )
        drawn = np.hstack([drawn, _open(data, *random.permutation(tried, axis=1))])
        if drawn.shape[1] >= size:
            break
    return drawn[:, :size]


def _open(data: ObservedCells, users: Ints, items: Ints) -> Ints:
    return np.stack([users, items])[:, data.is_open(users, items)]


@dataclass(frozen=True)
class Distribution:
    """`curve[i]` is the share with an NAE of at most i / 100, and `area`, the area over it, is the mean NAE.

    The 95% intervals are for the sampling of cells, and are None when every cell was used.
    """

    cells: int
    median: float
    area: float
    curve: tuple[float, ...]
    median_interval: Interval | None
    area_interval: Interval | None

    @classmethod
    def of_cells(cls, nae: Floats, sampled: bool) -> Self:
        counts = np.bincount(np.ceil(nae * STEPS - 1e-3).astype(np.intp), minlength=STEPS + 1)
        margin = min(0.5, Z_95 * 0.5 / np.sqrt(len(nae)))
        return cls(
            len(nae),
            float(np.median(nae)),
            float(nae.mean(dtype=np.float64)),
            _curve(counts),
            _ends(np.quantile(nae, [0.5 - margin, 0.5 + margin])) if sampled else None,
            _around_mean(nae) if sampled else None,
        )

    @classmethod
    def of_pairs(cls, differences: Ints, sampled: bool) -> Self:
        """Pooled over pairs of worlds, from their differences in `GRAIN` as (pair, cell)."""
        counts = sum(
            (np.bincount(row, minlength=GRAIN + 1) for row in differences), np.zeros(GRAIN + 1, np.intp)
        )
        shares = np.cumsum(counts) / counts.sum()
        margin = min(0.5, Z_95 * 0.5 / np.sqrt(differences.shape[1]))
        low, median, high = np.searchsorted(shares, [0.5 - margin, 0.5, 0.5 + margin]) / GRAIN
        return cls(
            differences.shape[1],
            float(median),
            float(counts @ np.arange(GRAIN + 1) / GRAIN / counts.sum()),
            _curve(np.r_[counts[0], counts[1:].reshape(STEPS, -1).sum(axis=1)]),
            (float(low), float(high)) if sampled else None,
            _around_mean(differences.mean(axis=0) / GRAIN) if sampled else None,
        )


def _curve(counts: Ints) -> tuple[float, ...]:
    return tuple((np.cumsum(counts) / counts.sum()).round(5).tolist())


def _around_mean(values: Floats) -> Interval:
    if len(values) < 2:
        return 0.0, 1.0
    margin = Z_95 * values.std(ddof=1) / np.sqrt(len(values))
    return _ends((values.mean() + np.array([-margin, margin])).clip(0, 1))


def _ends(ends: Floats) -> Interval:
    return float(ends[0]), float(ends[1])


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


class WorldPairs:
    """Each of the first worlds is paired with an earlier one at random. `parts` holds places in the panel."""

    def __init__(self, cells: Panel, settings: Settings, batch: int) -> None:
        self._batch = batch
        self._random = np.random.default_rng([settings.seed, 2])
        chosen = [
            self._random.choice(places, min(len(places), PANEL[part]), replace=False)
            for part, places in cells.parts.items()
        ]
        panel = np.concatenate(chosen)
        self.users, self.items = cells.users[panel], cells.items[panel]
        places = np.split(np.arange(len(panel)), np.cumsum([len(each) for each in chosen]))
        self.parts = dict(zip(cells.parts, places, strict=False))
        self._values: list[Floats] = []
        self._differences = np.empty((MOST_PAIRS, len(panel)), np.uint16)
        self._low, self._high = np.ones(len(panel)), np.zeros(len(panel))

    @property
    def differences(self) -> Ints:
        """In `GRAIN`, as (pair, cell)."""
        return self._differences[: len(self._values) - 1].view(np.int16)

    def add(self, world: World) -> None:
        scale = world.scale
        values = scale.from_working(world.working_values(self.users, self.items))
        values = ((values - scale.low) / (scale.high - scale.low)).astype(np.float32)
        self._low, self._high = np.minimum(self._low, values), np.maximum(self._high, values)
        if 0 < len(self._values) <= MOST_PAIRS:
            # The worlds of one batch share a side, so a partner comes from an earlier batch if there is one.
            count = len(self._values)
            other = self._values[self._random.integers(count - count % self._batch or count)]
            self._differences[len(self._values) - 1] = np.rint(GRAIN * abs(values - other))
        if len(self._values) <= MOST_PAIRS:
            self._values.append(values)

    def figures(self) -> dict[str, object]:
        """The curves so far, for a progress report."""
        parts = {part: places[:LIVE_CELLS] for part, places in self.parts.items() if len(places)}
        worst = {part: Distribution.of_cells((self._high - self._low)[p], False) for part, p in parts.items()}
        latest = self.differences[-20:]
        return {
            "median_max_nae": worst["all"].median if worst else 0.0,
            "curves": {
                "max": {part: list(each.curve) for part, each in worst.items()},
                "pairwise": {
                    part: list(Distribution.of_pairs(latest[:, p], False).curve) for part, p in parts.items()
                },
            },
        }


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
