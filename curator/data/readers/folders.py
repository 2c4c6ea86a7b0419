"""A folder that holds the parts of one table, as Spark, Hadoop and `split` write them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from curator.data.readers import limits
from curator.data.readers.archives import NOT_DATA
from curator.data.readers.table import LINE, Table
from curator.errors import InputError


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


def parts_table(folder: Path, files: list[Path], open_part: Callable[[Path], Table]) -> Table:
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
        starts.clear()
        lines = 0
        for file in files:
            part = open_part(file)
            if sorted(part.columns) != sorted(first.columns) and (
                part.has_header or len(part.columns) != len(first.columns)
            ):
                raise _not_parts(folder, files[0], file)
            names = {} if part.has_header else dict(zip(part.columns, first.columns, strict=True))
            values, before = _keys(folder, file), lines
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
