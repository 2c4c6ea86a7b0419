"""The probabilities of a draw, for a budget or for a margin."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from curator.compute.graph.sample import SIDES, Floats
from curator.compute.sampling.draws import DrawLimits, DrawSide, TooLittle, draw_chances, wanted_shape
from curator.compute.sampling.races import aimed_chances
from curator.data.predictions.cells import cells_of
from curator.data.predictions.frames import CANDIDATES_PER_TASK
from curator.data.predictions.models import all_predict
from curator.errors import InputError, NoPlanError
from curator.planning.objectives.random_test.aim import apart_from, budget_for_round, standing_of
from curator.planning.objectives.random_test.forecast import Forecast
from curator.planning.objectives.random_test.frame import DrawField, Framer
from curator.planning.problem import Pairs
from curator.text import amount

if TYPE_CHECKING:
    from curator.planning.context import PlanContext

MOST_TASKS = 1_000_000
_FEWEST_TASKS = 30
_CLOSE_ENOUGH = 0.98


@dataclass(frozen=True, eq=False)
class Drawing:
    """All that decides a draw. `chances` is None when the candidates are only to be written out."""

    context: "PlanContext"
    framer: Framer
    field: DrawField
    limits: DrawLimits
    forecast: Forecast | None
    random: np.random.Generator
    budget: int = 0
    chances: Floats | None = None

    @cached_property
    def response(self) -> Floats:
        response, keys = self.context.problem.response, self.field.candidates.keys
        return (
            np.ones(len(keys))
            if response is None
            else response.rates(Pairs(*cells_of(keys))) * (1 - response.dropout)
        )

    @property
    def margin(self) -> float:
        return (
            math.nan
            if self.forecast is None or self.chances is None
            else self.forecast.margin(self.chances, self.response)
        )

    def with_budget(self, budget: int) -> "Drawing":
        """Raises `TooLittle`."""
        field, limits = self.field, self.limits
        if (spend := limits.spendable(budget)) < max(limits.costs.min(), 1e-9) and limits.costs.any():
            raise TooLittle(limits.costs.max())
        aim = self._aim(spend / max(limits.costs.mean(), 1))
        shape = wanted_shape(aim, 1 / field.candidates.chances, limits.costs * self.response)
        return replace(self, budget=budget, chances=draw_chances(shape, limits, spend))

    def _aim(self, tasks: float) -> Floats:
        """In a race it is at what still parts the leaders, and else at all the models alike."""
        field, measure, tolerance = self.field, self.framer.measure, self.framer.tolerance
        if tolerance is None or len(field.outputs) < 2 or measure.loss.judges == "answers":
            return measure.disagreement(field.outputs)
        asked, answers = field.earlier_outputs, field.earlier_outputs[:, :0].ravel()
        weights = answers
        if earlier := field.earlier:
            heard = ~np.isnan(measure.truths(earlier.values)) & all_predict(asked)
            weights = (
                earlier.drawn.design(heard, np.ones(len(heard))).weights[heard] if heard.any() else weights
            )
            asked, answers = asked[:, heard], earlier.values[heard]
        standing, none = (
            standing_of(measure, field.outputs, asked, answers, weights),
            np.zeros(len(field.candidates)),
        )
        return aimed_chances(
            apart_from(measure, field.outputs, standing.leader), standing, tolerance, none, none == 0, tasks
        )


def prepare_drawing(context: "PlanContext", random: np.random.Generator) -> Drawing:
    options, problem, framer = context.request.options, context.problem, Framer(context)
    price = max(problem.rules.user_costs.mean() + problem.rules.item_costs.mean(), 1)
    budget = problem.budget
    if budget is None and options["margin"] is None and options["candidates"] is None:
        if framer.tolerance is None:
            raise InputError(
                "`plan test` needs a size.", "Give --budget B, or --margin M to find the budget for it."
            )
        budget = budget_for_round(problem, framer.earlier_answers, price)
    drawing = _unsized(context, framer, (budget or 0) / price, random)
    if options["candidates"] is not None:
        return drawing
    try:
        if budget is not None:
            drawing = drawing.with_budget(budget)
        else:
            drawing = _for_margin(drawing, options["margin"] or 0)
    except TooLittle as lack:
        if context.last:  # The next round is then no round.
            return drawing
        least = math.ceil(lack.needed + drawing.limits.slack)
        if options["min_per_group"]:
            cause, limit = (
                f"give each group {options['min_per_group']:,} tasks and every cell a chance",
                "min-per-group",
            )
        else:
            cause, limit = "pay for a task, however the draw falls", "budget"
        raise NoPlanError(
            f"The budget cannot {cause}.",
            f"Give a --budget of at least {amount(context.prices.money(least))}.",
            limit,
        ) from None
    if drawing.chances is not None and drawing.chances.sum() > MOST_TASKS:
        raise InputError(
            f"A test may have at most {MOST_TASKS:,} tasks.", "Lower --budget, or widen --margin."
        )
    return drawing


def _unsized(context: "PlanContext", framer: Framer, tasks: float, random: np.random.Generator) -> Drawing:
    field, rules, groups = framer.field(min(tasks, MOST_TASKS), random), context.problem.rules, context.groups
    least = context.request.options["min_per_group"] or 0
    users, items = (
        DrawSide(
            rows,
            caps,
            prices,
            tuple(groups.members.values()) if groups and least and groups.side == side else (),
        )
        for side, rows, caps, prices in zip(
            SIDES,
            cells_of(field.candidates.keys),
            (rules.user_caps, rules.item_caps),
            (rules.user_costs, rules.item_costs),
            strict=True,
        )
    )
    has_lists = bool(field.lists) or not framer.measure.top
    forecast = Forecast(field, framer.measure, framer.guess, random) if has_lists else None
    return Drawing(context, framer, field, DrawLimits(users, items, least), forecast, random)


def _for_margin(drawing: Drawing, margin: float) -> Drawing:
    if drawing.forecast is None:
        raise InputError(
            "A margin on a measure of lists needs the models.", "Give --predictions, or a --budget."
        )
    sized = _least_for(drawing, margin)
    assert sized.chances is not None
    candidates, tasks = sized.field.candidates, sized.chances.sum()
    if not candidates.is_whole and CANDIDATES_PER_TASK * tasks > 2 * len(candidates):
        sized = _least_for(_unsized(drawing.context, drawing.framer, tasks, drawing.random), margin)
    if sized.margin > margin:
        raise NoPlanError(
            f"All that the limits allow gives a margin of about {sized.margin:.2g}.",
            "Ask for a wider --margin, or loosen a limit.",
            "margin",
        )
    return sized


def _least_for(drawing: Drawing, margin: float) -> Drawing:
    """Bisection, guided by a margin's falling with the root of the budget. If none will do, the largest."""
    limits = drawing.limits
    most = min(
        limits.costs.sum(),
        MOST_TASKS * limits.costs.mean(),
        drawing.context.problem.campaign_left or math.inf,
    )
    low, high, best = 0, math.ceil(most), None
    budget = least = min(high, math.ceil(_FEWEST_TASKS * limits.costs.mean() + limits.slack))
    while True:
        try:
            tried = drawing.with_budget(budget)
        except TooLittle as lack:
            if budget == high:
                raise
            low, guess = budget, lack.needed + limits.slack
        else:
            reached = tried.margin
            if reached > margin and budget == high:
                return tried
            low, high, best = (low, budget, tried) if reached <= margin else (budget, high, best)
            guess = (
                budget * (reached / margin) ** 2 * (_CLOSE_ENOUGH if reached <= margin else 1 / _CLOSE_ENOUGH)
            )
        if best is not None and (high <= least or low >= min(high - 1, _CLOSE_ENOUGH * high)):
            return best
        is_inside = low < guess < high
        budget = math.ceil(guess if is_inside else (low + high) / 2 if best or guess <= low else high)
        budget = min(max(budget, low + 1), high - (best is not None))
