"""The lowest rank that the data allow, from a deep core, where held-out error means something."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from curator.compute.factors import OffsetFactors, ValuedCells, fitted
from curator.compute.graph import coverage
from curator.compute.graph.cores import core_numbers
from curator.compute.graph.sample import Floats, SampleGraph
from curator.deadline import Deadline, OutOfTime
from curator.output.blocks import Block, Caution, Chart, Column, Headline, Sentence, Table
from curator.output.charts import line_chart
from curator.output.result import Result
from curator.text import count, percent

HELD_OUT = 0.2
CORE_SHARE = 2 / 3  # of the observations
FEWEST, MOST_OBSERVATIONS, MOST_FACTORS = 150, 400_000, 60

# Clearly better is by this many standard errors, and by this share of the error.
STANDARD_ERRORS, LEAST_GAIN = 3.0, 0.002
EXACT = 1e-5  # of the values' variance. Below it, errors are those of the arithmetic.
PATIENCE = 3


@dataclass(frozen=True, eq=False)
class RankLimit(Result):
    """The test ran on that many `observations` of the core at rank `core`, and `could_show` no higher rank.

    A factor that explains less of the values' variance than about `weakest_factor` would go unseen.
    `errors` holds each rank's held-out root mean squared error. With nothing to test, `could_show` is 0.
    """

    max_core: int
    _coverage: pl.DataFrame = field(repr=False)
    at_least: int = 1
    could_show: int = 0
    weakest_factor: float | None = None
    core: int = 0
    observations: int = 0
    finished: bool = True
    errors: pl.DataFrame = field(
        default_factory=lambda: pl.DataFrame(schema={"rank": int, "error": float}), repr=False
    )

    def blocks(self) -> Iterator[Block]:
        least = self.at_least
        if not self.finished:
            yield Caution("Time ran out before higher ranks were tried. Give a longer --time-limit.")
        yield Headline(
            f"The rank is at least {least}. The rank is how many hidden factors lie behind the answers."
        )
        if self.weakest_factor is None:
            yield Sentence(
                "To show more takes numbers that vary, and several of them in each row and column."
            )
        else:
            better = "every lower rank" if least > 1 else "no higher rank"
            yield Sentence(
                f"Among {count(self.observations, 'observations')} in the core at rank {self.core}, {better} "
                f"predicts held-out values clearly {'worse than the best' if least > 1 else 'better'}."
            )
            yield Sentence(
                f"The test could have shown a rank of up to {self.could_show}, but no factor that explains "
                f"less than about {percent(self.weakest_factor)} of the values' variance. So the true rank "
                "may be far higher."
            )
        yield Sentence(
            f"Assume no less than {least}. If models will be tested on this data, take their number of "
            "factors. Otherwise try twice the limit, and see whether a higher rank changes your decision."
        )
        ranks = [rank for rank in (least, 2 * least, 5 * least) if rank <= self.max_core]
        shares = ", ".join(f"{percent(self._coverage['coverage'][rank])} at rank {rank}" for rank in ranks)
        yield Sentence(f"Coverage is {shares or 'nil'}, and there is no core above rank {self.max_core}.")
        if len(self.errors):
            about, line = (
                "Held-out error. The upright line marks the limit.",
                (self.errors["rank"], self.errors["error"]),
            )
            yield Chart("errors", line_chart(about, {"": line}, "Rank", "Error", mark=least))
            yield Table(
                "Held-out error",
                [Column("Rank", "rank"), Column("Error", "error", "{:#.4g}".format)],
                self.errors,
            )


def rank_limit(graph: SampleGraph, values: Floats, seed: int, deadline: Deadline) -> RankLimit:
    """`values` lies along the graph's pairs, and is NaN where one has no number."""
    result = RankLimit(max_core=coverage.deepest(graph), _coverage=coverage.coverage_curve(graph))
    valued = np.isfinite(values)
    core, values, depth = _deep_core(graph.keeping(valued), values[valued])
    if len(values) < FEWEST or depth < 3 or not values.std():
        return result
    rng, centre, spread = np.random.default_rng(seed), values.mean(), values.std()
    training, held = _split(core, (values - centre) / spread, rng)
    # A person's factors cannot be fitted to fewer values than there are factors.
    most = min(int(depth * (1 - HELD_OUT)) - 1, MOST_FACTORS)
    found = search(training, held, most, -centre / spread, deadline, rng)
    errors = np.array(found.errors)
    # A factor must repay the noise that its own numbers take up, and stand out among the held-out values.
    cost = 1.5 * sum(training.shape) / len(training.values) + 4 * STANDARD_ERRORS**2 / len(held.values)
    return replace(
        result,
        at_least=max(found.factors, 1),
        could_show=most,
        weakest_factor=float(min(1, errors[found.factors] * (cost + LEAST_GAIN))),
        core=depth,
        observations=len(values),
        finished=found.finished,
        errors=pl.DataFrame({"rank": np.arange(len(errors)), "error": np.sqrt(errors) * spread}),
    )


def _deep_core(graph: SampleGraph, values: Floats) -> tuple[SampleGraph, Floats, int]:
    """The deepest core with most of the observations. If that is too large, its least observed rows go."""
    while len(values):
        numbers = core_numbers(graph)
        levels = np.minimum(numbers[graph.users], numbers[graph.items + graph.item_offset])
        depth = int(np.quantile(levels, 1 - CORE_SHARE, method="lower"))
        graph, values = graph.keeping(levels >= depth), values[levels >= depth]
        if len(values) <= MOST_OBSERVATIONS:
            return graph, values, depth
        ends = max(graph.users, graph.items, key=lambda ends: np.count_nonzero(np.bincount(ends)))
        sizes = np.bincount(ends)
        busiest = np.argsort(-sizes, kind="stable")
        kept = np.isin(ends, busiest[np.cumsum(sizes[busiest]) <= len(values) / 2], kind="table")
        graph, values = graph.keeping(kept), values[kept]
    return graph, values, 0


def _split(core: SampleGraph, values: Floats, rng: np.random.Generator) -> tuple[ValuedCells, ValuedCells]:
    held = rng.permutation(len(values)) < HELD_OUT * len(values)
    users, items = core.users, core.items
    if core.is_undirected:  # A pair is learned from both of its ends, and held out once.
        users, items = np.r_[users, items[~held]], np.r_[items, users[~held]]
        values, held = np.r_[values, values[~held]], np.r_[held, held[~held]]
    users, items = (np.unique(ends, return_inverse=True)[1] for ends in (users, items))
    shape = int(users.max()) + 1, int(items.max()) + 1
    training, tested = (ValuedCells(users[part], items[part], values[part], shape) for part in (~held, held))
    return training, tested


@dataclass(frozen=True, eq=False)
class RankSearch:
    """`errors[k]` is the held-out mean squared error with k factors."""

    factors: int
    errors: list[float]
    finished: bool


def search(
    training: ValuedCells,
    held: ValuedCells,
    most: int,
    zero: float,
    deadline: Deadline,
    rng: np.random.Generator,
) -> RankSearch:
    """The values have mean 0 and variance 1, and `zero` is where their own 0 went."""
    fits = [fitted(OffsetFactors(0, *(np.zeros((size, 0)) for size in training.shape)), training)]
    losses, finished = [fits[0].residuals(held) ** 2], True
    try:
        while len(fits) <= min(most, _best(losses) + PATIENCE) and losses[-1].mean() > EXACT:
            deadline.check(f"Trying rank {len(fits)}")
            fits.append(fitted(fits[-1].one_more(training, rng), training))
            losses.append(fits[-1].residuals(held) ** 2)
    except OutOfTime:
        finished = False
    # A factor may only have helped the fit out of a rut. So one fewer gets a second try, from above.
    offsets, doubted = np.r_[zero, np.linspace(-4, 4, 161)], 0
    while (best := _best(losses)) not in (0, doubted):
        deadline.report(f"Checking rank {best}")
        doubted, fewer = best, fitted(fits[best].one_fewer(np.r_[offsets, fits[best].offset]), training)
        if (loss := fewer.residuals(held) ** 2).mean() < losses[best - 1].mean():
            fits[best - 1], losses[best - 1] = fewer, loss
    return RankSearch(best, [float(loss.mean()) for loss in losses], finished)


def _best(losses: list[Floats]) -> int:
    """The highest rank such that every lower one is clearly worse than the best."""
    errors = [loss.mean() for loss in losses]
    for rank in reversed(range(1, len(losses))):
        gains = losses[rival := int(np.argmin(errors[:rank]))] - losses[int(np.argmin(errors))]
        margin = STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
        if gains.mean() > max(margin, LEAST_GAIN * errors[rival], EXACT):
            return rank
    return 0
