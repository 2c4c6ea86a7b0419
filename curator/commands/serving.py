"""Running a campaign on the web."""

import gc
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from annotated_types import Interval

from curator.commands.base import ProjectBase
from curator.commands.declaration import Stage, Takes, command
from curator.commands.plan import LimitsFile
from curator.control import StopSignal
from curator.errors import InputError
from curator.options import Option, flag, with_checked_options
from curator.output.blocks import Sentence
from curator.output.result import Outcome, Show
from curator.planning.options import CoreOptions

if TYPE_CHECKING:
    from curator.campaign.serving.links import Links
    from curator.campaign.serving.server import Listening

USUAL_MINUTES = 10
_FOR_FIXED_PLANS = ("coverage", "pin", "pin_task", "strike", "recruits", "max_people")
_FOR_FORECASTS = ("response_rate", "dropout", "assurance", "later_budget")


class ServingCommands(ProjectBase):
    @command("links", Stage.ASK, Takes.PROJECT, is_one_change=True)
    def links(
        self,
        base_url: Annotated[
            str | None, Option("URL", "The server's address, as volunteers reach it. It is remembered.")
        ] = None,
        out: Annotated[str | Path | None, Option("FILE", "A CSV for a mail merge.")] = None,
        *,
        everyone: Annotated[bool, Option("", "List all who may be asked, with or without tasks.")] = False,
        remind: Annotated[bool, Option("", "List only those with something left to do.")] = False,
        attributes: Annotated[
            Sequence[str], Option("NAME,...", "Attributes to write beside each link.")
        ] = (),
        revoke: Annotated[Sequence[str], Option("ID|LINK", "Stop this link working.", repeats=True)] = (),
        reissue: Annotated[
            Sequence[str], Option("ID|LINK", "Replace this link with a new one.", repeats=True)
        ] = (),
    ) -> "Links":
        """Write each person's link for `curator serve`, and show the link to your private page.

        A link stays the same until it is revoked or issued again.
        """
        from curator.campaign.serving.links import LinkRequest, make_links

        path = None if out is None else self._output(out)
        request = LinkRequest(base_url, path, everyone, remind, attributes, revoke, reissue)
        return make_links(self._database, request)

    @with_checked_options
    def serve(
        self,
        *,
        host: Annotated[str, Option("H", "The address to listen on.")] = "127.0.0.1",
        port: Annotated[int, Interval(ge=0, le=65535), Option("N", "0 takes any free port.")] = 8000,
        live: Annotated[
            bool, Option("", "Choose each question when a person asks, by the options below.")
        ] = False,
        expire_after: Annotated[
            Annotated[float, Interval(gt=0)] | None,
            Option("MINUTES", f"When an unanswered live task goes to others. {USUAL_MINUTES} by default."),
        ] = None,
        until_done: Annotated[
            bool,
            Option("", "Stop when a live labelling job is done. Nobody can then withdraw at their link."),
        ] = False,
        limits: LimitsFile = None,
        ready: Callable[["Listening"], object] | None = None,
        stop: StopSignal | None = None,
        **options: Unpack[CoreOptions],
    ) -> None:
        """Serve the open tasks at people's links, until `stop` is set or Ctrl-C is pressed.

        `ready` is called once with the server's `url` and `organiser_url`. With `live`, each question is
        chosen when a person asks, by the options of `plan("grow")`.
        """
        from curator.campaign.serving.server import run_server

        if not live:
            for_live = {
                **options,
                "limits": limits,
                "expire_after": expire_after,
                "until_done": until_done or None,
            }
            for name in (name for name, value in for_live.items() if value is not None):
                raise InputError(f"{flag(name)} goes with --live.", "Add --live, or leave it out.")
            run_server(self._database, host, port, ready=ready, stop=stop)
            return
        from curator.campaign.serving.dispatch.campaign import live_campaign

        with live_campaign(limits, options, expire_after or USUAL_MINUTES) as campaign:
            run_server(self._database, host, port, campaign, ready, stop, until_done)

    def example_settings(self) -> str:
        """A settings file for `serve`, with every setting explained and every word of the page."""
        from curator.campaign.form import FormSettings, build_form, current_settings
        from curator.campaign.serving.pages import example_settings

        with self._database.reading() as connection:
            return example_settings(build_form(connection, current_settings(connection, FormSettings())))


@command(
    "serve",
    Stage.ASK,
    Takes.PROJECT,
    help="Put the open tasks to people on the web, each at their own link. "
    "An introduction, consent, languages and joining are set in NAME.serve.toml beside NAME.duckdb.",
    options_of=[ServingCommands.serve],
    without=_FOR_FIXED_PLANS + _FOR_FORECASTS,
    runs_until_stopped=True,
)
def serve(
    project: ServingCommands,
    show: Show,
    stop: StopSignal,
    example_settings: Annotated[
        bool, Option("", "Print a settings file to start from, and do not serve.")
    ] = False,
    **options: Any,
) -> Outcome:
    if example_settings:
        sys.stdout.buffer.write(project.example_settings().encode())
        return Outcome([])

    def announce(listening: "Listening") -> None:
        gc.freeze()  # Or each full collection holds every request up for a tenth of a second.
        show([Sentence(f"Serving {project.path} at {listening.url}. Ctrl-C stops it.")])
        if sys.stdout.isatty():  # Anywhere else it would end up in a log.
            show([Sentence(f"Your private page: {listening.organiser_url}")])
        show(listening.advice())

    project.serve(ready=announce, stop=stop, **options)
    return Outcome([Sentence("Stopped. Every answer is in the project.")])
