"""Getting data in and out."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from curator.commands.base import ProjectBase
from curator.compute.graph.sample import SIDES, Kind, Side
from curator.control import OnProgress, StopSignal
from curator.data.results import AttributesReport, ExclusionReport, ImportReport, Preview, UndoReport
from curator.errors import InputError
from curator.text import quoted

if TYPE_CHECKING:
    import polars as pl

Column = str | int | None


class DataVerbs(ProjectBase):
    @overload
    def import_(self, *, undo: bool | int, dry_run: bool = False) -> UndoReport: ...
    @overload
    def import_(self, *data: Any, **options: Any) -> ImportReport: ...
    def import_(
        self,
        *data: Any,
        user: Column = None,
        item: Column = None,
        value: Column = None,
        time: Column = None,
        predicate: Column = None,
        layout: str | None = None,
        graph: Kind | None = None,
        missing: str | float | Sequence[str] = (),
        skip_columns: str | int | Sequence[str | int] = (),
        encoding: str | None = None,
        separator: str | None = None,
        header: bool | None = None,
        decimal: str | None = None,
        time_format: str | None = None,
        classes: bool = False,
        query: str | None = None,
        nouns: str | Sequence[str] | None = None,
        undo: bool | int = False,
        dry_run: bool = False,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> ImportReport | UndoReport:
        """Add observations from files, Polars or pandas frames and NetworkX graphs: all of them, or none.

        A column is a name or a position from 1. Content that was imported before adds nothing.
        `undo=True` takes the latest import back, and a number from `imports` takes back that one.
        """
        if undo is not False:
            return self._undo("import", undo, bool(data), dry_run)
        from curator.data.importing import import_sources
        from curator.data.readers.options import ImportOptions
        from curator.data.reading import Watcher

        options = ImportOptions(
            user, item, value, time, predicate, layout, graph, missing, skip_columns,  # type: ignore[arg-type]
            encoding, separator, header, decimal, time_format, classes, query,
        )  # fmt: skip
        sources = [
            source for given in data for source in (given if isinstance(given, list | tuple) else [given])
        ]
        self._cached = None
        report, snapshot = import_sources(
            self._database, sources, options, nouns, dry_run, Watcher(progress, stop)
        )
        self._cached = None if dry_run else snapshot
        if self.path is None and not dry_run:
            self._unread += [
                (source, options, read)
                for source, read in zip(sources, report.sources, strict=True)
                if read.layout == "long" and read.unused_columns
            ]
        return report

    @staticmethod
    def preview(data: Any, *, rows: int = 20, **options: Any) -> Preview:
        """The first rows of a file or frame, and the role that `import_` would give each column."""
        from curator.data.importing import preview_source
        from curator.data.readers.options import ImportOptions

        return preview_source(data, ImportOptions(**options), rows)

    @overload
    def attributes(self, *, undo: bool | int, dry_run: bool = False) -> UndoReport: ...
    @overload
    def attributes(self, data: Any, side: Side | None, **options: Any) -> AttributesReport: ...
    def attributes(  # type: ignore[misc]
        self,
        data: Any = None,
        side: Side | None = None,
        *,
        id: Column = None,
        label: Column = None,
        names: str | Sequence[str] = (),
        encoding: str | None = None,
        separator: str | None = None,
        header: bool | None = None,
        query: str | None = None,
        force: bool = False,
        undo: bool | int = False,
        dry_run: bool = False,
    ) -> AttributesReport | UndoReport:
        """Describe users or items from a file or frame with a row for each. Unknown ids join the domain.

        A file that seems to describe the other side is refused without `force`. `undo` is as in `import_`.
        """
        if undo is not False:
            return self._undo("attributes", undo, data is not None, dry_run)
        if data is None:
            raise InputError("No file is given.", "Name a table with a row for each user or item.")
        from curator.data.describing import read_for_project, store_attributes

        side = _checked(side)
        names = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
        reading = {"encoding": encoding, "separator": separator, "header": header, "query": query}
        read = read_for_project(self._database, side, data, id=id, label=label, names=names, **reading)
        return store_attributes(self._database, side, read, force, dry_run)

    def imports(self) -> "pl.DataFrame":
        """What `import_` and `attributes` can undo: `number`, `command`, `files`, `added_at` and `rows`."""
        from curator.store.additions import list_additions

        with self._database.reading() as connection:
            return list_additions(connection)

    def _undo(self, command: str, undo: bool | int, has_data: bool, dry_run: bool) -> UndoReport:
        from curator.data.undoing import undo_addition

        if has_data:
            raise InputError(
                "An undo takes no file.", "Give --undo alone, or --undo-number as --list shows it."
            )
        return undo_addition(self._database, command, None if undo is True else undo, dry_run)

    def exclude(
        self,
        side: Side | None = None,
        ids: Iterable[str] | str | None = None,
        *,
        file: Any = None,
        where: str | Sequence[str] = (),
        reason: str | None = None,
        undo: bool | int = False,
        dry_run: bool = False,
    ) -> ExclusionReport:
        """Take entities out of the domain, so that their observations stop counting.

        Choose them by `ids`, by a `file` of ids, or by conditions on attributes such as `"moderated!=1"`.
        `undo=True` takes the chosen ones back or, with none chosen, undoes the latest exclusion. A number
        undoes that exclusion.
        """
        from curator.data.excluding import change_exclusions, undo_exclusion
        from curator.data.readers import read_ids

        where = [where] if isinstance(where, str) else list(where)
        if ids is None and file is None and not where:
            if undo is False:
                raise InputError("Nothing is named to exclude.", "Give --id, --file or --where.")
            return undo_exclusion(self._database, None if undo is True else undo, dry_run)
        if not isinstance(undo, bool):
            raise InputError(
                "--undo-number undoes a whole exclusion.", "To take some entities back, give --undo."
            )
        side, listed = _checked(side), None
        if ids is not None:
            listed = [str(id).strip() for id in ([ids] if isinstance(ids, str | int) else ids)]
        if file is not None:
            listed = [*(listed or ()), *read_ids(file, side)]
        reason = (
            reason
            or " and ".join(where)
            or (f"listed in {file}" if isinstance(file, str | Path) else "by id")
        )
        return change_exclusions(self._database, side, listed, where, reason, undo, dry_run)

    def exclusions(self) -> "pl.DataFrame":
        """The exclusions in force: `exclusion` (its number), `side`, `entities` and `reason`."""
        from curator.store.exclusions import list_exclusions

        with self._database.reading() as connection:
            return list_exclusions(connection)


def _checked(side: Side | None) -> Side:
    if side not in SIDES:
        raise InputError(
            f"--side is {quoted(side)}." if side else "No side is given.",
            "Give --side users or --side items.",
        )
    return side
