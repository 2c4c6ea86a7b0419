"""The inbox: a SQLite file beside the project, where a server's events are safe until the project has them.

DuckDB admits one writer and commits slowly, so nothing that a volunteer waits for may depend on it.
"""

import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from curator.errors import StoreError
from curator.store.access import keep_private

# The exclusive lock lasts as long as the connection, which keeps a second server out.
_SETUP = """
    PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS about (name TEXT NOT NULL, project TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS events (number INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT NOT NULL);"""


class AlreadyServed(StoreError):
    """Another server has the inbox."""


def inbox_path(project: Path) -> Path:
    return Path(f"{project.resolve()}.inbox")


def has_leftovers(project: Path) -> bool:
    """Whether a server that is no longer running left events behind."""
    if not (path := inbox_path(project)).exists():
        return False
    try:
        with closing(sqlite3.connect(path, timeout=0)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            return bool(connection.execute("SELECT count(*) FROM events").fetchone()[0])
    except sqlite3.Error:
        return False


class InboxFile:
    """Use it from one thread at a time. `project` tells this project from another of the same name."""

    def __init__(self, path: Path, project: str, wait: float) -> None:
        self.path = path
        with suppress(OSError):
            path.touch(0o600, exist_ok=False)  # SQLite gives its log the same mode.
        for file in (path, Path(f"{path}-wal")):
            keep_private(file)
        with self._explaining():
            self._connection = sqlite3.connect(path, timeout=wait, check_same_thread=False)
            try:
                self._connection.executescript(_SETUP)
                self.name = self._claim(project)
            except BaseException:
                self._connection.close()
                raise

    def append(self, events: Sequence[bytes]) -> list[int]:
        """All or none of them reach the disk, with one wait for it. Return their numbers."""
        query = "INSERT INTO events (event) VALUES (?)"
        with self._explaining(), self._connection as connection:
            return [connection.execute(query, [event]).lastrowid or 0 for event in events]

    def after(self, number: int) -> list[tuple[int, bytes]]:
        with self._explaining():
            return self._connection.execute(
                "SELECT number, event FROM events WHERE number > ? ORDER BY number", [number]
            ).fetchall()

    def forget(self, through: int, leave_no_trace: bool) -> None:
        with self._explaining():
            with self._connection as connection:
                connection.execute("DELETE FROM events WHERE number <= ?", [through])
            if leave_no_trace:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._connection.close()

    def _claim(self, project: str) -> str:
        """An empty inbox gets a new name, so that a copy of it can never be taken for the original."""
        with self._connection as connection:
            if not self.after(0):
                connection.execute("DELETE FROM about")
                connection.execute("INSERT INTO about VALUES (?, ?)", [secrets.token_hex(8), project])
            name, owner = connection.execute("SELECT name, project FROM about").fetchone()
        if owner != project:
            raise StoreError(
                f"{self.path} holds answers for another project that had this name.",
                "Move it, with any file of the same name ending in -wal, to where that project is now.",
            )
        return name

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise AlreadyServed(
                    f"{self.path.stem} is already being served.", "Use that server, or stop it first."
                ) from error
            raise StoreError(
                f"Cannot use {self.path}: {error}.",
                "Check that its folder is writable and the disk has room.",
            ) from error
