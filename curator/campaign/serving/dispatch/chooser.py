"""The next question for a person, on plain arrays. docs/live.md explains the method."""

import logging
import math
import sys
import threading
import time
from types import TracebackType

import numpy as np

from curator.campaign.serving.dispatch import kernels
from curator.campaign.serving.dispatch.futures import (
    CORE,
    FIRST_GUESS,
    FULL,
    GUESSES,
    Futures,
    Replanning,
    Supply,
    horizons,
    merit,
)
from curator.campaign.serving.dispatch.ledger import TaskLedger
from curator.campaign.serving.dispatch.turnout import Attendance, Turnout
from curator.compute.graph.sample import Floats, Mask
from curator.compute.pairing.rules import NO_CAP
from curator.planning.problem import Floor, Problem, Tastes

SWEEPS, FULL_SWEEPS = 4, 12
# Kept back from the full plan, since the last pairs may be closed and one missing link can undo a cluster.
SPARE_TASKS = 2
# Among a crowd, someone who lacks this many times the tasks that they would get is thanked and sent nothing.
HOPELESS, FEWEST_IN_A_CROWD = 1.5, 10
# This many times the answers that the goals lack are kept for them, since some go to people who then leave.
GOAL_MARGIN = 1.5
# A future's say grows with this power of its yield, so that a cluster which is nearly complete gets finished.
HASTE = 3.0
# Someone outside the core also needs the item itself to end up inside.
SAFETY = 1.2
# An item that lacks many is begun early, since each must come from a different person.
DEPTH = 1.0
GOALS_FIRST = 2 + DEPTH  # more than all the votes together
# Where the futures are silent: the item nearest to the core, and then one that a full turnout would bring in.
NEARNESS, PLANNED = 0.02, 0.002
CHANGES_PER_REPLAN = 16  # A task makes three: it is chosen, sent and answered.
QUIET_SECONDS = 0.1
# After the last change, every future is improved this often.
PASSES = 2
REST = 6  # times as long as it works
# A choice makes dozens of NumPy calls, and after each may wait this long for another thread to give way.
SWITCH_SECONDS = 2e-4


def first_futures(planned: Mask) -> Mask:
    chosen = np.zeros((FIRST_GUESS + GUESSES, len(planned)), bool)
    chosen[FULL] = planned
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
        spent_before: int = 0,
    ) -> None:
        graph, rules = problem.graph, problem.rules
        self.problem, self._rng, self.lock = problem, np.random.default_rng(seed), threading.Lock()
        self.ledger, self.turnout = TaskLedger(problem), turnout or Turnout.of(graph.num_users)
        self.futures = Futures(self.ledger, floors, chosen)
        self._has_relented, self._replans, self._spent_before = False, 0, spent_before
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
            turnout.serves(user, item is not None)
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
        for _ in range(2 * GUESSES):
            self.replan()
        self._options(0, self.turnout.reading(), relents=False)

    def replan(self) -> None:
        """Improve one future."""
        futures = self.futures
        with self.lock:
            crowd, self._replans = self.turnout.reading(), self._replans + 1
            row, seed = FIRST_GUESS + self._replans % GUESSES, int(self._rng.integers(2**31))
            if futures.goals_lack and crowd.is_crowd_for(self._tasks_left):
                row = FULL
            view, start = futures.view(self._supply(row, crowd)), futures.chosen[row].copy()
            if not start.any():  # A first core cannot be grown a node at a time.
                start = futures.chosen[FULL].copy() if futures.chosen[FULL].any() else ~start
        found = Replanning(
            view, start, futures.prices[row], FULL_SWEEPS if row == FULL else SWEEPS, seed
        ).run()
        with self.lock:  # Tasks have gone out meanwhile, so the two are judged as things stand now.
            view = futures.view(self._supply(row, crowd))
            futures.adopt(row, max(futures.chosen[row], found, key=lambda chosen: merit(view, chosen)))

    def _best(self, user: int, crowd: Attendance, relents: bool) -> int | None:
        allowed, scores = self._options(user, crowd, relents)
        item = int(np.where(allowed, scores + self._ties, -np.inf).argmax())
        return item if allowed[item] else None

    def _options(self, user: int, crowd: Attendance, relents: bool) -> tuple[Mask, Floats]:
        """The items that this person may usefully be asked about, and how good each is."""
        futures, ledger = self.futures, self.ledger
        allowed, core, left = ledger.open_items(user), futures.chosen[CORE], self._tasks_left
        longest = FIRST_GUESS + int(horizons(self._spent).argmax())
        # Where each person can give only so much, what lacks most goes first, so that the last people still
        # find enough different items.
        scores = (
            1.0 * futures.lacks[CORE, self._items].clip(0)
            if self._fills_evenly
            else guessed_scores(futures, longest, not core[user])
        )
        if (unheard := allowed & ledger.unheard_on(user)).any():
            return unheard, scores
        if core[user]:
            allowed &= ~core[self._items]
        if relents:
            return allowed, scores
        if ledger.quota_left and left < 1:
            return allowed & False, scores
        is_kept_for_goals = futures.goals_lack and left * crowd.rate <= GOAL_MARGIN * futures.goals_lack
        # Among more people than the budget can ask, a goal is spread too thin unless one plan is followed.
        is_crowd = crowd.is_crowd_for(left)
        is_wanted = futures.for_goals[user] and (
            not is_crowd or futures.chosen[FULL, user] * futures.lacks[FULL, user] > 0
        )
        if is_kept_for_goals and not is_wanted:
            allowed &= futures.for_goals[self._items] & core[user]
        if is_crowd and is_wanted:
            scores = futures.chosen[FULL, self._items] * (1.0 + futures.lacks[FULL, self._items].clip(0))
        elif is_crowd and len(crowd.present) >= FEWEST_IN_A_CROWD:
            allowed &= futures.lacks[longest, user] <= HOPELESS * min(crowd.stay, left / len(crowd.present))
        return allowed, scores

    @property
    def _spent(self) -> int:
        return self._spent_before + self.ledger.handed

    @property
    def _tasks_left(self) -> float:
        """Less those that the quota needs."""
        return min(self.ledger.left / self.futures.task_cost, 1e12) - self.ledger.quota_left

    def _supply(self, row: int, crowd: Attendance) -> Supply:
        unseen, room = self.turnout.last_seen == 0, self.ledger.user_room
        core, tasks = self.futures.chosen[CORE, self._users], max(0.0, self._tasks_left)
        if row == FULL:
            here = unseen & crowd.more_come
            here[crowd.present] = True
            return Supply(room * here, max(0.0, tasks - SPARE_TASKS) * crowd.rate, 0, 0)
        horizon = horizons(self._spent)[row - FIRST_GUESS]
        return Supply.guessed(crowd, unseen, room, core, tasks, self._spent, horizon)


def guessed_scores(futures: Futures, longest: int, is_outside: bool) -> Floats:
    """The futures vote for the items that they choose and that still lack answers."""
    problem = futures.ledger.problem
    items = problem.graph.nodes("items")
    lacks = futures.lacks[CORE, items]
    scores = NEARNESS * (lacks > 0) / np.sqrt(np.maximum(lacks, 1))
    scores += PLANNED * futures.chosen[FULL, items]
    if futures.goals_lack:  # These go first, while enough different people are still to come.
        is_aimed_at = futures.chosen[FULL, items] | futures.chosen[longest, items]
        scores += GOALS_FIRST * (not is_outside) * (futures.for_goals[items] & is_aimed_at & (lacks > 0))
    says = futures.yields**HASTE
    for row, say in enumerate(says / says.sum(), FIRST_GUESS):
        chosen, lacks = futures.chosen[row, items], futures.lacks[row, items]
        kernels.add_votes(scores, chosen, lacks, say, SAFETY * is_outside * say, DEPTH)
    # An item that lacks one answer enters with this person, so it is as safe for them as one in the core.
    return np.maximum(scores, (futures.lacks[CORE, items] == 1) * (SAFETY * is_outside + NEARNESS))


class Replanner:
    """Under load it replans every few changes, and rests in between."""

    def __init__(self) -> None:
        self._chooser: Chooser | None = None
        self._changes = self._owed = 0
        self._is_due, self._is_over = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="replanning", daemon=True)

    def __enter__(self) -> "Replanner":
        self._usual_switch = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS)
        self._thread.start()
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._is_over.set()
        self._thread.join()
        sys.setswitchinterval(self._usual_switch)

    def changed(self, chooser: Chooser) -> None:
        self._chooser, self._changes, self._owed = chooser, self._changes + 1, PASSES * GUESSES
        if self._changes == CHANGES_PER_REPLAN:
            self._is_due.set()

    def _run(self) -> None:
        while not self._is_over.is_set():
            self._is_due.wait(QUIET_SECONDS)
            self._is_due.clear()
            self._changes, began = 0, time.thread_time()
            if self._chooser and self._owed > 0:
                self._owed -= 1
                try:
                    self._chooser.replan()
                except Exception:  # Questions can still be chosen, from older futures.
                    logging.getLogger("curator").exception("Could not replan.")
                    self._is_over.wait(60)
                self._is_over.wait(min(REST * (time.thread_time() - began), 1.0))
