"""Entities and their attributes: from ids to the numbers that the store keeps."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints
from curator.store.database import Connection, frame, scalar
from curator.store.derivation import IS_ORPHAN


@contextmanager
def incoming(connection: Connection, rows: pl.DataFrame) -> Iterator[None]:
    """Let queries read the frame as the table `incoming`."""
    connection.register("incoming", rows.to_arrow())
    yield
    connection.unregister("incoming")


def insert_from(connection: Connection, rows: pl.DataFrame, query: str, *parameters: object) -> None:
    """Run a query on `incoming`, and let go of the rows. A transaction would keep them to its end."""
    connection.register("incoming", lent := _Lent(rows.to_arrow()))
    connection.execute(query, parameters)
    connection.unregister("incoming")
    del lent.table


class _Lent:
    def __init__(self, table: Any) -> None:
        self.table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)


def count_entities(connection: Connection, side: str) -> int:
    return scalar(connection, "SELECT count(*) FROM entities WHERE side = ?", side)


def count_domain(connection: Connection, side: str) -> int:
    """With the excluded ones."""
    return scalar(connection, "SELECT count(*) FROM entities WHERE side = ? AND NOT pending", side)


def domain_ids(connection: Connection, side: str) -> pl.Series:
    return frame(connection, "SELECT id FROM entities WHERE side = ? AND NOT pending", side)["id"]


def find_entities(connection: Connection, side: str, ids: pl.Series, even_undone: bool = False) -> Ints:
    """The number of each id, or -1."""
    nums = np.full(len(ids), -1, np.int32)
    with incoming(connection, pl.DataFrame({"id": ids}).with_row_index("place")):
        query = "SELECT place, num FROM incoming JOIN entities USING (id) WHERE side = ?"
        query += "" if even_undone else f" AND NOT (pending AND {IS_ORPHAN})"
        found = connection.execute(query, [side]).fetchnumpy()
    nums[found["place"]] = found["num"]
    return nums


def unguarded(connection: Connection, side: str, ids: pl.Series) -> pl.Series:
    """Without the apostrophe that keeps a spreadsheet from running an id, where only that makes it known."""
    if not ids.str.starts_with("'").any():
        return ids
    bare = ids.str.strip_prefix("'")
    is_guarded = (find_entities(connection, side, ids) < 0) & (find_entities(connection, side, bare) >= 0)
    return bare.zip_with(pl.Series(is_guarded) & ~bare.is_in(ids.implode()), ids)


def add_entities(
    connection: Connection, side: str, ids: pl.Series, are_new: bool = False
) -> tuple[Ints, int]:
    """The number of each of these distinct ids, and how many are new to the domain."""
    known, admitted = count_entities(connection, side), 0
    nums = np.full(len(ids), -1, np.int32)
    if known and not are_new:
        nums = find_entities(connection, side, ids, even_undone=True)
    new = nums < 0
    if not new.all():
        with incoming(connection, pl.DataFrame({"num": nums[~new]})):
            named = "side = ? AND num IN (FROM incoming)"
            admitted = scalar(
                connection, f"UPDATE entities SET pending = false WHERE pending AND {named}", side
            )
            connection.execute(f"DELETE FROM orphans WHERE {named}", [side])
    nums[new] = np.arange(known, known + new.sum())
    query = "INSERT INTO entities (side, num, id) SELECT ?, num, id FROM incoming"
    insert_from(connection, pl.DataFrame({"num": nums, "id": ids}).filter(new), query, side)
    return nums, int(new.sum()) + admitted


def set_labels(connection: Connection, side: str, nums: Ints, labels: pl.Series) -> int:
    """Count the labels that changed."""
    with incoming(connection, pl.DataFrame({"num": nums, "label": labels})):
        query = """
            UPDATE entities SET label = incoming.label FROM incoming
            WHERE side = ? AND entities.num = incoming.num
                AND entities.label IS DISTINCT FROM incoming.label"""
        return scalar(connection, query, side)


def set_attribute(connection: Connection, side: str, nums: Ints, values: pl.Series) -> int:
    """Set the attribute that has the series' name, and count the values that changed."""
    with incoming(connection, pl.DataFrame({"num": nums, "value": values})):
        update = """
            UPDATE attributes a SET value = incoming.value FROM incoming
            WHERE side = $1 AND name = $2 AND a.num = incoming.num
                AND a.value IS DISTINCT FROM incoming.value"""
        insert = """
            INSERT INTO attributes SELECT $1, num, $2, value FROM incoming
            WHERE num NOT IN (SELECT num FROM attributes WHERE side = $1 AND name = $2)"""
        return sum(scalar(connection, query, side, values.name) for query in (update, insert))
