"""A live campaign played on paper, beside other ways to treat the same visitors."""

import math
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from curator.campaign.rehearsal.rounds import Played, Script
from curator.campaign.serving.dispatch import kernels
from curator.campaign.serving.dispatch.chooser import Chooser, first_futures
from curator.campaign.serving.dispatch.futures import live_floors
from curator.campaign.serving.dispatch.ledger import TaskLedger
from curator.campaign.serving.dispatch.turnout import USUAL_STAY
from curator.compute.graph.kernels import peel_to_thresholds
from curator.compute.graph.sample import Ints
from curator.control import raise_if_stopped
from curator.planning.effort import Effort
from curator.planning.objectives import solve
from curator.planning.problem import Blocked, Pairs, Problem
from curator.text import count

USUAL_TURNOUT = 0.3
PLAN_ROUNDS, REQUESTS_PER_REPLAN = 4, 8


class _Asker(Protocol):
    def choose(self, user: int) -> int | None: ...

    def note(self, user: int, item: int, state: str) -> None: ...


@dataclass(frozen=True)
class Visiting:
    """So many `visitors` come one after another, each for a geometric number of tasks with mean `stay`.

    `together` of them take turns at any time. If the stay is infinite all do, until they are sent away.
    """

    visitors: int | None
    stay: float | None
    together: int = 1
    steps, keeps_goals = 4, True

    def notes(self, problem: Problem) -> list[str]:
        people = count(self._count(problem), "people")
        way = f"come one after another, for {self.stay or USUAL_STAY:g} tasks on average"
        way = "take turns for as long as they are given tasks" if self.stay == math.inf else way
        return [f"{people} {way}. Hindsight is `plan grow`, told who came and how many each answered."]

    def __call__(self, problem: Problem, script: Script, run: int) -> Iterator[Played]:
        rng, response = np.random.default_rng([script.seed, run]), problem.answering
        problem = replace(problem, response=None, outstanding=Pairs(), outstanding_chances=np.zeros(0))
        users = rng.permutation(np.flatnonzero(problem.rules.user_capacity))[: self._count(problem)]
        stays = None if self.stay == math.inf else rng.geometric(1 / (self.stay or USUAL_STAY), len(users))
        together = len(users) if stays is None else self.together
        rates = response.user_rates * (rng.random(problem.graph.num_users) >= response.dropout)
        seed, fixed = int(rng.integers(2**31)), _grown(problem, script)

        def meet(asker: _Asker) -> tuple[Pairs, Pairs]:
            return _meet(asker, users, stays, together, (rates, response.item_rates), seed, script)

        planned = problem.core_with(fixed)
        asked, answered = meet(
            _Replanned(problem, live_floors(problem, planned), first_futures(planned), seed)
        )
        yield Played("live", 1, asked, answered)
        yield Played("nearest-item", 1, *meet(_NearestItem(problem)))
        yield Played("fixed-plan", 1, *meet(_FixedPlan(fixed)))
        # With turns, anyone could have been asked for more, so only the number of answers binds.
        caps = np.bincount(answered.users, minlength=problem.graph.num_users)
        caps = caps if stays is not None else problem.rules.user_caps * np.isin(np.arange(len(caps)), users)
        rules = replace(problem.rules, user_caps=caps)
        told = replace(
            problem, rules=rules, budget=rules.cost(answered), floors=(), worst_first=(), quota=None
        )
        yield Played("hindsight", 1, *[_grown(told, script)] * 2)

    def _count(self, problem: Problem) -> int:
        people = int(np.count_nonzero(problem.rules.user_capacity))
        return min(
            people, self.visitors or (people if self.stay == math.inf else math.ceil(USUAL_TURNOUT * people))
        )


def _grown(problem: Problem, script: Script) -> Pairs:
    effort = replace(Effort.of(script.time_limit, PLAN_ROUNDS, script.seed), stop=script.stop, is_rough=True)
    try:
        return solve(problem, effort).solution.tasks
    except Blocked:
        return Pairs()


def _meet(
    asker: _Asker,
    users: Ints,
    stays: Ints | None,
    together: int,
    rates: tuple[np.ndarray, np.ndarray],
    seed: int,
    script: Script,
) -> tuple[Pairs, Pairs]:
    """(asked, answered). A person's n-th task has the same luck under every strategy."""
    luck = {user: np.random.default_rng([seed, user]) for user in users.tolist()}
    coming = deque(
        zip(users.tolist(), [math.inf] * len(users) if stays is None else stays.tolist(), strict=True)
    )
    tasks, here = [], deque[tuple[int, float]]()
    while coming or here:
        raise_if_stopped(script.stop)
        user, stay = (coming if coming and len(here) < together else here).popleft()
        if (item := asker.choose(user)) is None:
            continue
        tasks.append((user, item, luck[user].random() < rates[0][user] * rates[1][item]))
        asker.note(user, item, "sent")
        asker.note(user, item, "answered" if tasks[-1][2] else "declined")
        if stay > 1:
            here.append((user, stay - 1))
    *ends, is_answered = np.array(tasks, np.int64).reshape(-1, 3).T
    return Pairs(*ends), Pairs(*ends)[is_answered == 1]


class _Replanned(Chooser):
    """With the replanning that a server does on the side."""

    def choose(self, user: int, patience: float = math.inf) -> int | None:
        if not self.turnout.requests:
            self.warm_up()
        elif self.turnout.requests % REQUESTS_PER_REPLAN == 0:
            self.replan()
        return super().choose(user, patience)


class _NearestItem:
    """The open item outside the core that lacks the fewest links to it, or else any."""

    def __init__(self, problem: Problem) -> None:
        self._ledger, self._items = TaskLedger(problem), problem.graph.nodes("items")

    def choose(self, user: int) -> int | None:
        links, needs, allowed = self._ledger.links(), self._ledger.needs, self._ledger.open_items(user)
        lacks = kernels.lacks_of(*links, needs, peel_to_thresholds(*links, needs))[self._items]
        item = int(np.where(allowed, np.where(lacks > 0, lacks, 1e9), np.inf).argmin())
        return item if allowed[item] else None

    def note(self, user: int, item: int, state: str) -> None:
        self._ledger.set_state(user, item, state)


class _FixedPlan:
    def __init__(self, tasks: Pairs) -> None:
        self._items = defaultdict[int, list[int]](list)
        for user, item in zip(tasks.users.tolist(), tasks.items.tolist(), strict=True):
            self._items[user].append(item)

    def choose(self, user: int) -> int | None:
        return self._items[user].pop() if self._items[user] else None

    def note(self, user: int, item: int, state: str) -> None:
        return None
