"""A further column of the observations, such as `country`, as an attribute of their users or items."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import polars as pl

from curator.compute.graph.sample import SIDES, Side
from curator.data.describing import store_attributes
from curator.data.readers.attributes import Attributes
from curator.data.readers.observations import open_layout
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import LINE, as_text
from curator.data.results import SourceReport
from curator.errors import InputError
from curator.store.snapshot import Snapshot
from curator.text import quoted

Unread = tuple[Any, ImportOptions, SourceReport]
_BYTES_PER_ID = 250


def describe_by_column(snapshot: Snapshot, sources: Sequence[Unread], group: str) -> None:
    """Store the column that a group names, if it names one, for the first side on which it is constant."""
    prefix, _, rest = group.partition(":")
    sides = [side for side in SIDES if rest and prefix.strip().lower() in (side, snapshot.nouns[side])]
    wanted = (rest if sides else group).strip().casefold()
    names = (name for *_, report in sources for name in report.unused_columns)
    name = next((name for name in names if f"{wanted}:".startswith(f"{name.casefold()}:")), None)
    if name is None or any(name in snapshot.attribute_names(side) for side in sides or SIDES):
        return
    having = [source for source in sources if name in source[2].unused_columns]
    for side in sides or SIDES:
        if (engine := snapshot.database.engine).memory:
            engine.reserve(_BYTES_PER_ID * len(snapshot.nums[side]), f"Reading the column {quoted(name)}")
        found = _constant(chain.from_iterable(_cells(snapshot, source, side, name) for source in having))
        if found is not None:
            read = Attributes(
                having[0][2].name, True, "", None, found["id"], None, [found["cell"].alias(name)], []
            )
            store_attributes(snapshot.database, side, read, True, False)
            return
    nouns = " or of the ".join(snapshot.nouns[side] for side in sides or SIDES)
    raise InputError(
        f"The column {quoted(name)} is no attribute of the {nouns}: the rows of one of them differ in it.",
        "Group by a column that has one value for each.",
    )


def _constant(batches: Iterator[pl.DataFrame]) -> pl.DataFrame | None:
    """Each id's one cell, or None if an id has two. Blanks do not count."""
    known, waiting = pl.DataFrame(schema={"id": pl.String, "cell": pl.String}), []
    for batch in chain(batches, [None]):
        if batch is not None:
            waiting.append(batch.drop_nulls().unique())
        if batch is None or sum(map(len, waiting)) > len(known) // 2:
            known, waiting = pl.concat([known, *waiting]).unique(), []
            if known["id"].n_unique() < len(known):
                return None
    return known


def _cells(snapshot: Snapshot, source: Unread, side: Side, name: str) -> Iterator[pl.DataFrame]:
    data, options, report = source
    table, engine = open_layout(data, snapshot.graph.kind, options).table, snapshot.database.engine
    columns = {"id": report.columns[side[:-1]], "cell": name}
    if engine.blocks:
        from curator.data.readers.spark_rows import distinct_cells

        batches = distinct_cells(engine.spark(), data, table, options, list(columns.values()))
        return (pl.DataFrame(dict(zip(columns, batch, strict=True))) for batch in batches)
    picked = (
        pl.DataFrame({key: batch[own] for key, own in (columns | {LINE: LINE}).items()})
        for batch in table.batches()
    )
    return (as_text(batch).drop(LINE) for batch in picked)
