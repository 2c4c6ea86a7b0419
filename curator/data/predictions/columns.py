"""A model from a table: which column holds its predictions, and whether they are scores, ranks or labels.

A heading says what a column may be, and the data say what it cannot be. If two readings are left, the user
is asked. No column is taken by its place.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Floats, Ints
from curator.data.predictions.cells import CellIds, found_in
from curator.data.predictions.losses import loss_help
from curator.data.predictions.measures import Measure
from curator.data.predictions.models import (
    TablePredictor,
    check_not_lists,
    lists_refusal,
    may_be_items,
    places_by_number,
)
from curator.data.predictions.tables import Meaning, Scored, hinted, meaning_of, read_cells, scored_values
from curator.data.predictions.values import as_numbers, is_word
from curator.data.readers.formats import is_path
from curator.data.readers.names import ROLES, WEAK, first_named, is_index, snaked, stem
from curator.data.readers.numbers import is_blank
from curator.data.readers.observations import open_source
from curator.data.readers.options import ImportOptions
from curator.data.readers.roles import find_roles, one_column
from curator.data.readers.table import InputTable
from curator.errors import InputError
from curator.text import count, quoted

Truth = tuple[Ints, Floats]  # a test's keys, and its answers

# What toolkits give the cells that they have seen.
_MASKS = ("-inf", "-Inf", "-INF", "-infinity", "-Infinity")
_NUMBER = r"(?i)^([-+−]?([\d.,]+(e[-+]?\d+)?|inf|infinity)|true|false)$"
_AS_LISTS = f"`verdict` and `plan test` judge lists, with --loss {loss_help('lists', planned=True)}."
_HEAD, _WIDEST_LONG = 200, 5
_FEWEST_IN_RUNS = 4
_LOWEST_BEST = ("rank", "distance")
_BOOKKEEPING = r"(.+_)?(id|at|time|date|timestamp|ms|version|fold|split|seed|epoch)|(n|num)_.+"
_BETWEEN_ITEMS = r"[^\s,;|\[\]'\"]+"


@dataclass(frozen=True, eq=False)
class Listed:
    """One column's rows. A key is -1 where the project lacks an id."""

    scored: Scored
    keys: Ints
    values: Floats

    def equals(self, truth: Truth | None, measure: Measure) -> bool:
        """The test's answers, or what the loss makes of them, such as 1 for relevant."""
        if truth is None:
            return False
        order = np.argsort(truth[0])
        order = order[~np.isnan(truth[1][order])]
        places, is_there = found_in(self.keys, truth[0][order])
        answers, own = truth[1][order][places[is_there]], self.values[is_there]
        is_relevance = len(own) and np.ptp(own) and (measure.truths(answers) == own).all()
        return bool(is_relevance or (len(own) and (answers == own).all()))

    @cached_property
    def steps(self) -> tuple[Floats, Floats]:
        """Between each user's values, in the file's order and in rising order. NaN if they are too few."""
        users = self.scored.rows.users
        as_listed, rising = np.argsort(users, kind="stable"), np.lexsort((self.values, users))
        is_inner = np.diff(users[rising]) == 0
        if is_inner.sum() < _FEWEST_IN_RUNS:
            return np.full(1, np.nan), np.full(1, np.nan)
        return np.diff(self.values[as_listed])[is_inner], np.diff(self.values[rising])[is_inner]

    @cached_property
    def is_whole(self) -> bool:
        return not ((self.values % 1).any() or is_word(self.values).any())

    @property
    def is_run(self) -> bool:
        """Whether each user's values are 1, 2, 3 in some order."""
        return self.is_whole and self.values.min() in (0, 1) and bool((self.steps[1] == 1).all())

    @property
    def rises(self) -> bool:
        return bool((self.steps[0] > 0).all())

    @property
    def falls(self) -> bool:
        return bool((self.steps[0] < 0).all())

    def is_list(self, cells: CellIds) -> bool:
        """Whether each user's values all differ, and could be items or their places."""
        return self.is_whole and bool((self.steps[1] > 0).all()) and may_be_items(self.values, cells)


class PredictionTable:
    """`column` is the one that the user named, and `check` may raise to stop the reading."""

    def __init__(
        self, source: Any, column: str | None, cells: CellIds, check: Callable[[], None], wide: bool = False
    ) -> None:
        self._cells, self._check, self._notes = cells, check, list[str]()
        self._columns = dict[str | None, Listed]()
        with hinted("user,item,prediction", " A matrix needs the items' ids as its header."):
            self._source = _unpacked_lists(source, cells.ids["items"]) if column is None else source
            self._is_wide = wide or (column is None and _is_wide(self._source, cells.ids["items"]))
            self._table = open_source(self._source, ImportOptions(layout="wide" if self._is_wide else None))
            self._ids = {} if self._is_wide else _id_columns(self._table, column)
        self._named = None if column is None else self._table.column(column, "--predictions")
        self._head = self._table.head(_HEAD)
        self._can_be_named = is_path(self._source) and self._table.has_header

    def words(self) -> Floats:
        """The labels that it predicts, if any, for a project that has no values to tell them by."""
        columns = [self._named] if self._named else self._candidates()
        labels = [each for each in columns if self._meaning(each) in ("prediction", "value") or self._named]
        if not (worded := [each for each in labels if self._holds_words(each)]) or self._is_wide:
            return np.zeros(0)
        return np.unique(self._read(worded[0], classes=True).values)

    def model(self, name: str, measure: Measure, truth: Truth | None) -> TablePredictor:
        if self._is_wide:
            listed = self._read(None, measure.scale.has_words)
            self._check_matrix(name, listed, measure)
        else:
            listed = self._predictions(measure, truth)
        return _model(name, self._cells, measure, listed, self._notes)

    def _predictions(self, measure: Measure, truth: Truth | None) -> Listed:
        column = self._named or self._chosen(measure, truth)
        meaning, listed = self._meaning(column), self._read(column, measure.scale.has_words)
        is_named = self._named is not None and self._table.has_header
        is_sure = meaning == "prediction" or is_named
        if not is_sure and listed.equals(truth, measure):
            raise InputError(
                f"{self._place(column)} holds the test's own answers, which are no prediction.",
                f"Give the model's output. If it truly is that good, {self._naming(column)}.",
            )
        if meaning in _LOWEST_BEST if is_named else self._is_lowest_best(column, listed, measure):
            if measure.loss.judges != "lists":
                raise InputError(
                    f"{self._place(column)} holds ranks, which order the items and predict no value.",
                    f"{_AS_LISTS} Or give the model's predicted values.",
                )
            return replace(listed, values=np.where(is_word(listed.values), listed.values, -listed.values))
        ranks = (
            [] if is_sure else [each for each in self._candidates() if self._meaning(each) in _LOWEST_BEST]
        )
        if measure.loss.judges == "lists":
            return self._in_order(column, ranks[0]) if ranks else listed
        if not is_sure and meaning != "value" and (ranks or _is_off_scale(listed.values, measure)):
            raise InputError(
                f"{self._place(column)} holds scores from {listed.values.min():g} to "
                f"{listed.values.max():g}, which may only order the items. The data's values run from "
                f"{measure.scale.low:g} to {measure.scale.high:g}.",
                f"{_AS_LISTS} If they predict the values, {self._naming(column)}.",
            )
        return listed

    def _chosen(self, measure: Measure, truth: Truth | None) -> str:
        every = self._candidates()
        if not every:
            raise InputError(
                f"{self._table.name} has no column of predictions.",
                f"Head one `prediction`, or `rank` if it numbers each person's list. {self._table.listing()}",
            )
        left = self._likeliest(every, measure, truth)
        return (
            one_column(self._table, left, "predictions", f"To choose, {self._naming(left[-1])}.") or left[0]
        )

    def _likeliest(self, columns: list[str], measure: Measure, truth: Truth | None) -> list[str]:
        """Each test narrows the columns, unless it would leave none."""
        meaning, judges = self._meaning, measure.loss.judges

        def keep(test: Callable[[str], bool]) -> None:
            if len(columns) > 1:
                columns[:] = list(filter(test, columns)) or columns

        keep(lambda each: meaning(each) == "prediction")
        # A worded `label` stays even where the data has numbers, or its confidence would pass for the model.
        keep(
            lambda each: (
                self._holds_words(each) == measure.scale.has_words
                or (meaning(each) == "value" and self._holds_words(each))
            )
        )
        if meaning(columns[0]) == "prediction":
            keep(lambda each: each.casefold() == "prediction")
            return columns
        keep(lambda each: judges != "classes" or meaning(each) != "score")
        if measure.scale.has_words:
            keep(lambda each: meaning(each) == "value" or self._holds_a_class(each, measure.scale.levels))
        keep(lambda each: stem(each) not in WEAK)
        keep(lambda each: not self._is_truth(each, measure, truth))
        if "score" in map(meaning, columns):
            keep(lambda each: meaning(each) not in _LOWEST_BEST)
            keep(lambda each: bool(meaning(each)) or self._head[each].n_unique() > 1)
        elif judges == "lists":
            keep(lambda each: meaning(each) == "rank")
            keep(lambda each: meaning(each) == "distance")
        return columns

    def _candidates(self) -> list[str]:
        """The columns that may hold a model's output."""
        table = self._table
        return [
            column
            for column in table.columns
            if column not in (*self._ids.values(), *table.aside)
            and self._meaning(column) not in ("truth", "propensity", "spread")
            and not (table.has_header and (is_index(column) or re.fullmatch(_BOOKKEEPING, snaked(column))))
            and (self._meaning(column) or not _is_time_or_empty(table, column, self._head[column]))
        ]

    def _is_truth(self, column: str, measure: Measure, truth: Truth | None) -> bool:
        if truth is None or self._meaning(column) in _LOWEST_BEST:
            return False
        return self._read(column, measure.scale.has_words).equals(truth, measure)

    def _is_lowest_best(self, column: str, listed: Listed, measure: Measure) -> bool:
        """The heading says which end is the best, unless the values say otherwise."""
        meaning, counts_up = self._meaning(column), listed.is_run and listed.rises
        if counts_up and meaning is None:
            self._notes.append(f"Each user's values in {self._table.name} run 1, 2, 3: read as ranks.")
            return True
        if meaning == "distance" or (meaning == "rank" and (listed.is_whole or listed.rises)):
            return True
        if meaning == "prediction" and not self._can_be_named:
            return False
        if measure.loss.judges != "lists":
            is_doubtful = meaning == "rank" or (counts_up and meaning != "prediction")
        elif meaning is None:
            is_doubtful = listed.rises or listed.is_run or (listed.is_list(self._cells) and not listed.falls)
        else:
            is_doubtful = meaning == "rank" or (listed.is_run and not listed.falls)
        if is_doubtful:
            looks = (
                "is headed as ranks, but holds no whole numbers"
                if meaning == "rank"
                else "runs like ranks for each user"
            )
            if_not = "head it `score`" if meaning == "rank" else self._naming(column)
            raise InputError(
                f"{self._place(column)} {looks}. Is the lowest the best?",
                f"If so, head it `{'rank' if listed.is_whole else 'distance'}`. If not, {if_not}.",
            )
        return False

    def _in_order(self, score: str, rank: str) -> Listed:
        """Ranks part the scores that tie, as a list's maker saw them."""
        scores, ranks = self._read(score), self._read(rank)
        places, is_ranked = found_in(scores.scored.rows.lines, ranks.scored.rows.lines)
        own, users = np.where(is_ranked, ranks.values[places], np.inf), scores.scored.rows.users
        order = np.lexsort((own, -scores.values, users))
        own, is_inner = own[order], np.diff(users[order]) == 0
        if (is_inner & (own[1:] < own[:-1])).any():
            raise InputError(
                f"The columns {quoted(score)} and {quoted(rank)} of {self._table.name} put the items in "
                "different orders.",
                f"To choose, {self._naming(rank)}.",
            )
        is_later = (own[1:] != own[:-1]) | (np.diff(scores.values[order]) != 0)
        return replace(scores, values=-np.r_[0.0, is_later.cumsum()][np.argsort(order)])

    def _check_matrix(self, name: str, listed: Listed, measure: Measure) -> None:
        width = len(listed.scored.rows.item_ids)
        if measure.loss.judges == "lists" and listed.is_list(self._cells):
            raise lists_refusal(name)
        if len(listed.values) == width * len(listed.scored.rows.user_ids):
            check_not_lists(name, listed.values.reshape(-1, width)[:_HEAD], self._cells)

    def _read(self, column: str | None, classes: bool = False) -> Listed:
        if column in self._columns:
            return self._columns[column]
        source, options = self._source, ImportOptions(classes=classes, missing=_MASKS)
        if column is None:
            source, options = _with_index(source), replace(options, layout="wide")
        else:
            others = [each for each in self._table.columns if each not in (column, *self._ids.values())]
            options = replace(
                options, user=self._ids["user"], item=self._ids["item"], value=column, skip_columns=others
            )
        with hinted("user,item,prediction", " A matrix needs the items' ids as its header."):
            scored = read_cells(source, self._cells.kind, options, self._check, classes=True)
        if scored.values is None:
            raise InputError(f"{self._table.name} holds no predictions.", "Check that it was saved.")
        self._columns[column] = Listed(scored, _keys(scored, self._cells), scored_values(scored))
        return self._columns[column]

    def _meaning(self, column: str) -> Meaning | None:
        return meaning_of(column) if self._table.has_header else None

    def _holds_words(self, column: str) -> bool:
        cells = self._head[column].filter(~is_blank(self._head[column]))
        return 2 * cells.str.contains(_NUMBER).sum() < len(cells)

    def _holds_a_class(self, column: str, classes: Floats) -> bool:
        return bool(np.isin(as_numbers(self._head[column].drop_nulls()), classes).any())

    def _place(self, column: str) -> str:
        return f"Column {quoted(column) if self._table.has_header else column} of {self._table.name}"

    def _naming(self, column: str) -> str:
        if self._can_be_named:
            return f"name the column: --predictions {self._source}:{column}"
        return "head the column `prediction`"


def _id_columns(table: InputTable, named: str | None) -> dict[str, str]:
    """As `import` finds them, among the columns that are not headed as a model's output."""
    outputs = [each for each in table.columns if table.has_header and meaning_of(each) not in (None, "value")]
    outputs += [] if named is None else [table.column(named, "--predictions")]
    values = [each for each in table.columns if table.has_header and first_named([each], ROLES["value"])]
    roles = find_roles(replace(table, warnings=[]), ImportOptions(skip_columns=outputs + values))
    return {role: roles[role] for role in ("user", "item", "predicate") if role in roles}


def _is_time_or_empty(table: InputTable, column: str, cells: pl.Series) -> bool:
    if table.has_header and first_named([column], ROLES["time"]):
        return True
    is_time = cells.str.contains(r"^(1\d{9}(\d{3})?(\.\d*)?$|\d{4}-\d\d-\d\d)").all()
    return not cells.count() or bool(is_time)


def _is_wide(source: Any, items: pl.Series) -> bool:
    """Whether items head its columns, or it has more columns than a long table without a header would."""
    table = open_source(source, ImportOptions(layout="wide"))
    if table.has_header and len(table.columns) > 2 and set(table.columns[1:]) <= set(items):
        return True
    if len(table.columns) <= _WIDEST_LONG:
        return False
    table = open_source(source, ImportOptions())
    is_long = first_named(table.columns, ROLES["item"]) or any(map(meaning_of, table.columns[:20]))
    return not (table.has_header and is_long and len(set(table.columns) & set(items)) < _WIDEST_LONG)


def _with_index(source: Any) -> Any:
    """pandas keeps the users in the index, which is no column unless it has a name."""
    is_indexed = type(getattr(source, "index", None)).__name__.endswith("Index")
    has_ids = is_indexed and list(source.index) != list(range(len(source))) and not any(source.index.names)
    return source.rename_axis("user") if has_ids else source


def _unpacked_lists(source: Any, items: pl.Series) -> Any:
    """A row for each user with their best items in one cell, as Kaggle asks, becomes a row for each item."""
    table = open_source(source, ImportOptions())
    if len(table.columns) != 2:
        return source
    user, best = table.columns
    lists = table.head(_HEAD)[best].str.extract_all(_BETWEEN_ITEMS)
    if (
        not (lists.list.len() > 1).any()
        or 2 * lists.explode().is_in(items.implode()).sum() < lists.list.len().sum()
    ):
        return source
    rows = table.whole().select(user=user, item=pl.col(best).str.extract_all(_BETWEEN_ITEMS))
    rows = rows.with_columns(rank=pl.int_ranges(pl.col("item").list.len())).explode("item", "rank")
    return rows.drop_nulls().unique(["user", "item"], keep="first", maintain_order=True)


def _is_off_scale(values: Floats, measure: Measure) -> bool:
    """Most lie outside the data's values, or all could be probabilities where the values are none."""
    low, high = measure.scale.low, measure.scale.high
    if measure.scale.has_words or is_word(values).any():
        return False
    are_shares = values.min() >= 0 and values.max() <= 1 and bool((values % 1).any())
    is_classes = measure.loss.judges == "classes" and (low, high) != (0, 1)
    return bool(((values < low) | (values > high)).mean() > 0.5) or (are_shares and is_classes)


def _keys(scored: Scored, cells: CellIds) -> Ints:
    """A wide table with no ids is a matrix: its first row may be user 0 as well as user 1."""
    rows, ends = scored.rows, []
    is_wide = rows.layout.name == "wide" and cells.kind == "bipartite"
    is_unnamed = (is_wide and "user" not in rows.layout.roles, is_wide and not scored.table.has_header)
    for side, ids, by_place in zip(SIDES, (rows.user_ids, rows.item_ids), is_unnamed, strict=True):
        own = cells.rows(side, ids)
        # pandas saves the id 7 as 7.0 once it has shared an array with predictions.
        own = np.where(own < 0, cells.rows(side, ids.str.strip_suffix(".0")), own)
        if by_place:
            places = places_by_number(scored.table.name, cells, side, len(ids))
            own = np.full(len(ids), -1)
            own[places] = np.arange(len(places))
        ends.append(own)
    keys = cells.keys(ends[0][rows.users], ends[1][rows.items])
    if (keys < 0).all():
        first = rows.user_ids[int(rows.users[0])], rows.item_ids[int(rows.items[0])]
        raise InputError(
            f"{scored.table.name} predicts none of the project's cells, such as {cells.named(0)}. Its own "
            f"first pair is {first}.",
            "Spell the ids as in the data, with the user first.",
        )
    return keys


def _model(name: str, cells: CellIds, measure: Measure, listed: Listed, notes: list[str]) -> TablePredictor:
    table, read = listed.scored.table, listed.scored.rows
    rows = np.flatnonzero(listed.keys >= 0)
    rows = rows[np.argsort(listed.keys[rows], kind="stable")]
    keys, values, lines = listed.keys[rows], listed.values[rows], read.lines[rows]
    # An undirected pair may be predicted once each way, and then counts as the mean. Classes have none.
    is_one_way = (np.diff(read.users[rows]) == 0) | is_word(values[1:])
    if (clashes := (keys[1:] == keys[:-1]) & (values[1:] != values[:-1]) & is_one_way).any():
        earlier, later = lines[clashes.argmax() :][:2]
        cause = f"it predicts the same cell as {table.unit} {earlier}, with another value"
        raise table.bad_row(later, cause, "Keep one row for a cell, and one model in a file.")
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    means = np.add.reduceat(values, starts) / np.diff(starts, append=len(keys))
    notes = [*table.warnings, *notes]
    if ignored := len(listed.keys) - len(rows):
        notes.append(f"Ignored {count(ignored, 'rows')} of {name}: unknown or excluded ids.")
    return TablePredictor(
        name, cells, measure.loss, keys[starts], means, table, lines[starts], notes=tuple(notes)
    )
