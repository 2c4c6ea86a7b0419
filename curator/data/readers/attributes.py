"""Attributes: from a table with a row for each entity, or from the further columns of the observations."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints
from curator.data.readers import limits
from curator.data.readers.formats import open_table
from curator.data.readers.headers import HeaderHints, row_without, stray_row
from curator.data.readers.ids import Numbering, id_warnings, too_long
from curator.data.readers.lists import id_column
from curator.data.readers.names import LABELS, ROLES, first_named, is_index, is_known, plain, untyped
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import LINE, Column, InputTable, column_names, text_of
from curator.data.readers.tools import recognised
from curator.errors import InputError
from curator.text import quoted, some

_MOST_GROUPS = 100
_IDENTIFYING = re.compile(r"(?i)name|mail|phone|address|(^|[\W_])ip([\W_]|$)")


@dataclass(frozen=True, eq=False)
class Attributes:
    name: str
    has_header: bool
    id_column: str
    label_column: str | None
    ids: pl.Series
    labels: pl.Series | None
    values: list[pl.Series]
    warnings: list[str]


def read_attributes(
    data: Any,
    side: str,
    id: Column | None = None,
    label: Column | None = None,
    names: Sequence[str] = (),
    header: bool | None = None,
    **reading: Any,
) -> Attributes:
    """`names` are for the columns in order. They may leave out the id, and a blank or `-` drops a column."""
    expected = [
        column for column in (id, label, *names) if isinstance(column, str) and not column.isdecimal()
    ]
    hints = HeaderHints(header, expected, widths=_widths(names, id))
    table = open_table(data, hints, **reading)
    if names and header is None and table.has_header and not _heads_itself(table, names):
        table = open_table(data, replace(hints, header=False), **reading)
    if not names and not table.has_header:
        table = recognised(table, ImportOptions())
    renamed = _renamed(table, names, id)
    shown = replace(table, columns=[renamed.get(column, column) for column in table.columns], has_header=True)
    key = shown.column(id, "--id") if id is not None else id_column(shown, side)
    others = [
        name for name in renamed.values() if name != key and not (name == shown.columns[0] and is_index(name))
    ]
    title = shown.column(label, "--label") if label is not None else first_named(others, LABELS[1:])
    if not (title or names or table.has_header):
        title = _wordiest(table, others)
    for wanted in (key, title):
        if wanted and wanted not in renamed.values():
            raise InputError(
                f"--names drops the column {quoted(wanted)}, which is needed.", "Give it a name."
            )
    others = [name for name in others if name not in table.aside]
    if {"n-votes", "n-agree"} <= set(others):  # The numbered columns of Polis's participants are votes.
        others = [name for name in others if not name.isdecimal()]
    whole = table.whole()
    if whole.height > 1 and (error := stray_row(table, whole[LINE][-1], whole.row(-1)[:-1])):
        raise error
    cells = pl.DataFrame({name: whole[column] for column, name in renamed.items()} | {LINE: whole[LINE]})
    cells = _one_row_each(cells, key, table)
    values = [
        _as_lists(cells[name], column) for column, name in renamed.items() if name in others and name != title
    ]
    warnings = [*table.warnings, *id_warnings(cells[key], table)]
    if not table.has_header and (numbered := [column.name for column in values if column.name.isdecimal()]):
        warnings.append(
            f"{table.name} has no header, so attributes are named by their place: {some(numbered)}. "
            "To name them, give --names."
        )
    labels = cells[title] if title else None
    return Attributes(table.name, table.has_header, key, title, cells[key], labels, values, warnings)


def _wordiest(table: InputTable, columns: list[str]) -> str | None:
    """The first column that reads like titles: several words, and hardly two alike."""
    head = table.head(200)
    for column in columns:
        cells = head[column].drop_nulls()
        is_text = cells.str.contains(r"\p{L}.* .*\w").sum() > head.height / 2
        if is_text and cells.n_unique() > max(0.9 * head.height, 2):
            return column
    return None


def _widths(names: Sequence[str], id: Column | None) -> tuple[int, ...]:
    """The table's widths at which the last of `names` is for its last column."""
    if not names or names[-1] in ("", "-"):
        return ()
    return (len(names),) if id in names or _names_an_id(names[0]) else (len(names), len(names) + 1)


def _heads_itself(table: InputTable, names: Sequence[str]) -> bool:
    """With names given, a first row of words is a header only on stronger evidence than its looks."""
    ids = table.head(50)[table.columns[0]]
    numbered = ids.str.contains(r"\d").all() and not any(map(str.isdigit, table.columns[0]))
    return numbered or is_known(table.columns[0]) or plain(table.columns[0]) in map(plain, names)


def _renamed(table: InputTable, names: Sequence[str], id: Column | None) -> dict[str, str]:
    """Each column that is kept, with its new name."""
    if len(names) > len(table.columns):
        raise InputError(
            f"--names has {len(names)} names, and {table.name} has {len(table.columns)} columns.",
            "Give one for each column, in order.",
        )
    names = list(names)
    if len(names) == len(table.columns) - 1 > 0 and id not in names and not _names_an_id(names[0]):
        names.insert(table.columns.index(table.column(id or 1, "--id")), "id")
    given = [*names, *(untyped(column) for column in table.columns[len(names) :])]
    distinct = column_names([name if name != "-" else "" for name in given], table.name)
    kept = zip(table.columns, given, distinct, strict=True)
    return {column: name for column, asked, name in kept if asked.strip() not in ("", "-")}


def _names_an_id(name: str) -> bool:
    return first_named([name], ("id", *ROLES["user"], *ROLES["item"])) is not None


def _one_row_each(cells: pl.DataFrame, key: str, table: InputTable) -> pl.DataFrame:
    if cells.is_empty():
        raise InputError(f"{table.name} has no rows below its header.", "Check that it was saved.")
    if cells[key].has_nulls():
        *row, line = cells.filter(cells[key].is_null()).row(0)
        raise row_without(table, line, "id", row)
    if (long := too_long(cells[key])) is not None:
        raise table.bad_row(cells[LINE][long], f"its id is over {limits.MAX_ID_CHARACTERS:,} characters long")
    if cells[key].n_unique() < cells.height:
        cells = cells.filter(cells.drop(LINE).to_struct().is_first_distinct())
    again = cells.filter(~cells[key].is_first_distinct())
    if again.height:
        first = cells.filter(cells[key] == again[key][0])[LINE][0]
        raise table.bad_row(
            again[LINE][0],
            f"the id {quoted(again[key][0])} is on {table.unit} {first} too, with other values",
            "Keep one row for each id, or name the id column with --id.",
        )
    return cells


def _as_lists(values: pl.Series, heading: str) -> pl.Series:
    """RecBole's `token_seq` columns are lists with spaces between their parts."""
    return values.str.replace_all(" ", "|") if heading.endswith(":token_seq") else values


def further_name(column: str) -> str:
    """What a batch calls a column that has no role, apart from the roles' own names."""
    return f"further {column}"


def describing_columns(table: InputTable, roles: dict[str, str], unused: list[str]) -> dict[str, list[str]]:
    """Of these columns, those that have one cell for each user or item in the first rows, with those roles.

    What could name a person is never stored unasked.
    """
    if not table.has_header or not unused or len(unused) > _MOST_GROUPS:
        return {}
    head, found = table.head(2_000), dict[str, list[str]]()
    for column in (name for name in unused if not is_index(name)):
        for role in ("item",) if _IDENTIFYING.search(column) else ("user", "item"):
            filled = pl.DataFrame({"id": head[roles[role]], "cell": head[column]}).drop_nulls()
            if filled.n_unique() == filled["id"].n_unique():
                found.setdefault(column, []).append(role)
    return found


class ConstantColumns:
    """Follows the columns that may describe users or items, and drops each once an entity has two cells."""

    def __init__(self, columns: dict[str, list[str]]) -> None:
        self._left = {(column, role): _Cells() for column, roles in columns.items() for role in roles}
        self._rows = 0

    def see(self, entities: dict[str, Ints], batch: pl.DataFrame) -> None:
        self._rows += batch.height
        for (column, role), cells in list(self._left.items()):
            if not cells.see(entities[role], batch[further_name(column)]):
                del self._left[column, role]

    def attributes(self, name: str, ids: dict[str, pl.Series]) -> dict[str, list[Attributes]]:
        """By side. A column that never repeats a cell for anyone describes only a side with one row each."""
        found: dict[str, list[Attributes]] = {}
        taken = set()
        for (column, role), cells in sorted(self._left.items(), key=lambda each: not each[1].repeats):
            places = np.flatnonzero(cells.codes >= 0)
            is_group = len(ids[role]) == self._rows and len(cells.texts.ids) <= _MOST_GROUPS
            if (
                column not in taken
                and len(places)
                and (cells.repeats or (is_group and not _IDENTIFYING.search(column)))
            ):
                taken.add(column)
                values = cells.texts.ids.gather(cells.codes[places])
                found.setdefault(f"{role}s", []).append(
                    column_as_attribute(name, role, column, ids[role].gather(places), values)
                )
        return found


def column_as_attribute(name: str, role: str, column: str, ids: pl.Series, cells: pl.Series) -> Attributes:
    if role == "item" and plain(column) in LABELS[1:]:
        return Attributes(name, True, "", column, ids, cells, [], [])
    return Attributes(name, True, "", None, ids, None, [cells.alias(untyped(column))], [])


class _Cells:
    """One column's cell for each entity, as its place among `texts`, or -1."""

    def __init__(self) -> None:
        self.texts, self.codes, self._filled = Numbering(), np.zeros(0, np.int32), 0

    @property
    def repeats(self) -> bool:
        return self._filled > int(np.count_nonzero(self.codes >= 0))

    def see(self, entities: Ints, cells: pl.Series) -> bool:
        """Whether every entity still has one cell. Blanks do not count."""
        cells = text_of(cells).str.strip_chars()
        filled = (cells != "").fill_null(False)
        entities, codes = entities[filled.to_numpy()], self.texts.add(cells.filter(filled))
        more = max(0, entities.max(initial=-1) + 1 - len(self.codes))
        self.codes, self._filled = (
            np.pad(self.codes, (0, more), constant_values=-1),
            self._filled + len(codes),
        )
        is_first = self.codes[entities] < 0
        self.codes[entities[is_first]] = codes[is_first]
        return bool((self.codes[entities] == codes).all())
