"""The parts that a result is said in. Every front renders these, and knows no command."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Union

from curator.shell import command_line

if TYPE_CHECKING:
    import polars as pl

    from curator.output.charts import ResultChart

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Headline:
    text: str


@dataclass(frozen=True)
class Sentence:
    """A `private` block is for the curator alone, and no report holds it: see `output.privacy`."""

    text: str
    private: bool = False


@dataclass(frozen=True)
class Caution:
    """A warning. It is shown before the figures of its section, wherever it is listed."""

    text: str
    private: bool = False


@dataclass(frozen=True)
class NextStep:
    """A command to run on the same data. Only the front knows what that data is called."""

    command: str
    options: Mapping[str, object] = field(default_factory=dict)
    arguments: Sequence[object] = ()
    purpose: str = "Next"

    def line(self, source: Sequence[object] = ("PROJECT",)) -> str:
        return f"{self.purpose}: {command_line(self.command, *source, *self.arguments, **self.options)}"


@dataclass(frozen=True)
class SharesCell:
    """A table's cell with one figure that stands out. A page also draws `shares` as a bar."""

    figure: str
    detail: str
    shares: Sequence[float] = ()
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.figure} {self.interval}".strip() + f", {self.detail}"


def plain(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
        case datetime():
            return value.isoformat(" ", "seconds")
    return str(value)


@dataclass(frozen=True)
class Column:
    """`value` is a key of the row, which a screen can also sort by, or a function of the whole row.

    With a `side`, the key holds ids of users or items, and a screen can open the one in a row.
    """

    heading: str
    value: str | Callable[[Row], Any]
    format: Callable[[Any], str | SharesCell] = plain
    is_text: bool = False  # aligned left, as the first column always is
    side: str | None = None
    sort: str = ""  # the key that a screen sorts by, where `value` is a function

    def cell(self, row: Row) -> str | SharesCell:
        value = row[self.value] if isinstance(self.value, str) else self.value(row)
        if value is None or value != value:
            return "-"
        return value if isinstance(value, SharesCell) else self.format(value)


@dataclass(frozen=True, eq=False)
class Table:
    """A screen pages through every row. Other fronts give the first `shown`, then how to get the `rest`.

    With `shown=0` the table is a detail that the command line leaves out.
    """

    title: str
    columns: Sequence[Column]
    rows: Union["pl.DataFrame", Sequence[Row]]
    shown: int | None = None
    rest: str = ""
    private: bool = False

    @property
    def headings(self) -> list[str]:
        return [column.heading for column in self.columns]

    def cells(self, most: int | None = None, start: int = 0) -> list[list[str | SharesCell]]:
        window = self.rows[start : None if most is None else start + most]
        rows = window if isinstance(window, Sequence) else window.to_dicts()
        return [[column.cell(row) for column in self.columns] for row in rows]

    def footnote(self, most: int | None) -> str:
        if most is None or len(self.rows) <= most:
            return ""
        return f"These are the first {most:,} of {len(self.rows):,}. {self.rest}".strip()


@dataclass(frozen=True)
class Chart:
    """The command line draws none, so whatever one shows must also stand in a table or a sentence."""

    name: str
    chart: "ResultChart"
    private: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]


Block = Headline | Sentence | Caution | NextStep | Table | Chart | Section


def arranged(blocks: Iterable[Block]) -> list[Block]:
    """The order of every front: a warning before the figures that it weakens, and the next step last.

    A table with no rows and a section with no blocks say nothing, and are dropped.
    """
    kept: list[Block] = []
    for block in blocks:
        if isinstance(block, Section):
            kept += [replace(block, blocks=inner)] if (inner := arranged(block.blocks)) else []
        elif not isinstance(block, Table) or len(block.rows):
            kept.append(block)
    return sorted(kept, key=lambda block: isinstance(block, NextStep) - isinstance(block, Caution))


def flattened(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from flattened(block.blocks) if isinstance(block, Section) else [block]
