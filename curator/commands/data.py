"""Bringing data in: observations, attributes and exclusions, and taking each back."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack, overload

from typing_extensions import TypedDict

from curator.commands.base import ProjectBase
from curator.commands.declaration import Stage, Takes, command
from curator.control import OnProgress, StopSignal
from curator.data.options import FOUND, ColumnName, ReadingOptions, TextOptions
from curator.data.reports import AttributesReport, ExclusionReport, ImportReport, Preview, UndoReport
from curator.errors import InputError
from curator.options import DryRun, Option, Positive, with_checked_options
from curator.output.blocks import Column, Sentence, Table
from curator.output.result import Outcome, Result
from curator.store.engines.options import EngineOptions

if TYPE_CHECKING:
    import polars as pl

Side = Literal["users", "items"]
_BACK = "Taking back"
_IMPORTS = (
    Column("Number", "number"),
    Column("Command", "command", is_text=True),
    Column("Files", "files", is_text=True),
    Column("Added (UTC)", "added_at", is_text=True),
    Column("Rows", "rows"),
)
_EXCLUSIONS = (
    Column("Number", "exclusion"),
    Column("Side", "side", is_text=True),
    Column("Reason", "reason", is_text=True),
    Column("Entities", "entities"),
)


# fmt: off
class UndoOptions(TypedDict, total=False):
    undo: Annotated[bool, Option("", "Take back what this command last did.", _BACK, default=False)]
    undo_number: Annotated[Positive | None, Option("N", "Take back an earlier one.", _BACK)]
    list: Annotated[bool, Option("", "List what can be taken back.", _BACK, default=False)]
# fmt: on


class DataCommands(ProjectBase):
    @overload
    def import_(self, *, undo: bool | int, dry_run: bool = False) -> UndoReport: ...
    @overload
    def import_(self, *data: Any, **options: Any) -> ImportReport: ...
    @with_checked_options
    def import_(
        self,
        *data: Any,
        undo: bool | int = False,
        dry_run: DryRun = False,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
        **options: Unpack[ReadingOptions],
    ) -> ImportReport | UndoReport:
        """Add observations from files, Polars or pandas frames and NetworkX graphs: all of them, or none.

        A column is a name or a position from 1. Content that was imported before adds nothing.
        `undo=True` takes the latest import back, and a number from `imports` takes back that one.
        """
        if undo is not False:
            return self._undo("import", undo, bool(data), dry_run)
        from curator.data.imports import import_sources
        from curator.data.readers.options import ImportOptions
        from curator.data.sources import Watcher

        sources = [
            source for given in data for source in (given if isinstance(given, list | tuple) else [given])
        ]
        self._cached = None
        report, snapshot = import_sources(
            self._database, sources, ImportOptions(**options), dry_run, Watcher(progress, stop)
        )
        self._cached = None if dry_run else snapshot
        return report

    @staticmethod
    @with_checked_options
    def preview(data: Any, *, rows: int = 20, **options: Unpack[ReadingOptions]) -> Preview:
        """The first rows of a file or frame, and the role that `import_` would give each column."""
        from curator.data.imports import preview_source
        from curator.data.readers.options import ImportOptions

        return preview_source(data, ImportOptions(**options), rows)

    @overload
    def attributes(self, *, undo: bool | int, dry_run: bool = False) -> UndoReport: ...
    @overload
    def attributes(self, data: Any, side: Side | None, **options: Any) -> AttributesReport: ...
    @with_checked_options  # type: ignore[misc]
    def attributes(
        self,
        data: Annotated[
            Any,
            Option(
                "FILE", "A table or a list, with a row for each user or item.", label="File", positional=True
            ),
        ] = None,
        side: Annotated[
            Side | None, Option("users|items", "Whom the rows describe.", label="It describes")
        ] = None,
        *,
        id: Annotated[ColumnName | None, Option("COL", "The ids' column.", None, "Id column", FOUND)] = None,
        label: Annotated[
            ColumnName | None, Option("COL", "The column of titles or names.", None, "Title column", FOUND)
        ] = None,
        names: Annotated[
            str | Sequence[str],
            Option(
                "A,B,C", "Names for the columns, in order. A - drops a column.", None, "Column names", FOUND
            ),
        ] = (),
        force: Annotated[
            bool,
            Option(
                "", "Store it even if it seems to describe the other side.", label="Even if it seems wrong"
            ),
        ] = False,
        undo: bool | int = False,
        dry_run: DryRun = False,
        **reading: Unpack[TextOptions],
    ) -> AttributesReport | UndoReport:
        """Describe users or items from a file or frame with a row for each. Unknown ids join the domain.

        A file that seems to describe the other side is refused without `force`. `undo` is as in `import_`.
        """
        if undo is not False:
            return self._undo("attributes", undo, data is not None, dry_run)
        if data is None:
            raise InputError("No file is given.", "Name a table with a row for each user or item.")
        from curator.data.attributes import read_for_project, store_attributes

        side = _required(side)
        names = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
        read = read_for_project(self._database, side, data, id=id, label=label, names=names, **reading)
        return store_attributes(self._database, side, read, force, dry_run)

    def imports(self) -> "pl.DataFrame":
        """What `import_` and `attributes` can undo: `number`, `command`, `files`, `added_at` and `rows`."""
        from curator.store.additions import list_additions

        with self._database.reading() as connection:
            return list_additions(connection)

    def _undo(self, command: str, undo: bool | int, has_data: bool, dry_run: bool) -> UndoReport:
        from curator.data.imports import undo_addition

        if has_data:
            raise InputError(
                "An undo takes no file.", "Give --undo alone, or --undo-number as --list shows it."
            )
        return undo_addition(self._database, command, None if undo is True else undo, dry_run)

    @with_checked_options
    def exclude(
        self,
        side: Annotated[Side | None, Option("users|items", "Whom to exclude.", label="Exclude")] = None,
        ids: Annotated[
            Sequence[str] | None,
            Option("ID", "An id.", label="Id", repeats=True, spelling="--id"),
        ] = None,
        *,
        file: Annotated[Any, Option("FILE", "A file with one id a line.", label="Ids from a file")] = None,
        where: Annotated[
            Sequence[str],
            Option(
                "CONDITION",
                "On an attribute, as in 'moderated!=1'. All that are given must hold.",
                label="Those with",
                repeats=True,
            ),
        ] = (),
        reason: Annotated[str | None, Option("TEXT", "A note to keep with it.", label="Reason")] = None,
        undo: bool | int = False,
        dry_run: DryRun = False,
    ) -> ExclusionReport:
        """Take entities out of the domain, so that their observations stop counting.

        Choose them by `ids`, by a `file` of ids, or by conditions on attributes such as `"moderated!=1"`.
        `undo=True` takes the chosen ones back or, with none chosen, undoes the latest exclusion. A number
        undoes that exclusion.
        """
        from curator.data.exclusions import change_exclusions, undo_exclusion
        from curator.data.readers import read_ids

        if ids is None and file is None and not where:
            if undo is False:
                raise InputError("Nothing is named to exclude.", "Give --id, --file or --where.")
            return undo_exclusion(self._database, None if undo is True else undo, dry_run)
        if not isinstance(undo, bool):
            raise InputError(
                "--undo-number undoes a whole exclusion.", "To take some entities back, give --undo."
            )
        side, listed = _required(side), None if ids is None else [id.strip() for id in ids]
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


@command(
    "import",
    Stage.DATA,
    Takes.NOTHING,
    options_of=[DataCommands.import_, EngineOptions, UndoOptions],
    without=["engine", "master"],
    is_one_change=True,
)
def _import(
    files: Annotated[
        Sequence[Path], Option("FILE...", "Files of observations, or a folder of them.", positional=True)
    ] = (),
    into: Annotated[Path | None, Option("PROJECT", "The project, which is made if need be.")] = None,
    progress: OnProgress | None = None,
    stop: StopSignal | None = None,
    **options: Any,
) -> Result:
    """Add observations to a project: all of the files, or none."""
    is_listing, undo = options.pop("list", False), _undo_of(options)
    if (is_listing or undo) and into is None and len(files) == 1:
        into, files = files[0], ()  # `import PROJECT --undo`, as the other commands spell it
    if into is None:
        raise InputError("No project is named.", "Give --into PROJECT.duckdb.")
    project = DataCommands.open(into, create=not (is_listing or undo), memory=options.pop("memory", None))
    if is_listing:
        return _listing("imports", _IMPORTS, project.imports())
    return project.import_(*files, undo=undo, progress=progress, stop=stop, **options)


@command(
    "attributes",
    Stage.DATA,
    Takes.ANY_PROJECT,
    options_of=[DataCommands.attributes, UndoOptions],
    is_one_change=True,
)
def _attributes(project: DataCommands, **options: Any) -> Result:
    """Add users or items, their titles, and attributes to group, limit or exclude by."""
    is_listing, undo = options.pop("list", False), _undo_of(options)
    is_new = project.path is not None and not project.path.exists()
    if is_new and (is_listing or undo):
        raise InputError(f"There is no project at {project.path}.", "Check its name.")
    if is_listing:
        return _listing("imports", _IMPORTS, project.imports())
    report = project.attributes(undo=undo, **options)
    return replace(report, is_new_project=True) if is_new else report


@command(
    "exclude", Stage.DATA, Takes.PROJECT, options_of=[DataCommands.exclude, UndoOptions], is_one_change=True
)
def _exclude(project: DataCommands, **options: Any) -> Result:
    """Take entities out of the domain, so that their observations stop counting."""
    if options.pop("list", False):
        return _listing("exclusions", _EXCLUSIONS, project.exclusions())
    return project.exclude(undo=_undo_of(options), **options)


def _undo_of(options: dict[str, Any]) -> bool | int:
    """Takes both flags out of the options, and gives them as Python's one keyword."""
    latest = options.pop("undo", False)
    return options.pop("undo_number", None) or latest


def _listing(name: str, columns: Sequence[Column], rows: "pl.DataFrame") -> Outcome:
    said = Table("", columns, rows) if rows.height else Sentence("There is nothing to take back.")
    return Outcome([said], {name: rows})


def _required(side: Side | None) -> Side:
    if side is None:
        raise InputError("No side is given.", "Give --side users or --side items.")
    return side
