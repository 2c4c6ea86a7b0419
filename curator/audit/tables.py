"""The audit's tables: entities, groups, coverage across ranks, and a knowledge graph's predicates."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from curator.audit.groups import grouping
from curator.compute.graph import coverage
from curator.compute.graph.cores import neighbours_within
from curator.compute.graph.coverage import Share
from curator.compute.graph.memo import remembered
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Kind, SampleGraph, distinct, distinct_sides, pieces
from curator.deadline import Deadline
from curator.store.audit import facts, predicate_names
from curator.store.engines.streamed import graph_of
from curator.store.snapshot import Snapshot
from curator.text import BLANK

ROUND_RANKS = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)
COUNTS_AT_ONCE = (1 << 18, 1 << 25)  # the least and the most, as memory allows
MAX_PLANNED_TASKS = 3_000_000

Planner = Callable[[SampleGraph, Ints], tuple[int | None, bool]]


def entity_batches(snapshot: Snapshot, minimums: Minimums | None) -> Iterator[pl.DataFrame]:
    """The table of entities in parts, the first of them empty."""
    graph = snapshot.graph
    figures = {"degree": graph.degrees, "core_number": coverage.depths(graph).astype(np.int64)}
    if minimums is not None:
        figures |= {
            "in_core": coverage.in_core(graph, minimums),
            "shortfall": coverage.shortfalls(graph, minimums),
            "deficit": (minimums.thresholds(graph) - graph.degrees).clip(0),
        }
    parts = [
        (side, rows)
        for side in distinct_sides(graph.kind)
        for rows in pieces(len(snapshot.nums[side]), snapshot.database.engine.rows)
    ]
    for side, rows in [(SIDES[0], slice(0)), *parts]:
        own = {name: figure[graph.nodes(side)][rows] for name, figure in figures.items()}
        named = snapshot.names(side, rows).with_columns(side=pl.lit(side)).select("side", "id", "label")
        yield named.hstack(pl.DataFrame(own))


def group_shares(snapshot: Snapshot, spec: str, minimums: Minimums | None) -> dict[str, Share]:
    groups, graph = grouping(snapshot, spec), snapshot.graph
    if minimums is None:
        return {name: Share(len(rows), None) for name, rows in groups.members.items()}
    core = coverage.in_core(graph, minimums)[graph.nodes(groups.side)]
    return {
        name: Share(len(rows), int(np.count_nonzero(core[rows]))) for name, rows in groups.members.items()
    }


def are_people(snapshot: Snapshot, spec: str) -> bool:
    """Whether these groups answer about items, and so can go unheard on some."""
    return grouping(snapshot, spec).side == "users" and not snapshot.graph.is_undirected


@remembered
def unheard(snapshot: Snapshot, spec: str, least: int) -> dict[str, int]:
    """For each group of people, the items on which it has fewer than `least` answers."""
    from scipy.sparse import csr_array

    members, graph = grouping(snapshot, spec).members, snapshot.graph
    sizes = [min(graph.num_items, graph.degrees[rows].sum()) for rows in members.values()]
    # Each pass over the observations counts for as many groups as there is room for.
    room = np.clip(snapshot.database.engine.spare // 100, *COUNTS_AT_ONCE)
    found: dict[str, int] = {}
    for _, part in groupby(zip(np.cumsum(sizes) // room, members, strict=True), itemgetter(0)):
        names = [name for _, name in part]
        people = np.concatenate([members[name] for name in names])
        starts = np.cumsum([0, *(len(members[name]) for name in names)])
        belongs = csr_array((np.ones(len(people), np.int32), people, starts), (len(names), graph.num_users))
        answers = csr_array((len(names), graph.num_items), dtype=np.int32)
        for pairs in graph.batches():
            answers += belongs @ csr_array(
                (np.ones(len(pairs[0]), np.int32), pairs), (graph.num_users, graph.num_items)
            )
        heard = (answers >= least).sum(axis=1)
        found |= dict(zip(names, (graph.num_items - heard).tolist(), strict=True))
    return found


@remembered
def group_curves(snapshot: Snapshot, spec: str) -> pl.DataFrame:
    groups, graph = grouping(snapshot, spec), snapshot.graph
    depths, size = coverage.depths(graph)[graph.nodes(groups.side)], coverage.deepest(graph) + 2
    inside = np.zeros((len(groups.members), size), np.int64)
    for place, rows in enumerate(groups.members.values()):
        inside[place] = coverage.at_least(np.bincount(depths[rows], minlength=size))
    places, ranks = np.indices(inside.shape).reshape(2, -1)
    names = pl.Series(list(groups.members), dtype=pl.String)
    curves = {"group": names[places], "rank": ranks, "total": inside[places, 0], "in_core": inside.ravel()}
    return pl.DataFrame(curves).with_columns(coverage=pl.col("in_core") / pl.col("total"))


def round_ranks(graph: SampleGraph) -> list[int]:
    """Round ranks up to the first whose core is empty, and the rank of the deepest core."""
    deepest = coverage.deepest(graph)
    beyond = next((rank for rank in ROUND_RANKS if rank > deepest), deepest + 1)
    return sorted({rank for rank in (*ROUND_RANKS, deepest, beyond) if 0 < rank <= beyond})


def least_tasks(graph: SampleGraph, thresholds: Ints) -> int:
    """A task serves at most one deficit on each side, so no fewer bring everything into the core.

    At rank k, more than 3k² are also enough. Join deficits until two are left, at u and v, that cannot be
    joined. Then at most k² are left on a side, and at most 2k² tasks touch a neighbour of u or v. Any other
    task (a, b) can give way to (u, b) and (a, v), which serves both.
    """
    deficits = thresholds - graph.degrees
    deficits.clip(0, out=deficits)
    if graph.is_undirected:
        return (int(deficits.sum()) + 1) // 2
    return max(int(deficits[graph.nodes(side)].sum()) for side in SIDES)


def rank_table(
    graph: SampleGraph, ranks: Sequence[int], fewest_tasks: Planner, deadline: Deadline
) -> pl.DataFrame:
    """The curve's rows at these ranks, with the tasks that would bring everything into the core.

    `fewest_tasks` is null where no plan exists, which is `proven`, or where only the `bound` was worked out.
    """
    rows: list[tuple[int | None, int | None, bool]] = []
    for done, rank in enumerate(ranks):
        deadline.report(f"Counting the tasks at rank {rank}", done, len(ranks))
        thresholds = graph.thresholds(rank, rank)
        bound = least_tasks(graph, thresholds)
        if rank > min(graph.num_users, graph.num_items) - graph.is_undirected:
            rows.append((None, None, True))
        elif bound > 3 * rank**2 and rank < min(graph.num_users, graph.num_items):
            rows.append((bound, bound, True))  # See `least_tasks`.
        elif bound and (bound > MAX_PLANNED_TASKS or not deadline.seconds_left):
            rows.append((None, bound, False))
        else:
            tasks, proven = fewest_tasks(graph, thresholds) if bound else (0, True)
            rows.append((tasks, tasks if proven else bound, proven))
    curve = coverage.coverage_curve(graph)
    tasks_schema = {"fewest_tasks": pl.Int64, "bound": pl.Int64, "proven": pl.Boolean}
    shares = curve[np.minimum(ranks, len(curve) - 1)].with_columns(rank=pl.Series(ranks, dtype=pl.Int64))
    return shares.hstack(pl.DataFrame(rows, tasks_schema, orient="row"))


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
    graph = graph_of(engine, pairs, len(user_keys), len(item_keys), kind)
    return _Slices(names, graph, keys >> 32, keys & 0xFFFFFFFF)
