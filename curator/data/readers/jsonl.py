"""JSON Lines, an array of objects, or nested objects. Numbers keep the digits that they were written with."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from curator.data.readers.names import is_known
from curator.data.readers.table import LINE, InputTable, column_names
from curator.data.readers.text import Text
from curator.errors import InputError

_OF_LINES = (".jsonl", ".ndjson")
SUFFIXES = (*_OF_LINES, ".json")
_BATCH_ROWS = 50_000
_NESTED = rb'\{\s*"[^"]*"\s*:\s*[{\[]'
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)

Record = tuple[int, dict[str, Any]]


def json_table(text: Text) -> InputTable:
    """The columns are the keys of the first 50,000 objects."""
    is_array = text.opening().startswith(b"[")
    may_nest = text.file.suffix not in _OF_LINES and re.match(_NESTED, text.opening())
    nested = _nested_records(text) if may_nest else []

    def read() -> Iterator[Record]:
        if nested:
            return enumerate(nested, start=1)
        return _array_records(text) if is_array else _line_records(text)

    keys = list({key: None for _, record in islice(read(), _BATCH_ROWS) for key in record})
    if not keys:
        raise InputError(f"{text.file.name} is empty.", "Check that it was saved.")
    columns = column_names(keys, text.file.name)

    def batches() -> Iterator[pl.DataFrame]:
        records = read()
        while batch := list(islice(records, max(100, min(_BATCH_ROWS, 1_000_000 // max(len(keys), 1))))):
            try:
                cells = {
                    column: pl.Series([_cell(record.get(key)) for _, record in batch], dtype=pl.String)
                    for column, key in zip(columns, keys, strict=True)
                }
            except UnicodeError as error:
                raise InputError(f"{text.file.name} holds half of a \\u pair.", "Save it again.") from error
            yield pl.DataFrame(cells | {LINE: pl.Series([line for line, _ in batch])})

    form, unit = ("JSON", "record") if is_array or nested else ("JSON Lines", "line")
    return InputTable(text.file.name, columns, True, batches, form, unit, warnings=text.warnings)


def _line_records(text: Text) -> Iterator[Record]:
    for first, block in text.blocks():
        for line, content in enumerate(block.decode().split("\n"), start=first):
            if content.strip():
                yield line, _object(_parsed(content, text, line), f"{text.file.name}, line {line}")


def _array_records(text: Text) -> Iterator[Record]:
    for place, record in enumerate(_parsed(text.whole(), text, 1), start=1):
        yield place, _object(record, f"{text.file.name}, record {place}")


def _nested_records(text: Text) -> list[dict[str, Any]]:
    """The cells of one object such as {user: {item: score}} or {user: [items]}. Else empty."""
    try:
        rows = _DECODER.decode(text.whole())
    except (json.JSONDecodeError, RecursionError):
        return []
    if not any(map(is_known, rows)) and all(map(_is_flat_list, rows.values())):
        return [
            {"user": user, "item": item, "rank": str(rank)}
            for user, items in rows.items()
            for rank, item in enumerate(items, start=1)
        ]
    if not all(isinstance(row, dict) for row in rows.values()):
        return []
    # pandas saves a frame that way too, as {column: {row number: cell}}.
    if len({tuple(row) for row in rows.values()}) == 1 and sum(map(is_known, rows)) >= 2:
        return [{column: rows[column][row] for column in rows} for row in next(iter(rows.values()))]
    return [
        {"user": user, "item": item, "score": cell}
        for user, row in rows.items()
        for item, cell in row.items()
    ]


def _is_flat_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(part, str) for part in value)


def _parsed(content: str, text: Text, line: int) -> Any:
    try:
        return _DECODER.decode(content)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{text.file.name}, line {line + error.lineno - 1}: it is not JSON ({error.msg}).",
            "Give one object a line, or one array of objects.",
        ) from error
    except RecursionError as error:
        raise InputError(f"{text.file.name}, line {line}: it is nested too deeply.", "Flatten it.") from error


def _object(record: Any, place: str) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise InputError(f"{place}: it is not a JSON object.", 'Write it like {"user": "a", "item": "x"}.')
    return record


def _cell(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return "|".join(value) if _is_flat_list(value) else json.dumps(value, ensure_ascii=False)
