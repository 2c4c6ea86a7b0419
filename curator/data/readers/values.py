"""A column of values: numbers, or classes where it holds words or codes."""

import ast
import json
import re
from contextlib import suppress

import polars as pl

from curator.data.readers.names import CLASSES, QUANTITIES, SHEET_ERRORS, stem
from curator.data.readers.numbers import decimal_mark, is_blank, may_be_grouped, parse_numbers, unclear_comma
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import LINE, InputTable, text_of
from curator.errors import InputError
from curator.text import count, quoted

_MAX_CLASS_CHARACTERS = 4_096
_MOST_SORTS = 10_000
_CODE = r"^0\d+$"
_CLASS_HEADING = r"(?i)label|class|answer|output|response|annotation|category|code|topic|tag|choice|section"
_TRUTHS = ("true", "false")
# Programs write these for a gap. People choose NA, None or - as labels too.
_PROGRAMS_GAPS = ("nan", "null", "nat", "<na>", "\\n", "#n/a")


class ValueColumn:
    """How a cell is read can depend on its whole column. So `see` every batch, `settle`, and then `read`.

    Among classes a cell is a number only if that number is written the same way, so each keeps its spelling.
    """

    def __init__(
        self, table: InputTable, heading: str, options: ImportOptions, has_gaps: bool = False
    ) -> None:
        """`has_gaps` is for a wide table, where NA marks a cell that nobody filled."""
        self._table, self._options, self._has_gaps = table, options, has_gaps
        self._missing = [text.strip() for text in options.missing]
        self._is_quantity = stem(heading) in QUANTITIES or options.decimal is not None
        self._is_label = not self._is_quantity and bool(
            stem(heading) in CLASSES or re.search(_CLASS_HEADING, heading)
        )
        self._numbers, self._seen_point, self._seen_code = 0, False, False
        self._spellings = pl.Series(dtype=pl.String)  # of plain numbers, where they may be labels
        # Of the other cells, the first of each sort. Those that differ only in their digits are of one sort.
        self._odd = pl.DataFrame(schema={"word": pl.String, LINE: pl.Int64, "rows": pl.Int64})
        self._decimal, self._has_words, self._keeps_spelling = ".", False, False
        self._gaps: list[str] = []

    def see(self, cells: pl.Series, lines: pl.Series, repeats: pl.Series | None = None) -> pl.Series:
        """Gives what to keep for `read`: numbers already, where nothing else can be meant.

        A cell may stand for so many `repeats` of its like.
        """
        if repeats is None and (numbers := _plain_numbers(cells)) is not None:
            self._numbers += numbers.count()
            return numbers
        cells = text_of(cells)
        numbers = cells.cast(pl.Float64, strict=False)
        is_plain = numbers.is_finite().fill_null(False)
        rows = pl.DataFrame({"word": cells, LINE: lines.cast(pl.Int64)})
        rows = rows.with_columns(rows=pl.lit(1, pl.Int64) if repeats is None else repeats)
        self._numbers += int(rows["rows"].filter(is_plain).sum())
        is_whole, is_unsure = (numbers == numbers.floor()).fill_null(False), may_be_grouped(cells)
        self._seen_point |= (is_plain & ~is_whole & ~is_unsure).any()
        self._seen_code |= not self._is_quantity and cells.filter(is_whole).str.contains(_CODE).any()
        may_be_labels = self._is_label or self._options.classes
        if may_be_labels and len(self._spellings) < _MOST_SORTS:
            self._spellings = pl.concat([self._spellings, cells.filter(is_plain)]).unique()
        if (odd := rows.filter(~is_plain).drop_nulls()).height:
            self._see_odd(_first_of_each(odd, pl.col("word")))
        is_settled = not (odd.height or is_unsure.any() or may_be_labels or self._seen_code)
        return numbers if is_settled and repeats is None else cells

    def settle(self) -> None:
        odd, options = self._odd, self._options
        is_truth = odd["word"].str.to_lowercase().is_in(_TRUTHS)
        is_word = parse_numbers(odd["word"], ".").is_null() & parse_numbers(odd["word"], ",").is_null()
        if not self._numbers and (self._is_label or (options.classes and not self._is_quantity)):
            is_word |= is_truth
        words = odd.filter(is_word & ~is_blank(odd["word"]))
        numbers = self._numbers + int(odd.filter(~is_word)["rows"].sum())
        are_codes = self._seen_code or _has_twins(self._spellings)
        self._has_words = bool(words.height) or options.classes or are_codes
        self._keeps_spelling = are_codes or (self._has_words and not self._is_quantity)
        if words.height and not (options.classes or are_codes) and words["rows"].sum() <= numbers:
            raise self._not_a_number(words)
        if not self._keeps_spelling:
            self._decimal = options.decimal or self._decimal_mark()
        self._settle_gaps(odd.filter(is_blank(odd["word"])), int(words["rows"].sum()) > numbers)

    def read(self, cells: pl.Series) -> pl.DataFrame:
        """`value`, and `value_text` if there may be classes. Both are null where a row has no value."""
        numbers = cells.cast(pl.Float64, strict=False) if cells.dtype == pl.String else cells
        found = numbers.to_frame("value").with_columns(value_text=pl.lit(None, pl.String))
        if cells.dtype == pl.String:
            is_plain = numbers.is_finite().fill_null(False) & (
                self._decimal == "." and not self._keeps_spelling
            )
            if len(others := cells.filter(~is_plain).drop_nulls().unique()):
                meant = cells.to_frame("cell").join(
                    self._meanings(others), on="cell", how="left", maintain_order="left"
                )
                found = meant.with_columns(value=numbers.zip_with(is_plain, meant["value"]))
        if self._missing:
            codes = parse_numbers(pl.Series(self._missing), self._decimal).drop_nulls()
            is_code = pl.col("value").cast(pl.Float64).is_in(codes.implode())
            found = found.with_columns(pl.when(~is_code).then("value"))
        return found.select("value", "value_text") if self._has_words else found.select("value")

    def _see_odd(self, odd: pl.DataFrame) -> None:
        odd = odd.with_columns(word=_words(odd["word"])).filter(~pl.col("word").is_in(["", *self._missing]))
        doubtful = pl.col("word").str.contains(r"^[#\[{]") | (
            pl.col("word").str.len_chars() > _MAX_CLASS_CHARACTERS
        )
        for word, line, _ in odd.filter(doubtful).iter_rows():
            self._check(word, line)
        self._seen_code |= not self._is_quantity and bool(odd["word"].str.contains(_CODE).any())
        sort = pl.col("word").str.replace_all("[1-9]", "1")
        self._odd = _first_of_each(pl.concat([self._odd, odd]), sort).head(_MOST_SORTS)

    def _check(self, word: str, line: int) -> None:
        if word in SHEET_ERRORS.values() and word != "#N/A":
            hint = f"Mend the formula, or give --missing '{word}'."
            raise self._table.bad_row(line, f"the value is the spreadsheet error {word}", hint)
        if re.match(r"\[?\s*\{\s*[\"']|\[\[", word) and not self._options.classes:
            hint = "Save one number or word in each cell, or name another column with --value."
            raise self._table.bad_row(
                line, f"the value {quoted(word)} is JSON that holds more than one answer", hint
            )
        if len(word) > _MAX_CLASS_CHARACTERS:
            cause = f"the value is over {_MAX_CLASS_CHARACTERS:,} characters long"
            raise self._table.bad_row(line, cause, "Name another column with --value.")

    def _not_a_number(self, words: pl.DataFrame) -> InputError:
        return self._table.bad_row(
            words[LINE][0],
            f"the value {quoted(words['word'][0])} is not a number, though most are",
            "Mend it. Or give --missing if it stands for no value, --classes if the values are classes, "
            "or --skip-columns if its column holds something else.",
        )

    def _decimal_mark(self) -> str:
        if (mark := decimal_mark(self._odd["word"], self._seen_point)) is None:
            place, cause = unclear_comma(self._odd["word"])
            hint = "Give --decimal , or --decimal . to say which mark is the decimal one."
            raise self._table.bad_row(self._odd[LINE][place], cause, hint)
        return mark

    def _settle_gaps(self, blanks: pl.DataFrame, mostly_words: bool) -> None:
        """Among numbers, NA and its like mean no value. Among classes they could be either, so say which."""
        for word, _, rows in blanks.iter_rows():
            could_be_class = (mostly_words or self._keeps_spelling) and word.lower() not in _PROGRAMS_GAPS
            where = f"In {self._table.name}, {quoted(word)} ({count(rows, 'times')})"
            if self._options.classes and (mostly_words or self._keeps_spelling):
                continue
            if could_be_class and (word.lower() == "none" or not self._has_gaps):
                self._table.warn(
                    f"{where} was kept as a class. If it means no answer, give --missing {quoted(word)}."
                )
                continue
            self._gaps.append(word)
            if could_be_class:
                self._table.warn(f"{where} was read as no answer. If it is a class, give --classes.")

    def _meanings(self, cells: pl.Series) -> pl.DataFrame:
        words = _words(cells)
        numbers = parse_numbers(words, self._decimal)
        is_number = (
            (text_of(numbers) == words).fill_null(False) if self._keeps_spelling else numbers.is_not_null()
        )
        is_value = ~words.is_in(["", *self._missing, *self._gaps])
        return pl.select(
            cell=cells,
            value=pl.when(is_value & is_number).then(numbers),
            value_text=pl.when(is_value & ~is_number).then(words),
        )


def _plain_numbers(cells: pl.Series) -> pl.Series | None:
    """The cells as numbers, if they have no spelling to lose: typed ones, or single digits."""
    if cells.dtype.is_integer():
        return cells
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        numbers = cells.cast(pl.Float64).fill_nan(None)
        return None if numbers.is_infinite().any() else numbers
    if cells.dtype == pl.String and cells.str.len_bytes().max() == 1:
        digits = cells.cast(pl.UInt8, strict=False)
        return digits if digits.null_count() == cells.null_count() else None
    return None


def _first_of_each(rows: pl.DataFrame, sort: pl.Expr) -> pl.DataFrame:
    firsts = rows.group_by(sort.alias("sort"), maintain_order=True).agg(
        pl.first("word", LINE), pl.sum("rows")
    )
    return firsts.drop("sort")


def _has_twins(spellings: pl.Series) -> bool:
    """Whether two are the same number, as 1.1 and 1.10 are, or 1.10 stands beside 1.2, as no program writes.

    Programs do write 1 and 1.0 for one value.
    """
    distinct = spellings.str.replace(r"\.0+$", "").unique()
    is_uneven = distinct.str.contains(r"\.[1-9]0$").any() and distinct.str.contains(r"\.[1-9]$").any()
    return is_uneven or distinct.cast(pl.Float64).n_unique() < len(distinct)


def _words(cells: pl.Series) -> pl.Series:
    """Each cell's answer. Several choices are one class, whatever their order."""
    words = cells.str.strip_chars()
    if len(nested := words.filter(words.str.contains(r"^[\[{].*[\]}]$")).unique()):
        words = words.replace(nested, [_unpacked(text) for text in nested])
    if len(several := words.filter(words.str.contains(r"^[^\[{].*\|")).unique()):
        words = words.replace(several, several.str.split("|").list.sort().list.join("|"))
    return words


def _unpacked(text: str) -> str:
    """The answer in a cell such as Label Studio's `[{"rating": 4}]`. Several choices are joined by `|`."""
    if text.startswith("[["):  # spans, which are no list of choices
        return text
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
