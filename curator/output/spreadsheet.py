"""The one writer of tables for people, in which no text can run as a formula.

`plan --out` and `dump` are for programs. They write text verbatim, and do not come through here.
"""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from curator.errors import InputError
from curator.files import written_whole

ENDINGS = (".csv", ".tsv", ".jsonl", ".parquet")
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
# These start like a formula, yet a spreadsheet shows them as they are: -1, and labels such as + and --.
_HARMLESS = r"^(-\d+(\.\d+)?|[+-]+)$"

# A table too large for memory comes in parts, at least one.
Rows = pl.DataFrame | Iterable[pl.DataFrame]


def table_ending(path: Path) -> str:
    """The ending that names the format. Ask before long work, so that a bad name is refused at once."""
    if path.suffix.lower() not in ENDINGS:
        raise InputError(
            f"Cannot tell a format from the name {path}.", f"End it in one of: {', '.join(ENDINGS)}."
        )
    return path.suffix.lower()


def write_table(path: str | Path, table: Rows, *, private: bool = False) -> None:
    """Write the file whole or not at all, as its ending says, or else as CSV. `private` is for secrets."""
    with written_whole(path) as draft:
        if private:
            draft.touch(0o600)
        write_draft(draft, table, draft.suffix.lower())


def write_draft(draft: Path, table: Rows, ending: str = ".csv") -> None:
    """For a caller that puts several files into place together."""
    parts = iter([table] if isinstance(table, pl.DataFrame) else table)
    if ending == ".parquet":
        import pyarrow.parquet as pq

        first = next(parts).to_arrow()
        with pq.ParquetWriter(draft, first.schema) as parquet:
            parquet.write_table(first)
            for part in parts:
                parquet.write_table(part.to_arrow())
    elif ending == ".jsonl":
        with draft.open("wb") as file:
            file.writelines(part.write_ndjson().encode() for part in parts)
    else:
        _write_text(draft, parts, "\t" if ending == ".tsv" else ",")


def _write_text(draft: Path, parts: Iterable[pl.DataFrame], separator: str) -> None:
    with tempfile.TemporaryFile(dir=draft.parent) as body, draft.open("wb") as file:
        is_ascii = True
        for place, part in enumerate(parts):
            guarded = pl.DataFrame([_guarded(column) for column in part])
            if place == 0:  # Headings can be a user's text too, so they are written as a row of text.
                headings = [pl.Series(name, [name]) for name in part.columns]
                row = pl.DataFrame([_guarded(heading) for heading in headings])
                text = row.write_csv(include_header=False, separator=separator)
            else:
                text = ""
            text += guarded.write_csv(include_header=False, separator=separator)
            is_ascii &= text.isascii()
            body.write(text.encode())
        # Excel reads UTF-8 only after a byte-order mark. Plain ASCII needs none, and scripts prefer none.
        if not is_ascii:
            file.write("\ufeff".encode())
        body.seek(0)
        shutil.copyfileobj(body, file)


def _guarded(column: pl.Series) -> pl.Series:
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    return text.zip_with(text.str.contains(_HARMLESS).fill_null(True), text.str.replace(_FORMULA, "'${1}"))
