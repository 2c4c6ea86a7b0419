"""Writing the observations out."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from curator.compute.graph.cores import core_mask
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES
from curator.data.readers.table import text_of
from curator.errors import InputError
from curator.store.dump import observation_batches
from curator.store.snapshot import Snapshot
from curator.text import printable

FORMATS = (".csv", ".tsv", ".jsonl", ".parquet")


def dump_batches(
    snapshot: Snapshot, minimums: Minimums | None, repeats: bool, passive: bool, training: bool
) -> Iterator[pl.DataFrame]:
    graph = snapshot.graph
    kept = (
        np.ones(graph.num_nodes, bool) if minimums is None else core_mask(graph, minimums.thresholds(graph))
    )
    rows = {side: np.flatnonzero(kept[graph.nodes(side)]) for side in SIDES}
    with snapshot.database.reading() as connection:
        for batch in observation_batches(connection, snapshot, rows, repeats, training):
            yield batch.filter(pl.col("task_id").is_null()) if passive else batch


def dump_format(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(
            f"Cannot tell a format from the name {path}.", f"End it in one of: {', '.join(FORMATS)}."
        )
    return path.suffix.lower()


def write_batches(batches: Iterator[pl.DataFrame], stream: IO[bytes], suffix: str) -> int:
    """Write them in the format that the suffix names, and count their rows. The first batch is empty."""
    import pyarrow.parquet as pq

    empty, rows = next(batches), 0
    separator = "\t" if suffix == ".tsv" else ","
    parquet = pq.ParquetWriter(stream, empty.to_arrow().schema) if suffix == ".parquet" else None
    if suffix in (".csv", ".tsv"):
        stream.write(empty.write_csv(separator=separator).encode())
    for batch in batches:
        rows += batch.height
        if parquet:
            parquet.write_table(batch.to_arrow())
        elif suffix == ".jsonl":
            stream.write(batch.write_ndjson().encode())
        else:
            text = _plain_numbers(batch).write_csv(
                include_header=False, separator=separator, datetime_format="%Y-%m-%dT%H:%M:%S%.f"
            )
            stream.write((printable(text) if stream.isatty() else text).encode())
    if parquet:
        parquet.close()
    return rows


def _plain_numbers(batch: pl.DataFrame) -> pl.DataFrame:
    """A rating of 4 is written as it came, not as 4.0."""
    return batch.with_columns(text_of(batch["value"])) if "value" in batch else batch
