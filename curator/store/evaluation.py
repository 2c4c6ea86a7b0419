"""What `evaluate` asks of the store in order to read a test set."""

import json
from typing import Any

import polars as pl

from curator.compute.graph.sample import Mask, Side
from curator.store.database import Connection
from curator.store.entities import find_entities
from curator.store.snapshot import Snapshot, stored_side


def import_options(snapshot: Snapshot) -> dict[str, Any]:
    """How the project's first file was read. Classes keep their spelling, however they were found."""
    query = "SELECT options FROM sources WHERE kind = 'file' AND options IS NOT NULL ORDER BY source_id"
    with snapshot.database.reading() as connection:
        rows = connection.execute(query).fetchall()
        has_words = imported_kinds(connection)[1]
    return (json.loads(rows[0][0]) if rows else {}) | ({"classes": True} if has_words else {})


def stored_ids(snapshot: Snapshot, side: Side, ids: pl.Series) -> Mask:
    """Which ids the project knows, the excluded ones among them."""
    with snapshot.database.reading() as connection:
        return find_entities(connection, stored_side(snapshot.graph.kind, side), ids) >= 0


def imported_kinds(connection: Connection) -> tuple[bool, bool]:
    """Whether any observation is a number, and whether any is a word, apart from the answers to tasks."""
    query = "SELECT count(value) > 0, count(value_text) > 0 FROM observations WHERE task_id IS NULL"
    return connection.execute(query).fetchall()[0]
