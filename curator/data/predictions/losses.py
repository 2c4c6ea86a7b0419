"""Losses between a true value and a prediction. All but the absolute loss are Bregman divergences."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import kl_div, rel_entr

from curator.compute.graph.sample import Floats, Mask
from curator.data.readers.scored import Scored
from curator.errors import InputError

# A prediction of certainty would make one wrong cell's loss infinite.
NEAREST_TO_CERTAIN = 1e-7


@dataclass(frozen=True)
class Loss:
    """Values and predictions must lie from `least` to `most`."""

    name: str
    of: Callable[[Floats, Floats], Floats]
    least: float = -np.inf
    most: float = np.inf

    @property
    def needs(self) -> str:
        if not np.isfinite(self.least):
            return f"the {self.name} loss needs finite numbers"
        span = (
            f"from {self.least:g} to {self.most:g}"
            if np.isfinite(self.most)
            else f"of {self.least:g} or more"
        )
        return f"the {self.name} loss needs numbers {span}"

    def rejects(self, values: Floats) -> Mask:
        return (values < self.least) | (values > self.most) | np.isinf(values)

    def check_range(self, low: float, high: float) -> None:
        if low < self.least or high > self.most:
            raise InputError(
                f"The values run from {low:g} to {high:g}, and {self.needs}.", "Choose another --loss."
            )

    def check_rows(self, scored: Scored) -> None:
        if scored.values is not None and len(unfit := np.flatnonzero(self.rejects(scored.values))):
            cause = f"it holds {scored.values[unfit[0]]:g}, and {self.needs}"
            raise scored.table.bad_row(
                scored.rows.lines[unfit[0]], cause, "Rescale it, or choose another --loss."
            )


def _log(true: Floats, predicted: Floats) -> Floats:
    predicted = predicted.clip(NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN)
    return rel_entr(true, predicted) + rel_entr(1 - true, 1 - predicted)


LOSSES = {
    "squared": Loss("squared", lambda true, predicted: np.square(true - predicted)),
    "absolute": Loss("absolute", lambda true, predicted: abs(true - predicted)),
    "log": Loss("log", _log, 0, 1),
    "kl": Loss("KL", lambda true, predicted: kl_div(true, predicted.clip(NEAREST_TO_CERTAIN)), 0),
}
