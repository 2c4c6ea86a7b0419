"""The latest run of `worlds`, kept with the revision of the data that it saw."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from curator.compute.graph.sample import SIDES, Floats, Ints
from curator.compute.worlds.experiment import Findings
from curator.errors import InputError
from curator.store.database import Connection, Database, frame, scalar
from curator.store.entities import incoming
from curator.store.evaluation import imported_kinds
from curator.store.snapshot import LATEST_FIRST, Snapshot, stored_side
from curator.text import quoted, singular

_NAMED = """
    JOIN entities u ON u.side = $1 AND u.num = user_num
    JOIN entities i ON i.side = $2 AND i.num = item_num"""


@dataclass(frozen=True, eq=False)
class StoredRun:
    result: dict[str, Any]
    stale: bool
    tables: dict[str, pl.DataFrame]


@dataclass(frozen=True, eq=False)
class StoredCell:
    """`products` holds each kept world's value there, in working units and not yet clipped."""

    result: dict[str, Any]
    stale: bool
    products: Floats
    is_observed: bool
    value: float | None
    imports_have_values: bool


@dataclass(frozen=True, eq=False)
class Disagreement:
    """For planners, by a snapshot's rows. An entity that the run did not see counts as wholly disputed."""

    rank: int
    stale: bool
    users: Floats
    items: Floats
    cell_users: Ints
    cell_items: Ints
    cell_nae: Floats


def save_run(snapshot: Snapshot, result: dict[str, Any], found: Findings) -> None:
    """Replace the stored run."""
    kept = found.kept
    layout = json.dumps(
        {"width": kept.versions[0][0].shape[1], "users": kept.picks[0], "items": kept.picks[1]}
    )

    def numbered(columns: dict[str, Any]) -> pl.DataFrame:
        nums = {
            "user": snapshot.nums["users"][columns["user"]],
            "item": snapshot.nums["items"][columns["item"]],
        }
        return pl.DataFrame(columns | nums)

    with snapshot.database.writing() as connection:
        for table in ("world_run", "world_entities", "world_cells", "world_tiles"):
            connection.execute(f"DELETE FROM {table}")
        connection.execute(
            "INSERT INTO world_run VALUES (now(), ?, ?, ?)", [snapshot.revision, json.dumps(result), layout]
        )
        _insert(connection, "world_cells", numbered(found.disputed).with_row_index())
        _insert(connection, "world_tiles", numbered(found.tiles))
        for place, side in enumerate(SIDES):
            columns: dict[str, Any] = {
                "side": side,
                "num": snapshot.nums[side],
                "in_core": found.inside[place],
            }
            columns |= {"disagreement": found.entities[place], "vectors": _blobs(kept.versions[place])}
            _insert(connection, "world_entities", pl.DataFrame(columns))


def load_run(database: Database) -> StoredRun | None:
    with database.reading() as connection:
        if (head := _head(connection)) is None:
            return None
        sides = _stored_sides(connection)
        query = """
            SELECT id, label, in_core, disagreement FROM world_entities w
            JOIN entities e ON e.side = ? AND e.num = w.num
            WHERE w.side = ? ORDER BY disagreement DESC, w.num"""
        tables: dict[str, pl.DataFrame] = {
            side: frame(connection, query, stored, side) for side, stored in zip(SIDES, sides, strict=True)
        }
        disputed = (
            f'SELECT u.id AS "user", i.id AS item, low, high, nae FROM world_cells {_NAMED} ORDER BY place'
        )
        tiles = f"""
            SELECT user_band AS "row", item_band AS "column", cells, nae, in_core,
                u.id AS "user", i.id AS item
            FROM world_tiles {_NAMED} ORDER BY 1, 2"""
        others = {"disputed": frame(connection, disputed, *sides), "map": frame(connection, tiles, *sides)}
        return StoredRun(head[0], head[1], {**tables, **others})


def load_cell(database: Database, user: str, item: str) -> StoredCell:
    with database.reading() as connection:
        if (head := _head(connection)) is None:
            raise InputError("No possible worlds are stored.", "Run `curator worlds PROJECT --rank K` first.")
        layout = json.loads(scalar(connection, "SELECT layout FROM world_run"))
        query = """
            SELECT w.num, vectors FROM world_entities w WHERE w.side = ?
            AND num = (SELECT num FROM entities WHERE side = ? AND id = ?)"""
        nums, vectors = [], []
        for side, stored, id_ in zip(SIDES, _stored_sides(connection), (user, item), strict=True):
            if not (rows := connection.execute(query, [side, stored, id_]).fetchall()):
                raise InputError(
                    f"The stored worlds have no {singular(head[0]['nouns'][side])} {quoted(id_)}.",
                    "Check the id. If it is new or was excluded, run `curator worlds` again.",
                )
            versions = np.frombuffer(rows[0][1], "<f4").reshape(-1, layout["width"])
            nums.append(rows[0][0])
            vectors.append(versions.take(layout[side], axis=0, mode="clip"))
        query = f"SELECT value FROM observations WHERE user_num = ? AND item_num = ? ORDER BY {LATEST_FIRST}"
        undirected = scalar(connection, "SELECT graph FROM project") == "undirected"
        seen = connection.execute(query, sorted(nums) if undirected else nums).fetchall()
        products, value = (vectors[0] * vectors[1]).sum(axis=1), seen[0][0] if seen else None
        return StoredCell(*head, products, bool(seen), value, any(imported_kinds(connection)))


def disagreement(snapshot: Snapshot) -> Disagreement | None:
    """What the latest run found, stale or not, or None if there has been none."""
    with snapshot.database.reading() as connection:
        if (head := _head(connection)) is None:
            return None
        scores = {}
        for side in SIDES:
            found = frame(connection, "SELECT num, disagreement FROM world_entities WHERE side = ?", side)
            rows = snapshot.rows_of_nums(side, found["num"].to_numpy())
            scores[side] = np.ones(len(snapshot.nums[side]))
            scores[side][rows[rows >= 0]] = found["disagreement"].to_numpy()[rows >= 0]
        cells = frame(connection, "SELECT user_num, item_num, nae FROM world_cells ORDER BY place")
    users = snapshot.rows_of_nums("users", cells["user_num"].to_numpy())
    items = snapshot.rows_of_nums("items", cells["item_num"].to_numpy())
    known = (users >= 0) & (items >= 0)
    nae = cells["nae"].to_numpy()
    return Disagreement(
        head[0]["rank"], head[1], scores["users"], scores["items"], users[known], items[known], nae[known]
    )


def _head(connection: Connection) -> tuple[dict[str, Any], bool] | None:
    query = "SELECT result, w.revision <> p.revision FROM world_run w, project p"
    rows = connection.execute(query).fetchall()
    return (json.loads(rows[0][0]), rows[0][1]) if rows else None


def _stored_sides(connection: Connection) -> list[str]:
    kind = scalar(connection, "SELECT graph FROM project")
    return [stored_side(kind, side) for side in SIDES]


def _insert(connection: Connection, table: str, rows: pl.DataFrame) -> None:
    with incoming(connection, rows):
        connection.execute(f"INSERT INTO {table} FROM incoming")


def _blobs(versions: list[Floats]) -> pl.Series:
    """Each entity's vectors end to end, or only the first where they are all alike."""
    vectors = np.stack(versions, axis=1).astype("<f4", copy=False)
    stored = np.ones(vectors.shape[:2], bool)
    stored[:, 1:] = (vectors != vectors[:, :1]).any(axis=(1, 2))[:, None]
    offsets = np.r_[0, np.cumsum(stored.sum(axis=1))] * vectors[0, 0].nbytes
    buffers = [None, pa.py_buffer(offsets.astype(np.int64)), pa.py_buffer(vectors[stored])]
    return pl.Series(pa.Array.from_buffers(pa.large_binary(), len(vectors), buffers))
