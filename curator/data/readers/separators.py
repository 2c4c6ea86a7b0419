"""Splitting lines into cells, and finding the separator that does it."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from curator.data.readers import limits
from curator.data.readers.names import is_known
from curator.data.readers.table import Row
from curator.errors import InputError
from curator.text import quoted

# One column: no line is split.
NONE = "\x1f"
ALIGNED = "\t\t"  # One or more tabs.
NAMES = {"\t": "tabs", "::": "double colons", ";": "semicolons", ",": "commas", "|": "pipes", " ": "spaces"}
_SPELLINGS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))


def given_separator(text: str) -> str:
    separator = _SPELLINGS.get(text.lower(), text)
    if separator != "::" and not (len(separator.encode()) == 1 and separator not in '"\r\n'):
        raise InputError(
            f"--separator is {quoted(text)}.", "Give one ASCII character, `::`, `tab` or `space`."
        )
    return separator


def described(separator: str) -> str:
    if separator == NONE:
        return "text in one column"
    if separator == ALIGNED:
        return "text lined up with tabs"
    return f"text separated by {NAMES.get(separator, repr(separator))}"


def split_rows(
    lines: Iterable[str],
    separator: str,
    first_line: int = 1,
    most: int | None = None,
    on_stray_quote: Callable[[], object] = bool,
) -> Iterator[Row]:
    """Each record with its first line. Raises `csv.Error` with that line when a quote never closes.

    Given `most`, the last of so many cells takes the rest of its line.
    """
    if separator == "::":
        lines, separator = (line.replace("::", NONE) for line in lines), NONE
    elif separator == ALIGNED:
        lines, separator = (re.sub(r"\t( *\t)+", "\t", line) for line in lines), "\t"
    elif separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    ended, taken = False, []

    def watched() -> Iterator[str]:
        nonlocal ended
        for text in lines:
            taken.append(text)
            yield text
        ended = True

    line = first_line
    with suppress(csv.Error):
        for cells in csv.reader(watched(), delimiter=separator, skipinitialspace=True):
            if (len(taken) > 1 or ended) and (rows := _swallowed_rows(taken, separator, len(cells), ended)):
                on_stray_quote()
                yield from enumerate(rows, start=line)
            elif ended:
                break
            elif most and len(cells) > most:
                rest = next(csv.reader(taken, delimiter=separator))[most - 1 :]
                yield line, [*cells[: most - 1], separator.join(rest).strip(separator).replace(NONE, "::")]
            else:
                yield line, cells
            line += len(taken)
            taken.clear()
    if taken:
        raise csv.Error(line)


def _swallowed_rows(lines: list[str], separator: str, width: int, unclosed: bool) -> list[list[str]]:
    """The lines of one quoted record as rows, if each is a whole row: then its quote was only a character."""
    if separator in (" ", NONE) or (unclosed and separator != "\t"):
        return []
    rows = []
    for line in lines:
        try:
            rows.append(next(csv.reader([line], delimiter=separator, strict=True)))
        except csv.Error:
            rows.append(line.rstrip("\n").split(separator))
    filled = [cells for cells in rows if cells]
    if not unclosed and max(map(len, rows)) < width:  # as the two halves of a row with a line break in a cell
        return []
    # Tabs are seldom in a text, so those rows may lack their last cell. After a comma in prose comes a space.
    least = max(2, width - (separator == "\t"))
    whole = [len(cells) >= least and bool(cells[0] and cells[1][:1].strip()) for cells in filled]
    return rows if (len(filled) > 1 or unclosed) and sum(whole) >= 0.9 * len(filled) > 0 else []


def is_aligned(rows: Sequence[Row]) -> bool:
    """Whether extra tabs only line the columns up: rows fill as many cells, but not the same ones."""
    filled = [tuple(bool(cell.strip()) for cell in cells) for _, cells in rows if len(cells) > 1]
    most = max(map(sum, filled), default=0)
    full = [row for row in filled if sum(row) == most]
    return len(set(full)) > 1 and len(full) >= 0.7 * len(filled) and all(row[0] and row[-1] for row in full)


def sample_rows(lines: Sequence[str], separator: str) -> list[Row]:
    """The rows that are not blank, as far as a cut-off sample of lines can be read."""
    rows = []
    with suppress(csv.Error):
        for line, cells in split_rows(lines, separator):
            if any(cell.strip() for cell in cells):
                rows.append((line, cells))
    return rows


def find_separator(lines: Sequence[str], spaces: bool = True) -> str:
    """The separator that Excel's `sep=` line names, else the one that splits the lines most evenly.

    `csv.Sniffer` and DuckDB's sniffer both fail on `::`, on titles above a table, and on uneven rows.
    """
    if declared := re.fullmatch(r'"?sep=(.)"?\W*', lines[0].rstrip("\r\n"), re.IGNORECASE):
        return given_separator(declared[1])
    body = [line for line in lines if not line.startswith(("# ", "% "))] or lines
    scores = {separator: _evenness(body, separator) for separator in NAMES if separator != " "}
    best = max(scores, key=scores.__getitem__)
    named, share, _ = scores[best]
    if named or share >= 0.5 or (spaces and all(best in line for line in body if line.strip())):
        return best
    # A title or notes may outnumber a short table's rows, but a name with one comma makes no column.
    if spaces and sum(len(line.split()) > 1 for line in body) * 2 > len(body) and share < 0.25:
        return " "
    return best if share >= 0.25 and spaces else NONE


def _evenness(lines: Sequence[str], separator: str) -> tuple[bool, float, float]:
    rows = sample_rows(lines, separator) if any(separator in line for line in lines) else []
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    if not widths:
        return False, 0, 0
    width, agreeing = widths.most_common(1)[0]
    named = any(sum(map(is_known, cells[:50])) >= 2 for _, cells in rows[:20])
    if separator == "\t":  # Tabs are seldom inside a cell, so uneven rows do not speak against them.
        return named, widths.total() / len(rows), float("inf")
    return named, agreeing / len(rows), width
