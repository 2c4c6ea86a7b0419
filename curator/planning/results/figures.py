"""A checked plan's figures, under their JSON keys."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Ints
from curator.compute.pairing.assign import assign
from curator.compute.pairing.market import Market
from curator.planning.check import Checked
from curator.planning.effort import Effort
from curator.planning.problem import Pairs, Response
from curator.planning.response.trial import REPORT, Trial
from curator.planning.solution import Bound

if TYPE_CHECKING:
    from curator.planning.setup.context import PlanContext

ASSUMED_RATES = (0.1, 0.5, 0.8)
DRAWS, SCENARIO_DRAWS = 4_000, 400


def heading(objective: str, minimums: Minimums) -> dict[str, Any]:
    per_user, per_item = minimums.per_user, minimums.per_item
    rank = per_user if per_user == per_item else None
    return {"objective": objective, "rank": rank, "min_per_user": per_user, "min_per_item": per_item}


def basic_figures(context: "PlanContext", plan: Checked) -> dict[str, Any]:
    """Those of any objective."""
    loads, snapshot = np.bincount(plan.tasks.users), context.snapshot
    return {
        **heading(context.request.objective, context.request.minimums or Minimums(1, 1)),
        **_size(context, plan.tasks, plan),
        "people": int(np.count_nonzero(loads)),
        "heaviest_load": int(loads.max(initial=0)),
        "excluded": dict(snapshot.excluded),
        "nouns": dict(snapshot.nouns),
        "notes": list(context.notes),
    }


def shown_bound(context: "PlanContext", bound: Bound) -> float:
    if not (problem := context.problem).maximises:
        return context.prices.money(bound.cost)
    worth = round(min(bound.worth, float(problem.worth[~problem.core].sum())), 6)
    return worth if worth % 1 else int(worth)


def proof_figures(context: "PlanContext", plan: Checked) -> dict[str, Any]:
    gain = "gain" if plan.problem.weights is None else "weighted_gain"
    bound_on = gain if context.problem.maximises else "cost" if context.request.has_prices else "tasks"
    return {"bound": shown_bound(context, plan.bound), "bound_on": bound_on}


def effect_figures(context: "PlanContext", plan: Checked) -> dict[str, Any]:
    """What the tasks do to the core."""
    problem, graph, free = plan.problem, plan.problem.graph, plan.solution.unconstrained
    figures = {
        "gain": int(plan.gained.sum()),
        "gained_users": int(plan.gained[graph.nodes("users")].sum()),
        "gained_items": int(plan.gained[graph.nodes("items")].sum()),
        "recruits": problem.recruits,
        "outstanding": len(problem.outstanding),
        "coverage_before": float(problem.core[problem.known].mean()),
        "coverage_after": float(plan.core[problem.known].mean()),
        "connectivity": int((context.degrees(problem.recruits) + plan.tasks.degrees(graph)).min()),
        **_under_non_response(context, plan),
        "groups": _groups(context, plan),
    }
    if problem.weights is not None:
        figures["weighted_gain"] = round(float(problem.worth[plan.gained].sum()), 6)
    if free is not None:
        figures["unconstrained"] = _size(context, free, plan, int(context.problem.gained(free).sum()))
    return figures


def _size(context: "PlanContext", tasks: Pairs, plan: Checked, gain: int = 0) -> dict[str, Any]:
    cost = context.prices.money(plan.problem.rules.cost(tasks)) if context.request.has_prices else None
    return {"tasks": len(tasks), "gain": gain, "cost": cost}


def _under_non_response(context: "PlanContext", plan: Checked) -> dict[str, Any]:
    problem, tasks, options = plan.problem, plan.tasks, context.request.options
    leisure = min(1, (options["time_limit"] or math.inf) / 30)
    trial = Trial(problem, tasks, plan.hoped_core, leisure)

    def outlook(response: Response, draws: int) -> dict[str, float]:
        gains = trial.run(response, draws, options["seed"], REPORT).gains
        bad_case = int(np.quantile(gains, 0.1, method="lower"))
        return {"expected_gain": round(float(gains.mean()), 2), "gain_p10": bad_case, "draws": len(gains)}

    scenarios = [
        {"assumed_response": rate, **outlook(Response.uniform(problem.graph, rate), SCENARIO_DRAWS)}
        for rate in ASSUMED_RATES
    ]
    if problem.response is None and not len(problem.outstanding):
        return {"scenarios": scenarios}
    response = problem.answering
    rate = float(response.rates(tasks).mean()) if len(tasks) else response.overall
    seen = response.doubt > 0
    about = {"rate": round(rate, 4), "dropout": response.dropout, "source": "seen" if seen else "assumed"}
    figures = {"scenarios": scenarios, "response": about, **outlook(response, DRAWS)}
    over_asks = (
        len(tasks) and problem.traits.counts_degrees and not (response.is_certain or problem.later_budget)
    )
    return figures | _asking_again(context, plan, response) if over_asks else figures


def _asking_again(context: "PlanContext", plan: Checked, response: Response) -> dict[str, Any]:
    """Over-asking pays for answers that prove unneeded. Asking again pays for none, and takes rounds."""
    problem, tasks, money, rng = plan.problem, plan.tasks, context.prices.money, np.random.default_rng(0)
    market = Market(problem.graph, problem.rules)
    exact = assign(market, plan.hoped_core, plan.lacks, rng, Effort(0, is_rough=True), problem.quota).tasks
    chances = response.rates(tasks) * (1 - response.dropout)
    rate = float(np.clip(chances.mean(), 1e-3, 1 - 1e-9))
    paid = round(float(chances @ problem.rules.costs(tasks)))
    return {
        "over_asking": {"tasks": len(tasks), "expected_cost": money(paid), "rounds": 1},
        "asking_again": {
            "tasks": round(len(exact) / rate),
            "expected_cost": money(problem.rules.cost(exact)),
            "rounds": max(1, math.ceil(math.log(0.1 / max(1, len(exact))) / math.log(1 - rate))),
        },
    }


def _groups(context: "PlanContext", plan: Checked) -> dict[str, dict[str, int]]:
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
        name: {"total": len(rows), **{key: int(values[rows].sum()) for key, values in columns.items()}}
        for name, rows in context.groups.members.items()
    }
