"""`curator tui`."""

import gc
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from curator.cli.options import START
from curator.cli.source import open_source, with_reading
from curator.errors import InputError
from curator.store.signature import looks_like_project


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=START)(tui)


@with_reading
def tui(
    reading: dict[str, Any],
    source: Annotated[list[Path] | None, typer.Argument(help="A project (.duckdb), or data files.")] = None,
) -> None:
    """Do the whole job in the terminal: import, look, plan, hand out and collect."""
    paths = [path.expanduser() for path in source or ()]
    project = next((path for path in paths if looks_like_project(path) and "query" not in reading), None)
    if project and (reading or len(paths) > 1 or not project.exists()):
        open_source(paths, reading)  # It says what is wrong. A sound source is read behind the first screen.
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError(
            "The terminal UI needs a terminal.", "In a script, use the commands in `curator --help`."
        )
    gc.set_threshold(10_000, 10, 100)  # a full collection holds a key up for a tenth of a second
    from curator_tui.app import CuratorApp
    from curator_tui.desk import Desk

    app = CuratorApp(Desk(project, paths, reading) if paths else None)
    app.run()
    raise typer.Exit(app.return_code or 0)
