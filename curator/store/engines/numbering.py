"""Numbering ids in order of first appearance, with a sixteenth of the distinct ones in memory at a time.

DuckDB can do this with a grouping, a join and a sort, but out of core those took three times as long.
"""

from collections.abc import Callable

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from curator.compute.graph.sample import Ints, pieces
from curator.store.engines.disk import DiskArray, DiskText

_PARTS = 16


class DiskNumbering:
    """Ids are dealt into parts by their hash. Each part is numbered alone, and then the deal is retraced."""

    def __init__(self, rows: int) -> None:
        self._rows = rows
        self._dealt = [DiskText() for _ in range(_PARTS)]
        self._parts, self._wanted = DiskArray(np.uint8), DiskArray(bool)

    def add(self, ids: pl.Series, wanted: bool = True) -> None:
        """`wanted` is false for ids that are only to be known, and that take no place among the numbers."""
        parts = (ids.hash().to_numpy() >> np.uint64(32)).astype(np.uint8) % _PARTS
        in_order, start = ids.gather(np.argsort(parts, kind="stable")).to_arrow(), 0
        for dealt, count in zip(self._dealt, np.bincount(parts, minlength=_PARTS), strict=True):
            dealt.extend(in_order.slice(start, count))
            start += count
        self._parts.extend(parts)
        self._wanted.extend(np.full(len(ids), wanted))

    def finish(self, on_step: Callable[[], None]) -> tuple[DiskText, DiskArray]:
        """The distinct ids, and the place among them of each id that was added."""
        codes, starts, known = DiskArray(np.int32), [], 0
        for dealt in self._dealt:
            starts.append(len(codes))
            known += self._encode(dealt, codes, known, on_step)
        ids, numbers, number_of = DiskText(), DiskArray(np.int32), np.empty(known, np.int32)
        taken, highest = np.zeros(_PARTS, np.int64), np.full(_PARTS, -1)
        for rows in pieces(len(self._parts), self._rows):
            on_step()
            parts = self._parts[rows]
            counts = np.bincount(parts, minlength=_PARTS)
            places = np.split(np.argsort(parts, kind="stable"), np.cumsum(counts)[:-1])
            found, new_places, new_ids = np.empty(len(parts), np.int32), [], []
            for part, (first, last) in enumerate(zip(taken, taken + counts, strict=True)):
                found[places[part]] = own = codes[starts[part] + first : starts[part] + last]
                rising = np.maximum.accumulate(np.r_[highest[part], own])
                new, highest[part] = np.flatnonzero(np.diff(rising)), rising[-1]
                new_places.append(places[part][new])
                new_ids.append(self._dealt[part].arrow(slice(first, last)).take(_indices(new)))
            taken += counts
            order = np.argsort(firsts := np.concatenate(new_places))
            number_of[found[firsts[order]]] = np.arange(len(ids), len(ids) + len(order))
            ids.extend(pa.concat_arrays(new_ids).take(_indices(order)))
            numbers.extend(number_of[found[self._wanted[rows]]])
        self._dealt.clear()
        return ids, numbers

    def _encode(self, dealt: DiskText, codes: DiskArray, first: int, on_step: Callable[[], None]) -> int:
        """Give each id of one part a code from `first` on, and count the distinct ones."""
        known, start = dealt.arrow(slice(0)), 0
        while start < len(dealt):
            on_step()
            stop = start + max(2 * self._rows, len(known))
            encoded = pc.dictionary_encode(pa.concat_arrays([known, dealt.arrow(slice(start, stop))]))
            codes.extend(np.from_dlpack(encoded.indices)[len(known) :] + first)
            known, start = encoded.dictionary, stop
        return len(known)


def _indices(places: Ints) -> pa.Array:
    """`pa.array` would load pandas."""
    return pa.Array.from_buffers(pa.int64(), len(places), [None, pa.py_buffer(places.astype(np.int64))])
