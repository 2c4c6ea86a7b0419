"""Choosing the reader for a file or a frame."""

import io
import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from curator.data.readers import edge_lists, jsonl, matrix_market, sheets, triples
from curator.data.readers.archives import File, locate
from curator.data.readers.delimited import delimited_table
from curator.data.readers.folders import data_files, parts_table
from curator.data.readers.headers import HeaderHints
from curator.data.readers.names import plain
from curator.data.readers.separators import given_separator
from curator.data.readers.table import Table
from curator.data.readers.text import Text
from curator.data.readers.typed import frame_table, parquet_table
from curator.errors import InputError

_SIGNATURES = {
    "SQLite": rb"SQLite format 3\0",
    "DuckDB": rb"(?s).{8}DUCK..\0\0",
    "Parquet": rb"PAR1[\0-\x1f]",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
}


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def format_of(file: File) -> str:
    """By content where the format has a signature, since files are often misnamed."""
    start = next(file.chunks(64), b"")
    for name, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return name
    return "Parquet" if file.suffix == ".parquet" else "text"


def open_table(
    data: Any,
    hints: HeaderHints,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    query: str | None = None,
    spaces: bool = True,
) -> Table:
    """`spaces` says whether spaces may separate cells, which in a list of names they do not."""
    if isinstance(data, io.StringIO):
        pasted = File(
            Path(getattr(data, "name", "the text")), content=data.getvalue().encode(errors="replace")
        )
        return _text_table(Text(pasted, "utf-8"), hints, separator, spaces)
    if not is_path(data):
        return frame_table(data)
    file = locate(data)
    if file.path.is_dir() and query is None:
        files = data_files(file.path)
        if parquet := [part for part in files if part.suffix.lower() in (".parquet", ".pq")]:
            return parquet_table(file, parquet)
        open_part = partial(open_table, hints=hints, encoding=encoding, separator=separator, spaces=spaces)
        return parts_table(file.path, files, open_part)
    kind = "folder" if file.path.is_dir() else format_of(file)
    if kind in ("SQLite", "DuckDB") and not file.is_packed:
        from curator.data.readers.queries import query_table

        return query_table(file, kind, query)
    if query is not None:
        raise InputError(
            f"{file.name} is not a DuckDB or SQLite file, so --query cannot run on it.", "Leave it out."
        )
    if kind == "workbook":
        return sheets.sheet_table(file, hints)
    if file.member and not file.is_archived:
        raise InputError(f"There is no file {file.name}.", f"{file.path} is not an archive or a workbook.")
    if kind == "Parquet":
        return parquet_table(file)
    return _text_table(Text(file, encoding), hints, separator, spaces)


def _text_table(text: Text, hints: HeaderHints, separator: str | None, spaces: bool) -> Table:
    opening, suffix = text.opening(), text.file.suffix
    if suffix in jsonl.SUFFIXES or re.match(rb'(\[\s*)?\{\s*"[^"]*"\s*:', opening):
        return jsonl.json_table(text)
    if suffix == ".mtx" or re.match(matrix_market.SIGNATURE, opening):
        return matrix_market.matrix_table(text, hints.kind == "undirected")
    if suffix in triples.SUFFIXES or re.match(triples.SIGNATURE, opening):
        return triples.triples_table(text)
    if re.match(edge_lists.SIGNATURE, opening):
        return edge_lists.edge_table(text)
    return delimited_table(text, hints, separator and given_separator(separator), spaces)


def read_table(
    data: Any, *, expect: Sequence[str] = (), header: bool | None = None, encoding: str | None = None
) -> pl.DataFrame:
    """Any table, from a path, a StringIO or a frame, as trimmed text with null for a blank, and then LINE.

    `expect` lists names that the header may hold: they help to find it, and a column that differs from one
    only in letter case or punctuation is given that spelling. With no header the columns are "1", "2", ...
    """
    table = open_table(data, HeaderHints(header, expect), encoding=encoding)
    spellings = {plain(name): name for name in expect if name not in table.columns}
    renamed = {column: spellings.pop(plain(column)) for column in table.columns if plain(column) in spellings}
    return table.whole().rename(renamed)


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """A file's text, decoded and unpacked."""
    return Text(locate(path), encoding).whole()


def read_message(path: str | Path, encoding: str | None = None) -> tuple[str, list[str]]:
    """Like `read_text`, but with whatever lies around a code fence, and the warnings of its reading."""
    text = Text(locate(path), encoding)
    return text.whole(unfence=False), text.warnings
