"""Fitting a Pareto tail, P(K > k) ∝ k^-α, to whole-numbered degrees.

Degrees are few distinct values with many ties, which bias estimators made for continuous data. So the
likelihood is of counts in bins, and allows for any rounding: P(K ≥ k) ∝ (k - shift)^-α, with a shift from 0
(rounded down) to 1 (rounded up). The tail starts at the lowest degree from which that model is not rejected.

A Lomax law, whose shift is far below 0, passes that test among its highest degrees, with too low an α. Only
its body gives it away, so a shifted law is fitted to the body too.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import xlogy
from scipy.stats import chi2
from threadpoolctl import threadpool_limits

from curator.compute.graph.sample import Floats, Ints

CONFIDENCE = 0.95
MIN_TAIL = 50
BIN_RATIO = 1.15
LEAST_ALPHA, MOST_ALPHA = 0.01, 50.0
MOST_SHIFT = 0.999
BEND_LEVEL, FIT_LEVEL = 0.05, 0.01
HEAVY_ALPHA = 4.0
LOMAX_SHIFT = -1.5  # Preferential attachment gives a shift near -0.5, and counts as a power law.
BODY_SHARE = 0.9  # From its peak on, a Pareto law blurred by Poisson noise looks like a Lomax law too.
LEAST_SPAN, WIDE_SPAN = 3, 10


@dataclass(frozen=True)
class Fit:
    """`tail_size` nodes have degree `x_min` or more, and `low` to `high` is α's 95% interval."""

    alpha: float
    low: float
    high: float
    x_min: int
    shift: float
    tail_size: int
    power_law: bool
    reason: str


@dataclass(frozen=True, eq=False)
class _Bins:
    """`counts[i]` degrees lie from `edges[i]` up to the next edge. The last bin is open, and empty."""

    edges: Ints
    counts: Ints

    @property
    def size(self) -> int:
        return int(self.counts.sum())

    def chances(self, alpha: float, shift: float, bend: float = 0.0) -> Floats:
        """With a bend, the index changes along the tail, as a log-normal's or a cut-off's does."""
        reach = np.log((self.edges - shift) / (self.edges[0] - shift))
        survival = np.exp(-alpha * (np.expm1(bend * reach) / bend if bend else reach))
        return np.maximum(survival - np.r_[survival[1:], 0], 1e-300)

    def misfit(self, *model: float) -> float:
        """Twice the negative log-likelihood, from a perfect fit."""
        expected = self.size * self.chances(*model)
        return float(2 * (xlogy(self.counts, self.counts) - self.counts * np.log(expected)).sum())

    def best(self, start: list[float], ranges: list[tuple[float, float]]) -> tuple[float, list[float]]:
        found = minimize(lambda model: self.misfit(*model), start, bounds=ranges, method="L-BFGS-B")
        return found.fun, found.x.tolist()

    @cached_property
    def pareto(self) -> tuple[float, list[float]]:
        """The least misfit, and its α and shift."""
        hill = 1 / np.average(np.log((self.edges + 0.5) / self.edges[0]), weights=self.counts)
        return self.best([min(hill, MOST_ALPHA), 0.5], [(LEAST_ALPHA, MOST_ALPHA), (0, MOST_SHIFT)])

    @cached_property
    def shifted(self) -> tuple[float, list[float]]:
        """The same, with the shift free to fall below 0."""
        return self._best_shifted(self.pareto[1][0], (LEAST_ALPHA, MOST_ALPHA))

    def _best_shifted(self, alpha: float, allowed: tuple[float, float]) -> tuple[float, list[float]]:
        """The search is over log(1 - shift), since shifts run from a fraction to thousands."""
        found = minimize(
            lambda model: self.misfit(model[0], 1 - np.exp(model[1])),
            [alpha, np.log(self.edges[0])],
            bounds=[allowed, (np.log(1 - MOST_SHIFT), np.log(self.edges[-1]))],
            method="L-BFGS-B",
        )
        return found.fun, [found.x[0].item(), 1 - np.exp(found.x[1]).item()]

    def is_pareto(self) -> bool:
        """Neither a bend nor Pearson's test speaks against the model."""
        misfit, model = self.pareto
        if not self.passes_pearson(model):
            return False
        bent = self.best([*model, 0.01], [(LEAST_ALPHA, MOST_ALPHA), (0, MOST_SHIFT), (-3, 8)])[0]
        return bool(chi2.sf(misfit - bent, 1) >= BEND_LEVEL)

    def passes_pearson(self, model: list[float]) -> bool:
        expected = self.size * self.chances(*model)
        # Bins are merged until each expects about five.
        merged = np.unique(np.cumsum(expected[::-1])[::-1] // 5, return_inverse=True)[1]
        merged[np.cumsum(expected[::-1])[::-1] < 10] = 0
        seen, due = (np.bincount(merged, values) for values in (self.counts, expected))
        seen, due = seen[due > 0], due[due > 0]
        return bool(chi2.sf(((seen - due) ** 2 / due).sum(), max(1, len(due) - 2)) >= FIT_LEVEL)

    def interval(self, shifted: bool = False) -> tuple[float, float]:
        """Every α that a likelihood-ratio test would not reject, whatever the shift."""
        misfit, (alpha, _) = self.shifted if shifted else self.pareto
        limit = misfit + chi2.ppf(CONFIDENCE, 1)

        def excess(value: float) -> float:
            if shifted:
                return self._best_shifted(value, (value, value))[0] - limit
            return self.best([value, 0.5], [(value, value), (0, MOST_SHIFT)])[0] - limit

        low, high = (
            end if excess(end) < 0 else brentq(excess, end, alpha, xtol=1e-4)
            for end in (LEAST_ALPHA, MOST_ALPHA)
        )
        return low, high


@threadpool_limits.wrap(limits=1, user_api="blas")  # idle threads spin, and these arrays are tiny
def fit_tail(degrees: Ints) -> Fit | None:
    """None with fewer than `MIN_TAIL` observed nodes, or too few distinct degrees."""
    degrees = np.sort(degrees[degrees > 0])
    if not (tails := _tails(degrees)):
        return None
    tail = next((bins for bins in tails if bins.is_pareto()), None)
    reason = "no Pareto tail fits from any degree on" if tail is None else _objection(tail, degrees)
    body = None if reason else _shifted_body(tails, len(degrees))
    if body and body.shifted[1][1] < LOMAX_SHIFT:
        alpha, shift = body.shifted[1]
        reason = f"a Lomax law fits better, which is a power law of the degree plus {-shift:.3g}"
        return Fit(alpha, *body.interval(shifted=True), int(body.edges[0]), shift, body.size, False, reason)
    if tail is None or reason:
        tail = _upper_half(tails[0], tails)
    # A misfit too slight to detect can still bias α, and it fades along the tail. So span both intervals.
    ends = [*tail.interval(), *_upper_half(tail, tails).interval()]
    ends += body.interval(shifted=True) if body else ()
    alpha, shift = tail.pareto[1]
    return Fit(alpha, min(ends), max(ends), int(tail.edges[0]), shift, tail.size, not reason, reason)


def _shifted_body(tails: list[_Bins], observed: int) -> _Bins | None:
    """Nearly all degrees, if a shifted law fits them, and clearly better than Pareto's."""
    bodies = (bins for bins in tails if bins.size >= BODY_SHARE * observed)
    body = next((bins for bins in bodies if bins.passes_pearson(bins.shifted[1])), None)
    return body if body and chi2.sf(body.pareto[0] - body.shifted[0], 1) < FIT_LEVEL else None


def _upper_half(tail: _Bins, tails: list[_Bins]) -> _Bins:
    return next((bins for bins in tails if 2 * bins.size <= tail.size), tails[-1])


def _tails(degrees: Ints) -> list[_Bins]:
    """The bins of the sorted degrees from each start that is worth trying, the lowest first."""
    if len(degrees) < MIN_TAIL:
        return []
    steps = np.arange(int(np.log(degrees[-1] / degrees[0]) / np.log(BIN_RATIO)) + 1)
    edges = np.unique(np.r_[(degrees[0] * BIN_RATIO**steps).astype(np.int64), degrees[-1] + 1])
    counts = np.diff(np.r_[np.searchsorted(degrees, edges), len(degrees)])
    return [
        _Bins(edges[first:], counts[first:])
        for first in np.flatnonzero(counts)
        if counts[first:].sum() >= MIN_TAIL and np.count_nonzero(counts[first:]) >= 3
    ]


def _objection(tail: _Bins, degrees: Ints) -> str:
    """Almost any data looks Pareto among its few highest degrees, so a fit alone is not enough."""
    span = degrees[-1] / tail.edges[0]
    if 2 * tail.size >= len(degrees):
        return "" if span >= LEAST_SPAN else "the degrees hardly vary"
    if span < WIDE_SPAN:
        return "a Pareto tail fits only the highest degrees, over less than a factor of ten"
    return "" if tail.pareto[1][0] < HEAVY_ALPHA else "it falls too fast to be called heavy"
