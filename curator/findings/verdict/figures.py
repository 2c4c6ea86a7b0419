"""From estimates to the figures of a verdict: intervals, what is settled, and what would settle the rest."""

import math
from dataclasses import dataclass
from typing import NotRequired, TypedDict

import numpy as np
from scipy.special import ndtri

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.sampling.looks import History, Look, due_by
from curator.data.predictions.measures import Measure
from curator.findings.verdict.estimator import PartEstimates, pairs_of

# `more_answers` would settle a pair with this chance, if its difference is what it now seems.
POWER = 0.8


class Ends(TypedDict):
    """A quantity's own interval, and one that holds whatever the missing answers were."""

    low: float | None
    high: float | None
    standard_error: float | None
    lowest: float | None
    highest: float | None
    passive: NotRequired[float | None]


class ModelFigures(Ends):
    estimate: float | None
    looks_trained: NotRequired[bool]
    not_judged: NotRequired[str | None]


class PairFigures(Ends):
    """It is `settled` when zero lies outside the interval from `settling_low` to `settling_high`."""

    a: str
    b: str
    difference: float | None
    settling_low: float | None
    settling_high: float | None
    settled: bool
    better: str | None
    more_answers: int | None


class PartFigures(TypedDict):
    answers: int
    people: int
    too_few: str | None
    models: dict[str, ModelFigures]
    pairs: list[PairFigures]
    best: str | None
    contenders: list[str]


@dataclass(frozen=True, eq=False)
class Judge:
    """Of all the models' `names`, `judged` were estimated. The arrays go with those.

    `twins` gives models that predict alike one number, and `first_looks` places each model in the `history`.
    """

    names: list[str]
    judged: list[str]
    twins: Ints
    looks_trained: Mask
    measure: Measure
    level: float
    history: History
    first_looks: Ints

    def figures(self, found: PartEstimates, parts: int = 1, room: float = math.inf) -> PartFigures:
        """Of one among so many `parts` that are judged together. It has `room` for so many answers."""
        unknown = np.full(8, np.nan)
        models = {name: _model(unknown) for name in self.names}
        named = ((self.names[a], self.names[b]) for a, b in pairs_of(len(self.names)))
        pairs = {ends: _pair(*ends, unknown) for ends in named}
        if found.means is not None:
            count, error = len(self.judged), (1 - self.level) / parts
            rows = self._rows(found, error)
            models |= {name: _model(row) for name, row in zip(self.judged, rows[:count], strict=True)}
            more = self._more_answers(found, error, room)
            for (a, b), row, needed in zip(found.pairs, rows[count:], more, strict=True):
                pairs[self.judged[a], self.judged[b]] = self._decided(a, b, row, needed)
        beaten = {
            pair["b" if pair["better"] == pair["a"] else "a"] for pair in pairs.values() if pair["settled"]
        }
        honest = [
            name for name, is_suspect in zip(self.judged, self.looks_trained, strict=True) if not is_suspect
        ]
        contenders = [name for name in honest if name not in beaten]
        return PartFigures(
            answers=found.answers,
            people=found.people,
            too_few=found.lacks,
            models=models,
            pairs=list(pairs.values()),
            best=contenders[0] if len(contenders) == 1 < len(honest) else None,
            contenders=contenders,
        )

    def _rows(self, found: PartEstimates, error: float) -> Floats:
        """For each quantity: its estimate, `Ends` and the interval that settles, cut to what it can be."""
        assert found.means is not None
        means, count, miss, most = found.means, len(self.judged), 1 - self.level, self.measure.most
        low, high = means.interval(miss)
        lowest, highest = (low, high) if found.is_complete else np.full((2, len(low)), np.nan)
        if found.if_lowest and found.if_highest:
            lowest = np.minimum(low, found.if_lowest.interval(miss)[0])
            highest = np.maximum(high, found.if_highest.interval(miss)[1])
        from_, to = means.interval(self._misses(self.history, found, error))
        own = means.estimates[:count].clip(0, most)
        estimates = np.r_[own, own[found.pairs[:, 0]] - own[found.pairs[:, 1]]]
        floors = np.where(np.arange(len(low)) < count, 0, -most)
        low, lowest, from_ = (np.minimum(end, estimates).clip(floors) for end in (low, lowest, from_))
        high, highest, to = (np.maximum(end, estimates).clip(max=most) for end in (high, highest, to))
        rows = np.column_stack([estimates, low, high, means.errors, lowest, highest, from_, to])
        rows[count:][self.twins[found.pairs[:, 0]] == self.twins[found.pairs[:, 1]]] = 0
        return rows

    def _misses(self, history: History, found: PartEstimates, error: float) -> Floats:
        firsts, places = np.unique(self.first_looks[found.pairs].max(axis=1), return_inverse=True)
        of_pairs = np.array([history.miss(error, first) for first in firsts])[places]
        return np.r_[np.full(len(self.judged), error), of_pairs]

    def _more_answers(self, found: PartEstimates, error: float, room: float) -> Floats:
        """For each pair, if the next look is at the end of a round."""
        assert found.means is not None
        now = self.history.looks[-1]
        due = next(due for rounds in range(1, 10_000) if (due := due_by(rounds)) > now.due + 1e-12)
        misses = self._misses(self.history.then(Look(2 * now.answers, due)), found, error)
        low, high = found.means.interval(misses)
        width = np.where(high > low, high - low, np.nan) * (1 - ndtri(POWER) / ndtri(misses / 2))
        shrink = np.minimum(np.square(2 * found.means.estimates / width), 0.9)
        # A variance goes by 1 / answers - 1 / room.
        needed = 1 / (shrink * (1 / found.answers - 1 / room) + 1 / room).clip(1e-12)
        return (needed - found.answers)[len(self.judged) :]

    def _decided(self, a: int, b: int, row: Floats, more: float) -> PairFigures:
        pair, (from_, to) = _pair(self.judged[a], self.judged[b], row), row[-2:]
        leader = a if (row[0] > 0) == self.measure.higher_is_better else b
        if self.looks_trained[leader] and row[0] != 0:
            pair["settling_low"] = pair["settling_high"] = None
        elif from_ > 0 or to < 0:
            pair["settled"], pair["better"] = True, self.judged[leader]
        elif from_ < to and more > 0:
            pair["more_answers"] = int(float(f"{more:.2g}")) or 1
        return pair


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _ends(row: Floats) -> Ends:
    low, high, error, lowest, highest = map(_number, row[1:6])
    return Ends(low=low, high=high, standard_error=error, lowest=lowest, highest=highest)


def _model(row: Floats) -> ModelFigures:
    return {"estimate": _number(row[0]), **_ends(row)}


def _pair(a: str, b: str, row: Floats) -> PairFigures:
    return {
        "a": a,
        "b": b,
        "difference": _number(row[0]),
        **_ends(row),
        "settling_low": _number(row[6]),
        "settling_high": _number(row[7]),
        "settled": False,
        "better": None,
        "more_answers": None,
    }
