"""A verdict, step by step: the test, the models on it, their estimates in each part, and the figures."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from curator.audit.groups import grouping
from curator.compute.graph.coverage import at_least, depths, observations_by_depth
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Mask, SampleGraph
from curator.compute.sampling.design import SampleDesign
from curator.data.predictions.cells import cells_of
from curator.data.predictions.frames import frame_figures
from curator.data.predictions.measures import Measure, measure_named
from curator.data.predictions.reading import read_models
from curator.errors import InputError
from curator.findings.risk.parts import Parts
from curator.findings.verdict.estimating import Estimator, pairs_of
from curator.findings.verdict.figures import Judging
from curator.findings.verdict.from_file import from_file
from curator.findings.verdict.from_plan import from_plan, planned_test
from curator.findings.verdict.leaks import look_trained
from curator.findings.verdict.lining_up import LineUp, line_up
from curator.findings.verdict.part_estimates import PartEstimates
from curator.findings.verdict.passive import add_passive_claims
from curator.findings.verdict.random_test import RandomTest
from curator.output.privacy import safe_groups
from curator.store import drawn_tests
from curator.store.snapshot import Snapshot
from curator.text import count, quoted


@dataclass(frozen=True)
class VerdictRequest:
    sources: dict[str, Any]
    test: Any
    design: str | None
    passive: Any
    loss: str | None
    relevant: float | None
    level: float
    group: str | None
    rank: int | None

    def __post_init__(self) -> None:
        if not self.sources:
            raise InputError("No model was given.", "Give --predictions FILE for each.")
        if not isinstance(self.level, int | float) or not 0.5 <= self.level <= 0.9999:
            raise InputError(
                f"--level is {quoted(self.level)}.", "Give a share from 0.5 to 0.9999, such as 0.95."
            )
        if self.design is not None and self.test is None:
            raise InputError(
                "--design says how a test set from elsewhere was drawn.", "Give --test FILE too."
            )
        if self.rank is not None:
            Minimums.of(self.rank)


def judge(snapshot: Snapshot, request: VerdictRequest, check: Callable[[], None]) -> dict[str, Any]:
    """The object that `verdict --json` prints."""
    if request.test is None:
        with snapshot.database.reading():  # one state of the project, while a server may be adding answers
            planned = planned_test(snapshot)
            request = _as_planned(request, planned.figures)
            test = from_plan(snapshot, planned, request.group)
    else:
        test = from_file(snapshot, request.test, request.design, check)
    measure = measure_named(request.loss, test.scale, request.relevant, test.cells.kind, bool(test.planned))
    models = read_models(request.sources, test.cells, measure, check, (test.keys, test.values))
    lined_up = line_up(test, models, measure)
    if not lined_up.names:
        name, why = next(iter(lined_up.refusals.items()))
        raise InputError(f"{name} cannot be judged: {why}")
    check()
    notes = [*test.notes, *(note for model in models.values() for note in model.notes)]
    levels = test.planned.depths(snapshot) if test.planned else depths(test.training)
    rank = request.rank or _usual_rank(snapshot, test.training, levels)
    parts, suspect = (
        _parts(snapshot, test.training, levels >= rank, request.group),
        look_trained(test, lined_up, measure),
    )
    answers, looks = int(test.answered.sum()), _looks(snapshot, test, notes)
    judging = Judging(list(models), lined_up.names, _alike(lined_up), measure, request.level, looks)
    overall, inside, outside, *groups = _estimates(test, lined_up, measure, parts, ~suspect)
    room = test.frame_size if lined_up.list_shares is None else lined_up.list_shares.shape[1]
    figures = judging.figures(overall, room=np.inf if lined_up.among_tested else room)
    for name, own in figures["models"].items():
        own["looks_trained"] = name in lined_up.names and bool(suspect[lined_up.names.index(name)])
        own["not_judged"] = lined_up.refusals.get(name)
    if request.passive is not None:
        add_passive_claims(figures, snapshot, request.passive, test, models, measure, notes, check)
    frame = frame_figures(
        test.cells, test.training, test.frame_size, test.planned.candidates if test.planned else None
    )
    halves = {"inside": judging.figures(inside, 2), "outside": judging.figures(outside, 2)}
    return figures | test.facts | {
        "answers": answers,
        "answers_used": overall.answers,
        "asked": len(test.keys),
        "test": test.planned and test.planned.test_id,
        "loss": measure.name,
        "measure": measure.title,
        "higher_is_better": measure.higher_is_better,
        "relevant": measure.relevant,
        "among_tested": lined_up.among_tested,
        "level": request.level,
        "looks": looks,
        "frame": None if test.facts["design"] == "given" else frame,
        "core": None if lined_up.among_tested else {"rank": rank, **halves},
        "group": request.group,
        "groups": dict(zip(parts.groups, (judging.figures(own, len(groups)) for own in groups), strict=True)),
        "publishable_groups": _publishable(test, parts),
        "notes": notes,
    }  # fmt: skip


def _publishable(test: RandomTest, parts: Parts) -> list[str]:
    """Groups of people that a report may show, since no difference of their figures is about a few."""
    if parts.group_sides != (0,):
        return list(parts.groups)
    return safe_groups(parts.groups, np.unique(cells_of(test.keys[test.answered])[0]))


def _as_planned(request: VerdictRequest, plan: dict[str, Any]) -> VerdictRequest:
    is_same_loss = request.loss in (None, plan["loss"])
    return replace(
        request,
        loss=request.loss or plan["loss"],
        relevant=plan["relevant"] if request.relevant is None and is_same_loss else request.relevant,
        group=request.group or plan["group"],
    )


def _estimates(
    test: RandomTest, lined_up: LineUp, measure: Measure, parts: Parts, trusted: Mask
) -> list[PartEstimates]:
    factors, kept = None, lined_up.matters
    design, as_asked = test.design[kept], test.as_asked[kept]
    if lined_up.among_tested:
        # The lists are wholly known, so what is uncertain is the people: each is one draw.
        users = cells_of(test.keys)[0]
        by_person = SampleDesign.simple(users, np.bincount(users)[users].astype(float))
        design = as_asked = replace(by_person, chances=np.zeros(len(users)), presence=0.0)
    elif lined_up.list_shares is not None and lined_up.candidates is not None:
        members = parts.members(cells_of(lined_up.candidates.keys))
        lists = members @ lined_up.list_shares.T
        factors = members.sum(axis=1)[:, None] / np.where(lists > 0, lists, np.nan)
    estimator = Estimator(measure, parts, trusted, lined_up.candidates, lined_up.stands_for, factors)
    return estimator.estimate(lined_up.asked[kept], measure.truths(test.values[kept]), design, as_asked)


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


def _alike(lined_up: LineUp) -> Mask:
    pairs, known = pairs_of(len(lined_up.names)), lined_up.candidates
    return np.array([known is not None and np.array_equal(*known.outputs[[a, b]]) for a, b in pairs], bool)


def _looks(snapshot: Snapshot, test: RandomTest, notes: list[str]) -> int:
    if test.planned is None:
        return 1
    declared = max(draw.result["looks"] for draw in test.planned.draws)
    with snapshot.database.reading() as connection:
        taken = 1 + drawn_tests.earlier_looks(connection, test.planned.test_id, int(test.answered.sum()))
    if taken > declared:
        notes.append(
            f"This is look {taken} at the answers, and the plan declared {count(declared, 'looks')}. "
            f"`settled` now allows for {taken}, but the earlier looks did not, so a false verdict is a "
            "little likelier "
            "than stated."
        )
    return max(taken, declared)
