"""One campaign in rounds: plan, ask, hear back from some, and plan again. Simpler ways stand beside it."""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from curator.compute.graph.cores import neighbours_within
from curator.compute.graph.sample import SIDES
from curator.compute.pairing.market import Market
from curator.control import StopSignal, raise_if_stopped
from curator.planning.effort import Effort
from curator.planning.objectives import solve
from curator.planning.objectives.grow.stages import staged
from curator.planning.problem import Blocked, Pairs, Problem, Response
from curator.text import count

TRIES = 20
PLANNED, PASSIVE = "planned", "passive"
PASSIVE_TRIES = 100
Strategy = Callable[[Problem, Effort], Pairs]
# A simpler strategy's round has the budget to ask again what the one before missed, and this share more.
LEEWAY = 0.05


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


def typical_tasks(problem: Problem) -> int:
    """How many tasks of the median price the budget buys."""
    price = np.median(problem.rules.user_costs) + np.median(problem.rules.item_costs)
    return int((problem.budget or 0) / max(1, price))


def _planned(problem: Problem, effort: Effort) -> Pairs:
    try:
        return solve(problem, effort).solution.tasks
    except Blocked:
        return Pairs()


def _passive(problem: Problem, effort: Effort) -> Pairs:
    """New pairs whose ends are drawn by their popularity, as many as the budget buys typical tasks."""
    graph, wanted, rng = problem.graph, typical_tasks(problem), np.random.default_rng(effort.seed)
    observed, found = Pairs(graph.users, graph.items), Pairs()
    degrees = [graph.degrees[graph.nodes(side)] for side in SIDES]
    for _ in range(PASSIVE_TRIES):
        if len(found) >= wanted:
            break
        drawn = Pairs(*(rng.choice(len(own), 4 * wanted + 100, p=own / own.sum()) for own in degrees))
        is_loop = (drawn.users == drawn.items) & (graph.kind != "bipartite")
        found += drawn[~is_loop & ~drawn.among(observed, graph)]
        found = found[np.sort(np.unique(found.keys(graph), return_index=True)[1])]
    return found[:wanted]


STRATEGIES: dict[str, Strategy] = {
    PLANNED: _planned,
    "cheapest-first": lambda problem, effort: cheapest_first(problem, effort.seed),
    "random": lambda problem, effort: random_tasks(problem, effort.seed),
    PASSIVE: _passive,
    "nothing": lambda problem, effort: Pairs(),
}


@dataclass(frozen=True)
class Script:
    """`time_limit` is for each plan. A round's budget is `taper` times that of the round before."""

    rounds: int
    runs: int
    time_limit: float
    seed: int
    taper: float | None = None
    stop: StopSignal | None = None


class Played(NamedTuple):
    """All that a strategy has asked, and had answered, by the end of a round."""

    strategy: str
    round: int
    asked: Pairs
    answered: Pairs


class Contest(Protocol):
    """The strategies to compare. A run of it yields `steps` times."""

    @property
    def steps(self) -> int: ...

    @property
    def keeps_goals(self) -> bool: ...

    def notes(self, problem: Problem) -> list[str]: ...

    def __call__(self, problem: Problem, script: Script, run: int) -> Iterator[Played]: ...


@dataclass(frozen=True)
class InRounds:
    rounds: int
    keeps_goals = False  # The baselines know the limits on who is asked, but no goal besides gain.

    @property
    def steps(self) -> int:
        return self.rounds * len(STRATEGIES)

    def notes(self, problem: Problem) -> list[str]:
        out = len(problem.outstanding)
        late = (
            [f"Every strategy also gets what comes back of {count(out, 'tasks')} still out."] if out else []
        )
        return [
            f"The budget is spent over {count(self.rounds, 'rounds')}. Passive data gets it all as answers.",
            *late,
        ]

    def __call__(self, problem: Problem, script: Script, run: int) -> Iterator[Played]:
        for name in STRATEGIES:
            for round, tasks in enumerate(play(problem, name, script, run), 1):
                yield Played(name, round, *tasks)


def play(problem: Problem, strategy: str, script: Script, run: int) -> Iterator[tuple[Pairs, Pairs]]:
    """Everything (asked, answered) so far, after each round. What one round leaves goes to the rest.

    In one run, the same people drop out and the same outstanding tasks come back under every strategy.
    Nobody is asked the same thing twice.
    """
    graph, rng = problem.graph, np.random.default_rng([script.seed, run])
    response = problem.response or Response.uniform(graph, 1.0)
    present = rng.random(graph.num_users) >= response.dropout
    late = problem.outstanding[rng.random(len(problem.outstanding)) < problem.outstanding_chances]
    asked, was_answered, total = Pairs(), np.zeros(0, bool), problem.budget or 0
    left = total
    for rounds_left in range(script.rounds, 0, -1):
        now = _after(replace(problem, response=None), asked, late + asked[was_answered])
        if strategy == PLANNED:  # as `plan next` does it, which is not told the rate
            now = staged(now, total, left, rounds_left, asked, was_answered)
        if strategy != PLANNED or script.taper:
            taper = script.taper or min(1.0, 1 - response.overall + LEEWAY)
            budget = math.ceil(left / sum(taper**later for later in range(rounds_left)))
            now = replace(now, budget=budget, later_budget=left - budget, details=None)
        effort = replace(Effort.of(script.time_limit, seed=int(rng.integers(2**31))), stop=script.stop)
        tasks = STRATEGIES[strategy](now, effort) if now.budget else Pairs()
        raise_if_stopped(script.stop)
        # Passive data is counted as it arrives, so none of it goes missing.
        chances = 1 if strategy == PASSIVE else response.rates(tasks) * present[tasks.users]
        asked, was_answered = asked + tasks, np.r_[was_answered, rng.random(len(tasks)) < chances]
        left -= (now.budget or 0) if strategy == PASSIVE else problem.rules.cost(tasks)
        yield asked, late + asked[was_answered]


def _after(problem: Problem, asked: Pairs, answered: Pairs) -> Problem:
    rules = Market(problem.graph, problem.rules).without(asked).rules
    return replace(
        problem,
        graph=answered.added_to(problem.graph),
        rules=replace(rules, forbidden=rules.forbidden + problem.outstanding),
        enlisted=problem.people_with(asked),
        outstanding=Pairs(),
        outstanding_chances=np.zeros(0),
    )
