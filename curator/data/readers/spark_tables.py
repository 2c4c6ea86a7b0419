"""A table as Spark's workers read it. The usual reader looks at its start and says how it is laid out."""

import re
from pathlib import Path
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import functions as f

from curator.data.readers import separators
from curator.data.readers.archives import locate
from curator.data.readers.opening import is_path
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import LINE, Table
from curator.store.engines.spark_session import is_spark_frame

_QUOTED = r'"[^"]*+(?:""[^"]*+)*+"'
_INFERENCE = "spark.sql.sources.partitionColumnTypeInference.enabled"


class NotForSpark(Exception):
    """Spark could read this source differently, for the reason given."""


def spark_table(session: Any, data: Any, table: Table, options: ImportOptions) -> Any:
    """Columns c0, c1 and so on, with each row's `place`, and whether it is `regular`."""
    try:
        if is_spark_frame(data):
            return _numbered(data)
        if not is_path(data) or (file := locate(data)).is_archived or file.path.suffix.lower() == ".xz":
            raise NotForSpark("is not where Spark can read it")
        if table.form == "Parquet" and not file.is_packed:
            return _numbered(_parquet(session, file.path, table))
        separator = next(
            (mark for mark in separators.NAMES if separators.described(mark) == table.form), None
        )
        if separator is None or re.sub(r"\W|_|sig", "", (options.encoding or "utf8").lower()) != "utf8":
            raise NotForSpark("is neither Parquet nor delimited text in UTF-8")
        return _delimited(session.read.text(_address(file.path)), separator, table)
    except AnalysisException as error:
        raise NotForSpark(f"is refused by Spark ({error.getCondition()})") from error


def _address(path: Path) -> str:
    """Every worker must see the file there. Hadoop takes a path for a pattern."""
    return "file:" + re.sub(r"([\\*?\[\]{}])", r"\\\1", path.resolve().as_posix())


def _numbered(frame: Any) -> Any:
    named = frame.toDF(*(f"c{place}" for place in range(len(frame.columns))))
    return named.withColumns({"place": f.monotonically_increasing_id(), "regular": f.lit(True)})


def _parquet(session: Any, path: Path, table: Table) -> Any:
    reader = session.read.option("pathGlobFilter", "*.{parquet,pq}") if path.is_dir() else session.read
    before = session.conf.get(_INFERENCE)
    session.conf.set(_INFERENCE, "false")  # so that the folder `user=007` keeps its zeros
    try:
        frame = reader.parquet(_address(path))
    finally:
        session.conf.set(_INFERENCE, before)
    if [name.strip() for name in frame.columns] != table.columns or frame.count() != table.rows:
        raise NotForSpark("has columns or files that Spark does not find")
    return frame


def _delimited(lines: Any, separator: str, table: Table) -> Any:
    """A line is regular if it is one whole record, and a cell has quotes only around it."""
    if (head := table.head(1)).is_empty():
        raise NotForSpark("has no rows")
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
