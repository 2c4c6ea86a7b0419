"""What every method of `Project` stands on: the database, and the data at its present revision."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from curator.files import apart_from

if TYPE_CHECKING:  # DuckDB and Polars load when a project is opened, so that --help and the UI start at once.
    from curator.store.snapshot import Snapshot


class ProjectBase:
    def __init__(
        self,
        path: str | Path | None = None,
        *,
        memory: float | None = None,
        engine: str = "local",
        master: str | None = None,
    ) -> None:
        """Open the project at `path`, making it if there is none. With no path it lives in memory.

        `memory` bounds the process, in MB, while it imports, audits and plans. With `engine="spark"` the
        observations are worked on by the cluster at `master`, or else by a local Spark.
        """
        file = None if path is None else Path(path).expanduser()
        self._attach(file, True, memory, engine, master)
        self._database.create()

    @classmethod
    def open(
        cls,
        path: str | Path,
        *,
        create: bool = False,
        memory: float | None = None,
        engine: str = "local",
        master: str | None = None,
    ) -> Self:
        """Open a project that must already exist, or with `create` one that its first change will make."""
        project = cls.__new__(cls)
        project._attach(Path(path).expanduser(), create, memory, engine, master)
        return project

    @property
    def path(self) -> Path | None:
        return self._database.path

    @property
    def revision(self) -> int:
        """Rises whenever the data changes, in this program or another."""
        return self._database.revision()

    def _attach(self, file: Path | None, create: bool, *engine: Any) -> None:
        from curator.store.database import Database
        from curator.store.engines.engine import Engine
        from curator.store.inbox import has_leftovers

        self._database = Database(file, create, Engine(*engine))
        self._cached: Snapshot | None = None
        # Whatever opens the project sees every answer that a killed server had acknowledged.
        if file and (self._database.is_rewrite_due or has_leftovers(file)):
            from curator.campaign.serving.fold import recover

            recover(self._database)

    def _snapshot(self) -> "Snapshot":
        from curator.store.snapshot import load_snapshot

        if self._cached is None or self._cached.revision != self.revision:
            self._cached = load_snapshot(self._database)
        return self._cached

    def _output(self, path: str | Path) -> Path:
        """A path to write a result to, unless it is the project or a file that was imported."""
        from curator.store.imports import source_files

        with self._database.reading() as connection:
            return apart_from(path, [self.path, *source_files(connection)])
