"""Simple ways to spend a budget, for comparison. Both obey the problem's rules."""

import heapq

import numpy as np

from curator.compute.graph.cores import neighbours_within
from curator.compute.pairing.market import Market
from curator.planning.problem import Pairs, Problem

TRIES = 20


class _Purse:
    """Tasks so far, and what the caps and the budget still allow."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.market, rules = problem, Market(problem.graph, problem.rules), problem.rules
        self.user_room, self.item_room = rules.user_capacity.copy(), rules.item_caps.copy()
        self.left = np.inf if problem.budget is None else problem.budget
        self.tasks: dict[int, tuple[int, int]] = {}

    def take(self, pairs: Pairs, count: int, all_or_none: bool = False) -> int:
        pairs, taken = pairs[self.market.are_open(pairs)], list[tuple[int, int]]()
        for key, user, item, cost in zip(
            pairs.keys(self.problem.graph).tolist(),
            pairs.users,
            pairs.items,
            self.problem.rules.costs(pairs),
            strict=True,
        ):
            if len(taken) == count:
                break
            if key not in self.tasks and self.user_room[user] and self.item_room[item] and cost <= self.left:
                self._book(user, item, cost, 1)
                self.tasks[key] = user, item
                taken.append((key, cost))
        if all_or_none and len(taken) < count:
            for key, cost in taken:
                self._book(*self.tasks.pop(key), cost, -1)
            return 0
        return len(taken)

    def pairs(self) -> Pairs:
        return Pairs(*np.array(list(self.tasks.values()), np.int64).reshape(-1, 2).T)

    def _book(self, user: int, item: int, cost: int, sign: int) -> None:
        self.user_room[user] -= sign
        self.item_room[item] -= sign
        self.left -= sign * cost


def random_tasks(problem: Problem, seed: int = 0) -> Pairs:
    """Open pairs drawn uniformly until the budget is spent."""
    purse, rng, size = (
        _Purse(problem),
        np.random.default_rng(seed),
        min(2 * (problem.budget or 0), 10**6) + 100,
    )
    for _ in range(TRIES):
        users, items = np.flatnonzero(purse.user_room), np.flatnonzero(purse.item_room)
        if purse.left and len(users) and len(items):
            purse.take(Pairs(rng.choice(users, size), rng.choice(items, size)), size)
    return purse.pairs()


def cheapest_first(problem: Problem, seed: int = 0) -> Pairs:
    """Bring in the node that lacks the fewest links to the core, by tasks with the core, again and again."""
    graph, purse, rng = problem.graph, _Purse(problem), np.random.default_rng(seed)
    inside = problem.core.copy()
    lacks = problem.thresholds - neighbours_within(graph, inside)
    queue = [(int(lacks[node]), int(node)) for node in np.flatnonzero(~inside)]
    heapq.heapify(queue)
    while queue and (purse.left or queue[0][0] <= 0):
        lack, node = heapq.heappop(queue)
        if inside[node] or lack != lacks[node]:
            continue
        if lack > 0:
            is_user = node < graph.num_users
            partners = np.flatnonzero(inside[graph.nodes("items" if is_user else "users")])
            partners = rng.choice(partners, min(len(partners), 50 * problem.thresholds[node]), replace=False)
            own = np.full(len(partners), node if is_user else node - graph.item_offset)
            if not purse.take(
                Pairs(own, partners) if is_user else Pairs(partners, own), lack, all_or_none=True
            ):
                continue
        inside[node] = True
        for other in graph.neighbours(node)[~inside[graph.neighbours(node)]]:
            lacks[other] -= 1
            heapq.heappush(queue, (int(lacks[other]), int(other)))
    return purse.pairs()
