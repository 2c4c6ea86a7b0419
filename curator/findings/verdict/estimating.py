"""Each model's measure, and each pair's difference, in each part of the frame."""

from itertools import combinations

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.sampling.calibration import FEWEST_TO_CALIBRATE, FOLDS, Calibration
from curator.compute.sampling.design import SampleDesign
from curator.data.predictions.cells import cells_of
from curator.data.predictions.measures import Measure
from curator.findings.risk.parts import Parts
from curator.findings.verdict.part_estimates import PartEstimates, PartQuantities, ScoredCells


def pairs_of(models: int) -> list[tuple[int, int]]:
    return list(combinations(range(models), 2))


class Estimator:
    """What is known of a frame before any answer. One of these serves any number of samples from that frame.

    `candidates`, each standing for so many cells, make calibration possible. Only `trusted` models serve it
    as anchors. `factors`, by (part, model), turn a mean over cells into the measure.
    """

    def __init__(
        self,
        measure: Measure,
        parts: Parts,
        trusted: Mask,
        candidates: ScoredCells | None = None,
        stands_for: Floats | None = None,
        factors: Floats | None = None,
    ) -> None:
        self._measure, self._parts, self._trusted = measure, parts, trusted
        models = np.eye(len(trusted))
        self._contrasts = np.column_stack(
            [models, *(models[a] - models[b] for a, b in pairs_of(len(models)))]
        )
        self._factors = np.ones((len(parts.names), len(models))) if factors is None else factors
        self._anchored_means: Floats | None = None
        if candidates is not None:
            members = parts.members(cells_of(candidates.keys)).multiply(stands_for).tocsr()
            anchors = measure.anchors(candidates.outputs[trusted], candidates.guess)
            totals = [[members @ measure.of(anchor, own) for anchor in anchors] for own in candidates.outputs]
            sizes = members.sum(axis=1)
            self._anchored_means = (
                np.transpose(totals, (2, 0, 1)) / np.where(sizes > 0, sizes, np.nan)[:, None, None]
            )

    def estimate(
        self, asked: ScoredCells, truths: Floats, design: SampleDesign, as_asked: SampleDesign
    ) -> list[PartEstimates]:
        measure, answered = self._measure, ~np.isnan(truths)
        losses = measure.of(truths, asked.outputs).T
        anchored, calibration, folds = self._calibrated(asked, losses, design, answered)
        extremes, neighbours = (
            np.array([measure.of(value, asked.outputs).T for value in values])
            for values in (measure.extremes(asked.outputs), measure.neighbours(truths, asked.outputs))
        )
        members, found = self._parts.members(cells_of(asked.keys)), []
        for part, factors in enumerate(self._factors):
            cells = members.indices[members.indptr[part] : members.indptr[part + 1]]
            if not answered[cells].any():
                found.append(PartEstimates())
                continue
            shifts: Floats = np.zeros((len(cells), len(factors)))
            means = self._anchored_means
            if calibration and means is not None and np.isfinite(means[part]).all():
                shifts = calibration.guess(means[part] - anchored[cells], folds[cells])
            contrasts = np.nan_to_num(factors)[:, None] * self._contrasts
            by_model = losses[cells], shifts, neighbours[:, cells], extremes[:, cells]
            quantities = PartQuantities(*(each @ contrasts for each in by_model))
            # A model with no list in this part has no measure there.
            is_void = np.isnan(factors) @ abs(self._contrasts) > 0
            found.append(
                quantities.estimate(asked[cells], truths[cells], design[cells], as_asked[cells], is_void)
            )
        return found

    def _calibrated(
        self, asked: ScoredCells, losses: Floats, design: SampleDesign, answered: Mask
    ) -> tuple[Floats, Calibration | None, Ints]:
        """Near a census the folds' differences would add more error than the guess removes."""
        folds = (
            np.random.default_rng(0).permutation(len(answered))[np.argsort(np.argsort(asked.keys))] % FOLDS
        )
        is_dense = (
            answered.any() and np.average(design.chances * design.response, weights=design.weights) > 0.5
        )
        if self._anchored_means is None or answered.sum() < FEWEST_TO_CALIBRATE or is_dense:
            return np.zeros(0), None, folds
        anchors = self._measure.anchors(asked.outputs[self._trusted], asked.guess)
        anchored = np.array([self._measure.of(anchor, asked.outputs) for anchor in anchors]).T
        fitted = Calibration.fit(
            losses[answered], anchored[answered], design.weights[answered], folds[answered]
        )
        return anchored, fitted, folds
