"""A Polis export: the votes and their signs, the comments, and each voter's opinion group."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Side
from curator.data.readers.archives import files_within, locate
from curator.data.readers.attributes import Attributes, read_attributes
from curator.data.readers.formats import is_path, open_table
from curator.data.readers.headers import HeaderHints
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import InputTable, text_of
from curator.errors import InputError

# Polis puts the date and the conversation before these names, and a browser may number a second download.
_NAMES = re.compile(r"(participants?-votes|votes|comments)( ?\(\d+\))?\.csv(\.gz)?$", re.IGNORECASE)
_COLUMNS = {
    "votes": {"comment-id", "voter-id", "vote"},
    "matrix": {"participant", "n-votes"},
    "comments": {"comment-id", "comment-body"},
}
_REPORT_PAGE_TIME = r"GMT[-+]\d{4}"  # as JavaScript writes it
_KEPT = ("moderated", "author-id", "group-id", "xid")


@dataclass(frozen=True)
class PolisExport:
    """`votes` is the log if there is one, which also has each vote's time, and else the matrix."""

    votes: str
    comments: str | None
    matrix: str | None

    def descriptions(self, encoding: str | None) -> list[tuple[Side, Attributes]]:
        wanted: list[tuple[Side, str | None, str, str | None]] = [
            ("items", self.comments, "comment-id", "comment-body"),
            ("users", self.matrix, "participant", None),
        ]
        found = []
        for side, file, id, label in wanted:
            if file:
                table = open_table(file, HeaderHints(), encoding=encoding)
                names = table.columns[: _width(table)] if label else []
                read = read_attributes(file, side, id, label, names, header=True, encoding=encoding)
                found.append((side, replace(read, values=[one for one in read.values if one.name in _KEPT])))
        return found

    @property
    def warnings(self) -> list[str]:
        lacking = {
            "comments.csv, so the comments have no text and no moderation": self.comments,
            "participants-votes.csv, so the voters have no opinion groups": self.matrix,
        }
        return [f"The export has no {what}." for what, file in lacking.items() if not file]


def polis_export(data: Any, encoding: str | None = None) -> PolisExport | None:
    """The export that a folder or an archive holds, told by its files' names and columns."""
    found: dict[str, str] = {}
    for file in files_within(data) if is_path(data) else ():
        if _NAMES.search(file):
            columns = set(open_table(file, HeaderHints(), encoding=encoding).columns)
            for kind in (kind for kind, needed in _COLUMNS.items() if needed <= columns):
                if found.setdefault(kind, file) != file:
                    raise InputError(
                        f"{data} holds more than one Polis export: {found[kind]} and {file}.",
                        "Keep each conversation in a folder of its own.",
                    )
    votes = found.get("votes") or found.get("matrix")
    return PolisExport(votes, found.get("comments"), found.get("matrix")) if votes else None


def with_true_signs(table: InputTable, data: Any, options: ImportOptions) -> InputTable:
    """A log of votes in which 1 agrees. Polis's database has -1 for that, as its exports once had."""
    if table.tool != "Polis" or table.is_wide:
        if options.agree is not None:
            raise InputError(f"{table.name} is no log of Polis votes, which --agree is for.", "Leave it out.")
        return table
    agree = int(options.agree or _agreeing_vote(table, _export_of(data, options.encoding), options.encoding))
    if agree == 1:
        return table
    column, turned = table.column("vote", "Polis"), {"1": "-1", "-1": "1"}
    return table.changed(
        lambda batch: batch.with_columns(text_of(batch[column]).str.strip_chars().replace(turned)),
        tool="Polis, with -1 for agree",
    )


def _export_of(data: Any, encoding: str | None) -> PolisExport | None:
    """The export that is named, or that the named file lies in."""
    if (export := polis_export(data, encoding)) or not is_path(data):
        return export
    file = locate(data)
    with suppress(InputError):
        export = polis_export(file.path if file.is_archived else file.path.parent, encoding)
    return export if export and locate(export.votes) == file else None


def _agreeing_vote(table: InputTable, export: PolisExport | None, encoding: str | None) -> int:
    """The matrix settles it, unless the counts say otherwise. Those may be reversed with the log."""
    by_matrix = by_counts = 0
    if export and (export.matrix or export.comments):
        votes = _numbers(table, "voter-id", "comment-id", "vote")
        by_matrix = _accord_with_matrix(votes, export.matrix, encoding) if export.matrix else 0
        by_counts = _accord_with_counts(votes, export.comments, encoding) if export.comments else 0
    if by_matrix and by_counts != -by_matrix:
        if by_matrix < 0:
            table.warn(
                f"{table.name} contradicts the other files of the export: it has -1 for agree. "
                "Its votes were reversed, to match them."
            )
        return by_matrix
    hint = "Compare one comment with the conversation's own report, and give --agree 1 or --agree -1."
    if -1 in (by_matrix, by_counts):
        raise InputError(f"{table.name} contradicts another file of the export on which vote agrees.", hint)
    if "datetime" in table.columns and table.head(20)["datetime"].str.contains(_REPORT_PAGE_TIME).any():
        raise InputError(
            f"Nothing in {table.name} says which vote agrees: the exports of Polis's report page had -1 in "
            "autumn 2024, and 1 since.",
            f"Export it again with participants-votes.csv, and name the folder. Or: {hint}",
        )
    return 1


def _numbers(table: InputTable, *columns: str) -> pl.DataFrame:
    """These columns, with null for a cell that is no whole number."""
    names = {column: table.column(column, "Polis") for column in columns}
    batches = (
        pl.DataFrame({key: text_of(batch[name]) for key, name in names.items()}) for batch in table.batches()
    )
    empty = pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
    return pl.concat([empty, *batches]).select(pl.all().str.strip_chars().cast(pl.Int64, strict=False))


def _accord_with_matrix(votes: pl.DataFrame, file: str, encoding: str | None) -> int:
    """1 if most votes have the sign that they have there, -1 if most have the other, and else 0."""
    table = open_table(file, HeaderHints(), encoding=encoding)
    comments = [name for name in table.columns if name.isdecimal()][:500]
    cells = _numbers(table, "participant", *comments).unpivot(index="participant").drop_nulls()
    cells = cells.with_columns(pl.col("variable").cast(pl.Int64))
    both = votes.join(cells, left_on=["voter-id", "comment-id"], right_on=["participant", "variable"])
    return _sign(both["vote"] * both["value"])


def _accord_with_counts(votes: pl.DataFrame, file: str, encoding: str | None) -> int:
    table = open_table(file, HeaderHints(), encoding=encoding)
    if not {"agrees", "disagrees"} <= set(table.columns):
        return 0
    table = open_table(file, HeaderHints(widths=[_width(table)]), encoding=encoding)
    both = votes.join(_numbers(table, "comment-id", "agrees", "disagrees"), on="comment-id")
    return _sign(both["vote"] * (both["agrees"] - both["disagrees"]))


def _sign(products: pl.Series) -> int:
    return int(np.sign(int(products.sum())))


def _width(comments: InputTable) -> int:
    """Some exports leave the last column, a comment's text, unquoted though it holds commas."""
    return sum(not name.startswith("#") for name in comments.columns)
