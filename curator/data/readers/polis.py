"""A Polis export: the votes, each comment's text and moderation, and each voter's opinion group."""

import re
from dataclasses import dataclass, replace
from typing import Any

from curator.compute.graph.sample import Side
from curator.data.readers.archives import files_within
from curator.data.readers.attributes import Attributes, read_attributes
from curator.data.readers.headers import HeaderHints
from curator.data.readers.opening import is_path, open_table
from curator.errors import InputError

# Polis puts the date and the conversation before these names, and a browser may number a second download.
_NAMES = re.compile(r"(participants?-votes|votes|comments)( ?\(\d+\))?\.csv(\.gz)?$", re.IGNORECASE)
_COLUMNS = {
    "votes": {"comment-id", "voter-id", "vote"},
    "matrix": {"participant", "n-votes"},
    "comments": {"comment-id", "comment-body"},
}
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
                read = read_attributes(file, side, id, label, encoding=encoding)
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
