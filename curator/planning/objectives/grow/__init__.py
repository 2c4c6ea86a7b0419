"""`plan grow`: the most worth new to the core for a budget, or the floors at least cost."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from curator.errors import InputError
from curator.output.blocks import Block, Sentence
from curator.output.result import IF_PRESENT
from curator.planning.check import Checked
from curator.planning.effort import Effort
from curator.planning.objectives.core import CoreEffect, CoreObjective
from curator.planning.objectives.grow.hedges import hedged
from curator.planning.objectives.grow.search import grow
from curator.planning.objectives.grow.worst_first import GroupLevels, worst_first
from curator.planning.polish import polished
from curator.planning.problem import Problem, Solved, Value
from curator.planning.reductions import (
    chain,
    non_response,
    pins,
    quota_first,
    recruits,
    tasks_still_out,
    with_recruits,
)

if TYPE_CHECKING:
    from curator.planning.context import PlanContext
    from curator.planning.plan import Plan
    from curator.planning.request import Request

_search = chain(worst_first, recruits, pins, non_response(hedged), tasks_still_out, quota_first, last=grow)


@dataclass(frozen=True, kw_only=True)
class GrowEffect(CoreEffect):
    eventual_gain: int | None = field(default=None, metadata=IF_PRESENT)


class Grow(CoreObjective):
    details = GrowEffect
    usual_reason = "supports others that enter the core"

    def clashes(self, request: "Request") -> Iterator[tuple[str, str]]:
        self.needs_rank(request)
        given = request.given()
        if {"budget", "coverage"} <= given.keys():
            either = "Give one: the most gain for a budget, or the fewest tasks for a coverage."
            yield "Both --budget and --coverage are given.", either
        if "budget" not in given and given.keys() & {"worst_first", "weights", "later_budget"}:
            yield (
                "--worst-first, --weights and --later-budget decide how a budget is spent.",
                "Give --budget.",
            )

    def pose(self, context: "PlanContext") -> Problem:
        """With no goal of its own, a plan spends what the campaign has left."""
        problem = context.problem
        has_goal = problem.budget is not None or problem.floors or problem.quota
        return problem if has_goal else replace(problem, budget=problem.campaign_left)

    def ignores_core(self, problem: Problem) -> bool:
        return problem.quota is None

    def refuse_the_hopeless(self, context: "PlanContext") -> None:
        if context.problem.budget is None and not context.problem.floors and not context.problem.quota:
            hint = "Give --budget B for the most gain, or --coverage SHARE for the fewest tasks."
            raise InputError("`plan grow` needs a goal.", hint)
        super().refuse_the_hopeless(context)

    def likely_tasks(self, problem: Problem) -> int:
        if problem.budget is not None:
            bought = problem.budget // problem.rules.lowest_price if problem.rules.lowest_price else np.inf
            return int(min(bought, super().likely_tasks(problem), problem.rules.user_capacity.sum()))
        needs = (problem.thresholds - problem.graph.degrees).clip(0)
        return max(
            (int(np.sort(needs[floor.nodes])[: floor.least].sum()) // 2 for floor in problem.floors),
            default=0,
        )

    def solve(self, problem: Problem, effort: Effort) -> Solved:
        result = _search(problem, effort)
        if problem.is_uncertain and not problem.later_budget:
            return result  # it was judged as it is paired
        return polished(with_recruits(problem, result.solution.recruits), result, effort)

    def value(self, plan: Checked) -> Value | None:
        problem = plan.problem
        if problem.is_uncertain or problem.later_budget:
            return None
        if not problem.maximises:
            return Value(recruits=problem.recruits, cost=problem.rules.cost(plan.tasks))
        level = float(GroupLevels(plan.posed).reached(plan)) if problem.worst_first else None
        return Value(level, float(problem.worth[plan.gained].sum()))

    def headline(self, plan: "Plan") -> Iterator[Block]:
        effect: GrowEffect = plan.details
        yield from super().headline(plan)
        if effect.eventual_gain is not None:
            yield Sentence(f"With the later rounds it aims at a gain of {effect.eventual_gain:,}.")
        elif not (plan.size or effect.outstanding or plan.live) and effect.coverage_before < 1:
            yield Sentence("`curator plan curve` shows what larger budgets buy.", private=True)


OBJECTIVE = Grow()
