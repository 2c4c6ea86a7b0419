"""How much of a graph lies in each core. One peeling serves every rank."""

from dataclasses import dataclass
from functools import singledispatch

import numpy as np
import polars as pl

from curator.compute.graph.cores import core_mask, core_numbers, neighbours_within
from curator.compute.graph.memo import remembered
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Mask, SampleGraph

CHUNK = 1 << 18


@dataclass(frozen=True)
class Share:
    """How many of a set are in the core. `in_core` is None when no rank was assumed."""

    total: int
    in_core: int | None

    @property
    def share(self) -> float | None:
        return None if self.in_core is None else self.in_core / max(1, self.total)

    def to_dict(self) -> dict[str, int | None]:
        return {"total": self.total, "in_core": self.in_core}


@remembered
def depths(graph: SampleGraph) -> Ints:
    """Each node's core number."""
    return core_numbers(graph)


def deepest(graph: SampleGraph) -> int:
    return int(depths(graph).max(initial=0))


def in_core(graph: SampleGraph, minimums: Minimums) -> Mask:
    if minimums.per_user == minimums.per_item:
        return depths(graph) >= minimums.per_user
    return _uneven_core(graph, minimums)


@remembered
def _uneven_core(graph: SampleGraph, minimums: Minimums) -> Mask:
    return core_mask(graph, minimums.thresholds(graph))


def shortfalls(graph: SampleGraph, minimums: Minimums) -> Ints:
    """The observations with members of the core that each node lacks. Zero exactly inside the core."""
    return (minimums.thresholds(graph) - neighbours_within(graph, in_core(graph, minimums))).clip(0)


def at_least(counts: Ints) -> Ints:
    """From how many have each core number to how many are in each core."""
    return np.cumsum(counts[::-1])[::-1]


@singledispatch
def observations_by_depth(graph: SampleGraph, levels: Ints, size: int) -> Ints:
    """How many observations have each level at their lower end."""
    levels = levels.astype(np.min_scalar_type(size))  # small, so that the look-ups stay in the cache
    users, items = (levels[graph.nodes(side)] for side in SIDES)
    counts = np.zeros(size, np.int64)
    for start in range(0, graph.num_observations, CHUNK):
        part = slice(start, start + CHUNK)
        counts += np.bincount(
            np.minimum(users.take(graph.users[part]), items.take(graph.items[part])), minlength=size
        )
    return counts


@remembered
def coverage_curve(graph: SampleGraph) -> pl.DataFrame:
    """Row k is rank k, from 0 to the first rank whose core is empty."""
    size = deepest(graph) + 2
    users, items = (at_least(np.bincount(depths(graph)[graph.nodes(side)], minlength=size)) for side in SIDES)
    observations = at_least(observations_by_depth(graph, depths(graph), size))
    return _with_shares(graph, users, items, observations).insert_column(
        0, pl.Series("rank", np.arange(size))
    )


def coverage_at(graph: SampleGraph, minimums: Minimums) -> dict[str, float]:
    """The curve's columns for one core."""
    if minimums.per_user == minimums.per_item:
        curve = coverage_curve(graph)
        return curve.row(min(minimums.per_user, len(curve) - 1), named=True)
    core = in_core(graph, minimums)
    users, items = (core[graph.nodes(side)].sum(keepdims=True) for side in SIDES)
    observations = observations_by_depth(graph, core.view(np.int8), 2)[1:]
    return _with_shares(graph, users, items, observations).row(0, named=True)


def _with_shares(graph: SampleGraph, users: Ints, items: Ints, observations: Ints) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "users": users,
            "items": items,
            "observations": observations,
            "user_coverage": users / max(1, graph.num_users),
            "item_coverage": items / max(1, graph.num_items),
            "observation_coverage": observations / max(1, graph.num_observations),
            "cell_coverage": users * items / max(1, graph.num_users * graph.num_items),
            "coverage": (users + items) / max(1, graph.num_users + graph.num_items),
        }
    )
