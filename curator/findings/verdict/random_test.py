"""A random test in the one form that a verdict needs, whether it was planned here or gathered elsewhere."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask, SampleGraph
from curator.compute.sampling.design import SampleDesign
from curator.data.predictions.cells import CellIds
from curator.data.predictions.frames import CandidateCells
from curator.data.predictions.measures import Measure
from curator.data.predictions.models import Predictor
from curator.data.predictions.planned import PlannedTest
from curator.data.predictions.values import PlainGuess, ValueRange


@dataclass(frozen=True, eq=False)
class RandomTest:
    """`keys`, `values` and both designs have an entry for each cell that was asked. A missing answer is NaN.

    `design` allows for non-response, and `as_asked` is as if there were none. `candidates` gives the cells
    that stand for the frame, as far as these models and this measure need them, or None if it is unknown.
    `kind` says how it was drawn: planned, uniform, per-user, or with given propensities.
    """

    cells: CellIds
    training: SampleGraph
    guess: PlainGuess
    scale: ValueRange
    keys: Ints
    values: Floats
    design: SampleDesign
    as_asked: SampleDesign
    candidates: Callable[[Collection[Predictor], Measure], CandidateCells | None]
    frame_size: float
    notes: list[str]
    kind: str
    planned: PlannedTest | None = None
    response_classes: list[str] = field(default_factory=list)
    also_in_training: int = 0
    warnings: list[str] = field(default_factory=list)

    @property
    def test_id(self) -> int | None:
        return self.planned.test_id if self.planned else None

    @property
    def answered(self) -> Mask:
        return ~np.isnan(self.values)
