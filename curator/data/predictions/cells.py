"""Cells as single numbers, and the ids that they stand for."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Ints, Kind, Mask, Side
from curator.data.readers.observations import Observations
from curator.store.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class CellIds:
    """A cell's *key* is its user's row times 2^32, plus its item's."""

    ids: dict[Side, pl.Series]
    kind: Kind

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return cls({side: snapshot.ids(side) for side in SIDES}, snapshot.graph.kind)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ids["users"]), len(self.ids["items"])

    @property
    def pairs(self) -> int:
        """How many cells the domain has. An entity is never paired with itself."""
        users, items = self.shape
        return users * (items - (self.kind != "bipartite")) // (2 if self.kind == "undirected" else 1)

    def rows(self, side: Side, wanted: pl.Series) -> Ints:
        """The row of each id, or -1."""
        return places_in(wanted, self.ids[side])

    def keys(self, users: Ints, items: Ints) -> Ints:
        """-1 where either row is."""
        return np.where((users < 0) | (items < 0), -1, self.as_stored(keys_of(users, items)))

    def keys_of_rows(self, rows: Observations) -> Ints:
        return self.keys(
            self.rows("users", rows.user_ids)[rows.users], self.rows("items", rows.item_ids)[rows.items]
        )

    def as_stored(self, keys: Ints) -> Ints:
        """An undirected pair has its lower row first."""
        return np.minimum(keys, turned(keys)) if self.kind == "undirected" else keys

    def named(self, key: int) -> tuple[str, str]:
        return self.ids["users"][int(key) >> 32], self.ids["items"][int(key) & 0xFFFFFFFF]


def keys_of(users: Ints, items: Ints) -> Ints:
    return users.astype(np.int64) << 32 | items


def cells_of(keys: Ints) -> tuple[Ints, Ints]:
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def turned(keys: Ints) -> Ints:
    return keys_of(*cells_of(keys)[::-1])


def found_in(keys: Ints, known: Ints) -> tuple[Ints, Mask]:
    """Each key's place among the sorted `known`, and whether it is there."""
    places = np.searchsorted(known, keys).clip(max=max(len(known) - 1, 0))
    return places, known[places] == keys if len(known) else np.zeros(len(keys), bool)


def places_in(wanted: pl.Series, known: pl.Series) -> Ints:
    return wanted.replace_strict(known, np.arange(len(known)), default=-1, return_dtype=pl.Int64).to_numpy()
