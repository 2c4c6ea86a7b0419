"""How long a search may run, where it starts, and who hears of its progress."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from numba.core import event

from curator.control import StopSignal
from curator.planning.problem import Pairs, Solved

UNHURRIED_SECONDS = 5.0
_compiling = event.TimingListener()
event.register("numba:compile", _compiling)


def clock() -> float:
    """Seconds that stand still while Numba compiles, which it does once for an installation."""
    return time.monotonic() - (_compiling.duration if _compiling.done else 0)


def _ignore(_: Solved) -> None:
    pass


@dataclass(frozen=True)
class Effort:
    """Times are by `clock`. A search that ends by its `rounds` is repeatable."""

    deadline: float = math.inf  # for improving a plan
    rounds: int | None = None
    seed: int = 0
    stop: StopSignal | None = None
    cutoff: float = math.inf  # for the last touches
    is_firm: bool = False  # whether the cutoff also ends a search that has no plan yet
    is_rough: bool = False  # only the value is wanted, so ties are not broken
    start: Pairs | None = None  # a plan that obeys the rules
    report: Callable[[Solved], None] = _ignore  # gets each better plan or bound
    cut: set[str] = field(default_factory=set)  # what has ended any part of it early: "time" or "stop"

    @classmethod
    def of(cls, seconds: float | None, rounds: int | None = None, seed: int = 0) -> "Effort":
        return cls(math.inf if seconds is None else clock() + seconds, rounds, seed)

    @property
    def seconds_left(self) -> float:
        return max(0.0, self.deadline - clock())

    @property
    def is_spent(self) -> bool:
        if self.stop is not None and self.stop.is_set():
            self.cut.add("stop")
            return True
        return self.has_less_than(1e-9)

    def has_less_than(self, seconds: float) -> bool:
        """A search asks only where it would then leave work undone, so a yes is noted."""
        if is_short := self.seconds_left < seconds:
            self.cut.add("time")
        return is_short

    @property
    def gives_up(self) -> bool:
        return self.is_firm and clock() > self.cutoff and self.is_spent

    @property
    def leisure(self) -> float:
        """The share of its usual work that a loop which cannot be interrupted should do."""
        return min(1, max(0.02, (self.cutoff - clock()) / UNHURRIED_SECONDS))

    def allows(self, rounds_done: int) -> bool:
        """The first round is always allowed, so that there is something to show."""
        return rounds_done == 0 or not (rounds_done >= (self.rounds or math.inf) or self.is_spent)

    def part(self, share: float, rounds: int | None = None, leads: bool = False) -> "Effort":
        """A share of the time left, and at most so many rounds. It reports only if it `leads`."""
        limits = [limit for limit in (rounds, self.rounds) if limit is not None]
        deadline = clock() + share * self.seconds_left
        part = replace(self, deadline=deadline, rounds=min(limits, default=None))
        return part if leads else replace(part, start=None, report=_ignore)
