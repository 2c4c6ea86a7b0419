"""Distinct pairs in blocks. An engine only says where the blocks lie, and takes a function to them."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import duckdb
import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints, Kind, pair_keys
from curator.errors import StoreError
from curator.store.access import SETTINGS
from curator.store.engines.engine import Engine
from curator.store.engines.spool import Spool

Found = TypeVar("Found")
Visit = Callable[[Ints, Ints], Found]
_LEAST_SORTING_MB, _MB_PER_THREAD = 40, 100


class Blocks(Protocol):
    def visit(self, function: Visit[Found]) -> Iterator[Found]:
        """One pass: what the function makes of each block's users and items."""


@dataclass(frozen=True, eq=False)
class DiskBlocks:
    """In order of user and then item."""

    spool: Spool

    @classmethod
    def of(cls, pairs: Iterable[tuple[Ints, Ints]], kind: Kind, engine: Engine) -> "DiskBlocks":
        """From batches in any order, dropping repeats and an undirected graph's loops."""
        given, in_order, last = Spool(engine), True, -1
        for users, items in pairs:
            keys = pair_keys(users, items, kind)
            if len(keys := keys[keys >= 0]):
                in_order, last = in_order and bool((np.diff(keys, prepend=last) > 0).all()), keys[-1]
                given.append(pl.DataFrame({"key": keys}))
        if in_order:  # as from a project's cache
            return cls(given)
        distinct, last = Spool(engine), -1
        for keys in _sorted(given, engine):
            distinct.append(pl.DataFrame({"key": keys[np.diff(keys, prepend=last) > 0]}))
            last = keys[-1]
        return cls(distinct)

    def each(self) -> Iterator[Ints]:
        return (batch["key"].to_numpy() for batch in self.spool)

    def visit(self, function: Visit[Found]) -> Iterator[Found]:
        return (function(keys >> 32, keys & 0xFFFFFFFF) for keys in self.each())


def _sorted(keys: Spool, engine: Engine) -> Iterator[Ints]:
    """By a DuckDB of its own, which takes a third of the spare memory and spills the rest."""
    import pyarrow as pa

    megabytes = max(_LEAST_SORTING_MB, engine.spare // 3 >> 20)
    batches = (batch for frame in keys for batch in frame.to_arrow().to_batches())
    with tempfile.TemporaryDirectory(prefix="curator-") as scratch:
        limits: dict[str, Any] = {
            "memory_limit": f"{megabytes}MiB",
            "threads": min(4, 1 + megabytes // _MB_PER_THREAD),
        }
        try:
            with duckdb.connect(config=SETTINGS | limits | {"temp_directory": scratch}) as sorter:
                unsorted = sorter.from_arrow(
                    pa.RecordBatchReader.from_batches(pa.schema({"key": pa.int64()}), batches)
                )
                for batch in unsorted.order("key").to_arrow_reader(engine.rows):
                    engine.on_block()
                    yield np.asarray(np.from_dlpack(batch[0]), np.int64)
        except (duckdb.IOException, duckdb.OutOfMemoryException, OSError) as error:
            raise StoreError(
                f"Cannot sort the pairs in {tempfile.gettempdir()}: {str(error).splitlines()[0]}",
                "Free some space there, name another folder in TMPDIR, or allow more --memory.",
            ) from error
