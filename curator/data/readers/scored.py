"""Test sets and predictions: cells by id, each with a number."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats, Kind
from curator.data.readers.names import ROLES, first_named, plain
from curator.data.readers.observations import Observations, open_source, read_observations
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import Table
from curator.errors import InputError

MAX_ROWS = 20_000_000
PREDICTION = (
    "prediction", "predictions", "predicted", "pred", "predictedrating", "predictedvalue", "predrating",
    "est", "estimate", "yhat", "ypred", "probability", "prob", "score",
)  # fmt: skip
PROPENSITY = ("propensity", "propensities", "propensityscore", "pscore")
_WIDEST_LONG = 5
TRUTH = ("rui", "ytrue", "truth", "actual", "observed")


@dataclass(frozen=True, eq=False)
class Scored:
    """`values` is None for a file of bare pairs, and `propensities` where a file has no such column."""

    rows: Observations
    values: Floats | None
    propensities: Floats | None = None

    @property
    def table(self) -> Table:
        return self.rows.layout.table


def read_predictions(
    data: Any, kind: Kind, wide: bool, check: Callable[[], None], items: pl.Series, classes: bool = False
) -> Scored:
    """A row for each cell, or a row for each user and a column for each of the project's `items`."""
    with _hinted("user,item,prediction", " A matrix needs the items' ids as its header."):
        if wide or _is_wide(data, items):
            # pandas keeps the users in the index, which is no column unless it has a name.
            is_indexed = type(getattr(data, "index", None)).__name__.endswith("Index")
            has_ids = is_indexed and list(data.index) != list(range(len(data))) and not any(data.index.names)
            data, options = data.rename_axis("user") if has_ids else data, ImportOptions(layout="wide")
        else:
            options = ImportOptions(value=_column(open_source(data, ImportOptions()), PREDICTION))
        scored = _read(data, kind, replace(options, classes=classes), check, classes)
    if scored.values is None:
        raise InputError(f"{scored.table.name} has no column of predictions.", "Name one `prediction`.")
    return scored


def _is_wide(data: Any, items: pl.Series) -> bool:
    """Whether items head its columns, or it has more columns than a long table without a header would."""
    table = open_source(data, ImportOptions(layout="wide"))
    if table.has_header and (_column(table, PREDICTION) or first_named(table.columns[:6], ROLES["item"])):
        return len(table.columns) > 2 and set(table.columns[1:]) <= set(items)
    headed = table.has_header and len(table.columns) > 2 and set(table.columns[1:]) <= set(items)
    return headed or len(table.columns) > _WIDEST_LONG


def read_test_set(
    data: Any, kind: Kind, imported: Mapping[str, Any], check: Callable[[], None], classes: bool = False
) -> Scored:
    """A file whose header does not name its columns is read as the project's own data was `imported`."""
    with _hinted("user,item,value"):
        options, propensity = _test_options(data, imported)
        scored = _read(data, kind, ImportOptions(**options), check, classes)
        if propensity is None:
            return scored
        columns: dict[str, Any] = {"value": propensity, "skip_columns": ()}
        chances = _read(data, kind, ImportOptions(**options | columns), check)
    assert chances.values is not None
    by_line = np.zeros(int(max(chances.rows.lines.max(), scored.rows.lines.max())) + 1)
    by_line[chances.rows.lines] = chances.values
    propensities = by_line[scored.rows.lines]
    if (propensities <= 0).any():
        line = scored.rows.lines[np.argmax(propensities <= 0)]
        raise scored.table.bad_row(line, "its propensity is not above 0", "Mend it, or delete the column.")
    return Scored(scored.rows, scored.values, propensities)


def _test_options(data: Any, imported: Mapping[str, Any]) -> tuple[dict[str, Any], str | None]:
    """The import options for a test set, and its column of propensities."""
    options = {name: imported[name] for name in ("missing", "classes") if name in imported}
    as_imported = {name: imported[name] for name in ("layout", "user", "skip_columns") if name in imported}
    is_long = imported.get("layout", "long") == "long"
    try:
        table = open_source(data, ImportOptions())
    except InputError:
        if is_long:
            raise
        return options | as_imported, None
    propensity = _column(table, PROPENSITY)
    options["skip_columns"] = [column for column in (propensity, _column(table, PREDICTION[:-1])) if column]
    if table.has_header and all(first_named(table.columns, ROLES[role]) for role in ("user", "item")):
        return options | {"value": _column(table, TRUTH)}, propensity
    if not is_long:
        return options | as_imported, None
    roles = {role: imported[role] for role in ("user", "item", "value", "predicate") if role in imported}
    if all(column in table.columns for column in roles.values()):
        options |= roles
    return options, propensity


def _column(table: Table, names: tuple[str, ...]) -> str | None:
    named = {plain(column): column for column in reversed(table.columns)}
    return next((named[name] for name in names if name in named), None)


def _read(
    data: Any, kind: Kind, options: ImportOptions, check: Callable[[], None], classes: bool = False
) -> Scored:
    """With `classes`, a value may be a word, and is then NaN in `values`."""

    def on_rows(rows: int) -> None:
        check()
        if rows > MAX_ROWS:
            raise InputError(
                f"A test set or a model's predictions may have at most {MAX_ROWS:,} rows.",
                "Keep a random sample of the cells, and the test rows.",
            )

    rows = read_observations(data, kind, options, on_rows)
    if classes and rows.classes is not None:
        return Scored(rows, rows.values)
    if rows.values is None or not (numbered := np.isfinite(rows.values)).any():
        return Scored(rows, None)
    if not numbered.all():
        raise rows.layout.table.bad_row(rows.lines[numbered.argmin()], "its value is not a number")
    return Scored(rows, rows.values.astype(np.float64))


@contextmanager
def _hinted(header: str, more: str = "") -> Iterator[None]:
    """Import's flags do not apply to these files, so a hint that names one gives way."""
    try:
        yield
    except InputError as error:
        if "--" not in error.hint:
            raise
        hint = f"Save it as UTF-8 CSV with the header {header} and numbers written like 1234.5.{more}"
        raise InputError(error.message, hint) from error
