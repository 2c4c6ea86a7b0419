"""The loop that keeps the project up with the inbox, and the server up with the project."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from curator.campaign.serving import events
from curator.campaign.serving.dispatch.interface import Dispatch
from curator.campaign.serving.edition import Edition, read_edition
from curator.campaign.serving.events import Withdrew
from curator.campaign.serving.fold import Numbered, empty_inbox, fold
from curator.campaign.serving.race import RoundOpener
from curator.campaign.serving.reception import Reception
from curator.campaign.serving.roster import Roster
from curator.campaign.serving.settings import ServeSettings, load_settings, settings_path
from curator.campaign.withdrawal import wipe
from curator.errors import CuratorError, InputError, StoreError
from curator.notices import notice
from curator.store import served
from curator.store.database import Database
from curator.store.inbox import InboxFile

# A rewrite copies the whole project, so withdrawals that come close together share one.
REWRITE_GAP_SECONDS = 60
_COARSEST_TICK_NS = 2 * 10**9
PAUSE_SECONDS = 0.5
# The longest that a request waits for the project, which another program may hold for much longer.
PATIENCE_SECONDS = 3.0
Found = TypeVar("Found")


class ProjectSync:
    def __init__(self, database: Database, dispatch: Dispatch | None) -> None:
        assert database.path
        self._database, self._dispatch, self._path = database, dispatch, database.path
        self._settings_stamp = _stamp(settings_path(self._path))
        self._settings: ServeSettings = load_settings(self._path)
        self._seen: object = None  # the fingerprint that the server's memory agrees with
        self._checked: object = None  # the file's stamp at the last look
        self._was_settled = False  # whether any later change must alter that stamp
        self._opener, self._is_race, self._may_open = RoundOpener(database), False, False
        self._is_rewrite_due, self._rewritten_at = False, -float(REWRITE_GAP_SECONDS)

    @property
    def may_be_behind(self) -> bool:
        return self._seen is None or self._checked != _stamp(self._path)

    def first_edition(self, inbox: InboxFile) -> Edition:
        """What an earlier server left in the inbox goes into the project first."""
        empty_inbox(self._database, inbox)
        edition = self._read(self._settings)
        return self.read_if_changed() or edition  # A live plan replaces unsent tasks as it begins.

    def fold(self, inbox: str, numbered: Numbered, wording: str) -> None:
        with self._database.writing() as connection:
            is_current = served.fingerprint(connection) == self._seen
            fold(self._database, connection, inbox, numbered, wording)
            after = served.fingerprint(connection)
        is_routine = all(isinstance(event, events.ROUTINE) for _, event in numbered)
        self._seen, self._may_open = after if is_current and is_routine else None, self._is_race
        self._is_rewrite_due |= any(isinstance(event, events.Withdrew) for _, event in numbered)

    def open_round_if_due(self) -> None:
        if self._may_open and self._opener.open_if_due():
            self.read_again()
        self._may_open = False

    def read_again(self) -> None:
        self._seen = None

    def read_if_changed(self, look: bool = True) -> Edition | None:
        """Straight after a fold there is no need to `look`, since that has."""
        if (stamp := _stamp(settings_path(self._path))) != self._settings_stamp:
            try:
                edition = self._read(load_settings(self._path))
                self._settings_stamp = stamp
                return edition
            except InputError as error:
                self._settings_stamp = stamp
                notice(f"{error} The earlier settings stay in force.")
        if self._seen is not None and look and not self._is_unchanged():
            self._seen = None
        return self._read(self._settings) if self._seen is None else None

    def rewrite_if_due(self, now: bool) -> None:
        if self._is_rewrite_due and (now or time.monotonic() - self._rewritten_at > REWRITE_GAP_SECONDS):
            self._rewritten_at = time.monotonic()
            wipe(self._database)
            self._is_rewrite_due = False

    def _read(self, settings: ServeSettings) -> Edition:
        edition = read_edition(self._database, settings, self._dispatch)
        self._settings, self._seen = settings, edition.fingerprint
        self._is_rewrite_due = edition.roster.state.is_rewrite_due
        self._may_open = self._is_race = self._opener.is_race()
        return edition

    def _is_unchanged(self) -> bool:
        stamp = _stamp(self._path)
        is_settled = stamp is not None and time.time_ns() - stamp[-1] > _COARSEST_TICK_NS
        if (stamp, True) == (self._checked, self._was_settled):
            return True
        with self._database.reading() as connection:
            is_same = served.fingerprint(connection) == self._seen
        self._checked, self._was_settled = stamp, is_settled
        return is_same


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


class Upkeep:
    """`trouble` says why the project could not be reached, for as long as it cannot."""

    def __init__(self, sync: ProjectSync, inbox: InboxFile, reception: Reception) -> None:
        self.reception, self.trouble = reception, ""
        self._sync, self._inbox = sync, inbox
        self._thread = ThreadPoolExecutor(1, "project")
        self._next_round = asyncio.Event()

    async def run(self, stopping: asyncio.Event) -> None:
        while not stopping.is_set():
            started = time.monotonic()
            await self._once()
            # Other programs get the file at least half the time.
            with suppress(TimeoutError):
                await asyncio.wait_for(
                    stopping.wait(), min(max(PAUSE_SECONDS, time.monotonic() - started), 5)
                )

    async def finish(self) -> None:
        await self.reception.journal.drain()
        try:
            await self._exchange(is_last=True)
        except StoreError as error:
            kept = f"Nothing is lost: the next command on the project empties {self._inbox.path.name}."
            raise StoreError(error.message, kept) from error

    async def _once(self) -> None:
        finished, self._next_round = self._next_round, asyncio.Event()
        try:
            await self._exchange()
            self.trouble = ""
        except Exception as error:
            trouble = (
                str(error) if isinstance(error, CuratorError) else f"{type(error).__name__} in the server."
            )
            if trouble != self.trouble and not isinstance(error, CuratorError):
                logging.getLogger("curator").exception("Could not update the project.")
            if trouble != self.trouble:
                notice(f"{trouble} Answers wait safely in {self._inbox.path.name}.")
            self.trouble = trouble
        finished.set()

    async def _exchange(self, is_last: bool = False) -> None:
        journal = self.reception.journal
        await self.reception.let_overdue_lapse()
        if (dispatcher := self.reception.edition.dispatcher) and dispatcher.is_stale:
            self._sync.read_again()
        if batch := list(journal.unfolded):
            await self.aside(self._sync.fold, self._inbox.name, batch, self.reception.edition.wording)
            await journal.forget(batch[-1][0], any(isinstance(event, Withdrew) for _, event in batch))
        if not is_last:
            await self.aside(self._sync.open_round_if_due)
        if not is_last and (edition := await self.aside(self._sync.read_if_changed, not batch)):
            has_lost_people = edition.roster.withdrawn - self.reception.roster.withdrawn
            self.reception.take_up(edition)
            if has_lost_people:  # by `curator withdraw`, which cannot reach the inbox
                await journal.forget(0, leave_no_trace=True)
        await self.aside(self._sync.rewrite_if_due, is_last)

    async def aside(self, work: Callable[..., Found], *arguments: object) -> Found:
        return await asyncio.wrap_future(self._thread.submit(work, *arguments))

    async def caught_up(self) -> None:
        """Wait, but not for long, until the project has all that has happened so far."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._next_round.wait(), PATIENCE_SECONDS)

    async def finds(self, test: Callable[[Roster], bool]) -> bool:
        """A link that was made a moment ago works at once."""
        if not test(self.reception.roster) and self._sync.may_be_behind:
            await self.caught_up()
        return test(self.reception.roster)
