"""`plan connect`: everything into the core at least cost, or the highest connectivity that a budget buys."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from curator.compute.graph.minimums import Minimums
from curator.planning.check import Checked, Fault
from curator.planning.effort import Effort
from curator.planning.objectives.base import Description, Figures
from curator.planning.objectives.connect import levels
from curator.planning.objectives.connect.cheapest import cheapest, sparing_barred
from curator.planning.objectives.connect.hedged import hedged
from curator.planning.objectives.core import CHOOSERS, CoreObjective
from curator.planning.polish import polished
from curator.planning.problem import Problem
from curator.planning.reductions.non_response import non_response
from curator.planning.reductions.recruits import recruits, with_recruits
from curator.planning.reductions.reduction import Solver, chain, pins, tasks_still_out
from curator.planning.results.figures import heading
from curator.planning.solution import Result, Value

if TYPE_CHECKING:
    from curator.planning.request import Request
    from curator.planning.setup.context import PlanContext


def _without_barred(solver: Solver, problem: Problem, effort: Effort) -> Result:
    return solver(sparing_barred(problem), effort)


_search = chain(
    levels.highest_level,
    recruits,
    pins,
    _without_barred,
    non_response(hedged),
    tasks_still_out,
    last=cheapest,
)


class Connect(CoreObjective):
    usual_reason = "helps toward a higher connectivity"

    def clashes(self, request: "Request") -> Iterator[tuple[str, str]]:
        if request.options["budget"] is None:
            self.needs_rank(request)
        yield from self.grows_only(request, *CHOOSERS * (request.options["budget"] is not None))

    def ignores_core(self, problem: Problem) -> bool:
        return problem.quota is None and problem.budget is None

    def likely_tasks(self, problem: Problem) -> int:
        aim = (
            problem
            if problem.budget is None
            else levels.at_level(problem, levels.highest_by_counting(problem))
        )
        return aim.fewest_tasks(aim.thresholds)

    def solve(self, problem: Problem, effort: Effort) -> Result:
        result = _search(problem, effort)
        aim = problem if problem.budget is None else levels.at_level(problem, result.solution.details)
        return polished(with_recruits(aim, result.solution.recruits), result, effort)

    def missed_goals(self, plan: Checked) -> Iterator[Fault]:
        if plan.problem.budget is None and len(
            outside := np.setdiff1d(np.flatnonzero(~plan.hoped_core), plan.problem.barred)
        ):
            yield Fault("rank", "still outside the core", nodes=outside)
        yield from super().missed_goals(plan)

    def value(self, plan: Checked) -> Value | None:
        if (problem := plan.problem).is_uncertain:
            return None
        level = None if problem.budget is None else levels.level_reached(problem, plan.tasks)
        return Value(level, recruits=problem.recruits, cost=problem.rules.cost(plan.tasks))

    def describe(self, context: "PlanContext", plan: Checked) -> Description:
        problem, graph, level = plan.problem, plan.problem.graph, plan.solution.details
        if problem.budget is None:
            return super().describe(context, plan)
        figures = {
            "connectivity": int((graph.degrees + (plan.tasks + problem.outstanding).degrees(graph)).min()),
            "connectivity_bound": int(min(plan.bound.level, levels.highest_by_counting(plan.posed))),
        }
        if context.request.minimums is None:  # the gain is then counted at the level
            level = levels.level_reached(problem, plan.tasks) if level is None else level
            plan = replace(plan, posed=levels.at_level(plan.posed, level))
            figures |= heading("connect", Minimums(level, level))
        description = super().describe(context, plan)
        return replace(description, figures=description.figures | figures)

    def own_sentences(self, figures: Figures) -> tuple[list[str], list[str]]:
        if "connectivity_bound" not in figures:
            return [], []
        reached = figures["connectivity"]
        highest = max(figures["connectivity_bound"], figures["connectivity"])
        return (
            [f"Everyone and everything then has at least {reached:,} observations."],
            [f"The budget cannot buy a connectivity above {highest:,}."],
        )


OBJECTIVE = Connect()
