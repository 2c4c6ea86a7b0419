"""Pairs on Spark: numbering their ids, which takes its only large shuffles, and passes over their blocks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import polars as pl
from pyspark import StorageLevel
from pyspark.sql import functions as f

from curator.compute.graph.sample import Kind
from curator.errors import InputError
from curator.store.engines import visits
from curator.store.engines.blocks import DiskBlocks, Found, Visit
from curator.store.engines.spark_session import explained, started

_BYTES = "content binary"
ROWS_PER_PARTITION = 4_000_000
MOST_IDS = 2**30  # on a side, so that a node's number fits 32 bits
_WITHIN_PARTITION = 33  # the low bits of `monotonically_increasing_id`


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


@dataclass(frozen=True, eq=False)
class SparkIds:
    """A DataFrame of each `id` and its `num`, in order of first appearance."""

    numbered: Any
    count: int

    @classmethod
    def of(cls, seen: Any, partitions: int) -> "SparkIds":
        """From each `id` at every `place` where it stands. No step brings them into one partition."""
        firsts = seen.groupBy("id").agg(f.min("place").alias("first"))
        ordered = firsts.repartitionByRange(partitions, "first").sortWithinPartitions("first")
        ordered = ordered.select("id", f.monotonically_increasing_id().alias("rank")).persist()
        partition = f.shiftright("rank", _WITHIN_PARTITION).cast("int")
        sizes = dict(ordered.groupBy(partition).count().collect())
        *starts, count = accumulate((sizes.get(each, 0) for each in range(partitions)), initial=0)
        if count >= MOST_IDS:
            raise InputError(f"One side has {count:,} ids, and the limit is {MOST_IDS:,}.", "Audit a part.")
        num = f.get(f.lit(starts), partition) + f.col("rank") % (1 << _WITHIN_PARTITION)
        return cls(ordered.select("id", num.alias("num")), count)

    def batches(self) -> Iterator[pl.Series]:
        return (batch.to_series() for batch in fetched(self.numbered.select("id")))

    def replacing(self, pairs: Any, role: str, partitions: int) -> Any:
        own = self.numbered.withColumnRenamed("id", role).repartition(partitions, role).hint("shuffle_hash")
        return pairs.repartition(partitions, role).join(own, role).drop(role).withColumnRenamed("num", role)


def numbered(pairs: Any, rows: int, kind: Kind, block_rows: int) -> tuple[SparkIds, SparkIds, SparkBlocks]:
    """`pairs` has so many rows of `user`, `item`, `place` and `counts`. The others only name their ids."""
    partitions = max(pairs.sparkSession.sparkContext.defaultParallelism, -(-rows // ROWS_PER_PARTITION))
    seen = [
        pairs.select(f.col(role).alias("id"), (f.col("place") * 2 + later).alias("place"))
        for later, role in enumerate(("user", "item"))
    ]
    if kind == "bipartite":
        users, items = (SparkIds.of(side, partitions) for side in seen)
    else:
        users = items = SparkIds.of(seen[0].union(seen[1]), partitions)
    counted = pairs.where("counts").select("user", "item")
    counted = items.replacing(users.replacing(counted, "user", partitions), "item", partitions)
    first, second = f.col("user"), f.col("item")
    if kind == "undirected":
        first, second = f.least(first, second), f.greatest(first, second)
    keys = counted.select((f.shiftleft(first, 32) + second).alias("key"))
    return users, items, SparkBlocks.of_keys(keys, partitions, block_rows)
