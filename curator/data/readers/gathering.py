"""Batches of cells, gathered into one source's arrays."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats, Ints, Kind, Mask
from curator.data.readers import limits
from curator.data.readers.arrays import GrowingArray, steps
from curator.data.readers.backlog import Backlog
from curator.data.readers.headers import row_without
from curator.data.readers.ids import BLANK, JoinedIds, Vocabulary, id_warnings, too_long
from curator.data.readers.layouts import Batch, Layout
from curator.data.readers.names import ITEM_NOUNS, USER_NOUNS, stem
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import LINE, Table, text_of
from curator.data.readers.times import TimeColumn
from curator.data.readers.values import ValueColumn
from curator.errors import InputError

_ROWS_AHEAD = 1_000_000  # about as many as are parsed while Numba loads


@dataclass(frozen=True, eq=False)
class Observations:
    """`users` and `items` are places in `user_ids` and `item_ids`, which are one list unless bipartite.

    The columns may lie on disk, so take them by slices.
    """

    layout: Layout
    user_ids: pl.Series
    item_ids: pl.Series
    users: Ints
    items: Ints
    line_steps: Ints
    narrow_values: Floats | None = None  # in the smallest type that holds them; NaN for a class
    classes: pl.Series | None = None
    times: np.ndarray | None = None
    predicates: pl.Series | None = None
    skipped: dict[str, int] = field(default_factory=dict)

    @property
    def lines(self) -> Ints:
        return np.cumsum(self.line_steps, dtype=np.int64)

    @property
    def values(self) -> Floats | None:
        return None if self.narrow_values is None else self.narrow_values.astype(np.float64)

    @property
    def nouns(self) -> tuple[str | None, str | None]:
        """What the header calls the two sides."""
        user, item = (stem(self.layout.roles.get(role, "")) for role in ("user", "item"))
        return self.layout.nouns or (USER_NOUNS.get(user), ITEM_NOUNS.get(item))


class Gatherer:
    """The batches so far. `helper` numbers one batch's ids while the next batch is parsed."""

    def __init__(self, kind: Kind, options: ImportOptions, helper: Executor) -> None:
        self.rows = 0
        self._kind, self._numbering = kind, Backlog(helper, _ROWS_AHEAD)
        users = Vocabulary()
        self._ids = {"user": users, "item": Vocabulary() if kind == "bipartite" else users}
        self._numbers = {role: GrowingArray(np.int32) for role in self._ids}
        self._line_steps, self._line = GrowingArray(np.uint8), 0
        self._values, self._times = ValueColumn(options), TimeColumn(options.time_format)
        self._predicates: list[pl.Series] = []
        self._predicate_type = pl.Categorical(pl.Categories.random())
        self._roles: list[str] = []

    def add(self, cells: Batch) -> None:
        frame = cells.frame
        for roles in (["user"], ["item"]) if self._kind == "bipartite" else (["user", "item"],):
            self._queue_ids(cells, roles)
        if frame.is_empty():
            return
        self.rows, self._roles = self.rows + frame.height, frame.columns
        self._line_steps.extend(steps(frame[LINE].to_numpy(), self._line))
        self._line = frame[LINE][-1]
        if "value" in frame:
            self._values.add(frame["value"])
        if "time" in frame:
            self._times.add(frame["time"])
        if "predicate" in frame:
            text = text_of(frame["predicate"]).str.strip_chars().replace("", None)
            self._predicates.append(text.cast(self._predicate_type))

    def finish(self, layout: Layout) -> Observations:
        self._numbering.finish()
        table, line_steps = layout.table, self._line_steps.finish()
        lines = partial(np.cumsum, line_steps, dtype=np.int64)
        ids, columns = self._finish_ids(table, lines)
        dropped: dict[str, Mask] = {}
        if "value" in self._roles:
            values = self._values.finish(table, lines)
            columns |= {"narrow_values": values.numbers, "classes": values.classes}
            if not table.values_optional:
                dropped["no_value"] = ~values.present
        if "time" in self._roles:
            columns["times"] = self._times.finish(table, layout.roles["time"], lines)
        if self._predicates:
            columns["predicates"] = pl.concat(self._predicates, rechunk=True)
        if self._kind == "undirected":
            dropped["loops"] = (columns["users"] == columns["items"]) & ~dropped.get("no_value", np.False_)
        skipped = {why: int(np.count_nonzero(rows)) for why, rows in dropped.items() if rows.any()}
        if skipped.get("no_value") == self.rows:
            raise no_values(table)
        if skipped:
            kept = ~np.logical_or.reduce(list(dropped.values()))
            columns, line_steps = _filtered(columns, kept), steps(lines()[kept])
        if layout.name == "wide":
            skipped.pop("no_value", None)  # Its gaps are no rows that were passed over.
        return Observations(
            layout,
            ids["user"],
            ids["item"],
            line_steps=line_steps,
            skipped=skipped | table.skipped,
            **columns,
        )

    def _queue_ids(self, cells: Batch, roles: list[str]) -> None:
        for role in roles:
            if (named := cells.users if role == "user" else cells.items) is not None:
                self._numbering.add(partial(self._number, self._ids[role], JoinedIds.of(named), []), 0)
        if cells.frame.height:
            columns = [cells.frame[role] for role in roles]
            ids = JoinedIds.of(by_row(*columns) if len(roles) > 1 else columns[0])
            self._numbering.add(partial(self._number, self._ids[roles[0]], ids, roles), len(ids.lengths) // 2)

    def _number(self, vocabulary: Vocabulary, ids: JoinedIds, roles: list[str]) -> None:
        numbers = vocabulary.add(ids)
        for place, role in enumerate(roles):
            self._numbers[role].extend(numbers[place :: len(roles)])

    def _finish_ids(
        self, table: Table, lines: Callable[[], Ints]
    ) -> tuple[dict[str, pl.Series], dict[str, Any]]:
        ids, columns = {}, {}
        for role in ("user", "item"):
            vocabulary = self._ids.pop(role)
            if role == "user" or self._kind == "bipartite":
                distinct, places = vocabulary.finish()
                table.warnings.extend(id_warnings(distinct, table))
            numbers = self._numbers[role].finish()
            numbers = numbers if places is None else places[numbers]
            if numbers.min() == BLANK:
                raise blank_id(table, lines()[numbers.argmin()], role)
            ids[role], columns[f"{role}s"] = distinct, numbers
        for role, distinct in ids.items():
            if (long := too_long(distinct)) is not None:
                rows = columns[f"{role}s"] == long
                if rows.any() or role == "item" or self._kind == "bipartite":
                    raise long_id(table, lines()[rows.argmax()])
        return ids, columns


def by_row(users: pl.Series, items: pl.Series) -> pl.Series:
    """Both ends of a row after another, so that a node's number does not depend on where a batch ends."""
    return pl.concat([text_of(users), text_of(items)]).gather(
        np.arange(2 * len(users)).reshape(2, -1).T.ravel()
    )


def blank_id(table: Table, line: int, role: str) -> InputError:
    return row_without(table, line, role, table.row_at(line))


def long_id(table: Table, line: int) -> InputError:
    cause = f"an id is over {limits.MAX_ID_CHARACTERS:,} characters long"
    return table.bad_row(line, cause, "Check the columns and the quotes.")


def no_values(table: Table) -> InputError:
    return InputError(
        f"Every value in {table.name} is blank or missing, so it holds no observations.",
        "To count its pairs all the same, leave the values out with --skip-columns.",
    )


def _filtered(columns: dict[str, Any], kept: Mask) -> dict[str, Any]:
    return {
        name: column.filter(kept) if isinstance(column, pl.Series) else column[kept]
        for name, column in columns.items()
        if column is not None
    }
