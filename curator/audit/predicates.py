"""A knowledge graph's coverage per predicate: in the core of all facts, and in the core of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from curator.audit.partitions import BLANK
from curator.compute.graph import coverage
from curator.compute.graph.caching import remembered
from curator.compute.graph.cores import neighbours_within
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Kind, SampleGraph, distinct
from curator.store.predicates import facts, predicate_names
from curator.store.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class _Slices:
    """`graph` holds every predicate's facts, with a node of its own for an entity under each predicate."""

    names: pl.Series
    graph: SampleGraph
    predicates: Ints  # of each of its nodes
    originals: Ints  # each node's counterpart in the graph of all facts


def predicate_table(snapshot: Snapshot, minimums: Minimums | None) -> pl.DataFrame | None:
    """A row for each predicate, the commonest first. None when the data has no predicates."""
    slices = _slices(snapshot)
    if slices is None:
        return None
    graph, size = slices.graph, len(slices.names)
    deepest = np.zeros(size, np.int64)
    np.maximum.at(deepest, slices.predicates, coverage.depths(graph))
    columns: dict[str, Any] = {
        "predicate": slices.names,
        **_tally(slices, np.ones(graph.num_nodes, bool), ""),
    }
    if minimums is not None:
        columns |= _tally(slices, coverage.in_core(snapshot.graph, minimums)[slices.originals], "_in_core")
        columns["coverage"] = columns["facts_in_core"] / columns["facts"]
        columns["facts_in_own_core"] = _tally(slices, coverage.in_core(graph, minimums), "")["facts"]
    table = pl.DataFrame(columns | {"own_max_core": deepest}).filter(pl.col("facts") > 0)
    return table.sort("facts", "predicate", descending=[True, False])


def _tally(slices: _Slices, members: np.ndarray, suffix: str) -> dict[str, np.ndarray]:
    graph = slices.graph
    ends = np.bincount(slices.predicates, members * neighbours_within(graph, members), len(slices.names))
    counted = {"facts": ends.astype(np.int64) // 2}
    for side in SIDES:
        own = slices.predicates[graph.nodes(side)][members[graph.nodes(side)]]
        counted[side] = np.bincount(own, minlength=len(slices.names))
    return {name + suffix: counts for name, counts in counted.items()}


@remembered
def _slices(snapshot: Snapshot) -> _Slices | None:
    if not snapshot.has_predicates:
        return None
    names, whole, engine = predicate_names(snapshot, BLANK), snapshot.graph, snapshot.database.engine

    def keyed() -> Iterator[tuple[Ints, Ints]]:
        for predicates, users, items in facts(snapshot, names, BLANK):
            yield predicates << 32 | users, predicates << 32 | items

    user_keys = item_keys = np.zeros(0, np.int64)
    for users, items in keyed():
        user_keys, item_keys = distinct(np.r_[user_keys, users]), distinct(np.r_[item_keys, items])
    if whole.is_undirected:
        keys = user_keys = item_keys = distinct(np.r_[user_keys, item_keys])
    else:
        keys = np.r_[user_keys, item_keys + whole.item_offset]
    pairs = ((user_keys.searchsorted(users), item_keys.searchsorted(items)) for users, items in keyed())
    kind: Kind = "undirected" if whole.is_undirected else "bipartite"
    graph = engine.graph_of(pairs, len(user_keys), len(item_keys), kind)
    return _Slices(names, graph, keys >> 32, keys & 0xFFFFFFFF)
