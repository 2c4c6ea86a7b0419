"""Opening a project file: waiting for its lock, and naming the cause when it cannot be used."""

import os
import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from curator.errors import StoreError
from curator.notices import notice
from curator.store.signature import has_signature

WAIT_SECONDS = 30.0
_QUIET_SECONDS = 2.0

# DuckDB spills to disk past the memory limit, and must never fetch anything.
SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False}
_FILE_SETTINGS = SETTINGS | {"memory_limit": "2GB"}

FAULTS = (
    duckdb.IOException,
    duckdb.CatalogException,
    duckdb.FatalException,
    duckdb.InternalException,
    duckdb.OutOfMemoryException,
    duckdb.PermissionException,
    duckdb.SerializationException,
    duckdb.TransactionException,
    duckdb.ConnectionException,
)
_LOCKED = re.compile(r"Conflicting lock|Could not set lock|already open in|being used by another process")
# There a file that another program holds cannot even be opened, and the reason is in the user's language.
_ON_WINDOWS = os.name == "nt"


def connect(path: Path, read_only: bool) -> duckdb.DuckDBPyConnection:
    """A connection, as soon as no other program's is in the way."""
    started, told = time.monotonic(), False
    while True:
        try:
            return duckdb.connect(str(path.absolute()), read_only=read_only, config=_FILE_SETTINGS)
        except duckdb.Error as error:
            waited = time.monotonic() - started
            if not _is_held(error, path) or waited >= _patience():
                raise explained(error, path) from error
            if waited > _QUIET_SECONDS and not told:
                notice(f"Waiting for {_holder(error)}, which holds {path}.")
                told = True
            time.sleep(random.uniform(0.01, 0.08))


@contextmanager
def private_log(path: Path | None) -> Iterator[None]:
    """DuckDB would make its log readable by all, whatever the project's mode. Hold the project's lock."""
    if path is None or os.name != "posix":
        yield
        return
    log = Path(f"{path}.wal")
    with suppress(OSError):
        log.touch(path.stat().st_mode & 0o777, exist_ok=False)
    try:
        yield
    finally:
        with suppress(OSError):
            if not log.stat().st_size:
                log.unlink()


def keep_private(path: Path) -> None:
    """It holds every link. A group that may write to it was let in on purpose, and stays."""
    with suppress(OSError):
        mode = path.stat().st_mode
        path.chmod(mode & (0o770 if mode & 0o020 else 0o700))


def check_readable(path: Path) -> None:
    """DuckDB would take a CSV or SQLite file for a database of another kind, so look first."""
    try:
        if not path.exists():
            raise StoreError(f"There is no project at {path}.", "Make one with `curator import`.")
        if not path.is_file():
            raise StoreError(f"{path} is not a file.", "Name a project file, such as ratings.duckdb.")
        if not has_signature(path):
            what = "is empty" if not path.stat().st_size else "does not start as a DuckDB file does"
            raise StoreError(
                f"{path} is not a Curator project, or is damaged: it {what}.",
                "If it holds observations, read it with `curator import FILE --into PROJECT`.",
            )
    except OSError as error:
        if _ON_WINDOWS and isinstance(error, PermissionError):
            return  # `connect` waits for it.
        raise StoreError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from error


def check_writable(path: Path) -> None:
    # The mode is looked at too, because a superuser has access to a file that was marked read-only.
    for place, what in ((path, str(path)), (path.resolve().parent, f"The folder of {path}")):
        if not (os.access(place, os.W_OK) and place.stat().st_mode & 0o222):
            raise StoreError(f"{what} is read-only.", "Make it writable, or work on a copy somewhere else.")


def is_free_to_write(path: Path) -> bool:
    """Whether a writer would get the file now, with no wait."""
    try:
        check_writable(path)
        duckdb.connect(str(path.absolute()), config=_FILE_SETTINGS).close()
    except (StoreError, duckdb.Error):
        return False
    return True


def commit(connection: duckdb.DuckDBPyConnection) -> None:
    try:
        connection.commit()
    except duckdb.Error as error:
        # The log has the change, and only folding it into the file failed. The next writer does that.
        if "is durable" not in str(error):
            raise


def explained(error: Exception, path: Path | None) -> StoreError:
    text, name = str(error), path or "the project"
    detail = text.splitlines()[0][:300] if text else type(error).__name__
    if _is_held(error, path):
        return StoreError(
            f"{name} is held by {_holder(error)}.",
            "Let it finish or close it, and try again. Set CURATOR_WAIT to the seconds to wait.",
        )
    if isinstance(error, duckdb.ConnectionException):
        return StoreError(
            f"{name} is held by another DuckDB connection in this program.", "Close that one first."
        )
    if re.search(r"No space left|quota exceeded|File too large|not enough space", text, re.IGNORECASE):
        return StoreError(
            f"There is no room on the disk to write {name}.", "Free some space and run it again."
        )
    if isinstance(error, duckdb.OutOfMemoryException):
        return StoreError(f"There is not enough memory or scratch space to work on {name}.", detail)
    if re.search(r"Permission denied|Access is denied|Read-only file system", text):
        return StoreError(
            f"{name} is read-only or cannot be read.", "Check its permissions and its folder's."
        )
    if re.search(r"newer version|version number", text):
        return StoreError(
            f"{name} was written by a newer DuckDB.", "Upgrade Curator. The file was not changed."
        )
    return StoreError(f"{name} is damaged or cannot be read: {detail}", "Restore it from a copy.")


def _is_held(error: Exception, path: Path | None) -> bool:
    text = str(error)
    is_shut = _ON_WINDOWS and "Cannot open file" in text and "Access is denied" not in text
    return bool(_LOCKED.search(text) or (is_shut and path and path.is_file()))


def _patience() -> float:
    try:
        return float(os.environ.get("CURATOR_WAIT", WAIT_SECONDS))
    except ValueError:
        return WAIT_SECONDS


def _holder(error: Exception) -> str:
    match = re.search(r"(?:held|open) in\s+(.*?)\s*\(PID (\d+)\)", str(error), re.DOTALL)
    if not match:
        return "another program"
    try:
        words = Path(f"/proc/{match[2]}/cmdline").read_text(errors="replace").rstrip("\0").split("\0")
    except OSError:
        words = [match[1]]
    command = " ".join(" ".join([*(Path(word).name for word in words[:2]), *words[2:]]).split())
    return f"process {match[2]} ({command[:100]})"
