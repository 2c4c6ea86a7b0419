"""The next question for a person, on plain arrays."""

import math
import threading
import time

import numpy as np

from curator.campaign.serving.dispatch.futures import CORE, FIRST_GUESS, HORIZONS, STEADY, Futures
from curator.campaign.serving.dispatch.ledger import TaskLedger
from curator.campaign.serving.dispatch.scoring import even_scores, guessed_scores
from curator.campaign.serving.dispatch.searching import Replanning, Supply, merit
from curator.campaign.serving.dispatch.turnout import Attendance, Turnout
from curator.compute.graph.sample import Floats, Mask
from curator.compute.pairing.rules import NO_CAP
from curator.planning.problem import Floor, Problem, Tastes

SWEEPS, STEADY_SWEEPS = 2, 6
# Kept back from the steady plan, since the last pairs may be closed and one missing link can undo a cluster.
SPARE_TASKS = 2
# Among a crowd, someone who lacks this many times the usual stay is thanked and sent nothing.
HOPELESS = 2
# This many times the answers that the goals lack are kept for them, since some go to people who then leave.
GOAL_MARGIN = 1.5


def first_futures(planned: Mask) -> Mask:
    chosen = np.zeros((FIRST_GUESS + len(HORIZONS), len(planned)), bool)
    chosen[STEADY] = planned
    return chosen


class Chooser:
    """`replan` may run on another thread."""

    def __init__(
        self,
        problem: Problem,
        floors: tuple[Floor, ...],
        chosen: Mask,
        seed: int,
        turnout: Turnout | None = None,
    ) -> None:
        graph, rules = problem.graph, problem.rules
        self.problem, self._rng, self.lock = problem, np.random.default_rng(seed), threading.Lock()
        self.ledger, self.turnout = TaskLedger(problem), turnout or Turnout.of(graph.num_users)
        self.futures = Futures(self.ledger, floors, chosen)
        self._has_relented, self._replans = False, 0
        self._users, self._items = graph.nodes("users"), graph.nodes("items")
        # In a labelling job only the items lack anything, so every person is as good as any other.
        self.is_job = not graph.is_undirected and not problem.thresholds[self._users].any()
        is_capped = (rules.user_caps < NO_CAP).any()
        self._fills_evenly = self.is_job and problem.budget is None and not floors and is_capped
        liking = problem.prefer.items[:, 0] if isinstance(problem.prefer, Tastes) else np.zeros(1)
        liking = graph.degrees[self._items] * 1.0 if problem.prefer == "affinity" else liking
        self._ties = 1e-4 * (liking / (liking.max() or 1) + 0.5 * self._rng.random(graph.num_items))

    def choose(self, user: int, patience: float = math.inf) -> int | None:
        """The caller then notes the pair as sent.

        Budget is kept for people who would use it better, but only while one comes every `patience` seconds.
        """
        with self.lock:
            turnout = self.turnout
            turnout.sees(user)
            crowd, is_overdue = turnout.reading(), time.monotonic() - turnout.awaited_since > patience
            item = self._best(user, crowd, relents=False)
            if item is not None:
                turnout.awaited_since, self._has_relented = time.monotonic(), False
            elif is_overdue:
                item, self._has_relented = self._best(user, crowd, relents=True), True
            turnout.serves(user, item is not None, self._now())
            return item

    def note(self, user: int, item: int, state: str) -> None:
        with self.lock:
            before = self.ledger.state(user, item)
            if before == "sent" != state:
                self.turnout.answered += state == "answered"
                self.turnout.missed += state != "answered"
            # A pair that was asked again can lapse after its first task has had a late reply.
            if state == "expired" and before != "sent":
                return
            if change := self.ledger.set_state(user, item, state):
                self.futures.link(user, item + self.ledger.offset, change)

    @property
    def is_done(self) -> bool:
        """Whether it is a labelling job in which every item that may be asked about has its answers."""
        with self.lock:
            ledger = self.ledger
            is_short = ~self.futures.chosen[CORE, self._items] & (ledger.item_caps > 0)
            return self.is_job and not (ledger.out or ledger.quota_left or is_short.any())

    def warm_up(self) -> None:
        """Plan every future, and have every loop compiled, before the first person asks."""
        for _ in range(2 * len(HORIZONS)):
            self.replan()
        self._options(0, self.turnout.reading(), relents=False)

    def replan(self) -> None:
        """Improve one future."""
        futures = self.futures
        with self.lock:
            crowd, self._replans = self.turnout.reading(), self._replans + 1
            row = FIRST_GUESS + self._replans % len(HORIZONS)
            row = STEADY if crowd.is_steady and not (self.is_job or self._has_relented) else row
            sweeps, seed = STEADY_SWEEPS if row == STEADY else SWEEPS, int(self._rng.integers(2**31))
            view, start = futures.view(self._supply(row, crowd)), futures.chosen[row].copy()
            if not start.any():  # A first core cannot be grown a node at a time.
                start = futures.chosen[STEADY].copy() if futures.chosen[STEADY].any() else ~start
        found = Replanning(view, start, futures.prices[row], sweeps, seed).run()
        with self.lock:  # Tasks have gone out meanwhile, so the two are judged as things stand now.
            view = futures.view(self._supply(row, self.turnout.reading() if row == STEADY else crowd))
            futures.adopt(row, max(futures.chosen[row], found, key=lambda chosen: merit(view, chosen)))

    def _now(self) -> float:
        return time.monotonic()

    def _best(self, user: int, crowd: Attendance, relents: bool) -> int | None:
        allowed, scores = self._options(user, crowd, relents)
        item = int(np.where(allowed, scores + self._ties, -np.inf).argmax())
        return item if allowed[item] else None

    def _options(self, user: int, crowd: Attendance, relents: bool) -> tuple[Mask, Floats]:
        """The items that this person may usefully be asked about, and how good each is."""
        futures, ledger = self.futures, self.ledger
        allowed, core, left = ledger.open_items(user), futures.chosen[CORE], self._tasks_left
        follows_plan = crowd.is_steady and not (self.is_job or relents)
        if follows_plan or self._fills_evenly:
            scores = even_scores(futures, STEADY if follows_plan else CORE)
        else:
            scores = guessed_scores(futures, not core[user], self.turnout.pace)
        if (unheard := allowed & ledger.unheard_on(user)).any():
            return unheard, scores
        if follows_plan:
            return allowed & self._fits_plan(user, crowd) & (left >= 1 or not ledger.quota_left), scores
        if core[user]:
            allowed &= ~core[self._items]
        if relents:
            return allowed, scores
        if ledger.quota_left and left < 1:
            return allowed & False, scores
        is_kept_for_goals = futures.goals_lack and left * crowd.rate <= GOAL_MARGIN * futures.goals_lack
        if is_kept_for_goals and not futures.for_goals[user]:
            allowed &= futures.for_goals[self._items] & core[user]
        is_hopeless = futures.lacks[-1, user] > HOPELESS * crowd.stay and not futures.for_goals[user]
        return allowed & (not (is_hopeless and crowd.is_crowd_for(left))), scores

    def _fits_plan(self, user: int, crowd: Attendance) -> Mask:
        """A task must serve two ends that lack, unless the plan has budget to spare on one side."""
        futures = self.futures
        chosen, lacks = futures.chosen[STEADY], futures.lacks[STEADY]
        if lacks[user] > 0:
            return chosen[self._items] & chosen[user]
        has_slack = (lacks.clip(0) * chosen) @ futures.own_costs + 1 <= self._paid_for(crowd) + 1e-6
        return chosen[self._items] & (lacks[self._items] > 0) & (chosen[user] and has_slack)

    @property
    def _tasks_left(self) -> float:
        """Less those that the quota needs."""
        return min(self.ledger.left / self.futures.task_cost, 1e12) - self.ledger.quota_left

    def _paid_for(self, crowd: Attendance) -> float:
        """The answers that the budget will bring from steady people, with two standard errors to spare."""
        left = max(0.0, self._tasks_left)
        spare = 2 * math.sqrt(left * crowd.rate * (1 - crowd.rate)) + SPARE_TASKS * (left > 10 * SPARE_TASKS)
        return max(0.0, left * crowd.rate - spare)

    def _supply(self, row: int, crowd: Attendance) -> Supply:
        unseen, room = self.turnout.last_seen == 0, self.ledger.user_room
        if row == STEADY:
            return Supply.steady(crowd, unseen, room, self._paid_for(crowd))
        core, tasks = self.futures.chosen[CORE, self._users], max(0.0, self._tasks_left)
        return Supply.guessed(crowd, unseen, room, core, tasks, HORIZONS[row - FIRST_GUESS])
