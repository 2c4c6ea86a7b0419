"""`plan test`: a random sample of the unobserved cells, each with a known probability, to judge models by."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from curator.compute.sampling.drawing import draw
from curator.data.predictions.cells import cells_of
from curator.errors import InputError
from curator.planning.check import Checked
from curator.planning.effort import Effort
from curator.planning.objectives.base import Description, Figures, Objective
from curator.planning.objectives.random_test.describing import describe
from curator.planning.objectives.random_test.sizing import Drawing, prepare_drawing
from curator.planning.objectives.random_test.wording import paragraphs
from curator.planning.problem import Pairs, Problem, Solution, Solved

if TYPE_CHECKING:
    from curator.planning.context import PlanContext
    from curator.planning.request import Request


class RandomTestObjective(Objective):
    in_child = False

    def clashes(self, request: "Request") -> Iterator[tuple[str, str]]:
        options = request.options
        if options["budget"] is not None and options["margin"] is not None:
            yield "Both --budget and --margin are given.", "Give one: what you can spend, or what you need."
        if options["budget"] is None and options["margin"] is None and options["candidates"] is None:
            yield "`plan test` needs a size.", "Give --budget B, or --margin M to find the budget for it."
        if options["candidates"] is not None and options["predictions"] is not None:
            yield "--candidates comes before there are predictions.", "Give one now, and the other next time."

    def pose(self, context: "PlanContext") -> Problem:
        return replace(context.problem, details=prepare_drawing(context))

    def solve(self, problem: Problem, effort: Effort) -> Solved:
        drawing: Drawing = problem.details
        if drawing.chances is None:
            return Solved(Solution())
        places = draw(drawing.chances, drawing.limits, drawing.random)
        return Solved(Solution(Pairs(*cells_of(drawing.field.candidates.keys[places])), details=places))

    def describe(self, context: "PlanContext", plan: Checked) -> Description:
        return describe(context, plan.problem.details, plan.solution.details)

    def sentences(self, figures: Figures) -> Iterable[str]:
        return paragraphs(figures)

    def refuse_edits(self) -> None:
        raise InputError(
            "The latest plan is a random test. To add, drop or swap its tasks would make their "
            "probabilities false.",
            "Draw again with `curator plan test`, and --forbid or --available. A task that is left "
            "unanswered counts as non-response.",
        )


OBJECTIVE = RandomTestObjective()
