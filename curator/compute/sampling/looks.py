"""Sharing one chance of a false verdict among every look at a test, and every model that is tried on it.

Models that arrive together get a share of the error, which their new pairs divide. Each pair spends its part
over time as Lan and DeMets do: only when somebody looks, and mostly at the end of a round.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import ndtr, ndtri

from curator.compute.graph.sample import Floats

FIRST_MODELS_SHARE, FIRST_ROUND_SHARE = 0.8, 0.7
# Where a look cannot be recorded, each is taken to be one of so many.
UNRECORDED_LOOKS = 20
# This share comes free with the answers themselves, half of it by the thousandth, so a late answer has some.
_DRIP, _HALF_DRIPPED = 0.04, 1000
_BINS, _FURTHEST = 100, 12.0


@dataclass(frozen=True)
class Look:
    """`due` is the share of the error that may be spent by then. `new_models` had not been judged before."""

    answers: int
    due: float
    new_models: int = 0


def due_by(rounds: int, arrived: float = 1.0) -> float:
    """When that share of the last round's answers is in. Some error is always left for more rounds."""
    before, after = (1 - (1 - FIRST_ROUND_SHARE) / each if each else 0.0 for each in (rounds - 1, rounds))
    return before + (after - before) * min(arrived, 1) ** 3


def due_in_race(answers: int) -> float:
    """A race has no planned size, so each of its growing rounds gets much the same."""
    return float(1 - (1 + answers / 200) ** -0.4)


@dataclass(frozen=True)
class LookRecord:
    """Every look at a test, with the present one last. `promised` is how many there were to be at most."""

    looks: tuple[Look, ...]
    promised: int | None = None
    is_recorded: bool = True

    @property
    def taken(self) -> int:
        """Looks at the same number of answers are one."""
        return len({look.answers for look in self.looks})

    @property
    def models(self) -> int:
        return sum(look.new_models for look in self.looks)

    @property
    def breaks_promise(self) -> bool:
        return self.promised is not None and (self.taken > self.promised or len(self._new_pairs()) > 1)

    def then(self, look: Look) -> "LookRecord":
        return replace(self, looks=(*self.looks, look))

    def miss(self, error: float, since: int, for_best: bool = False) -> float:
        """How often the interval that decides may miss now, for a pair first judged at look `since`.

        To be named the best wrongly, a model must pass the one that truly is, and on one side only.
        """
        new_pairs = self._new_pairs()
        turn, pairs = list(new_pairs).index(since), float(new_pairs[since])
        if for_best:
            pairs = (sum(look.new_models for look in self.looks[: since + 1]) - 1) / 2
        is_promised = turn == 0 and self.promised is not None and self.taken <= self.promised
        # The later shares fall slowly, and sum to what the first one leaves.
        share = (1 - FIRST_MODELS_SHARE) * 4 / ((turn + 3) * (turn + 4)) if turn else FIRST_MODELS_SHARE
        answers, spent = self._spending(since)
        if is_promised:
            share, spent[-1] = 1.0, 1.0 if self.taken == self.promised else spent[-1]
        miss = _nominal_miss(tuple(answers), tuple(error * share / pairs * each for each in spent))
        return miss if self.is_recorded else min(miss, error / pairs / UNRECORDED_LOOKS)

    def _new_pairs(self) -> dict[int, int]:
        """By the look that brought them. A new model can be set against any that was judged before."""
        pairs = np.diff([math.comb(n, 2) for n in np.cumsum([0, *(look.new_models for look in self.looks)])])
        return {place: int(each) for place, each in enumerate(pairs) if each}

    def _spending(self, since: int) -> tuple[list[int], list[float]]:
        now = self.looks[-1].answers
        in_order = sorted((look.answers, look.due) for look in self.looks[since:] if look.answers <= now)
        dues = dict(in_order)
        answers, due = np.array(list(dues)), np.maximum.accumulate(list(dues.values()))
        return answers.tolist(), ((1 - _DRIP) * due + _DRIP * answers / (answers + _HALF_DRIPPED)).tolist()


@lru_cache(maxsize=4096)
def _nominal_miss(answers: tuple[int, ...], spent: tuple[float, ...]) -> float:
    """The two-sided level of the last look, such that an estimate with no true lead has passed the limit of
    some look with the chance `spent` by then.

    It follows the estimates that have passed none, in standard errors, as a histogram.
    """
    if len(answers) == 1:
        return spent[0]
    from scipy.optimize import brentq

    limit = -ndtri(spent[0] / 2)
    edges = np.linspace(-limit, limit, _BINS + 1)
    masses = np.diff(ndtr(edges))
    for kept, step in zip(np.divide(answers[:-1], answers[1:]), np.diff(spent), strict=True):
        moved = edges, masses, kept
        limit = brentq(_surplus, 0, _FURTHEST, (max(step, 1e-15) / 2, *moved), xtol=1e-4)
        edges = np.linspace(-limit, limit, _BINS + 1)
        half = np.diff(_below(edges[: _BINS // 2 + 1], *moved))
        masses = np.r_[half, half[::-1]]
    return float(2 * ndtr(-limit))


def _surplus(limit: float, allowed: float, edges: Floats, masses: Floats, kept: float) -> float:
    return float(_below(np.array([-limit]), edges, masses, kept)[0]) - allowed


def _below(points: Floats, edges: Floats, masses: Floats, kept: float) -> Floats:
    """The mass below each point at the next look, of whose answers the share `kept` is old."""
    distances = (points[:, None] - math.sqrt(kept) * edges) / math.sqrt(1 - kept)
    integrals = distances * ndtr(distances) + np.exp(-np.square(distances) / 2) / math.sqrt(2 * math.pi)
    return (np.diff(integrals) / np.diff(distances)) @ masses
