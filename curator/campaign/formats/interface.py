"""What a format tells `export` and `collect` about itself, and a reply as its files give it."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from curator.campaign.form import Form, FormSettings
from curator.campaign.plan_target import PlanTarget
from curator.store.database import Connection


class Place(NamedTuple):
    file: Path
    number: int
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.number}"


class Reply(NamedTuple):
    """`time` is the tool's own ISO stamp, which spreadsheets lack, and `saved` is when the file was saved.

    `action` is the page's word for what the person did: answer, decline or clear. `wording` is its name, or
    in a sheet of an earlier release the question.
    """

    where: Place
    task_id: str
    text: str = ""
    predicate: str = ""
    skipped: bool = False
    time: str = ""
    action: str = ""
    wording: str = ""
    saved: datetime = datetime.min


def as_text(value: Any) -> str:
    """A JSON value as a person would have typed it."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JSON can spell half of a character, such as an emoji that was cut, and nothing can store that.
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


Writer = Callable[[Path, Form, pl.DataFrame], None]


@dataclass(frozen=True)
class ExportFormat:
    """`write` takes a frame of `task_id`, `user`, `item`, `title` (null where there is none) and `name` (the
    person's, safe for a file or a login). The frame holds nothing that must stay private.
    """

    ending: str
    write: Writer
    stem: str = "tasks"
    # What to do next. It may name {config}, its {folder} and {config_name}, and who gets {what}.
    advice: str = ""
    # A second file's name and writer, which is told the names of the files of tasks.
    config: tuple[str, Callable[[Path, Form, Sequence[str]], None]] | None = None
    for_one_person: bool = False
    # For a format that shows more of the project at this path than a form holds: its own form and writer.
    for_project: Callable[[Connection, Path | None, FormSettings], tuple[Form, Writer]] | None = None
    # Makes a table for the organiser, which `write` gets instead of the tasks. Nothing is then marked sent.
    summarise: Callable[[pl.DataFrame, PlanTarget], pl.DataFrame] | None = None
    # The replies in a record of the tool's own export, or None for a record of another kind.
    read: Callable[[Place, Mapping[str, Any]], Iterator[Reply] | None] | None = None

    @property
    def sends_tasks(self) -> bool:
        return self.summarise is None
