"""Where a table starts in a text file or a sheet, and whether its first row is a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from curator.compute.graph.sample import Kind
from curator.data.readers.names import NO_VALUE, is_index, is_known, plain
from curator.data.readers.table import Row, column_names

_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_MOST_TITLE_ROWS = 30
_TRIPLES = ("s p o", "h r t", "e1 r e2", "e1 rel e2")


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
    if hints.wide:
        return _is_wide_header(first, below)
    if any(map(is_number, first[:2] if is_known(first[0]) else first)):
        return False
    if is_known(first[0]) and (len(first) == 1 or not any(first[0] == row[0] for row in below)):
        return True
    return not first[0] or _named_cells(first, hints) == len(first) or _stands_out(first, below)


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
