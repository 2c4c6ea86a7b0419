"""An import's first half: each source as arrays, with the titles and attributes that came with it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from curator.compute.graph.sample import Kind, Side
from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.data.readers.archives import locate
from curator.data.readers.attributes import Attributes
from curator.data.readers.gathering import Observations
from curator.data.readers.observations import read_observations
from curator.data.readers.opening import is_path
from curator.data.readers.options import ImportOptions
from curator.data.readers.polis import polis_export
from curator.data.reporting import describe, described
from curator.data.results import SourceReport
from curator.store.engines.engine import Engine, release

_BYTES_PER_ROW = 100  # at an import's peak, with room for long ids


class _TooManyRows(Exception):
    pass


@dataclass(frozen=True)
class Watcher:
    progress: OnProgress | None = None
    stop: StopSignal | None = None

    def stage(self, name: str, total: int | None = None) -> Callable[[int], None]:
        def on_rows(rows: int) -> None:
            raise_if_stopped(self.stop)
            if self.progress:
                self.progress(Progress(f"{name}: {rows:,} rows", rows, total))

        return on_rows


@dataclass(frozen=True)
class ReadSource:
    read: Observations
    report: SourceReport
    kind: str
    options: dict[str, Any]
    descriptions: list[tuple[Side, Attributes]]  # what came with the observations


def read_sources(
    data: Sequence[Any], kind: Kind, options: ImportOptions, watcher: Watcher, engine: Engine
) -> list[ReadSource]:
    """In memory, unless the rows turn out too many for it. Then the reading starts again, to disk."""
    sources: list[ReadSource] = []
    report, free = watcher.stage("Reading"), engine.spare

    def on_rows(rows: int) -> None:
        report(rows)
        if _BYTES_PER_ROW * (rows + sum(source.report.rows for source in sources)) > free:
            raise _TooManyRows

    if not engine.streams:
        with suppress(_TooManyRows):
            for each in data:
                sources.append(_read(each, kind, options, on_rows))
            release()
            return sources
        sources.clear()
        engine.turn_to_disk()
    return [_read(each, kind, options, report, engine.rows) for each in data]


def _read(
    data: Any, kind: Kind, options: ImportOptions, on_rows: Callable[[int], None], spill: int | None = None
) -> ReadSource:
    export = polis_export(data, options.encoding)
    data = export.votes if export else data
    read = read_observations(data, kind, options, on_rows, spill)
    understood = options.given() | {"layout": read.layout.name, **read.layout.roles}
    if is_path(data):
        understood["path"] = str(locate(data).path.resolve())
    descriptions = export.descriptions(options.encoding) if export else _titles(read.layout.titles)
    read.layout.table.warnings.extend(export.warnings if export else ())
    report = replace(describe(read), described=[described(each) for _, each in descriptions])
    return ReadSource(read, report, "file" if is_path(data) else "frame", understood, descriptions)


def _titles(titles: dict[str, str]) -> list[tuple[Side, Attributes]]:
    if not titles:
        return []
    ids, labels = pl.Series(list(titles)), pl.Series(list(titles.values()))
    return [("items", Attributes("the second header row", True, "", "", ids, labels, [], []))]
