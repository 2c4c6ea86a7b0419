"""What a format tells `export` and `collect` about itself."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from curator.campaign.form import Form, FormSettings
from curator.campaign.plan_target import PlanTarget
from curator.campaign.reply import Place, Reply
from curator.store.database import Connection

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
