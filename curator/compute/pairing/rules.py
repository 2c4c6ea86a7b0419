"""Lists of pairs, and the limits on which may be asked, as arrays over rows."""

from dataclasses import dataclass, field

import numpy as np

from curator.compute.graph.sample import Ints, Mask, SampleGraph

NO_CAP = 2**31 - 1


def no_nodes() -> Ints:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Pairs:
    """User rows and item rows, side by side. The user does the work."""

    users: Ints = field(default_factory=no_nodes)
    items: Ints = field(default_factory=no_nodes)

    def __post_init__(self) -> None:
        object.__setattr__(self, "users", np.asarray(self.users, np.int64))
        object.__setattr__(self, "items", np.asarray(self.items, np.int64))

    def __len__(self) -> int:
        return len(self.users)

    def __add__(self, other: "Pairs") -> "Pairs":
        return Pairs(np.concatenate([self.users, other.users]), np.concatenate([self.items, other.items]))

    def __getitem__(self, which: Ints | Mask | slice) -> "Pairs":
        return Pairs(self.users[which], self.items[which])

    def keys(self, graph: SampleGraph) -> Ints:
        """One number for each pair, the same for (a, b) and (b, a) in an undirected graph."""
        if graph.is_undirected:
            return np.minimum(self.users, self.items) << 32 | np.maximum(self.users, self.items)
        return self.users << 32 | self.items

    def in_order(self, graph: SampleGraph) -> "Pairs":
        """By their keys."""
        if graph.is_undirected:
            return self[np.argsort(self.keys(graph), kind="stable")]
        keys = np.sort(self.keys(graph))
        return Pairs(keys >> 32, keys & 0xFFFFFFFF)

    def among(self, others: "Pairs", graph: SampleGraph) -> Mask:
        if not len(others):
            return np.zeros(len(self), bool)
        keys, known = self.keys(graph), np.sort(others.keys(graph))
        return known[np.searchsorted(known, keys).clip(max=len(known) - 1)] == keys

    def ends(self, graph: SampleGraph) -> tuple[Ints, Ints]:
        """Both ends as nodes."""
        return self.users, self.items + graph.item_offset

    def degrees(self, graph: SampleGraph) -> Ints:
        degrees = np.bincount(self.users, minlength=graph.num_nodes)
        degrees[graph.nodes("items")] += np.bincount(self.items, minlength=graph.num_items)
        return degrees

    def added_to(self, graph: SampleGraph) -> SampleGraph:
        return graph.with_pairs(self.users, self.items) if len(self) else graph


@dataclass(frozen=True, eq=False)
class Rules:
    """Which pairs may be asked and at what price, in arrays over rows.

    A task costs its user's price plus its item's, in whole units. A pair is eligible when
    `eligible[user_class[user], item_class[item]]`.
    """

    user_caps: Ints
    item_caps: Ints
    available: Mask
    user_costs: Ints
    item_costs: Ints
    user_class: Ints
    item_class: Ints
    eligible: Mask
    forbidden: Pairs = field(default_factory=Pairs)  # the tasks still out among them

    @classmethod
    def free(cls, graph: SampleGraph) -> "Rules":
        """No limits, and every task costs 1."""
        users, items = np.zeros(graph.num_users, np.int64), np.zeros(graph.num_items, np.int64)
        return cls(
            users + NO_CAP, items + NO_CAP, users == 0, users + 1, items, users, items, np.ones((1, 1), bool)
        )

    @property
    def user_capacity(self) -> Ints:
        return np.where(self.available, self.user_caps, 0)

    @property
    def lowest_price(self) -> int:
        return int(self.user_costs.min() + self.item_costs.min())

    def costs(self, tasks: Pairs) -> Ints:
        return self.user_costs[tasks.users] + self.item_costs[tasks.items]

    def cost(self, tasks: Pairs) -> int:
        return int(self.costs(tasks).sum())


@dataclass(frozen=True, eq=False)
class Quota:
    """Every item needs `least` observations from each group. `groups` numbers each user's, or is -1."""

    groups: Ints
    names: tuple[str, ...]
    least: int
    spared: Ints = field(default_factory=no_nodes)  # item rows that need none

    def lacks(self, graph: SampleGraph, *asked: Pairs) -> Ints:
        """The observations that each item lacks from each group, as [group, item]."""
        heard = np.zeros((len(self.names) + 1, graph.num_items), np.int64)
        for pairs in (Pairs(graph.users, graph.items), *asked):
            np.add.at(heard, (self.groups[pairs.users], pairs.items), 1)
        heard[:, self.spared] = self.least
        return (self.least - heard[:-1]).clip(0)
