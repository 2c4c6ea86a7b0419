"""Distinct pairs in blocks. An engine only says where the blocks lie, and takes a function to them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from curator.compute.graph.sample import Ints, Kind, distinct, pair_keys, pieces
from curator.store.engines.disk import DiskArray
from curator.store.engines.threads import two_at_a_time

Found = TypeVar("Found")
Visit = Callable[[Ints, Ints], Found]
_SAMPLED = 256


class Blocks(Protocol):
    def visit(self, function: Visit[Found]) -> Iterator[Found]:
        """One pass: what the function makes of each block's users and items."""


@dataclass(frozen=True, eq=False)
class DiskBlocks:
    """In order of user and then item."""

    keys: DiskArray
    rows: int

    @classmethod
    def of(cls, pairs: Iterable[tuple[Ints, Ints]], kind: Kind, rows: int) -> "DiskBlocks":
        """From batches in any order, dropping repeats and an undirected graph's loops."""
        runs, places, samples = DiskArray(np.int64), [], [np.zeros(0, np.int64)]
        in_order, last = True, -1
        for run in two_at_a_time(lambda batch: _ascending(pair_keys(*batch, kind)), pairs):
            if len(run):
                in_order, last = in_order and run[0] > last, run[-1]
            places.append(slice(len(runs), len(runs) + len(run)))
            samples.append(run[::_SAMPLED].copy())
            runs.extend(run)
        if in_order:  # as from a project's cache
            return cls(runs, rows)
        # Samples cut the keys into ranges that each fit, and every run gives its part of each.
        step = max(1, 2 * rows // _SAMPLED)
        bounds = np.r_[0, np.sort(np.concatenate(samples))[step::step], np.iinfo(np.int64).max]
        cuts: list[Any] = [place.start + np.searchsorted(runs[place], bounds) for place in places]
        keys = DiskArray(np.int64)

        def merged(part: int) -> Ints:
            return distinct(np.concatenate([runs[cut[part] : cut[part + 1]] for cut in cuts]))

        for part in two_at_a_time(merged, range(len(bounds) - 1)):
            keys.extend(part)
        return cls(keys, rows)

    def visit(self, function: Visit[Found]) -> Iterator[Found]:
        for part in pieces(len(self.keys), self.rows):
            keys = self.keys[part]
            yield function(keys >> 32, keys & 0xFFFFFFFF)


def _ascending(keys: Ints) -> Ints:
    return keys if (np.diff(keys, prepend=-1) > 0).all() else distinct(keys[keys >= 0])
