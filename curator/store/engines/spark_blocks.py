"""Blocks of pairs that lie on Spark. A pass shuffles nothing: the function goes to the blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import polars as pl
from pyspark import StorageLevel

from curator.store.engines import visits
from curator.store.engines.blocks import DiskBlocks, Found, Visit
from curator.store.engines.spark_session import explained, started

_BYTES = "content binary"


@dataclass(frozen=True, eq=False)
class SparkBlocks:
    contents: Any  # an RDD of the blocks' keys, as bytes

    @classmethod
    def of_keys(cls, keys: Any, partitions: int, rows: int) -> "SparkBlocks":
        """From a DataFrame with one column of keys, dropping repeats."""
        packed = keys.repartition(partitions, keys.columns[0]).mapInArrow(partial(visits.pack, rows), _BYTES)
        return cls._kept(packed.rdd.map(visits.first_cell))

    @classmethod
    def sent(cls, session: Any, blocks: DiskBlocks) -> "SparkBlocks":
        """Through Spark's driver, which holds them at eight bytes a pair. They keep their order."""
        context = session.sparkContext
        with explained():
            sent = [context.parallelize([keys.tobytes()], 1) for keys in blocks.each()]
            return cls._kept(context.union(sent) if sent else context.emptyRDD())

    @classmethod
    def _kept(cls, contents: Any) -> "SparkBlocks":
        contents.persist(StorageLevel.MEMORY_AND_DISK).count()
        return cls(contents)

    def visit(self, function: Visit[Found]) -> Iterator[Found]:
        """The workers run at once, and their results come home one by one."""
        with explained():
            found = self.contents.map(partial(visits.unpacked, function)).persist(StorageLevel.DISK_ONLY)
            try:
                found.count()
                yield from found.toLocalIterator()
            finally:
                found.unpersist()


def fetched(frame: Any) -> Iterator[pl.DataFrame]:
    """A DataFrame's rows in their order, a batch at a time."""
    with explained():
        started(None, frame.sparkSession)
        unnamed = frame.toDF(*(f"c{place}" for place in range(len(frame.columns))))
        for (content,) in unnamed.mapInArrow(visits.serialise, _BYTES).toLocalIterator():
            yield pl.read_ipc_stream(bytes(content))
