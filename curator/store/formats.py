"""The store's format: making it, recognising it, and bringing an older one up to date.

schema/ is the first format and stays as it is. A later format is one more folder in `MIGRATIONS`, which
new projects run too, so that a project is the same whichever way it came to its format.
"""

import os
import shutil
import tempfile
import weakref
from importlib import resources
from pathlib import Path

import duckdb

from curator.errors import StoreError
from curator.files import scratch_folder
from curator.store import access


def _sql_in(folder: str) -> str:
    entries = sorted(resources.files("curator.store").joinpath(folder).iterdir(), key=str)
    return "\n".join(entry.read_text(encoding="utf-8") for entry in entries if entry.name.endswith(".sql"))


# MIGRATIONS[0] is the SQL that takes format 1 to format 2, and so on.
MIGRATIONS = [_sql_in("schema/format_2"), _sql_in("schema/format_3")]


def current_format() -> int:
    return 1 + len(MIGRATIONS)


def create(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(_sql_in("schema"))
    connection.execute("INSERT INTO project VALUES (1, NULL, 0, 'users', 'items')")
    _migrate(connection, 1)


def bring_up_to_date(connection: duckdb.DuckDBPyConnection, path: Path) -> bool:
    """In one transaction, so that a project is never left between two formats. Say whether it was older."""
    if (version := stored_format(connection, path)) < current_format():
        connection.begin()
        _migrate(connection, version)
        _derive_anew(connection)
        access.commit(connection)
    return version < current_format()


def _derive_anew(connection: duckdb.DuckDBPyConnection) -> None:
    """What was stored about the data, such as its worlds, stays current unless an observation changes."""
    from curator.store.derivation import derive

    query = "SELECT count(*), sum(hash(user_num, item_num, value, value_text)) FROM observations"
    (revision,) = connection.execute("SELECT revision FROM project").fetchall()[0]
    before = connection.execute(query).fetchall()
    derive(connection, replied=True)
    if connection.execute(query).fetchall() == before:
        connection.execute("UPDATE project SET revision = ?", [revision])


def _migrate(connection: duckdb.DuckDBPyConnection, version: int) -> None:
    for script in MIGRATIONS[version - 1 :]:
        connection.execute(script)
    connection.execute(f"UPDATE project SET format_version = {current_format()}")


def stored_format(connection: duckdb.DuckDBPyConnection, path: Path) -> int:
    """The file's format, if it is one that this code can read or migrate."""
    try:
        rows = connection.execute("SELECT format_version FROM project").fetchall()
    except (duckdb.CatalogException, duckdb.BinderException):
        rows = []
    if len(rows) != 1 or not isinstance(version := rows[0][0], int) or version < 1:
        raise StoreError(
            f"{path} is a DuckDB database, but not a Curator project.",
            'To read observations from it, give --query "SELECT ...". A new project needs another name.',
        )
    if version > current_format():
        raise StoreError(
            f"{path} has format {version}, from a newer Curator. This one reads up to {current_format()}.",
            "Upgrade Curator. The file was not changed.",
        )
    return version


def create_file(path: Path) -> None:
    try:
        with scratch_folder(path.parent) as folder:
            draft = folder / "draft.duckdb"
            with duckdb.connect(str(draft), config=access.SETTINGS) as connection:
                connection.begin()
                create(connection)
                connection.commit()
                connection.execute("CHECKPOINT")
            draft.chmod(0o600)  # It will hold every link.
            if not path.exists():
                Path(f"{path}.wal").unlink(missing_ok=True)  # Left by a project that was deleted.
                _place(draft, path)
    except duckdb.Error as error:
        raise access.explained(error, path) from error
    except OSError as error:
        raise StoreError(
            f"Cannot make {path}: {error.strerror}.",
            "Check that its folder exists, is writable and has room.",
        ) from error


def _place(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)
    except FileExistsError:
        pass
    except OSError:  # The file system has no hard links.
        draft.rename(path)


class StandIn:
    """A migrated copy in the system's scratch folder. It is made again whenever the project has changed."""

    def __init__(self, project: Path) -> None:
        self._project, self._folder = project, Path(tempfile.mkdtemp(prefix="curator-"))
        self._copied: object = None
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    def connect(self, original: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
        """`original` is open on the project, which keeps writers out meanwhile."""
        copy, files = self._folder / "copy.duckdb", (self._project, Path(f"{self._project}.wal"))
        state = [
            (s.st_ino, s.st_size, s.st_mtime_ns) for s in (file.stat() for file in files if file.exists())
        ]
        if state != self._copied:
            self._copied = None
            for stale in self._folder.glob("copy.duckdb*"):
                stale.unlink()
            copy_database(original, copy)
            with access.connect(copy, read_only=False) as connection:
                bring_up_to_date(connection, self._project)
            self._copied = state
        return access.connect(copy, read_only=True)


def copy_database(connection: duckdb.DuckDBPyConnection, target: Path) -> None:
    own = connection.execute("SELECT current_database()").fetchall()[0][0].replace('"', '""')
    path = str(target).replace("'", "''")
    connection.execute(f"ATTACH '{path}' AS copied (TYPE duckdb, READ_WRITE)")
    try:
        connection.execute(f'COPY FROM DATABASE "{own}" TO copied')
        connection.execute("CHECKPOINT copied")
    finally:
        connection.execute("DETACH copied")
