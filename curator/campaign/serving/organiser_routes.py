"""The organiser's private page."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import polars as pl
import segno
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from curator.audit.groups import suggested_groups
from curator.campaign.serving import events
from curator.campaign.serving.guard import read_body
from curator.campaign.serving.keeping import PATIENCE_SECONDS, Upkeep
from curator.campaign.serving.messages import PauseRequest, Refusal, RemovalRequest
from curator.campaign.serving.pages import organiser_page, page_response
from curator.campaign.serving.volunteer_routes import is_token, unknown_link
from curator.campaign.status import Status
from curator.campaign.status_figures import campaign_status
from curator.errors import CuratorError
from curator.store import links, rounds
from curator.store.database import Database
from curator.store.snapshot import load_snapshot
from curator.store.task_states import now

FRESH_SECONDS = 2.0
MAX_URL = 1000


@dataclass(frozen=True, eq=False)
class CampaignFigures:
    status: Status
    group: str | None
    groups: list[str]
    walk_ins: pl.DataFrame
    read_at: datetime


def read_figures(database: Database, group: str | None) -> CampaignFigures:
    with database.reading() as connection:
        snapshot = load_snapshot(database)
        groups, walk_ins = suggested_groups(snapshot), links.walk_ins(connection)
        if group not in groups:
            latest = rounds.latest_plan_id(connection)
            group = rounds.load_plan(connection, latest).request.get("group") if latest else None
        status = campaign_status(snapshot, group := group or next(iter(groups), None))
    return CampaignFigures(status, group, groups, walk_ins, now())


class OrganiserRoutes:
    def __init__(self, upkeep: Upkeep, database: Database) -> None:
        self._upkeep, self._reception, self._database = upkeep, upkeep.reception, database
        self._figures: CampaignFigures | None = None
        self._reading: asyncio.Task[None] | None = None
        self._fresh: tuple[str | None, float] = (None, 0.0)
        self.routes = [
            Route("/organiser/{token}", self.page),
            Route("/organiser/{token}/qr", self.qr_code),
            Route("/organiser/{token}/pause", self.pause, methods=["POST"]),
            Route("/organiser/{token}/remove", self.remove, methods=["POST"]),
        ]

    async def page(self, request: Request) -> Response:
        await self._check(request)
        await self._refresh(request.query_params.get("group"))
        reception = self._reception
        page = organiser_page(
            figures=self._figures,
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

    async def _done(self, event: events.Event) -> Response:
        await self._reception.journal.record(event)
        await self._upkeep.caught_up()
        self._fresh = (None, 0.0)
        return JSONResponse({})

    async def _check(self, request: Request) -> None:
        if not await self._upkeep.finds(lambda roster: is_token(request, roster.state.organiser_token)):
            raise unknown_link()

    async def _refresh(self, group: str | None) -> None:
        """While another program holds the project, the page shows the last figures, with their time."""
        if group == self._fresh[0] and time.monotonic() < self._fresh[1]:
            return
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read(group))
        await asyncio.wait([self._reading], timeout=PATIENCE_SECONDS)

    async def _read(self, group: str | None) -> None:
        started = time.monotonic()
        with suppress(CuratorError):
            self._figures = await self._upkeep.aside(read_figures, self._database, group)
        # On a large project, looking takes at most a fifth of the time.
        self._fresh = group, started + max(FRESH_SECONDS, min(5 * (time.monotonic() - started), 30))
