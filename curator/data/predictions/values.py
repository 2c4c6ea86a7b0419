"""The values that models predict: as numbers, with their scale, and with the plainest guess at them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats, Ints, SampleGraph
from curator.data.predictions.cells import CellIds, cells_of, found_in
from curator.store.drawn_tests import class_values
from curator.store.evaluation import imported_kinds
from curator.store.scale import folded
from curator.store.snapshot import Snapshot

# A word is held as a number above this one, made from its letters, so that all files agree on it.
FIRST_WORD = float(1 << 49)
MOST_LEVELS = 101
_SHRINKAGE = 5
_SPELLINGS: dict[float, str] = {}  # of the words met so far, for messages


def with_words(numbers: Floats, words: pl.Series | None) -> Floats:
    """Words that differ only in letter case are one."""
    if words is None or words.null_count() == len(words):
        return numbers
    words = words.cast(pl.String)
    codes = {
        word: FIRST_WORD + int.from_bytes(hashlib.sha256(folded(word).encode()).digest()[:6])
        for word in words.drop_nulls().unique(maintain_order=True)
    }
    _SPELLINGS.update({code: word for word, code in codes.items()})
    return np.where(
        words.is_null(), numbers, words.replace_strict(codes, default=None, return_dtype=pl.Float64)
    )


def spelling(value: float) -> str:
    return _SPELLINGS.get(value, f"{value:g}")


def is_word(values: Floats) -> np.ndarray:
    return (values >= FIRST_WORD) & (values < 2 * FIRST_WORD)


def as_numbers(values: Any) -> Floats:
    array = np.asarray(values)
    if array.dtype.kind in "fiub":
        return array.astype(np.float64)
    text = pl.Series([None if value is None else str(value) for value in array.ravel()], dtype=pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    return with_words(numbers.to_numpy(), text.set(numbers.is_not_null(), None))


def observed_values(snapshot: Snapshot) -> Floats:
    """The value of each of the graph's pairs. In data without values an observation means yes, which is 1."""
    values = snapshot.values().astype(np.float64)
    if (is_number := ~np.isnan(values)).all():
        return values
    with snapshot.database.reading() as connection:
        words, (has_numbers, has_words) = class_values(connection), imported_kinds(connection)
    ends = (snapshot.rows_of_nums(side, words[f"{side[:-1]}_num"].to_numpy()) for side in snapshot.nums)
    places, is_there = found_in(CellIds({}, snapshot.graph.kind).keys(*ends), snapshot.graph.keys())
    # An answer such as "Not sure" among ratings is no class.
    if has_words or is_there.sum() > is_number.sum():
        values[places[is_there]] = with_words(np.zeros(len(words)), words["value_text"])[is_there]
    elif not has_numbers and np.isin(values[is_number], (0, 1)).all():
        values[~is_number] = 1
        values[places[is_there]] = np.nan
    return values


def is_blank(values: Floats) -> bool:
    """Whether these are the values of data that has none, where every observation counts as 1."""
    return bool((values == 1).all())


@dataclass(frozen=True, eq=False)
class ValueRange:
    """`levels` lists the values if they are few, or classes. `quantiles` are a few typical ones."""

    low: float
    high: float
    levels: Floats
    quantiles: Floats
    has_words: bool

    @classmethod
    def of(cls, values: Floats, asked: Mapping[str, Any] | None = None) -> Self:
        """`asked` is the scale that people were given, as a round stores it."""
        choices = [choice[0] for choice in (asked or {}).get("choices", ())]
        ends = [end for name in ("low", "high") if (end := (asked or {}).get(name)) is not None]
        values, offered = values[~np.isnan(values)], as_numbers(choices + ends)
        has_words = bool(is_word(values).any() or 2 * is_word(offered).sum() > len(offered))
        if not has_words:
            offered = offered[~is_word(offered)]
        elif is_blank(values[~is_word(values)]) and 2 * is_word(values).sum() < len(values):
            values = values[is_word(values)]
        values = np.sort(np.r_[values, offered])
        if not len(values) or values[0] == values[-1]:
            values = np.sort(np.r_[values[:1], 0.0, 1.0])
        levels = values[np.diff(values, prepend=-np.inf) > 0]
        typical = np.unique(values[(np.array([0, 0.25, 0.5, 0.75, 1]) * (len(values) - 1)).astype(int)])
        listed = levels if has_words or len(levels) <= MOST_LEVELS else levels[:0]
        return cls(levels[0], levels[-1], listed, typical, has_words)

    @property
    def step(self) -> float:
        return float(np.diff(self.levels).min()) if len(self.levels) else (self.high - self.low) / MOST_LEVELS

    def clipped(self, values: Floats) -> Floats:
        return values.clip(self.low, self.high)

    def nearest(self, values: Floats) -> Floats:
        """The nearest level, and of two the higher."""
        if self.has_words or not len(self.levels):
            return values
        nearest = self.levels[np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, values, "right")]
        return np.where(np.isnan(values) | is_word(values), values, nearest)


@dataclass(frozen=True, eq=False)
class PlainGuess:
    """The mean, plus each user's and item's offset. `held_out` guesses each observation without it."""

    mean: float
    users: Floats
    items: Floats
    values: Floats
    held_out: Floats

    @classmethod
    def of(cls, graph: SampleGraph, values: Floats) -> Self:
        known = ~np.isnan(values)
        users, items, values = graph.users[known], graph.items[known], values[known]
        numbers = ~is_word(values)
        mean = float(values[numbers].mean()) if numbers.any() else 0.0
        left = np.where(numbers, values - mean, 0)
        if not left.any():
            return cls(mean, np.zeros(graph.num_users), np.zeros(graph.num_items), values, left + mean)
        offsets, held_out = [], np.full(len(values), mean)
        for rows, size in ((items, graph.num_items), (users, graph.num_users)):
            sums, counts = np.bincount(rows, left, size), np.bincount(rows, minlength=size) + _SHRINKAGE
            offsets.append(sums / counts)
            held_out += (sums[rows] - left) / (counts[rows] - 1)
            left = left - offsets[-1][rows]
        return cls(mean, offsets[1], offsets[0], values, held_out)

    def at(self, keys: Ints) -> Floats:
        users, items = cells_of(keys)
        return self.mean + self.users[users] + self.items[items]
