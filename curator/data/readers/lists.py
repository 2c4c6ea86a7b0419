"""Lists of ids or of pairs, from a file, a frame or a sequence."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from curator.compute.graph.sample import Side
from curator.data.readers import separators
from curator.data.readers.archives import locate
from curator.data.readers.delimited import first_lines
from curator.data.readers.formats import format_of, is_path, open_table, read_table
from curator.data.readers.headers import HeaderHints
from curator.data.readers.names import LABELS, ROLES, first_named, is_index, is_known, plain, stem
from curator.data.readers.table import LINE, InputTable
from curator.data.readers.text import Text
from curator.errors import InputError
from curator.text import quoted


def read_ids(data: Any, side: str = "users", encoding: str | None = None) -> list[str]:
    """The distinct ids of a file with one a line, or of a table's id column, in order."""
    table = open_table(data, HeaderHints(), encoding=encoding, spaces=False)
    cells = table.whole()
    if not table.has_header and cells.height == 1 and len(table.columns) > 1:
        raise table.bad_row(
            cells[LINE][0],
            "it could be one id with other cells, or several ids",
            "Write one id a line, with quotes around one that holds a comma.",
        )
    return cells[id_column(table, side)].drop_nulls().unique(maintain_order=True).to_list()


def first_words(data: Any, options: Mapping[str, Any]) -> pl.Series | None:
    """Each line's first word, if spaces alone part the lines and these may be names or sentences."""
    if not is_path(data) or options.get("separator") or options.get("query") or locate(data).path.is_dir():
        return None
    if format_of(locate(data)) != "text":
        return None
    lines = [line for line in first_lines(Text(locate(data), options.get("encoding"))) if line.strip()]
    rows = [line.split() for line in lines]
    if separators.find_separator(lines) != " " or sum(map(is_known, rows[0])) >= min(2, len(rows[0])) > 1:
        return None
    is_even = len(set(map(len, rows))) == 1
    has_figures = any(all(re.search(r"\d", row[place]) for row in rows[1:]) for place in (0, -1))
    return None if is_even and has_figures else pl.Series([row[0] for row in rows])


def id_column(table: InputTable, side: str) -> str:
    """The column named for that side or `id`, else the first that does not number the rows."""
    names = ROLES["user" if side == "users" else "item"]
    columns = [column for column in table.columns if not is_index(column)] or table.columns
    # Further right, `artist` or `source` is an attribute, and only `artist_id` is an id.
    first = next((column for column in columns if stem(column) not in LABELS), columns[0])
    likely = [first, *(column for column in columns if plain(column).endswith("id"))]
    return first_named(columns, [names[0], "id"]) or first_named(likely, names) or columns[0]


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
