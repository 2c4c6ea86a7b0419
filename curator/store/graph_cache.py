"""The graph of all stored pairs, and the arrays that save sorting and peeling it again.

The cache covers imports up to some source. Undoing an import deletes it, so it cannot go stale: later
imports and all collected answers are merged in when it is read.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from curator.compute.graph.cores import core_numbers
from curator.compute.graph.sample import Ints, Kind, SampleGraph, pieces
from curator.store.database import Connection, engine_of, scalar
from curator.store.engines.streamed import StreamedGraph, graph_of

# A smaller graph is sorted and peeled in less time than it takes to load the compiled loops.
FEWEST_ROWS = 500_000
_BYTES_PER_ROW = 40  # at an audit's peak
_BYTES_PER_CACHED_ROW = 16  # DuckDB copies the cache twice as it commits, whatever its own limit
_PART = 1 << 18
_IMPORTED = "source_id IN (SELECT source_id FROM sources WHERE kind <> 'answers')"
_PAIRS = "SELECT user_num, item_num FROM observations WHERE"
Batches = Iterator[tuple[Ints, Ints]]


def stored_graph(connection: Connection, kind: Kind, num_users: int, num_items: int) -> SampleGraph:
    """Rows are stored numbers, so excluded entities are still in it."""
    if (engine := engine_of(connection)).blocks:
        return StreamedGraph(kind, num_users, num_items, engine.blocks, engine)
    cached = _read_cache(connection, kind, num_users, num_items)
    return cached or graph_of_query(connection, kind, num_users, num_items, f"{_PAIRS} true")


def graph_of_query(
    connection: Connection, kind: Kind, num_users: int, num_items: int, query: str, *parameters: object
) -> SampleGraph:
    """Of the pairs that a query takes from the observations. They stay out of memory if they must."""
    if _fits(connection):
        users, items = connection.execute(query, parameters).fetchnumpy().values()
        return SampleGraph.from_pairs(users, items, num_users, num_items, kind)
    return graph_of(
        engine_of(connection), _batches(connection, query, *parameters), num_users, num_items, kind
    )


def refresh_cache(connection: Connection, kind: Kind, num_users: int, num_items: int) -> None:
    """Call it after an import. It leaves a cache that is nearly up to date as it is."""
    rows = scalar(connection, f"SELECT count(*) FROM observations WHERE {_IMPORTED}")
    covered = _array(connection, "covers")
    if rows < FEWEST_ROWS or (len(covered) and covered[1] <= rows < 1.05 * covered[1]) or rows >= 2**31:
        return
    if _BYTES_PER_CACHED_ROW * rows > engine_of(connection).spare:
        return
    graph = graph_of_query(connection, kind, num_users, num_items, f"{_PAIRS} {_IMPORTED}")
    cores, counts = core_numbers(graph), np.zeros(num_users, np.int32)
    last = scalar(connection, "SELECT max(source_id) FROM sources WHERE kind <> 'answers'")

    def items() -> Iterator[Ints]:
        for users, items in graph.batches():
            np.add.at(counts, users, np.int32(1))
            yield items

    connection.execute("DELETE FROM graph_cache")
    _write(connection, "items", items())
    _write(connection, "pairs_per_user", [counts])
    _write(connection, "user_cores", [cores[graph.nodes("users")]])
    _write(connection, "item_cores", [cores[graph.nodes("items")]])
    _write(connection, "covers", [np.array([last, rows])])


def _read_cache(connection: Connection, kind: Kind, num_users: int, num_items: int) -> SampleGraph | None:
    if not len(covers := _array(connection, "covers")):
        return None
    last, rows = covers.tolist()
    query = "SELECT source_id FROM sources WHERE source_id > ? OR kind = 'answers'"
    sources = ", ".join(str(source) for (source,) in connection.execute(query, [last]).fetchall())
    later = f"{_PAIRS} source_id IN ({sources})" if sources else f"{_PAIRS} false"
    added = scalar(connection, f"SELECT count(*) FROM ({later})")
    if rows + added != scalar(connection, "SELECT count(*) FROM observations"):
        return None  # Someone has changed the observations in SQL.
    counts = _array(connection, "pairs_per_user", num_users)
    if _fits(connection):
        graph = SampleGraph.from_counts(counts, _array(connection, "items"), num_items, kind)
        if added:
            return graph.with_pairs(*connection.execute(later).fetchnumpy().values())
    else:
        pairs = chain(_cached_pairs(connection, counts), _batches(connection, later))
        graph = graph_of(engine_of(connection), pairs, num_users, num_items, kind)
    if not added:
        sides = [("user_cores", num_users), ("item_cores", num_items)][graph.is_undirected :]
        graph.known["cores"] = np.concatenate([_array(connection, *side) for side in sides])
    return graph


def _fits(connection: Connection) -> bool:
    return engine_of(connection).holds(
        _BYTES_PER_ROW * scalar(connection, "SELECT count(*) FROM observations")
    )


def _batches(connection: Connection, query: str, *parameters: object) -> Batches:
    for batch in connection.sql(query, params=parameters or None).to_arrow_reader(engine_of(connection).rows):
        users, items = (np.asarray(np.from_dlpack(column), np.int32) for column in batch.columns)
        yield users, items


def _cached_pairs(connection: Connection, counts: Ints) -> Batches:
    ends, start = np.cumsum(counts, dtype=np.int64), 0
    for items in _parts(connection, "items"):
        first, last = np.searchsorted(ends, [start, start + len(items) - 1], "right")
        own = np.diff(ends[first : last + 1].clip(max=start + len(items)), prepend=start)
        yield np.repeat(np.arange(first, last + 1), own), items
        start += len(items)


def _write(connection: Connection, name: str, arrays: Iterable[Ints]) -> None:
    parts = (array[part] for array in arrays for part in pieces(len(array), _PART))
    for number, part in enumerate(parts):
        content = part.astype("<i4").tobytes()
        connection.execute("INSERT INTO graph_cache VALUES (?, ?, ?)", [name, number, content])


def _parts(connection: Connection, name: str) -> Iterator[Ints]:
    rows = connection.execute("SELECT rowid FROM graph_cache WHERE name = ? ORDER BY part", [name]).fetchall()
    for (row,) in rows:
        yield np.frombuffer(scalar(connection, f"SELECT content FROM graph_cache WHERE rowid = {row}"), "<i4")


def _array(connection: Connection, name: str, length: int = 0) -> Ints:
    """Entities that came after the cache have no pairs in it, so zeros make up the length."""
    parts = list(_parts(connection, name))
    return np.concatenate([*parts, np.zeros(max(0, length - sum(map(len, parts))), np.int32)])
