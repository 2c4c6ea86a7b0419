"""Batches of cells, gathered into arrays on disk. The rules and the result are those of `gathering`."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Kind, pieces
from curator.data.readers.backlog import Backlog
from curator.data.readers.gathering import Observations, blank_id, by_row, long_id, no_values
from curator.data.readers.ids import id_warnings, nul_in_id, too_long
from curator.data.readers.layouts import Batch, Layout
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import LINE, Table, text_of
from curator.data.readers.witnessed import WitnessedTimes, WitnessedValues, rebatched
from curator.store.engines.disk import DiskArray, DiskQueue, DiskText
from curator.store.engines.numbering import DiskNumbering
from curator.store.engines.threads import two_at_a_time

_IDS_LOOKED_AT = 100_000
_UNUSUAL_ID = r"[^\x00-\x7f]|[eE]\+| "


class DiskGatherer:
    def __init__(
        self,
        kind: Kind,
        options: ImportOptions,
        table: Table,
        rows_at_once: int,
        on_rows: Callable[[int], None],
        helper: Executor,
    ) -> None:
        self.rows, self._on_rows = 0, on_rows
        self._kind, self._table, self._rows_at_once = kind, table, rows_at_once
        users = DiskNumbering(rows_at_once)
        self._ids = {"user": users, "item": DiskNumbering(rows_at_once) if kind == "bipartite" else users}
        self._cells, self._dealing = DiskQueue(), Backlog(helper, rows_at_once // 2)
        self._values, self._times = WitnessedValues(options), WitnessedTimes(options)

    def add(self, cells: Batch) -> None:
        self._dealing.add(partial(self._add_ids, cells), cells.frame.height)
        for frame in cells.frame.iter_slices(self._rows_at_once):
            for role, column in (("value", self._values), ("time", self._times)):
                if role in frame:
                    column.see(frame[role], frame[LINE].to_numpy())
            self._cells.append(frame.drop("user", "item"))
            self.rows += frame.height

    def finish(self, layout: Layout) -> Observations:
        self._dealing.finish()
        on_step = partial(self._on_rows, self.rows)
        numbered = list(two_at_a_time(lambda ids: ids.finish(on_step), dict.fromkeys(self._ids.values())))
        (user_ids, users), (item_ids, items) = numbered[0], numbered[-1]
        for ids, _ in numbered:
            if any(ids[part].str.contains("\0", literal=True).any() for part in pieces(len(ids))):
                raise nul_in_id()
            self._table.warnings.extend(id_warnings(self._telling(ids), self._table))
        columns: dict[str, Any] = {}
        skipped, start, line = {"no_value": 0, "loops": 0}, 0, 0
        for frame in rebatched(self._cells, self._rows_at_once):
            on_step()
            stop = start + frame.height
            if self._kind == "bipartite":
                ends = users[start:stop], items[start:stop]
            else:
                ends = (both := users[2 * start : 2 * stop])[::2], both[1::2]
            read, present = self._read(frame, layout)
            kept = present & (ends[0] != ends[1]) if self._kind == "undirected" else present
            skipped["no_value"] += int(np.count_nonzero(~present))
            skipped["loops"] += int(np.count_nonzero(present & ~kept))
            steps = np.diff(frame[LINE].to_numpy()[kept], prepend=line)
            _extend(columns, read | {"users": ends[0], "items": ends[1]}, kept)
            columns.setdefault("line_steps", DiskArray(np.uint32)).extend(steps)
            start, line = stop, line + steps.sum()
        self._values.finish(self._table)
        if skipped["no_value"] == self.rows:
            raise no_values(self._table)
        if layout.name == "wide":
            skipped["no_value"] = 0
        skipped = {why: rows for why, rows in skipped.items() if rows} | self._table.skipped
        columns |= {"user_ids": user_ids, "item_ids": item_ids}
        return Observations(layout, skipped=skipped, **columns)

    def _add_ids(self, cells: Batch) -> None:
        for role, named in (("user", cells.users), ("item", cells.items)):
            if named is not None:
                self._ids[role].add(_trimmed(named).filter(_trimmed(named) != ""), wanted=False)
        for frame in cells.frame.iter_slices(self._rows_at_once):
            users, items = (self._checked(_trimmed(frame[role]), role, frame[LINE]) for role in self._ids)
            if self._kind == "bipartite":
                self._ids["user"].add(users)
                self._ids["item"].add(items)
            else:
                self._ids["user"].add(by_row(users, items))

    def _checked(self, ids: pl.Series, role: str, lines: pl.Series) -> pl.Series:
        if len(blank := (ids == "").arg_true()):
            raise blank_id(self._table, lines[blank[0]], role)
        if (long := too_long(ids)) is not None:
            raise long_id(self._table, lines[long])
        return ids

    def _read(self, frame: pl.DataFrame, layout: Layout) -> tuple[dict[str, Any], np.ndarray]:
        """The further columns, and which rows are observations."""
        lines, present = frame[LINE].to_numpy(), np.ones(frame.height, bool)
        read: dict[str, Any] = {}
        if "value" in frame:
            values = self._values.read(frame["value"], lines, self._table)
            read, present = {"narrow_values": values.numbers.astype(np.float64)}, values.present
            present = present | self._table.values_optional
            if values.classes is not None:
                read["classes"] = values.classes
        if "time" in frame:
            read["times"] = self._times.read(frame["time"], lines, self._table, layout.roles["time"])
        if "predicate" in frame:
            read["predicates"] = _trimmed(frame["predicate"])
        return read, present

    def _telling(self, ids: DiskText) -> pl.Series:
        """The first ids, the last, and between them those that might be warned of."""
        found = [ids[:_IDS_LOOKED_AT]]
        for part in pieces(len(ids), _IDS_LOOKED_AT)[1:]:
            some = ids[part]
            unusual = some.str.contains(_UNUSUAL_ID) | some.is_in(self._table.columns[:20])
            if sum(map(len, found)) < 2 * _IDS_LOOKED_AT:
                found.append(pl.Series(some.filter(unusual).to_list(), dtype=pl.String))
        return pl.concat([*found, ids[-1:]]).unique(maintain_order=True)


def _trimmed(ids: pl.Series) -> pl.Series:
    trimmed = text_of(ids).str.strip_chars()
    return trimmed.fill_null("") if trimmed.has_nulls() else trimmed


def _extend(columns: dict[str, Any], batch: dict[str, Any], kept: np.ndarray) -> None:
    """Classes may first show in a late batch, or be absent from one. There they are null."""
    before = len(columns.get("users", ()))
    for name, part in batch.items():
        if isinstance(part, pl.Series):
            columns.setdefault(name, DiskText()).pad(before)
            columns[name].extend(part.filter(kept))
        else:
            if name not in columns:
                columns[name] = DiskArray(part.dtype)
            columns[name].extend(part[kept])
    if "classes" in columns:
        columns["classes"].pad(len(columns["users"]))
