"""Starting and stopping the server."""

import asyncio
import os
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from curator.campaign.serving.dispatch.interface import Dispatch
from curator.campaign.serving.fold import open_inbox
from curator.campaign.serving.organiser_routes import OrganiserRoutes
from curator.campaign.serving.protocol import BoundedProtocol, Refusal, RequestGuard, refused_to
from curator.campaign.serving.reception import Reception
from curator.campaign.serving.settings import ServeSettings
from curator.campaign.serving.upkeep import ProjectSync, Upkeep
from curator.campaign.serving.volunteer_routes import VolunteerRoutes
from curator.control import StopSignal
from curator.errors import InputError, StoreError
from curator.notices import notice
from curator.output.blocks import Block, Caution, NextStep
from curator.store import links
from curator.store.database import Database
from curator.store.served import serving_state

# After a live job is done, so that the last people see its end and can change their last answer.
GRACE_SECONDS = 10.0
# Another command may be emptying the inbox of a server that was killed.
INBOX_WAIT_SECONDS = 5.0
BACKLOG, OPEN_FILES = 2048, 10_240


@dataclass(frozen=True)
class Listening:
    """`address` is the one with which links were last made."""

    url: str
    organiser_url: str = field(repr=False)
    address: str | None = None
    is_live: bool = False

    def advice(self) -> Iterator[Block]:
        if not _is_loopback(self.url):
            yield Caution(
                "This is plain HTTP, so others on the network can read links. For TLS, see docs/serving.md."
            )
        is_public = self.address and not _is_loopback(self.address)
        base = None if is_public else self.url.replace("//0.0.0.0:", f"//{socket.gethostname()}:")
        yield NextStep("links", {"base_url": base, "out": "links.csv", "everyone": self.is_live})


def _is_loopback(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|127[.\d]+|::1", urlsplit(url).hostname or ""))


def run_server(
    database: Database,
    host: str,
    port: int,
    dispatch: Dispatch | None = None,
    ready: Callable[[Listening], object] | None = None,
    stop: StopSignal | None = None,
    until_done: bool = False,
) -> None:
    """Serve until `stop` is set or Ctrl-C is pressed. A finished live job ends it only `until_done`."""
    if database.path is None:
        raise InputError("A project in memory cannot be served.", "Give `Project` a path.")
    with closing(open_inbox(database, INBOX_WAIT_SECONDS)) as inbox:
        sync = ProjectSync(database, dispatch)
        with _bound(host, port) as listener:
            upkeep = Upkeep(sync, inbox, Reception(inbox, sync.first_edition(inbox)))
            if upkeep.reception.edition.cards.lack_titles:
                notice(
                    "The items have no titles, so people will see bare ids. `curator attributes` adds them."
                )
            _allow_many_connections()
            config = uvicorn.Config(
                _application(upkeep, database),
                http=BoundedProtocol,
                log_config=None,
                log_level="error",
                access_log=False,  # It would hold every link.
                server_header=False,
                lifespan="off",
                ws="none",
                backlog=BACKLOG,
                timeout_keep_alive=75,
                timeout_graceful_shutdown=5,
            )
            announce = ready and partial(ready, _listening(listener, database, dispatch is not None))
            with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
                runner.run(_serve(_QuietServer(config), listener, upkeep, announce, stop, until_done))


def _listening(listener: socket.socket, database: Database, is_live: bool) -> Listening:
    host, port = listener.getsockname()[:2]
    url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    with database.reading() as connection:
        token, address = serving_state(connection).organiser_token, links.address(connection)
    return Listening(url, f"{url}/organiser/{token}", address, is_live)


class _QuietServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are the caller's, who passes them on as `stop`."""
        yield


async def _serve(
    server: uvicorn.Server,
    listener: socket.socket,
    upkeep: Upkeep,
    announce: Callable[[], object] | None,
    stop: StopSignal | None,
    until_done: bool,
) -> None:
    listener.listen(BACKLOG)
    stopping = asyncio.Event()
    serving, keeping = (
        asyncio.create_task(server.serve([listener])),
        asyncio.create_task(upkeep.run(stopping)),
    )
    try:
        if announce:
            announce()
        busy_at, is_told = time.monotonic(), False
        while not (serving.done() or (stop and stop.is_set())):
            dispatcher = upkeep.reception.edition.dispatcher
            if not (dispatcher and dispatcher.is_done):
                busy_at = time.monotonic()
            elif not is_told and time.monotonic() - busy_at > GRACE_SECONDS:
                notice(f"The job is done. {dispatcher.summary}")
                if until_done:
                    break
                notice("The server goes on, so that people can still see their answers and withdraw.")
                is_told = True
            await asyncio.sleep(0.1)
    finally:
        server.should_exit = True
        stopping.set()
        await asyncio.gather(serving, keeping)
        await upkeep.finish()


def _application(upkeep: Upkeep, database: Database) -> ASGIApp:
    def settings() -> ServeSettings:
        return upkeep.reception.edition.settings

    async def refuse(request: Request, error: Exception) -> Response:
        return refused_to(request, _as_refusal(error), settings())

    routes = [*VolunteerRoutes(upkeep).routes, *OrganiserRoutes(upkeep, database).routes]
    app = Starlette(
        routes=routes, exception_handlers=dict.fromkeys((Refusal, HTTPException, StoreError), refuse)
    )
    app.router.redirect_slashes = False
    return RequestGuard(GZipMiddleware(app, 1000, 5), settings)


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException():
            cause = "There is nothing here. Open the whole link that you were given."
            return Refusal(error.status_code, "no_route", cause)
    return Refusal(507, "not_stored", "Not saved: the server cannot write to its disk. Send it again later.")


def _allow_many_connections() -> None:
    """Each is an open file, and the usual limit of 1,024 or 256 is less than a full hall."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


@contextmanager
def _bound(host: str, port: int) -> Iterator[socket.socket]:
    """Bound but not yet listening, so that a connection is accepted only when it can be answered."""
    with socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP
    ) as listener:
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
            listener.bind((host, port))
        except (OSError, OverflowError, TypeError) as error:
            cause = getattr(error, "strerror", None) or str(error).rstrip(".")
            raise InputError(
                f"Cannot listen on {host}:{port}: {cause}.", "Choose another --port or --host."
            ) from error
        yield listener
