"""Measuring what checked tasks ask of people and do to the core, also if some go unanswered."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Ints
from curator.compute.pairing.assignment import assign
from curator.compute.pairing.market import Market
from curator.planning.check import Checked
from curator.planning.effect import (
    Answering,
    Effect,
    GroupEffect,
    Scenario,
    Unconstrained,
    WayToAsk,
    Workload,
)
from curator.planning.effort import Effort
from curator.planning.problem import Bound, Pairs, Response
from curator.planning.response import REPORT, Trial

if TYPE_CHECKING:
    from curator.planning.context import PlanContext

ASSUMED_RATES = (0.1, 0.5, 0.8)
DRAWS, SCENARIO_DRAWS = 4_000, 400


def workload_of(context: "PlanContext", plan: Checked, minimums: Minimums | None = None) -> Workload:
    loads, minimums = np.bincount(plan.tasks.users), minimums or context.request.minimums or Minimums(1, 1)
    return Workload(
        objective=context.request.objective,
        rank=minimums.per_user if minimums.per_user == minimums.per_item else None,
        min_per_user=minimums.per_user,
        min_per_item=minimums.per_item,
        size=len(plan.tasks),
        gain=int(plan.gained.sum()) if plan.problem.traits.aims_at_core else 0,
        cost=_cost(context, plan, plan.tasks),
        people=int(np.count_nonzero(loads)),
        heaviest_load=int(loads.max(initial=0)),
        excluded=dict(context.snapshot.excluded),
        nouns=dict(context.snapshot.nouns),
        notes=context.notes,
    )


def effect_of(context: "PlanContext", plan: Checked) -> Effect:
    problem, graph, free = plan.problem, plan.problem.graph, plan.solution.unconstrained
    leisure = min(1, (context.request.options["time_limit"] or math.inf) / 30)
    trial = Trial(problem, plan.tasks, plan.hoped_core, leisure)
    effect = Effect(
        gained_users=int(plan.gained[graph.nodes("users")].sum()),
        gained_items=int(plan.gained[graph.nodes("items")].sum()),
        recruits=problem.recruits,
        outstanding=len(problem.outstanding),
        coverage_before=float(problem.core[problem.known].mean()),
        coverage_after=float(plan.core[problem.known].mean()),
        connectivity=int((context.degrees(problem.recruits) + plan.tasks.degrees(graph)).min()),
        scenarios=tuple(
            Scenario(rate, *_outlook(context, trial, Response.uniform(graph, rate), SCENARIO_DRAWS))
            for rate in ASSUMED_RATES
        ),
        groups=_groups(context, plan),
        domain=graph.num_nodes,
        weighted_gain=None if problem.weights is None else round(float(problem.worth[plan.gained].sum()), 6),
        unconstrained=None
        if free is None
        else Unconstrained(len(free), int(context.problem.gained(free).sum()), _cost(context, plan, free)),
    )
    if problem.response is None and not len(problem.outstanding):
        return effect
    response, tasks = problem.answering, plan.tasks
    rate = float(response.rates(tasks).mean()) if len(tasks) else response.overall
    answering = Answering(round(rate, 4), response.dropout, "seen" if response.doubt else "assumed")
    mean, bad_case, draws = _outlook(context, trial, response, DRAWS)
    effect = replace(effect, response=answering, expected_gain=mean, gain_p10=bad_case, draws=draws)
    if problem.later_budget or not problem.has_spares:
        return replace(effect, is_early=True)
    if len(tasks) and problem.traits.counts_degrees and not response.is_certain:
        once, again = _ways_to_ask(context, plan, response)
        return replace(effect, over_asking=once, asking_again=again)
    return effect


def shown_bound(context: "PlanContext", bound: Bound) -> float:
    if not (problem := context.problem).maximises:
        return context.prices.money(bound.cost)
    worth = round(min(bound.worth, float(problem.worth[~problem.core].sum())), 6)
    return worth if worth % 1 else int(worth)


def _cost(context: "PlanContext", plan: Checked, tasks: Pairs) -> float | None:
    return context.prices.money(plan.problem.rules.cost(tasks)) if context.request.has_prices else None


def _outlook(context: "PlanContext", trial: Trial, response: Response, draws: int) -> tuple[float, int, int]:
    """The mean gain, its 10th percentile, and the number of draws behind them."""
    gains = trial.run(response, draws, context.request.options["seed"], REPORT).gains
    return round(float(gains.mean()), 2), int(np.quantile(gains, 0.1, method="lower")), len(gains)


def _ways_to_ask(context: "PlanContext", plan: Checked, response: Response) -> tuple[WayToAsk, WayToAsk]:
    """Over-asking pays for answers that prove unneeded. Asking again pays for none, and takes rounds."""
    problem, tasks, money, rng = plan.problem, plan.tasks, context.prices.money, np.random.default_rng(0)
    market = Market(problem.graph, problem.rules)
    exact = assign(market, plan.hoped_core, plan.lacks, rng, Effort(0, is_rough=True), problem.quota).tasks
    chances = response.rates(tasks) * (1 - response.dropout)
    rate = float(np.clip(chances.mean(), 1e-3, 1 - 1e-9))
    paid = round(float(chances @ problem.rules.costs(tasks)))
    rounds = max(1, math.ceil(math.log(0.1 / max(1, len(exact))) / math.log(1 - rate)))
    again = WayToAsk(round(len(exact) / rate), money(problem.rules.cost(exact)), rounds)
    return WayToAsk(len(tasks), money(paid), 1), again


def _groups(context: "PlanContext", plan: Checked) -> dict[str, GroupEffect]:
    if context.groups is None:
        return {}
    side, known, graph = context.groups.side, context.problem, plan.problem.graph

    def load(tasks: Pairs) -> Ints:
        return np.bincount(tasks.users if side == "users" else tasks.items, minlength=graph.num_nodes)

    columns = {
        "in_core_before": plan.problem.core[graph.nodes(side)],
        "in_core_after": plan.core[graph.nodes(side)],
        "observations": context.degrees(plan.problem.recruits)[graph.nodes(side)],
        "tasks": load(plan.tasks),
    }
    if (free := plan.solution.unconstrained) is not None:
        columns["unconstrained_in_core"] = known.core_with(free)[known.graph.nodes(side)]
        columns["unconstrained_tasks"] = load(free)
    return {
        name: GroupEffect(len(rows), **{key: int(values[rows].sum()) for key, values in columns.items()})
        for name, rows in context.groups.members.items()
    }
