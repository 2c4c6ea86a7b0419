"""A model gives a prediction for a cell, or NaN. It is a table, a matrix, factors or a function."""

import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Floats, Ints, Mask, Side
from curator.data.predictions.cells import CellIds, cells_of, found_in, keys_of, places_in, turned
from curator.data.predictions.losses import Loss
from curator.data.predictions.values import as_numbers, is_word, spelling
from curator.data.readers.table import InputTable, text_of
from curator.errors import InputError
from curator.text import count, quoted

_BATCH = 1 << 16
_RESCALE = "Rescale it, or choose another --loss."

SUFFIXES = (".npy", ".npz")
_ROWS_SEEN, _FEWEST_CELLS = 200, 30
_FACTORS = ("user_factors", "item_factors")
_NAMES = {"predictions", *_FACTORS, "user_bias", "item_bias", "offset", *SIDES, "user_ids", "item_ids"}
_LAYOUT = (
    "Save `predictions` (users by items), or `user_factors` and `item_factors`, in a .npz file, "
    "with the ids in `users` and `items`."
)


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
    table: InputTable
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


def is_arrays(source: Any) -> bool:
    """Whether it is one model's arrays, and not a collection of models."""
    if isinstance(source, Mapping):
        return set(_FACTORS) <= set(source) or ("predictions" in source and len(_NAMES & set(source)) > 1)
    if isinstance(source, tuple):
        return len(source) == 2 and all(map(_is_matrix, source))
    return _is_matrix(source) or (isinstance(source, str | Path) and Path(source).suffix.lower() in SUFFIXES)


def array_model(name: str, source: Any, cells: CellIds, loss: Loss) -> Predictor:
    arrays = _named_arrays(name, source)
    if unknown := sorted(set(arrays) - _NAMES):
        raise InputError(f"{name} holds `{unknown[0]}`, which is no known part of a model.", _LAYOUT)
    if "predictions" in arrays:
        matrix = _numbers(name, arrays, "predictions", 2)
        if len(arrays) == 1:
            check_not_lists(name, matrix[:_ROWS_SEEN], cells)
        users, items = (_places(name, arrays, cells, *each) for each in zip(SIDES, matrix.shape, strict=True))
        return MatrixPredictor(name, cells, loss, matrix, (users, items))
    if not set(_FACTORS) <= set(arrays):
        raise InputError(f"{name} holds neither a matrix of predictions nor both factors.", _LAYOUT)
    left, right = (_numbers(name, arrays, part, 2) for part in _FACTORS)
    if left.shape[1] != right.shape[1]:
        raise InputError(
            f"The factors of {name} have the shapes {left.shape} and {right.shape}.",
            "Give a row for each user and a row for each item, both of one length.",
        )
    left, right = _with_biases(name, arrays, left, right)
    rows = [
        (each, _places(name, arrays, cells, side, len(each)))
        for side, each in zip(SIDES, (left, right), strict=True)
    ]
    return FactorPredictor(
        name, cells, loss, *(np.where(own[:, None] < 0, np.nan, each[own]) for each, own in rows)
    )


def places_by_number(name: str, cells: CellIds, side: Side, length: int) -> Ints:
    """Where each entity lies among rows without ids, which is plain only if its ids are numbered."""
    ids = cells.ids[side]
    parts = ids.str.extract_groups(r"^(\D*)(\d{1,18})$").struct.unnest()
    numbers = parts["2"].cast(pl.Int64)
    if not numbers.has_nulls() and parts["1"].n_unique() == 1 and numbers.is_unique().all():
        rising = numbers.to_numpy()
        if length == len(ids):
            return np.argsort(np.argsort(rising))
        if rising.max() < length or (rising.min() > 0 and rising.max() == length):
            return rising - (rising.max() == length)
    elif length == len(ids) and ids.is_sorted():
        return np.arange(length)
    raise InputError(
        f"{name} covers {count(length, side)} without naming them, and the project has {len(ids):,}, "
        f"such as {quoted(ids[0])}. Which is which is not plain.",
        f"{_LAYOUT} In a table, give the ids as the header and the first column.",
    )


def check_not_lists(name: str, rows: Floats, cells: CellIds) -> None:
    """What `argsort`, or implicit's `recommend`, gives has the shape of a matrix of scores."""
    if rows.shape[1] < 3 or rows.size < _FEWEST_CELLS or not np.isfinite(rows).all():
        return
    if np.diff(np.sort(rows)).all() and may_be_items(rows, cells):
        raise lists_refusal(name)


def may_be_items(values: Floats, cells: CellIds) -> bool:
    """Whether each is an item's id, or a place among the items."""
    ids = cells.ids["items"].cast(pl.Int64, strict=False).drop_nulls().to_numpy()
    return bool(np.isin(values, np.r_[ids, : cells.shape[1] + 1]).all())


def lists_refusal(name: str) -> InputError:
    return InputError(
        f"Each row of {name} holds whole numbers that all differ, like a list of items or their ranks.",
        "Give a list as a table of user, item and rank. If they are scores, head them `prediction` in "
        "such a table.",
    )


def _is_matrix(source: Any) -> bool:
    is_frame = hasattr(source, "columns")
    return not is_frame and hasattr(source, "__array__") and getattr(source, "ndim", 0) == 2


def _named_arrays(name: str, source: Any) -> dict[str, Any]:
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        try:
            source = np.load(path, mmap_mode="r", allow_pickle=False)
            if isinstance(source, Mapping):
                with source as archive:  # type: ignore[attr-defined]
                    source = dict(archive)
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error.strerror or error}.", "Check its name.") from error
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{name} is not a NumPy file of plain arrays.", f"{_LAYOUT} Save text with `.astype(str)`."
            ) from error
    if isinstance(source, Mapping):
        return {"predictions": source["arr_0"]} if list(source) == ["arr_0"] else dict(source)
    return dict(zip(_FACTORS, source, strict=True)) if isinstance(source, tuple) else {"predictions": source}


def _numbers(name: str, arrays: dict[str, Any], part: str, dimensions: int) -> Floats:
    array = np.asarray(arrays[part])
    if array.ndim != dimensions or array.dtype.kind not in "fiub" or not array.size:
        raise InputError(f"`{part}` of {name} has the shape {array.shape} and holds {array.dtype}.", _LAYOUT)
    return array


def _with_biases(name: str, arrays: dict[str, Any], left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The biases and the offset become two more columns."""
    biases = []
    for part, size in (("user_bias", len(left)), ("item_bias", len(right)), ("offset", 1)):
        bias = _numbers(name, {part: np.ravel(arrays.get(part, np.zeros(size)))}, part, 1)
        if len(bias) != size:
            raise InputError(f"`{part}` of {name} has {len(bias):,} numbers.", f"Give {size:,}.")
        biases.append(bias)
    precision = np.result_type(left, right, np.float32)
    return (
        np.column_stack([left, biases[0] + biases[2], np.ones(len(left))]).astype(precision),
        np.column_stack([right, np.ones(len(right)), biases[1]]).astype(precision),
    )


def _places(name: str, arrays: dict[str, Any], cells: CellIds, side: Side, length: int) -> Ints:
    given = arrays.get(side, arrays.get(f"{side[:-1]}_ids"))
    if given is None:
        return places_by_number(name, cells, side, length)
    array = np.ravel(given)
    ids = text_of(pl.Series(array if array.dtype.kind in "fiu" else array.astype(str))).str.strip_chars()
    if len(ids) != length or not ids.is_unique().all():
        raise InputError(
            f"{name} names {ids.n_unique():,} distinct {side} for {length:,} rows of numbers.",
            "Name each once.",
        )
    places = places_in(cells.ids[side], ids)
    if (places < 0).all():
        raise InputError(
            f"{name} knows none of the project's {side}. It has {quoted(ids[0])}, and the project "
            f"{quoted(cells.ids[side][0])}.",
            "Spell the ids as in the data.",
        )
    return places
