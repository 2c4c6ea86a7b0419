"""How data files are read, and where they are worked on. Every command that takes a SOURCE has these."""

from collections.abc import Sequence
from typing import Annotated, Literal

from annotated_types import Interval
from typing_extensions import TypedDict

from curator.options import Option

READING, LARGE = "Reading files", "Large data"
ColumnName = str | int  # or its position from 1


# fmt: off
class TextOptions(TypedDict, total=False):
    encoding: Annotated[str | None, Option(
        "E", "Text encoding, if not UTF-8, UTF-16 or Windows-1252.", READING)]
    separator: Annotated[str | None, Option("TEXT", "What separates the cells, if it is not found.", READING)]
    header: Annotated[bool | None, Option(
        "", "Whether the first row names the columns.", READING, spelling="--header/--no-header")]
    query: Annotated[str | None, Option(
        "SQL", "Read this query's result from a DuckDB or SQLite file.", READING)]


class ReadingOptions(TextOptions, total=False):
    user: Annotated[ColumnName | None, Option(
        "COL", "The users' column: a name, or a position from 1.", READING)]
    item: Annotated[ColumnName | None, Option("COL", "The items' column.", READING)]
    value: Annotated[ColumnName | None, Option("COL", "The values' column.", READING)]
    time: Annotated[ColumnName | None, Option(
        "COL", "The times' column. Among repeats the latest stands.", READING)]
    predicate: Annotated[ColumnName | None, Option(
        "COL", "The relations' column, in a knowledge graph.", READING)]
    layout: Annotated[Literal["long", "wide", "adjacency"] | None, Option(
        "NAME", "long (the default), wide or adjacency.", READING)]
    graph: Annotated[Literal["bipartite", "directed", "undirected"] | None, Option(
        "KIND", "bipartite (the default), directed or undirected.", READING)]
    missing: Annotated[Sequence[str], Option(
        "TEXT", "A value that means none. Can be repeated.", READING, default=(), repeats=True)]
    skip_columns: Annotated[Sequence[ColumnName], Option(
        "COL,...", "Columns to leave out.", READING, default=())]
    decimal: Annotated[Literal[".", ","] | None, Option(
        "MARK", "The decimal mark, where 1,234 leaves it open.", READING)]
    time_format: Annotated[str | None, Option("FORMAT", "How times are written, as in %d/%m/%Y.", READING)]
    classes: Annotated[bool, Option("", "Allow words among numeric values.", READING, default=False)]
    nouns: Annotated[str | Sequence[str] | None, Option(
        "A,B", "What to call the sides, as in voters,comments.", READING)]


class EngineOptions(TypedDict, total=False):
    memory: Annotated[float | None, Interval(ge=300, lt=2**40), Option(
        "MB", "Keep the whole process within this.", LARGE)]
    engine: Annotated[Literal["local", "spark"], Option(
        "NAME", "local (the default) or spark.", LARGE, default="local")]
    master: Annotated[str | None, Option("URL", "The Spark cluster. Without it a local one starts.", LARGE)]
# fmt: on
