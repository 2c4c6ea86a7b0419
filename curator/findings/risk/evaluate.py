"""`evaluate`, step by step: read the test set, audit the split, score the models, and search the worlds."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from curator.audit.disagreement import depths_by_side, fitting_cautions, fitting_remarks
from curator.audit.groups import grouping
from curator.compute.graph.sample import SIDES, Floats
from curator.compute.worlds.experiment import saving
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.world import ObservedCells
from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.data.predictions.losses import loss_named
from curator.data.predictions.measures import Measure
from curator.data.predictions.reading import read_models
from curator.data.predictions.tables import read_test_set
from curator.data.predictions.values import ValueRange
from curator.findings.risk.domain import Domain
from curator.findings.risk.models import check_covers, common_cells
from curator.findings.risk.parts import Means, Parts
from curator.findings.risk.result import Evaluation
from curator.findings.risk.scoring import Risks, Scores
from curator.findings.risk.split import audit_split, split_notes
from curator.findings.risk.target import Target
from curator.compute.worlds.search import Search
from curator.compute.worlds.workspace import Workspace
from curator.findings.risk.over_worlds import RiskSearch
from curator.output.spreadsheet import write_table
from curator.store.evaluation import import_options
from curator.store.snapshot import Snapshot
from curator.text import count, percent


@dataclass(frozen=True)
class RiskRequest:
    settings: Settings
    loss: str
    epsilon: float | None
    group: str | None
    wide: bool
    outside: Path | None
    save: Path | None


class Evaluator:
    def __init__(
        self,
        snapshot: Snapshot,
        test: Any,
        request: RiskRequest,
        progress: OnProgress | None,
        stop: StopSignal | None,
    ) -> None:
        self._snapshot, self._request, self._progress, self._stop = snapshot, request, progress, stop
        self._loss = loss_named(request.loss)[0]
        self._test = read_test_set(test, snapshot.graph.kind, import_options(snapshot), self._reading)
        self._domain = Domain.of(snapshot, self._test)
        self._depths = depths_by_side(self._domain.train, request.settings.link)
        groups = None if request.group is None else grouping(snapshot, request.group)
        self._parts = Parts(
            (self._depths[0] >= request.settings.rank, self._depths[1] >= request.settings.rank),
            groups.members if groups else {},
            (0, 1) if snapshot.graph.is_undirected or not groups else (SIDES.index(groups.side),),
        )

    def evaluate(self, sources: dict[str, Any]) -> Evaluation:
        snapshot, request = self._snapshot, self._request
        split = audit_split(self._domain, self._test, self._parts, self._depths)
        result = Evaluation(
            rank=request.settings.rank,
            loss=request.loss,
            condition=request.settings.condition,
            graph=snapshot.graph.kind,
            nouns=snapshot.nouns,
            excluded=snapshot.excluded,
            group=request.group,
            split=split,
            cautions=tuple(self._test.table.warnings),
            remarks=tuple(split_notes(split, self._test)),
            _is_required=request.settings.states_a_tolerance,
            _outside_file=request.outside,
        )
        if request.outside:
            write_table(request.outside, split.outside_rows)
        return self._with_models(result, sources) if sources else result

    def _with_models(self, result: Evaluation, sources: dict[str, Any]) -> Evaluation:
        request, domain, test = self._request, self._domain, self._test
        known = domain.known(self._snapshot, test)
        data, notes = known.observations, list(result.remarks)
        self._check_values(data)
        measure, truths = (
            Measure(self._loss, ValueRange.of(data.values)),
            data.values[data.find(*domain.test_cells)],
        )
        models = read_models(
            sources, domain.cells, measure, self._reading, (domain.keys, truths), request.wide
        )
        for model in models.values():
            check_covers(model, domain)
        notes += [note for model in models.values() for note in model.notes]
        propensities = None if test.propensities is None else test.propensities[domain.rows]
        scores = Scores(models, domain, data, propensities, self._parts, self._loss)
        keys, predictions = common_cells(models.values(), domain, request.settings.seed)
        target = Target.of(keys, data, domain, request.settings.seed)
        notes += _target_notes(target)
        result = replace(
            result, propensity="degrees" if propensities is None else "given", predicted_share=target.share
        )
        if not target.says_anything:
            return replace(result, remarks=tuple(notes), risks=scores.risk_table(None, request.epsilon))
        risks = self._over_worlds(
            data, target, predictions[:, np.searchsorted(keys, target.keys)], scores.orders
        )
        notes += fitting_remarks(risks.quality, request.settings, known)
        cautions = [*result.cautions, *fitting_cautions(risks.quality, request.settings, known)]
        cautions += ["Stopped early, so the ranges may be too narrow."] if risks.stopped else []
        result = replace(
            result,
            worlds=risks.random,
            aimed_worlds=len(risks.found) - risks.random,
            stopped=risks.stopped,
            quality=risks.quality,
            cautions=tuple(cautions),
            _saved_to=request.save,
        )
        if not risks.quality.met:
            notes.append("The worlds found are not possible ones, so no range of true risk is given.")
            return replace(result, remarks=tuple(notes), risks=scores.risk_table(None, request.epsilon))
        return replace(
            result,
            remarks=(*notes, "Worlds that were not found can only widen a range."),
            risks=scores.risk_table(risks, request.epsilon),
            orders=scores.order_table(risks),
        )

    def _over_worlds(
        self,
        data: ObservedCells,
        target: Target,
        predictions: Floats,
        orders: list[tuple[int, int]],
    ) -> Risks:

        request, ids = self._request, self._domain.ids
        most = request.settings.worlds + 2 * (len(orders) + 2 * len(predictions))
        means = Means(self._parts.members(target.cells), target.weights)
        with saving(request.save, ids["users"], ids["items"], most) as write:
            search = Search(Workspace(data, request.settings, self._progress, self._stop))
            return RiskSearch(search, target, predictions, self._loss, means).run(orders, write)

    def _check_values(self, data: ObservedCells) -> None:
        self._test.check_range(self._loss)
        self._loss.check_range(*self._request.settings.value_range or (data.values.min(), data.values.max()))

    def _reading(self) -> None:
        raise_if_stopped(self._stop)
        if self._progress is not None:
            self._progress(Progress("Reading"))


def _target_notes(target: Target) -> list[str]:
    if not target.says_anything:
        return [
            "The predictions cover only observed cells, so they say nothing about true risk. "
            "Add predictions for all the other cells, or for a random sample of them."
        ]
    notes = []
    if not target.covers_training:
        notes.append("True risk leaves out the training cells, which have no predictions.")
    if target.is_sampled:
        notes.append(
            f"The predictions cover {count(target.unobserved, 'unobserved cells')} "
            f"({percent(target.share)}), taken to be a random sample. Ranges include its 95% margin."
        )
    return notes
