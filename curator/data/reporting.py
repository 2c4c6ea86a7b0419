"""What an import understood, and what it changed."""

from pathlib import Path

import numpy as np
import polars as pl

from curator.compute.graph.sample import pieces
from curator.data.readers.attributes import Attributes
from curator.data.readers.gathering import Observations
from curator.data.readers.ids import twins
from curator.data.results import ImportReport, SourceReport
from curator.store.snapshot import Snapshot
from curator.text import count

_MOST_CLASSES = 100


def describe(read: Observations) -> SourceReport:
    layout, table = read.layout, read.layout.table
    return SourceReport(
        name=table.name,
        format=table.form,
        layout=layout.name,
        header=table.has_header,
        columns=layout.roles,
        unused_columns=layout.unused,
        rows=len(read.users),
        skipped={"above_header": table.title_lines, "no_value": 0, "loops": 0} | read.skipped,
        value_range=_value_range(read),
        classes=[] if read.classes is None else _first_classes(read.classes),
        duplicate_of=None,
    )


def described(read: Attributes) -> str:
    facts = ["titles"] * (read.labels is not None)
    for values in read.values:
        if values.name == "moderated":
            rejected, waiting = ((values == code).sum() for code in ("-1", "0"))
            facts.append(f"moderated ({rejected:,} rejected, {waiting:,} not yet looked at)")
        elif values.name == "group-id":
            groups = count(values.drop_nulls().n_unique(), "groups")
            facts.append(f"group-id ({groups}, and {values.null_count():,} in none)")
        else:
            facts.append(values.name)
    return f"{', '.join(facts)}, from {Path(read.name).name}"


def doubts(source: SourceReport) -> list[str]:
    """Signs that one class was typed in two ways, or that a third column with no header is not the value."""
    if pair := twins(pl.Series(source.classes, dtype=pl.String)):
        return [f"{source.name} has one class in two spellings, {pair}, and they count as two."]
    if source.header or source.layout != "long" or "value" not in source.columns:
        return []
    column = source.columns["value"]
    if len(source.classes) == _MOST_CLASSES:
        return [
            f"Column {column} of {source.name} was read as the value, but holds very many different words. "
            "If the rows are subject, predicate and object, give --predicate 2."
        ]
    if source.value_range and source.value_range[0] > 1e8 and "time" not in source.columns:
        return [
            f"Column {column} of {source.name} was read as the value. If it is a time, give --time {column}."
        ]
    return []


def _first_classes(classes: pl.Series) -> list[str]:
    first = pl.Series(dtype=pl.String)
    for rows in pieces(len(classes)):
        more = classes[rows].drop_nulls().unique().cast(pl.String)
        first = pl.concat([first, more]).unique().sort().head(_MOST_CLASSES)
    return first.to_list()


def _value_range(read: Observations) -> tuple[float, float] | None:
    if read.narrow_values is None:
        return None
    low = high = np.nan
    for rows in pieces(len(read.narrow_values)):
        values = read.narrow_values[rows].astype(np.float64)
        low, high = np.fmin.reduce(values, initial=low), np.fmax.reduce(values, initial=high)
    return None if np.isnan(low) else (float(low), float(high))


def import_report(
    sources: list[SourceReport],
    before: Snapshot | None,
    after: Snapshot,
    tasks: tuple[int, int],
    warnings: list[str],
    dry_run: bool,
) -> ImportReport:
    totals = _totals(after)
    new = totals - _totals(before) if before else totals
    return ImportReport(
        sources=sources,
        graph=after.graph.kind,
        nouns={str(side): noun for side, noun in after.nouns.items()},
        users=after.graph.num_users,
        items=after.graph.num_items,
        observations=after.graph.num_observations,
        excluded={str(side): count for side, count in after.excluded.items()},
        new_users=int(new[0]),
        new_items=int(new[1]),
        new_observations=int(new[2]),
        repeats=sum(source.rows for source in sources if source.duplicate_of is None) - int(new[3]),
        tasks_answered=tasks[0],
        tasks_retired=tasks[1],
        warnings=list(dict.fromkeys([*warnings, *(doubt for source in sources for doubt in doubts(source))])),
        dry_run=dry_run,
    )


def _totals(snapshot: Snapshot) -> np.ndarray:
    graph = snapshot.graph
    return np.array([graph.num_users, graph.num_items, graph.num_observations, snapshot.stored_pairs])
