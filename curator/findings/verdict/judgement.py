"""A verdict, step by step: the test, the models on it, their estimates in each part, and the figures."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from curator.audit.groups import grouping
from curator.compute.graph.coverage import at_least, depths, observations_by_depth
from curator.compute.graph.sample import SIDES, Floats, Ints, Mask, SampleGraph
from curator.compute.sampling.design import SampleDesign
from curator.compute.sampling.estimates import HeavyTail
from curator.compute.sampling.looks import UNRECORDED_LOOKS, LookRecord
from curator.compute.sampling.races import MOST_PAIRED, Classifiers
from curator.data.predictions.cells import cells_of
from curator.data.predictions.frames import frame_figures
from curator.data.predictions.lists import lacks_place, weights_among
from curator.data.predictions.losses import loss_help, loss_named
from curator.data.predictions.measures import Measure, TopK, measure_named
from curator.data.predictions.models import Predictor, predicted
from curator.data.predictions.planned import imported_values
from curator.data.predictions.pools import read_pool
from curator.data.predictions.sources import read_models
from curator.data.predictions.tables import scored_values
from curator.errors import InputError, StoreError
from curator.findings.risk.parts import Parts
from curator.findings.verdict.estimator import Estimator, PartEstimates, of_classifiers
from curator.findings.verdict.figures import Judge, PartFigures
from curator.findings.verdict.leaks import look_trained
from curator.findings.verdict.ledger import look_at
from curator.findings.verdict.lineup import LineUp, line_up, of_pool
from curator.findings.verdict.outside_test import from_file, latest_rows, read_values
from curator.findings.verdict.publication import publishable_parts
from curator.findings.verdict.random_test import RandomTest, from_plan, from_pool, planned_test
from curator.findings.verdict.result import CoreFigures, ModelVerdict
from curator.store import drawn_tests
from curator.store.snapshot import Snapshot
from curator.store.verdicts import save_verdict
from curator.text import count


@dataclass(frozen=True)
class VerdictRequest:
    sources: dict[str, Any]
    test: Any = None
    design: str | None = None
    passive: Any = None
    loss: str | None = None
    relevant: float | None = None
    level: float = 0.95
    group: str | None = None
    rank: int | None = None


@dataclass(frozen=True, eq=False)
class _Case:
    """A test with the models on it. `scores` are their predictions on the asked cells, by which they are
    known."""

    request: VerdictRequest
    test: RandomTest
    measure: Measure
    names: list[str]
    lineup: LineUp
    scores: Floats
    notes: list[str]
    # Of those that are judged, unless in a pool.
    predictors: dict[str, Predictor] = field(default_factory=dict)

    @property
    def is_pool(self) -> bool:
        return bool(self.test.planned and self.test.planned.pool_draws)


def judge(
    snapshot: Snapshot, request: VerdictRequest, check: Callable[[], None] = lambda: None
) -> ModelVerdict:
    """The look is counted and the verdict kept, if the project can be written to."""
    verdict = _verdict(snapshot, request, check)
    with suppress(StoreError), snapshot.database.writing() as connection:
        save_verdict(connection, snapshot.revision, verdict.to_dict())
    return verdict


def _verdict(snapshot: Snapshot, request: VerdictRequest, check: Callable[[], None]) -> ModelVerdict:
    case = _case(snapshot, request, check)
    request, test, measure, lineup = case.request, case.test, case.measure, case.lineup
    check()
    claims = {} if request.passive is None else _passive_claims(snapshot, case, check)
    has_core = not (case.is_pool or lineup.among_tested or measure.loss.judges == "answers")
    levels = test.planned.depths(snapshot) if test.planned and not case.is_pool else depths(test.training)
    rank = request.rank or _usual_rank(snapshot, test.training, levels)
    parts = _parts(snapshot, test.training, levels >= rank, request.group)
    suspect = look_trained(test, lineup, case.predictors, measure)
    overall, inside, outside, *in_groups = found = _estimates(case, parts, ~suspect)

    history, firsts = look_at(snapshot.database, test, case.scores, counts=not overall.lacks)
    tolerance = test.planned.tolerance if test.planned else None
    if tolerance is None and len(case.names) > MOST_PAIRED:
        tolerance = 0.0
    rule = Judge(
        case.names, lineup.names, lineup.twins, suspect, measure, request.level, history, firsts, tolerance
    )
    by_group = dict(zip(parts.groups, in_groups, strict=True))
    if measure.loss.judges == "answers":
        figures, groups = rule.of_answers(overall, by_group, lineup.room(test))
    else:
        figures = rule.figures(overall, room=lineup.room(test))
        groups = {name: rule.figures(own, len(by_group)) for name, own in by_group.items()}
    trained = {name for name, is_suspect in zip(lineup.names, suspect, strict=True) if is_suspect}
    for name, own in figures["models"].items():
        own["looks_trained"], own["not_judged"] = name in trained, lineup.refusals.get(name)
    if claims:
        _set_beside(figures, claims)
    answered = test.keys[test.answered & lineup.matters]
    public_groups, is_core_public = publishable_parts(
        parts, answered, answered if case.is_pool else answered >> 32
    )
    core = None
    if has_core:
        core = CoreFigures(
            rank=rank,
            inside=rule.figures(inside, 2),
            outside=rule.figures(outside, 2),
            publishable=is_core_public,
        )
    frame = frame_figures(
        test.cells, test.training, test.frame_size, test.planned.candidates if test.planned else None
    )
    return ModelVerdict(
        answers=int(test.answered.sum()),
        people=test.planned.tasks.filter(test.answered)["user_num"].n_unique()
        if case.is_pool and test.planned
        else figures["people"],
        too_few=figures["too_few"],
        models=figures["models"],
        pairs=figures["pairs"],
        mean=figures.get("mean"),
        best=figures["best"],
        contenders=figures["contenders"],
        more_answers=figures["more_answers"],
        tolerance=tolerance,
        unit="items" if case.is_pool else "cells",
        design=test.kind,
        rounds=len(test.planned.draws) if test.planned else 1,
        response_classes=test.response_classes,
        also_in_training=test.also_in_training,
        answers_used=overall.answers,
        asked=len(test.keys),
        test=test.test_id,
        loss=measure.name,
        measure=measure.title,
        higher_is_better=measure.higher_is_better,
        relevant=measure.relevant,
        among_tested=lineup.among_tested,
        level=request.level,
        looks=max(history.taken, history.promised or 0),
        models_tried=history.models,
        frame=None if test.kind == "given" else frame,
        core=core,
        group=request.group,
        groups=groups,
        publishable_groups=public_groups,
        notes=[*case.notes, *_on_the_record(history, len(figures["pairs"]))],
        warnings=[*test.warnings, *_on_the_promise(history), *_on_the_tail(found, measure)],
    )


def _case(snapshot: Snapshot, request: VerdictRequest, check: Callable[[], None]) -> _Case:
    pool = read_pool(request.sources, snapshot)
    if pool and not (request.test is None and request.passive is None):
        raise InputError(
            "These predictions name items and no users, so they go with no test file.",
            "Draw a test with `curator plan test`.",
        )
    if request.test is not None:
        test = from_file(snapshot, request.test, request.design, check)
    else:
        with snapshot.database.reading():  # one state of the project, while a server may be adding answers
            planned = planned_test(snapshot)
            request = _as_planned(request, planned.figures)
            if (pool is None) != (planned.pool_draws is None):
                units = ["items", "cells of a user and an item"][:: 1 if pool else -1]
                raise InputError(
                    "These are predictions for {}, and the test was drawn for {}.".format(*units),
                    "Give the kind that `plan test` had, or draw a test for these.",
                )
            if pool:
                measure = pool.measure(
                    request.loss, imported_values(snapshot), planned.draws[-1].scale, planned.values
                )
                test = from_pool(
                    snapshot, planned, request.group, measure.scale, measure.loss.judges == "classes"
                )
                lineup = of_pool(test, pool)
                return _Case(
                    request,
                    test,
                    measure,
                    pool.names,
                    lineup,
                    lineup.asked.outputs,
                    [*test.notes, *pool.notes],
                )
            test = from_plan(snapshot, planned, request.group)
    measure = measure_named(request.loss, test.scale, request.relevant, test.cells.kind, bool(test.planned))
    models = read_models(request.sources, test.cells, measure, check, (test.keys, test.values))
    lineup = line_up(test, models, measure)
    if not lineup.names:
        name, why = next(iter(lineup.refusals.items()))
        raise InputError(f"{name} cannot be judged: {why}")
    notes = [*test.notes, *(note for model in models.values() for note in model.notes)]
    judged = {name: models[name] for name in lineup.names}
    return _Case(
        request, test, measure, list(models), lineup, predicted(judged.values(), test.keys), notes, judged
    )


def _as_planned(request: VerdictRequest, plan: dict[str, Any]) -> VerdictRequest:
    loss = request.loss or plan["loss"]
    keeps_relevant = request.relevant is None and loss_named(loss)[0].judges == "lists"
    relevant = plan["relevant"] if keeps_relevant else request.relevant
    return replace(request, loss=loss, relevant=relevant, group=request.group or plan["group"])


def _estimates(case: _Case, parts: Parts, trusted: Mask) -> list[PartEstimates]:
    test, lineup, measure = case.test, case.lineup, case.measure
    if (
        test.planned
        and (draws := test.planned.pool_draws)
        and lineup.candidates
        and measure.loss.judges == "classes"
    ):
        models, designs = (
            Classifiers(lineup.candidates.outputs, draws.labelled()),
            (test.design, test.as_asked),
        )
        whole, _, _, *groups = (
            each.toarray() > 0 for each in parts.members(cells_of(lineup.candidates.keys))
        )
        found = [
            of_classifiers(models, draws.places, test.values, designs, own, trusted)
            for own in (whole, *groups)
        ]
        return [found[0], PartEstimates(), PartEstimates(), *found[1:]]
    factors, kept = None, lineup.matters
    design, as_asked = test.design[kept], test.as_asked[kept]
    if lineup.among_tested:
        # The lists are wholly known, so what is uncertain is the people: each is one draw.
        users, items = cells_of(test.keys)
        by_person = SampleDesign.simple(users, items, np.bincount(users)[users].astype(float))
        design = as_asked = replace(by_person, chances=np.zeros(len(users)), presence=0.0)
    elif lineup.list_shares is not None and lineup.candidates is not None:
        members = parts.members(cells_of(lineup.candidates.keys))
        lists = members @ lineup.list_shares.T
        factors = members.sum(axis=1)[:, None] / np.where(lists > 0, lists, np.nan)
    tail = None
    if measure.loss.judges in ("numbers", "answers"):
        # The answers join the training data only where it is too small to show the tail by itself.
        known = test.guess.values
        known = measure.truths(known if len(known) > 2 * len(test.values) else np.r_[known, test.values])
        tail = HeavyTail.of(known[~np.isnan(known)])
    estimator = Estimator(measure, parts, trusted, lineup.candidates, lineup.stands_for, factors, tail)
    return estimator.estimate(lineup.asked[kept], measure.truths(test.values[kept]), design, as_asked)


def _usual_rank(snapshot: Snapshot, training: SampleGraph, levels: Ints) -> int:
    """That of the latest plan with one, or else the deepest core that holds half of the observations."""
    with snapshot.database.reading() as connection:
        if rank := drawn_tests.latest_rank(connection):
            return rank
    held = at_least(observations_by_depth(training, levels, int(levels.max(initial=0)) + 1))
    return max(1, int((2 * held >= training.num_observations).sum()) - 1)


def _parts(snapshot: Snapshot, graph: SampleGraph, core: Mask, group: str | None) -> Parts:
    groups = None if group is None else grouping(snapshot, group)
    users, items = (core[graph.nodes(side)] for side in SIDES)
    sides = (0, 1) if graph.is_undirected or not groups else (SIDES.index(groups.side),)
    return Parts((users, items), groups.members if groups else {}, sides)


def _passive_claims(snapshot: Snapshot, case: _Case, check: Callable[[], None]) -> dict[str, float]:
    """Each model's plain score on the rows of a passive test that all of them predict."""
    request, test, models, measure, notes = case.request, case.test, case.predictors, case.measure, case.notes
    scored = read_values(snapshot, request.passive, check)
    keys, rows = latest_rows(scored, test.cells)
    truths, scores = measure.truths(scored_values(scored)[rows]), predicted(models.values(), keys)
    lacking = [lacks_place(keys, own, measure.top) if measure.top else np.isnan(own) for own in scores]
    kept = ~np.any(lacking, axis=0) & ~np.isnan(truths)
    if not kept.any():
        raise InputError(
            f"No row of {scored.table.name} has a prediction from every model.",
            "Predict the passive test's rows too, or leave out --passive.",
        )
    if left := len(scored.rows.users) - int(kept.sum()):
        notes.append(
            f"The passive scores leave out {count(left, 'rows')}: repeated, unknown or not predicted."
        )
    if isinstance(measure, TopK):
        notes.append("The passive scores rank only each person's passive rows.")
        weights = weights_among(measure, keys[kept], truths[kept], scores[:, kept])
        means = measure.of(truths[kept], weights).sum(axis=1) / len(np.unique(keys[kept] >> 32))
    else:
        means = measure.of(truths[kept], measure.outputs(scores[:, kept])).mean(axis=1)
    return dict(zip(models, means.tolist(), strict=True))


def _set_beside(figures: PartFigures, claims: dict[str, float]) -> None:
    for name, own in figures["models"].items():
        own["passive"] = claims.get(name)
    for pair in figures["pairs"]:
        a, b = claims.get(pair["a"]), claims.get(pair["b"])
        pair["passive"] = None if a is None or b is None else a - b


def _on_the_record(history: LookRecord, pairs: int) -> list[str]:
    if history.is_recorded or not pairs:
        return []
    return [
        f"This look could not be recorded, so it is taken to be one of {UNRECORDED_LOOKS}. A project "
        "file that "
        "can be written to counts the looks, and settles with fewer answers."
    ]


def _on_the_promise(history: LookRecord) -> list[str]:
    if not history.breaks_promise:
        return []
    return [
        f"This is look {history.taken}, with {count(history.models, 'models')} tried, and the plan promised "
        f"{count(history.promised or 0, 'looks')} at the first models. So a false verdict is likelier than "
        "stated. A test planned without --looks allows for any number."
    ]


def _on_the_tail(found: list[PartEstimates], measure: Measure) -> list[str]:
    if not any(part.is_wild for part in found):
        return []
    where = "" if found[0].is_wild else " in the smaller parts"
    mildest = loss_named("absolute")[0]
    instead = loss_help("lists", planned=True) if measure.loss is mildest else mildest.name
    return [
        f"A model's {measure.title} gets no interval{where}: the training data has a heavy tail, and a few "
        f"extreme values that so few answers may miss would decide it. Try --loss {instead}."
    ]
