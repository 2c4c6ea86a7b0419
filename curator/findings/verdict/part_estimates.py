"""The estimates in one part of a frame."""

from dataclasses import dataclass, replace

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.sampling.design import SampleDesign
from curator.compute.sampling.intervals import SampleMeans, sample_means, too_few


@dataclass(frozen=True, eq=False)
class ScoredCells:
    """`outputs` is by (model, cell), and NaN where a model has none. `guess` is the plain guess."""

    keys: Ints
    outputs: Floats
    guess: Floats

    def __getitem__(self, which: Mask | Ints) -> "ScoredCells":
        return ScoredCells(self.keys[which], self.outputs[:, which], self.guess[which])


@dataclass(frozen=True, eq=False)
class PartEstimates:
    """The quantities are the models and then their pairs. `lacks` is what there are too few of for intervals.

    `if_lowest` and `if_highest` are with each missing answer as low, or as high, as a quantity allows.
    """

    answers: int = 0
    people: int = 0
    means: SampleMeans | None = None
    lacks: str | None = "answers"
    is_complete: bool = False
    if_lowest: SampleMeans | None = None
    if_highest: SampleMeans | None = None


@dataclass(frozen=True, eq=False)
class PartQuantities:
    """By (asked cell, quantity): its value, and what calibration adds to it.

    `near` and `far` hold its values for each of the nearest other answers, and for each of the extreme ones.
    """

    plain: Floats
    shifts: Floats
    near: Floats
    far: Floats

    def estimate(
        self, asked: ScoredCells, truths: Floats, design: SampleDesign, as_asked: SampleDesign, is_void: Mask
    ) -> PartEstimates:
        answered = ~np.isnan(truths)
        plain, design = self.plain[answered], design[answered]
        nearest, furthest = (abs(each[:, answered] - plain).max(axis=0) for each in (self.near, self.far))
        # Where the sample shows no variation, it cannot be trusted that other answers lie near.
        is_flat = (np.ptp(plain, axis=0) == 0) | (np.ptp(truths[answered]) == 0)
        surprises = np.where(is_flat, furthest, nearest)
        means = sample_means(design, plain + self.shifts[answered], plain, surprises)
        # A quantity that none of these answers could have changed has not been measured.
        is_measured = furthest.any(axis=0) | design.is_census
        means = replace(
            means,
            estimates=np.where(is_void, np.nan, means.estimates),
            errors=np.where(is_measured, means.errors, np.nan),
        )
        ends: list[SampleMeans] = []
        if not answered.all() and np.isfinite(asked.outputs).all():
            for end in (self.far.min(axis=0), self.far.max(axis=0)):
                filled = np.where(answered[:, None], self.plain, end)
                ends.append(sample_means(as_asked, filled + self.shifts, filled, 0 * filled))
        people = len(np.unique(asked.keys[answered] >> 32))
        return PartEstimates(len(design), people, means, too_few(design), bool(answered.all()), *ends)
