"""Making a new project file, which appears whole and never in place of another's."""

import os
from pathlib import Path

import duckdb

from curator.errors import StoreError
from curator.files import scratch_folder
from curator.store import access, formats


def create_file(path: Path) -> None:
    try:
        with scratch_folder(path.parent) as folder:
            draft = folder / "draft.duckdb"
            with duckdb.connect(str(draft), config=access.SETTINGS) as connection:
                connection.begin()
                formats.create(connection)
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
