"""The one reader of predictions, for `plan test`, `verdict` and `evaluate`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from curator.compute.graph.sample import SIDES, Ints
from curator.data.predictions.arrays import array_model, is_arrays, places_by_number
from curator.data.predictions.cells import CellIds
from curator.data.predictions.models import FunctionPredictor, Predictor, TablePredictor
from curator.data.predictions.values import scored_values
from curator.data.readers.scored import Scored, read_predictions
from curator.errors import InputError
from curator.text import count

MAX_MODELS = 10


def named_sources(predictions: Any) -> dict[str, Any]:
    """From one model, a list of them, or a mapping from names to them."""
    if predictions is None:
        return {}
    if is_arrays(predictions) or not isinstance(predictions, Mapping | list | tuple):
        return _named_by_file([predictions])
    if len(predictions) > MAX_MODELS:
        raise InputError(
            f"{len(predictions)} models were given, and the limit is {MAX_MODELS}.", "Compare fewer at once."
        )
    if isinstance(predictions, Mapping):
        return {str(name): source for name, source in predictions.items()}
    return _named_by_file(predictions)


def read_model(
    name: str,
    source: Any,
    cells: CellIds,
    check: Callable[[], None],
    wide: bool = False,
    classes: bool = False,
) -> Predictor:
    """With `classes` a prediction may be a word. `check` may raise to stop the reading."""
    name = str(source) if isinstance(source, str | Path) else name
    if is_arrays(source):
        return array_model(name, source, cells)
    if callable(source):
        return FunctionPredictor(name, cells, source)
    return _table_model(
        name, read_predictions(source, cells.kind, wide, check, cells.ids["items"], classes), cells
    )


def _named_by_file(sources: Sequence[Any]) -> dict[str, Any]:
    """By the files' stems where those differ. Anything else is named by its place."""
    full = [str(each) if isinstance(each, str | Path) else f"model {n}" for n, each in enumerate(sources, 1)]
    if len(set(full)) < len(full):
        raise InputError("The same file of predictions was given twice.", "Give each model once.")
    short = [Path(name).stem for name in full]
    return dict(zip(short if len(set(short)) == len(short) else full, sources, strict=True))


def _table_model(name: str, scored: Scored, cells: CellIds) -> TablePredictor:
    every_key = _keys(name, scored, cells)
    rows = np.flatnonzero(every_key >= 0)
    if not len(rows):
        first = (
            scored.rows.user_ids[int(scored.rows.users[0])],
            scored.rows.item_ids[int(scored.rows.items[0])],
        )
        raise InputError(
            f"{name} predicts none of the project's cells, such as {cells.named(0)}. Its own first pair is "
            f"{first}.",
            "Spell the ids as in the data, with the user first.",
        )
    rows = rows[np.argsort(every_key[rows], kind="stable")]
    keys, values = every_key[rows], scored_values(scored)[rows]
    # An undirected pair may be predicted once each way, and then counts as the mean.
    clashes = (keys[1:] == keys[:-1]) & (values[1:] != values[:-1]) & (np.diff(scored.rows.users[rows]) == 0)
    if clashes.any():
        earlier, later = scored.rows.lines[rows[clashes.argmax() :][:2]]
        cause = f"it predicts the same cell as {scored.table.unit} {earlier}, with another value"
        raise scored.table.bad_row(later, cause, "Keep one row for a cell, and one model in a file.")
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    means = np.add.reduceat(values, starts) / np.diff(starts, append=len(keys))
    notes = list(scored.table.warnings)
    if ignored := len(every_key) - len(rows):
        notes.append(f"Ignored {count(ignored, 'rows')} of {name}: unknown or excluded ids.")
    return TablePredictor(name, cells, keys[starts], means, scored, notes=tuple(notes))


def _keys(name: str, scored: Scored, cells: CellIds) -> Ints:
    """A wide table with no ids is a matrix: its first row may be user 0 as well as user 1."""
    rows, ends = scored.rows, []
    is_wide = rows.layout.name == "wide" and cells.kind == "bipartite"
    is_unnamed = (is_wide and "user" not in rows.layout.roles, is_wide and not scored.table.has_header)
    for side, ids, by_place in zip(SIDES, (rows.user_ids, rows.item_ids), is_unnamed, strict=True):
        own = cells.rows(side, ids)
        if by_place:
            places = places_by_number(name, cells, side, len(ids))
            own = np.full(len(ids), -1)
            own[places] = np.arange(len(places))
        ends.append(own)
    return cells.keys(ends[0][rows.users], ends[1][rows.items])
