"""Finding the table of answers in a message that was pasted whole, with its greeting, quoting and fences."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

TASK_ID = re.compile(r"\bT\d\w*-\w", re.IGNORECASE)
_HEADER = re.compile(r'"?(?<![a-z0-9_])task_id"?(?=([,;\t]))|(?<=([,;\t]))"?task_id\b', re.IGNORECASE)
_QUOTING = "> \u00a0\ufeff"


@dataclass
class PastedTable:
    """Its lines from the header on. One that is no row is left blank, so that the rest keep their numbers."""

    first_line: int
    separator: str
    lines: list[str] = field(default_factory=list)

    def is_row(self, record: Sequence[str]) -> bool:
        """Lines without a task's id are a row only if they have the shape of one."""
        text = "\n".join(record)
        if TASK_ID.search(text) or text.startswith((self.separator, '""')):
            return True
        return text.count('"') % 2 == 0 and len(self._cells(record)) == len(self._cells(self.lines[:1]))

    def record_at(self, first: str, lines: Sequence[str], start: int) -> list[str]:
        """A line, with those that a quoted cell carries it on to."""
        if first.count('"') % 2:
            following = (lines[place] for place in range(start + 1, len(lines)))
            reader = csv.reader(chain([first], following), delimiter=self.separator, strict=True)
            with suppress(csv.Error):
                next(reader)
                return [first, *lines[start + 1 : start + reader.line_num]]
        return [first]

    def _cells(self, record: Sequence[str]) -> list[str]:
        with suppress(csv.Error):
            return next(csv.reader(record, delimiter=self.separator), [])
        return []


def _text_before(line: str) -> str:
    """What stands before `task_id` on a header's line, unless it is other columns."""
    found = re.search(r'"?task_id"?([,;\t] *)', line, re.IGNORECASE)
    before = line[: found.start()] if found else ""
    is_columns = found and before.endswith((found[1], found[1].strip(" ")))
    return "" if is_columns or not before.strip(' "') else before


def pasted_tables(text: str) -> tuple[list[PastedTable], list[tuple[int, str]]]:
    """The tables, and the numbered lines around them. A file that is one plain table gives neither."""
    tables: list[PastedTable] = []
    lines, around, place, is_quoted = re.split(r"\r*\n|\r", text), [], 0, False
    while place < len(lines):
        line = lines[place].lstrip(_QUOTING)
        is_quoted |= line != lines[place]
        record = tables[-1].record_at(line, lines, place) if tables else [line]
        if len(record) == 1 and not TASK_ID.search(line) and (header := _HEADER.search(line)):
            tables.append(PastedTable(place + 1, header[1] or header[2]))
            if before := _text_before(line):
                around.append((place + 1, before))
                record = [line.removeprefix(before)]
        elif not (tables and tables[-1].is_row(record)):
            if line.strip(' \t,;"\x1a') and not line.lower().startswith(("sep=", '"sep=')):
                around.append((place + 1, line))
            record = [""]
        if tables:
            tables[-1].lines += record
        place += len(record)
    return (tables, around) if tables and (around or is_quoted or len(tables) > 1) else ([], [])
