"""What a search gives back: a solution, and apart from it a bound. Only `check` compares the two."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from curator.compute.graph.sample import Ints
from curator.planning.problem import Pairs


@dataclass(frozen=True, eq=False)
class Solution:
    """Tasks name recruits by the rows of `with_recruits`. `figures` go into the plan's JSON."""

    tasks: Pairs = field(default_factory=Pairs)
    recruits: int = 0
    figures: dict[str, Any] = field(default_factory=dict)
    details: Any = None  # the objective's own
    unconstrained: Pairs | None = None  # to set beside it: the plan with no regard for fairness
    cut_by: str | None = None  # "stop", "time" or "death" of the solver's process


@dataclass(frozen=True)
class Value:
    """How good a plan is, the weightiest part first. A part that the objective does not pursue is None."""

    level: float | None = None  # a connectivity, the worst-off group's coverage, or directions removed
    worth: float | None = None  # new to the core
    recruits: int | None = None
    cost: int | None = None


@dataclass(frozen=True)
class Bound:
    """What no plan can beat. A part holds among plans that match the solution in the parts before it.

    `Bound()` proves nothing.
    """

    level: float = math.inf
    worth: float = math.inf
    recruits: int = 0
    cost: float = 0

    def gaps(self, value: Value) -> list[float]:
        """How far the value falls short in each part that it has."""
        gaps = [] if value.level is None else [self.level - value.level]
        if value.worth is not None:
            # Weights have six decimals, so a smaller gap comes from adding floats.
            noise = 4e-7 + 1e-14 * value.worth
            gaps.append(0 if abs(self.worth - value.worth) < noise else self.worth - value.worth)
        gaps += [] if value.recruits is None else [value.recruits - self.recruits]
        return gaps + ([] if value.cost is None else [value.cost - self.cost])


class Result(NamedTuple):
    solution: Solution
    bound: Bound = Bound()


class Blocked(Exception):
    """No plan was found. `nodes` could not be served, and `proven` says that no plan exists."""

    def __init__(self, nodes: Ints, proven: bool) -> None:
        super().__init__(nodes, proven)
        self.nodes, self.proven = nodes, proven
