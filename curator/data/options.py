"""How data files are read. Every command that takes a SOURCE has these."""

from collections.abc import Sequence
from typing import Annotated, Literal

from annotated_types import Interval
from typing_extensions import TypedDict

from curator.options import Option

READING = "Reading files"
FOUND = "as found"
ColumnName = str | int  # or its position from 1


# fmt: off
class TextOptions(TypedDict, total=False):
    encoding: Annotated[str | None, Option(
        "E", "Text encoding, if not UTF-8, UTF-16 or Windows-1252.", READING, "Encoding", FOUND)]
    separator: Annotated[str | None, Option(
        "TEXT", "What separates the cells, if it is not found.", READING, "Separator", FOUND)]
    header: Annotated[bool | None, Option(
        "", "Whether the first row names the columns.", READING, "First row is headings", FOUND,
        spelling="--header/--no-header")]
    query: Annotated[str | None, Option(
        "SQL", "Read this query's result from a DuckDB or SQLite file.", READING, "SQL query")]


class ReadingOptions(TextOptions, total=False):
    user: Annotated[ColumnName | None, Option(
        "COL", "The users' column: a name, or a position from 1.", READING, "Who answers", FOUND)]
    item: Annotated[ColumnName | None, Option("COL", "The items' column.", READING, "About what", FOUND)]
    value: Annotated[ColumnName | None, Option("COL", "The values' column.", READING, "The answer", FOUND)]
    time: Annotated[ColumnName | None, Option(
        "COL", "The times' column. Among repeats the latest stands.", READING, "When", FOUND)]
    predicate: Annotated[ColumnName | None, Option(
        "COL", "The relations' column. Only a knowledge graph has one.", READING, "Relation", FOUND)]
    layout: Annotated[Literal["long", "wide", "adjacency"] | None, Option(
        "NAME", "A row is one answer (long), one user's or item's answers (wide), or a user and their items "
        "(adjacency).", READING, "Shape of the table", FOUND)]
    graph: Annotated[Literal["bipartite", "directed", "undirected"] | None, Option(
        "KIND", "Users and items (bipartite, the default), or links among one set of nodes (directed or "
        "undirected).", READING, "Kind of data", "bipartite")]
    missing: Annotated[Sequence[str], Option(
        "TEXT", "A value that means none.", READING, "Means no answer", default=(),
        repeats=True)]
    skip_columns: Annotated[Sequence[ColumnName], Option(
        "COL,...", "Columns to leave out.", READING, "Leave out", default=())]
    decimal: Annotated[Literal[".", ","] | None, Option(
        "MARK", "The decimal mark, where 1,234 leaves it open.", READING, "Decimal mark", FOUND)]
    time_format: Annotated[str | None, Option(
        "FORMAT", "How times are written, as in %d/%m/%Y.", READING, "Times are like", FOUND)]
    classes: Annotated[bool, Option(
        "", "The values are labels, kept as they are spelled, or words may stand among numbers.", READING,
        "Answers are labels", default=False)]
    agree: Annotated[int | None, Interval(ge=-1, le=1), Option(
        "VOTE", "The vote that agrees, 1 or -1, where a Polis export leaves that open.", READING,
        "Polis vote for agree", FOUND)]
    nouns: Annotated[str | Sequence[str] | None, Option(
        "A,B", "What reports call the two sides, as in voters,comments.", READING, "Call them", FOUND)]
# fmt: on
