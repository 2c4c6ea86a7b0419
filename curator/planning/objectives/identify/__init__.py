"""`plan identify`: the fewest tasks that leave a generic matrix of the assumed rank no free direction."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from curator.compute.graph.cores import core_mask
from curator.compute.rigidity.exact import with_generic_points
from curator.compute.rigidity.freedom import freedom
from curator.output.blocks import Block, Sentence
from curator.output.result import IF_PRESENT
from curator.planning.check import Checked
from curator.planning.effort import Effort
from curator.planning.objectives.base import Objective
from curator.planning.objectives.core import CHOOSERS, CoreEffect, CoreObjective
from curator.planning.objectives.identify.stages import identify, timer
from curator.planning.problem import Problem, Solved, Value
from curator.planning.reductions import as_if_answered, tasks_still_out
from curator.text import count

if TYPE_CHECKING:
    from curator.planning.plan import Plan
    from curator.planning.request import Request

MAX_RECOUNTED_CELLS = 20_000


@dataclass(frozen=True, kw_only=True)
class IdentifyEffect(CoreEffect):
    """A count is None where it could not be settled."""

    free_directions: int | None = None
    free_directions_removed: int | None = None
    free_directions_left: int | None = None
    free_directions_left_bounds: tuple[int, int] | None = None
    expected_free_directions_left: float | None = field(default=None, metadata=IF_PRESENT)


class Identify(CoreObjective):
    details = IdentifyEffect
    usual_reason = "helps to pin the matrix down"

    def clashes(self, request: "Request") -> Iterator[tuple[str, str]]:
        self.needs_rank(request)
        yield from self.grows_only(request, *CHOOSERS)
        options, minimums = request.options, request.minimums
        if "assurance" in request.given():
            yield "`plan identify` asks no extra tasks, so it has no --assurance.", "Leave it out."
        if (
            (minimums and minimums.per_user != minimums.per_item)
            or options["min_per_group"]
            or options["recruits"]
            or options["max_people"]
        ):
            hint = "Give --rank, and leave the others out."
            yield "`plan identify` works at one rank, with no quota, recruits or limit on people.", hint

    def next_options(self, last: "Plan", answers: int) -> dict[str, Any] | str:
        return Objective.next_options(self, last, answers)

    def solve(self, problem: Problem, effort: Effort) -> Solved:
        return tasks_still_out(identify, problem, effort)

    def value(self, plan: Checked) -> Value:
        """A plan with an idle task counts for nothing, so it is never called the fewest."""
        return Value(len(plan.tasks) * _each_removes_one(plan), cost=plan.problem.rules.cost(plan.tasks))

    def headline(self, plan: "Plan") -> Iterator[Block]:
        effect: IdentifyEffect = plan.details
        yield from super().headline(plan)
        if effect.free_directions is not None and (left := effect.free_directions_left) is not None:
            free = count(effect.free_directions, "free directions")
            yield Sentence(f"Of {free} in the matrix, {left:,} would be left.")
        if (expected := effect.expected_free_directions_left) is not None:
            yield Sentence(
                f"As no extra tasks are asked, expect {expected:,.0f}; plan again after collecting."
            )


def _each_removes_one(plan: Checked) -> bool:
    """So does any task outside the (k+1)-core. Others are counted again if that is instant, at new points."""
    before, rank = as_if_answered(plan.problem).graph, int(plan.problem.thresholds.max())
    after = plan.tasks.added_to(before)
    core, (users, items) = core_mask(after, after.thresholds(rank + 1, rank + 1)), plan.tasks.ends(after)
    if not (core[users] & core[items]).any():
        return True
    if after.num_users * after.num_items <= MAX_RECOUNTED_CELLS:
        first, second = with_generic_points(
            lambda draw: [freedom(graph, rank, draw).count for graph in (before, after)],
            2**31,
            timer(Effort(0)),
        )
        if first is not None and second is not None:
            return first - second == len(plan.tasks)
    return plan.solution.figures.get("free_directions_removed") == len(plan.tasks)


OBJECTIVE = Identify()
