"""Where a table starts and ends: its header, and the titles, counts and totals around its rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from curator.compute.graph.sample import Kind
from curator.data.readers.names import (
    CLASSES,
    NO_VALUE,
    USER_NOUNS,
    is_index,
    is_known,
    is_numbered_person,
    plain,
    stem,
)
from curator.data.readers.table import LINE, InputTable, Row, column_names
from curator.errors import InputError
from curator.text import quoted

_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_MOST_TITLE_ROWS = 30
_TRIPLES = ("s p o", "h r t", "e1 r e2", "e1 rel e2")
_TOTAL = re.compile(
    r"(?i)((grand |sub-?)?totals?|totale?|totaal|total général|sum|summe|gesamt(ergebnis)?|average|avg|mean"
    r"|итого|всего|合计|总计|合計)( ?\(.*\))?:?"
)


@dataclass(frozen=True)
class HeaderHints:
    """What the caller knows: whether there is a header, names that it would hold, and the layout."""

    header: bool | None = None
    names: Sequence[str] = ()
    wide: bool = False
    kind: Kind | None = None
    widths: Sequence[int] = ()  # of the table, as --names counts it


@dataclass(frozen=True)
class Start:
    columns: list[str]
    has_header: bool
    line: int  # of the header, or with none of the first row
    title_lines: int


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def find_start(rows: Sequence[Row], hints: HeaderHints, name: str) -> Start:
    """`rows` are the first rows that are not blank."""
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in rows]
    top = _first_table_row(rows, hints)
    (line, first), below = rows[top], [cells for _, cells in rows[top + 1 :]]
    if _is_header(first, below, hints) if hints.header is None else hints.header:
        return Start(column_names(_header_cells(first, below), name), True, line, top)
    width = max(map(_used_width, (first, *below[:1])))
    width = max(width, min(len(first), max(map(_used_width, (first, *below)))))
    return Start(column_names([str(place + 1) for place in range(width)], name), False, line, top)


def _used_width(cells: Sequence[str]) -> int:
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1]), 0)


def _header_cells(first: list[str], below: list[list[str]]) -> list[str]:
    cells = [re.sub(r"^[#%]\s*(?=\w)", "", first[0]), *first[1:]]
    cells = [cell for cell in cells if cell not in ("#", "%")] if len(cells) > _usual_width(below) else cells
    if len(below) > 1 and all(_used_width(row) == len(cells) + 1 for row in below) and _counts_up(below):
        return ["", *cells]  # R leaves its row numbers without a heading.
    widest = max(map(_used_width, (cells, *below)))
    return cells[:widest]


def _counts_up(rows: list[list[str]]) -> bool:
    return [row[0] for row in rows] == [str(number + 1) for number in range(len(rows))]


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    widths = Counter(map(len, reversed(rows)))
    return widths.most_common(1)[0][0] if widths else 0


def _named_cells(cells: Sequence[str], hints: HeaderHints) -> int:
    wanted = {plain(name) for name in hints.names}
    return sum(
        is_known(cell) or plain(cell) in wanted for cell in cells[:100] if cell and not is_number(cell)
    )


def _first_table_row(rows: Sequence[Row], hints: HeaderHints) -> int:
    """Titles, comments, a count of the rows and a `sep=` line come before it."""
    cells = [row for _, row in rows]
    width, filled = _usual_width(cells), _usual_width([list(filter(None, row)) for row in cells])
    for place, row in enumerate(cells[:_MOST_TITLE_ROWS]):
        fits = width <= len(row) <= width + 1 or not _is_comment(row, width)
        widest = all(
            _used_width(above) < _used_width(row) or _is_comment(above, 0) for above in cells[:place]
        )
        if hints.header is not False and fits and widest and _is_plain_header(row, hints):
            return place
    for place, row in enumerate(cells):
        alone = _used_width(row) == 1 and width > 1 and (filled > 1 or hints.wide)
        is_title = (alone or len(row) < width - 1) and not any(map(is_number, row))
        is_count = alone and len(row) == 1 and row[0].isdecimal()
        if not (is_title or is_count or _is_comment(row, width) or row[0].lower().startswith("sep=")):
            return place
    return len(cells) - 1


def _is_comment(cells: Sequence[str], width: int) -> bool:
    """`#u2,#rivers,2` is a row of data, and `# made in May` is not."""
    if not cells[0].startswith(("#", "%")):
        return False
    return len(cells) != width or (re.match(r"[#%]+(\s|$)", cells[0]) is not None and cells[0] != "#")


def _is_plain_header(cells: Sequence[str], hints: HeaderHints) -> bool:
    named = _named_cells(cells, hints)
    return named >= 2 and (hints.wide or named > 2 or not any(map(is_number, cells)))


def _is_header(first: list[str], below: list[list[str]], hints: HeaderHints) -> bool:
    if _is_plain_header(first, hints) or first == ["", *map(str, range(len(first) - 1))]:
        return True
    if " ".join(first).lower() in _TRIPLES or "ResponseId" in first:
        return True
    people = [sum(map(is_numbered_person, row[:100])) for row in (first, *below)]
    if people[0] > 1 and below and not any(people[1:]):
        return True
    if hints.wide:
        return _is_wide_header(first, below)
    if any(map(is_number, first[:2] if is_known(first[0]) else first)):
        return False
    if is_known(first[0]) and (len(first) == 1 or not any(first[0] == row[0] for row in below)):
        return True
    if hints.kind and len(first) > 2 and _names_a_role(first, below):
        return True
    return not first[0] or _named_cells(first, hints) == len(first) or _stands_out(first, below)


def _names_a_role(first: list[str], below: list[list[str]]) -> bool:
    """Whether a row of words has one for people or answers, and none of them comes again in its column."""
    is_alone = not any(cell == own for row in below for cell, own in zip(row, first, strict=False))
    is_wordy = not any(character.isdigit() for character in "".join(first))
    return (
        is_alone
        and is_wordy
        and any(stem(cell) in (*USER_NOUNS, "value", "rating", *CLASSES) for cell in first)
    )


def _stands_out(first: list[str], below: list[list[str]]) -> bool:
    """Whether words head a column of numbers, or no heading has a digit and a whole column below does."""
    wordy = not any(character.isdigit() for character in "".join(first))
    for place, heading in enumerate(first):
        column = [row[place] for row in below if place < len(row) and row[place].lower() not in NO_VALUE]
        if not column or heading.lower() in NO_VALUE:
            continue
        letters, digits = sum(map(str.isalpha, heading)), sum(map(str.isdigit, heading))
        if (
            heading[0].isalpha()
            and letters >= digits
            and len(first) > 1
            and sum(map(is_number, column)) >= 0.9 * len(column)
        ):
            return True
        if wordy and len(column) > 2 and len(first) > 1 and all(re.search(r"\d", cell) for cell in column):
            return True
    return False


def _is_wide_header(first: list[str], below: list[list[str]]) -> bool:
    items = first[1:]
    if is_known(first[0]) or (is_index(first[0]) and all(items) and len(set(items)) == len(items)):
        return True
    if all(cell.isdecimal() for cell in first) and len(first) > 2:
        numbers = [int(cell) for cell in first]
        return numbers[0] <= 1 and all(later == earlier + 1 for earlier, later in pairwise(numbers))
    seen = {cell for row in below for cell in row[1:]}
    return any(not (is_number(cell) or cell.lower() in NO_VALUE or cell in seen) for cell in items)


def is_total(id: str | None) -> bool:
    return _TOTAL.fullmatch((id or "").strip()) is not None


def stray_row(table: InputTable, line: int, cells: Iterable[str | None]) -> InputError | None:
    """The error for a row that is a code fence, or a total: such a word, and else only numbers and blanks."""
    words = [cell.strip() for cell in cells if cell and cell.strip() and not is_number(cell)]
    if len(words) == 1 and words[0].startswith(("```", "~~~")):
        return table.bad_row(line, "it is a code fence, and no part of the table", "Delete that line.")
    if len(words) == 1 and is_total(words[0]):
        return table.bad_row(line, f"it is a total row, named {quoted(words[0])}", "Delete that row.")
    return None


def row_without(table: InputTable, line: int, what: str, cells: Iterable[str | None]) -> InputError:
    hint = "Fill it in. If it is a total row, a second header row or a note, delete it."
    return stray_row(table, line, cells) or table.bad_row(line, f"it has no {what}", hint)


def check_last_row(table: InputTable, observations: pl.DataFrame) -> None:
    """A total with no blank among its ids would pass for one more user."""
    user, item, line = observations.select("user", "item", LINE).row(-1)
    if (is_total(str(user)) or is_total(str(item))) and (error := stray_row(table, line, table.row_at(line))):
        raise error


def check_first_row(table: InputTable, rows: int) -> None:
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
