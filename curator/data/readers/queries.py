"""The result of the user's own query on a DuckDB or SQLite database, which is only read."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import duckdb
import polars as pl

from curator.data.readers.archives import File
from curator.data.readers.table import Table, text_of
from curator.data.readers.typed import batch_rows, typed_table
from curator.errors import InputError


def query_table(file: File, engine: str, query: str | None) -> Table:
    """`engine` is "DuckDB" or "SQLite". `shop.db/ratings` stands for all of the table `ratings`."""
    if query is None and file.member:
        query = 'SELECT * FROM "{}"'.format(file.member.replace('"', '""'))
    if query is None:
        with _cursor(
            file, engine, "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        ) as cursor:
            tables = ", ".join(name for (name,) in cursor.fetchall()[:20])
        raise InputError(
            f"{file.name} is a {engine} database.",
            f'Give --query "SELECT ...", or name a table as in {file.name}/TABLE. It has: {tables}.',
        )
    with _cursor(file, engine, query) as cursor:
        if not cursor.description:
            raise InputError("The query gives no rows.", "Give one SELECT statement.")
        names = [column[0] for column in cursor.description]

    def read() -> Iterator[pl.DataFrame]:
        size = batch_rows(len(names))
        with _cursor(file, engine, query) as cursor:
            if engine == "DuckDB":
                for batch in cursor.to_arrow_reader(size):
                    yield pl.DataFrame(batch.rename_columns([str(place) for place in range(len(names))]))
                return
            while rows := cursor.fetchmany(size):
                yield pl.DataFrame(
                    [_column(str(place), cells) for place, cells in enumerate(zip(*rows, strict=True))]
                )

    return typed_table(file.name, f"a query on {engine}", names, read)


def _column(name: str, cells: tuple[Any, ...]) -> pl.Series:
    """SQLite lets one column mix types."""
    if len(set(map(type, cells)) - {type(None)}) <= 1:
        return pl.Series(name, cells)
    return text_of(pl.Series(name, cells, pl.Object))


@contextmanager
def _cursor(file: File, engine: str, query: str) -> Iterator[Any]:
    try:
        if engine == "SQLite":
            with closing(sqlite3.connect(f"{file.path.resolve().as_uri()}?mode=ro", uri=True)) as sqlite:
                sqlite.execute("PRAGMA query_only = ON")
                yield sqlite.execute(query)
        else:
            settings: dict[str, Any] = {"enable_external_access": False}
            with duckdb.connect(str(file.path.resolve()), read_only=True, config=settings) as connection:
                yield connection.sql(query) or connection.cursor()
    except (sqlite3.Error, duckdb.Error, OSError) as error:
        raise InputError(
            f"The query on {file.name} failed: {str(error).splitlines()[0]}",
            "Give one SELECT statement over that database's own tables.",
        ) from error
