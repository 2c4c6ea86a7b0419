"""One source's observations, whatever its format, its layout and its size.

Its batches are read twice. The first time ids become numbers, and the rows wait in a spool. By then each
column has shown how it is to be read, so the second time values and times are converted.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats, Ints, Kind
from curator.data.readers import limits
from curator.data.readers.archives import File
from curator.data.readers.attributes import Attributes, ConstantColumns
from curator.data.readers.formats import is_path, open_table
from curator.data.readers.graphs import RDF_SUFFIXES
from curator.data.readers.headers import HeaderHints, check_first_row, check_last_row, row_without
from curator.data.readers.ids import Numbering, id_warnings, too_long
from curator.data.readers.layouts import (
    Batch,
    Layout,
    adjacency_layout,
    graph_kind,
    graph_layout,
    is_graph,
    long_layout,
)
from curator.data.readers.names import ITEM_NOUNS, USER_NOUNS, stem
from curator.data.readers.options import ROLE_NAMES, ImportOptions
from curator.data.readers.polis import polis_export, with_true_signs
from curator.data.readers.table import LINE, InputTable, check_rows, text_of
from curator.data.readers.times import TimeColumn
from curator.data.readers.tools import recognised
from curator.data.readers.values import ValueColumn
from curator.data.readers.wide import is_wide, wide_layout
from curator.errors import InputError
from curator.store.engines.engine import Engine
from curator.store.engines.spool import Spool

MOST_CLASSES = 100
_FIRST_ROWS_AT_ONCE = 1 << 19
_BYTES_PER_ROW = 100  # of text, past which fewer rows are taken at once
_BYTES_PER_ID = 30  # while the list of them grows


@dataclass(eq=False)
class Summary:
    """What a report says of a source's rows."""

    rows: int = 0
    skipped: dict[str, int] = field(default_factory=lambda: {"no_value": 0, "loops": 0})
    value_range: tuple[float, float] | None = None
    classes: list[str] = field(default_factory=list)  # the first in the alphabet

    def see_values(self, rows: pl.DataFrame) -> None:
        if "value" in rows and rows["value"].count():
            ends: Any = (rows["value"].min(), rows["value"].max(), *(self.value_range or ()))
            self.value_range = float(min(ends)), float(max(ends))
        if "value_text" in rows:
            first = rows["value_text"].drop_nulls().unique().sort().head(MOST_CLASSES)
            self.classes = sorted({*self.classes, *first})[:MOST_CLASSES]


@dataclass(frozen=True, eq=False)
class Observations:
    """`rows` has `user` and `item`, which are places among the ids, and LINE. It may have `value`,
    `value_text`, `time` and `predicate`. Unless the graph is bipartite, both sides have the same ids.

    The properties give whole columns, for a source that is known to fit in memory.
    """

    layout: Layout
    user_ids: pl.Series
    item_ids: pl.Series
    rows: Spool
    summary: Summary
    described: dict[str, list[Attributes]]  # by side: the further columns that have one cell for each entity

    def pairs(self) -> Iterator[tuple[Ints, Ints]]:
        return ((batch["user"].to_numpy(), batch["item"].to_numpy()) for batch in self.rows)

    def column(self, name: str) -> Iterator[pl.Series]:
        """In batches, and none if the source has no such column."""
        if name == "value_text" and not self.summary.classes:
            return iter(())
        return (
            batch[name].cast(pl.Float64) if name == "value" else batch[name]
            for batch in self.rows
            if name in batch
        )

    def _whole(self, name: str) -> Any:
        if not (parts := list(self.column(name))):
            return None
        return (
            pl.concat(parts)
            if parts[0].dtype == pl.String
            else np.concatenate([one.to_numpy() for one in parts])
        )

    @cached_property
    def users(self) -> Ints:
        return self._whole("user")

    @cached_property
    def items(self) -> Ints:
        return self._whole("item")

    @cached_property
    def lines(self) -> Ints:
        return self._whole(LINE).astype(np.int64)

    @cached_property
    def values(self) -> Floats | None:
        """NaN for a class."""
        return self._whole("value")

    @cached_property
    def classes(self) -> pl.Series | None:
        return self._whole("value_text")

    @cached_property
    def times(self) -> np.ndarray | None:
        return self._whole("time")


def header_nouns(layout: Layout) -> tuple[str | None, str | None]:
    """What the header calls the two sides."""
    user, item = (stem(layout.roles.get(role, "")) for role in ("user", "item"))
    return layout.table.nouns or (USER_NOUNS.get(user), ITEM_NOUNS.get(item))


def open_source(data: Any, options: ImportOptions) -> InputTable:
    if options.layout == "adjacency" and is_path(data):
        return adjacency_layout(data, options).table
    given = [*(getattr(options, role) for role in ROLE_NAMES), *options.skip_columns]
    names = [column for column in given if isinstance(column, str) and not column.isdecimal()]
    hints = HeaderHints(options.header, names, options.layout == "wide", options.graph)
    export = polis_export(data, options.encoding)
    table = open_table(
        export.votes if export else data,
        hints,
        encoding=options.encoding,
        separator=options.separator,
        query=options.query,
    )
    return recognised(table, options)


def own_kind(data: Any) -> Kind | None:
    """The kind of graph that the source itself says it is."""
    if is_graph(data):
        return graph_kind(data)
    return "directed" if is_path(data) and File(Path(data)).suffix in RDF_SUFFIXES else None


def open_layout(data: Any, kind: Kind, options: ImportOptions) -> Layout:
    if is_graph(data):
        return graph_layout(data, kind, options)
    if options.layout == "adjacency":
        if not is_path(data):
            raise InputError("Only a text file can be an adjacency list.", "Give one observation a row.")
        return adjacency_layout(data, options)
    options = replace(options, graph=kind)
    table = with_true_signs(open_source(data, options), data, options)
    return (wide_layout if is_wide(table, options) else long_layout)(table, options)


def read_observations(
    data: Any,
    kind: Kind,
    options: ImportOptions,
    on_rows: Callable[[int], None],
    engine: Engine | None = None,
) -> Observations:
    """`on_rows` hears how many rows have been read so far, and may raise to stop."""
    layout, engine = open_layout(data, kind, options), engine or Engine()
    table, reader, last = layout.table, _Reader(layout, kind, options, engine), None
    check_rows(table.name, table.rows)
    numbering: Future[None] | None = None
    with ThreadPoolExecutor(1) as helper:  # It numbers one batch's ids while the next is parsed.
        for batch in _evened(layout, engine.rows, on_rows):
            last = batch.frame.tail(1) if batch.frame.height else last
            seen = reader.see(batch)
            if numbering:
                numbering.result()
            numbering = helper.submit(reader.number, seen)
    if numbering:
        numbering.result()
    if last is None:
        raise InputError(f"{table.name} holds no observations.", "Check that it has rows below its header.")
    check_last_row(table, last)
    if layout.name == "long" and options.header is None and not table.has_header:
        check_first_row(table, reader.waiting.rows)
    return reader.finish(lambda: on_rows(reader.waiting.rows))


def _evened(layout: Layout, most: int, on_rows: Callable[[int], None]) -> Iterator[Batch]:
    """The layout's batches, cut or joined. They grow, since numbering each one copies the ids so far."""
    held: list[pl.DataFrame] = []
    rows = room = 0
    for batch in layout.batches:
        size = min(most, max(_FIRST_ROWS_AT_ONCE, rows // 8))
        names_more = batch.users is not None or batch.items is not None
        for start in range(0, max(batch.frame.height, 1), size):
            frame = batch.frame.slice(start, size)
            needs = max(frame.height, frame.estimated_size() / _BYTES_PER_ROW)
            if held and (names_more or needs > room or frame.schema != held[0].schema):
                yield Batch(pl.concat(held, rechunk=False))
                held = []
            if names_more and not start:
                yield replace(batch, frame=pl.DataFrame())
            if frame.height:
                room = (room if held else size) - int(needs)
                held.append(frame)
        on_rows(rows := rows + batch.frame.height)
        check_rows(layout.table.name, rows)
    if held:
        yield Batch(pl.concat(held, rechunk=False))


class _Reader:
    def __init__(self, layout: Layout, kind: Kind, options: ImportOptions, engine: Engine) -> None:
        self._layout, self._table, self._kind, self._engine = layout, layout.table, kind, engine
        users = Numbering()
        self._ids = {"user": users, "item": Numbering() if kind == "bipartite" else users}
        self._values = ValueColumn(layout.table, layout.value_heading, options, layout.name == "wide")
        self._times = TimeColumn(layout.table, layout.roles.get("time", ""), options.time_format)
        self._further = ConstantColumns(layout.further)
        self.waiting = Spool(engine)

    def see(self, batch: Batch) -> Batch:
        frame = batch.frame
        columns: dict[str, ValueColumn | TimeColumn] = {"value": self._values, "time": self._times}
        seen = {
            role: column.see(frame[role], frame[LINE]) for role, column in columns.items() if role in frame
        }
        return replace(batch, frame=frame.with_columns(**seen))

    def number(self, batch: Batch) -> None:
        if self._engine.memory:
            known = sum(len(each.ids) for each in set(self._ids.values()))
            self._engine.reserve(_BYTES_PER_ID * known, f"Reading on past {known:,} ids")
        for role, named in (("user", batch.users), ("item", batch.items)):
            if named is not None:
                named = text_of(named).str.strip_chars()
                self._numbered(role, named.filter(named != ""), lambda _: (0, "id"))
        if (frame := batch.frame).is_empty():
            return
        lines, users, items = frame[LINE], text_of(frame["user"]), text_of(frame["item"])
        if self._kind == "bipartite":
            with ThreadPoolExecutor(1) as helper:
                of_items = helper.submit(self._numbered, "item", items, lambda row: (lines[row], "item"))
                of_users = self._numbered("user", users, lambda row: (lines[row], "user"))
            ends = {"user": of_users, "item": of_items.result()}
        else:  # Row by row, so that a node's number does not depend on where a batch ends.
            both = pl.concat([users, items]).gather(np.arange(2 * len(users)).reshape(2, -1).T.ravel())
            numbers = self._numbered("user", both, lambda place: (lines[place // 2], ROLE_NAMES[place % 2]))
            ends = {"user": numbers[::2], "item": numbers[1::2]}
        self._further.see(ends, frame)
        kept = {name: frame[name] for name in ("value", "time", "predicate") if name in frame}
        self.waiting.append(pl.DataFrame({**ends, LINE: lines.shrink_dtype(), **kept}))

    def finish(self, on_step: Callable[[], None]) -> Observations:
        ids = {role: numbering.ids for role, numbering in self._ids.items()}
        for each in (ids["user"], ids["item"]) if self._kind == "bipartite" else (ids["user"],):
            self._table.warnings.extend(id_warnings(each, self._table))
        self._ids.clear()  # which frees their hashes
        self._values.settle()
        rows, summary = Spool(self._engine), Summary()
        for frame in self.waiting:
            on_step()
            rows.append(read := self._converted(frame, summary.skipped))
            summary.see_values(read)
        if summary.skipped["no_value"] == self.waiting.rows:
            raise no_values(self._table)
        if self._layout.name == "wide":
            summary.skipped["no_value"] = 0  # Its gaps are no rows that were passed over.
        summary.rows = rows.rows
        described = self._further.attributes(self._table.name, ids)
        return Observations(self._layout, ids["user"], ids["item"], rows, summary, described)

    def _numbered(self, role: str, ids: pl.Series, where: Callable[[int], tuple[int, str]]) -> Ints:
        """`where` gives the line and the role of a place among these ids."""
        numbering = self._ids[role]
        known, numbers = len(numbering.ids), numbering.add(ids)
        new = numbering.ids[known:]
        if new.str.contains("\0", literal=True).any():
            raise InputError("An id holds a NUL character.", "Ids must be text.")
        if (blank := new.index_of("")) is not None:
            line, what = where(int(np.argmax(numbers == known + blank)))
            raise row_without(self._table, line, what, self._table.row_at(line))
        if (long := too_long(new)) is not None:
            raise long_id(self._table, where(int(np.argmax(numbers == known + long)))[0])
        return numbers

    def _converted(self, frame: pl.DataFrame, skipped: dict[str, int]) -> pl.DataFrame:
        if "time" in frame:
            frame = frame.with_columns(self._times.read(frame["time"], frame[LINE]))
        if "predicate" in frame:
            frame = frame.with_columns(text_of(frame["predicate"]).str.strip_chars().replace("", None))
        counts = {}
        if "value" in frame:
            frame = frame.with_columns(values := self._values.read(frame["value"]))
            if not self._table.values_optional and values["value"].has_nulls():
                counts["no_value"] = pl.any_horizontal(pl.col(values.columns).is_not_null())
        if self._kind == "undirected":
            counts["loops"] = pl.col("user") != pl.col("item")
        for why, is_counted in counts.items():
            rows, frame = frame.height, frame.filter(is_counted)
            skipped[why] += rows - frame.height
        return frame


def long_id(table: InputTable, line: int) -> InputError:
    cause = f"an id is over {limits.MAX_ID_CHARACTERS:,} characters long"
    return table.bad_row(line, cause, "Check the columns and the quotes.")


def no_values(table: InputTable) -> InputError:
    return InputError(
        f"Every value in {table.name} is blank or missing, so it holds no observations.",
        "To count its pairs all the same, leave the values out with --skip-columns.",
    )
