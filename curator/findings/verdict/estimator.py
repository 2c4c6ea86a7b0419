"""Each model's measure, and the differences between models, in each part of the frame."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import ndtri

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.sampling import FEWEST_ANSWERS
from curator.compute.sampling.design import SampleDesign
from curator.compute.sampling.estimates import (
    FEWEST_TO_CALIBRATE,
    FOLDS,
    Calibration,
    HeavyTail,
    SampleMeans,
    sample_means,
    too_few,
)
from curator.compute.sampling.races import MOST_PAIRED, Classifiers, pairs_of
from curator.data.predictions.cells import cells_of
from curator.data.predictions.measures import Measure
from curator.findings.risk.parts import Parts

# A risk gets no interval if the tail alone gives it a margin of this share of itself.
_WILD = 0.5
# By how many times the variance may grow through skipped items before calibration is given up.
_CLUSTERED = 3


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
    """The quantities are the models and then the `pairs`. `lacks` is what there are too few of for intervals.

    `if_lowest` and `if_highest` are with each missing answer as low, or as high, as a quantity allows.
    `is_wild` says that a heavy tail has left some model's measure with no interval.
    """

    answers: int = 0
    people: int = 0
    means: SampleMeans | None = None
    pairs: Ints = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    lacks: str | None = "answers"
    is_complete: bool = False
    is_wild: bool = False
    if_lowest: SampleMeans | None = None
    if_highest: SampleMeans | None = None


@dataclass(frozen=True, eq=False)
class _Part:
    """The asked cells of one part. `factors` turn each model's mean over cells into its measure."""

    measure: Measure
    asked: ScoredCells
    truths: Floats
    shifts: Floats  # what calibration adds to each loss
    factors: Floats
    pairs: Ints

    def __getitem__(self, which: Mask) -> "_Part":
        return replace(self, asked=self.asked[which], truths=self.truths[which], shifts=self.shifts[which])

    def quantities(self, by_model: Floats) -> Floats:
        by_model = by_model * np.nan_to_num(self.factors)
        return np.hstack([by_model, by_model[:, self.pairs[:, 0]] - by_model[:, self.pairs[:, 1]]])

    def given(self, truths: Floats | float) -> Floats:
        """By (cell, quantity), if these were the answers."""
        return self.quantities(self.measure.of(truths, self.asked.outputs).T)

    def span(self, answers: Callable[[Floats], list[Floats | float]]) -> Floats:
        """The least and the greatest that some answers give, which are picked by a quantity's own outputs."""
        outputs, factors, ends = self.asked.outputs, np.nan_to_num(self.factors), []
        for models in (np.arange(len(factors))[None], self.pairs.T):
            own, signed = outputs[models], factors[models] * np.array([[1], [-1]])[: len(models)]
            given = np.array(
                [(signed[..., None] * self.measure.of(each, own)).sum(axis=0) for each in answers(own)]
            )
            ends.append([given.min(axis=0).T, given.max(axis=0).T])
        return np.concatenate(ends, axis=2)

    def either(self, by_model: Floats) -> Floats:
        """For each quantity, the greatest among its models."""
        return np.r_[by_model, by_model[self.pairs].max(axis=1)]


class Estimator:
    """What is known of a frame before any answer. One of these serves any number of samples from that frame.

    `candidates`, each standing for so many cells, make calibration possible. Only `trusted` models serve it
    as anchors. `factors` are by (part, model). `tail` is that of the training data's values, if it is heavy.
    """

    def __init__(
        self,
        measure: Measure,
        parts: Parts,
        trusted: Mask,
        candidates: ScoredCells | None = None,
        stands_for: Floats | None = None,
        factors: Floats | None = None,
        tail: HeavyTail | None = None,
    ) -> None:
        self._measure, self._parts, self._trusted, self._tail = measure, parts, trusted, tail
        self._factors = np.ones((len(parts.names), len(trusted))) if factors is None else factors
        self._anchored_means: Floats | None = None
        if candidates is not None:
            members = parts.members(cells_of(candidates.keys)).multiply(stands_for).tocsr()
            anchors = self._anchors(candidates)
            totals = [[members @ measure.of(anchor, own) for anchor in anchors] for own in candidates.outputs]
            sizes = members.sum(axis=1)
            self._anchored_means = (
                np.transpose(totals, (2, 0, 1)) / np.where(sizes > 0, sizes, np.nan)[:, None, None]
            )

    def estimate(
        self, asked: ScoredCells, truths: Floats, design: SampleDesign, as_asked: SampleDesign
    ) -> list[PartEstimates]:
        answered = ~np.isnan(truths)
        anchored, calibration, folds = self._calibrated(asked, truths, design)
        members, found = self._parts.members(cells_of(asked.keys)), []
        for number, factors in enumerate(self._factors):
            cells = members.indices[members.indptr[number] : members.indptr[number + 1]]
            if not answered[cells].any():
                found.append(PartEstimates())
                continue
            shifts: Floats = np.zeros((len(cells), len(factors)))
            means = self._anchored_means
            if calibration and means is not None and np.isfinite(means[number]).all():
                shifts = calibration.guess(means[number] - anchored[cells], folds[cells])
            part = _Part(self._measure, asked[cells], truths[cells], shifts, factors, pairs_of(1))
            part = replace(part, pairs=self._pairs(part, design[cells]))
            found.append(self._of_part(part, design[cells], as_asked[cells]))
        return found

    def _anchors(self, cells: ScoredCells) -> list[Floats | float]:
        """Of many models only their median serves, so that the work grows no faster than they do."""
        trusted = np.flatnonzero(self._trusted)
        if len(trusted) <= MOST_PAIRED:
            return self._measure.anchors(cells.outputs[trusted], cells.guess)
        some = np.sort(cells.outputs[trusted[:: 1 + len(trusted) // 32]], axis=0)
        return self._measure.anchors(some[None, len(some) // 2], cells.guess)

    def _pairs(self, part: _Part, design: SampleDesign) -> Ints:
        if self._measure.loss.judges == "answers":
            return part.pairs
        heard = ~np.isnan(part.truths)
        totals = design.weights[heard] @ (part.given(part.truths) + part.quantities(part.shifts))[heard]
        merits = totals if self._measure.higher_is_better else -totals
        return pairs_of(len(merits), int(np.where(self._trusted, merits, -np.inf).argmax()))

    def _calibrated(
        self, asked: ScoredCells, truths: Floats, design: SampleDesign
    ) -> tuple[Floats, Calibration | None, Ints]:
        """The folds' differences would add more error than the guess removes near a census, and where the
        error is that of a few items that were skipped whole."""
        measure, answered = self._measure, ~np.isnan(truths)
        folds = np.random.default_rng(0).permutation(len(truths))[np.argsort(np.argsort(asked.keys))] % FOLDS
        if self._anchored_means is None or answered.sum() < FEWEST_TO_CALIBRATE:
            return np.zeros(0), None, folds
        is_dense = np.average(design.chances * design.response, weights=design.weights) > 0.5
        per_item = answered.sum() / len(np.unique(design.items[answered]))
        if is_dense or (1 - design.item_presence) * (per_item - 1) > _CLUSTERED:
            return np.zeros(0), None, folds
        anchors = self._anchors(asked)
        anchored = np.array([measure.of(anchor, asked.outputs) for anchor in anchors]).T
        losses = measure.of(truths, asked.outputs).T
        fitted = Calibration.fit(
            losses[answered], anchored[answered], design.weights[answered], folds[answered]
        )
        return anchored, fitted, folds

    def _of_part(self, part: _Part, design: SampleDesign, as_asked: SampleDesign) -> PartEstimates:
        measure, answered = self._measure, ~np.isnan(part.truths)
        heard, design = part[answered], design[answered]
        plain, far = heard.given(heard.truths), part.span(measure.extremes)
        near = heard.span(lambda own: measure.neighbours(heard.truths, own))
        nearest, furthest = (abs(each - plain).max(axis=0) for each in (near, far[:, answered]))
        # Where the sample shows no variation, it cannot be trusted that other answers lie near.
        is_flat = (np.ptp(plain, axis=0) == 0) | (np.ptp(heard.truths) == 0)
        spreads, is_wild = self._tails(heard, design)
        means = sample_means(
            design,
            plain + heard.quantities(heard.shifts),
            plain,
            np.where(is_flat, furthest, nearest),
            spreads,
        )
        # A quantity that none of these answers could have changed has not been measured.
        is_measured = (furthest.any(axis=0) | design.is_census) & ~is_wild
        means = replace(
            means,
            # A model with no list in this part has no measure there.
            estimates=np.where(np.isnan(part.either(part.factors)), np.nan, means.estimates),
            errors=np.where(is_measured, means.errors, np.nan),
        )
        ends: list[SampleMeans] = []
        if not answered.all() and np.isfinite(part.asked.outputs).all():
            for filled in np.where(answered[:, None], part.given(part.truths), far):
                ends.append(sample_means(as_asked, filled + part.quantities(part.shifts), filled))
        people, lacks = len(np.unique(heard.asked.keys >> 32)), too_few(design)
        is_complete, has_wild = bool(answered.all()), bool(is_wild.any() and not lacks)
        return PartEstimates(len(design), people, means, part.pairs, lacks, is_complete, has_wild, *ends)

    def _tails(self, heard: _Part, design: SampleDesign) -> tuple[Floats | None, Mask]:
        """The spreads if the answers were like the training data's, and the risks that they swamp."""
        models, tail = len(heard.factors), self._tail
        is_wild = np.zeros(models + len(heard.pairs), bool)
        if tail is None:
            return None, is_wild
        shares, spreads = design.weights / design.weights.sum(), tail.spreads(heard.given)
        margins = ndtri(0.975) * np.sqrt((shares**2 * (1 - design.chances * design.response)) @ spreads[1])
        is_wild[:models] = (margins > _WILD * shares @ tail.mean(heard.given))[:models]
        # A model that foresees the extreme values has far smaller losses than answers lent at random give it.
        seen = shares @ np.sqrt(abs(heard.given(heard.truths)[:, :models]))
        lent = shares @ tail.mean(lambda value: np.sqrt(abs(heard.given(value)[:, :models])))
        return spreads * heard.either((2 * np.square(seen / lent)).clip(max=1)) ** 2, is_wild


def of_classifiers(
    models: Classifiers,
    places: Ints,
    labels: Floats,
    designs: tuple[SampleDesign, SampleDesign],
    within: Mask,
    trusted: Mask,
) -> PartEstimates:
    """On the items `within` a pool. `places` are the asked ones, and the designs as for any test."""
    design, as_asked = designs
    heard, missing = within[places] & ~np.isnan(labels), within[places] & np.isnan(labels)
    if not heard.any():
        return PartEstimates()
    means, pairs = models.means(places[heard], labels[heard], design.weights[heard], within, trusted)
    lacks = "answers" if heard.sum() < min(FEWEST_ANSWERS, within.sum()) else None
    ends: list[SampleMeans] = []
    if lacks:
        means = replace(means, errors=np.full(len(means.errors), np.nan))
    elif missing.any():
        swings = models.swings(pairs, places[missing]) @ as_asked.weights[missing] / within.sum()
        ends = [replace(means, estimates=means.estimates + side * swings) for side in (-1, 1)]
    return PartEstimates(int(heard.sum()), 1, means, pairs, lacks, not missing.any(), False, *ends)
