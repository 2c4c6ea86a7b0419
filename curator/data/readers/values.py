"""A column of values, gathered a batch at a time: numbers, or classes where it holds words."""

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.data.readers.arrays import GrowingArray, narrowed
from curator.data.readers.names import SHEET_ERRORS
from curator.data.readers.numbers import decimal_mark, is_blank, may_be_grouped, parse_numbers, unclear_comma
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import Table, text_of
from curator.text import quoted

_MAX_CLASS_CHARACTERS = 4_096
_SMALL_NUMBERS = np.arange(100, dtype=np.float16)


@dataclass(frozen=True)
class Values:
    numbers: Floats  # NaN where there is none
    classes: pl.Series | None  # null where there is none
    present: Mask


class ValueColumn:
    """Plain numbers are converted at once. The rest waits until the whole column can be judged."""

    def __init__(self, options: ImportOptions) -> None:
        self._options = options
        self._numbers = GrowingArray(np.float16)
        self._seen_point = False
        self._rest: list[pl.DataFrame] = []
        self._words = pl.Categorical(pl.Categories.random())

    def add(self, cells: pl.Series) -> None:
        if not (cells.dtype.is_numeric() or cells.dtype == pl.Boolean):
            cells = text_of(cells)
        is_long = cells.dtype == pl.String and cells.str.len_bytes().gt(2).any()
        is_short = cells.dtype == pl.String and not is_long
        if is_short and not (stars := cells.cast(pl.UInt8, strict=False)).has_nulls():
            self._numbers.extend(_SMALL_NUMBERS[stars.to_numpy()])  # Quicker than parsing floats.
            return
        numbers = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
        unread = ~np.isfinite(numbers)
        if is_long:
            unread |= may_be_grouped(cells).to_numpy()
            self._seen_point = self._seen_point or bool((numbers[~unread] % 1).any())
        if unread.any():
            numbers[unread] = np.nan
            rows = np.flatnonzero(unread & cells.is_not_null().to_numpy())
            text = text_of(cells.gather(rows)).cast(self._words)
            if len(rows):
                self._rest.append(pl.DataFrame({"row": rows + len(self._numbers), "text": text}))
        self._numbers.extend(narrowed(numbers))

    def finish(self, table: Table, lines: Callable[[], Ints]) -> Values:
        numbers, classes = self._numbers.finish(), None
        if self._rest:
            numbers = numbers.astype(np.float64)
            classes = self._read_rest(numbers, table, lines())
        if missing := [text for text in self._options.missing if text.strip()]:
            codes = parse_numbers(pl.Series(missing), self._options.decimal or ".").drop_nulls()
            numbers[np.isin(numbers, codes.to_numpy())] = np.nan
        present = ~np.isnan(numbers)
        return Values(
            numbers, classes, present if classes is None else present | classes.is_not_null().to_numpy()
        )

    def _read_rest(self, numbers: Floats, table: Table, lines: Ints) -> pl.Series | None:
        """Fill in the numbers that were spelled another way, and give the classes if there are any."""
        rest = pl.concat(self._rest).drop_nulls()
        kinds = rest.group_by("text", maintain_order=True).agg(first=pl.col("row").first(), rows=pl.len())
        word = kinds["text"].cast(pl.String).str.strip_chars()
        if len(nested := word.filter(word.str.contains(r"^[\[{].*[\]}]$"))):
            word = word.replace(nested, [_unpacked(text) for text in nested])
        kinds = kinds.with_columns(word=word, line=lines[kinds["first"].to_numpy()])
        kinds = kinds.filter(~word.is_in([text.strip() for text in self._options.missing]) & (word != ""))
        decimal = self._options.decimal or decimal_mark(kinds["word"], self._seen_point)
        if decimal is None:
            place, cause = unclear_comma(kinds["word"])
            hint = "Give --decimal , or --decimal . to say which mark is the decimal one."
            raise table.bad_row(kinds["line"][place], cause, hint)
        kinds = kinds.with_columns(number=parse_numbers(kinds["word"], decimal))
        rest = rest.join(kinds.select("text", "number"), on="text")
        numbers[rest["row"].to_numpy()] = rest["number"].to_numpy()
        words = self._classes(kinds.filter(pl.col("number").is_null()), numbers, table)
        if words.is_empty():
            return None
        rest = rest.join(words.select("text", pl.col("word").cast(self._words)), on="text")
        rows = pl.DataFrame({"row": np.arange(len(numbers))})
        return rows.join(rest, on="row", how="left", maintain_order="left")["word"]

    def _classes(self, words: pl.DataFrame, numbers: Floats, table: Table) -> pl.DataFrame:
        """Among numbers, a word is a mistake unless it means "no value". Among words, `None` is a class."""
        meant = words.filter(~is_blank(words["word"]))
        if meant.is_empty():
            return meant
        for text, line in meant.filter(pl.col("word").str.contains(r"^[#\[{]")).select("word", "line").rows():
            if text in SHEET_ERRORS.values():
                hint = f"Mend the formula, or give --missing '{text}'."
                raise table.bad_row(line, f"the value is the spreadsheet error {text}", hint)
            if re.match(r"\[?\s*\{\s*[\"']", text) and not self._options.classes:
                hint = "Save one number or word in each cell, or name another column with --value."
                raise table.bad_row(
                    line, f"the value {quoted(text)} is JSON that holds more than one answer", hint
                )
        if not self._options.classes and meant["rows"].sum() <= np.count_nonzero(~np.isnan(numbers)):
            word = meant["word"][0]
            raise table.bad_row(
                meant["line"][0],
                f"the value {quoted(word)} is not a number, though most are",
                "Mend it. Or give --missing if it stands for no value, --classes if the values are classes, "
                "or --skip-columns if its column holds something else.",
            )
        long = meant.filter(pl.col("word").str.len_chars() > _MAX_CLASS_CHARACTERS)
        if long.height:
            cause = f"the value is over {_MAX_CLASS_CHARACTERS:,} characters long"
            raise table.bad_row(long["line"][0], cause, "Name another column with --value.")
        return words.filter(~is_blank(words["word"]) | (words["word"].str.to_lowercase() == "none"))


def _unpacked(text: str) -> str:
    """The answer in a cell such as Label Studio's `[{"rating": 4}]`. Several choices are joined by `|`."""
    for parse in (json.loads, ast.literal_eval):  # pandas saves such a cell as Python writes it
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = _innermost(parse(text[:_MAX_CLASS_CHARACTERS]))
            parts = value if isinstance(value, list) else [] if value is None else [value]
            if all(isinstance(part, str | int | float) for part in parts):
                return "|".join(map(str, parts)).strip().encode().decode()  # Half of a \u pair raises.
    return text


def _innermost(value: object) -> object:
    if isinstance(value, dict) and (len(value) == 1 or "value" in value):
        return _innermost(value.get("value", next(iter(value.values()))))
    return _innermost(value[0]) if isinstance(value, list) and len(value) == 1 else value
