"""Distributions of the normalised absolute error (NAE): a difference between worlds, over the value range."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from curator.compute.graph.sample import Floats, Ints

STEPS = 100
# Pairwise differences are kept as whole numbers of this many parts of the range.
GRAIN = 10_000
Z_95 = 1.96

Interval = tuple[float, float]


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
            _pair(np.quantile(nae, [0.5 - margin, 0.5 + margin])) if sampled else None,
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
    return _pair((values.mean() + np.array([-margin, margin])).clip(0, 1))


def _pair(ends: Floats) -> Interval:
    return float(ends[0]), float(ends[1])
