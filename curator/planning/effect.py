"""What a list of tasks does to the core, in figures and in words."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Side, distinct
from curator.compute.pairing.assignment import assign
from curator.compute.pairing.market import Market
from curator.planning.check import Checked
from curator.planning.effort import Effort
from curator.planning.problem import Bound, Pairs, Response
from curator.planning.response import REPORT, Trial
from curator.text import count, percent, singular

if TYPE_CHECKING:
    from curator.planning.context import PlanContext

ASSUMED_RATES = (0.1, 0.5, 0.8)
DRAWS, SCENARIO_DRAWS = 4_000, 400
Clauses = tuple[Ints, list[str]]  # for each task, the number of its text
Figures = Mapping[str, Any]
_CUTS = {
    "stop": "The search was stopped early.",
    "time": "The search was cut short by its time limit.",
    "death": "The search was cut short: the solver's process died, most likely out of memory.",
}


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


def reasons(plan: Checked, nouns: Mapping[Side, str], otherwise: str) -> pl.Series:
    """A plan has few distinct reasons, so each is worded once."""
    problem, tasks = plan.problem, plan.tasks
    numbers, texts = _combined(_clauses(plan, nouns) if problem.traits.counts_degrees else (), len(tasks))
    numbers[tasks.among(problem.pinned, problem.graph)] = len(texts)
    worded = [*(text or otherwise for text in texts), "pinned by the curator"]
    return pl.Series("reason", worded, pl.Categorical).gather(numbers)


def _combined(clauses: Iterable[Clauses], count: int) -> Clauses:
    numbers, texts = np.zeros(count, np.int64), [""]
    for more, more_texts in clauses:
        numbers = numbers * len(more_texts) + more
        used = distinct(numbers)
        parts = (divmod(number, len(more_texts)) for number in used.tolist())
        texts = ["; ".join(filter(None, [texts[old], more_texts[new]])) for old, new in parts]
        numbers = np.searchsorted(used, numbers)
    return numbers, texts


def _clauses(plan: Checked, plurals: Mapping[Side, str]) -> Iterator[Clauses]:
    problem, tasks, graph = plan.problem, plan.tasks, plan.problem.graph
    nouns = {side: singular(noun) for side, noun in plurals.items()}
    # A round that others will follow asks for nodes that it cannot yet bring in.
    started = ~plan.hoped_core & (problem.later_budget > 0 or problem.traits.takes_everyone)
    lacks = np.where(started, (problem.thresholds - graph.degrees).clip(0), plan.lacks)
    asked = tasks.degrees(graph) * (problem.response is not None)
    cases = np.c_[lacks, asked, np.isin(np.arange(graph.num_nodes), problem.favoured)]
    sizes = cases.max(axis=0) + 1
    kinds, numbers = np.unique(np.ravel_multi_index(cases.T, sizes), return_inverse=True)
    for side, rows in zip(SIDES, (tasks.users, tasks.items), strict=True):
        texts = [_need(nouns[side], *case) for case in np.transpose(np.unravel_index(kinds, sizes))]
        yield numbers[graph.nodes(side)][rows], texts
    if (quota := problem.quota) is not None:
        groups = quota.groups[tasks.users]
        unheard = quota.lacks(graph)[groups, tasks.items] > 0
        texts = [f"the {nouns['items']} needs answers from {name}" for name in quota.names]
        yield (groups + 1) * unheard, ["", *texts]


def _need(noun: str, lacks: int, asked: int, promised: bool) -> str:
    margin = f", asked {asked} in case some go unanswered" if asked > lacks else ""
    again = ", as the last round fell short" if promised else ""
    return f"the {noun} needs {lacks} more{margin}{again}" if lacks else ""


def amount(number: float) -> str:
    decimals = next((places for places in (0, 2) if round(number, places) == number), 4)
    return f"{number:,.{decimals}f}"


def summary(figures: Figures, headline: Sequence[str] = (), proof: Sequence[str] = ()) -> tuple[str, ...]:
    """An objective adds its own sentences to the first two paragraphs."""
    rest = (part(figures) for part in (workload, _fairness, _response, remarks))
    parts = [*_headline(figures), *headline], [*_proof(figures), *proof, *_stopped(figures)], *rest
    return tuple(text for part in parts if (text := " ".join(part)))


def caution(figures: Figures) -> str | None:
    """The question to lead with, when a plan counts on every answer."""
    if (
        not figures["tasks"]
        or "handed_over" in figures
        or "scenarios" not in figures
        or "response" in figures
    ):
        return None
    likely = figures["scenarios"][-1]
    expected, gain = round(likely["expected_gain"]), figures["gain"]
    loss = f": if {likely['assumed_response']:.0%} do, it gains {expected:,} in place of {gain:,}"
    return f"How many will answer? This plan counts on all of them{loss if expected < gain else ''}."


def size(figures: Figures) -> str:
    cost = "" if figures["cost"] is None else f" costing {amount(figures['cost'])}"
    return count(figures["tasks"], "tasks") + cost


def _headline(figures: Figures) -> Iterator[str]:
    nouns, minimums = figures["nouns"], Minimums(figures["min_per_user"], figures["min_per_item"])
    both = figures["gain"] == figures["gained_users"] + figures["gained_items"]
    gained = [count(figures[f"gained_{side}"], nouns[side]) for side in ("users", "items")[: 1 + both]]
    if "handed_over" in figures:
        yield f"Expired {count(figures['handed_over'], 'tasks')}. Others are asked instead: {size(figures)}."
    elif figures["tasks"]:
        before, after = percent(figures["coverage_before"]), percent(figures["coverage_after"])
        yield f"{size(figures)} would bring {' and '.join(gained)} into the core at {minimums}."
        yield f"Coverage goes from {before} to {after}."
    else:
        yield f"No tasks are planned. Coverage at {minimums} is {percent(figures['coverage_before'])}."


def _proof(figures: Figures) -> Iterator[str]:
    if "bound" not in figures or "handed_over" in figures:
        return
    bound, priced = amount(figures["bound"]), figures["cost"] is not None
    if figures["bound_on"] in ("gain", "weighted_gain"):
        gain = f"A {figures['bound_on'].replace('_', ' ')} of {amount(figures[figures['bound_on']])}"
        fair = " as fair" * ("unconstrained" in figures)
        best = f"is proven the most that this budget allows{' a plan' * bool(fair)}{fair}"
        found = f"is found; no plan{fair} within the budget can pass {bound}"
        if figures["outstanding"]:
            found = f"comes from these tasks alone. With those sent earlier, the limit is {bound}"
        yield f"{gain} {best if figures['optimal'] else found}."
    elif figures["optimal"]:
        yield f"That is proven {'the cheapest' if priced else 'the fewest'}."
    else:
        which = "With as few recruits, no plan" if figures["recruits"] else "No plan"
        yield f"{which} can do it {f'for less than {bound}' if priced else f'in fewer than {bound} tasks'}."


def _stopped(figures: Figures) -> Iterator[str]:
    if figures.get("stopped"):
        yield _CUTS[figures.get("cut_by", "stop")]
        if kept := figures.get("kept_from"):
            yield f"It found nothing better than the tasks of plan {kept}, so it keeps them."
        if other := figures.get("displaced"):
            yield f"It replaces plan {other['plan_id']}, which gained {other['gain']:,} under other options."
        yield "`curator plan resume` goes on from here."


def workload(figures: Figures) -> Iterator[str]:
    if figures["tasks"]:
        people = count(figures["people"], figures["nouns"]["users"])
        yield f"It asks {people}, none for more than {figures['heaviest_load']:,}."
    if figures["recruits"]:
        yield f"Of them {figures['recruits']:,} must still be found; their ids begin with `recruit-`."


def _fairness(figures: Figures) -> Iterator[str]:
    if other := figures.get("unconstrained"):
        yield f"With no regard for fairness, {size(other)} would gain {other['gain']:,},"
        yield f"against {figures['gain']:,} here."


def _response(figures: Figures) -> Iterator[str]:
    if response := figures.get("response"):
        dropout = f", and {response['dropout']:.0%} of people dropping out" if response["dropout"] else ""
        source = "forecast from the tasks asked so far" if response["source"] == "seen" else "assumed"
        yield f"At {response['rate']:.0%} response ({source}){dropout},"
        yield f"expect a gain of {figures['expected_gain']:,.1f};"
        yield f"one time in ten it is {figures['gain_p10']:,} or less."
    if figures["outstanding"]:
        yield f"That counts on {count(figures['outstanding'], 'tasks')} sent earlier;"
        yield "if no more answers will come, run `curator expire` and plan again."
    if again := figures.get("asking_again"):
        once = figures["over_asking"]
        paid = [
            f"{amount(way['expected_cost'])}{' answers' * (figures['cost'] is None)}" for way in (once, again)
        ]
        yield f"Over-asking takes one round and pays for about {paid[0]}."
        yield f"Asking again until every need is met pays for {paid[1]},"
        yield f"in about {count(again['tasks'], 'tasks')} over {count(again['rounds'], 'rounds')}."


def remarks(figures: Figures) -> Iterator[str]:
    yield from figures["notes"]
    excluded, nouns = figures["excluded"], figures["nouns"]
    counts = dict.fromkeys(count(excluded[side], nouns[side]) for side in ("users", "items"))
    yield f"Excluded: {' and '.join(counts)}." if any(excluded.values()) else "Nothing is excluded."
