"""One source's observations as a Spark DataFrame, by the rules of any source. Times are not read."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import polars as pl
from pyspark.sql import functions as f
from pyspark.sql import types

from curator.compute.graph.sample import Kind
from curator.data.readers import limits
from curator.data.readers.gathering import long_id, no_values
from curator.data.readers.headers import is_total, stray_row
from curator.data.readers.layouts import Layout
from curator.data.readers.numbers import parse_numbers
from curator.data.readers.options import ImportOptions
from curator.data.readers.spark_tables import NotForSpark, spark_table
from curator.data.readers.table import Table
from curator.data.readers.values import Values
from curator.data.readers.witnessed import WitnessedValues
from curator.errors import InputError
from curator.store.engines.spark_blocks import fetched

_MOST_SORTS = 100_000
_SPACES = "".join(
    letter for letter in map(chr, range(0x3001)) if letter.isspace() and not "\x1c" <= letter <= "\x1f"
)


@dataclass(frozen=True, eq=False)
class SparkRows:
    """`pairs` has `user`, `item`, `place`, and whether the row `counts` as an observation."""

    layout: Layout
    pairs: Any
    cached: Any
    rows: int
    skipped: dict[str, int]
    values: Values | None  # of a cell or two of each sort


class _Unnumbered(Table):
    def bad_row(self, line: int, cause: str, hint: str = "Mend that row.") -> InputError:
        return InputError(f"{self.name}, in one of its rows: {cause}.", hint)


def spark_rows(session: Any, data: Any, layout: Layout, kind: Kind, options: ImportOptions) -> SparkRows:
    if layout.name != "long" or "predicate" in layout.roles or layout.table.domain:
        raise NotForSpark("is not a plain table of one pair a row")
    table = _Unnumbered(**{field.name: getattr(layout.table, field.name) for field in fields(Table)})
    whole = spark_table(session, data, table, options)
    roles = {role: _text(whole, table, column) for role, column in layout.roles.items() if role != "time"}
    cells = whole.select(
        *(text.alias(role) for role, text in ({"value": f.lit("")} | roles).items()), "place", "regular"
    ).persist()
    sort, is_loop = _sort_of_value(options), (f.col("user") == f.col("item")) & f.lit(kind == "undirected")
    try:
        census = _census(cells, sort, is_loop, table)
        values = _judged(census, table, options) if "value" in roles else None
    except BaseException:
        cells.unpersist()
        raise
    present = (
        np.ones(census.height, bool)
        if values is None or table.values_optional
        else values.present[: census.height]
    )
    if not present.any():
        raise no_values(table)
    rows, loops = census["rows"].to_numpy(), census["loops"].to_numpy()
    counts = ~sort.isin(census.filter(~present)["sort"].to_list()) if not present.all() else f.lit(True)
    pairs = cells.select("user", "item", "place", (counts & ~is_loop).alias("counts"))
    skipped = {"no_value": int(rows[~present].sum()), "loops": int(loops[present].sum())}
    return SparkRows(layout, pairs, cells, int(rows.sum()) - sum(skipped.values()), skipped, values)


def distinct_cells(
    session: Any, data: Any, table: Table, options: ImportOptions, columns: list[str]
) -> Iterator[pl.DataFrame]:
    """The distinct rows of these columns, as text with null for a blank."""
    whole = spark_table(session, data, table, options)
    cells = [
        f.nullif(_text(whole, table, name), f.lit("")).alias(f"c{place}")
        for place, name in enumerate(columns)
    ]
    return fetched(whole.select(*cells).distinct())


def _text(whole: Any, table: Table, name: str) -> Any:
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


def _census(cells: Any, sort: Any, is_loop: Any, table: Table) -> pl.DataFrame:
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
        raise NotForSpark(f"has no rows, or over {_MOST_SORTS:,} different words among its values")
    if not census["regular"].all():
        raise NotForSpark("has lines that are not one plain record in UTF-8")
    place, user, *rest = max(tuple(row.values()) for row in census["last"])
    if is_total(user) and (error := stray_row(table, place, [user, *rest])):
        raise error
    for role in ("user", "item"):
        if (census[role] == 0).any():
            raise table.bad_row(0, f"it has no {role}", "Fill it in, or delete the row.")
    if (census["longest"] > limits.MAX_ID_CHARACTERS).any():
        raise long_id(table, 0)
    return census


def _judged(census: pl.DataFrame, table: Table, options: ImportOptions) -> Values:
    cells, column = pl.concat([census["low"], census["high"]]), WitnessedValues(options)
    times = np.r_[census["rows"].to_numpy(), np.zeros(census.height, np.int64)]
    values = column.read(cells, np.zeros(len(cells), np.int64), table, times)
    column.finish(table)
    return values
