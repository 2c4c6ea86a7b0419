"""A sample graph of which only the nodes are in memory, and the part of it that a plan depends on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from curator.compute.graph import cores, coverage
from curator.compute.graph.sample import SIDES, Ints, Kind, Mask, SampleGraph
from curator.store.engines import visits
from curator.store.engines.bands import NEVER, Peeling
from curator.store.engines.blocks import Blocks, DiskBlocks, Found, Visit
from curator.store.engines.engine import Engine

BYTES_PER_NODE = 48
_WHOLE_BYTES_PER_PAIR = 60  # with what any use of a whole graph derives from it
SOLVER_BYTES = 140 << 20  # Numba and OR-Tools, once they are loaded
_MOST_LINKS = 2**31
_BYTES_PER_TASK = 200


class StreamedGraph(SampleGraph):
    """Cores and coverage take passes over `blocks`. Anything else gets the pairs only if they fit."""

    blocks: Blocks
    engine: Engine

    def __init__(self, kind: Kind, num_users: int, num_items: int, blocks: Blocks, engine: Engine) -> None:
        vars(self).update(
            kind=kind, num_users=num_users, num_items=num_items, blocks=blocks, engine=engine, known={}
        )
        engine.reserve(BYTES_PER_NODE * self.num_nodes, f"Keeping count of {self.num_nodes:,} entities")

    def __repr__(self) -> str:
        return f"StreamedGraph({self.kind}, {self.num_users} x {self.num_items})"

    @cached_property
    def degrees(self) -> Ints:
        return cores.neighbours_within(self, np.ones(self.num_nodes, bool))

    @cached_property
    def num_observations(self) -> int:
        return int(self.degrees.sum()) // 2

    def within(self, users: Mask, items: Mask) -> SampleGraph:
        if users.all() and items.all():
            return self
        rows = (np.where(side, np.cumsum(side, dtype=np.int32) - 1, -1) for side in (users, items))
        blocks = _Renumbered(self.blocks, *rows)
        return StreamedGraph(self.kind, int(users.sum()), int(items.sum()), blocks, self.engine)

    def visit(self, function: Visit[Found]) -> Iterator[Found]:
        self.engine.passes += 1
        for found in self.blocks.visit(function):
            self.engine.on_block()
            yield found

    def batches(self) -> Iterator[tuple[Ints, Ints]]:
        return self.visit(visits.as_they_are)

    def touching(self, members: Mask) -> SampleGraph:
        """In memory, the pairs with one of these nodes at either end."""
        keys, filled = np.empty(min(self.degrees[members].sum(), self.num_observations), np.int64), 0
        for found in self.visit(partial(visits.touching, members, self.item_offset)):
            keys[filled : filled + len(found)] = found
            filled += len(found)
        keys[:filled].sort()
        items, users = keys[:filled].astype("<i8", copy=False).view("<i4").reshape(-1, 2).T
        return SampleGraph(self.kind, self.num_users, self.num_items, users.copy(), items.copy())

    @cached_property
    def whole(self) -> SampleGraph:
        size = SOLVER_BYTES + _WHOLE_BYTES_PER_PAIR * self.num_observations
        self.engine.reserve(size, f"This looks at all {self.num_observations:,} observations at once, which")
        return self.touching(np.ones(self.num_nodes, bool))

    users = property(lambda self: self.whole.users)
    items = property(lambda self: self.whole.items)

    def peeling(self, thresholds: Ints) -> Peeling:
        def fetch(states: np.ndarray) -> Iterator[Ints]:
            return self.visit(partial(visits.links_of_band, states, self.item_offset))

        return Peeling(self.degrees, thresholds, fetch, self.room_for_links)

    def room_for_links(self) -> int:
        spare = 0.8 * self.engine.spare - 20 * self.num_nodes - 100 * self.engine.rows
        return int(min(max(spare // 8, self.engine.rows), _MOST_LINKS))


def graph_of(
    engine: Engine, pairs: Iterable[tuple[Ints, Ints]], num_users: int, num_items: int, kind: Kind
) -> SampleGraph:
    """From batches of rows in any order, held where the engine holds pairs."""
    if not engine.streams:
        users, items = map(np.concatenate, zip((np.zeros(0, np.int32),) * 2, *pairs, strict=True))
        return SampleGraph.from_pairs(users, items, num_users, num_items, kind)
    on_disk = DiskBlocks.of(pairs, kind, engine)
    if not engine.is_spark:
        return StreamedGraph(kind, num_users, num_items, on_disk, engine)
    session = engine.spark()
    from curator.store.engines.spark_graph import SparkBlocks

    return StreamedGraph(kind, num_users, num_items, SparkBlocks.sent(session, on_disk), engine)


@dataclass(frozen=True, eq=False)
class _Renumbered:
    blocks: Blocks
    user_rows: Ints
    item_rows: Ints

    def visit(self, function: Visit[Found]) -> Iterator[Found]:
        return self.blocks.visit(partial(visits.renumbered, function, self.user_rows, self.item_rows))


@cores.decomposed.register
def _(graph: StreamedGraph) -> Ints:
    return graph.peeling(np.broadcast_to(np.int32(0), graph.num_nodes)).levels()


@cores.peeled_to.register(StreamedGraph)
def _(graph: StreamedGraph, thresholds: Ints) -> Mask:
    return graph.peeling(thresholds).levels(last=-1) == NEVER


@cores.neighbours_within.register(StreamedGraph)
def _(graph: StreamedGraph, members: Mask) -> Ints:
    counts = np.zeros(graph.num_nodes, np.int64)
    for nodes, more in graph.visit(partial(visits.tally, members, graph.item_offset)):
        counts[nodes] += more
    return counts


@coverage.observations_by_depth.register(StreamedGraph)
def _(graph: StreamedGraph, levels: Ints, size: int) -> Ints:
    count = partial(visits.by_depth, levels.astype(np.min_scalar_type(size)), size, graph.item_offset)
    return sum(graph.visit(count), np.zeros(size, np.int64))


def around_deficits(graph: StreamedGraph, thresholds: Ints) -> tuple[SampleGraph, Ints] | None:
    """A small graph and thresholds that take as few tasks to meet as these, or None if it does not fit.

    It has the nodes that fall short, their neighbours, and enough others to serve as partners.
    """
    short = graph.degrees < thresholds
    if SOLVER_BYTES + _BYTES_PER_TASK * int(thresholds[short].sum()) > graph.engine.spare:
        return None
    near, kept = graph.touching(short), short.copy()
    users, items = (kept[graph.nodes(side)] for side in SIDES)
    users[near.users] = items[near.items] = True
    users[: thresholds.max() + 1] = items[: thresholds.max() + 1] = True
    if graph.kind == "directed":
        users[:] = items[:] = users | items
    return near.within(users, items), np.where(short, thresholds, 0)[kept]
