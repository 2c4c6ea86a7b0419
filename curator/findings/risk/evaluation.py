"""`evaluate`: read the test set, audit the split, score the models, search the worlds, and say so."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.audit.disagreement import UNMET, depths_by_side, fitting_cautions, fitting_remarks, part_name
from curator.audit.groups import grouping
from curator.compute.graph.sample import SIDES, Floats, Ints, Kind, Side, distinct
from curator.compute.worlds.experiment import saving
from curator.compute.worlds.search import Quality, Search
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.workspace import Workspace
from curator.compute.worlds.world import ObservedCells
from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.data.predictions.frames import CellFrame
from curator.data.predictions.losses import loss_named
from curator.data.predictions.measures import Measure
from curator.data.predictions.models import Predictor, all_predict, listed_keys, predicted
from curator.data.predictions.sources import read_models
from curator.data.predictions.tables import read_test_set
from curator.data.predictions.values import ValueRange
from curator.errors import InputError, UnmetError
from curator.findings.risk.domain import Domain, HeldOutSplit, audit_split, split_notes
from curator.findings.risk.parts import Means, Parts
from curator.findings.risk.true_risk import ORDER_COLUMNS, RISK_COLUMNS, Risks, RiskSearch, Scores, Target
from curator.output.blocks import Block, Caution, Chart, Column, Headline, Row, Sentence, Table
from curator.output.charts import interval_chart
from curator.output.result import NOT_IN_JSON, Result, figure
from curator.output.spreadsheet import write_table
from curator.store.evaluation import import_options
from curator.store.snapshot import Snapshot
from curator.text import count, exclusions, percent


@dataclass(frozen=True, eq=False)
class Evaluation(Result):
    """`risks` has a row for each model and part, and `orders` one for each pair of models.

    In `orders`, `better` has the lower test estimate. `world` numbers the one most against it, and the
    two risks are the true risks there.
    """

    rank: int
    loss: str
    condition: str
    graph: Kind
    nouns: dict[Side, str]
    excluded: dict[Side, int]
    group: str | None
    split: HeldOutSplit
    cautions: tuple[str, ...] = field(default=(), metadata=NOT_IN_JSON)
    remarks: tuple[str, ...] = field(default=(), metadata=NOT_IN_JSON)
    risks: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=RISK_COLUMNS), repr=False)
    orders: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=ORDER_COLUMNS), repr=False)
    propensity: str | None = None
    predicted_share: float | None = None
    worlds: int = 0
    aimed_worlds: int = 0
    stopped: bool = False
    quality: Quality | None = None
    _is_required: bool = False
    _outside_file: Path | None = None
    _saved_to: Path | None = None

    @figure
    def notes(self) -> tuple[str, ...]:
        return *self.cautions, *self.remarks

    @figure
    def met(self) -> bool:
        """Whether every world is within the tolerances."""
        return self.quality is None or self.quality.met

    @property
    def failure(self) -> UnmetError | None:
        return UNMET if self._is_required and not self.met else None

    def blocks(self) -> Iterator[Block]:
        yield from map(Caution, self.cautions)
        split = self.split
        where = "lie outside the training core" if self.condition == "core" else "fail the degree condition"
        yield Headline(
            f"{split.outside:,} of {count(split.rows, 'test rows')} ({percent(split.outside / split.rows)}) "
            f"{where} at rank {self.rank}"
            + (", where a model cannot be validated." if split.outside else ".")
        )
        yield from map(Sentence, (*self._findings(), *self.remarks, *self._facts()))
        if len(self.risks):
            yield from self._risk_blocks()
        else:
            shares = {
                name: each["outside"] / each["rows"] for name, each in split.groups.items() if each["rows"]
            }
            worst_first = sorted(shares, key=lambda name: -shares[name])
            rows = [{"group": name, "share": shares[name], **split.groups[name]} for name in worst_first]
            columns = [
                Column("Test rows", "rows"),
                Column("Outside", "outside"),
                Column("Share", "share", percent),
            ]
            yield Table("By group", [Column(self.group or "", "group"), *columns], rows)

    def _findings(self) -> Iterator[str]:
        for row in self.risks.filter(part="all", is_group=False).iter_rows(named=True):
            score = f"{row['model']} scores {row['estimate']:.4g} on the test set ({self.loss} loss)."
            if row["lowest"] is not None:
                score += (
                    f" Its true risk could be anywhere from {row['lowest']:.4g} to {row['highest']:.4g}, "
                    f"and is within {row['epsilon']:.2g} of that score "
                    f"in {row['within_epsilon']:.0%} of the random worlds."
                )
            yield score
        for row in self.orders.iter_rows(named=True):
            verdict = "and no world was found that reverses them, which proves nothing."
            if row["reversed"]:
                risks = (f"{row[f'{place}_risk']:.4g} for {row[place]}" for place in ("better", "worse"))
                verdict = f"but a possible world reverses them, with true risks of {' and '.join(risks)}."
            yield f"The test set puts {row['better']} before {row['worse']}, {verdict}"
        if len(self.risks):
            yield (
                "A passive test set cannot settle which model is better. A random one can: "
                "draw it with `curator plan test`, and judge by it with `curator verdict`."
            )

    def _facts(self) -> Iterator[str]:
        if quality := self.quality:
            yield (
                f"From {self.worlds} random and {self.aimed_worlds} aimed worlds on {quality.device}, with "
                f"fit error up to {quality.fit_error:.2g} and rank error up to {quality.rank_error:.3g}."
            )
        if any(self.excluded.values()):
            yield exclusions(self.graph, self.nouns, self.excluded)
        if self._outside_file:
            yield f"Wrote {count(self.split.outside, 'test rows')} to {self._outside_file}."
        if self._saved_to:
            yield f"Saved the worlds to {self._saved_to}."

    def _risk_blocks(self) -> Iterator[Block]:
        def cells(row: Row) -> str:
            return row["part"] if row["is_group"] else part_name(row["part"], self.condition)

        figures = {"Estimate": "estimate", "Weighted": "weighted_estimate"}
        figures |= {"True risk: lowest": "lowest", "highest": "highest"}
        columns = [Column("Cells", cells, sort="part"), Column("Test rows", "test_rows")]
        columns += [Column(heading, name, "{:#.3g}".format) for heading, name in figures.items()]
        columns.append(Column("Worlds near", "within_epsilon", "{:.0%}".format))
        for (model,), rows in self.risks.group_by("model", maintain_order=True):
            yield Table(str(model), columns, rows)
        if len(whole := self.risks.filter(part="all", is_group=False).drop_nulls("lowest")):
            about = "Each model's test score, and the range of its true risk over the worlds found."
            series = {"": (whole["estimate"], whole["lowest"], whole["highest"])}
            yield Chart(
                "risk", interval_chart(about, list(whole["model"]), series, f"{self.loss.capitalize()} loss")
            )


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


def check_covers(model: Predictor, domain: Domain) -> None:
    if len(missing := domain.keys[np.isnan(model.at(domain.keys))]):
        raise InputError(
            f"{model.name} has no prediction for {count(len(missing), 'test rows')}, "
            f"such as {domain.cells.named(missing[0])}.",
            "Predict every test row, with ids spelled as in the test set.",
        )


def common_cells(models: Collection[Predictor], domain: Domain, seed: int) -> tuple[Ints, Floats]:
    """The keys that every model predicts, and the predictions.

    Models that are no tables are asked for the observed cells and for all the others, or a sample of them.
    """
    if (keys := listed_keys(models)) is None:
        observed = domain.train.with_pairs(*domain.test_cells)
        others = CellFrame.unobserved(domain.cells, observed).candidates(np.random.default_rng([seed, 4]))
        keys = distinct(np.r_[observed.keys(), domain.cells.as_stored(others.keys)])
    predictions = predicted(models, keys)
    kept = all_predict(predictions)
    return keys[kept], predictions[:, kept]
