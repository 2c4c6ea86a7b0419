"""The one way in for predictions, for `plan test`, `verdict` and `evaluate`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from curator.compute.graph.sample import Floats
from curator.data.predictions.cells import CellIds
from curator.data.predictions.columns import PredictionTable, Truth
from curator.data.predictions.measures import Measure
from curator.data.predictions.models import (
    FunctionPredictor,
    Predictor,
    TablePredictor,
    array_model,
    is_arrays,
)
from curator.data.predictions.values import ValueRange, is_blank, is_word, spelling
from curator.errors import InputError
from curator.text import percent, quoted, some

MAX_MODELS = 2000
# Labels that the data lacks count as wrong, up to this share, if the model also uses every class.
_FEW_STRANGERS = 0.1


def named_sources(predictions: Any, most: int = MAX_MODELS) -> dict[str, Any]:
    """From one model, a list of them, or a mapping from names to them."""
    if predictions is None:
        return {}
    if is_arrays(predictions) or not isinstance(predictions, Mapping | list | tuple):
        return _named_by_file([predictions])
    if len(predictions) > most:
        raise InputError(
            f"{len(predictions)} models were given, and the limit is {most:,}.", "Compare fewer at once."
        )
    if isinstance(predictions, Mapping):
        return {str(name): source for name, source in predictions.items()}
    return _named_by_file(predictions)


def read_models(
    sources: Mapping[str, Any],
    cells: CellIds,
    measure: Measure,
    check: Callable[[], None],
    truth: Truth | None = None,
    wide: bool = False,
) -> dict[str, Predictor]:
    """Each is checked against the data, and against the test's `truth`. `check` may raise to stop."""
    models: dict[str, Predictor] = {}
    for name, source in sources.items():
        called, (data, column) = str(source) if isinstance(source, str | Path) else name, with_column(source)
        if is_arrays(data) and column is None:
            model = array_model(called, data, cells, measure.loss)
        elif callable(data):
            model = FunctionPredictor(called, cells, measure.loss, data)
        else:
            model = PredictionTable(data, column, cells, check, wide).model(called, measure, truth)
        if measure.loss.judges == "classes":
            model = _with_labels_checked(model, measure.scale, truth, column is not None)
        models[name] = model
    return models


def with_predicted_classes(values: Floats, sources: Mapping[str, Any], cells: CellIds) -> Floats:
    """Until a project has values of its own, the labels that its models predict stand for the classes."""
    if not is_blank(values):
        return values
    tables = (with_column(each) for each in sources.values() if not (is_arrays(each) or callable(each)))
    words = [PredictionTable(data, column, cells, lambda: None).words() for data, column in tables]
    return np.concatenate(words) if any(map(len, words)) else values


def with_column(source: Any) -> tuple[Any, str | None]:
    """`runs.csv:svd` is the column `svd` of that file."""
    named = isinstance(source, str | Path) and re.fullmatch(r"(.{2,}?):([^/\\]+)", str(source))
    return (named[1], named[2]) if named and not Path(source).expanduser().exists() else (source, None)


def _named_by_file(sources: Sequence[Any]) -> dict[str, Any]:
    """By the files' stems where those differ, else by their columns. Anything else is named by its place."""
    full = [str(each) if isinstance(each, str | Path) else f"model {n}" for n, each in enumerate(sources, 1)]
    if len(set(full)) < len(full):
        raise InputError("The same file of predictions was given twice.", "Give each model once.")
    stems = [Path(path).stem for path, _ in map(with_column, full)]
    columns = [with_column(name)[1] or stem for name, stem in zip(full, stems, strict=True)]
    names = next(each for each in (stems, columns, full) if len(set(each)) == len(each))
    return dict(zip(names, sources, strict=True))


def _with_labels_checked(
    model: Predictor, scale: ValueRange, truth: Truth | None, is_named: bool
) -> Predictor:
    """A label that is spelled or numbered another way than the data's would be wrong on every cell."""
    if isinstance(model, TablePredictor):
        labels = model.values
    else:
        labels = model.at(truth[0]) if truth is not None else np.zeros(0)
    labels = labels[~np.isnan(labels)]
    is_stranger = _strangers(labels, scale)
    if not is_stranger.any():
        if truth is not None and scale.has_words:
            _check_shared(model.name, np.unique(labels), np.unique(truth[1][~np.isnan(truth[1])]))
        return model
    share, first = is_stranger.mean(), quoted(min(map(spelling, np.unique(labels[is_stranger]))))
    uses_every_class = np.isin(scale.levels, labels).all()
    if share > 0.5 or not (is_named or (uses_every_class and share <= _FEW_STRANGERS)):
        more = " To count such labels as wrong, name their column, as in FILE:COLUMN." if share <= 0.5 else ""
        raise InputError(
            f"{model.name} predicts {first}, which is none of the classes "
            f"({some(sorted(map(spelling, scale.levels)), 8)}).",
            f"Spell its labels as the data does, in any letter case.{more}",
        )
    note = f"{percent(share)} of the labels of {model.name}, such as {first}, are none of the classes."
    return replace(model, notes=(*model.notes, note))


def _check_shared(name: str, labels: Floats, answers: Floats) -> None:
    if min(len(labels), len(answers)) > 1 and not np.isin(labels, answers).any():
        ours, theirs = (some(sorted(map(spelling, each)), 8) for each in (labels, answers))
        raise InputError(
            f"The labels of {name} ({ours}) and the test's answers ({theirs}) have no class in common.",
            "Spell both as the data does, in any letter case.",
        )


def _strangers(labels: Floats, scale: ValueRange) -> np.ndarray:
    """A number counts as the nearest class, unless they seem shifted, or are on another scale."""
    if scale.has_words:
        return ~np.isin(labels, scale.levels)
    if not len(labels):
        return np.zeros(0, bool)
    is_below, is_above = labels < scale.low, labels > scale.high
    is_shifted = (is_below.any() and labels.max() < scale.high) or (
        is_above.any() and labels.min() > scale.low
    )
    is_outside = is_below | is_above
    is_coded = not (labels % 1).any() and (is_shifted or 2 * is_outside.sum() > len(labels))
    return (is_outside & (is_coded or is_outside.mean() > 0.9)) | is_word(labels)
