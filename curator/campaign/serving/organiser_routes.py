"""The organiser's private page."""

import asyncio
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import cast

import polars as pl
import segno
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from curator.audit.groups import suggested_groups
from curator.campaign.serving import events
from curator.campaign.serving.links import change_link
from curator.campaign.serving.pages import organiser_page, page_response
from curator.campaign.serving.protocol import (
    PauseRequest,
    Refusal,
    RemovalRequest,
    RevocationRequest,
    read_body,
)
from curator.campaign.serving.race import race_blocks
from curator.campaign.serving.upkeep import PATIENCE_SECONDS, Upkeep
from curator.campaign.serving.volunteer_routes import is_token, unknown_link
from curator.campaign.status import campaign_status
from curator.compute.graph.sample import Side
from curator.errors import CuratorError, InputError, StoreError
from curator.output.documents import as_html
from curator.store import links, rounds
from curator.store.database import Database, now
from curator.store.snapshot import load_snapshot

FRESH_SECONDS = 2.0
MAX_URL = 1000
_MOST_VIEWS = 50


@dataclass(frozen=True, eq=False)
class Figures:
    """`html` is the campaign's status by one of the `groups`."""

    html: str
    group: str | None
    groups: dict[str, str]
    walk_ins: pl.DataFrame
    address: str | None
    read_at: datetime


@dataclass
class _View:
    """What is known for one choice of group. Each viewer may have another."""

    figures: Figures | None = None
    fresh_until: float = 0.0
    reading: asyncio.Task[None] | None = None


def read_figures(database: Database, group: str | None) -> Figures:
    """The search for the distance left and the charts take seconds, for which the project is not held."""
    with database.reading() as connection:
        snapshot = load_snapshot(database)
        groups, walk_ins = suggested_groups(snapshot), links.walk_ins(connection)
        address = links.address(connection)
        if group not in groups:
            latest = rounds.latest_plan_id(connection)
            group = rounds.load_plan(connection, latest).request.get("group") if latest else None
        group = group or next(iter(groups), None)
    names = {}
    for spec in groups:
        side, _, attribute = spec.partition(":")
        names[spec] = f"{attribute} ({snapshot.nouns[cast(Side, side)]})"
    html = as_html([*race_blocks(database), *campaign_status(snapshot, group).blocks()])
    return Figures(html, group, names, walk_ins, address, now())


class OrganiserRoutes:
    def __init__(self, upkeep: Upkeep, database: Database) -> None:
        self._upkeep, self._reception, self._database = upkeep, upkeep.reception, database
        self._views: dict[str | None, _View] = defaultdict(_View)
        self._thread = ThreadPoolExecutor(1, "figures")  # so that no answer waits for them
        self.routes = [
            Route("/organiser/{token}", self.page),
            Route("/organiser/{token}/qr", self.qr_code),
            Route("/organiser/{token}/pause", self.pause, methods=["POST"]),
            Route("/organiser/{token}/remove", self.remove, methods=["POST"]),
            Route("/organiser/{token}/revoke", self.revoke, methods=["POST"]),
        ]

    async def page(self, request: Request) -> Response:
        await self._check(request)
        figures, reception = await self._figures(request.query_params.get("group")), self._reception
        page = organiser_page(
            figures=figures,
            edition=reception.edition,
            is_joining_open=reception.is_joining_open,
            waiting=sum(isinstance(event, events.Replied) for _, event in reception.journal.unfolded),
            trouble=self._upkeep.trouble,
        )
        return page_response(page)

    async def qr_code(self, request: Request) -> Response:
        """Only the browser knows the address that the public sees, so it says what to draw."""
        await self._check(request)
        if not 0 < len((url := request.query_params.get("url", "")).encode()) <= MAX_URL:
            raise Refusal(422, "bad_request", f"Give a url of up to {MAX_URL:,} bytes.")
        code = segno.make_qr(url, error="m").svg_inline(scale=8, light="white")
        return Response(
            code.replace("<svg ", '<svg xmlns="http://www.w3.org/2000/svg" ', 1), media_type="image/svg+xml"
        )

    async def pause(self, request: Request) -> Response:
        await self._check(request)
        return await self._done(events.JoiningPaused(paused=(await read_body(request, PauseRequest)).paused))

    async def remove(self, request: Request) -> Response:
        await self._check(request)
        named = set((await read_body(request, RemovalRequest)).users)
        return await self._done(events.Removed(users=tuple(sorted(named & self._reception.roster.walk_ins))))

    async def revoke(self, request: Request) -> Response:
        await self._check(request)
        wish = await read_body(request, RevocationRequest)
        try:
            path = await self._upkeep.aside(change_link, self._database, wish.name, wish.reissue)
        except InputError as error:
            raise Refusal(422, "bad_request", str(error)) from error
        except StoreError as error:
            raise Refusal(503, "busy", f"The link still works. {error}") from error
        await self._catch_up()
        return JSONResponse({"url": path and f"../{path}"})

    async def _done(self, event: events.Event) -> Response:
        await self._reception.journal.record(event)
        await self._catch_up()
        return JSONResponse({})

    async def _catch_up(self) -> None:
        await self._upkeep.caught_up()
        for view in self._views.values():
            view.fresh_until, view.reading = 0.0, None

    async def _check(self, request: Request) -> None:
        if not await self._upkeep.finds(lambda roster: is_token(request, roster.state.organiser_token)):
            raise unknown_link()

    async def _figures(self, group: str | None) -> Figures | None:
        """While another program holds the project, the page shows the last figures, with their time."""
        if len(self._views) > _MOST_VIEWS:
            self._views.clear()
        view = self._views[group]
        if time.monotonic() >= view.fresh_until:
            if view.reading is None or view.reading.done():
                view.reading = asyncio.create_task(self._read(view, group))
            await asyncio.wait([view.reading], timeout=PATIENCE_SECONDS)
        return view.figures

    async def _read(self, view: _View, group: str | None) -> None:
        started = time.monotonic()
        with suppress(CuratorError):
            view.figures = await asyncio.wrap_future(self._thread.submit(read_figures, self._database, group))
        # On a large project, looking takes at most a fifth of the time.
        view.fresh_until = started + max(FRESH_SECONDS, min(5 * (time.monotonic() - started), 30))
