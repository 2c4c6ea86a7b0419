"""From estimates to the figures of a verdict: intervals, what is settled, and what would settle the rest."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

import numpy as np
from scipy.special import ndtri

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.sampling.looks import Look, LookRecord, due_by, due_in_race
from curator.compute.sampling.races import MOST_PAIRED, pairs_of
from curator.data.predictions.measures import Measure
from curator.findings.verdict.estimator import PartEstimates

# `more_answers` would settle a pair with this chance, if its difference is what it now seems.
POWER = 0.8


class Intervals(TypedDict):
    """A quantity's own interval, and one that holds whatever the missing answers were."""

    low: float | None
    high: float | None
    standard_error: float | None
    lowest: float | None
    highest: float | None
    passive: NotRequired[float | None]


class Gap(TypedDict):
    """How far a model or a group is behind the leader of a race, with the interval that decides the race."""

    estimate: float | None
    low: float | None
    high: float | None


class ModelFigures(Intervals):
    estimate: float | None
    looks_trained: NotRequired[bool]
    not_judged: NotRequired[str | None]
    behind: NotRequired[Gap]


class PairFigures(Intervals):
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
    more_answers: int | None
    mean: NotRequired[ModelFigures]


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
    history: LookRecord
    first_looks: Ints
    tolerance: float | None = None  # in a race

    def figures(self, found: PartEstimates, parts: int = 1, room: float = math.inf) -> PartFigures:
        """Of one among so many `parts` that are judged together. It has `room` for so many answers."""
        unknown = np.full(8, np.nan)
        models = {name: _model(unknown) for name in self.names}
        named = (
            (self.names[a], self.names[b])
            for a, b in pairs_of(len(self.names))
            if len(self.names) <= MOST_PAIRED
        )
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
        figures = PartFigures(
            answers=found.answers,
            people=found.people,
            too_few=found.lacks,
            models=models,
            pairs=list(pairs.values()),
            best=contenders[0] if len(contenders) == 1 < len(honest) else None,
            contenders=contenders,
            more_answers=None,
        )
        if self.tolerance is not None and found.means is not None and len(honest) > 1:
            _decide_race(figures, models, self._gaps(found, (1 - self.level) / parts), self.tolerance, room)
        return figures

    def of_answers(
        self, whole: PartEstimates, groups: dict[str, PartEstimates], room: float
    ) -> tuple[PartFigures, dict[str, PartFigures]]:
        """The mean answer, overall and in each group. Here it is the groups that race."""
        overall, *others = (
            PartFigures(
                answers=found.answers,
                people=found.people,
                too_few=found.lacks,
                models={},
                pairs=[],
                best=None,
                contenders=[],
                more_answers=None,
                mean=_model(
                    np.full(6, np.nan) if found.means is None else self._rows(found, 1 - self.level)[0]
                ),
            )
            for found in (whole, *groups.values())
        )
        by_group = dict(zip(groups, others, strict=True))
        if len(groups) > 1 and whole.answers:
            first, *later = (Look(look.answers, look.due) for look in self.history.looks)
            history = replace(self.history, looks=(replace(first, new_models=len(groups)), *later))
            gaps = _group_gaps(groups, history.miss(1 - self.level, 0, for_best=True))
            means = {name: own["mean"] for name, own in by_group.items()}
            _decide_race(overall, means, gaps, self.tolerance or 0, room)
        return overall, by_group

    def _gaps(self, found: PartEstimates, error: float) -> dict[str, Floats]:
        """For each honest model, how far it is behind the leader, and the ends of that."""
        assert found.means is not None
        count, sign = len(self.judged), 1 if self.measure.higher_is_better else -1
        merits = np.nan_to_num(sign * found.means.estimates[:count], nan=-np.inf)
        leader = np.where(self.looks_trained, -np.inf, merits).argmax()
        if count > MOST_PAIRED:
            leader = np.bincount(found.pairs.ravel()).argmax()  # as a tie was broken
        low, high = found.means.interval(self._misses(self.history, found, error, for_best=True))
        gaps: dict[str, Floats] = {self.judged[leader]: np.zeros(3)}
        for place, (a, b) in enumerate(found.pairs, count):
            if leader in (a, b) and not self.looks_trained[rival := a + b - leader]:
                ends = np.array([found.means.estimates[place], low[place], high[place]]) * (
                    sign if a == leader else -sign
                )
                gaps[self.judged[rival]] = (
                    np.r_[ends[0], np.sort(ends[1:])] if self.twins[a] != self.twins[b] else np.zeros(3)
                )
        return gaps

    def _rows(self, found: PartEstimates, error: float) -> Floats:
        """For each quantity: its estimate, `Intervals` and the one that settles, cut to what it can be."""
        assert found.means is not None
        means, count, miss, most = found.means, len(self.judged), 1 - self.level, self.measure.most
        low, high = means.interval(miss)
        lowest, highest = (low, high) if found.is_complete else np.full((2, len(low)), np.nan)
        if found.if_lowest and found.if_highest:
            lowest = np.minimum(low, found.if_lowest.interval(miss)[0])
            highest = np.maximum(high, found.if_highest.interval(miss)[1])
        from_, to = means.interval(self._misses(self.history, found, error))
        own = means.estimates[:count].clip(self.measure.least, most)
        estimates = np.r_[own, own[found.pairs[:, 0]] - own[found.pairs[:, 1]]]
        floors = np.where(np.arange(len(low)) < count, self.measure.least, -most)
        low, lowest, from_ = (np.minimum(end, estimates).clip(floors) for end in (low, lowest, from_))
        high, highest, to = (np.maximum(end, estimates).clip(max=most) for end in (high, highest, to))
        rows = np.column_stack([estimates, low, high, means.errors, lowest, highest, from_, to])
        rows[count:][self.twins[found.pairs[:, 0]] == self.twins[found.pairs[:, 1]]] = 0
        return rows

    def _misses(
        self, history: LookRecord, found: PartEstimates, error: float, for_best: bool = False
    ) -> Floats:
        firsts, places = np.unique(self.first_looks[found.pairs].max(axis=1), return_inverse=True)
        of_pairs = np.array([history.miss(error, first, for_best) for first in firsts])[places]
        return np.r_[np.full(len(self.judged), error), of_pairs]

    def _more_answers(self, found: PartEstimates, error: float, room: float) -> Floats:
        """For each pair, if the next look is at the end of a round."""
        assert found.means is not None
        now = self.history.looks[-1]
        ends = (due for rounds in itertools.count(1) if (due := due_by(rounds)) > now.due + 1e-12)
        due = next(ends) if self.tolerance is None else due_in_race(2 * now.answers)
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


def _decide_race(
    figures: PartFigures,
    runners: dict[str, ModelFigures],
    gaps: dict[str, Floats],
    tolerance: float,
    room: float,
) -> None:
    """`gaps` has the leader first. It is best if no other can be more than the tolerance ahead of it."""
    for name, (estimate, low, high) in gaps.items():
        runners[name]["behind"] = Gap(estimate=_number(estimate), low=_number(low), high=_number(high))
    estimates, lows, _ = np.array(list(gaps.values())).T
    names, is_open = np.array(list(gaps)), ~(lows >= -tolerance - 1e-12)
    order = np.argsort(estimates, kind="stable")
    figures["contenders"] = names[order][~(lows[order] > 0)].tolist()
    figures["best"] = None if is_open.any() or figures["too_few"] else str(names[0])
    if is_open.any() and np.isfinite(lows).all() and (answers := figures["answers"]) < room:
        # A lead that is lost in its own noise is taken to be a third of that.
        reach = abs(estimates - lows)[is_open].clip(1e-300)
        shrink = np.square(np.maximum(estimates[is_open] + tolerance, reach / 3) / reach).min()
        more = 1 / (min(shrink, 0.9) * (1 / answers - 1 / room) + 1 / room) - answers
        figures["more_answers"] = int(float(f"{more:.2g}")) or 1


def _group_gaps(groups: dict[str, PartEstimates], miss: float) -> dict[str, Floats]:
    """How far each group's mean answer is behind the highest. Their errors add as squares."""
    ends = {name: np.full(3, np.nan) for name in groups}
    for name, own in groups.items():
        if own.means is not None:
            mean, (low, high) = own.means.estimates[0], own.means.interval(miss)
            ends[name] = np.array([mean, mean - low[0], high[0] - mean])
    leader = max(ends, key=lambda name: np.nan_to_num(ends[name][0], nan=-np.inf))
    top, below, above = ends.pop(leader)
    gaps: dict[str, Floats] = {leader: np.zeros(3)}
    for name, (mean, down, up) in ends.items():
        gaps[name] = top - mean + np.array([0, -np.hypot(below, up), np.hypot(above, down)])
    return gaps


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _ends(row: Floats) -> Intervals:
    low, high, error, lowest, highest = map(_number, row[1:6])
    return Intervals(low=low, high=high, standard_error=error, lowest=lowest, highest=highest)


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
