"""Who has come, who is still here, and how long people stay.

Absence is counted in requests for a question, so a campaign of a month and its rehearsal read alike.
"""

import time
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from curator.compute.graph.sample import Ints

USUAL_STAY = 6
GAPS_KEPT = 200


@dataclass(frozen=True, eq=False)
class Attendance:
    """`stay` is the mean number of tasks that a person takes, and `rate` the share that they answer."""

    present: Ints
    stay: float
    rate: float
    more_come: bool

    def is_crowd_for(self, tasks: float) -> bool:
        """Whether those who are here would take these tasks twice over."""
        return len(self.present) * self.stay > 2 * tasks


@dataclass(eq=False)
class Turnout:
    """Arrays run over user rows."""

    last_seen: Ints  # 0 for someone who has not come
    refusals: Ints  # in a row
    gaps: deque[int] = field(default_factory=lambda: deque(maxlen=GAPS_KEPT))
    requests: int = 0
    last_arrival: int = 0
    returns: int = 0  # how often someone who had a task came for another
    answered: int = 0
    missed: int = 0
    awaited_since: float = field(default_factory=time.monotonic)  # when a wanted person last came

    @classmethod
    def of(cls, num_users: int) -> "Turnout":
        return cls(np.zeros(num_users, np.int64), np.zeros(num_users, np.int64))

    def renumbered(self, old_rows: Ints) -> "Turnout":
        """`old_rows` is -1 for someone new. If nobody is, this one goes on, and so misses no request."""
        if np.array_equal(old_rows, np.arange(len(self.last_seen))):
            return self
        last_seen, refusals = (own[old_rows] * (old_rows >= 0) for own in (self.last_seen, self.refusals))
        return replace(self, last_seen=last_seen, refusals=refusals, gaps=self.gaps.copy())

    def sees(self, user: int) -> None:
        self.requests += 1
        if not self.last_seen[user]:
            self.last_arrival = self.requests
        elif not self.refusals[user]:
            self.returns += 1
            self.gaps.append(self.requests - int(self.last_seen[user]))
        self.last_seen[user] = self.requests

    def serves(self, user: int, has_task: bool) -> None:
        self.refusals[user] = 0 if has_task else self.refusals[user] + 1

    def reading(self) -> Attendance:
        """Someone has left once they are silent for far longer than others are between two questions."""
        visitors, gaps = np.flatnonzero(self.last_seen > 0), sorted(self.gaps)
        patience = 2 * gaps[len(gaps) * 9 // 10] + 1 if gaps else self.requests
        recent, refusals = self.last_seen[visitors] >= self.requests - patience, self.refusals[visitors]
        # Whoever is sent away is gone, unless they show that they keep looking in.
        present, left = visitors[recent & (refusals != 1)], np.count_nonzero(~recent & (refusals == 0))
        lull = 100 + 20 * self.last_arrival / max(1, len(visitors))
        return Attendance(
            present=present,
            stay=(self.returns + left + USUAL_STAY) / (left + 1),
            rate=(self.answered + 1) / (self.answered + self.missed + 1),
            more_come=self.requests - self.last_arrival < lull,
        )
