"""A sheet of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
from typing import Any

import polars as pl

from curator.data.readers import limits
from curator.data.readers.archives import File, check_expansion
from curator.data.readers.delimited import without_blank_rows
from curator.data.readers.headers import HeaderHints, find_start
from curator.data.readers.names import SHEET_ERRORS
from curator.data.readers.table import LINE, InputTable, too_large
from curator.errors import InputError
from curator.text import quoted, some


def sheet_table(file: File, hints: HeaderHints) -> InputTable:
    grid, sheet, others = _read_grid(file)
    rows = [(row[-1], [cell or "" for cell in row[:-1]]) for row in grid.head(200).rows()]
    start = find_start(rows, hints, file.name)
    body = grid.filter(pl.col(LINE) >= start.line + start.has_header)
    width = len(start.columns)
    cells = pl.DataFrame(dict(zip(start.columns, body.drop(LINE).get_columns()[:width], strict=False)))
    warnings = []
    if others:
        warnings.append(
            f"Only the sheet {quoted(sheet)} of {file.name} was read. "
            f"Name another as in {file.name}/{others[0]}."
        )
    return InputTable(
        file.name,
        start.columns,
        start.has_header,
        lambda: iter([cells.with_columns(body[LINE])] if body.height else []),
        f"the sheet {quoted(sheet)}",
        unit="row",
        title_lines=start.title_lines,
        warnings=warnings,
    )


def _read_grid(file: File) -> tuple[pl.DataFrame, str, list[str]]:
    """The cells of the sheet that is named, else of the first table; its name; and the other sheets."""
    import fastexcel

    content = file.whole()
    try:
        _check_size(content, file.name)
        return _chosen_grid(fastexcel.read_excel(content), file)
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot read {file.name} as a workbook: {str(error).splitlines()[0]}.",
            "Open it and save it again, with no password.",
        ) from error


def _chosen_grid(book: Any, file: File) -> tuple[pl.DataFrame, str, list[str]]:
    names, wanted = book.sheet_names, None if file.is_archived else file.member
    if wanted is not None and wanted not in names:
        raise InputError(f"{file.path} has no sheet {quoted(wanted)}.", f"It has: {some(names, 20)}.")
    first_filled = None
    for name in [wanted] if wanted else names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if not sheet.width or not (wanted or sheet.visible == "visible"):
            continue
        rows = pl.int_range(1, sheet.height + 1).alias(LINE)
        grid = without_blank_rows(_cells(book, sheet).with_columns(rows))
        found = grid, name, [other for other in names if not wanted and other != name]
        if sheet.width > 1 and grid.height > 1:
            return found
        if grid.height:
            first_filled = first_filled or found
    if first_filled is None:
        raise InputError(f"{file.name} is empty.", "Check that it was saved.")
    return first_filled


def _cells(book: Any, sheet: Any) -> pl.DataFrame:
    """As text, fastexcel rounds numbers to nine decimals and blanks a failed formula. Put both back."""
    batch, errors = sheet.to_arrow_with_errors()
    numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for text, exact in zip(pl.DataFrame(batch), numbers, strict=True):
        is_rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
        columns.append(exact.cast(pl.String).zip_with(is_rounded, text) if is_rounded.any() else text)
    failed: dict[int, dict[int, str]] = {}
    for error in errors.errors if errors else ():
        if kind := re.search(r"Error\((\w+)\)", error.detail):
            row, column = error.offset_position
            failed.setdefault(column, {})[row] = SHEET_ERRORS.get(kind[1], "#VALUE!")
    for column, cells in failed.items():
        columns[column].scatter(list(cells), list(cells.values()))
    return pl.DataFrame(columns)


def _check_size(content: bytes, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell in a far corner can fill the memory."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_expansion(name, len(content), unpacked)
        if unpacked > limits.MAX_WHOLE_BYTES:
            raise too_large(name)
        for member in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                _check_extent(archive.read(member), name)


def _check_extent(sheet: bytes, name: str) -> None:
    letters, rows = set(), 0
    for cell in re.finditer(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>]*[^/>]?(?<!/)>', sheet):
        letters.add(cell[1])
        rows = max(rows, int(cell[2]))
    last = max(letters, key=lambda column: (len(column), column), default=b"A")
    columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
    if rows * columns > limits.MAX_SHEET_CELLS:
        raise InputError(
            f"A sheet of {name} reaches to {last.decode()}{rows}, past the limit of "
            f"{limits.MAX_SHEET_CELLS:,} cells.",
            "Delete stray cells far from the table, or save it as CSV.",
        )
