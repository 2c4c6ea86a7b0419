"""The commands that open no project: the demo, the terminal UI, public datasets and the paper."""

import gc
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Unpack

from curator.cli.sources import open_source, project_among
from curator.commands.declaration import Stage, Takes, command
from curator.control import OnProgress, StopSignal
from curator.data.options import ReadingOptions
from curator.errors import InputError
from curator.notices import notice
from curator.options import Option
from curator.output.result import Outcome, Result
from curator.project import Project


@command("demo", Stage.START, Takes.NOTHING)
def demo(progress: OnProgress | None = None, stop: StopSignal | None = None) -> Result:
    """Do the whole job on generated data, and leave its project in this folder to explore."""
    from curator_datasets.demo import make_demo

    notice("Making the demo. The first run also compiles the planner, which takes some twenty seconds.")
    return make_demo(Path(), progress, stop)


@command("tui", Stage.START, Takes.NOTHING, runs_until_stopped=True)
def tui(
    source: Annotated[
        Sequence[Path], Option("SOURCE...", "A project (.duckdb), or data files.", positional=True)
    ] = (),
    **reading: Unpack[ReadingOptions],
) -> Result:
    """Do the whole job in the terminal: import, look, plan, ask and conclude."""
    paths = [path.expanduser() for path in source]
    project = project_among(paths, reading)
    if project and not project.exists():
        open_source(
            paths, reading, {}
        )  # It says what is wrong. A sound source is read behind the first screen.
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError(
            "The terminal UI needs a terminal.", "In a script, use the commands in `curator --help`."
        )
    gc.set_threshold(10_000, 10, 100)  # a full collection holds a key up for a tenth of a second
    from curator_tui.app import CuratorApp
    from curator_tui.desk import Desk

    app = CuratorApp(Desk(project, paths, dict(reading)) if paths else None)
    app.run()
    if app.return_code:
        sys.exit(app.return_code)
    return Outcome(())


@command("datasets", Stage.START, Takes.NOTHING)
def datasets(
    name: Annotated[str | None, Option("NAME", "The dataset whose card to show.", positional=True)] = None,
    fetch: Annotated[bool, Option("", "Download it from its publisher.")] = False,
    into: Annotated[
        Path | None, Option("FOLDER", "Where its files go. By default a folder of its name.")
    ] = None,
    progress: OnProgress | None = None,
    stop: StopSignal | None = None,
) -> Result:
    """List public datasets, show one's terms and import options, or fetch it."""
    from curator_datasets import card, cards
    from curator_datasets.card import CardList, ShownCard
    from curator_datasets.fetch import fetch as download

    if name is None:
        if fetch:
            raise InputError("--fetch needs a dataset's name.", "`curator datasets` lists them.")
        return CardList(list(cards().values()))
    chosen, folder = card(name), (into or Path(name)).expanduser()
    return ShownCard(chosen, download(chosen, folder, progress, stop) if fetch else [], folder)


@command("reproduce", Stage.AUDIT, Takes.NOTHING, options_of=[Project.reproduce])
def reproduce(progress: OnProgress | None = None, stop: StopSignal | None = None, **options: Any) -> Result:
    """Regenerate the paper's figures and table 2 from the public files, beside the paper's numbers."""
    return Project.reproduce(progress=progress, stop=stop, **options)
