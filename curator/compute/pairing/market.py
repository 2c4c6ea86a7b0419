"""The pairs that may still be asked, and ideal shares of tasks dealt into them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from curator.compute.graph.sample import Ints, Mask, SampleGraph
from curator.compute.pairing import kernels
from curator.compute.pairing.rules import Pairs, Rules

UNTANGLING_PASSES = 4
TRIES = 50


@dataclass(frozen=True, eq=False)
class Market:
    graph: SampleGraph
    rules: Rules

    @cached_property
    def closed(self) -> SampleGraph:
        return self.rules.forbidden.added_to(self.graph)

    @cached_property
    def openings(self) -> kernels.Openings:
        rules, graph = self.rules, self.graph
        return kernels.Openings(
            *self.closed.adjacency,
            int(graph.item_offset),
            rules.user_class,
            rules.item_class,
            rules.eligible,
            graph.kind != "bipartite",
        )

    def are_open(self, pairs: Pairs) -> Mask:
        return kernels.are_open(self.openings, pairs.users, pairs.items)

    def without(self, pairs: Pairs) -> "Market":
        """The market once these pairs are asked: they are closed, and use up the caps."""
        rules, graph = self.rules, self.graph
        left = replace(
            rules,
            user_caps=np.maximum(0, rules.user_caps - np.bincount(pairs.users, minlength=graph.num_users)),
            item_caps=np.maximum(0, rules.item_caps - np.bincount(pairs.items, minlength=graph.num_items)),
            forbidden=rules.forbidden + pairs,
        )
        return Market(graph, left)

    def room(self, members: Mask) -> tuple[Ints, Ints]:
        """The most tasks that each user and each item can take with members: its cap, or its open pairs."""
        graph, rules = self.graph, self.rules
        askers = members[graph.nodes("users")] & (rules.user_capacity > 0)
        subjects = members[graph.nodes("items")] & (rules.item_caps > 0)
        user_classes, item_classes = rules.eligible.shape
        subjects_for = rules.eligible @ np.bincount(rules.item_class[subjects], minlength=item_classes)
        askers_for = np.bincount(rules.user_class[askers], minlength=user_classes) @ rules.eligible
        per_user, per_item = subjects_for[rules.user_class], askers_for[rules.item_class]
        for users, items in self._closed_both_ways():
            lost = askers[users] & subjects[items]
            if not rules.eligible.all():
                lost &= rules.eligible[rules.user_class[users], rules.item_class[items]]
            per_user -= np.bincount(users[lost], minlength=graph.num_users)
            per_item -= np.bincount(items[lost], minlength=graph.num_items)
        return (
            np.where(askers, np.minimum(per_user, rules.user_caps), 0),
            np.where(subjects, np.minimum(per_item, rules.item_caps), 0),
        )

    def node_room(self, members: Mask) -> Ints:
        per_user, per_item = self.room(members)
        if not self.graph.is_undirected:
            return np.concatenate([per_user, per_item])
        closed = self.closed
        inside = Pairs(closed.users, closed.items)[members[closed.users] & members[closed.items]]
        return np.minimum(per_user + per_item, members.sum() - 1 - inside.degrees(closed)).clip(0)

    def all_open(self, users: Ints, items: Ints) -> Pairs:
        """Every open pair of these rows. Only for a product that is known to be small."""
        users, items = users[self.rules.user_capacity[users] > 0], items[self.rules.item_caps[items] > 0]
        pairs = Pairs(np.repeat(users, len(items)), np.tile(items, len(users)))
        return pairs[self.are_open(pairs)]

    def _closed_both_ways(self) -> list[tuple[Ints, Ints]]:
        users, items = self.closed.users, self.closed.items
        if self.graph.kind == "bipartite":
            return [(users, items)]
        everyone, proper = np.arange(self.graph.num_users), users != items
        mirrored = [(items, users)] if self.graph.is_undirected else []
        return [(users[proper], items[proper]), (everyone, everyone), *mirrored]


def fill(least: Ints, most: Ints, prices: Ints, total: int, rng: np.random.Generator) -> Ints:
    """Shares from `least` to `most` that sum to `total` where they can: cheapest first, then most even."""
    shares = np.minimum(least, most)
    missing = total - int(shares.sum())
    if missing <= 0:
        return shares
    if total >= most.sum():
        return most.copy()
    order = np.argsort(prices, kind="stable")
    price = prices[order[np.searchsorted(np.cumsum((most - shares)[order]), missing)]]
    shares = np.where(prices < price, most, shares)
    ceiling = np.where(prices == price, most, shares)
    low, high = 0, int(ceiling.max())
    while low < high:
        level = (low + high + 1) // 2
        low, high = (level, high) if np.clip(level, shares, ceiling).sum() <= total else (low, level - 1)
    shares = np.clip(low, shares, ceiling)
    takers = np.flatnonzero((shares == low) & (shares < ceiling))
    shares[rng.choice(takers, total - int(shares.sum()), replace=False)] += 1
    return shares


def deal(market: Market, user_shares: Ints, item_shares: Ints, rng: np.random.Generator) -> Pairs:
    """Open, distinct pairs that use as much of the shares as random swaps can manage."""
    takers = np.flatnonzero(user_shares), np.flatnonzero(item_shares)
    if len(takers[0]) * len(takers[1]) <= user_shares.sum() + market.closed.num_observations:
        every = market.all_open(*takers)  # so nearly full that there may be nothing to choose
        if (
            not market.graph.is_undirected
            and (every.degrees(market.graph) == np.r_[user_shares, item_shares]).all()
        ):
            return every
    users, items = (np.repeat(np.arange(len(shares)), shares) for shares in (user_shares, item_shares))
    rng.shuffle(items)
    if len(users) > len(items):
        rng.shuffle(users)
    # In order of their keys, repeats lie side by side, and the look-ups run through memory in one direction.
    pairs = Pairs(users[: len(items)], items[: len(users)]).in_order(market.graph)
    del users, items
    keys = pairs.keys(market.graph)
    sound = np.r_[True, keys[1:] != keys[:-1]][: len(pairs)] & market.are_open(pairs)
    for _ in range(UNTANGLING_PASSES):
        unsound = int((~sound).sum())
        if unsound:
            keys = np.sort(pairs.keys(market.graph)[sound])
            kernels.untangle(market.openings, pairs.users, pairs.items, sound, keys, int(rng.integers(2**31)))
        if 2 * (~sound).sum() >= unsound:
            break
    return pairs if sound.all() else pairs[sound]


def joined(market: Market, tasks: Pairs, user_classes: Ints, rng: np.random.Generator) -> Pairs:
    """Swap items between separate clusters of tasks. Every load and every item's count stays.

    A task on a cycle is spare: its cluster holds together without it, so one swap joins another.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

    size, ends = market.graph.num_nodes, tasks.ends(market.graph)
    links = coo_array((np.arange(1.0, len(tasks) + 1), ends), (size, size))
    clusters = connected_components(links, directed=False)[1][ends[0]]
    if clusters.min() == clusters.max():
        return tasks
    is_spare = np.ones(len(tasks), bool)
    is_spare[minimum_spanning_tree(links).data.astype(np.int64) - 1] = False
    order = np.argsort(clusters, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(clusters[order])) + 1)
    first, *others = sorted(parts, key=lambda part: -is_spare[part].sum())
    users, items, spare = tasks.users, tasks.items.copy(), first[is_spare[first]].tolist()
    for part in others:
        for _ in range(TRIES if spare else 0):
            place, own = int(rng.integers(len(spare))), rng.choice(part[~is_spare[part]])
            both = np.array([spare[place], own])
            if (
                not np.ptp(user_classes[users[both]])
                and market.are_open(Pairs(users[both], items[both[::-1]])).all()
            ):
                items[both], spare[place] = items[both[::-1]], spare[-1]
                spare[-1:] = part[is_spare[part]].tolist()
                break
    return Pairs(users, items)
