"""The pairs that may still be asked: unobserved, not forbidden, and eligible."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from curator.compute.graph.sample import Ints, Mask, SampleGraph
from curator.compute.pairing import kernels
from curator.compute.pairing.rules import Pairs, Rules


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
