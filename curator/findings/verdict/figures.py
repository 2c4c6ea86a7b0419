"""From estimates to the figures of a verdict: intervals, what is settled, and what would settle the rest."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from curator.compute.graph.sample import Floats, Mask
from curator.data.predictions.measures import Measure
from curator.findings.verdict.estimating import pairs_of
from curator.findings.verdict.part_estimates import PartEstimates

# `more_answers` would settle a pair with this chance, if its difference is what it now seems.
POWER = 0.8
_ENDS = ("low", "high", "standard_error", "lowest", "highest")


@dataclass(frozen=True, eq=False)
class Judging:
    """Of all the models' `names`, `judged` were estimated. `alike` marks their identical pairs."""

    names: list[str]
    judged: list[str]
    alike: Mask
    measure: Measure
    level: float
    looks: int

    def figures(self, found: PartEstimates, parts: int = 1, room: float = math.inf) -> dict[str, Any]:
        """Of one among so many `parts` that are judged together. It has `room` for so many answers."""
        models = {name: dict.fromkeys(("estimate", *_ENDS)) for name in self.names}
        pairs: dict[tuple[str, str], dict[str, Any]] = {
            (self.names[a], self.names[b]): {"a": self.names[a], "b": self.names[b]}
            | dict.fromkeys(("difference", *_ENDS))
            | {"settled": False, "better": None, "more_answers": None}
            for a, b in pairs_of(len(self.names))
        }
        if found.means is not None:
            count, columns = len(self.judged), self._columns(found)
            for name, row in zip(self.judged, columns[:count], strict=True):
                models[name] = dict(zip(models[name], map(_number, row), strict=True))
            miss = (1 - self.level) / (max(len(self.alike), 1) * self.looks * parts)
            lows, highs = found.means.interval(miss)
            for place, (first, second) in enumerate(pairs_of(count), count):
                pair = pairs[self.judged[first], self.judged[second]]
                pair |= zip(("difference", *_ENDS), map(_number, columns[place]), strict=True)
                if pair["low"] is not None and not self.alike[place - count]:
                    pair |= self._decided(pair, lows[place], highs[place], miss, found.answers, room)
        return {
            "answers": found.answers,
            "people": found.people,
            "too_few": found.lacks,
            "models": models,
            "pairs": list(pairs.values()),
        }

    def _columns(self, found: PartEstimates) -> Floats:
        """A row for each quantity, cut to what the measure can be."""
        assert found.means is not None
        means, count, miss, most = found.means, len(self.judged), 1 - self.level, self.measure.most
        low, high = means.interval(miss)
        lowest, highest = (low, high) if found.is_complete else np.full((2, len(low)), np.nan)
        if found.if_lowest and found.if_highest:
            lowest = np.minimum(low, found.if_lowest.interval(miss)[0])
            highest = np.maximum(high, found.if_highest.interval(miss)[1])
        own = means.estimates[:count].clip(0, most)
        estimates = np.r_[own, [own[a] - own[b] for a, b in pairs_of(count)]]
        floors = np.where(np.arange(len(low)) < count, 0, -most)
        low, lowest = (np.minimum(end, estimates).clip(floors) for end in (low, lowest))
        high, highest = (np.maximum(end, estimates).clip(max=most) for end in (high, highest))
        columns = np.column_stack([estimates, low, high, means.errors, lowest, highest])
        columns[count:][self.alike] = 0
        return columns

    def _decided(
        self, pair: dict[str, Any], low: float, high: float, miss: float, answers: int, room: float
    ) -> dict[str, Any]:
        if low > 0 or high < 0:
            return {
                "settled": True,
                "better": pair["a" if (low > 0) == self.measure.higher_is_better else "b"],
            }
        if low == high:
            return {}
        shrink = (2 * pair["difference"] / (high - low) / (1 - ndtri(POWER) / ndtri(miss / 2))) ** 2
        # A variance goes by 1 / answers - 1 / room.
        more = 1 / max(min(shrink, 0.9) * (1 / answers - 1 / room) + 1 / room, 1e-12) - answers
        return {"more_answers": int(float(f"{more:.2g}")) or 1} if more > 0 else {}


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
