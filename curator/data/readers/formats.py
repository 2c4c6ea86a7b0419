"""Choosing the reader for a file, a frame or a folder of parts."""

import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from curator.data.readers import graphs, jsonl, limits, sheets
from curator.data.readers.archives import NOT_DATA, File, locate
from curator.data.readers.delimited import delimited_table
from curator.data.readers.headers import HeaderHints
from curator.data.readers.names import plain
from curator.data.readers.separators import given_separator
from curator.data.readers.table import LINE, InputTable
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
) -> InputTable:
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
        from curator.data.readers.typed import query_table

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


def _text_table(text: Text, hints: HeaderHints, separator: str | None, spaces: bool) -> InputTable:
    opening, suffix = text.opening(), text.file.suffix
    if suffix in jsonl.SUFFIXES or re.match(rb'(\[\s*)?\{\s*"[^"]*"\s*:', opening):
        return jsonl.json_table(text)
    if suffix == ".mtx" or re.match(graphs.MATRIX_SIGNATURE, opening):
        return graphs.matrix_table(text, hints.kind == "undirected")
    if suffix in graphs.RDF_SUFFIXES or re.match(graphs.RDF_SIGNATURE, opening):
        return graphs.triples_table(text)
    if re.match(graphs.EDGES_SIGNATURE, opening):
        return graphs.edge_table(text)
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


def data_files(folder: Path) -> list[Path]:
    """Its files at any depth, less the empty, the hidden, markers such as _SUCCESS, and notes."""
    found = list(islice(folder.rglob("*"), limits.MAX_PARTS + 1))
    if len(found) > limits.MAX_PARTS:
        raise InputError(
            f"{folder} holds over {limits.MAX_PARTS:,} files, the limit.", "Name a folder in it."
        )
    return sorted(
        path
        for path in found
        if not any(name.startswith((".", "_", "~$")) for name in path.relative_to(folder).parts)
        and not (path.name.lower().startswith(NOT_DATA) or path.suffix.lower() == ".md")
        and path.is_file()
        and path.stat().st_size
    )


def parts_table(folder: Path, files: list[Path], open_part: Callable[[Path], InputTable]) -> InputTable:
    """A later part may repeat the header or not. A folder named `key=value` gives its files a column."""
    if not files:
        raise InputError(f"The folder {folder} holds no data files.", "Check that it is the right one.")
    for other in files:
        if other.suffix != files[0].suffix and not other.suffix[1:].isdecimal():
            raise _not_parts(folder, files[0], other)
    first = open_part(files[0])
    keys = [key for key in _keys(folder, files[0]) if key not in first.columns]
    starts: list[tuple[int, str]] = []
    warnings = list(first.warnings)

    def batches() -> Iterator[pl.DataFrame]:
        lines = 0
        for place, file in enumerate(files):
            part = open_part(file)
            if sorted(part.columns) != sorted(first.columns) and (
                part.has_header or len(part.columns) != len(first.columns)
            ):
                raise _not_parts(folder, files[0], file)
            names = {} if part.has_header else dict(zip(part.columns, first.columns, strict=True))
            values, before = _keys(folder, file), lines
            if len(starts) == place:
                starts.append((before, part.name))
            for batch in part.batches():
                named = batch.rename(names).with_columns(pl.col(LINE) + before)
                lines = named[LINE][-1]
                added = [pl.lit(values.get(key), pl.String).alias(key) for key in keys]
                yield named.with_columns(added).select(*first.columns, *keys, LINE)
            warnings.extend(warning for warning in part.warnings if warning not in warnings)

    form = f"{first.form}, in {len(files):,} files" if len(files) > 1 else first.form
    columns = [*first.columns, *keys]
    return replace(
        first, name=str(folder), columns=columns, batches=batches, form=form, warnings=warnings, parts=starts
    )


def _keys(folder: Path, file: Path) -> dict[str, str]:
    pairs = (name.partition("=") for name in file.relative_to(folder).parts[:-1])
    return {key: unquote(value) for key, equals, value in pairs if equals and not key.isdecimal()}


def _not_parts(folder: Path, one: Path, other: Path) -> InputError:
    return InputError(
        f"The folder {folder} is not one table: {one.relative_to(folder)} and {other.relative_to(folder)} "
        "differ in their format or their columns.",
        "Name the file that you mean.",
    )
