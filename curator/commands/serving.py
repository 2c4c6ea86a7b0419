"""Running a campaign on the web."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from curator.commands.base import ProjectBase
from curator.control import StopSignal
from curator.errors import InputError
from curator.planning.options import CoreOptions, flag, spelled_out
from curator.store.database import Database
from curator.store.inbox import has_leftovers

if TYPE_CHECKING:
    from curator.campaign.serving.linking import Links
    from curator.campaign.serving.server import Listening

HOST, PORT = "127.0.0.1", 8000


class ServingVerbs(ProjectBase):
    def links(
        self,
        base_url: str = f"http://{HOST}:{PORT}",
        out: str | Path | None = None,
        *,
        everyone: bool = False,
        remind: bool = False,
        attributes: str | Sequence[str] = (),
        revoke: str | Sequence[str] = (),
        reissue: str | Sequence[str] = (),
    ) -> Links:
        """The link of each person who has tasks, or of `everyone` who may be asked. A link stays the same.

        `remind` lists only those with something left to do. `revoke` and `reissue` take ids or links.
        """
        from curator.campaign.scale_choice import split_list
        from curator.campaign.serving.linking import LinkRequest, make_links

        request = LinkRequest(
            base_url,
            None if out is None else self._output(out),
            everyone,
            remind,
            split_list(attributes) if isinstance(attributes, str) else attributes,
            [revoke] if isinstance(revoke, str) else revoke,
            [reissue] if isinstance(reissue, str) else reissue,
        )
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
        ready: Callable[[Listening], object] | None = None,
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
