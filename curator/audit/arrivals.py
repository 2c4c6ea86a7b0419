"""The price of waiting: the passive samples that reach a coverage, beside the tasks that do (corollary 2).

Each end of a simulated sample is drawn in proportion to the observations that it has. Samples arrive as a
Poisson stream. Only those that touch a node outside the core are made, and the rest merely counted, so
billions of samples cost no more than the few that matter.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from curator.audit.tails import log10_samples_for_random_node, log10_samples_until, nodes_below, tail_of
from curator.compute.graph import coverage
from curator.compute.graph.cores import core_mask
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Floats, Ints, Kind, Mask, SampleGraph, Side, distinct_sides
from curator.deadline import Deadline, OutOfTime
from curator.output.blocks import Block, Chart, Column, Headline, Row, Sentence, Table
from curator.output.charts import interval_chart
from curator.output.result import NOT_IN_JSON, Result
from curator.store.snapshot import Snapshot
from curator.text import count, exclusions, percent

DEFAULT_COVERAGES = (0.5, 0.75, 0.9, 1.0)
MAX_LOG10 = 300
METHOD = (
    "The simulation draws both ends of a sample by their popularity so far, and adds no new entities. "
    "The paper's figures follow from a Pareto law alone, and can be orders of magnitude away from it."
)
SCHEMA = {
    "coverage": pl.Float64,
    "planned_tasks": pl.Int64,
    "optimal": pl.Boolean,
    "passive_samples": pl.Int64,
    "passive_low": pl.Int64,
    "passive_high": pl.Int64,
    "runs": pl.Int64,
    "samples_per_task": pl.Float64,
    "paper_samples": pl.Float64,
}

# The fewest tasks found within so many seconds for so many nodes in the core, and whether that is proven.
Planner = Callable[[int, float], tuple[int | None, bool]]
UNSEEN_WEIGHT = 0.5  # of an entity with no observation, which would otherwise never be drawn
GROWTH = 0.5
PRECISION = 0.002
MAX_DRAWS = 20_000_000
MAX_SAMPLES = 1e17


@dataclass(frozen=True, eq=False)
class Waiting(Result):
    """`table` has a row for each coverage, and `sides` corollary 2 for each side. Null means not reached.

    `passive_samples` is the median over `runs` simulations, between their 10th and 90th percentiles.
    """

    graph: Kind = field(metadata=NOT_IN_JSON)
    nouns: dict[Side, str] = field(metadata=NOT_IN_JSON)
    excluded: dict[Side, int]
    minimums: str = field(metadata=NOT_IN_JSON)
    observations: int
    coverage: float
    table: pl.DataFrame = field(repr=False)
    sides: pl.DataFrame = field(repr=False)

    def blocks(self) -> Iterator[Block]:
        table, observed = self.table, count(self.observations, "observations")
        yield Sentence(f"At {self.minimums}, {observed} cover {percent(self.coverage)}.")
        if any(self.excluded.values()):
            yield Sentence(exclusions(self.graph, self.nouns, self.excluded))
        for row in table.drop_nulls("samples_per_task").tail(1).to_dicts():
            yield Headline(
                f"Reaching {percent(row['coverage'])} takes {count(row['planned_tasks'], 'tasks')}, "
                f"or about {count(row['passive_samples'], 'samples')} of waiting: "
                f"{row['samples_per_task']:,.1f} for each task."
            )
        unfit = " These degrees do not show such a law on every side."
        yield Sentence(METHOD if self.sides["power_law"].all() else METHOD + unfit)
        columns = [
            Column("Coverage", "coverage", percent),
            Column("Planned tasks", lambda row: _amount(row["planned_tasks"], "no plan")),
            Column("Waiting", lambda row: _amount(row["passive_samples"], "not reached")),
            Column("10th to 90th percentile", _spread),
            Column("By the paper", "paper_samples", _amount),
        ]
        yield Table(f"New observations needed, in {count(table['runs'][0], 'simulations')}", columns, table)
        columns = [
            Column("Side", "side", self.nouns.__getitem__),
            Column("Samples to see a random one", "samples_for_random_node", _amount),
            Column("Too few, predicted", "predicted_below_rank", _amount),
            Column("Measured", "below_rank"),
        ]
        yield Table("The paper's corollary 2", columns, self.sides)
        series = {
            "planned tasks": (table["planned_tasks"],) * 3,
            "waiting": (table["passive_samples"], table["passive_low"], table["passive_high"]),
        }
        names = [percent(share) for share in table["coverage"]]
        yield Chart("waiting", interval_chart("What each coverage takes.", names, series, "New observations"))


def _amount(number: float | None, missing: str = "") -> str:
    return missing if number is None else f"{number:,.0f}" if number < 1e12 else f"{number:.1e}"


def _spread(row: Row) -> str | None:
    if row["passive_samples"] is None:
        return None
    return f"{_amount(row['passive_low'])} to {_amount(row['passive_high'])}"


def waiting(
    snapshot: Snapshot,
    minimums: Minimums,
    shares: list[float],
    runs: int,
    seed: int,
    plan: Planner,
    deadline: Deadline,
) -> Waiting:
    graph = snapshot.graph
    inside, present = (
        int(coverage.in_core(graph, minimums).sum()),
        coverage.coverage_at(graph, minimums)["coverage"],
    )
    shares = sorted(shares or [share for share in DEFAULT_COVERAGES if share > present] or [1.0])
    targets = [math.ceil(share * graph.num_nodes - 1e-9) for share in shares]
    plans = []
    for done, target in enumerate(targets):
        deadline.report("Planning", done, len(targets))
        seconds = deadline.seconds_left / (2 * len(targets) - done)
        plans.append((0, True) if target <= inside else plan(target, seconds))
    possible = [
        target
        for target, (tasks, proven) in zip(targets, plans, strict=True)
        if tasks is not None or not proven
    ]
    draws = _simulate(graph, minimums, possible, runs, seed, deadline)
    rows = [
        _row(share, *plans[place], [run[place] for run in draws if place < len(run)], len(draws))
        | {"paper_samples": 0.0 if targets[place] <= inside else _paper_samples(graph, targets[place])}
        for place, share in enumerate(shares)
    ]
    return Waiting(
        graph.kind,
        dict(snapshot.nouns),
        dict(snapshot.excluded),
        str(minimums),
        graph.num_observations,
        present,
        pl.DataFrame(rows, SCHEMA),
        pl.DataFrame([_corollary(graph, side, minimums) for side in distinct_sides(graph.kind)]),
    )


def _simulate(
    graph: SampleGraph, minimums: Minimums, targets: list[int], runs: int, seed: int, deadline: Deadline
) -> list[list[float]]:
    """A run that the time limit cuts short is dropped, unless it is the only one."""
    draws: list[list[float]] = []
    try:
        for run, rng in enumerate(np.random.default_rng(seed).spawn(runs)):
            draws.append([])
            check = partial(deadline.check, "Simulating passive samples", run, runs)
            for samples in samples_to_reach(graph, minimums.thresholds(graph), targets, rng, check):
                draws[-1].append(samples)
    except OutOfTime:
        return draws[:-1] or draws
    return draws


def _row(share: float, tasks: int | None, optimal: bool, samples: list[float], runs: int) -> dict[str, Any]:
    row = {"coverage": share, "planned_tasks": tasks, "optimal": optimal and tasks is not None, "runs": runs}
    if len(samples) < runs:
        return row
    low, median, high = (round(value) for value in np.quantile(samples, [0.1, 0.5, 0.9]))
    ratio = median / tasks if tasks else None
    return row | {
        "passive_samples": median,
        "passive_low": low,
        "passive_high": high,
        "samples_per_task": ratio,
    }


def _law(graph: SampleGraph, side: Side) -> tuple[float, float] | None:
    tail = tail_of(graph, side)
    return None if tail.alpha is None or not tail.scale else (tail.alpha, tail.scale)


def _paper_samples(graph: SampleGraph, target: int) -> float | None:
    """By equation 4, until each of the `target` most popular nodes can be expected to come once more."""
    laws = [(_law(graph, side), len(graph.degrees[graph.nodes(side)])) for side in distinct_sides(graph.kind)]
    waits = [
        log10_samples_until(*law, 1) + (law[0] + 1) * np.log10(np.arange(1, size + 1))
        for law, size in laws
        if law is not None
    ]
    return _power(np.sort(np.concatenate(waits))[target - 1]) if len(waits) == len(laws) else None


def _predicted_below(graph: SampleGraph, side: Side, law: tuple[float, float], least: int) -> float:
    offset = min(0.0, tail_of(graph, side).shift or 0.0)  # of a Lomax law
    return nodes_below(*law, len(graph.degrees[graph.nodes(side)]), least - offset)


def _corollary(graph: SampleGraph, side: Side, minimums: Minimums) -> dict[str, Any]:
    degrees, law = graph.degrees[graph.nodes(side)], _law(graph, side)
    least = minimums.per_user if side == "users" else minimums.per_item
    return {
        "side": side,
        "alpha": law and law[0],
        "x_min": law and law[1],
        "power_law": bool(tail_of(graph, side).power_law),
        "size": len(degrees),
        "samples_for_random_node": law and _power(log10_samples_for_random_node(*law, len(degrees))),
        "predicted_below_rank": law and (_predicted_below(graph, side, law, least) if least else 0.0),
        "below_rank": int((degrees < least).sum()),
    }


def _power(log10: float) -> float:
    return float(10 ** min(log10, MAX_LOG10))


@dataclass(frozen=True, eq=False)
class _Stretch:
    """Samples in order of arrival, on top of the observations that touch a node outside the core."""

    graph: SampleGraph
    thresholds: Ints
    users: Ints
    items: Ints
    times: Floats

    def until(self, time: float) -> tuple[SampleGraph, Mask]:
        arrived = np.searchsorted(self.times, time, side="right")
        graph = self.graph.with_pairs(self.users[:arrived], self.items[:arrived])
        return graph, core_mask(graph, self.thresholds)

    def first_time(self, target: int, low: float, high: float) -> float:
        while high - low > max(0.5, PRECISION * high):
            middle = (low + high) / 2
            low, high = (low, middle) if self.until(middle)[1].sum() >= target else (middle, high)
        return high


def samples_to_reach(
    graph: SampleGraph,
    thresholds: Ints,
    targets: list[int],
    rng: np.random.Generator,
    check: Callable[[], None],
) -> Iterator[float]:
    """The samples after which the core first holds each of the rising `targets`, as far as it gets."""
    weights = [np.maximum(graph.degrees[graph.nodes(side)], UNSEEN_WEIGHT) for side in SIDES]
    chances = [weight / weight.sum() for weight in weights]
    core, now, waiting = core_mask(graph, thresholds), 0.0, list(targets)
    step = max(1.0, graph.num_observations / 8)
    while waiting and core.sum() >= waiting[0]:
        waiting.pop(0)
        yield 0.0
    while waiting and now < MAX_SAMPLES:
        check()
        if (drawn := _draw(graph, chances, core, step, rng)) is None:
            return
        times = now + step * np.sort(rng.random(len(drawn[0])))
        stretch = _Stretch(graph.keeping(~graph.pairs_among(core)), thresholds * ~core, *drawn, times)
        graph, core = stretch.until(now + step)
        while waiting and core.sum() >= waiting[0]:
            check()
            yield stretch.first_time(waiting.pop(0), now, now + step)
        now += step
        step = max(step, GROWTH * now)


def _draw(
    graph: SampleGraph, chances: list[Floats], core: Mask, samples: float, rng: np.random.Generator
) -> tuple[Ints, Ints] | None:
    """Those of about so many samples that touch a node outside the core, shuffled. None if too many do."""
    users, items = chances
    user_inside, item_inside = (core[graph.nodes(side)] for side in SIDES)
    kinds = [(users * ~user_inside, items), (users * user_inside, items * ~item_inside)]
    expected = [samples * first.sum() * second.sum() for first, second in kinds]
    if sum(expected) > MAX_DRAWS:
        return None
    ends: list[list[Ints]] = [[np.zeros(0, np.int64)], [np.zeros(0, np.int64)]]
    for kind, size in zip(kinds, rng.poisson(expected), strict=True):
        for end, weights in enumerate(kind if size else ()):
            counts = rng.multinomial(size, weights / weights.sum())
            ends[end].append(rng.permutation(np.repeat(np.arange(len(weights)), counts)))
    order = rng.permutation(sum(map(len, ends[0])))
    return np.concatenate(ends[0])[order], np.concatenate(ends[1])[order]
