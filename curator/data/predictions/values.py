"""The values that models predict: as numbers, with their scale, and with the plainest guess at them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from curator.audit.disagreement_inputs import values_to_fit
from curator.compute.graph.sample import Floats, Ints, SampleGraph
from curator.data.predictions.cells import CellIds, cells_of, found_in
from curator.data.readers.scored import Scored
from curator.store.drawn_tests import class_values
from curator.store.snapshot import Snapshot

# A word is held as a number above this one, made from its letters, so that all files agree on it.
FIRST_WORD = float(1 << 49)
MOST_LEVELS = 101
_SHRINKAGE = 5


def with_words(numbers: Floats, words: pl.Series | None) -> Floats:
    if words is None or words.null_count() == len(words):
        return numbers
    words = words.cast(pl.String)
    codes = {
        word: FIRST_WORD + int.from_bytes(hashlib.sha256(word.encode()).digest()[:6])
        for word in words.drop_nulls().unique()
    }
    return np.where(
        words.is_null(), numbers, words.replace_strict(codes, default=None, return_dtype=pl.Float64)
    )


def is_word(values: Floats) -> np.ndarray:
    return (values >= FIRST_WORD) & (values < 2 * FIRST_WORD)


def as_numbers(values: Any) -> Floats:
    array = np.asarray(values)
    if array.dtype.kind in "fiub":
        return array.astype(np.float64)
    text = pl.Series([None if value is None else str(value) for value in array.ravel()], dtype=pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    return with_words(numbers.to_numpy(), text.set(numbers.is_not_null(), None))


def scored_values(scored: Scored) -> Floats:
    assert scored.values is not None
    return with_words(scored.values, scored.rows.classes)


def observed_values(snapshot: Snapshot) -> Floats:
    """The value of each of the graph's pairs. In data without values an observation means yes, which is 1."""
    values = values_to_fit(snapshot)
    if not np.isnan(values).any():
        return values
    with snapshot.database.reading() as connection:
        words = class_values(connection)
    if words.is_empty():
        return values if np.isfinite(values).any() else np.ones(len(values))
    ends = (snapshot.rows_of_nums(side, words[f"{side[:-1]}_num"].to_numpy()) for side in snapshot.nums)
    places, is_there = found_in(CellIds({}, snapshot.graph.kind).keys(*ends), snapshot.graph.keys())
    values[places[is_there]] = with_words(np.zeros(len(words)), words["value_text"])[is_there]
    return values


@dataclass(frozen=True, eq=False)
class ValueRange:
    """`levels` lists the values if they are few. `quantiles` are a few typical ones."""

    low: float
    high: float
    levels: Floats
    quantiles: Floats
    has_words: bool

    @classmethod
    def of(cls, values: Floats, asked: Mapping[str, Any] | None = None) -> Self:
        """`asked` is the scale that people were given, as a round stores it."""
        offered = [choice[0] for choice in (asked or {}).get("choices", ())]
        offered += [end for name in ("low", "high") if (end := (asked or {}).get(name)) is not None]
        values = np.sort(np.r_[values[~np.isnan(values)], as_numbers(offered)])
        has_words = bool(is_word(values).mean() > 0.5) if len(values) else False
        values = values if has_words else values[~is_word(values)]
        if not len(values) or values[0] == values[-1]:
            values = np.sort(np.r_[values[:1], 0.0, 1.0])
        levels = values[np.diff(values, prepend=-np.inf) > 0]
        typical = np.unique(values[(np.array([0, 0.25, 0.5, 0.75, 1]) * (len(values) - 1)).astype(int)])
        return cls(
            levels[0], levels[-1], levels[: len(levels) * (len(levels) <= MOST_LEVELS)], typical, has_words
        )

    @property
    def step(self) -> float:
        return float(np.diff(self.levels).min()) if len(self.levels) else (self.high - self.low) / MOST_LEVELS

    def clipped(self, values: Floats) -> Floats:
        return values.clip(self.low, self.high)

    def nearest(self, values: Floats) -> Floats:
        """The nearest level, and of two the higher."""
        if not len(self.levels):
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
