"""Brief connections to a project file, so that several programs can take turns with it."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import duckdb

from curator.control import about_to_commit
from curator.errors import StoreError
from curator.store import access, formats
from curator.store.engines.engine import Engine, keep_within
from curator.store.formats import StandIn, create_file

if TYPE_CHECKING:
    import polars as pl

Connection = duckdb.DuckDBPyConnection

# A file's time is trusted to show a change only once it is older than the coarsest clocks' tick.
_SETTLED_SECONDS = 2.0

# DuckDB would open a file with such a name as data, whatever it holds.
_DATA_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".gz", ".zst")


def scalar(connection: Connection, query: str, *parameters: object) -> Any:
    """The first value of the first row."""
    return connection.execute(query, parameters).fetchall()[0][0]


def frame(connection: Connection, query: str, *parameters: object) -> "pl.DataFrame":
    return connection.sql(query, params=parameters or None).pl()


def now() -> datetime:
    """The time in UTC, as the store keeps it."""
    return datetime.now(UTC).replace(tzinfo=None)


def engine_of(connection: Connection) -> Engine:
    """That of the database which opened the connection."""
    return _engines.get(connection) or Engine()


def bump_revision(connection: Connection) -> None:
    connection.execute("UPDATE project SET revision = revision + 1")


class _Turn:
    """One thread at a time has a file open. Calls nested inside its turn share its connection."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.connection: Connection | None = None


_turns: dict[Path, _Turn] = {}
_engines: WeakKeyDictionary[Connection, Engine] = WeakKeyDictionary()


class Database:
    """A project file, or with no path a project in memory.

    With `create`, a file that does not exist reads as an empty project, and the first write makes it.
    """

    def __init__(self, path: Path | None, create: bool = False, engine: Engine | None = None) -> None:
        self.path, self.engine = path, engine or Engine()
        self._turn = _turns.setdefault(Path(os.path.realpath(path)), _Turn()) if path else _Turn()
        self._in_memory = path is None or (create and not os.path.lexists(path))
        self._memory: Connection | None = None
        self._deferred: tuple[int, Callable[[Connection], object]] | None = None
        self._stand_in: StandIn | None = None
        self._known_revision: tuple[object, int] = (None, 0)
        self.is_rewrite_due = False  # as it was when the file was opened
        if path and not self._in_memory:
            self._open(path)
        elif path and path.suffix.lower() in _DATA_SUFFIXES:
            raise StoreError(f"{path} is named like a data file.", "End a project's name in .duckdb.")

    @property
    def is_blank(self) -> bool:
        """Whether it is in memory and nothing has yet made its tables."""
        return self._in_memory and self._memory is None and self._deferred is None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._connected(read_only=True) as connection:
            yield connection

    @contextmanager
    def writing(self, keep: bool = True) -> Iterator[Connection]:
        """One transaction: all of it happens, or none. With `keep` false it is a rehearsal."""
        if keep:
            self.create()
        with self._connected(read_only=False) as connection:
            connection.begin()
            yield connection
            if keep:
                if self.path:
                    about_to_commit()
                access.commit(connection)

    def revision(self) -> int:
        """Cheap enough to ask at every keystroke: an unchanged file is not opened."""
        if deferred := self._deferred:
            return deferred[0]
        stamp = self._stamp()
        if stamp is None or stamp != self._known_revision[0]:
            with self.reading() as connection:
                self._known_revision = (stamp, scalar(connection, "SELECT revision FROM project"))
        return self._known_revision[1]

    def defer(self, revision: int, change: Callable[[Connection], object]) -> None:
        """In memory, put off a change that leads to this revision until someone first looks at a table."""
        assert self.path is None
        self._deferred = revision, change

    def create(self) -> None:
        """Make the file if it is still to be made. It appears whole, and never in place of another's."""
        with self._turn.lock:
            if self.path and self._in_memory:
                create_file(self.path)
                self._in_memory, self._memory = False, None
                self._open(self.path)

    def _open(self, path: Path) -> None:
        with self._turn.lock:  # Closing any handle on a file drops all of this process's locks on it.
            if self._turn.connection is None:
                access.check_readable(path)
        stamp = self._stamp()
        with self.reading() as connection:
            if formats.stored_format(connection, path) == formats.current_format():
                query = "SELECT revision, is_rewrite_due FROM project, serving"
                revision, self.is_rewrite_due = connection.execute(query).fetchall()[0]
                self._known_revision = (stamp, revision)
                return
        with self._turn.lock:
            if not access.is_free_to_write(path):
                self._stand_in = StandIn(path)
                return
            with self.writing(keep=False) as connection:  # Any connection that may write migrates first.
                self.is_rewrite_due = scalar(connection, "SELECT is_rewrite_due FROM serving")

    def _stamp(self) -> object:
        if self.path is None or self._in_memory or Path(f"{self.path}.wal").exists():
            return None
        with suppress(OSError):
            status = self.path.stat()
            if time.time() - status.st_mtime > _SETTLED_SECONDS:
                return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return None

    @contextmanager
    def _connected(self, read_only: bool) -> Iterator[Connection]:
        turn = self._turn
        with turn.lock:
            if turn.connection is not None and read_only:
                yield turn.connection
                return
            if deferred := self._deferred:
                self._catch_up(deferred)
            outer, written = turn.connection, None if read_only or self._in_memory else self.path
            try:
                # Closing a connection rolls back whatever it has not committed.
                with self._connect(read_only) as turn.connection, access.private_log(written):
                    _engines[turn.connection] = self.engine
                    keep_within(turn.connection, self.engine.memory, self._in_memory)
                    if written and formats.bring_up_to_date(turn.connection, written):
                        access.keep_private(written)
                    yield turn.connection
            except access.FAULTS as error:
                if self.engine.blocks and isinstance(error, duckdb.CatalogException):
                    raise StoreError(
                        "The observations lie on Spark, where they can be audited and planned for.",
                        "For anything else, import them into a project file.",
                    ) from error
                raise access.explained(error, self.path) from error
            finally:
                turn.connection = outer

    def _catch_up(self, deferred: tuple[int, Callable[[Connection], object]]) -> None:
        self._deferred = None
        try:
            with self.writing() as connection:
                deferred[1](connection)
        except BaseException:
            self._deferred = deferred
            raise

    def _connect(self, read_only: bool) -> Connection:
        if self._in_memory:
            if self._memory is None:
                self._memory = duckdb.connect(config=access.SETTINGS)
                formats.create(self._memory)
            return self._memory.cursor()
        assert self.path
        if not self.path.exists():
            raise StoreError(
                f"The project {self.path} has been moved or deleted.", "Open it where it is now."
            )
        if not read_only:
            access.check_writable(self.path)
        if read_only and self._stand_in:
            with access.connect(self.path, read_only) as original:
                if formats.stored_format(original, self.path) < formats.current_format():
                    return self._stand_in.connect(original)
            self._stand_in = None
        return access.connect(self.path, read_only)
