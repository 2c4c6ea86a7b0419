"""Delimited text. Polars reads the regular blocks, and the `csv` module the rest."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from curator.data.readers import limits, separators
from curator.data.readers.headers import HeaderHints, Start, find_start
from curator.data.readers.table import LINE, InputTable, Row, check_columns
from curator.data.readers.text import Text
from curator.errors import InputError

_SAMPLE_LINES = 200
_BYTES_PER_COLUMN = 200
Blocks = Iterator[tuple[int, bytes]]


def delimited_table(
    text: Text, hints: HeaderHints, separator: str | None = None, spaces: bool = True
) -> InputTable:
    name = text.file.name
    lines = first_lines(text)
    if (marks := max(line.count(mark) for line in lines for mark in ",;|\t ")) > 10 * limits.MAX_COLUMNS:
        check_columns(name, marks + 1)  # Before the work of splitting such a line.
    separator = separator or separators.find_separator(lines, spaces)
    rows = separators.sample_rows(lines, separator)
    if not rows:
        raise InputError(f"{name} has no rows that can be read.", "Check for a quote that is never closed.")
    if separator == "\t" and not hints.wide and separators.is_aligned(rows):
        separator = separators.ALIGNED
        rows = separators.sample_rows(lines, separator)
    start, most = find_start(rows, hints, name), None
    widths = [len(cells) for line, cells in rows if line >= start.line]
    if min(widths) in hints.widths and (not start.has_header or widths[0] == min(widths)):
        most = min(widths)
        start = replace(start, columns=start.columns[:most])
    elif not start.has_header and separator == "," and min(widths) < len(start.columns):
        text.warn(
            f"has rows of {min(widths)} to {max(widths)} cells. If a text holds commas, it was cut there: "
            "put quotes around it."
        )
    return InputTable(
        name,
        start.columns,
        start.has_header,
        partial(_batches, text, separator, start, most),
        separators.described(separator),
        title_lines=start.title_lines,
        warnings=text.warnings,
        # NetworkX leaves out a weight that an edge does not have.
        values_optional=separator == " "
        and not start.has_header
        and hints.kind in ("directed", "undirected"),
    )


def first_lines(text: Text) -> list[str]:
    """The start of the file, through any comments and some way into its rows."""
    lines: list[str] = []
    wanted = _SAMPLE_LINES
    for _, block in islice(text.blocks(), 2):
        for line in _lines(block):
            lines.append(line)
            wanted -= bool(line.strip()) and not line.startswith(("# ", "% "))
            if not wanted:
                return lines
    if not any(line.strip() for line in lines):
        raise InputError(f"{text.file.name} is empty.", "Check that it was saved.")
    return lines


def _lines(block: bytes) -> Iterator[str]:
    return io.StringIO(block.decode(), newline="\n")


def _batches(text: Text, separator: str, start: Start, most: int | None) -> Iterator[pl.DataFrame]:
    blocks = _at_least(_from_line(text.blocks(), start.line), _BYTES_PER_COLUMN * len(start.columns))
    for line, block in blocks:
        if block.isspace():
            continue
        skip = int(start.has_header and line == start.line)
        if separator == "|" and line == start.line:
            block = re.sub(rb"(?m)^[ |]*:?---[-: |]*$", b"", block, count=1)  # the rule in a Markdown table
        batch = _read_regular(block, line, separator, start.columns)
        if batch is None:
            rows = _read_irregular(block, line, blocks, separator, text, most)
            filled = [row for row in islice(rows, skip, None) if "".join(row[1]).strip()]
            batch = _framed(filled, start.columns, text.file.name, separator)
        else:
            batch = batch.slice(skip)
        if batch.height:
            yield batch


def _from_line(blocks: Blocks, first: int) -> Blocks:
    for line, block in blocks:
        if line < first:
            *skipped, block = block.split(b"\n", first - line)
            line += len(skipped)
        if block:
            yield line, block


def _at_least(blocks: Blocks, size: int) -> Blocks:
    """Each column of each block has a fixed cost, so a very wide table is read in larger blocks."""
    for line, block in blocks:
        while len(block) < size and (more := next(blocks, None)):
            block += more[1]
        yield line, block


def _read_regular(block: bytes, line: int, separator: str, columns: list[str]) -> pl.DataFrame | None:
    """The block's rows if each line is one full record, and otherwise None."""
    if separator == "::":
        block, separator = block.replace(b"::", separators.NONE.encode()), separators.NONE
    if separator == separators.ALIGNED:
        return None
    if b'"' in block and (block.count(b'"') % 2 or b' "' in block.replace(b' ""', b"")):
        return None
    if separator == " " and re.search(rb"\t|  |\n |^ ", block):
        return None
    if len(columns) > 8 and block.count(b"\n") * len(columns) > len(block):
        return None  # Its lines are too short, and Polars would pad them all.
    try:
        batch = pl.read_csv(
            block, has_header=False, separator=separator, schema=dict.fromkeys(columns, pl.String)
        )
    except pl.exceptions.PolarsError:
        return None
    if b'"' in block and batch.height != block.count(b"\n"):
        return None
    return without_blank_rows(batch.hstack([pl.Series(LINE, np.arange(line, line + batch.height))]))


def without_blank_rows(batch: pl.DataFrame) -> pl.DataFrame:
    # A row can be blank only if its first cell is, and blanks sort before every visible character.
    first = batch.to_series(0)
    if not first.has_nulls() and str(first.min()) >= "!":
        return batch
    return batch.filter(pl.any_horizontal(pl.exclude(LINE).str.strip_chars().fill_null("") != ""))


def _read_irregular(
    block: bytes, line: int, later: Blocks, separator: str, text: Text, most: int | None
) -> Iterator[Row]:
    """The block's rows, and those of further blocks while a quoted cell runs on into them."""
    between_records = True

    def lines() -> Iterator[str]:
        nonlocal between_records
        content = block
        while content:
            for one in _lines(content):
                between_records = False
                yield one
            content = b"" if between_records else next(later, (0, b""))[1]

    def on_stray_quote() -> None:
        text.warn("has a lone quote that would have swallowed whole rows, so it was read as a character.")

    try:
        for row in separators.split_rows(lines(), separator, line, most, on_stray_quote):
            between_records = True
            yield row
    except csv.Error as error:
        raise InputError(
            f"{text.file.name}, line {error}: a quote opens here and is never closed.",
            'Close it. Inside a quoted cell, write a quote as "".',
        ) from error


def _framed(filled: list[Row], columns: list[str], name: str, separator: str) -> pl.DataFrame:
    width = len(columns)
    for line, cells in filled:
        if len(cells) > width and separator == "\t" and sum(bool(cell.strip()) for cell in cells) == width:
            cells[:] = [cell for cell in cells if cell.strip()]
        if len(cells) > width and "".join(cells[width:]).strip():
            hint = "Put quotes around a cell that holds the separator."
            if separator in " \t":
                hint += " If each line is an id followed by many others, give --layout adjacency."
            raise InputError(
                f"{name}, line {line}: it has {len(cells)} cells, and the table has {width}.", hint
            )
    if sum(width - len(cells) for _, cells in filled) > limits.MAX_ABSENT_CELLS:
        raise InputError(
            f"{name}, from line {filled[0][0]}: the rows are far shorter than the table's {width:,} columns.",
            "Check the header and the separator.",
        )
    lists = pl.Series("cells", [cells for _, cells in filled], pl.List(pl.String))
    return pl.DataFrame(
        {column: lists.list.get(place, null_on_oob=True) for place, column in enumerate(columns)}
        | {LINE: pl.Series([line for line, _ in filled], dtype=pl.Int64)}
    )
