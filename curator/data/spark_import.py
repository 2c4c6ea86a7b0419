"""An import that leaves the observations on Spark. Only the ids come here, and only if they are asked for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl
from pyspark.sql import functions as f

from curator.compute.graph.sample import SIDES, Kind, pieces
from curator.data.readers.gathering import Observations
from curator.data.readers.observations import open_layout
from curator.data.readers.options import ImportOptions
from curator.data.readers.polis import polis_export
from curator.data.readers.spark_rows import SparkRows, spark_rows
from curator.data.readers.spark_tables import NotForSpark
from curator.data.reporting import describe, import_report
from curator.data.results import ImportReport
from curator.data.storing import Nouns
from curator.notices import notice
from curator.store import imports
from curator.store.database import Connection, Database, bump_revision, engine_of
from curator.store.engines.disk import DiskText
from curator.store.engines.spark_graph import SparkIds, numbered
from curator.store.engines.spark_session import explained
from curator.store.engines.streamed import StreamedGraph
from curator.store.entities import add_entities
from curator.store.snapshot import Snapshot, stored_side

_PLACES_PER_SOURCE = 1 << 50


def import_on_spark(
    database: Database,
    data: Sequence[Any],
    kind: Kind,
    options: ImportOptions,
    named: Callable[[Nouns], Nouns],
) -> tuple[ImportReport, Snapshot] | None:
    """None if a source has to be read here. `named` settles the nouns, given the header's."""
    engine, sources, pairs = database.engine, list[SparkRows](), []
    if any(polis_export(each, options.encoding) for each in data):
        return None
    try:
        with explained():
            for number, each in enumerate(data):
                layout = open_layout(each, kind, options)
                sources.append(source := spark_rows(engine.spark(), each, layout, kind, options))
                pairs.append(source.pairs.withColumn("place", f.col("place") + number * _PLACES_PER_SOURCE))
            rows = sum(source.rows for source in sources)
            users, items, blocks = numbered(reduce(lambda a, b: a.union(b), pairs), rows, kind, engine.rows)
            for source in sources:
                source.cached.unpersist()
    except NotForSpark as reason:
        notice(f"{layout.table.name} {reason}, so it is read here, and its pairs are sent to Spark.")
        return None
    nouns, graph = (
        named(_stand_in(sources[0]).nouns),
        StreamedGraph(kind, users.count, items.count, blocks, engine),
    )
    by_side = {side: noun or side for side, noun in zip(SIDES, nouns, strict=True)}
    snapshot, engine.blocks = Snapshot.of_graph(database, 1, graph, by_side, False), blocks
    database.defer(1, partial(_store_ids, kind, nouns, [users, items]))
    reports = [replace(describe(_stand_in(source)), rows=source.rows) for source in sources]
    warnings = [warning for source in sources for warning in source.layout.table.warnings]
    return import_report(reports, None, snapshot, (0, 0), warnings, False), snapshot


def _stand_in(source: SparkRows) -> Observations:
    """With no rows, but with values that span the source's."""
    none, ids = np.zeros(0, np.int32), pl.Series(dtype=pl.String)
    bare = Observations(source.layout, ids, ids, none, none, none, skipped=source.skipped)
    values = source.values
    return bare if values is None else replace(bare, narrow_values=values.numbers, classes=values.classes)


def _store_ids(kind: Kind, nouns: Nouns, sides: list[SparkIds], connection: Connection) -> None:
    imports.set_kind(connection, kind)
    imports.set_nouns(connection, nouns)
    for side, ids in zip(SIDES if kind == "bipartite" else SIDES[:1], sides, strict=False):
        text = DiskText()
        for batch in ids.batches():
            text.extend(batch)
        for part in pieces(len(text), engine_of(connection).rows):
            add_entities(connection, stored_side(kind, side), text[part], are_new=True)
    imports.drop_observations(connection)
    bump_revision(connection)
