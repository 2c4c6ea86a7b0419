"""Rows that people and tools add to a table, which describe no one: totals, fences and counts."""

import re
from collections.abc import Iterable

import polars as pl

from curator.data.readers.headers import is_number
from curator.data.readers.table import LINE, Table
from curator.errors import InputError
from curator.text import quoted

_TOTAL = re.compile(
    r"(?i)((grand |sub-?)?totals?|totale?|totaal|total général|sum|summe|gesamt(ergebnis)?|average|avg|mean"
    r"|итого|всего|合计|总计|合計)( ?\(.*\))?:?"
)


def is_total(id: str | None) -> bool:
    return _TOTAL.fullmatch((id or "").strip()) is not None


def stray_row(table: Table, line: int, cells: Iterable[str | None]) -> InputError | None:
    """The error for a row that is a code fence, or a total: such a word, and else only numbers and blanks."""
    words = [cell.strip() for cell in cells if cell and cell.strip() and not is_number(cell)]
    if len(words) == 1 and words[0].startswith(("```", "~~~")):
        return table.bad_row(line, "it is a code fence, and no part of the table", "Delete that line.")
    if len(words) == 1 and is_total(words[0]):
        return table.bad_row(line, f"it is a total row, named {quoted(words[0])}", "Delete that row.")
    return None


def row_without(table: Table, line: int, what: str, cells: Iterable[str | None]) -> InputError:
    hint = "Fill it in. If it is a total row, a second header row or a note, delete it."
    return stray_row(table, line, cells) or table.bad_row(line, f"it has no {what}", hint)


def check_last_row(table: Table, observations: pl.DataFrame) -> None:
    """A total with no blank among its ids would pass for one more user."""
    user, line = observations["user"][-1], observations[LINE][-1]
    if is_total(str(user)) and (error := stray_row(table, line, table.row_at(line))):
        raise error


def check_first_row(table: Table, rows: int) -> None:
    """So would a size line such as `943 1682 100000`, which ends with the count of the rows below it."""
    *row, line = table.head(1).row(0)
    cells = [cell for cell in row if cell]
    if rows < 4 or not all(map(str.isdecimal, cells)):
        return
    is_short = len(cells) < len(row) or table.head(2).row(-1).count(None) > 0
    if str(rows - 1) in (cells if is_short else cells[-1:]):
        hint = "Delete it, or give --no-header if it is data."
        error = table.bad_row(line, "it seems to count the rows below it", hint)
        if rows > 10 or is_short:
            raise error
        if len(cells) < 4 and all(
            _is_highest(table.head(10)[name]) for name in table.columns[: len(cells) - 1]
        ):
            table.warnings.append(str(error))


def _is_highest(ids: pl.Series) -> bool:
    numbers = ids.cast(pl.Int64, strict=False)
    return not numbers.has_nulls() and numbers[0] == numbers.max()
