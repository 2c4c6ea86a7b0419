"""`plan test`: a random sample of the unobserved cells, each with a known probability, to judge models by."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from curator.compute.graph.coverage import depths
from curator.compute.graph.sample import SIDES, Ints
from curator.compute.sampling.draws import draw
from curator.data.predictions.cells import cells_of
from curator.data.predictions.frames import frame_figures
from curator.data.predictions.planned import keys_in_nums
from curator.data.predictions.pools import pool_tables, read_pool
from curator.data.predictions.sources import named_sources
from curator.errors import InputError, NoPlanError
from curator.files import apart_from, written_whole
from curator.output.blocks import Block
from curator.planning.check import Checked
from curator.planning.conclusion import path_from
from curator.planning.effort import Effort
from curator.planning.objectives.base import Description, Objective
from curator.planning.objectives.random_test.figures import DrawFigures, GroupMargin, reasons_for
from curator.planning.objectives.random_test.pool import PoolRound, draw_round, with_anyone
from curator.planning.objectives.random_test.size import Drawing, prepare_drawing
from curator.planning.problem import Pairs, Problem, Solution, Solved
from curator.store import drawn_tests
from curator.store.database import Connection, Database
from curator.store.drawn_tests import StoredFrame
from curator.store.imports import source_files
from curator.store.snapshot import Snapshot, load_snapshot

if TYPE_CHECKING:
    from curator.planning.context import PlanContext
    from curator.planning.plan import Plan
    from curator.planning.request import Request

ENOUGH_SHORT = 0.05  # a round that lacks no more than this share of its answers is complete
# Each plan's models, for as long as its project is open, since only those in files can be stored.
_MODELS: WeakKeyDictionary[Database, dict[int, dict[str, Any]]] = WeakKeyDictionary()


class RandomTestObjective(Objective):
    details = DrawFigures
    in_child = False

    def clashes(self, request: "Request") -> Iterator[tuple[str, str]]:
        options = request.options
        if options["budget"] is not None and options["margin"] is not None:
            yield "Both --budget and --margin are given.", "Give one: what you can spend, or what you need."
        if options["candidates"] is not None and options["predictions"] is not None:
            yield "--candidates comes before there are predictions.", "Give one now, and the other next time."

    def with_people(self, snapshot: Snapshot, request: "Request") -> Snapshot:
        sources = named_sources(request.options["predictions"])
        is_unstaffed = snapshot.graph.num_items and not snapshot.graph.num_users
        return with_anyone(snapshot) if is_unstaffed and pool_tables(sources, snapshot) else snapshot

    def pose(self, context: "PlanContext") -> Problem:
        options = context.request.options
        if context.problem.campaign_left == 0 and not context.last:
            hint = "Give a larger --total-budget, which counts the earlier rounds too."
            raise NoPlanError("The campaign's total budget is spent.", hint, "total-budget")
        # Each round has random numbers of its own, though the seed is the same.
        random = np.random.default_rng([options["seed"], context.history.ever_sent])
        pool = read_pool(named_sources(options["predictions"]), context.snapshot)
        drawing = draw_round(context, pool, random) if pool else prepare_drawing(context, random)
        return replace(context.problem, details=drawing)

    def solve(self, problem: Problem, effort: Effort) -> Solved:
        drawing: Drawing | PoolRound | None = problem.details
        if isinstance(drawing, PoolRound):
            return Solved(Solution(drawing.tasks))
        if drawing is None or drawing.chances is None:
            return Solved(Solution())
        places = draw(drawing.chances, drawing.limits, drawing.random)
        return Solved(Solution(Pairs(*cells_of(drawing.field.candidates.keys[places])), details=places))

    def describe(self, context: "PlanContext", plan: Checked) -> Description:
        if isinstance(drawing := plan.problem.details, PoolRound):
            told = drawing.description(context, _storable(context))
        else:
            told = _describe(context, drawing, plan.solution.details)

        def store(connection: Connection, plan_id: int) -> None:
            assert told.store is not None
            told.store(connection, plan_id)
            # Only the last that was sent, and this one, can be gone on from.
            sent, held = context.history.tasks["plan_id"].to_numpy().max(initial=0), _MODELS.get(database, {})
            _MODELS[database] = {
                sent: held.get(sent, {}),
                plan_id: named_sources(context.request.options["predictions"]),
            }

        database = context.snapshot.database
        return replace(told, store=store)

    def blocks(self, plan: "Plan") -> Iterable[Block]:
        own: DrawFigures = plan.details
        return own.blocks(plan)

    def next_options(self, last: "Plan", answers: int) -> dict[str, Any] | str:
        """Enough tasks for the answers that the round was sized for, at the response that it had.

        A race goes on in growing rounds until it has a best.
        """
        own: DrawFigures = last.details
        missing, is_race = own.expected_answers - answers, own.seeks_best or bool(own.tolerance)
        if not is_race and missing <= ENOUGH_SHORT * own.expected_answers:
            return "The test has the answers that it was planned for. `curator verdict` says what they show."
        options = last.options
        models = options.get("predictions") or _MODELS.get(last._database, {}).get(last.plan_id)
        options |= {"predictions": models or None, "margin": None, "afresh": None}
        if own.models and not models:
            raise InputError(
                "The test's models were given in memory, and cannot be read again here.",
                'Draw the next round with plan("test", predictions=...), or give them as files.',
            )
        if is_race:
            return _end_of_race(last, models or {}) or options | {"budget": None}
        tasks = math.ceil(missing * last.size / max(answers, 0.2 * last.size))
        budget = tasks if last.cost is None else last.cost * tasks / last.size
        return options | {"budget": budget}

    def refuse_edits(self) -> None:
        raise InputError(
            "The latest plan is a random test. To add, drop or swap its tasks would make their "
            "probabilities false.",
            "Draw again with `curator plan test`, and --forbid or --available. A task that is left "
            "unanswered counts as non-response.",
        )


def _end_of_race(last: "Plan", models: dict[str, Any]) -> str | None:
    from curator.findings.verdict.judgement import VerdictRequest, judge

    snapshot = load_snapshot(last._database)
    verdict, drawn_from = judge(snapshot, VerdictRequest(models)), last.details.frame
    if last.details.unit == "items" and (pool := read_pool(models, snapshot)):
        known = round(drawn_from["cells"] / (1 - drawn_from["outside_share"]))
        if pool.rows[-1] >= known:  # Items have joined the pool, and the best so far says nothing of them.
            return None
    if verdict.best is not None:
        return f"{verdict.best} is the best. `curator verdict` shows the race."
    if len(verdict.groups if verdict.mean else verdict.models) > 1:
        return None
    (lone,) = [verdict.mean] if verdict.mean else verdict.models.values()
    if (
        lone["low"] is not None
        and lone["high"] is not None
        and lone["high"] - lone["low"] <= 2 * (verdict.tolerance or 0)
    ):
        return f"The {verdict.measure} is known to within the tolerance. `curator verdict` gives it."
    return None


def _describe(context: "PlanContext", drawing: Drawing, places: Ints | None) -> Description:
    snapshot, field, chances = context.snapshot, drawing.field, drawing.chances
    candidates, keys = field.candidates, keys_in_nums(snapshot, field.spoken_for.keys)
    figures, options = _figures(context, drawing, places), _storable(context)
    if chances is None or places is None:
        _write_candidates(context, drawing)
        return Description(
            figures,
            pl.Series([], dtype=pl.String),
            options,
            store=lambda connection, _: drawn_tests.save_candidates(
                connection, StoredFrame(keys, field.spoken_for.chances)
            ),
        )
    users = drawing.limits.users
    tasks = pl.DataFrame(
        {
            "probability": candidates.chances[places] * chances[places],
            "candidate_probability": candidates.chances[places],
            "load": users.loads(chances)[users.rows[places]],
        }
    )

    lists = [keys_in_nums(snapshot, own) for own in field.lists]
    levels = {
        side: np.bincount(snapshot.nums[side], depths(snapshot.graph)[snapshot.graph.nodes(side)]).astype(
            np.int32
        )
        for side in SIDES
    }

    def store(connection: Connection, plan_id: int) -> None:
        test_id = field.earlier.test_id if field.earlier else plan_id
        frame = StoredFrame(keys, field.spoken_for.chances, lists, levels)
        drawn_tests.save_draw(connection, plan_id, test_id, frame, tasks)

    return Description(figures, reasons_for(tasks["probability"]), options, store=store)


def _figures(context: "PlanContext", drawing: Drawing, places: Ints | None) -> DrawFigures:
    options, framer, field = context.request.options, drawing.framer, drawing.field
    earlier, chances, forecast = field.earlier, drawing.chances, drawing.forecast
    spendable = drawing.limits.spendable(drawing.budget)
    return DrawFigures(
        loss=framer.measure.name,
        measure=framer.measure.title,
        top=framer.measure.top,
        relevant=framer.measure.relevant,
        models=list(framer.models),
        looks=options["looks"] or (earlier.promised_looks if earlier else None),
        group=options["group"] or (earlier.figures["group"] if earlier else None),
        budget=context.prices.money(drawing.budget),
        is_capped=chances is not None and bool(chances @ drawing.limits.costs < 0.999 * spendable),
        margin=_number(drawing.margin),
        margin_from="pilot" if forecast and forecast.is_piloted else "training data",
        expected_answers=0 if chances is None else round(float(chances @ drawing.response)),
        earlier_answers=forecast.pilot_answers if forecast else 0,
        round=len(earlier.draws) + 1 if earlier else 1,
        leaves_earlier_test=bool(framer.latest and not earlier),
        frame=frame_figures(
            framer.cells, context.snapshot.graph, field.spoken_for.frame_size, field.spoken_for
        ),
        candidates_file=options["candidates"] and str(options["candidates"]),
        group_margins={} if places is None else _by_group(context, drawing, places),
        tolerance=framer.tolerance,
        notes=(*context.notes, *(note for model in framer.models.values() for note in model.notes)),
    )


def _by_group(context: "PlanContext", drawing: Drawing, places: Ints) -> dict[str, GroupMargin]:
    if (groups := context.groups) is None or drawing.chances is None:
        return {}
    rows, figures = drawing.limits.sides[SIDES.index(groups.side)].rows, {}
    for name, members in groups.members.items():
        within = np.isin(rows, members, kind="table")
        margin = (
            drawing.forecast.margin(drawing.chances, drawing.response, within)
            if drawing.forecast
            else math.nan
        )
        figures[name] = GroupMargin(int(within[places].sum()), _number(margin))
    return figures


def _storable(context: "PlanContext") -> dict[str, Any]:
    """Only a model in a file can be named again."""
    given = context.request.given()
    sources = named_sources(given.pop("predictions", None))
    folder = (project := context.snapshot.database.path) and project.parent
    files = {name: path_from(folder, each) for name, each in sources.items() if isinstance(each, str | Path)}
    given |= {"candidates": str(given["candidates"])} if "candidates" in given else {}
    return given | ({"predictions": files} if files and len(files) == len(sources) else {})


def _write_candidates(context: "PlanContext", drawing: Drawing) -> None:
    snapshot, (users, items) = context.snapshot, cells_of(drawing.field.spoken_for.keys)
    with snapshot.database.reading() as connection:
        path = apart_from(
            context.request.options["candidates"], [snapshot.database.path, *source_files(connection)]
        )
    rows = pl.DataFrame(
        {"user": snapshot.ids("users").gather(users), "item": snapshot.ids("items").gather(items)}
    )
    with written_whole(path) as draft:
        rows.write_parquet(draft) if path.suffix.lower() == ".parquet" else rows.write_csv(draft)


def _number(value: float) -> float | None:
    return value if math.isfinite(value) else None


OBJECTIVE = RandomTestObjective()
