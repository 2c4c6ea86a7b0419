"""One source of an import: its observations, what came with them, its report and its digest."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Kind, Side
from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.data.readers.archives import locate
from curator.data.readers.attributes import Attributes
from curator.data.readers.formats import is_path
from curator.data.readers.ids import twins
from curator.data.readers.layouts import Layout
from curator.data.readers.observations import MOST_CLASSES, Observations, Summary, read_observations
from curator.data.readers.options import ImportOptions
from curator.data.readers.polis import polis_export
from curator.data.reports import SourceReport
from curator.store.engines.engine import Engine
from curator.store.graph_cache import FEWEST_ROWS
from curator.text import count

Nouns = tuple[str | None, str | None]
Descriptions = list[tuple[Side, Attributes]]

_UNSEPARATED = 16 * 122_880  # A digest joins texts in runs of this length, with nothing between two runs.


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
    descriptions: Descriptions  # what came with the observations
    adds_entities: bool  # whether those may name users or items that no row does


def read_source(
    data: Any, kind: Kind, options: ImportOptions, watcher: Watcher, engine: Engine
) -> ReadSource:
    report_rows, loader = watcher.stage("Reading"), threading.Thread(target=_load_compiled_loops)

    def on_rows(rows: int) -> None:
        report_rows(rows)
        if rows > FEWEST_ROWS and loader.ident is None and not engine.streams:
            loader.start()

    try:
        read = read_observations(data, kind, options, on_rows, engine)
    finally:
        if loader.ident:
            loader.join()
    layout, export = read.layout, polis_export(data, options.encoding)
    understood = {
        name: value
        for name, value in asdict(options).items()
        if value not in (None, (), []) and name != "nouns"
    }
    if not options.classes:
        del understood["classes"]
    understood |= {"layout": layout.name, **layout.roles}
    if is_path(data):
        understood["path"] = str(locate(export.votes if export else data).path.resolve())
    descriptions: Descriptions = [(side, each) for side in SIDES for each in read.described.get(side, ())]
    if layout.titles:
        ids, titles = pl.Series(list(layout.titles)), pl.Series(list(layout.titles.values()))
        descriptions.append(("items", Attributes("the second header row", True, "", "", ids, titles, [], [])))
    if export:
        descriptions += export.descriptions(options.encoding)
        layout.table.warnings.extend(export.warnings)
    report = source_report(layout, read.summary, descriptions)
    return ReadSource(
        read, report, "file" if is_path(data) else "frame", understood, descriptions, bool(export)
    )


def _load_compiled_loops() -> None:
    """A large graph will be sorted by them, and loading takes a second that can be spent while reading."""
    from curator.compute.graph.kernels import items_by_user

    items_by_user(np.zeros(1, np.int32), np.zeros(1, np.int32), 1, 1)


def source_report(layout: Layout, summary: Summary, descriptions: Descriptions) -> SourceReport:
    """Its doubts are added to the table's warnings."""
    table, facts, used = layout.table, dict[str, list[str]](), set()
    for _, each in descriptions:
        facts.setdefault(Path(each.name).name, []).extend(_facts(each))
        used |= (
            {each.label_column, *(values.name for values in each.values)}
            if each.name == table.name
            else set()
        )
    report = SourceReport(
        name=table.name,
        format=f"{table.form} ({table.tool})" if table.tool else table.form,
        layout=layout.name,
        header=table.has_header and not table.is_headed_by_tool,
        columns=layout.roles,
        unused_columns=[column for column in layout.unused if column not in used],
        rows=summary.rows,
        skipped={"above_header": table.title_lines} | summary.skipped | table.skipped,
        value_range=summary.value_range,
        classes=summary.classes,
        described=[f"{', '.join(each)}, from {name}" for name, each in facts.items()],
    )
    if doubt := _doubt(report):
        table.warn(doubt)
    return report


def _facts(read: Attributes) -> Iterator[str]:
    if read.labels is not None:
        yield "titles"
    for values in read.values:
        if values.name == "moderated":
            rejected, waiting = ((values == code).sum() for code in ("-1", "0"))
            yield f"moderated ({rejected:,} rejected, {waiting:,} not yet looked at)"
        elif values.name == "group-id":
            groups = count(values.drop_nulls().n_unique(), "groups")
            yield f"group-id ({groups}, and {values.null_count():,} in none)"
        else:
            yield values.name


def _doubt(source: SourceReport) -> str | None:
    """A sign that one class was typed in two ways, or that a third column with no header is not the value."""
    if pair := twins(pl.Series(source.classes, dtype=pl.String)):
        return f"{source.name} has one class in two spellings, {pair}. Results ignore only letter case."
    if source.header or source.layout != "long" or "value" not in source.columns:
        return None
    column = source.columns["value"]
    if len(source.classes) == MOST_CLASSES:
        return (
            f"Column {column} of {source.name} was read as the value, but holds very many different words. "
            "If the rows are subject, predicate and object, give --predicate 2."
        )
    if source.value_range and source.value_range[0] > 1e8 and "time" not in source.columns:
        return (
            f"Column {column} of {source.name} was read as the value. If it is a time, give --time {column}."
        )
    return None


def content_digest(read: Observations) -> str:
    """Of what was understood, so that a renamed, compressed or re-saved copy is the same source.

    Projects store these digests, so they must not change.
    """
    texts = [read.user_ids], [read.item_ids], read.column("value_text"), read.column("predicate")
    numbers = {"user": "<i4", "item": "<i4", "value": "<f8", "time": "<i8"}
    digest = hashlib.sha256()
    for column in texts:
        for part in _joined(column):
            digest.update(part)
        digest.update(b"\1")
    for name, dtype in numbers.items():
        for cells in read.column(name):
            digest.update(cells.to_numpy().astype(dtype).data)
        digest.update(b"\1")
    return digest.hexdigest()


def _joined(column: Iterable[pl.Series]) -> Iterator[bytes]:
    done = 0
    for cells in column:
        while len(cells):
            size = min(1 << 16, _UNSEPARATED - done % _UNSEPARATED)
            part, cells = cells[:size], cells[size:]
            yield b"\0" if done % _UNSEPARATED else b""
            yield part.fill_null("").str.join("\0").item().encode()
            done += len(part)
