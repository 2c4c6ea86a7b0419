"""A model is anything that gives a prediction for a cell, or NaN where it has none."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.data.predictions.cells import CellIds, cells_of, found_in, keys_of, turned
from curator.data.predictions.losses import Loss
from curator.data.predictions.values import as_numbers, is_word, spelling
from curator.data.readers.table import Table
from curator.errors import InputError

_BATCH = 1 << 16
_RESCALE = "Rescale it, or choose another --loss."


@dataclass(frozen=True, eq=False)
class Predictor:
    """`name` is what messages call it, and `loss` what it is judged by."""

    name: str
    cells: CellIds
    loss: Loss
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    def at(self, keys: Ints) -> Floats:
        """An undirected pair that is predicted once each way counts as the mean, or as either class."""
        values = self._in_batches(keys)
        if self.cells.kind == "undirected":
            other = self._in_batches(turned(keys))
            is_plain = np.isnan(other) | is_word(values)
            values = np.where(np.isnan(values), other, np.where(is_plain, values, (values + other) / 2))
        loss, unfit = self.loss, is_word(values)
        if loss.judges == "numbers":
            unfit |= (values < loss.least) | (values > loss.most) | np.isinf(values)
        if loss.judges != "classes" and unfit.any():
            raise self._refusal(keys[unfit.argmax()], values[unfit.argmax()])
        return values

    def _refusal(self, key: int, value: float) -> InputError:
        return InputError(
            f"{self.name} predicts {spelling(value)} for {self.cells.named(key)}, and {self.loss.needs}.",
            _RESCALE,
        )

    def for_users(self, users: Ints) -> Floats:
        """A row for each of these users and a column for every item."""
        return self.at(keys_of(users[:, None], np.arange(self.cells.shape[1])).ravel()).reshape(
            len(users), -1
        )

    def _in_batches(self, keys: Ints) -> Floats:
        batches = [self._predict(keys[start : start + _BATCH]) for start in range(0, len(keys), _BATCH)]
        values = np.concatenate([np.zeros(0), *batches])
        return np.where(values == -np.inf, np.nan, values)  # how toolkits mask the cells that they have seen

    def _predict(self, keys: Ints) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class TablePredictor(Predictor):
    """`keys` are sorted and distinct, and as the project stores them."""

    keys: Ints
    values: Floats
    table: Table
    lines: Ints

    def _in_batches(self, keys: Ints) -> Floats:
        places, is_there = found_in(self.cells.as_stored(keys), self.keys)
        return np.where(is_there, self.values[places], np.nan)

    def _refusal(self, key: int, value: float) -> InputError:
        line = self.lines[np.searchsorted(self.keys, self.cells.as_stored(np.array([key])))[0]]
        return self.table.bad_row(line, f"it holds {spelling(value)}, and {self.loss.needs}", _RESCALE)


@dataclass(frozen=True, eq=False)
class MatrixPredictor(Predictor):
    """`places` gives each user's row and each item's column in the matrix, or -1."""

    matrix: Floats
    places: tuple[Ints, Ints]

    def _predict(self, keys: Ints) -> Floats:
        users, items = (places[rows] for places, rows in zip(self.places, cells_of(keys), strict=True))
        return np.where((users < 0) | (items < 0), np.nan, self.matrix[users, items])


@dataclass(frozen=True, eq=False)
class FactorPredictor(Predictor):
    """A row for each of the project's users and items, NaN for one that the model does not know."""

    users: Floats
    items: Floats

    def _predict(self, keys: Ints) -> Floats:
        users, items = cells_of(keys)
        return np.einsum("ij,ij->i", self.users.take(users, 0), self.items.take(items, 0)).astype(np.float64)

    def for_users(self, users: Ints) -> Floats:
        return (
            super().for_users(users) if self.cells.kind == "undirected" else self.users[users] @ self.items.T
        )


@dataclass(frozen=True, eq=False)
class FunctionPredictor(Predictor):
    """`function(users, items)` takes two arrays of ids, as text."""

    function: Callable[..., Any]

    def _predict(self, keys: Ints) -> Floats:
        ids = (
            self.cells.ids[side].gather(rows)
            for side, rows in zip(self.cells.ids, cells_of(keys), strict=True)
        )
        values = as_numbers(self.function(*(each.to_numpy() for each in ids)))
        if values.size != len(keys):
            raise InputError(
                f"{self.name} gave {values.size:,} predictions for {len(keys):,} cells.",
                "It is called with an array of user ids and one of item ids, and must predict each pair.",
            )
        return values.ravel()


def all_predict(outputs: Floats) -> Mask:
    """Which cells every model predicts."""
    return np.asarray(~np.isnan(outputs).any(axis=0))


def listed_keys(models: Iterable[Predictor]) -> Ints | None:
    """The cells that every table among the models lists, or None if none is a table."""
    listed = [model.keys for model in models if isinstance(model, TablePredictor)]
    return reduce(lambda kept, other: kept[found_in(kept, other)[1]], listed) if listed else None


def predicted(models: Iterable[Predictor], keys: Ints) -> Floats:
    """A row for each model."""
    rows = [model.at(keys) for model in models]
    return np.array(rows).reshape(len(rows), len(keys))
