"""Lists of ids or of pairs, from a file, a frame or a sequence."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from curator.compute.graph.sample import Side
from curator.data.readers import LINE, read_ids, read_table
from curator.data.readers.names import ROLES, first_named, is_index
from curator.errors import InputError
from curator.text import quoted


def read_listed_ids(given: Any, side: Side, what: str) -> list[str]:
    return read_ids(given, side) if _is_table(given) else [str(id_) for id_ in _listed(given, what)]


def read_pairs(given: Any, what: str) -> pl.DataFrame:
    """`user`, `item` and `line`, from a table with those columns or just two, or from a sequence of pairs."""
    if not _is_table(given):
        rows = list(_listed(given, what))
        if any(isinstance(row, str) or not isinstance(row, Iterable) or len(list(row)) != 2 for row in rows):
            raise InputError(
                f"{what} is not a list of pairs.", "Give a file, or pairs of a user's and an item's id."
            )
        texts = [(str(user), str(item), line) for line, (user, item) in enumerate(rows, 1)]
        return pl.DataFrame(
            texts, schema={"user": pl.String, "item": pl.String, "line": pl.Int64}, orient="row"
        )
    table, name = (
        read_table(given, expect=("task_id", "user", "item")),
        given if isinstance(given, str | Path) else what,
    )
    columns = [column for column in table.columns if column not in (LINE, "task_id") and not is_index(column)]
    named = [role if role in columns else first_named(columns, ROLES[role]) for role in ("user", "item")]
    user, item = (*columns, None, None)[:2] if named == [None, None] else named
    if user is None or item is None:
        raise InputError(f"{name} has no columns of users and items.", "Head them `user` and `item`.")
    pairs = table.select(user=user, item=item, line=pl.col(LINE).cast(pl.Int64))
    if len(halves := pairs.filter(pl.col("user").is_null() | pl.col("item").is_null())):
        raise InputError(
            f"{name}, line {halves['line'][0]}: an id is missing.", "Fill it in, or delete the row."
        )
    return pairs


def _is_table(given: Any) -> bool:
    return isinstance(given, str | Path) or hasattr(given, "columns")


def _listed(given: Any, what: str) -> Iterable[Any]:
    if not isinstance(given, Iterable):
        raise InputError(f"{what} is {quoted(given)}.", "Give a file or a list.")
    return given
