"""An import that leaves the observations on Spark, whose workers read them by the rules of any source.

The usual reader looks at a table's start and says how it is laid out. Only the ids come here, and only if
they are asked for. Times are not read.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pyspark.errors import AnalysisException
from pyspark.sql import functions as f
from pyspark.sql import types

from curator.compute.graph.sample import SIDES, Kind
from curator.data.attributes import describe_entities
from curator.data.readers import limits, separators
from curator.data.readers.archives import locate
from curator.data.readers.attributes import column_as_attribute
from curator.data.readers.formats import is_path
from curator.data.readers.headers import is_total, stray_row
from curator.data.readers.layouts import Layout
from curator.data.readers.numbers import parse_numbers
from curator.data.readers.observations import Summary, header_nouns, long_id, no_values, open_layout
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import LINE, InputTable
from curator.data.readers.values import ValueColumn
from curator.data.reports import SourceReport
from curator.data.sources import Nouns, source_report
from curator.errors import InputError
from curator.notices import notice
from curator.store import imports
from curator.store.database import Connection, Database, bump_revision
from curator.store.engines.spark_graph import SparkIds, fetched, numbered
from curator.store.engines.spark_session import explained, is_spark_frame
from curator.store.engines.streamed import StreamedGraph
from curator.store.entities import add_entities
from curator.store.snapshot import Snapshot, stored_side

_PLACES_PER_SOURCE = 1 << 50
_MOST_SORTS = 100_000
_SPACES = "".join(
    letter for letter in map(chr, range(0x3001)) if letter.isspace() and not "\x1c" <= letter <= "\x1f"
)
_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_INFERENCE = "spark.sql.sources.partitionColumnTypeInference.enabled"


class _NotForSpark(Exception):
    """Spark could read this source differently, for the reason given."""


@dataclass(frozen=True, eq=False)
class _Source:
    """`pairs` has `user`, `item`, `place`, and whether the row `counts`. `whole` is the table."""

    layout: Layout
    whole: Any
    pairs: Any
    cached: Any
    summary: Summary


class _Unnumbered(InputTable):
    def bad_row(self, line: int, cause: str, hint: str = "Mend that row.") -> InputError:
        return InputError(f"{self.name}, in one of its rows: {cause}.", hint)


def import_on_spark(
    database: Database,
    data: Sequence[Any],
    kind: Kind,
    options: ImportOptions,
    named: Callable[[Nouns], Nouns],
) -> tuple[list[SourceReport], list[str], Snapshot] | None:
    """None if a source has to be read here. `named` settles the nouns, given the header's."""
    engine, sources, pairs = database.engine, list[_Source](), []
    try:
        with explained():
            for number, each in enumerate(data):
                layout = open_layout(each, kind, options)
                sources.append(source := _read(engine.spark(), each, layout, kind, options))
                pairs.append(source.pairs.withColumn("place", f.col("place") + number * _PLACES_PER_SOURCE))
            rows = sum(source.summary.rows for source in sources)
            users, items, engine.blocks = numbered(
                reduce(lambda a, b: a.union(b), pairs), rows, kind, engine.rows
            )
            for source in sources:
                source.cached.unpersist()
    except _NotForSpark as reason:
        notice(f"{layout.table.name} {reason}, so it is read here, and its pairs are sent to Spark.")
        return None
    nouns = named(header_nouns(sources[0].layout))
    by_side = {side: noun or side for side, noun in zip(SIDES, nouns, strict=True)}
    graph = StreamedGraph(kind, users.count, items.count, engine.blocks, engine)
    database.defer(1, partial(_store_entities, kind, nouns, [users, items], sources))
    return (
        [source_report(source.layout, source.summary, []) for source in sources],
        [warning for source in sources for warning in source.layout.table.warnings],
        Snapshot.of_graph(
            database, 1, graph, by_side, False, any(source.layout.further for source in sources)
        ),
    )


def _store_entities(
    kind: Kind, nouns: Nouns, sides: list[SparkIds], sources: list[_Source], connection: Connection
) -> None:
    imports.set_kind(connection, kind)
    imports.set_nouns(connection, nouns)
    for side, ids in zip(SIDES if kind == "bipartite" else SIDES[:1], sides, strict=False):
        for batch in ids.batches():
            add_entities(connection, stored_side(kind, side), batch, are_new=True)
    for source in sources:
        for column, roles in source.layout.further.items():
            _store_column(connection, kind, source, column, roles)
    imports.drop_observations(connection)
    bump_revision(connection)


def _store_column(connection: Connection, kind: Kind, source: _Source, column: str, roles: list[str]) -> None:
    """As an attribute of the first side on which it has one cell for each entity, if there is such a side."""
    table, whole = source.layout.table, source.whole
    for role in roles:
        cells = whole.select(
            _text(whole, table, source.layout.roles[role]).alias("id"),
            _text(whole, table, column).alias("cell"),
        ).where(f.col("cell") != "")
        ends = cells.groupBy("id").agg(f.min("cell").alias("low"), f.max("cell").alias("high"))
        with explained():
            is_constant = ends.where("low <> high").isEmpty()
        if is_constant:
            for ids, values in fetched(ends.select("id", "low")):
                read = column_as_attribute(table.name, role, column, ids, values)
                describe_entities(connection, stored_side(kind, SIDES[role == "item"]), read)
            return


def _read(session: Any, data: Any, layout: Layout, kind: Kind, options: ImportOptions) -> _Source:
    if layout.name != "long" or "predicate" in layout.roles or layout.table.domain or layout.table.is_changed:
        raise _NotForSpark("is not a plain table of one pair a row")
    table = _Unnumbered(**{field.name: getattr(layout.table, field.name) for field in fields(InputTable)})
    whole = _spark_table(session, data, table, options)
    roles = {role: _text(whole, table, column) for role, column in layout.roles.items() if role != "time"}
    cells = whole.select(
        *(text.alias(role) for role, text in ({"value": f.lit("")} | roles).items()), "place", "regular"
    ).persist()
    sort, is_loop = _sort_of_value(options), (f.col("user") == f.col("item")) & f.lit(kind == "undirected")
    summary = Summary()
    try:
        census = _census(cells, sort, is_loop, table)
        present = np.ones(census.height, bool)
        if "value" in roles:
            summary.see_values(values := _judged(census, ValueColumn(table, layout.value_heading, options)))
            present = (
                values.select(pl.any_horizontal(pl.all().is_not_null()))
                .to_series()
                .to_numpy()[: census.height]
            )
        if not present.any():
            raise no_values(table)
    except BaseException:
        cells.unpersist()
        raise
    present = present | table.values_optional
    rows, loops = census["rows"].to_numpy(), census["loops"].to_numpy()
    counts = ~sort.isin(census.filter(~present)["sort"].to_list()) if not present.all() else f.lit(True)
    pairs = cells.select("user", "item", "place", (counts & ~is_loop).alias("counts"))
    summary.skipped = {"no_value": int(rows[~present].sum()), "loops": int(loops[present].sum())}
    summary.rows = int(rows.sum()) - sum(summary.skipped.values())
    return _Source(layout, whole, pairs, cells, summary)


def _judged(census: pl.DataFrame, column: ValueColumn) -> pl.DataFrame:
    """The value of each sort's lowest cell, and then of its highest."""
    cells = pl.concat([census["low"], census["high"]])
    column.see(
        cells, pl.zeros(len(cells), pl.Int64, eager=True), pl.concat([census["rows"], census["rows"] * 0])
    )
    column.settle()
    return column.read(cells)


def _text(whole: Any, table: InputTable, name: str) -> Any:
    """A column as trimmed text, empty for a blank. As everywhere, the id 7.0 of a column of floats is "7"."""
    label = f"c{table.columns.index(name)}"
    column = f.col(label)
    text = column.cast("string")
    if isinstance(whole.schema[label].dataType, types.FloatType | types.DoubleType):
        is_whole = (f.abs(column) < 1e16) & (column == f.rint(column))
        text = f.when(is_whole, column.cast("long").cast("string")).when(
            ~f.isnan(column), f.replace(text, f.lit("Infinity"), f.lit("inf"))
        )
    return f.btrim(f.coalesce(text, f.lit("")), f.lit(_SPACES))


def _sort_of_value(options: ImportOptions) -> Any:
    """Numbers that differ only in their digits are of one sort, unless --missing may mean them."""
    value = f.col("value")
    shape = f.translate(value, "123456789", "0" * 9)
    is_number = shape.rlike(r"^[-+]?[0.,]+([eE][-+]?0{1,2})?$")
    if missing := [text.strip() for text in options.missing]:
        codes = parse_numbers(pl.Series(missing), options.decimal or ".").drop_nulls().to_list()
        is_number &= ~value.isin(missing)
        for group in ",.":
            plain = f.translate(f.replace(value, f.lit(group), f.lit("")), ",", ".")
            is_number &= ~f.coalesce(plain.try_cast("double").isin(codes), f.lit(False))
    return f.when(is_number, f.concat(f.lit("#"), shape)).otherwise(f.concat(f.lit("="), value))


def _census(cells: Any, sort: Any, is_loop: Any, table: InputTable) -> pl.DataFrame:
    """For each sort of value its `rows`, `loops`, and `low` and `high` cell. This is where bad rows show."""
    figures = {
        "rows": f.count("*"),
        "loops": f.count_if(is_loop),
        "low": f.min("value"),
        "high": f.max("value"),
        "first": f.min("place"),
        "last": f.max(f.struct("place", "user", "item", "value")),
        "regular": f.bool_and("regular"),
        "user": f.min(f.length("user")),
        "item": f.min(f.length("item")),
        "longest": f.max(f.greatest(f.length("user"), f.length("item"))),
    }
    found = cells.groupBy(sort.alias("sort")).agg(*(figure.alias(name) for name, figure in figures.items()))
    census = pl.DataFrame(found.limit(_MOST_SORTS + 1).toArrow()).sort("first")
    if not 0 < census.height <= _MOST_SORTS:
        raise _NotForSpark(f"has no rows, or over {_MOST_SORTS:,} different words among its values")
    if not census["regular"].all():
        raise _NotForSpark("has lines that are not one plain record in UTF-8")
    place, user, *rest = max(tuple(row.values()) for row in census["last"])
    if is_total(user) and (error := stray_row(table, place, [user, *rest])):
        raise error
    for role in ("user", "item"):
        if (census[role] == 0).any():
            raise table.bad_row(0, f"it has no {role}", "Fill it in, or delete the row.")
    if (census["longest"] > limits.MAX_ID_CHARACTERS).any():
        raise long_id(table, 0)
    return census


def _spark_table(session: Any, data: Any, table: InputTable, options: ImportOptions) -> Any:
    """Columns c0, c1 and so on, with each row's `place`, and whether it is `regular`."""
    try:
        if is_spark_frame(data):
            return _numbered(data)
        if not is_path(data) or (file := locate(data)).is_archived or file.path.suffix.lower() == ".xz":
            raise _NotForSpark("is not where Spark can read it")
        if table.form == "Parquet" and not file.is_packed:
            return _numbered(_parquet(session, file.path, table))
        separator = next(
            (mark for mark in separators.NAMES if separators.described(mark) == table.form), None
        )
        if separator is None or re.sub(r"\W|_|sig", "", (options.encoding or "utf8").lower()) != "utf8":
            raise _NotForSpark("is neither Parquet nor delimited text in UTF-8")
        return _delimited(session.read.text(_address(file.path)), separator, table)
    except AnalysisException as error:
        raise _NotForSpark(f"is refused by Spark ({error.getCondition()})") from error


def _address(path: Path) -> str:
    """Every worker must see the file there. Hadoop takes a path for a pattern."""
    return "file:" + re.sub(r"([\\*?\[\]{}])", r"\\\1", path.resolve().as_posix())


def _numbered(frame: Any) -> Any:
    named = frame.toDF(*(f"c{place}" for place in range(len(frame.columns))))
    return named.withColumns({"place": f.monotonically_increasing_id(), "regular": f.lit(True)})


def _parquet(session: Any, path: Path, table: InputTable) -> Any:
    reader = session.read.option("pathGlobFilter", "*.{parquet,pq}") if path.is_dir() else session.read
    before = session.conf.get(_INFERENCE)
    session.conf.set(_INFERENCE, "false")  # so that the folder `user=007` keeps its zeros
    try:
        frame = reader.parquet(_address(path))
    finally:
        session.conf.set(_INFERENCE, before)
    if [name.strip() for name in frame.columns] != table.columns or frame.count() != table.rows:
        raise _NotForSpark("has columns or files that Spark does not find")
    return frame


def _delimited(lines: Any, separator: str, table: InputTable) -> Any:
    """A line is regular if it is one whole record, and a cell has quotes only around it."""
    if (head := table.head(1)).is_empty():
        raise _NotForSpark("has no rows")
    line, mark, width = f.col("value"), re.escape(separator), len(table.columns)
    # The file's start is the first partition, where a row's place is its line less one.
    lines = lines.withColumn("place", f.monotonically_increasing_id()).where(
        f.col("place") >= head[LINE][0] - 1
    )
    cell = f'({_QUOTED}|[^"{mark}]*+){mark}'
    ended = f.concat(line, f.lit(separator))
    unquoted = f.transform(
        f.regexp_extract_all(ended, f.lit(cell)),
        lambda text: f.replace(f.regexp_replace(text, '^"|"$', ""), f.lit('""'), f.lit('"')),
    )
    cells = f.when(~line.contains('"'), f.split(line, mark, -1)).when(
        ended.rlike(f"^(?:{cell})++$"), unquoted
    )
    regular = (
        f.is_valid_utf8(line) & ~line.contains("\0") & f.coalesce(f.size("cells") == width, f.lit(False))
    )
    if separator == " ":
        regular &= ~line.rlike(r"\t|  |^ | $")
    filled = lines.where(~line.rlike(f"^(?U)[\\s{mark}]*$")).withColumn("cells", cells)
    columns = (f.get("cells", place).alias(f"c{place}") for place in range(width))
    return filled.select(*columns, "place", regular.alias("regular"))
