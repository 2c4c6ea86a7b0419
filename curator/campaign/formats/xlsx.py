"""Tasks as a workbook whose answer cells accept only the scale."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter
from xlsxwriter.utility import xl_range_abs, xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from curator.campaign.form import Form
from curator.campaign.formats import CHOICES_TAB
from curator.campaign.formats.interface import ExportFormat
from curator.campaign.formats.tables import task_table
from curator.errors import InputError
from curator.store.scale import Scale, Value, spelled

MAX_ROWS = 1_048_575
_WIDTHS = {"title": 48, "question": 44, "predicate": 32}


def _write(path: Path, form: Form, tasks: pl.DataFrame) -> None:
    if len(tasks) > MAX_ROWS:
        raise InputError(
            f"A sheet holds {MAX_ROWS:,} tasks, and there are {len(tasks):,}.",
            "Add --per-person, or use CSV.",
        )
    table, content = task_table(tasks, form), io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet, lists = book.add_worksheet("Tasks"), book.add_worksheet(CHOICES_TAB)
        lists.hide()
        _fill(book, sheet, table, form.scale)
        last = table.width - 1
        sheet.data_validation(1, last, len(table), last, _value_rule(lists, form.scale, last))
        if form.predicates:
            rule = _list_rule(lists, 1, form.predicates) | {"error_type": "warning"}
            sheet.data_validation(1, last - 1, len(table), last - 1, rule)
    path.write_bytes(content.getvalue())


def _fill(book: xlsxwriter.Workbook, sheet: Worksheet, table: pl.DataFrame, scale: Scale) -> None:
    heading = book.add_format({"bold": True, "bottom": 1})
    text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
    # Formatted as text, a class such as 1-2 is not turned into a date when it is chosen.
    has_words = scale.is_text or any(isinstance(choice.cell, str) for choice in scale.choices)
    blank = book.add_format(
        {"bg_color": "#FFF8DC", "border": 1, "num_format": "@" if has_words else "General"}
    )
    sheet.freeze_panes(1, 0)
    for column, cells in enumerate(table.iter_columns()):
        sheet.set_column(column, column, _WIDTHS.get(cells.name, 16))
        sheet.write_string(0, column, cells.name, heading)
        for row, cell in enumerate(cells, 1):
            if cell is not None:
                sheet.write_string(row, column, cell, text)
            elif cells.name != "title":
                sheet.write_blank(row, column, None, blank)


def _value_rule(lists: Worksheet, scale: Scale, column: int) -> dict[str, Any]:
    advice = f"Answer {str(scale)[:180]}, or skip if you cannot answer."
    rule = {"input_message": advice, "error_title": "Not on the scale", "error_message": advice}
    if scale.choices:
        return rule | _list_rule(lists, 0, [*(choice.cell for choice in scale.choices), "skip"])
    if scale.low is None or scale.high is None:
        return rule | {"validate": "any"}
    cell = xl_rowcol_to_cell(1, column)
    tests = f"{cell}>={spelled(scale.low)},{cell}<={spelled(scale.high)}"
    if scale.whole:
        tests += f",{cell}=INT({cell})"
    return rule | {"validate": "custom", "value": f'=IF(ISNUMBER({cell}),AND({tests}),{cell}="skip")'}


def _list_rule(lists: Worksheet, column: int, entries: Sequence[Value]) -> dict[str, Any]:
    """The entries go in cells, since a list inside the rule is short and can hold no comma."""
    for row, entry in enumerate(entries):
        (lists.write_string if isinstance(entry, str) else lists.write_number)(row, column, entry)
    return {
        "validate": "list",
        "source": f"={CHOICES_TAB}!{xl_range_abs(0, column, len(entries) - 1, column)}",
    }


FORMAT = ExportFormat(".xlsx", _write)
