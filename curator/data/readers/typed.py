"""Tables whose columns come named and typed: frames, Parquet, and queries on DuckDB or SQLite."""

import io
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from curator.data.readers.archives import File
from curator.data.readers.table import LINE, InputTable, column_names, text_of
from curator.errors import InputError
from curator.store.engines.spark_session import is_spark_frame

BATCH_CELLS = 1 << 20


def typed_table(
    name: str, form: str, names: Iterable[object], read: Callable[[], Iterable[pl.DataFrame]]
) -> InputTable:
    """A table of the frames that `read` gives, with its rows numbered from 1."""
    columns = column_names([str(column) for column in names], name)

    def batches() -> Iterator[pl.DataFrame]:
        row = 1
        for frame in read():
            named = pl.DataFrame(dict(zip(columns, frame.get_columns(), strict=True)))
            if frame.height:
                yield named.with_columns(pl.int_range(row, row + frame.height).alias(LINE))
            row += frame.height

    return InputTable(name, columns, True, batches, form, unit="row")


def batch_rows(width: int) -> int:
    return max(1_000, BATCH_CELLS // max(width, 1))


def frame_table(data: Any) -> InputTable:
    """A Polars, pandas or Spark frame, or an Arrow table."""
    library = type(data).__module__.partition(".")[0]
    if is_spark_frame(data):
        from curator.store.engines.spark_graph import fetched

        return typed_table("the frame", "a table", data.columns, lambda: fetched(data))
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    elif library == "pandas" and hasattr(data, "columns"):
        data = _from_pandas(data)
    elif library == "pyarrow":
        data = pl.DataFrame(data)
    if not isinstance(data, pl.DataFrame):
        raise InputError(
            f"Cannot read a {type(data).__name__}.",
            "Give a path, a Polars or pandas frame, or a NetworkX graph.",
        )
    return typed_table("the frame", "a table", data.columns, lambda: data.iter_slices(batch_rows(data.width)))


def _from_pandas(data: Any) -> pl.DataFrame:
    if any(data.index.names) or data.index.dtype.kind not in "iu":
        data = data.reset_index(allow_duplicates=True)
    names = column_names([str(name) for name in data.columns], "the frame")
    columns = {}
    for name, (_, column) in zip(names, data.items(), strict=True):
        # A column of Python objects may mix numbers and text, which Arrow refuses.
        mixed = column.dtype == object
        columns[name] = pl.from_pandas(
            column.map(_cell_text, na_action="ignore").astype("string") if mixed else column
        )
    return pl.DataFrame(columns)


def _cell_text(cell: object) -> str:
    return "|".join(map(str, cell)) if isinstance(cell, list) else str(cell)


def parquet_table(file: File, parts: Sequence[Path] = ()) -> InputTable:
    """One file, or a folder's `parts`. Folders named `key=value` give their files a column."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    def unreadable(error: Exception) -> InputError:
        return InputError(
            f"Cannot read {file.name} as Parquet: {str(error).splitlines()[0]}",
            "Check that every file is whole and that they share their columns.",
        )

    try:
        dataset = (
            _dataset(file, parts)
            if not file.is_packed
            else ds.ParquetFileFormat().make_fragment(io.BytesIO(file.whole()))
        )
        names = (dataset.physical_schema if file.is_packed else dataset.schema).names
        rows = dataset.count_rows()
    except (pa.ArrowException, OSError) as error:
        raise unreadable(error) from error

    def read() -> Iterator[pl.DataFrame]:
        try:
            for batch in dataset.to_batches(
                batch_size=batch_rows(len(names)), batch_readahead=1, fragment_readahead=1
            ):
                yield pl.DataFrame(batch)
        except (pa.ArrowException, OSError) as error:
            raise unreadable(error) from error

    return replace(typed_table(file.name, "Parquet", names, read), rows=rows)


def _dataset(file: File, parts: Sequence[Path]) -> Any:
    import pyarrow as pa
    import pyarrow.dataset as ds

    if not parts:
        return ds.dataset(file.path.resolve(), format="parquet")
    folder = file.path.resolve()
    parts = [folder / part.relative_to(file.path) for part in parts]
    # Keys are text, so that the folder `user=007` keeps its zeros.
    keys = [name.partition("=")[0] for name in parts[0].relative_to(folder).parts[:-1] if "=" in name]
    stored = ds.dataset(parts[0], format="parquet").schema.names
    hive = ds.partitioning(
        pa.schema([(key, pa.string()) for key in keys if key not in stored]), flavor="hive"
    )
    return ds.dataset(
        list(map(str, parts)), format="parquet", partitioning=hive, partition_base_dir=str(folder)
    )


def query_table(file: File, engine: str, query: str | None) -> InputTable:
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
