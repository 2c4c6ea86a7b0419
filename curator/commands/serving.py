"""Running a campaign on the web."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from curator.commands.base import ProjectBase
from curator.commands.declaration import Stage, Takes, command
from curator.control import StopSignal
from curator.errors import InputError
from curator.options import Option
from curator.planning.options import CoreOptions, flag, spelled_out
from curator.store.database import Database
from curator.store.inbox import has_leftovers

if TYPE_CHECKING:
    from curator.campaign.serving.linking import Links
    from curator.campaign.serving.server import Listening

HOST, PORT = "127.0.0.1", 8000


class ServingVerbs(ProjectBase):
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
        from curator.campaign.serving.linking import LinkRequest, make_links

        path = None if out is None else self._output(out)
        request = LinkRequest(base_url, path, everyone, remind, attributes, revoke, reissue)
        return make_links(self._database, request)

    @spelled_out
    def serve(
        self,
        *,
        host: str = HOST,
        port: int = PORT,
        live: bool = False,
        expire_after: float | None = None,
        limits: str | Path | None = None,
        ready: Callable[["Listening"], object] | None = None,
        stop: StopSignal | None = None,
        **options: Unpack[CoreOptions],
    ) -> None:
        """Serve the open tasks at people's links, until `stop` is set or Ctrl-C is pressed.

        `ready` is called once with the server's `url` and `organiser_url`. Port 0 takes any free port.
        With `live`, each question is chosen when a person asks, by the options of `plan("grow")`, and
        returns to the pool if it is not answered within `expire_after` minutes, 10 by default.
        """
        from curator.campaign.serving.server import run_server

        if not live:
            for name, value in {**options, "limits": limits, "expire_after": expire_after}.items():
                if value is not None:
                    raise InputError(f"{flag(name)} goes with --live.", "Add --live, or give it to `plan`.")
            run_server(self._database, host, port, ready=ready, stop=stop)
            return
        from curator.campaign.serving.dispatch.campaign import live_campaign

        with live_campaign(limits, options, expire_after) as campaign:
            run_server(self._database, host, port, campaign, ready, stop)

    def example_settings(self) -> str:
        """A settings file for `serve`, with every setting explained and every word of the page."""
        from curator.campaign.form import FormSettings, build_form, current_settings
        from curator.campaign.serving.pages import example_settings

        with self._database.reading() as connection:
            return example_settings(build_form(connection, current_settings(connection, FormSettings())))

    def _attach(self, database: Database) -> None:
        """Whatever opens the project sees every answer that a killed server had acknowledged."""
        super()._attach(database)
        if database.path and (database.is_rewrite_due or has_leftovers(database.path)):
            from curator.campaign.serving.folding import recover

            recover(database)
