"""Returned files of any format, read into replies in the order in which they were saved."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from curator.campaign.formats import CHOICES_TAB, FORMATS, export_format, label_studio
from curator.campaign.formats.interface import ExportFormat, Place, Reply, as_text
from curator.data.readers import LINE, read_table, read_text
from curator.data.readers.formats import read_message
from curator.errors import InputError
from curator.store.standing import as_copy
from curator.text import quoted

JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods")
EXPECTED = "Give files from `curator export`, filled in, or an export of Label Studio or Potato."
_ENDINGS = (".csv", ".tsv", ".txt", *WORKBOOK_ENDINGS, *JSON_ENDINGS)
# Files that were copied or unpacked together have times this close, which say nothing of their order.
_TOGETHER_SECONDS = 2
# `value` is ours. The others are for a column or a control that the curator has renamed.
_VALUE_NAMES = ("value", "answer", "rating", "vote", "score", "label", "choice")
_TIME_NAMES = ("answered_at", "updated_at")
_KNOWN_NAMES = (
    "task_id",
    "instance_id",
    "predicate",
    "decline",
    "action",
    "wording",
    "question",
    *_TIME_NAMES,
    *_VALUE_NAMES,
)
_OWN_NAMES = {"user", "item", "title", *_KNOWN_NAMES}
_OWN_ID = re.compile(r"[TL]\d\w*-\w+")
_NOT_SPACE = re.compile(r"\S")
Record = tuple[Place, Any]
TASK_ID = re.compile(r"\bT\d\w*-\w", re.IGNORECASE)
_HEADER = re.compile(r'"?(?<![a-z0-9_])task_id"?(?=([,;\t]))|(?<=([,;\t]))"?task_id\b', re.IGNORECASE)
_QUOTING = "> \u00a0\ufeff"


class ReturnedFile(NamedTuple):
    """One that is `nested` was found in a subfolder, where much else may lie."""

    path: Path
    nested: bool = False


@dataclass
class Returns:
    """The replies of each file, earliest file first, and the files and lines of text that held none."""

    replies: dict[Path, list[Reply]] = field(default_factory=dict)
    other_files: list[Path] = field(default_factory=list)
    other_lines: list[tuple[Place, str]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class _NoReplies(InputError):
    """The file is about something else."""


def read_replies(paths: Sequence[Path], encoding: str | None) -> Returns:
    files, others = returned_files(paths)
    returns, saved = Returns(other_files=others), datetime.min
    for path, nested in files:
        try:
            own = list(_file_replies(path, encoding, returns))
        except _NoReplies as error:
            if not nested:
                raise InputError(error.message, error.hint) from None
            returns.other_files.append(path)
        else:
            saved = max(saved, saved_at(path))  # So that ordering by it keeps the order of the files.
            returns.replies[path] = [reply._replace(saved=saved) for reply in own]
    return returns


def returned_files(paths: Sequence[Path]) -> tuple[list[ReturnedFile], list[Path]]:
    """The files to read, earliest first, and the other files in the folders."""
    files, others = [], []
    for path in paths:
        if not path.is_dir():
            files.append(ReturnedFile(path))
            continue
        inside = _visible_files(path)
        if not (readable := [file for file in inside if file.suffix.lower() in _ENDINGS]):
            raise InputError(f"The folder {path} holds no table and no JSON file.", EXPECTED)
        files += [ReturnedFile(file, file.parent != path) for file in _as_saved(readable)]
        others += [file for file in inside if file.suffix.lower() not in _ENDINGS]
    return _copies_in_order(list(dict.fromkeys(files))), others


def saved_at(path: Path) -> datetime:
    """In UTC. A sheet or a member of an archive has the time of its file."""
    seconds = next(place for place in (path, *path.parents) if place.exists()).stat().st_mtime
    return datetime.fromtimestamp(max(seconds, 0), UTC).replace(tzinfo=None)


def _copies_in_order(files: list[ReturnedFile]) -> list[ReturnedFile]:
    """Copies of one file swap places as needed, since a shell lists `answers (1).csv` first."""
    families = [(file.path.parent, as_copy(file.path.name)[0]) for file in files]
    waiting: dict[tuple[Path, str], list[ReturnedFile]] = {}
    for family, file in sorted(zip(families, files, strict=True), key=lambda f: as_copy(f[1].path.name)[1]):
        waiting.setdefault(family, []).append(file)
    return [waiting[family].pop(0) for family in families]


def _visible_files(folder: Path) -> list[Path]:
    # Office leaves lock files beside an open sheet, and macOS its own beside any file.
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file() and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    ]


def _as_saved(files: Iterable[Path]) -> list[Path]:
    timed = sorted((file.stat().st_mtime, file) for file in files)
    gaps = (later - earlier > _TOGETHER_SECONDS for (earlier, _), (later, _) in pairwise(timed))
    batches = dict(zip((file for _, file in timed), accumulate(gaps, initial=0), strict=True))
    return sorted(batches, key=lambda file: (batches[file], _naturally(file)))


def _naturally(file: Path) -> str:
    """So that `week-9` comes before `week-10`, and `ann` before `ann-corrected`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file.with_suffix("")))


def _file_replies(path: Path, encoding: str | None, returns: Returns) -> Iterator[Reply]:
    if path.suffix.lower() in (".html", ".htm"):
        raise InputError(f"{path} is the page, not its answers.", "Collect the file that Save answers makes.")
    if path.suffix.lower() in JSON_ENDINGS:
        records = _json_records(path, encoding)
    elif path.suffix.lower() in WORKBOOK_ENDINGS:
        records = _workbook_records(path, returns)
    else:
        records = _table_records(path, encoding, returns)
    for where, record in records:
        try:
            yield from _replies(where, record)
        except (AttributeError, TypeError, RecursionError) as error:
            raise _NoReplies(f"{where}: this is no task or annotation.", EXPECTED) from error


def _table_records(path: Path, encoding: str | None, returns: Returns) -> Iterator[Record]:
    text = ""
    with suppress(InputError):  # The reader of tables knows more formats, and names the cause.
        text, warnings = read_message(path, encoding)
        returns.warnings += warnings
    if plain := _plain_records(path, text):
        yield from plain
        return
    tables, around = pasted_tables(text)
    _pass_over_lines([(Place(path, number), line) for number, line in around], returns)
    for table in tables:
        content = io.StringIO("\n".join(table.lines))
        content.name = f"{path}, in the table that starts at line {table.first_line}"
        yield from _rows(Place(path, table.first_line - 1), _table(path, content, None))
    if not tables:
        yield from _rows(Place(path, 0), _table(path, path, encoding))


def _plain_records(path: Path, text: str) -> list[Record]:
    """Of a sheet that is still as Curator wrote it, else none. The full reader takes ten times as long."""
    if not text.startswith("task_id,"):
        return []
    reader, records, line = csv.reader(io.StringIO(text, newline=""), strict=True), [], 2
    with suppress(csv.Error):
        names = next(reader)
        for cells in reader if len(_OWN_NAMES.intersection(names)) == len(names) else ():
            if len(cells) != len(names) or not _OWN_ID.fullmatch(cells[0]):
                return []
            records.append((Place(path, line), dict(zip(names, map(str.strip, cells), strict=True))))
            line = reader.line_num + 1
        return records
    return []


def _workbook_records(path: Path, returns: Returns) -> Iterator[Record]:
    """From every tab that has tasks, since people make one for each helper, or put a cover first."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
    except (fastexcel.FastExcelError, OSError):  # The reader of tables names the cause.
        yield from _rows(Place(path, 0), _table(path, path, None))
        return
    tabs, unread = [tab for tab in book.sheet_names if tab != CHOICES_TAB] or book.sheet_names, {}
    for tab in tabs:
        start = Place(path, 0, f"tab {quoted(tab)}, line" if len(tabs) > 1 else "line")
        try:
            table = _table(path, path / tab, None)
        except InputError as error:
            unread[tab] = error
            continue
        # Sorting a sheet can put answers above its header.
        if (lines := table[LINE][0] - 1 if len(table) else None) != 1:
            top = book.load_sheet(
                tab, header_row=None, skip_rows=0, n_rows=lines, dtypes="string"
            ).to_polars()
            texts = (" ".join(filter(None, cells)) for cells in top.rows())
            filled = [(start._replace(number=line), text) for line, text in enumerate(texts, 1) if text]
            _pass_over_lines(filled[:-1], returns)
        yield from _rows(start, table)
    if len(unread) == len(tabs):
        raise next((error for error in unread.values() if isinstance(error, _NoReplies)), unread[tabs[0]])
    for tab, refusal in unread.items():
        cause = "It has no column task_id." if isinstance(refusal, _NoReplies) else refusal.message
        returns.warnings.append(f"Passed over the tab {quoted(tab)} of {path}. {cause}")


def _pass_over_lines(lines: Sequence[tuple[Place, str]], returns: Returns) -> None:
    if lost := next((where for where, line in lines if TASK_ID.match(line)), None):
        cause = f"{lost}: this looks like an answer, but no header lies above it."
        raise InputError(cause, "Put the line `task_id,value` first.")
    returns.other_lines += lines


def _table(path: Path, content: object, encoding: str | None) -> pl.DataFrame:
    table = read_table(content, expect=_KNOWN_NAMES, header=True, encoding=encoding)
    if not {"task_id", "instance_id"} & {*table.columns}:
        raise _NoReplies(f"{path} has no column task_id, by which answers are matched.", EXPECTED)
    return table


def _rows(start: Place, table: pl.DataFrame) -> Iterator[Record]:
    return ((start._replace(number=start.number + row.pop(LINE)), row) for row in table.iter_rows(named=True))


def _json_records(path: Path, encoding: str | None) -> Iterator[Record]:
    """From one array, or from one value after another."""
    text, decoder = read_text(path, encoding), json.JSONDecoder(parse_float=str)  # 1.10 is not 1.1
    start, end, line = 0, 0, 1
    while found := _NOT_SPACE.search(text, end):
        start, line = found.start(), line + text.count("\n", start, found.start())
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path} is not JSON: {error}.", "Mend that place, or check that the file is whole."
            ) from error
        if isinstance(value, list):
            yield from ((Place(path, number, "record"), entry) for number, entry in enumerate(value, 1))
        else:
            yield Place(path, line), value


def _replies(where: Place, record: Mapping[str, Any]) -> Iterator[Reply]:
    for format in _formats():
        if format.read and (replies := format.read(where, record)):
            return replies
    if "task_id" not in record:
        raise _NoReplies(f"{where}: there is no task_id, by which answers are matched.", EXPECTED)
    return _flat_replies(where, record)


@cache
def _formats() -> list[ExportFormat]:
    return [export_format(name) for name in FORMATS]


def _flat_replies(where: Place, record: Mapping[str, Any]) -> Iterator[Reply]:
    """Our own rows, and Label Studio's flat exports, whose CSV holds JSON inside its cells."""
    name = next((name for name in _VALUE_NAMES if name in record), None)
    if name is None and not record.keys() & {"annotation_id", "question", "text", "predicate"}:
        raise InputError(f"{where}: there is no column `value` for the answer.", "Give its column that name.")
    read = _unpacked if "annotation_id" in record else label_studio.control_answers
    value, predicate, decline = (read(record.get(key or "")) for key in (name, "predicate", "decline"))
    task_id, action = as_text(record["task_id"]), as_text(record.get("action")).casefold()
    time = next((as_text(record[name]) for name in _TIME_NAMES if record.get(name)), "")
    wording = as_text(record.get("wording") or record.get("question"))
    # Sheets that were joined one below another repeat their header, byte-order mark and all.
    for text in (value or [""]) if re.sub(r"[\W_]", "", task_id).casefold() != "taskid" else []:
        yield Reply(where, task_id, text, "".join(predicate[:1]), bool(decline), time, action, wording)


def _unpacked(cell: Any) -> list[str]:
    if isinstance(cell, str) and cell.startswith(('[{"', '{"')):
        with suppress(ValueError):
            cell = json.loads(cell)
    return label_studio.control_answers(cell)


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
