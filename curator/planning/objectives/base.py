"""What the pipeline asks of an objective, in the order in which it asks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from curator.compute.graph.sample import Ints, Side
from curator.output.blocks import Block
from curator.planning.check import Checked, Criteria
from curator.planning.effort import Effort
from curator.planning.problem import Problem, Solved

if TYPE_CHECKING:
    import polars as pl

    from curator.planning.context import PlanContext
    from curator.planning.plan import Plan
    from curator.planning.request import Request
    from curator.store.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Description:
    """A checked plan as it is stored. `store(connection, plan_id)` adds to the same transaction.

    `figures` give the JSON of the objective's `details`, and may overrule a field of `PlanFigures`.
    """

    figures: Any
    reasons: "pl.Series"
    options: dict[str, Any]
    promised: dict[Side, Ints] = field(default_factory=dict)
    store: Callable[[Any, int], None] | None = None


class Objective(Criteria, ABC):
    details: Any  # the frozen dataclass that its stored figures are read into
    in_child = True  # whether its search has to run in a child process in order to be stopped

    def clashes(self, request: "Request") -> Iterable[tuple[str, str]]:
        """What is wrong with the options taken together, and the next step."""
        return ()

    def with_people(self, snapshot: "Snapshot", request: "Request") -> "Snapshot":
        """The data, once it has whoever this objective asks where nobody is listed."""
        return snapshot

    def pose(self, context: "PlanContext") -> Problem:
        """The context's problem, with whatever else this objective needs to know."""
        return context.problem

    def likely_tasks(self, problem: Problem) -> int:
        """A low estimate of the plan's size, made at once."""
        return 0

    def ignores_core(self, problem: Problem) -> bool:
        """Whether the observations between members of the core make no difference to a plan."""
        return False

    def refuse_the_hopeless(self, context: "PlanContext") -> None:
        """Raise what is plain without a search."""
        return

    @abstractmethod
    def solve(self, problem: Problem, effort: Effort) -> Solved: ...

    def merit(self, plan: Checked) -> tuple[float, ...]:
        """Of two lawful plans for one problem, the better has the higher merit. Empty if none can be told."""
        return ()

    @abstractmethod
    def describe(self, context: "PlanContext", plan: Checked) -> Description: ...

    @abstractmethod
    def blocks(self, plan: "Plan") -> Iterable[Block]:
        """How a stored plan is said."""

    def next_options(self, last: "Plan", answers: int) -> dict[str, Any] | str:
        """What asks for the round after `last`, which got so many answers; or why there is none.

        Unless an objective knows better, it is the same again, with the part of a budget that got no answer.
        """
        options = last.options | {"pin": None}
        if "budget" not in options:
            return options
        if answers >= last.size:
            return f"Every task of plan {last.plan_id} is answered."
        missing = last.size - answers
        return options | {"budget": missing if last.cost is None else last.cost * missing / last.size}

    def refuse_edits(self) -> None:
        """Raise if a stored plan may not be resumed, or replaced by an edited list."""
        return
