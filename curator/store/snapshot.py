"""The data at one revision: the sample graph, and the way between its rows and the curator's ids."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Floats, Ints, Kind, SampleGraph, Side
from curator.errors import InputError
from curator.notices import notice
from curator.store.database import Connection, Database, frame, scalar
from curator.store.entities import find_entities, incoming
from curator.store.forms import scales_in_use
from curator.store.graph_cache import stored_graph
from curator.text import quoted

# The order among a pair's repeats. The first stands. A row with no time counts as given at the latest time
# that an earlier source has for its pair, so that a file of corrections stands.
LATEST_FIRST = """
    coalesce(time, (
        SELECT max(then_time) FROM (
            SELECT time, user_num, item_num, source_id FROM observations
            WHERE time IS NOT NULL
                AND source_id < (SELECT max(source_id) FROM observations WHERE time IS NULL)
        ) earlier (then_time, then_user, then_item, then_source)
        WHERE then_user = user_num AND then_item = item_num AND then_source < source_id
    )) DESC NULLS LAST, source_id DESC, position DESC"""
_BYTES_PER_CELL = 130  # of an attribute, while it is split into groups


def stored_side(kind: Kind, side: Side) -> str:
    return side if kind == "bipartite" else "nodes"


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Rows are the domain's entities, less the excluded ones, in the order of their stored numbers."""

    database: Database
    revision: int
    graph: SampleGraph
    nums: dict[Side, Ints]
    excluded: dict[Side, int]
    nouns: dict[Side, str]
    stored_pairs: int = 0  # with those of excluded entities
    has_predicates: bool = False
    _attributes: dict[Side, list[str]] = field(default_factory=dict)
    _entities: dict[Side, pl.DataFrame] = field(default_factory=dict)
    _rows: dict[Side, Ints] = field(default_factory=dict, init=False)

    @classmethod
    def of_graph(
        cls,
        database: Database,
        revision: int,
        graph: SampleGraph,
        nouns: dict[Side, str],
        has_predicates: bool,
        has_attributes: bool,
    ) -> "Snapshot":
        """Of a project that holds only these observations, and perhaps attributes that came with them."""
        counts = zip(SIDES, (graph.num_users, graph.num_items), strict=True)
        nums: dict[Side, Ints] = {side: np.arange(count, dtype=np.int32) for side, count in counts}
        none: dict[Side, list[str]] = {} if has_attributes else {side: [] for side in SIDES}
        return cls(
            database,
            revision,
            graph,
            nums,
            dict.fromkeys(SIDES, 0),
            nouns,
            graph.num_observations,
            has_predicates,
            none,
        )

    def ids(self, side: Side) -> pl.Series:
        return self._named(side)["id"]

    def ids_of(self, side: Side, rows: Ints) -> pl.Series:
        return self.names(side, rows)["id"]

    def names(self, side: Side, rows: Ints | slice) -> pl.DataFrame:
        """The `id` and `label` of some rows, without loading the others."""
        if side in self._entities:
            return self._entities[side][rows].select("id", "label")
        nums = pl.DataFrame({"num": self.nums[side][rows]}).with_row_index("place")
        with self.database.reading() as connection, incoming(connection, nums):
            query = "SELECT id, label FROM incoming JOIN entities USING (num) WHERE side = ? ORDER BY place"
            return frame(connection, query, self._stored(side))

    def labels(self, side: Side) -> pl.Series:
        """Titles or names, null where there is none."""
        return self._named(side)["label"]

    def rows_of_ids(self, side: Side, ids: Iterable[str]) -> Ints:
        """The row of each id, or -1 for one that is unknown or excluded."""
        wanted = ids if isinstance(ids, pl.Series) else pl.Series(list(ids), dtype=pl.String)
        if wanted.is_empty():
            return np.zeros(0, np.int64)
        if self.database.engine.streams:
            with self.database.reading() as connection:
                nums = find_entities(connection, self._stored(side), wanted)
            return np.where(nums < 0, -1, self.rows_of_nums(side, nums)).astype(np.int64)
        known = self.ids(side)
        rows = wanted.replace_strict(known, np.arange(len(known)), default=-1, return_dtype=pl.Int64)
        return rows.to_numpy()

    def rows_of_nums(self, side: Side, nums: Ints) -> Ints:
        """The row of each stored number, or -1 for an excluded entity."""
        if side not in self._rows:
            self._rows[side] = _rows_by_num(self.nums[side])
        return self._rows[side].take(nums, mode="clip")

    def attribute_names(self, side: Side) -> list[str]:
        if side not in self._attributes:
            with self.database.reading() as connection:
                self._attributes[side] = _attribute_names(connection, self._stored(side))
        return list(self._attributes[side])

    def attribute(self, side: Side, name: str) -> pl.Series:
        """An attribute's text for each row, null where it is blank."""
        with self.database.reading() as connection:
            name = attribute_named(connection, self._stored(side), self.nouns[side], name)
        if self.database.engine.memory:
            self.database.engine.reserve(_BYTES_PER_CELL * len(self.nums[side]), f"The attribute {name}")
        query = "SELECT num, value FROM attributes WHERE side = ? AND name = ?"
        return self._by_row(side, query, name)["value"].rename(name)

    def values(self) -> Floats:
        """The value that stands on each of the graph's pairs, NaN where it has no number.

        A number on another scale than the data's own is none, since the two cannot be compared.
        """
        with self.database.reading() as connection:
            keys, values = _standing_values(connection)
            unchanged = self.revision == scalar(connection, "SELECT revision FROM project")
        if len(keys) == self.graph.num_observations == self.stored_pairs and unchanged:
            return values
        wanted = (
            self.nums["users"][self.graph.users].astype(np.int64) << 32 | self.nums["items"][self.graph.items]
        )
        places = np.searchsorted(keys, wanted)
        return np.where(np.append(keys, -1)[places] == wanted, np.append(values, np.nan)[places], np.nan)

    def _stored(self, side: Side) -> str:
        return stored_side(self.graph.kind, side)

    def _named(self, side: Side) -> pl.DataFrame:
        if side not in self._entities:
            self._entities[side] = self._by_row(side, "SELECT num, id, label FROM entities WHERE side = ?")
        return self._entities[side]

    def _by_row(self, side: Side, query: str, *parameters: str) -> pl.DataFrame:
        with self.database.reading() as connection:
            found = frame(connection, query, self._stored(side), *parameters)
        rows = pl.DataFrame({"num": self.nums[side]}, schema={"num": pl.Int32})
        return rows.join(found, on="num", how="left", maintain_order="left")


def stored_nouns(connection: Connection) -> dict[Side, str]:
    nouns = connection.execute("SELECT user_noun, item_noun FROM project").fetchall()[0]
    return dict(zip(SIDES, nouns, strict=True))


def attribute_named(connection: Connection, side: str, noun: str, wanted: str) -> str:
    """The stored name of an attribute, in whatever letter case it was asked for."""
    names = _attribute_names(connection, side)
    alike = [name for name in names if name.casefold() == wanted.casefold()]
    if not alike:
        hint = f"They have: {', '.join(names)}." if names else "Add some with `curator attributes`."
        raise InputError(f"The {noun} have no attribute {quoted(wanted)}.", hint)
    return wanted if wanted in alike else alike[0]


def _attribute_names(connection: Connection, side: str) -> list[str]:
    query = "SELECT name FROM attributes WHERE side = ? GROUP BY name ORDER BY min(rowid)"
    return [name for (name,) in connection.execute(query, [side]).fetchall()]


def load_snapshot(database: Database) -> Snapshot:
    with database.reading() as connection:
        return read_snapshot(database, connection)


def read_snapshot(database: Database, connection: Connection) -> Snapshot:
    """The data as this connection sees it, which may be in the middle of a transaction."""
    query = "SELECT coalesce(graph, 'bipartite'), revision FROM project"
    kind, revision = connection.execute(query).fetchall()[0]
    domain = {side: _domain(connection, stored_side(kind, side)) for side in SIDES}
    query = """
        SELECT count(DISTINCT num) FROM exclusions ANTI JOIN (FROM entities WHERE pending) USING (side, num)
        WHERE side = ?"""
    excluded = {side: scalar(connection, query, stored_side(kind, side)) for side in SIDES}
    whole = stored_graph(connection, kind, len(domain["users"]), len(domain["items"]))
    nums: dict[Side, Ints] = {side: np.flatnonzero(domain[side]).astype(np.int32) for side in SIDES}
    graph = whole.within(domain["users"], domain["items"])
    query = "SELECT EXISTS (FROM observations WHERE predicate IS NOT NULL)"
    has_predicates = not database.engine.blocks and scalar(connection, query)
    if "cores" in whole.known and graph.num_observations == whole.num_observations:
        counted = domain["users"] if whole.is_undirected else np.r_[domain["users"], domain["items"]]
        graph.known["cores"] = whole.known["cores"][counted]
    return Snapshot(
        database,
        revision,
        graph,
        nums,
        excluded,
        stored_nouns(connection),
        whole.num_observations,
        has_predicates,
    )


def _standing_values(connection: Connection) -> tuple[Ints, Floats]:
    """Every stored pair's key, in order, with its latest value. Only the repeats need ranking."""
    value, scales = "coalesce(value, 'nan')", scales_in_use(connection)
    if others := {name: scale for name, scale in scales.items() if scale != next(iter(scales.values()))}:
        value = f"if(list_contains({list(others)}, wording), 'nan', {value})"
        notice(f"Answers on another scale than the data's have no value here: {next(iter(others.values()))}.")
    keyed = f"SELECT user_num::BIGINT << 32 | item_num AS key, {value} AS value"
    rows = connection.execute(f"{keyed} FROM observations").fetchnumpy()
    order = np.argsort(rows["key"])
    keys, values = rows["key"][order], rows["value"][order]
    again = np.flatnonzero(keys[1:] == keys[:-1]) + 1
    if not len(again):
        return keys, values
    query = f"""
        SELECT key, first(value ORDER BY {LATEST_FIRST}) AS value
        FROM ({keyed}, * EXCLUDE (value) FROM observations) SEMI JOIN incoming USING (key)
        GROUP BY key"""
    with incoming(connection, pl.DataFrame({"key": keys[again]})):
        latest = connection.execute(query).fetchnumpy()
    keys, values = np.delete(keys, again), np.delete(values, again)
    values[np.searchsorted(keys, latest["key"])] = latest["value"]
    return keys, values


def _domain(connection: Connection, side: str) -> np.ndarray:
    counts = np.ones(scalar(connection, "SELECT count(*) FROM entities WHERE side = ?", side), bool)
    query = """
        SELECT num FROM exclusions WHERE side = $1
        UNION SELECT num FROM entities WHERE side = $1 AND pending"""
    counts[connection.execute(query, [side]).fetchnumpy()["num"]] = False
    return counts


def _rows_by_num(nums: Ints) -> Ints:
    """A last -1 stands for every higher number."""
    rows = np.full(int(nums.max(initial=0)) + 2, -1, np.int32)
    rows[nums] = np.arange(len(nums))
    return rows
