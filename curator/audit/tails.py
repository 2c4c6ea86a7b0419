"""Fitting a Pareto tail, P(K > k) ∝ k^-α, to whole-numbered degrees.

Degrees are few distinct values with many ties, which bias estimators made for continuous data. So the
likelihood is of counts in bins, and allows for any rounding: P(K ≥ k) ∝ (k - shift)^-α, with a shift from 0
(rounded down) to 1 (rounded up). The tail starts at the lowest degree from which that model is not rejected.

A Lomax law, whose shift is far below 0, passes that test among its highest degrees, with too low an α. Only
its body gives it away, so a shifted law is fitted to the body too.
"""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from scipy.optimize import brentq, minimize
from scipy.special import xlogy
from scipy.stats import chi2
from threadpoolctl import threadpool_limits

from curator.compute.graph import coverage
from curator.compute.graph.memo import remembered
from curator.compute.graph.sample import Floats, Ints, Kind, SampleGraph, Side, distinct, distinct_sides
from curator.output.blocks import Block, Chart, Column, Headline, Row, Sentence, Table
from curator.output.charts import line_chart
from curator.output.result import NOT_IN_JSON, Result
from curator.store.snapshot import Snapshot
from curator.text import exclusions, percent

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


def share_with_degree(alpha: float, x_min: float, rank: float) -> float:
    return min(1.0, x_min / rank) ** alpha


def nodes_below(alpha: float, x_min: float, size: float, rank: float) -> float:
    """The nodes expected to have fewer than `rank` observations."""
    return size * (1 - share_with_degree(alpha, x_min, rank))


def log10_samples_until(alpha: float, x_min: float, position: float) -> float:
    """The samples expected until the node at this position by popularity is drawn once (equation 4)."""
    return (alpha + 1) * math.log10(position) - math.log10(alpha) - alpha * math.log10(x_min)


def log10_samples_for_random_node(alpha: float, x_min: float, size: float) -> float:
    """Corollary 2's lower bound."""
    return log10_samples_until(alpha, x_min, size / 2)


@dataclass(frozen=True)
class Tail:
    """α of P(K > k) ∝ k^-α, with its 95% interval, fitted to the `tail_size` entities from degree `x_min` on.

    The fitted share with degree at least k is (scale / (k - shift))^α. With too little data all is None.
    Where `power_law` is false the fit is forced on the upper half, and its interval means little; unless
    `shift` is below 0, which is a Lomax law that does fit.
    """

    alpha: float | None = None
    low: float | None = None
    high: float | None = None
    x_min: int | None = None
    shift: float | None = None
    scale: float | None = None
    tail_size: int | None = None
    power_law: bool | None = None
    reason: str = f"a fit needs {MIN_TAIL} entities with observations, and several distinct degrees"

    def predicted(self, ranks: Ints) -> Floats:
        """Theorem 1's ceiling on the share in each rank's core. NaN without a fit."""
        if self.alpha is None or self.scale is None or self.shift is None:
            return np.full(len(ranks), np.nan)
        return (self.scale / np.maximum(ranks - self.shift, self.scale)) ** self.alpha

    def verdict(self, noun: str) -> str:
        if self.alpha is None:
            return f"The tail of the {noun} cannot be estimated: {self.reason}."
        tail = f"the {self.tail_size:,} with degree {self.x_min:,} or more"
        if self.power_law:
            return (
                f"The degrees of the {noun} are consistent with a power law: α = {self.alpha:.2f} "
                f"(95% interval {self.low:.2f} to {self.high:.2f}), from {tail}."
            )
        if self.shift is not None and self.shift < 0:
            return (
                f"The degrees of the {noun} do not follow a plain power law: {self.reason}. "
                f"It has α = {self.alpha:.2f} (95% interval {self.low:.2f} to {self.high:.2f}), from {tail}."
            )
        return (
            f"The degrees of the {noun} do not follow a power law: {self.reason}. "
            f"One that is forced on {tail} has α = {self.alpha:.2f}."
        )


@dataclass(frozen=True, eq=False)
class Tails(Result):
    """Per side, `curve` and `ranks` hold the `share` with that degree or more, `predicted` and `in_core`."""

    graph: Kind = field(metadata=NOT_IN_JSON)
    nouns: dict[Side, str] = field(metadata=NOT_IN_JSON)
    excluded: dict[Side, int]
    users: Tail
    items: Tail
    curve: pl.DataFrame = field(repr=False)
    ranks: pl.DataFrame = field(repr=False)

    def blocks(self) -> Iterator[Block]:
        for side in distinct_sides(self.graph):
            yield Headline(getattr(self, side).verdict(self.nouns[side]))
        yield Sentence(
            "α is the index of P(K > k): the density's exponent less 1. The fit predicts the share with "
            "enough observations, which is a ceiling on the share in the core. Brackets mark extrapolation."
        )
        if any(self.excluded.values()):
            yield Sentence(exclusions(self.graph, self.nouns, self.excluded))
        columns = [
            Column("Side", "side", self.nouns.__getitem__),
            Column("Rank", "rank"),
            Column("Predicted", self._prediction),
            Column("Enough observations", "share", percent),
            Column("In the core", "in_core", percent),
        ]
        yield Table("Predicted and measured", columns, self.ranks)
        lines = {
            f"{self.nouns[side]}{suffix}": (own["degree"], own[column])
            for (side,), own in self.curve.group_by("side", maintain_order=True)
            for column, suffix in (("share", ""), ("predicted", ", fitted"))
        }
        about, up = "How unevenly the observations are spread.", "Share with at least so many"
        yield Chart("tails", line_chart(about, lines, "Observations", up, shares=True, log="xy"))

    def _prediction(self, row: Row) -> str | None:
        if row["predicted"] is None:
            return None
        is_below_tail = row["rank"] < getattr(self, row["side"]).x_min
        return f"({percent(row['predicted'])})" if is_below_tail else percent(row["predicted"])


@remembered
def tail_of(graph: SampleGraph, side: Side) -> Tail:
    degrees = graph.degrees[graph.nodes(side)]
    if (fit := fit_tail(degrees)) is None:
        return Tail()
    scale = (fit.x_min - fit.shift) * (fit.tail_size / len(degrees)) ** (1 / fit.alpha)
    return Tail(**asdict(fit), scale=scale)


def tails(snapshot: Snapshot, ranks: list[int]) -> Tails:
    graph, sides = snapshot.graph, distinct_sides(snapshot.graph.kind)
    observed = {side: distinct(graph.degrees[graph.nodes(side)]) for side in sides}
    return Tails(
        graph.kind,
        dict(snapshot.nouns),
        dict(snapshot.excluded),
        tail_of(graph, "users"),
        tail_of(graph, sides[-1]),
        pl.concat(_shares(graph, side, observed[side][observed[side] > 0]) for side in sides),
        pl.concat(_shares(graph, side, np.array(ranks)) for side in sides).rename({"degree": "rank"}),
    )


def _shares(graph: SampleGraph, side: Side, degrees: Ints) -> pl.DataFrame:
    def reaching(levels: Ints) -> Floats:
        levels = np.sort(levels[graph.nodes(side)])
        return (len(levels) - np.searchsorted(levels, degrees)) / max(1, len(levels))

    return pl.DataFrame(
        {
            "side": pl.repeat(side, len(degrees), dtype=pl.String, eager=True),
            "degree": degrees,
            "share": reaching(graph.degrees),
            "predicted": pl.Series(tail_of(graph, side).predicted(degrees), nan_to_null=True),
            "in_core": reaching(coverage.depths(graph)),
        }
    )
