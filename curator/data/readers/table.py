"""A table from any format, read a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from curator.data.readers import limits
from curator.data.readers.names import plain
from curator.errors import InputError
from curator.text import quoted, some

# The column that holds each row's line in its file, counted from 1.
LINE = "#line"

Column = str | int
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class InputTable:
    """`batches()` yields frames of `columns` and LINE, and can be called again.

    Without a header the columns are named by position, from "1". Formats that have types keep them.
    `form` says how the file was read, for the report, and `unit` is what LINE counts.

    The rest is what some formats add. Like `warnings`, it may grow while the batches are read.
    """

    name: str
    columns: list[str]
    has_header: bool
    batches: Callable[[], Iterator[pl.DataFrame]]
    form: str
    unit: str = "line"
    title_lines: int = 0
    warnings: list[str] = field(default_factory=list)
    roles: dict[str, list[str]] = field(default_factory=dict)  # the columns that the format means for each
    tool: str = ""  # that wrote it, if it is known
    aside: Sequence[str] = ()  # the columns that are the tool's own bookkeeping
    is_wide: bool = False
    is_headed_by_tool: bool = False  # the file has no header, and the tool's layout names its columns
    is_changed: bool = False  # its rows or columns are no longer the file's own
    nouns: tuple[str, str] | None = None
    titles: dict[str, str] = field(default_factory=dict)  # of the columns, from a second header row
    values_optional: bool = False  # a row with no value is still an observation
    domain: Sequence[tuple[pl.Series, pl.Series | None]] = ()  # users and items, whether in a row or not
    skipped: dict[str, int] = field(default_factory=dict)
    rows: int = 0  # where the format says so beforehand
    parts: Sequence[tuple[int, str]] = ()  # each file of a folder, with the LINE that it counts on from

    def head(self, rows: int) -> pl.DataFrame:
        """The first rows, as text."""
        return as_text(self._first_batch.head(rows))

    @cached_property
    def _first_batch(self) -> pl.DataFrame:
        return next(self.batches(), self._empty())

    def whole(self) -> pl.DataFrame:
        """Every row, as text."""
        batches, size = [self._empty()], 0
        for batch in self.batches():
            batches.append(as_text(batch))
            size += int(batches[-1].estimated_size()) + 16 * batch.height * batch.width
            if size > limits.MAX_WHOLE_BYTES:
                raise too_large(self.name)
        return pl.concat(batches)

    def row_at(self, line: int) -> list[str | None]:
        """One row's cells as text, read again for a message."""
        found = (batch.filter(pl.col(LINE) == line) for batch in self.batches())
        return next((list(as_text(rows).row(0)[:-1]) for rows in found if rows.height), [])

    def column(self, wanted: Column, option: str) -> str:
        """The column that a name or a position from 1 means. A name wins over a position."""
        if isinstance(wanted, str):
            if wanted in self.columns:
                return wanted
            if alike := [name for name in self.columns if plain(name) == plain(wanted) != ""]:
                return alike[0]
        if str(wanted).isdecimal() and 1 <= int(wanted) <= len(self.columns):
            return self.columns[int(wanted) - 1]
        raise InputError(f"{self.name} has no column {quoted(wanted)}, which {option} names.", self.listing())

    def listing(self) -> str:
        if not self.has_header:
            return f"It has no header, so give a position from 1 to {len(self.columns)}."
        return f"Its columns are: {some(sorted(self.columns, key=self.aside.__contains__), 20)}."

    def changed(self, change: Callable[[pl.DataFrame], pl.DataFrame], **fields: Any) -> "InputTable":
        """This table with each of its batches changed."""

        def batches() -> Iterator[pl.DataFrame]:
            return (batch for batch in map(change, self.batches()) if batch.height)

        return replace(self, batches=batches, is_changed=True, **fields)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def bad_row(self, line: int, cause: str, hint: str = "Mend that row.") -> InputError:
        before, name = self.part_at(line)
        return InputError(f"{name}, {self.unit} {line - before}: {cause}.", hint)

    def part_at(self, line: int) -> tuple[int, str]:
        return max((part for part in self.parts if part[0] < line), default=(0, self.name))

    def _empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String) | {LINE: pl.Int64})


def too_large(name: str) -> InputError:
    return InputError(
        f"{name} holds more than {limits.MAX_WHOLE_BYTES >> 30} GB, the limit for what is read in one piece.",
        "Split it, or save it as CSV or Parquet if it holds observations.",
    )


def check_rows(name: str, rows: int) -> None:
    if rows > limits.MAX_ROWS:
        raise InputError(
            f"{name} has over {limits.MAX_ROWS:,} rows, the limit for one source.",
            "Split it, or audit it with --engine spark.",
        )


def check_columns(name: str, columns: int) -> None:
    if columns > limits.MAX_COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns, and the limit is {limits.MAX_COLUMNS:,}.",
            "Save it with one observation a row.",
        )


def column_names(cells: Sequence[str], name: str) -> list[str]:
    """Distinct names for a header's cells. A blank cell is named by its position."""
    if not cells:
        raise InputError(f"{name} has no columns.", "Check that it was saved.")
    check_columns(name, len(cells))
    taken = {LINE}
    names = []
    for position, cell in enumerate(cells, start=1):
        candidate = cell.strip() or f"#{position}"
        if candidate.startswith("^") and candidate.endswith("$"):
            candidate += " "  # Polars would take the name for a pattern.
        while candidate in taken:
            candidate = f"{candidate}#{position}"
        taken.add(candidate)
        names.append(candidate)
    return names


def text_of(values: pl.Series) -> pl.Series:
    """Any column as text. The id 7 is "7" even where a missing value has turned its column into floats."""
    if values.dtype == pl.String:
        return values
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if isinstance(values.dtype, pl.List | pl.Array) and not values.dtype.inner.is_nested():
        return values.cast(pl.List(pl.String)).list.join("|")
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary, pl.Duration):
        cells = [None if cell is None else _written(cell) for cell in values.to_list()]
        return pl.Series(values.name, cells, pl.String)
    return values.cast(pl.String)


def _written(cell: object) -> str:
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def as_text(batch: pl.DataFrame) -> pl.DataFrame:
    """Cells as trimmed text, null where blank."""
    cells = pl.DataFrame([text_of(column) for column in batch.drop(LINE)])
    return cells.select(pl.all().str.strip_chars().replace("", None)).with_columns(batch[LINE])
