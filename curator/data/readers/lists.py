"""Lists of ids."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from curator.data.readers import separators
from curator.data.readers.archives import locate
from curator.data.readers.delimited import first_lines
from curator.data.readers.headers import HeaderHints
from curator.data.readers.names import LABELS, ROLES, first_named, is_index, is_known, plain, stem
from curator.data.readers.opening import format_of, is_path, open_table
from curator.data.readers.table import LINE, Table
from curator.data.readers.text import Text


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


def id_column(table: Table, side: str) -> str:
    """The column named for that side or `id`, else the first that does not number the rows."""
    names = ROLES["user" if side == "users" else "item"]
    columns = [column for column in table.columns if not is_index(column)] or table.columns
    # Further right, `artist` or `source` is an attribute, and only `artist_id` is an id.
    first = next((column for column in columns if stem(column) not in LABELS), columns[0])
    likely = [first, *(column for column in columns if plain(column).endswith("id"))]
    return first_named(columns, [names[0], "id"]) or first_named(likely, names) or columns[0]
