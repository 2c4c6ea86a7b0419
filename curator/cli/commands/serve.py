"""`curator serve`."""

import gc
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curator.cli.options import CAMPAIGN, ProjectPath
from curator.cli.output import say
from curator.cli.plan_options import with_options_of
from curator.planning.options import CoreOptions
from curator.shell import command_line

if TYPE_CHECKING:
    from curator.campaign.serving.server import Listening

_FOR_FIXED_PLANS = ("coverage", "pin", "pin_task", "strike", "recruits")
_FOR_FORECASTS = ("response_rate", "dropout", "assurance", "later_budget")


@with_options_of(CoreOptions, leaving_out=_FOR_FIXED_PLANS + _FOR_FORECASTS)
def serve(
    project: ProjectPath,
    host: Annotated[str, typer.Option(metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8000,
    example_settings: Annotated[
        bool,
        typer.Option("--example-settings", help="Print a settings file to start from, and do not serve."),
    ] = False,
    live: Annotated[
        bool, typer.Option("--live", help="Choose each question when a person asks, by the options below.")
    ] = False,
    expire_after: Annotated[
        float | None,
        typer.Option(metavar="MINUTES", help="When an unanswered live task goes to others. 10 by default."),
    ] = None,
    *,
    options: dict[str, Any],
) -> None:
    """Put the open tasks to people on the web, each at their own link.

    An introduction, consent, languages and joining are set in NAME.serve.toml beside NAME.duckdb.
    """
    from curator.project import Project

    opened = Project.open(project)
    if example_settings:
        sys.stdout.buffer.write(opened.example_settings().encode())
        return

    def announce(listening: "Listening") -> None:
        gc.freeze()  # Or each full collection holds every request up for a tenth of a second.
        say(f"Serving {project} at {listening.url}. Ctrl-C stops it.")
        base = listening.url.replace("//0.0.0.0:", f"//{socket.gethostname()}:")
        say(f"Next: {command_line('links', project, base_url=base, out='links.csv', everyone=live)}")
        if not listening.url.startswith(("http://127.", "http://[::1]")):
            say("This is plain HTTP, so others on the network can read links. For TLS, see docs/serving.md.")
        if sys.stdout.isatty():  # Anywhere else it would end up in a log.
            print(f"Your private page: {listening.organiser_url}")

    with _stop_on_signals() as stop:
        opened.serve(
            host=host, port=port, live=live, expire_after=expire_after, ready=announce, stop=stop, **options
        )
    say("Stopped. Every answer is in the project.")


@contextmanager
def _stop_on_signals() -> Iterator[threading.Event]:
    """A second signal ends the program at once, which loses nothing: the inbox keeps what is left."""
    stop = threading.Event()

    def interrupt(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    previous = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=CAMPAIGN)(serve)
