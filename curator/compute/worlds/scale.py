"""Between the data's own values and the units in which worlds have low rank."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from curator.compute.graph.sample import Floats
from curator.errors import InputError

# The paper's tolerances are for ratings from 1 to 5, so all work is done on a range this wide.
WIDTH = 4.0
# The logit of 0 or 1 is infinite. Values that reach them are drawn in by this share at each end.
MARGIN = 0.05


@dataclass(frozen=True)
class WorkingScale:
    """The values run from `low` to `high`. Working units are the link's, stretched to a range of `WIDTH`.

    They are never shifted, because adding a constant changes a matrix's rank.
    """

    low: float
    high: float
    link: str = "identity"

    @classmethod
    def of(
        cls, values: Floats, link: str = "identity", value_range: tuple[float, float] | None = None
    ) -> Self:
        least, most = float(values.min()), float(values.max())
        if value_range is None:
            # One value everywhere says only that something was seen, and the alternative is 0.
            value_range = (least, most) if least < most else (min(least, 0.0), max(most, 0.0))
            value_range = value_range if value_range != (0, 0) else (0.0, 1.0)
        low, high = value_range
        if least < low or most > high:
            raise InputError(
                f"The values run from {least:g} to {most:g}, past the range {low:g} to {high:g}.",
                "Widen --value-range, or leave it out.",
            )
        if link == "log" and low < 0:
            raise InputError(
                f"--link log is for counts, and the values go down to {low:g}.", "Use --link logit, or none."
            )
        return cls(float(low), float(high), link)

    @property
    def stretch(self) -> float:
        return WIDTH / float(self._linked(self.high) - self._linked(self.low))

    @property
    def bounds(self) -> tuple[float, float]:
        return float(self.to_working(self.low)), float(self.to_working(self.high))

    def to_working(self, values: Any) -> Floats:
        return self._linked(np.asarray(values, np.float64)) * self.stretch

    def from_working(self, working: Floats) -> Floats:
        linked = np.clip(np.asarray(working, np.float64), *self.bounds) / self.stretch
        if self.link == "logit":
            offset, width = self._unit_interval
            linked = offset + width / (1 + np.exp(-linked))
        elif self.link == "log":
            linked = np.exp(linked) - (self.low == 0)
        return np.clip(linked, self.low, self.high)

    def _linked(self, values: Any) -> Any:
        if self.link == "logit":
            offset, width = self._unit_interval
            share = (values - offset) / width
            return np.log(share / (1 - share))
        return np.log(values + (self.low == 0)) if self.link == "log" else values

    @property
    def _unit_interval(self) -> tuple[float, float]:
        """The start and width of the values that the logit reads as 0 to 1."""
        if self.low > 0 and self.high < 1:
            return 0.0, 1.0
        width = (self.high - self.low) / (1 - 2 * MARGIN)
        return self.low - MARGIN * width, width
