"""Predictions that name an item and no user, which make the item the unit of a test.

They come as one table with a column for each model, or as a file each. Inside a test, a pool's items are the
cells of one user with no name.
"""

import csv
import io
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Floats, Ints
from curator.data.predictions.cells import CellIds
from curator.data.predictions.losses import loss_named, loss_names
from curator.data.predictions.measures import Measure, measure_named
from curator.data.predictions.models import is_arrays
from curator.data.predictions.sources import MAX_MODELS, with_column
from curator.data.predictions.tables import is_plain_value, meaning_of
from curator.data.predictions.values import MOST_LEVELS, ValueRange, is_word, spelling, with_words
from curator.data.readers.names import ROLES, first_named, is_index
from curator.data.readers.observations import open_source
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import LINE, InputTable, text_of
from curator.errors import InputError
from curator.store.entities import find_entities
from curator.store.snapshot import Snapshot
from curator.text import count, quoted, some

_MOST_LISTED_CLASSES = 500
_HEAD, _WIDEST_LONG = 200, 5
_TEXTS = ("text", "title", "sentence", "question", "prompt", "url")
_CLASS_PREFIX = r"(?i)^(p|probs?|proba|probability|score|class)[_ :.]+(?=.)"
_HOW_SURE = r"(?i)(probs?|proba|probability|score|confidence)([_ :.].+)?"


@dataclass(frozen=True, eq=False)
class Pool:
    """`outputs` is by (model, item), for the project's items in the rising `rows`. `levels` are its values,
    if they are classes or whole and few."""

    names: list[str]
    rows: Ints
    outputs: Floats
    levels: Floats
    notes: tuple[str, ...]

    def measure(
        self, loss: str | None, known: Floats, asked: Mapping[str, Any] | None, answers: Floats | None = None
    ) -> Measure:
        """`known` are the project's own values, and `asked` the scale that people were given.

        Where there is neither, the predictions say what the scale is.
        """
        has_scale = bool(len(known) or (asked and (asked["choices"] or asked["low"] is not None)))
        ends = np.array([np.floor(self.outputs.min()), np.ceil(self.outputs.max())])
        own = self.levels if len(self.levels) else ends
        scale = ValueRange.of(known if has_scale else own, asked)
        are_classes = bool(len(self.levels) and (len(scale.levels) or not len(known)))
        chosen = loss_named(loss or loss_names("classes" if are_classes else "numbers")[0])[0]
        if chosen.judges == "lists":
            raise InputError(
                f"A pool's items are on no person's list, so it has no {loss}.", "Choose another --loss."
            )
        if chosen.judges == "classes" and not len(scale.levels):
            scale = replace(scale, levels=own)
        if (
            chosen.judges == "classes"
            and not scale.has_words
            and len(scale.levels) == 2
            and not len(self.levels)
        ):
            self.outputs[:] = scale.nearest(self.outputs)  # the chances of a yes
        elif chosen.judges == "classes":
            self._check(lambda row: ~np.isin(row, scale.levels), f"the classes are {_listed(scale.levels)}")
            if not has_scale:
                self._check_spellings()
        else:
            if answers is not None and not scale.has_words:
                scale = ValueRange.of(np.r_[known, scale.low, scale.high, answers[~is_word(answers)]], asked)
            least, most = chosen.least, chosen.most
            self._check(lambda row: is_word(row) | (row < least) | (row > most), chosen.needs)
        return measure_named(chosen.name, scale, None, "bipartite", planned=True)

    def _check_spellings(self) -> None:
        """A model with other names for the classes, or that counts them from 1, would be wrong throughout."""
        spellings = {
            tuple(pl.Series(row).unique().sort()): name
            for name, row in zip(self.names, self.outputs, strict=True)
        }
        varied = sorted((each for each in spellings if len(each) > 1), key=len, reverse=True)
        for own in varied[1:]:
            is_shifted = len(own) == len(varied[0]) and set(np.subtract(own, varied[0])) in ({1}, {-1})
            if is_shifted or set(own).isdisjoint(varied[0]):
                ours, theirs = (
                    f"{spellings[each]} predicts {_listed(np.array(each))}" for each in (varied[0], own)
                )
                raise InputError(f"{ours}, and {theirs}.", "Spell the classes alike for every model.")

    def _check(self, is_unfit: Callable[[Floats], Any], rule: str) -> None:
        if len(self.levels) and not is_unfit(self.levels).any():
            return
        for name, row in zip(self.names, self.outputs, strict=True):
            if (unfit := is_unfit(row)).any():
                raise InputError(
                    f"{name} predicts {quoted(spelling(row[unfit.argmax()]))}, and {rule}.",
                    "Spell its labels as the data does, or choose another --loss.",
                )


def pool_cells(snapshot: Snapshot) -> CellIds:
    return CellIds({"users": pl.Series([""]), "items": snapshot.ids("items")}, "bipartite")


def scale_to_ask(measure: Measure) -> str:
    """As `export --scale` spells it. Predicted numbers may be shifted or squeezed, so their range is no
    scale."""
    scale = measure.scale
    if measure.loss.judges != "classes":
        if scale.low >= 0 and scale.high <= 1 and measure.loss.judges == "numbers":
            return "0..1:any"
        return "1..5:any" if scale.low >= 1 and scale.high <= 5 else "text"
    if len(scale.levels) > _MOST_LISTED_CLASSES:
        return "text"
    csv.writer(line := io.StringIO()).writerow(
        sorted(map(spelling, scale.levels), key=lambda name: name.zfill(12) if name.isdecimal() else name)
    )
    return line.getvalue().strip()


def pool_tables(sources: Mapping[str, Any], snapshot: Snapshot) -> dict[str, tuple[InputTable, str]] | None:
    """Each source's table with its column of items, or None if the predictions are for cells."""
    found = {}
    for name, source in sources.items():
        data = with_column(source)[0]
        is_table = not (is_arrays(data) or callable(data)) and snapshot.graph.kind == "bipartite"
        try:
            table = open_source(data, ImportOptions()) if is_table else None
        except InputError:  # The reader of cells knows more layouts, and says what is wrong.
            if isinstance(data, str | Path) and not Path(data).expanduser().exists():
                raise
            table = None
        if table is not None and (items := _item_column(table, snapshot)):
            found[name] = table, items
        elif not found:
            return None
        else:
            raise InputError(
                f"{next(iter(found))} predicts items, and {name} is no table of items.",
                "Give each model's file a column `item`, and none for users.",
            )
    return found or None


def read_pool(sources: Mapping[str, Any], snapshot: Snapshot) -> Pool | None:
    if (tables := pool_tables(sources, snapshot)) is None:
        return None
    names, parts, notes = list[str](), [], list[str]()
    for name, (table, items) in tables.items():
        columns = _model_columns(table, items, with_column(sources[name])[1], notes)
        rows, outputs = _read(table, items, columns, snapshot)
        if len(columns) > 1 and _are_class_chances(outputs):
            classes = _as_values(pl.Series([re.sub(_CLASS_PREFIX, "", each) for each in columns]))
            columns, outputs = columns[:1], classes[outputs.argmax(axis=0)][None]
        names += [name] if len(columns) == 1 else columns
        parts.append((rows, outputs))
        notes += table.warnings
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two models are called {quoted(twice[0])}.", "Give each its own name.")
    if len(names) > MAX_MODELS:
        raise InputError(
            f"{len(names):,} models were given, and the limit is {MAX_MODELS:,}.", "Compare fewer at once."
        )
    rows, outputs = _joined(parts)
    for name, own in zip(names, outputs, strict=True):
        if len(gaps := rows[np.isnan(own)]):
            example = quoted(snapshot.ids("items")[int(gaps[0])])
            raise InputError(
                f"{name} has no prediction for {len(gaps):,} of the {count(len(rows), 'items')}, such "
                f"as {example}.",
                "Predict every one, with a fallback if need be, or leave that model out.",
            )
    return Pool(names, rows, outputs, _levels(outputs), tuple(notes))


def _item_column(table: InputTable, snapshot: Snapshot) -> str | None:
    """None for a table of cells, which also has users: in a column, whatever its heading, or as its
    headings."""
    items = first_named(table.columns, ROLES["item"]) or first_named(table.columns, ("id",))
    others = [each for each in table.columns if each != items]
    if not table.has_header or items is None or not others or first_named(others, ("user",)):
        return None
    users, known_items = (snapshot.ids(side).implode() for side in SIDES)
    if any(pl.Series(others).is_in(ids).all() for ids in (users, known_items)):
        return None
    # A column headed `judge` may hold people, or a model's scores. So may one of small numbers.
    head = table.head(_HEAD)
    may_have_users = first_named(others, ROLES["user"]) or (
        len(others) <= _WIDEST_LONG and any(head[each].is_in(users).all() for each in others)
    )
    return None if may_have_users and _repeats(table, items, snapshot.graph.num_items) else items


def _repeats(table: InputTable, column: str, distinct: int) -> bool:
    """Whether a value comes twice, as it must in more rows than there are `distinct` ones."""
    seen = pl.Series(dtype=pl.String)
    for batch in table.batches():
        if len(seen.append(text_of(batch[column]))) > distinct:
            break
    return bool(seen.is_duplicated().any())


def _model_columns(table: InputTable, items: str, named: str | None, notes: list[str]) -> list[str]:
    if named is not None:
        return [table.column(named, "--predictions")]
    columns = [each for each in table.columns if each != items and not is_index(each)]
    for column in columns:
        if (twin := re.sub(r"(#|\.|_duplicated_)\d+$", "", column)) != column and twin in table.columns:
            raise InputError(
                f"{table.name} has two columns called {quoted(twin)}.", "Give each model its own name."
            )
    models = [each for each in columns if meaning_of(each) != "truth" and each.casefold() not in _TEXTS]
    sure = [each for each in models if re.fullmatch(_HOW_SURE, each)]
    named_ones = [each for each in models if each not in sure]
    if len(named_ones) == 1 and meaning_of(named_ones[0]) in ("prediction", "value"):
        models = named_ones  # one model, and perhaps how sure it is
    else:  # Beside models, a plain `label` or `answer` is the truth.
        headed = [each for each in models if each.casefold() == "prediction"]
        models = headed or [each for each in models if not is_plain_value(each)]
    if not models:
        raise InputError(
            f"{table.name} has no column of predictions.", f"Head one `prediction`. {table.listing()}"
        )
    if aside := [each for each in columns if each not in models]:
        notes.append(f"These columns of {table.name} are taken for no models: {some(aside)}.")
    return models


def _read(table: InputTable, items: str, columns: list[str], snapshot: Snapshot) -> tuple[Ints, Floats]:
    """The rows of its items that are not excluded, rising, and each column's values on them."""
    ids = pl.concat(
        [text_of(batch[items]).str.strip_chars() for batch in table.batches()]
        or [pl.Series([], dtype=pl.String)]
    )
    rows, lines = pool_cells(snapshot).rows("items", ids.fill_null("")), np.zeros(len(ids), np.int64)
    kept = np.flatnonzero(rows >= 0)
    places = np.full(len(ids), -1)
    places[kept[np.argsort(rows[kept])]] = np.arange(len(kept))
    outputs, start = np.empty((len(columns), len(kept))), 0
    for batch in table.batches():
        own, lines[start : start + len(batch)] = places[start : start + len(batch)], batch[LINE]
        for row, column in zip(outputs, columns, strict=True):
            row[own[own >= 0]] = _as_values(batch[column])[own >= 0]
        start += len(batch)
    with snapshot.database.reading() as connection:
        unknown = np.flatnonzero(rows < 0)[find_entities(connection, "items", ids.filter(rows < 0)) < 0]
    if len(unknown):
        cause = (
            f"the project has no item {quoted(ids[int(unknown[0])])} ({count(len(unknown), 'rows')} in all)"
        )
        hint = "Spell the ids as in the project, or add the items with `curator attributes --side items`."
        raise table.bad_row(lines[unknown[0]], cause, hint)
    if len(again := (~ids.is_first_distinct()).arg_true()):
        raise table.bad_row(
            lines[again[0]], f"it repeats the item {quoted(ids[again[0]])}", "Keep one row for an item."
        )
    if not len(kept):
        raise InputError(f"{table.name} predicts no item.", "Check that it was saved.")
    return np.sort(rows[kept]), outputs


def _as_values(cells: pl.Series) -> Floats:
    """NaN for a blank. A code such as 007 is a word, as it is on a scale."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return cells.cast(pl.Float64).to_numpy()
    text = text_of(cells)
    distinct = text.drop_nulls().unique()
    if (
        len(distinct) > _MOST_LISTED_CLASSES
        and not (numbers := text.cast(pl.Float64, strict=False)).has_nulls()
    ):
        return numbers.to_numpy()
    tidy = distinct.str.strip_chars().replace("", None)
    numbers = tidy.str.replace(r"^(-?\d+),(\d+)$", "$1.$2").cast(pl.Float64, strict=False)
    numbers = numbers.set(tidy.str.contains(r"^0\d").fill_null(False), None)
    values = with_words(numbers.to_numpy(), tidy.set(numbers.is_not_null(), None))
    return text.replace_strict(distinct, values, default=None, return_dtype=pl.Float64).to_numpy()


def _are_class_chances(outputs: Floats) -> bool:
    head = outputs[:, :_HEAD]
    return bool((head >= 0).all() and (abs(head.sum(axis=0) - 1) < 0.02).all() and (head % 1).any())


def _joined(parts: list[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    if len(parts) == 1:
        return parts[0]
    rows = np.unique(np.concatenate([own for own, _ in parts]))
    outputs, start = np.full((sum(len(each) for _, each in parts), len(rows)), np.nan), 0
    for own, each in parts:
        outputs[start : start + len(each), np.searchsorted(rows, own)] = each
        start += len(each)
    return rows, outputs


def _levels(outputs: Floats) -> Floats:
    levels = np.zeros(0)
    for row in outputs:
        levels = np.union1d(levels, pl.Series(row).unique().to_numpy())
        if (levels % 1).any():
            return levels[:0]
    is_few = is_word(levels).any() or len(levels) <= max(MOST_LEVELS, outputs.shape[1] / 10)
    return levels if is_few else levels[:0]


def _listed(levels: Floats) -> str:
    return some(sorted(map(spelling, levels)), 8)
