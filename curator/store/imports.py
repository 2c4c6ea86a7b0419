"""Adding observations, where they came from, and what a project calls its two sides."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints, Kind, pieces
from curator.store.additions import mention
from curator.store.database import Connection, engine_of, now, scalar
from curator.store.entities import add_entities, count_entities, insert_from
from curator.store.snapshot import stored_side


def stored_kind(connection: Connection) -> Kind | None:
    return scalar(connection, "SELECT graph FROM project")


def set_kind(connection: Connection, kind: Kind) -> None:
    connection.execute("UPDATE project SET graph = ?", [kind])


def set_nouns(connection: Connection, nouns: tuple[str | None, str | None]) -> bool:
    """None keeps a noun. Say whether either changed."""
    query = """
        UPDATE project SET user_noun = coalesce($1, user_noun), item_noun = coalesce($2, item_noun)
        WHERE user_noun <> $1 OR item_noun <> $2"""
    return bool(scalar(connection, query, *nouns))


def stored_values(connection: Connection) -> tuple[float | None, float | None, str | None]:
    """The lowest and highest number among the values, and one of the words."""
    query = "SELECT min(value), max(value), min(value_text) FROM observations"
    low, high, word = connection.execute(query).fetchall()[0]
    return low, high, word


def drop_observations(connection: Connection) -> None:
    """Where they lie on Spark, an empty table would give wrong answers. Without one, a query fails."""
    connection.execute("DROP TABLE observations")


def source_with(connection: Connection, digest: str) -> str | None:
    """The name under which this content was imported before."""
    return scalar(connection, "SELECT min(name) FROM sources WHERE digest = ?", digest)


def add_source(connection: Connection, kind: str, name: str, digest: str, options: Mapping[str, Any]) -> int:
    source_id = scalar(connection, "SELECT coalesce(max(source_id), 0) + 1 FROM sources")
    name = name.encode(errors="replace").decode()  # A file's name need not be valid text.
    row = [source_id, kind, name, digest, json.dumps(options, default=str), now()]
    connection.execute("INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?)", row)
    return source_id


def add_observations(
    connection: Connection,
    kind: Kind,
    source_id: int,
    user_ids: pl.Series,
    item_ids: pl.Series,
    batches: Iterable[pl.DataFrame],
    on_rows: Callable[[int], None],
) -> None:
    """A batch has `user` and `item`, which are places among the ids, and other columns of `observations`."""
    user_nums = item_nums = _numbered(connection, stored_side(kind, "users"), user_ids)
    if kind == "bipartite":
        item_nums = _numbered(connection, "items", item_ids)
    observed = np.zeros(len(user_nums), bool), np.zeros(len(item_nums), bool)
    done = 0
    for batch in batches:
        on_rows(done)
        users, items = batch["user"].to_numpy(), batch["item"].to_numpy()
        observed[0][users] = observed[1][items] = True
        users, items, done = user_nums[users], item_nums[items], done + batch.height
        if kind == "undirected":
            users, items = np.minimum(users, items), np.maximum(users, items)
        rows = batch.drop("user", "item").with_columns(user_num=users, item_num=items)
        query = "INSERT INTO observations BY NAME SELECT *, ? AS source_id FROM incoming"
        insert_from(connection, rows, query, source_id)
    if kind == "bipartite":
        mention(connection, "users", user_nums[~observed[0]])
        mention(connection, "items", item_nums[~observed[1]])
    else:
        mention(connection, "nodes", user_nums[~(observed[0] | observed[1])])


def _numbered(connection: Connection, side: str, ids: pl.Series) -> Ints:
    are_new = not count_entities(connection, side)
    parts = pieces(len(ids), engine_of(connection).rows)
    return np.concatenate([add_entities(connection, side, ids[part], are_new)[0] for part in parts])


def source_files(connection: Connection) -> list[Path]:
    query = "SELECT DISTINCT coalesce(options ->> 'path', name) FROM sources WHERE kind = 'file'"
    return [Path(name) for (name,) in connection.execute(query).fetchall()]
