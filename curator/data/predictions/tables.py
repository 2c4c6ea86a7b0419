"""Test sets and predictions as tables: what their headings mean, and their cells with a value each."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from curator.compute.graph.sample import Floats, Kind
from curator.data.predictions.losses import Loss
from curator.data.predictions.values import with_words
from curator.data.readers.names import ROLES, first_named, snaked
from curator.data.readers.observations import Observations, open_source, read_observations
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import InputTable
from curator.errors import InputError

MAX_ROWS = 20_000_000

# A `score` orders cells and may be on any scale. A `value`, such as `rating`, may be true or predicted.
Meaning = Literal["truth", "propensity", "spread", "rank", "distance", "prediction", "score", "value"]
_VALUE = "(values?|ratings?|votes?|stars|labels?|class|answer|response|grade|relevance|target|y)"
_TRUE = "(y?true|truth|actual|observed|gold|gt|real|r_?ui)"
# The first row that matches a heading, written in lower case with _ between its words, gives its meaning.
_HEADINGS: dict[Meaning, str] = {
    "truth": rf"({_VALUE}_|col_|ground_?)?{_TRUE}(_{_VALUE}|_score)?",
    "propensity": r"propensit(y|ies)(_?score)?|p_?score",
    "spread": r"(.+_)?(std|sd|se|var|variance|lower|upper|err|error|residual|diff|loss|correct)(_.+)?",
    "rank": r"(.+_)?(ranks?|ranking|rnk|position|order)(_pred[a-z]*)?",
    "distance": r"(.+_)?(distances?|dist|l2)(_score)?",
    "prediction": r"(.+_)?(y?preds?|predict[a-z]*|predrating|est|estimated?|y?hat|forecast)(_.+)?",
    "score": r"(.+_)?(scores?|probs?|proba|probabilit(y|ies)|confidence|logits?|similarity)(_.+)?",
    "value": rf"(.+_)?{_VALUE}",
}


def meaning_of(heading: str) -> Meaning | None:
    return next((each for each, known in _HEADINGS.items() if re.fullmatch(known, snaked(heading))), None)


def is_plain_value(heading: str) -> bool:
    """As `label` is, which does not say whose it is, and `bert_label` is not."""
    return bool(re.fullmatch(_VALUE, snaked(heading)))


@dataclass(frozen=True, eq=False)
class Scored:
    """`values` is None for a file of bare pairs, and `propensities` where a file has no such column."""

    rows: Observations
    values: Floats | None
    propensities: Floats | None = None

    @property
    def table(self) -> InputTable:
        return self.rows.layout.table

    def check_range(self, loss: Loss) -> None:
        values = np.zeros(0) if self.values is None else self.values
        if len(unfit := np.flatnonzero((values < loss.least) | (values > loss.most))):
            cause = f"it holds {values[unfit[0]]:g}, and {loss.needs}"
            raise self.table.bad_row(
                self.rows.lines[unfit[0]], cause, "Rescale it, or choose another --loss."
            )


def scored_values(scored: Scored) -> Floats:
    assert scored.values is not None
    return with_words(scored.values, scored.rows.classes)


def read_test_set(
    data: Any, kind: Kind, imported: Mapping[str, Any], check: Callable[[], None], classes: bool = False
) -> Scored:
    """A file whose header does not name its columns is read as the project's own data was `imported`."""
    with hinted("user,item,value"):
        options, propensity = _test_options(data, imported)
        scored = read_cells(data, kind, ImportOptions(**options), check, classes)
        if propensity is None:
            return scored
        columns: dict[str, Any] = {"value": propensity, "skip_columns": ()}
        chances = read_cells(data, kind, ImportOptions(**options | columns), check)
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
    headed: dict[Meaning | None, list[str]] = {}
    for column in table.columns if table.has_header else ():
        headed.setdefault(meaning_of(column), []).append(column)
    propensity = headed.get("propensity", [None])[0]
    # One file may hold both the test and a model's output.
    outputs: list[Meaning] = ["propensity", "prediction"]
    outputs += ["score"] if "truth" in headed or "value" in headed else []
    skipped = [column for meaning in outputs for column in headed.get(meaning, ())]
    named = {imported.get(role) for role in ("user", "item", "value")}
    options["skip_columns"] = [column for column in skipped if column not in named]
    if table.has_header and all(first_named(table.columns, ROLES[role]) for role in ("user", "item")):
        value = imported.get("value") if imported.get("value") in table.columns else None
        return options | {"value": headed.get("truth", [value])[0]}, propensity
    if not is_long:
        return options | as_imported, None
    roles = {role: imported[role] for role in ("user", "item", "value", "predicate") if role in imported}
    if all(column in table.columns for column in roles.values()):
        options |= roles
    return options, propensity


def read_cells(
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
def hinted(header: str, more: str = "") -> Iterator[None]:
    """Import's flags do not apply to these files, so a hint that names one gives way."""
    try:
        yield
    except InputError as error:
        if "--" not in error.hint:
            raise
        hint = f"Save it as UTF-8 CSV with the header {header} and numbers written like 1234.5.{more}"
        raise InputError(error.message, hint) from error
