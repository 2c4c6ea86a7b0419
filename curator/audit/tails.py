"""Each side's degree tail, and the coverage that it predicts (the paper's definition 2 and theorem 1)."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

import numpy as np
import polars as pl

from curator.audit.tail_fit import MIN_TAIL, fit_tail
from curator.audit.wording import exclusions
from curator.compute.graph import coverage
from curator.compute.graph.caching import remembered
from curator.compute.graph.sample import Floats, Ints, Kind, SampleGraph, Side, distinct, distinct_sides
from curator.output.blocks import Block, Chart, Column, Headline, Row, Sentence, Table
from curator.output.charts import line_chart
from curator.output.result import NOT_IN_JSON, Result
from curator.store.snapshot import Snapshot
from curator.text import percent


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
            "enough observations, which is a ceiling on the share in the core. In brackets it is extrapolated."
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
