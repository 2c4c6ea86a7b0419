"""A column of times, as UTC."""

import re
import warnings
from datetime import UTC, datetime

import numpy as np
import polars as pl

from curator.data.readers.numbers import is_blank, parse_numbers
from curator.data.readers.table import LINE, InputTable, text_of
from curator.errors import InputError
from curator.text import quoted

TIME = np.dtype("datetime64[us]")
_NUMERIC_DATE = r"^(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4}|\d{2})\b"
_HINT = "Mend it, or give --time-format as in '%d/%m/%Y', or leave the column out with --skip-columns."
# Hours east of UTC. Mechanical Turk writes PST or PDT. Names that stand for several zones are left out.
_ZONES = {
    "PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CDT": -5, "EST": -5, "EDT": -4, "CET": 1, "CEST": 2,
    "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11,
}  # fmt: skip
_OFFSETS = {name: 3600 * hours for name, hours in _ZONES.items()}
_LAST_MICROSECOND = 253_402_300_799_999_999  # of the year 9999
_SECOND, _SPREADSHEET_EPOCH = np.timedelta64(1, "s"), np.datetime64("1899-12-30", "us")


class TimeColumn:
    """How a time is read can depend on its whole column, so every batch is seen before any is read."""

    def __init__(self, table: InputTable, heading: str, time_format: str | None) -> None:
        self._table, self._heading, self._format = table, heading, time_format
        self._are_numbers, self._may_be_days = not time_format, True
        self._low, self._high = np.inf, -np.inf  # in seconds
        self._dates = pl.DataFrame(schema={"text": pl.String, LINE: pl.Int64})  # one of each day and month

    def see(self, cells: pl.Series, lines: pl.Series) -> pl.Series:
        """Gives what to keep for `read`: the times already, if they are epoch numbers or ISO dates."""
        if isinstance(cells.dtype, pl.Datetime | pl.Date):
            self._are_numbers = False
            return pl.Series(_from_datetimes(cells.cast(pl.Datetime("us", "UTC"))))
        cells = cells if cells.dtype.is_numeric() and not self._format else text_of(cells)
        times = self._read_plain(cells)
        self._note_numbers(times)
        rest = _spelled(cells, times, lines)
        if rest.is_empty():
            return pl.Series(times)
        text = rest["text"]
        if self._are_numbers:
            self._are_numbers = not np.isnan(numbers := _numbers(text)).any()
            self._note_numbers(_from_epoch(numbers))
        dates = pl.concat([self._dates, rest.filter(text.str.contains(_NUMERIC_DATE)).select("text", LINE)])
        self._dates = dates.filter(pl.col("text").str.head(len("31/12/")).is_first_distinct())
        return text_of(cells)

    def read(self, cells: pl.Series, lines: pl.Series) -> pl.Series:
        times = self._read_text(cells, lines) if cells.dtype == pl.String else cells.to_numpy()
        if (
            self._are_numbers
            and 20_000 < self._low <= self._high < 80_000
            and "date" in self._heading.lower()
        ):
            times = (_SPREADSHEET_EPOCH + (times - np.datetime64(0, "s")) * 86_400).astype(TIME)
        elif self._are_numbers and self._may_be_days:
            times = _as_days(times)
        return pl.Series("time", times)

    def _note_numbers(self, times: np.ndarray) -> None:
        """Numbers are seconds, unless they are all like 20240131 or a spreadsheet's 45322."""
        if not self._are_numbers or np.isnat(times).all():
            return
        low, high = ((bound.reduce(times) - np.datetime64(0, "s")) / _SECOND for bound in (np.fmin, np.fmax))
        self._low, self._high = min(self._low, low), max(self._high, high)
        self._may_be_days &= bool(19_000_000 < low <= high < 21_000_000) and np.array_equal(
            np.isnat(_as_days(times)), np.isnat(times)
        )

    def _read_text(self, cells: pl.Series, lines: pl.Series) -> np.ndarray:
        times = self._read_plain(cells)
        rest = _spelled(cells, times, lines)
        kinds = rest.unique("text", keep="first", maintain_order=True)
        text = kinds["text"]
        if self._format:
            read = self._read_plain(text)
        else:
            read = _read_spelled(text, _is_day_first(self._dates["text"], self._table, self._dates[LINE]))
        if len(bad := np.flatnonzero(np.isnat(read))):
            raise self._table.bad_row(
                kinds[LINE][int(bad[0])], f"{quoted(text[int(bad[0])])} is not a time", _HINT
            )
        rest = rest.join(pl.DataFrame({"text": text, "time": read}), on="text")
        times[rest["row"].to_numpy()] = rest["time"].to_numpy()
        return times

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
        self._are_numbers &= bool(np.isnat(times).all())
        return times


def _spelled(cells: pl.Series, times: np.ndarray, lines: pl.Series) -> pl.DataFrame:
    """The `row`, `text` and line of each cell that is filled but gave no time."""
    rows = np.flatnonzero(np.isnat(times) & cells.is_not_null().to_numpy())
    text = text_of(cells.gather(rows)).str.strip_chars()
    return pl.DataFrame({"row": rows, "text": text, LINE: lines.gather(rows).cast(pl.Int64)}).filter(
        ~is_blank(text)
    )


def _numbers(text: pl.Series) -> np.ndarray:
    return parse_numbers(text, "," if text.str.contains(r"^\d+,\d+$").any() else ".").to_numpy()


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


def _as_days(times: np.ndarray) -> np.ndarray:
    """The dates that numbers such as 20240131 mean, which were read as seconds."""
    return _parsed(pl.Series(times).dt.epoch("s").cast(pl.String), "%Y%m%d")


def _parsed(text: pl.Series, spelling: str | None) -> np.ndarray:
    """With no spelling given, Polars works it out."""
    return _from_datetimes(text.str.to_datetime(spelling, time_unit="us", time_zone="UTC", strict=False))


def _read_spelled(text: pl.Series, day_first: bool) -> np.ndarray:
    order = "${4}-${3}-${1}" if day_first else "${4}-${1}-${3}"
    in_full = text.str.replace(r"^(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4})\b", order)
    times = _year_first(in_full)
    numbers = _numbers(text)
    times = np.where(np.isnan(numbers), times, _from_epoch(numbers))
    for row in np.flatnonzero(np.isnat(times) & np.isnan(numbers)):
        times[row] = _read_one(text[int(row)], day_first)
        if np.isnat(times[row]):
            break
    return times


def _is_day_first(text: pl.Series, table: InputTable, lines: pl.Series) -> bool:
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
            time = parser.parse(text, dayfirst=day_first, default=datetime(1970, 1, 1), tzinfos=_OFFSETS)
        return np.datetime64(time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time, "us")
    except (ValueError, OverflowError):
        return np.datetime64("NaT")
