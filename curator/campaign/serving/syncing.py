"""The server's only dealings with the project. They run on one thread, which may wait long for the file."""

import time
from pathlib import Path

from curator.campaign.serving import events
from curator.campaign.serving.dispatching import Dispatch
from curator.campaign.serving.edition import Edition, read_edition
from curator.campaign.serving.folding import Numbered, empty_inbox, fold
from curator.campaign.serving.settings import ServeSettings, load_settings, settings_path
from curator.campaign.withdrawal import wipe
from curator.errors import InputError
from curator.notices import notice
from curator.store import served
from curator.store.database import Database
from curator.store.inbox import InboxFile

# A rewrite copies the whole project, so withdrawals that come close together share one.
REWRITE_GAP_SECONDS = 60
_COARSEST_TICK_NS = 2 * 10**9


class ProjectSync:
    def __init__(self, database: Database, dispatch: Dispatch | None) -> None:
        assert database.path
        self._database, self._dispatch, self._path = database, dispatch, database.path
        self._settings_stamp = _stamp(settings_path(self._path))
        self._settings: ServeSettings = load_settings(self._path)
        self._seen: object = None  # the fingerprint that the server's memory agrees with
        self._checked: object = None  # the file's stamp at the last look
        self._was_settled = False  # whether any later change must alter that stamp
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
        self._seen = after if is_current and is_routine else None
        self._is_rewrite_due |= any(isinstance(event, events.Withdrew) for _, event in numbered)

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
