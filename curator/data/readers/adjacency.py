"""The adjacency layout: each line is a user followed by that user's items."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from curator.data.readers import separators
from curator.data.readers.archives import locate
from curator.data.readers.delimited import first_lines
from curator.data.readers.layouts import Batch, Layout
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import LINE, Table
from curator.data.readers.text import Text
from curator.errors import InputError


def adjacency_layout(path: str, options: ImportOptions) -> Layout:
    for role in ("user", "item", "value", "time", "predicate", "skip_columns"):
        if getattr(options, role) not in (None, ()):
            flag = role.replace("_", "-")
            raise InputError(f"--{flag} has no meaning in an adjacency list.", "Leave it out.")
    text = Text(locate(path), options.encoding)
    separator = separators.given_separator(options.separator) if options.separator else _list_separator(text)
    form = separators.described(separator)
    table = Table(text.file.name, ["1", "2"], False, lambda: _lists(text, separator, options.header), form)
    batches = (
        Batch(
            batch.select(LINE, user="1", item="2")
            .explode("item")
            .filter(pl.col("item").str.strip_chars() != ""),
            batch["1"],
        )
        for batch in table.batches()
    )
    return Layout("adjacency", replace(table, warnings=text.warnings), batches, {})


def _list_separator(text: Text) -> str:
    lines = [line for line in first_lines(text) if not line.startswith(("#", "%"))]
    used = (
        mark for mark in ("::", ";", ",", "\t", "|") if sum(mark in line for line in lines) * 3 > len(lines)
    )
    separator = next(used, " ")
    # `user<TAB>item item item`
    return " " if separator == "\t" and all(line.count("\t") <= 1 for line in lines) else separator


def _lists(text: Text, separator: str, header: bool | None) -> Iterator[pl.DataFrame]:
    started, skip = False, bool(header)
    for line, block in text.blocks():
        lines = pl.DataFrame({"text": block.decode().split("\n")}).with_row_index(LINE, line)
        lines = lines.with_columns(pl.col("text").str.strip_chars(), pl.col(LINE).cast(pl.Int64))
        lines = lines.filter(pl.col("text").str.strip_chars(separator) != "")
        if not started:
            lines = lines.filter((~pl.col("text").str.contains("^[#%]")).cum_max()).slice(skip)
            started = lines.height > 0
        content = pl.col("text")
        cells = content.str.extract_all(r"\S+") if separator == " " else content.str.split(separator)
        cells = cells.list.eval(pl.element().str.strip_chars('"'))
        yield lines.select(cells.list.first().alias("1"), cells.list.slice(1).alias("2"), LINE)
