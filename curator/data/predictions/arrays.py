"""Predictions as NumPy arrays: a matrix, or user and item factors."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Floats, Ints, Side
from curator.data.predictions.cells import CellIds, places_in
from curator.data.predictions.losses import Loss
from curator.data.predictions.models import FactorPredictor, MatrixPredictor, Predictor
from curator.data.readers.table import text_of
from curator.errors import InputError
from curator.text import count, quoted

SUFFIXES = (".npy", ".npz")
_ROWS_SEEN, _FEWEST_CELLS = 200, 30
_FACTORS = ("user_factors", "item_factors")
_NAMES = {"predictions", *_FACTORS, "user_bias", "item_bias", "offset", *SIDES, "user_ids", "item_ids"}
_LAYOUT = (
    "Save `predictions` (users by items), or `user_factors` and `item_factors`, in a .npz file, "
    "with the ids in `users` and `items`."
)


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
    ids = cells.ids["items"].cast(pl.Int64, strict=False).drop_nulls().to_numpy()
    if np.diff(np.sort(rows)).all() and np.isin(rows, np.r_[ids, : cells.shape[1] + 1]).all():
        raise InputError(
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
