"""A round of a test on a pool of items: which are drawn, and who labels each."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.sampling.draws import DrawLimits, DrawSide, TooLittle, draw, draw_chances
from curator.compute.sampling.races import PoolDraws
from curator.data.predictions.cells import found_in
from curator.data.predictions.measures import Measure
from curator.data.predictions.planned import PlannedTest, imported_values
from curator.data.predictions.pools import Pool, scale_to_ask
from curator.errors import InputError, NoPlanError
from curator.planning.objectives.base import Description
from curator.planning.objectives.random_test.aim import budget_for_round, pool_chances
from curator.planning.objectives.random_test.figures import DrawFigures, GroupMargin, reasons_for
from curator.planning.problem import Pairs
from curator.store import forms, served
from curator.store.database import Connection, bump_revision
from curator.store.drawn_tests import StoredFrame, save_draw
from curator.store.entities import add_entities
from curator.store.evaluation import imported_kinds
from curator.store.snapshot import Snapshot, load_snapshot
from curator.text import singular

if TYPE_CHECKING:
    from curator.planning.context import PlanContext

ANYONE = "anyone"


@dataclass(frozen=True, eq=False)
class PoolRound:
    """`rows` are the items that the test speaks for. Each has its `chances`, had it still been free."""

    pool: Pool
    measure: Measure
    latest: PlannedTest | None
    earlier: PlannedTest | None
    tolerance: float
    budget: int
    rows: Ints
    chances: Floats
    tasks: Pairs
    is_capped: bool

    def description(self, context: "PlanContext", options: dict[str, Any]) -> Description:
        snapshot, earlier, groups = context.snapshot, self.earlier, context.groups
        chances = self.chances[np.searchsorted(self.rows, self.tasks.items)]
        members = groups.members if groups else {}
        figures = DrawFigures(
            loss=self.measure.name,
            measure=self.measure.title,
            top=None,
            relevant=None,
            models=self.pool.names,
            looks=context.request.options["looks"] or (earlier.promised_looks if earlier else None),
            group=context.request.options["group"] or (earlier.figures["group"] if earlier else None),
            budget=context.prices.money(self.budget),
            is_capped=self.is_capped,
            margin=None,
            margin_from="pilot",
            expected_answers=len(self.tasks),
            earlier_answers=earlier.answers if earlier else 0,
            round=len(earlier.draws) + 1 if earlier else 1,
            leaves_earlier_test=bool(self.latest and not earlier),
            frame={
                "cells": len(self.rows),
                "outside_share": 1 - len(self.rows) / snapshot.graph.num_items,
                "candidates": None,
            },
            candidates_file=None,
            group_margins={
                name: GroupMargin(int(np.isin(self.tasks.items, rows).sum()), None)
                for name, rows in members.items()
            },
            notes=(*context.notes, *self.pool.notes),
            tolerance=self.tolerance,
            unit="items",
        )
        frame = StoredFrame(
            snapshot.nums["items"][self.rows].astype(np.int64), np.ones(len(self.rows)), drawn=self.chances
        )
        tasks = pl.DataFrame({"probability": chances, "candidate_probability": 1.0, "load": chances})

        def store(connection: Connection, plan_id: int) -> None:
            save_draw(connection, plan_id, earlier.test_id if earlier else plan_id, frame, tasks)
            question, scale, labels = forms.load_settings(connection)
            # Until a task is sent, the wording is that of a plan which this one replaces.
            if not context.history.ever_sent and not served.serving_state(connection).organiser_token:
                question, scale, labels = None, None, ()
            if scale is None and not any(imported_kinds(connection)):
                scale, noun = scale_to_ask(self.measure), singular(snapshot.nouns["items"])
                if self.measure.loss.judges == "classes":
                    question = question or f"Which class is this {noun} in?"
                elif scale == "text":
                    question = question or f"Which number fits this {noun}?"
                forms.save_settings(connection, (question, scale, labels))

        return Description(figures, reasons_for(chances), options, store=store)


def with_anyone(snapshot: Snapshot) -> Snapshot:
    """A pool with no labeller listed goes to one person who stands for anyone."""
    with snapshot.database.writing() as connection:
        add_entities(connection, "users", pl.Series([ANYONE]))
        bump_revision(connection)
    return load_snapshot(snapshot.database)


def draw_round(context: "PlanContext", pool: Pool, random: np.random.Generator) -> PoolRound | None:
    """None where `plan next` finds nothing left to draw."""
    snapshot, options, problem = context.snapshot, context.request.options, context.problem
    _refuse_options(context)
    latest = PlannedTest.latest(snapshot)
    earlier = latest if latest and latest.pool_draws and not options["afresh"] else None
    before = earlier.figures if earlier else {}
    measure = pool.measure(
        options["loss"] or before.get("loss"),
        imported_values(snapshot),
        latest.draws[-1].scale if latest else None,
    )
    tolerance = before.get("tolerance", 0.0) if options["tolerance"] is None else options["tolerance"]
    in_frame, is_askable, is_free = _states(context, pool.rows, earlier)
    rows, outputs = pool.rows[in_frame], pool.outputs if in_frame.all() else pool.outputs[:, in_frame]
    limits, is_askable, is_free = _limits(context, rows), is_askable[in_frame], is_free[in_frame]
    price = limits.costs.mean() if len(rows) else 1
    budget = problem.budget
    if budget is None:
        budget = budget_for_round(problem, earlier.answers if earlier else 0, price)
    if context.last and (not is_free.any() or budget < price):
        return None
    if not is_free.any():
        raise NoPlanError(
            "Every item of the pool has a label, is being asked about, or is ruled out by the limits.",
            "Run `curator verdict`, or `curator expire` to ask again what has no answer.",
        )
    tasks = min(budget / max(price, 1e-9), limits.users.caps[0], is_free.sum())
    shape = is_askable * pool_chances(
        outputs, measure, *_on(rows, earlier, measure), tolerance, is_free, tasks
    )
    try:
        chances, free_limits = _within_limits(shape, limits, is_free, budget)
    except TooLittle as lack:
        least = context.prices.money(math.ceil(lack.needed + limits.slack))
        raise NoPlanError(
            "The budget is too small for a round.", f"Give a --budget of at least {least:g}.", "budget"
        ) from None
    items = rows[is_free][draw(chances[is_free], free_limits, random)]
    is_capped = bool(chances[is_free] @ free_limits.costs < 0.99 * free_limits.spendable(budget))
    return PoolRound(
        pool,
        measure,
        latest,
        earlier,
        tolerance,
        budget,
        rows,
        chances,
        _assigned(context, items, random),
        is_capped,
    )


def _refuse_options(context: "PlanContext") -> None:
    options = context.request.options
    if options["margin"] is not None:
        raise InputError(
            "A pool is labelled in rounds, and has no --margin.",
            "Give --tolerance, and run `curator plan next`.",
        )
    if context.groups and context.groups.side != "items":
        raise InputError("A pool's groups are groups of items.", "Give --group an attribute of the items.")


def _states(context: "PlanContext", rows: Ints, earlier: PlannedTest | None) -> tuple[Mask, Mask, Mask]:
    """Which items the test speaks for, which the limits allow now, and which of those can be drawn."""
    graph, rules = context.problem.graph, context.problem.rules
    serves = np.zeros(len(rules.eligible), bool)
    serves[rules.user_class[rules.user_capacity > 0]] = True
    is_allowed = (serves @ rules.eligible)[rules.item_class[rows]] & (rules.item_caps[rows] > 0)
    is_labelled = graph.degrees[graph.nodes("items")][rows] > 0
    was_in, is_taken = np.zeros((2, len(rows)), bool)
    if earlier:
        was_in = found_in(rows, earlier.candidates.keys)[1]
        is_taken = np.isin(rows, earlier.keys[(earlier.tasks["state"] != "expired").to_numpy()])
    is_barred = np.bincount(
        rules.forbidden.items, rules.user_capacity[rules.forbidden.users] > 0, graph.num_items
    )
    is_free = is_allowed & ~is_labelled & ~is_taken & (is_barred[rows] < (rules.user_capacity > 0).sum())
    return was_in | is_free, is_free | (is_allowed & is_taken), is_free


def _limits(context: "PlanContext", rows: Ints) -> DrawLimits:
    """The labellers count as one, at the highest of their prices."""
    rules, least, groups = (
        context.problem.rules,
        context.request.options["min_per_group"] or 0,
        context.groups,
    )
    capacity = rules.user_capacity
    price = rules.user_costs[capacity > 0].max(initial=0)
    users = DrawSide(
        np.zeros(len(rows), np.int64), np.array([min(capacity.sum(), len(rows))]), np.array([price])
    )
    members = tuple(groups.members.values()) if groups and least else ()
    return DrawLimits(
        users, DrawSide(rows, np.ones(len(rules.item_caps), np.int64), rules.item_costs, members), least
    )


def _on(rows: Ints, earlier: PlannedTest | None, measure: Measure) -> tuple[PoolDraws | None, Floats | None]:
    """The earlier rounds as they bear on these items, with the labels that they got."""
    if earlier is None or (draws := earlier.pool_draws) is None:
        return None, None
    (known, was_in), (places, is_there) = (
        found_in(rows, earlier.candidates.keys),
        found_in(earlier.keys, rows),
    )
    heard = is_there & ~np.isnan(measure.truths(earlier.values))
    own = replace(
        draws, chances=draws.chances[:, known] * was_in, places=places[heard], rounds=draws.rounds[heard]
    )
    return own, earlier.values[heard]


def _within_limits(
    shape: Floats, limits: DrawLimits, is_free: Mask, budget: int
) -> tuple[Floats, DrawLimits]:
    """The chances of the free items keep the limits. The others get what the same scaling would give them."""
    users, items = (replace(side, rows=side.rows[is_free]) for side in limits.sides)
    own = DrawLimits(users, items, limits.least)
    if (spend := own.spendable(budget)) < max(own.costs.min(), 1e-9) and own.costs.any():
        raise TooLittle(own.costs.max())
    chances, scales = shape.copy(), np.ones(len(shape))
    chances[is_free] = draw_chances(shape[is_free], own, spend)
    groups = limits.items.first_groups[limits.items.rows]
    for group in np.unique(groups[~is_free]):
        peers = is_free & (groups == group)
        scales[groups == group] = np.median(chances[peers] / shape[peers]) if peers.any() else 1
    chances[~is_free] = (shape * scales)[~is_free].clip(max=1)
    return chances, own


def _assigned(context: "PlanContext", items: Ints, random: np.random.Generator) -> Pairs:
    """Each goes to whoever may take it and has the fewest so far. Those that few may take go first."""
    rules = context.problem.rules
    people = random.permutation(np.flatnonzero(rules.user_capacity > 0))
    classes, capacity, loads = rules.user_class[people], rules.user_capacity[people], np.zeros(len(people))
    choice = np.bincount(classes, minlength=len(rules.eligible)) @ rules.eligible
    users = np.zeros(len(items), np.int64)
    for place in np.argsort(choice[rules.item_class[items]], kind="stable"):
        may = rules.eligible[classes, rules.item_class[items[place]]] & (loads < capacity)
        if len(barred := rules.forbidden.users[rules.forbidden.items == items[place]]):
            may &= ~np.isin(people, barred)
        if not may.any():
            raise NoPlanError(
                "Those who may label a drawn item have no room left, and to drop it would bias the test.",
                "Raise --max-per-user, or lower --budget.",
                "max-per-user",
            )
        chosen = np.where(may, loads, np.inf).argmin()
        users[place], loads[chosen] = people[chosen], loads[chosen] + 1
    return Pairs(users, items)
