"""Values and times of a source that does not fit in memory.

How a cell is read can depend on its whole column: the decimal mark, or whether the day comes first. So the
cells wait on disk while one of each sort is kept as a witness. Every batch is then read by the usual rules,
with the witnesses in front of it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints
from curator.data.readers.numbers import may_be_grouped
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import LINE, Table, text_of
from curator.data.readers.times import TimeColumn
from curator.data.readers.values import ValueColumn, Values

_MOST_WITNESSES = 10_000
_DAY_AND_MONTH = len("31/12/")


class WitnessedValues:
    def __init__(self, options: ImportOptions) -> None:
        self._options, self._witnesses = options, _Witnesses(pl.col("cell"))
        self._numbers = self._words = 0
        self._first_word: tuple[str, int] | None = None

    def see(self, cells: pl.Series, lines: Ints) -> None:
        if not cells.dtype.is_numeric():
            self._witnesses.see(cells, lines)

    def read(self, cells: pl.Series, lines: Ints, table: Table, times: Ints | None = None) -> Values:
        """Once every cell has been seen. A cell may stand for so many `times` its like."""
        column = ValueColumn(replace(self._options, classes=True))
        own, all_lines = self._witnesses.put_first(column, cells, lines)
        found = column.finish(table, lambda: all_lines)
        numbers, classes = found.numbers[own], None if found.classes is None else found.classes[own]
        times = np.broadcast_to(1, len(cells)) if times is None else times
        self._numbers += int(times.sum(where=~np.isnan(numbers)))
        if classes is not None:
            words = (classes.cast(pl.String).str.to_lowercase() != "none").arg_true()
            self._words += int(times[words.to_numpy()].sum())
            if len(words) and self._first_word is None:
                self._first_word = classes[words[0]], int(lines[words[0]])
        return Values(numbers, classes, found.present[own])

    def finish(self, table: Table) -> None:
        """Refuse what --classes would have allowed, such as a word among more numbers."""
        if self._first_word:
            (word, line), column = self._first_word, ValueColumn(replace(self._options, missing=()))
            column.add(pl.Series([word, "0" if self._words <= self._numbers else word]))
            column.finish(table, lambda: np.array([line, line]))


class WitnessedTimes:
    def __init__(self, options: ImportOptions) -> None:
        self._format = options.time_format
        self._witnesses = _Witnesses(pl.col("cell").str.strip_chars().str.head(_DAY_AND_MONTH))

    def see(self, cells: pl.Series, lines: Ints) -> None:
        if not cells.dtype.is_temporal():
            self._witnesses.see(cells, lines)

    def read(self, cells: pl.Series, lines: Ints, table: Table, name: str) -> np.ndarray:
        column = TimeColumn(self._format)
        own, all_lines = self._witnesses.put_first(column, cells, lines)
        return column.finish(table, name, lambda: all_lines)[own]


class _Witnesses:
    """Of plain numbers the lowest, the highest and one with a fraction; of the rest, one of each `sort`."""

    def __init__(self, sort: pl.Expr) -> None:
        self._sort = sort
        self._kept = pl.DataFrame(schema={"cell": pl.String, LINE: pl.Int64})

    def see(self, cells: pl.Series, lines: Ints) -> None:
        seen = pl.DataFrame({"cell": text_of(cells), LINE: lines})
        self._kept = self._chosen(pl.concat([self._kept, seen], rechunk=True))

    def put_first(
        self, column: ValueColumn | TimeColumn, cells: pl.Series, lines: Ints
    ) -> tuple[slice, Ints]:
        """Fill the column. Say where these cells are in it, and give the lines of all."""
        if self._kept.height:
            column.add(self._kept["cell"])
        column.add(cells)
        return slice(self._kept.height, None), np.r_[self._kept[LINE].to_numpy(), lines]

    def _chosen(self, seen: pl.DataFrame) -> pl.DataFrame:
        cells = seen["cell"]
        numbers = cells.cast(pl.Float64, strict=False).to_numpy()
        is_plain = np.isfinite(numbers)
        if cells.str.len_bytes().gt(4).any():
            is_plain &= ~may_be_grouped(cells).to_numpy()
        plain, numbers = np.flatnonzero(is_plain), numbers[is_plain]
        ends = (
            [numbers.argmin(), numbers.argmax(), (numbers != numbers.round()).argmax()] if len(plain) else []
        )
        chosen = seen[np.unique(plain[ends])]
        if len(plain) < len(cells):
            others = seen.filter(~is_plain).drop_nulls().filter(self._sort.is_first_distinct())
            chosen = pl.concat([chosen, others.head(_MOST_WITNESSES)]).sort(LINE)
        # A copy, or each cell would keep its whole batch in memory.
        return pl.DataFrame(chosen.to_dict(as_series=False), seen.schema)


def rebatched(frames: Iterable[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """Small frames joined, where their types agree, until they have so many rows."""
    waiting: list[pl.DataFrame] = []
    for frame in frames:
        if waiting and (frame.schema != waiting[0].schema or sum(map(len, waiting)) + len(frame) > rows):
            yield pl.concat(waiting)
            waiting = []
        waiting.append(frame)
    if waiting:
        yield pl.concat(waiting)
