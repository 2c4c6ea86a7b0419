"""The lower limit to the rank, from a deep core of the data, where held-out error means something."""

from dataclasses import replace

import numpy as np
import polars as pl

from curator.compute.graph import coverage
from curator.compute.graph.cores import core_numbers
from curator.compute.graph.sample import Floats, SampleGraph
from curator.deadline import Deadline
from curator.findings.rank.factors import ValuedCells
from curator.findings.rank.result import RankLimit
from curator.findings.rank.search import LEAST_GAIN, STANDARD_ERRORS, search

HELD_OUT = 0.2
CORE_SHARE = 2 / 3  # of the observations
FEWEST, MOST_OBSERVATIONS, MOST_FACTORS = 150, 400_000, 60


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
