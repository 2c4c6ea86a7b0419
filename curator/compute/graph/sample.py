"""The sample graph: who has been observed with what."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Kind = Literal["bipartite", "directed", "undirected"]
Side = Literal["users", "items"]
SIDES: tuple[Side, Side] = ("users", "items")

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

_PIECE = 1 << 17
_WORTH_COMPILED_LOOPS = 1 << 21  # pairs


def distinct_sides(kind: Kind) -> tuple[Side, ...]:
    """An undirected graph has one set of nodes, which goes by the name of the users."""
    return SIDES[:1] if kind == "undirected" else SIDES


def distinct(keys: Ints) -> Ints:
    """The sorted distinct values. Several times as fast as `np.unique`, which hashes integers."""
    keys = np.sort(keys)
    return keys[np.r_[True, keys[1:] != keys[:-1]]] if len(keys) else keys


def pieces(length: int, size: int = _PIECE) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def pair_keys(users: Ints, items: Ints, kind: Kind) -> Ints:
    """A number for each pair, and -1 for an undirected graph's loop."""
    keys = np.empty(len(users), np.int64)
    for part in pieces(len(keys)):
        first, second = users[part].astype(np.int64), items[part].astype(np.int64)
        if kind == "undirected":
            keys[part] = np.where(
                first == second, -1, np.minimum(first, second) << 32 | np.maximum(first, second)
            )
        else:
            keys[part] = first << 32 | second
    return keys


@dataclass(frozen=True, eq=False)
class SampleGraph:
    """Distinct observed pairs, sorted by user and then item.

    A *row* counts within its side, and a *node* counts over the whole graph: users come first and items
    follow at `item_offset`. In a directed graph user row i and item row i are one entity in its two roles.
    In an undirected graph they are one node, and each pair is held once with the lower row first.
    """

    kind: Kind
    num_users: int
    num_items: int
    users: Ints
    items: Ints
    # Results that are already worked out, such as the core numbers that a project has stored.
    known: dict[str, Ints] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_pairs(
        cls, users: ArrayLike, items: ArrayLike, num_users: int, num_items: int, kind: Kind = "bipartite"
    ) -> "SampleGraph":
        """Build a graph from rows in any order, dropping repeats and an undirected graph's loops."""
        users, items = np.asarray(users, np.int32), np.asarray(items, np.int32)
        if kind == "undirected":
            is_pair = users != items
            users, items = np.minimum(users, items)[is_pair], np.maximum(users, items)[is_pair]
        if len(users) < _WORTH_COMPILED_LOOPS:
            keys = distinct(pair_keys(users, items, kind))
            rows = (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)
            return cls(kind, int(num_users), num_items, *rows)
        if min(users.min(), items.min()) < 0 or users.max() >= num_users or items.max() >= num_items:
            raise IndexError("A pair names a row that the graph does not have.")
        from curator.compute.graph.kernels import items_by_user

        return cls.from_counts(*items_by_user(users, items, num_users, num_items), num_items, kind)

    @classmethod
    def from_counts(cls, counts: Ints, items: Ints, num_items: int, kind: Kind) -> "SampleGraph":
        """From how many pairs each user is first in, and their items in order."""
        return cls(
            kind, len(counts), num_items, np.repeat(np.arange(len(counts), dtype=np.int32), counts), items
        )

    def with_pairs(self, users: ArrayLike, items: ArrayLike) -> "SampleGraph":
        """This graph with more observations."""
        new, old = distinct(pair_keys(np.asarray(users), np.asarray(items), self.kind)), self.keys()
        places = np.searchsorted(old, new)
        wanted = new >= 0
        wanted[places < len(old)] &= old[places[places < len(old)]] != new[places < len(old)]
        users = np.insert(self.users, places[wanted], new[wanted] >> 32)
        items = np.insert(self.items, places[wanted], new[wanted] & 0xFFFFFFFF)
        return SampleGraph(self.kind, self.num_users, self.num_items, users, items)

    def keeping(self, pairs: Mask) -> "SampleGraph":
        """This graph with only some of its observations. Every node keeps its number."""
        return SampleGraph(self.kind, self.num_users, self.num_items, self.users[pairs], self.items[pairs])

    def touching(self, members: Mask) -> "SampleGraph":
        """This graph with only the observations that have one of these nodes at either end."""
        return self.keeping(~self.pairs_among(~members))

    def pairs_among(self, members: Mask) -> Mask:
        """Which observations have both ends among these nodes."""
        return members[self.users] & members[self.nodes("items")][self.items]

    def batches(self) -> Iterator[tuple[Ints, Ints]]:
        """The users and items of some pairs after another, in order."""
        yield self.users, self.items

    def keys(self) -> Ints:
        """Each pair as one rising number: its user times 2^32, plus its item."""
        return pair_keys(self.users, self.items, "bipartite")

    def within(self, users: Mask, items: Mask) -> "SampleGraph":
        """The graph between these rows alone, numbered afresh in the same order."""
        if users.all() and items.all():
            return self
        kept = users[self.users] & items[self.items]
        user_rows, item_rows = (np.cumsum(side, dtype=np.int32) - 1 for side in (users, items))
        counts = int(users.sum()), int(items.sum())
        return SampleGraph(self.kind, *counts, user_rows[self.users[kept]], item_rows[self.items[kept]])

    @property
    def is_undirected(self) -> bool:
        return self.kind == "undirected"

    @property
    def item_offset(self) -> int:
        return 0 if self.is_undirected else self.num_users

    @property
    def num_nodes(self) -> int:
        return self.item_offset + self.num_items

    @property
    def num_observations(self) -> int:
        return len(self.users)

    def nodes(self, side: Side) -> slice:
        """Where a side lies in an array over nodes."""
        return slice(0, self.num_users) if side == "users" else slice(self.item_offset, self.num_nodes)

    def tasks_for(self, needs: Ints) -> int:
        """No fewer meet these needs of the nodes, since a task serves at most two."""
        per_side = (needs[self.nodes(side)].sum() for side in SIDES)
        return int((needs.sum() + 1) // 2 if self.is_undirected else max(per_side))

    def thresholds(self, per_user: int, per_item: int) -> Ints:
        """The degree that each node needs in the (per_user, per_item)-core."""
        needs = np.full(self.num_nodes, per_item, np.int64)
        needs[: self.item_offset] = per_user
        return needs

    @cached_property
    def degrees(self) -> Ints:
        degrees = np.zeros(self.num_nodes, np.int64)
        np.add.at(degrees[self.nodes("users")], self.users, 1)  # `bincount` would copy them to 64 bits.
        np.add.at(degrees[self.nodes("items")], self.items, 1)
        return degrees

    @cached_property
    def adjacency(self) -> tuple[Ints, Ints]:
        """(starts, neighbours): node v's neighbours are `neighbours[starts[v]:starts[v + 1]]`, ascending."""
        from curator.compute.graph.kernels import adjacency

        return adjacency(self.users, self.items, self.item_offset, self.degrees)

    def neighbours(self, node: int) -> Ints:
        starts, neighbours = self.adjacency
        return neighbours[starts[node] : starts[node + 1]]
