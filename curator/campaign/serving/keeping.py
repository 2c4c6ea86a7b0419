"""The loop that keeps the project up with the inbox, and the server up with the project."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

from curator.campaign.serving.events import Withdrew
from curator.campaign.serving.reception import Reception
from curator.campaign.serving.roster import Roster
from curator.campaign.serving.syncing import ProjectSync
from curator.errors import CuratorError, StoreError
from curator.notices import notice
from curator.store.inbox import InboxFile

PAUSE_SECONDS = 0.5
# The longest that a request waits for the project, which another program may hold for much longer.
PATIENCE_SECONDS = 3.0
Found = TypeVar("Found")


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
