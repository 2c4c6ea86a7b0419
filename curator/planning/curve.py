"""`plan curve`: what each budget buys, at several ranks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.coverage import depths
from curator.compute.graph.sample import Side
from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.errors import InputError
from curator.output.blocks import Block, Caution, Chart, Column, Sentence, Table
from curator.output.charts import line_chart
from curator.output.result import NOT_IN_JSON, Result
from curator.planning.check import Checked, broken_rules
from curator.planning.context import PlanContext
from curator.planning.effect import exclusions
from curator.planning.effort import Effort
from curator.planning.objectives import check, solve
from curator.planning.outlook import shown_bound
from curator.planning.pipeline import folded, prepare
from curator.planning.problem import Blocked, Problem
from curator.planning.request import RANKS, Request, gathered
from curator.planning.response import REPORT, Trial
from curator.store.snapshot import Snapshot
from curator.text import amount, percent

USUAL_RANKS = (2, 5, 10, 20, 50, 100, 200)
MAX_POINTS, ROUNDS, DRAWS = 400, 5, 1_000
_COLUMNS = {
    "rank": pl.Int64, "budget": pl.Float64, "max_people": pl.Int64, "tasks": pl.Int64, "gain": pl.Int64,
    "bound": pl.Float64, "optimal": pl.Boolean, "coverage": pl.Float64, "expected_gain": pl.Float64,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Curve(Result):
    """A row for each rank and budget. Its figures are null where no plan was found."""

    points: pl.DataFrame
    excluded: dict[Side, int]
    nouns: dict[Side, str] = field(metadata=NOT_IN_JSON, repr=False)
    stopped: bool = False

    def blocks(self) -> Iterator[Block]:
        if self.stopped:
            yield Caution("The search was cut short, so budgets may buy more than is shown, or be missing.")
        columns = [
            Column("rank", "rank"),
            Column("budget", "budget", amount),
            Column("tasks", lambda row: "no plan" if row["tasks"] is None else row["tasks"]),
            Column("gain", "gain"),
            Column("at most", "bound", amount),
            Column("coverage", "coverage", percent),
        ]
        if self.points["expected_gain"].count():
            columns.append(Column("expected gain", "expected_gain", "{:,.1f}".format))
        across, title, keys = "budget", "budget", ["rank"]
        if self.points["max_people"].count():
            columns.insert(2, Column("people", "max_people"))
        if self.points["max_people"].n_unique() > 1:
            across, title, keys = "max_people", "people", ["rank", "budget"]
        lines = {
            ", ".join(f"{key} {amount(value)}" for key, value in zip(keys, values, strict=True)): (
                own[across],
                own["gain"],
            )
            for values, own in self.points.group_by(keys, maintain_order=True)
        }
        yield Chart(
            "gain", line_chart(f"The gain, by {title}.", lines, title.capitalize(), "New to the core")
        )
        yield Table("", columns, self.points)
        yield Sentence(
            "Gain counts those new to the core if every task is answered. No plan can pass `at most`."
        )
        yield from exclusions(self.excluded, self.nouns)


def curve_requests(
    snapshot: Snapshot, ranks: Sequence[int] | None, limits: str | Path | None, options: dict[str, Any]
) -> list[Request]:
    given = gathered(limits, options | {"budget": 0})
    if not ranks and given.keys() & RANKS:
        return [Request.of("grow", **given)]
    return [
        Request.of("grow", None, **given | {"rank": rank})
        for rank in dict.fromkeys(ranks or _usual_ranks(snapshot))
    ]


def _usual_ranks(snapshot: Snapshot) -> list[int]:
    deepest = int(depths(snapshot.graph).max(initial=0))
    return [rank for rank in USUAL_RANKS if rank <= deepest][-3:] or [1]


def budget_curve(
    snapshot: Snapshot,
    requests: Sequence[Request],
    budgets: Sequence[float] | None,
    people: Sequence[int] | None,
    progress: OnProgress | None,
    stop: StopSignal | None,
) -> Curve:
    """The time limit is shared among the points. When stopped, those that are done."""
    if len(requests) * len(budgets or range(8)) * len(people or [0]) > MAX_POINTS:
        raise InputError(
            f"A curve has at most {MAX_POINTS} points.", "Give fewer ranks, budgets or numbers of people."
        )
    contexts, options = [folded(prepare(snapshot, request)) for request in requests], requests[0].options
    points = [
        (context, budget, most)
        for context in contexts
        for budget in sorted({*(() if people else [0]), *(budgets or _usual_budgets(context))})
        for most in (list[int | None](sorted(set(people))) if people else [context.problem.max_people])
    ]
    effort = Effort.of(requests[0].seconds, options["rounds"] or ROUNDS, options["seed"])
    effort = replace(effort, stop=stop, cutoff=effort.deadline + 1, is_firm=bool(options["time_limit"]))
    rows = list[dict[str, Any]]()
    plan: Checked | None = None
    for context, budget, most in points:
        if rows and stop is not None and stop.is_set():
            break
        raise_if_stopped(stop)
        if progress:
            progress(Progress(f"Planning {budget:,g} at {context.request.minimums}", len(rows), len(points)))
        problem = replace(context.problem, budget=context.prices.units(budget), max_people=most)
        fits = (
            plan
            and not plan.solution.recruits
            and plan.posed.thresholds is problem.thresholds
            and not broken_rules(problem, plan.tasks)
        )
        start = plan.tasks if plan and fits else None
        part = replace(effort.part(min(1, 2 / (len(points) - len(rows)))), is_rough=True, start=start)
        plan = _best(problem, part)
        rank = int(context.problem.thresholds.max())
        rows.append(
            {"rank": rank, "budget": budget, "max_people": most, **(_point(context, plan) if plan else {})}
        )
    is_cut = len(rows) < len(points) or (bool(effort.cut) and not all(row.get("optimal") for row in rows))
    return Curve(pl.DataFrame(rows, schema=_COLUMNS), snapshot.excluded, snapshot.nouns, is_cut)


def _best(problem: Problem, effort: Effort) -> Checked | None:
    if effort.gives_up or problem.rules.cost(problem.pinned) > (problem.budget or 0):
        return None
    try:
        return check(problem, solve(problem, effort))
    except Blocked:
        return None


def _point(context: PlanContext, plan: Checked) -> dict[str, Any]:
    response, seed = plan.problem.response, context.request.options["seed"]
    draws = response and Trial(plan.problem, plan.tasks).run(response, DRAWS, seed, REPORT)
    return {
        "tasks": len(plan.tasks),
        "gain": int(plan.gained.sum()),
        "bound": shown_bound(context, plan.bound),
        "optimal": plan.optimal,
        "coverage": float(plan.core[plan.problem.known].mean()),
        "expected_gain": draws and round(float(draws.gains.mean()), 2),
    }


def _usual_budgets(context: PlanContext) -> list[float]:
    """Round figures, up to about what it takes to bring everything in."""
    problem, rules = context.problem, context.problem.rules
    price = float(rules.user_costs.mean() + rules.item_costs.mean()) * context.prices.unit
    whole = problem.fewest_tasks(problem.thresholds) * price
    if not whole:
        return []
    steps = np.outer(10.0 ** np.arange(math.floor(math.log10(whole)) + 2), [1, 2, 5]).ravel()
    return [float(step) for step in steps[: np.searchsorted(steps, min(whole, 1e6)) + 1][-7:]]
