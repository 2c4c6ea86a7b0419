"""`plan grow`: the most worth new to the core for a budget, or the floors at least cost."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from curator.compute.graph.sample import Ints, Mask
from curator.compute.pairing.market import Market
from curator.errors import InputError
from curator.output.blocks import Block, Headline, Sentence
from curator.output.result import IF_PRESENT
from curator.planning.check import Checked
from curator.planning.effort import Effort
from curator.planning.objectives.base import Description
from curator.planning.objectives.core import ONE_ROUND, CoreEffect, CoreObjective
from curator.planning.objectives.grow.hedges import hedged
from curator.planning.objectives.grow.model import reachable_nodes
from curator.planning.objectives.grow.search import grow
from curator.planning.objectives.grow.stages import MOST_ROUNDS, CampaignStage, staged
from curator.planning.objectives.grow.worst_first import GroupLevels, worst_first
from curator.planning.people import few_people
from curator.planning.polish import polished
from curator.planning.problem import Floor, Problem, Solved, Value
from curator.planning.reductions import (
    as_if_answered,
    chain,
    non_response,
    pins,
    quota_first,
    recruits,
    tasks_still_out,
    with_recruits,
)
from curator.planning.response import silent_people
from curator.text import amount

if TYPE_CHECKING:
    from curator.planning.context import PlanContext
    from curator.planning.plan import Plan
    from curator.planning.request import Request

GIVING_UP_ROUND = 4  # from which on a promise no longer waits for people who stay silent

_search = chain(
    worst_first, recruits, pins, few_people, non_response(hedged), tasks_still_out, quota_first, last=grow
)


@dataclass(frozen=True, kw_only=True)
class GrowEffect(CoreEffect):
    eventual_gain: int | None = field(default=None, metadata=IF_PRESENT)


class Grow(CoreObjective):
    details = GrowEffect
    usual_reason = "supports others that enter the core"

    def clashes(self, request: "Request") -> Iterator[tuple[str, str]]:
        self.needs_rank(request)
        yield from self.recruits_or_few(request)
        given = request.given()
        if {"budget", "coverage"} <= given.keys():
            either = "Give one: the most gain for a budget, or the fewest tasks for a coverage."
            yield "Both --budget and --coverage are given.", either
        spends = {"later_budget"} if "total_budget" in given else {"worst_first", "weights", "later_budget"}
        if "budget" not in given and given.keys() & spends:
            yield (
                "--worst-first, --weights and --later-budget decide how a budget is spent.",
                "Give --budget.",
            )

    def pose(self, context: "PlanContext") -> Problem:
        """With no goal of its own, a plan is a stage of a total budget, or finishes the last promise."""
        problem, last, total = context.problem, context.last, context.request.options["total_budget"]
        if problem.budget is not None:
            return problem
        is_staged = last.is_staged if last else not (problem.floors or problem.quota)
        if is_staged and total is not None:
            if context.request.options["response_rate"] is None:
                problem = replace(problem, response=None)
            left, rounds_left = problem.campaign_left or 0, MOST_ROUNDS + 1 - context.round
            # Rounds before the campaign may have gone to keener people, and would spare it its pilot.
            own = context.history.since(last.first_plan_id) if last else context.history.tasks.clear()
            asked, answered = replace(context.history, tasks=own).evidence
            if "response_rate" in context.request.given():
                asked, answered = asked[:0], answered[:0]
            return staged(problem, context.prices.units(total), left, rounds_left, asked, answered)
        if last:
            gives_up = silent_people(problem.response) if context.round >= GIVING_UP_ROUND else False
            rules = replace(problem.rules, available=problem.rules.available & ~np.asarray(gives_up))
            problem = keeping_promise(replace(problem, rules=rules), problem.favoured)
        return super().pose(replace(context, problem=problem))

    def promise(self, problem: Problem) -> Mask:
        return np.isin(np.arange(problem.graph.num_nodes), problem.floors[-1].nodes)

    def next_options(self, last: "Plan", answers: int) -> dict[str, Any] | str:
        if last.budget_left == 0:
            return "The campaign's budget is spent."
        if last.is_staged and (last.stage or 1) >= MOST_ROUNDS:
            return f"The campaign has had its {MOST_ROUNDS} rounds."
        dropped = ONE_ROUND if last.is_staged else (*ONE_ROUND, "weights", "worst_first", "group_floor")
        return {name: value for name, value in last.options.items() if name not in dropped}

    def ignores_core(self, problem: Problem) -> bool:
        return problem.quota is None

    def refuse_the_hopeless(self, context: "PlanContext") -> None:
        if context.problem.budget is None and not context.problem.floors and not context.problem.quota:
            hint = "Give --total-budget B to spend it in rounds, --budget B for one, or --coverage SHARE."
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

    def promised(self, context: "PlanContext", plan: Checked) -> Mask:
        """A round that others will follow promises what they all aim at."""
        if (aim := plan.solution.details) is None:
            return super().promised(context, plan)
        return aim[plan.problem.known] & ~context.problem.core

    def describe(self, context: "PlanContext", plan: Checked) -> Description:
        told, figures = super().describe(context, plan), dict[str, Any]()
        if plan.solution.details is not None:
            figures["eventual_gain"] = int(self.promised(context, plan).sum())
        if isinstance(stage := plan.problem.details, CampaignStage):
            left = context.prices.money(stage.left - plan.problem.rules.cost(plan.tasks))
            figures |= {"stage": context.round, "budget_left": left}
        return replace(told, figures=told.figures | figures)

    def headline(self, plan: "Plan") -> Iterator[Block]:
        effect: GrowEffect = plan.details
        if plan.size and effect.eventual_gain is not None:
            aim = f"{effect.eventual_gain:,} {' and '.join(dict.fromkeys(plan.nouns.values()))}"
            yield Headline(f"{plan.size_in_words} toward bringing {aim} into the core at {plan.minimums}.")
            if effect.response:
                yield Sentence(f"The later rounds should finish that at {effect.response_in_words}.")
        else:
            yield from super().headline(plan)
        if plan.budget_left is not None:
            yield Sentence(
                f"It is round {plan.stage} of at most {MOST_ROUNDS}, and leaves "
                f"{amount(plan.budget_left)} of the budget. Each round learns the response, and aims anew."
            )
        if not (plan.size or effect.outstanding or plan.live) and effect.coverage_before < 1:
            yield Sentence("`curator plan curve` shows what larger budgets buy.", private=True)


def keeping_promise(problem: Problem, promised: Ints) -> Problem:
    """With a last floor: all of the promised that the limits still let in."""
    counted = as_if_answered(problem)
    nodes = promised[reachable_nodes(counted, Market(counted.graph, counted.rules))[promised]]
    return replace(problem, floors=(*problem.floors, Floor(nodes, len(nodes), "", "the promised")))


OBJECTIVE = Grow()
