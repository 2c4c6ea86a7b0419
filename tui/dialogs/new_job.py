"""Starting a labelling job from a list of items and a list of workers."""

from pathlib import Path
from typing import Any, Final

from curator.errors import InputError
from curator.shell import command_line

from ..desk import Desk, free_path
from ..screens.base import Base
from ..widgets.fields import Field, path

Values = dict[str, Any]
_SIDES: Final = ("items", "users")


def start_job(screen: Base) -> None:
    fields = [
        Field(
            "items", "Items", "A file with one a line, or a table with an id and a text.", path, required=True
        ),
        Field("users", "Workers", "A file with one name or id a line, or a table.", path, required=True),
        Field("into", "Project", "A new file.", path, free_path("job.duckdb"), required=True),
    ]

    def done(values: Values) -> None:
        for command in _commands(values):
            screen.did(command)
        for warning in values["result"]:
            screen.app.tell(warning)
        screen.app.call_later(screen.app.open, Desk(values["into"]))

    screen.ask(
        "Start a labelling job",
        fields,
        done,
        intro="There are no labels yet. Next, on Plan (5), say how many each item needs.",
        verb="start",
        command=lambda values: " && ".join(_commands(values)),
        work=lambda values, *_: _make(values),
        scripted=False,
    )


def _commands(values: Values) -> list[str]:
    into = values.get("into", "PROJECT")
    return [command_line("attributes", into, values.get(side, "FILE"), side=side) for side in _SIDES]


def _make(values: Values) -> list[str]:
    """Both lists are tried in memory first, so that a bad one leaves no half-made project."""
    from curator.project import Project

    into: Path = values["into"]
    if into.exists():
        raise InputError(
            f"{into} is there already.", "Choose another name, or open it and press A to add to it."
        )
    for project in (Project(), Project.open(into, create=True)):
        reports = [project.attributes(values[side], side) for side in _SIDES]
    return [warning for report in reports for warning in report.warnings]
