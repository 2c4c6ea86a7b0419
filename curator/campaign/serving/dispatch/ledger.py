"""The tasks handed out so far, and what the limits still allow."""

import math
from collections import defaultdict

import numpy as np

from curator.compute.graph import kernels
from curator.compute.graph.cores import neighbours_within
from curator.compute.graph.sample import Ints, Mask
from curator.compute.pairing.market import Market
from curator.planning.problem import Problem

_COUNTED = ("sent", "answered")


class TaskLedger:
    """A task that is out counts as an observation, until it is declined or expires.

    The first core is folded away: `needs` are what nodes lack beyond it, and links join nodes outside it.
    """

    def __init__(self, problem: Problem) -> None:
        graph, rules, core = problem.graph, problem.rules, problem.core
        self.problem, self.offset, self._market = problem, graph.item_offset, Market(graph, rules)
        self.left = math.inf if problem.budget is None else problem.budget
        self.handed = self.out = 0
        self.user_caps, self.item_caps = rules.user_capacity.copy(), rules.item_caps.copy()
        self.user_room, self.item_room = self._market.room(np.ones(graph.num_nodes, bool))
        self.needs = ~core * (problem.thresholds - neighbours_within(graph, core))
        # A last row, which lacks nothing, is for the people in no group.
        lacks = problem.quota.lacks(graph) if problem.quota else np.zeros((0, graph.num_items), np.int64)
        self._quota_lacks = np.vstack([lacks, np.zeros(graph.num_items, np.int64)])
        self._groups = problem.quota.groups if problem.quota else np.full(graph.num_users, -1)
        self.quota_left = int(lacks.sum())
        self._states: dict[tuple[int, int], str] = {}
        self._closed = defaultdict[int, set[int]](set)
        self._outside = graph.keeping(graph.pairs_among(~core))
        self._partners, self._link_keys = defaultdict[int, set[int]](set), set[int]()
        self._links: tuple[Ints, Ints] | None = None

    def open_items(self, user: int) -> Mask:
        rules = self.problem.rules
        allowed = (self.item_room > 0) & (rules.item_costs <= self.left - rules.user_costs[user])
        if not (eligible := rules.eligible[rules.user_class[user]]).all():
            allowed &= eligible[rules.item_class]
        allowed[self._market.closed.neighbours(user) - self.offset] = False
        allowed[list(self._closed.get(user, ()))] = False
        if self.problem.graph.kind != "bipartite":
            allowed[user] = False
        return allowed if self.user_room[user] > 0 else allowed & False

    def unheard_on(self, user: int) -> Mask:
        """The items that have too few answers from this person's group."""
        return self._quota_lacks[self._groups[user]] > 0

    def cost(self, user: int, item: int) -> int:
        return int(self.problem.rules.user_costs[user] + self.problem.rules.item_costs[item])

    def was_observed(self, user: int, item: int) -> bool:
        return item + self.offset in self.problem.graph.neighbours(user)

    def state(self, user: int, item: int) -> str | None:
        return self._states.get(self._pair(user, item))

    def set_state(self, user: int, item: int, state: str) -> int:
        """The change in the number of links that count: 1, 0 or -1. An expired pair can be asked again."""
        before, self._states[self._pair(user, item)] = self.state(user, item), state
        self.out += (state == "sent") - (before == "sent")
        if state == "sent" and before in (None, "expired"):
            self.left, self.handed = self.left - self.cost(user, item), self.handed + 1
            self.user_caps[user] -= 1
            self.item_caps[item] -= 1
        if opened := (state == "expired") - (before in (None, "expired")):
            self._closed[user] ^= {item}
            if self.problem.graph.is_undirected:
                self._closed[item] ^= {user}
        self.user_room[user] = max(0, min(self.user_room[user] + opened, self.user_caps[user]))
        self.item_room[item] = max(0, min(self.item_room[item] + opened, self.item_caps[item]))
        if change := (state in _COUNTED) - (before in _COUNTED):
            self._count(user, item, change)
        return change

    def neighbours(self, node: int) -> Ints:
        added = np.fromiter(self._partners.get(node, ()), np.int32)
        return np.concatenate([self._outside.neighbours(node), added])

    def links(self) -> tuple[Ints, Ints]:
        """(starts, neighbours)."""
        if self._links is None:
            keys = np.fromiter(self._link_keys, np.int64)
            first = np.concatenate([self._outside.users, keys >> 32])
            second = np.concatenate([self._outside.items + self.offset, keys & 0xFFFFFFFF])
            degrees = np.bincount(np.concatenate([first, second]), minlength=len(self.needs))
            self._links = kernels.adjacency(first, second, 0, degrees)
        return self._links

    def _pair(self, user: int, item: int) -> tuple[int, int]:
        return (item, user) if self.problem.graph.is_undirected and item < user else (user, item)

    def _count(self, user: int, item: int, change: int) -> None:
        core, (first, second) = self.problem.core, self._pair(user, item + self.offset)
        if core[first] or core[second]:
            self.needs[first] -= change * (not core[first])
            self.needs[second] -= change * (not core[second])
        else:
            self._partners[first] ^= {second}
            self._partners[second] ^= {first}
            self._link_keys ^= {first << 32 | second}
            self._links = None
        if (group := self._groups[user]) >= 0:
            lack = int(self._quota_lacks[group, item])
            self._quota_lacks[group, item] -= change
            self.quota_left += max(0, lack - change) - max(0, lack)
