"""A column of times, gathered a batch at a time, as UTC."""

import re
import warnings
from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints
from curator.data.readers.arrays import GrowingArray
from curator.data.readers.numbers import is_blank, parse_numbers
from curator.data.readers.table import Table, text_of
from curator.errors import InputError
from curator.text import quoted

TIME = np.dtype("datetime64[us]")
_NUMERIC_DATE = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4}|\d{2})\b"
_HINT = "Mend it, or give --time-format as in '%d/%m/%Y', or leave the column out with --skip-columns."
_LAST_MICROSECOND = 253_402_300_799_999_999  # of the year 9999
_SECOND, _SPREADSHEET_EPOCH = np.timedelta64(1, "s"), np.datetime64("1899-12-30", "us")


class TimeColumn:
    """Epoch numbers and ISO dates are converted at once. Other spellings wait for the whole column."""

    def __init__(self, time_format: str | None) -> None:
        self._format = time_format
        self._are_dates = False
        self._times = GrowingArray(TIME)
        self._rest: list[pl.DataFrame] = []

    def add(self, cells: pl.Series) -> None:
        if isinstance(cells.dtype, pl.Datetime | pl.Date):
            times = _from_datetimes(cells.cast(pl.Datetime("us", "UTC")))
            self._are_dates = True
        else:
            cells = cells if cells.dtype.is_numeric() and not self._format else text_of(cells)
            times = self._read_plain(cells)
            if len(rows := np.flatnonzero(np.isnat(times) & cells.is_not_null().to_numpy())):
                self._rest.append(
                    pl.DataFrame({"row": rows + len(self._times), "text": text_of(cells.gather(rows))})
                )
        self._times.extend(times)

    def finish(self, table: Table, column: str, lines: Callable[[], Ints]) -> np.ndarray:
        times = self._times.finish()
        if self._rest:
            rest = pl.concat(self._rest).with_columns(pl.col("text").str.strip_chars())
            self._read_rest(times, rest.filter(~is_blank(rest["text"])), table, lines())
        return times if self._format or self._are_dates else _as_days(times, column)

    def _read_rest(self, times: np.ndarray, rest: pl.DataFrame, table: Table, lines: Ints) -> None:
        kinds = rest.unique("text", keep="first", maintain_order=True)
        text, lines = kinds["text"], lines[kinds["row"].to_numpy()]
        read = self._read_plain(text) if self._format else _read_spelled(text, table, lines)
        self._are_dates |= bool(text.str.contains(r"\d[-/:]|[a-zA-Z]{2}").any())
        if len(bad := np.flatnonzero(np.isnat(read))):
            raise table.bad_row(lines[bad[0]], f"{quoted(text[int(bad[0])])} is not a time", _HINT)
        rest = rest.join(pl.DataFrame({"text": text, "time": read}), on="text")
        times[rest["row"].to_numpy()] = rest["time"].to_numpy()

    def _read_plain(self, cells: pl.Series) -> np.ndarray:
        if self._format:
            try:
                return _parsed(cells, self._format)
            except pl.exceptions.PolarsError as error:
                raise InputError(f"--time-format {quoted(self._format)} cannot be used.", _HINT) from error
        numbers = cells.cast(pl.Int64, strict=False)
        if cells.dtype.is_float() or numbers.null_count() > cells.null_count():
            numbers = cells.cast(pl.Float64, strict=False)
        if numbers.null_count() < len(cells) or cells.dtype != pl.String:
            return _from_epoch(numbers.to_numpy())
        times = _year_first(cells)
        self._are_dates |= not np.isnat(times).all()
        return times


def _year_first(text: pl.Series) -> np.ndarray:
    """Four digits in front tell a date from 01-02-03."""
    return _parsed(text.set(~text.str.contains(r"^\d{4}").fill_null(True), None), None)


def _from_datetimes(times: pl.Series) -> np.ndarray:
    return times.dt.replace_time_zone(None).to_numpy(writable=True).astype(TIME, copy=False)


def _from_epoch(numbers: np.ndarray) -> np.ndarray:
    """Seconds, or by their size milli-, micro- or nanoseconds."""
    if numbers.dtype.kind == "i" and np.abs(numbers).max(initial=0) < 10**11:
        return (numbers.astype(np.int64, copy=False) * 1_000_000).view(TIME)
    size = np.abs(numbers)
    scaled = numbers * np.select([size < 1e11, size < 1e14, size < 1e17], [1e6, 1e3, 1.0], 1e-3)
    known = np.abs(scaled) < _LAST_MICROSECOND
    times = np.where(known, scaled, 0).round().astype(np.int64).view(TIME)
    times[~known] = np.datetime64("NaT")
    return times


def _as_days(times: np.ndarray, column: str) -> np.ndarray:
    """Numbers that were read as seconds, as dates if they are all like 20240131 or a spreadsheet's 45322."""
    low, high = ((bound.reduce(times) - np.datetime64(0, "s")) / _SECOND for bound in (np.fmin, np.fmax))
    if 20_000 < low <= high < 80_000 and "date" in column.lower():
        return (_SPREADSHEET_EPOCH + (times - np.datetime64(0, "s")) * 86_400).astype(TIME)
    if 19_000_000 < low <= high < 21_000_000:
        seconds = pl.Series(times).dt.epoch("s")
        dates = _parsed(seconds.cast(pl.String), "%Y%m%d")
        return dates if np.array_equal(np.isnat(dates), np.isnat(times)) else times
    return times


def _parsed(text: pl.Series, spelling: str | None) -> np.ndarray:
    """With no spelling given, Polars works it out."""
    return _from_datetimes(text.str.to_datetime(spelling, time_unit="us", time_zone="UTC", strict=False))


def _read_spelled(text: pl.Series, table: Table, lines: Ints) -> np.ndarray:
    day_first = _is_day_first(text, table, lines)
    order = "${4}-${3}-${1}" if day_first else "${4}-${1}-${3}"
    in_full = text.str.replace(r"^(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4})\b", order)
    times = _year_first(in_full)
    numbers = parse_numbers(text, "," if text.str.contains(r"^\d+,\d+$").any() else ".").to_numpy()
    times = np.where(np.isnan(numbers), times, _from_epoch(numbers))
    for row in np.flatnonzero(np.isnat(times) & np.isnan(numbers)):
        times[row] = _read_one(text[int(row)], day_first)
        if np.isnat(times[row]):
            break
    return times


def _is_day_first(text: pl.Series, table: Table, lines: Ints) -> bool:
    first, second = (text.str.extract(_NUMERIC_DATE, group).cast(pl.Int64, strict=False) for group in (1, 3))
    if (first > 12).any() or (second > 12).any():
        return bool((first > 12).any())
    unclear = ((first != second) & (text.str.extract(_NUMERIC_DATE, 2) != ".")).arg_true()
    if len(unclear):
        raise table.bad_row(
            lines[unclear[0]],
            f"{quoted(text[unclear[0]])} could have the day or the month first, and no other row settles it",
            "Give --time-format, as in '%d/%m/%Y' or '%m/%d/%Y %H:%M'.",
        )
    return bool(first.is_not_null().any())


def _read_one(text: str, day_first: bool) -> np.datetime64:
    from dateutil import parser

    if len(text) > 80 or not re.search(r"\d", text):
        return np.datetime64("NaT")
    try:
        with warnings.catch_warnings(action="ignore"):  # A zone's name that is not known is left out.
            day_first = day_first and not re.match(r"\d{4}", text)
            time = parser.parse(text, dayfirst=day_first, default=datetime(1970, 1, 1))
        return np.datetime64(time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time, "us")
    except (ValueError, OverflowError):
        return np.datetime64("NaT")
