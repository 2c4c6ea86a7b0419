"""Possible worlds of a project: the values that they must fit, a run, and what it tells a curator."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from operator import methodcaller
from pathlib import Path
from typing import Any, Self, TypedDict

import numpy as np
import polars as pl

from curator.audit.groups import grouping
from curator.compute.graph.coverage import depths
from curator.compute.graph.sample import SIDES, Floats, Ints, Kind, SampleGraph, Side, distinct_sides
from curator.compute.worlds.experiment import Findings, Part, Splits, run, saving
from curator.compute.worlds.search import Quality
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.statistics import Interval
from curator.compute.worlds.world import ObservedCells, WorkingScale
from curator.control import OnProgress, StopSignal
from curator.data.predictions.values import is_word, observed_values
from curator.errors import InputError, StoreError, UnmetError
from curator.output.blocks import Block, Caution, Chart, Column, Headline, Row, Sentence, Table
from curator.output.charts import line_chart
from curator.output.result import NOT_IN_JSON, Result, as_json, figure, json_form
from curator.store.snapshot import Snapshot
from curator.store.worlds import StoredCell, StoredRun, save_run
from curator.text import count, exclusions, singular

NEARLY_ALL = 0.9
ROWS_IN_JSON, ROWS_PRINTED = 20, 5
CURVES = {"max": "Worst case", "pairwise": "Pairwise"}
CURVE_POINTS = (1, 5, 10, 25, 50, 75, 90)
STALE = Caution("Stale: the data has changed since these worlds were found.")
UNMET = UnmetError("The worlds are not within the stated tolerances.")

_PART_COLUMNS = {
    "median_max_nae": "Worst: median",
    "area_max_nae": "mean",
    "median_pairwise_nae": "Pairs: median",
    "area_pairwise_nae": "mean",
}
_FIRST_ROWS = json_form(methodcaller("head", ROWS_IN_JSON))


@dataclass(frozen=True, eq=False)
class Valued:
    """The observations that worlds must fit: those with a number, or if none has one, all of them as 1."""

    graph: SampleGraph
    values: Floats
    left_out: int

    @classmethod
    def of(cls, graph: SampleGraph, values: Floats) -> Self:
        if not graph.num_observations:
            raise InputError("There are no observations to fit.", "Add some with `curator import`.")
        numbered = np.isfinite(values) & ~is_word(values)
        if numbered.all() or not numbered.any():
            return cls(graph, np.where(numbered, values, 1.0), 0)
        return cls(graph.keeping(numbered), values[numbered], int((~numbered).sum()))

    @property
    def is_lopsided(self) -> bool:
        """Whether the values differ, yet nearly all lie at one end of their range."""
        at_ends = [(self.values == end).mean() for end in (self.values.min(), self.values.max())]
        return bool(NEARLY_ALL <= max(at_ends) < 1)

    @property
    def observations(self) -> ObservedCells:
        graph = self.graph
        return ObservedCells.of(
            graph.users, graph.items, self.values, (graph.num_users, graph.num_items), graph.kind
        )


class PartSpread(TypedDict):
    """Of some cells. Point i of a curve is the share with an NAE of at most i / 100; its area is the mean."""

    cells: int
    median_max_nae: float
    median_max_nae_interval: Interval | None
    area_max_nae: float
    area_max_nae_interval: Interval | None
    max_curve: list[float]
    median_pairwise_nae: float | None
    median_pairwise_nae_interval: Interval | None
    area_pairwise_nae: float | None
    area_pairwise_nae_interval: Interval | None
    pairwise_curve: list[float] | None


@dataclass(frozen=True, eq=False)
class WorldsReport(Result):
    """NAE is the difference between two worlds in an unobserved cell, as a share of the value range.

    Errors are the worst world's. *Inside* means meeting `condition`: "core", or with a link "degree".
    """

    rank: int
    worlds: int
    seed: int
    link: str
    device: str
    value_range: tuple[float, float]
    fit_error: float
    rank_error: float
    fit_tolerance: float
    rank_tolerance: float
    best_rank_error: float
    met: bool
    stopped: bool
    sampled: bool
    one_value: bool
    condition: str
    median_max_nae: float
    pairwise_medians: tuple[float, float]
    graph: Kind
    nouns: dict[Side, str]
    excluded: dict[Side, int]
    group: str | None
    cautions: tuple[str, ...] = field(metadata=NOT_IN_JSON)
    remarks: tuple[str, ...] = field(metadata=NOT_IN_JSON)
    splits: dict[str, PartSpread] = field(repr=False)
    groups: dict[str, PartSpread] = field(repr=False)
    pair_curves: list[list[float]] = field(repr=False)
    users: pl.DataFrame = field(repr=False, metadata=_FIRST_ROWS)
    items: pl.DataFrame = field(repr=False, metadata=_FIRST_ROWS)
    disputed: pl.DataFrame = field(repr=False, metadata=_FIRST_ROWS)
    map: pl.DataFrame = field(repr=False, metadata=NOT_IN_JSON)
    stale: bool = False
    _saved_to: Path | None = None
    _is_required: bool = False

    @classmethod
    def restored(cls, stored: StoredRun) -> Self:
        kept = dict(stored.result)
        # Projects of formats 1 and 2 hold cautions and remarks as one list.
        kept = {"cautions": kept.pop("notes", ()), "remarks": ()} | kept
        kept |= {
            name: tuple(kept[name]) for name in ("value_range", "pairwise_medians", "cautions", "remarks")
        }
        kept |= stored.tables
        return cls(**kept, stale=stored.stale)

    @figure
    def notes(self) -> tuple[str, ...]:
        return *self.cautions, *self.remarks

    @property
    def failure(self) -> UnmetError | None:
        return UNMET if self._is_required and not self.met else None

    @property
    def curves(self) -> dict[str, dict[str, list[float]]]:
        """`curves["max" or "pairwise"]["all", "inside" or "outside"]`. A part with no cells is absent."""
        return {
            "max": {part: each["max_curve"] for part, each in self.splits.items()},
            "pairwise": {part: each["pairwise_curve"] or [] for part, each in self.splits.items()},
        }

    @property
    def parts(self) -> pl.DataFrame:
        """A row for all cells, for those inside and outside, and for each group."""
        rows = [
            {"part": name, "is_group": is_group, **figures}
            for is_group, parts in ((False, self.splits), (True, self.groups))
            for name, figures in parts.items()
        ]
        schema = {"part": str, "is_group": bool, "cells": int} | dict.fromkeys(_PART_COLUMNS, float)
        return pl.DataFrame(rows, schema)

    def blocks(self) -> Iterator[Block]:
        if self.stale:
            yield STALE
        yield from map(Caution, self.cautions)
        yield Headline(self._headline())
        yield Sentence(
            f"{count(self.worlds, 'worlds')} of rank {self.rank}, found on {self.device}. The worst has fit "
            f"error {self.fit_error:.2g} (tolerance {self.fit_tolerance:.2g}) and rank error "
            f"{self.rank_error:.3g} (tolerance {self.rank_tolerance:.3g})."
        )
        yield from map(Sentence, self.remarks)
        if any(self.excluded.values()):
            yield Sentence(exclusions(self.graph, self.nouns, self.excluded))
        if self._saved_to:
            yield Sentence(f"Saved the worlds to {self._saved_to}.")
        if self.splits:
            yield from self._charts()
            yield from self._gap_tables()
        if len(self.disputed):
            yield from self._disputed_tables()

    def _headline(self) -> str:
        gaps = {part: f"{figures['median_max_nae']:.0%}" for part, figures in self.splits.items()}
        if not (overall := gaps.pop("all", None)):
            return "Every cell is observed, so there is nothing to disagree on."
        by_part = " and ".join(
            f"{gap} {part_name(part, self.condition)}" for part, gap in reversed(gaps.items())
        )
        low, high = self.value_range
        return (
            f"On the median unobserved cell, worlds differ by up to {overall} of the range from {low:g} to "
            f"{high:g}" + (f": {by_part}." if len(gaps) > 1 else ".")
        )

    def _charts(self) -> Iterator[Chart]:
        for name, kind in (("disagreement", "max"), ("pairwise", "pairwise")):
            curves = {part_name(part, self.condition): y for part, y in self.curves[kind].items()}
            lines = {part: (np.linspace(0, 1, len(y)), y) for part, y in curves.items()}
            about, across = f"{CURVES[kind]} gap between worlds.", "Gap, as a share of the range"
            yield Chart(name, line_chart(about, lines, across, "Cells within it", shares=True))

    def _gap_tables(self) -> Iterator[Table]:
        columns = [Column("Compared", "cells"), *(_gap(*each) for each in _PART_COLUMNS.items())]
        parts = [{"part": part_name(part, self.condition), **each} for part, each in self.splits.items()]
        yield Table("Gaps, from 0 to 1", [Column("Cells", "part"), *columns], parts)
        groups = sorted(self.groups.items(), key=lambda group: -group[1]["area_max_nae"])
        rows = [{"part": name, **each} for name, each in groups]
        yield Table("By group", [Column(self.group or "", "part"), *columns], rows)
        points = [Column(f"{point / 100:.2f}", str(point), "{:.0%}".format) for point in CURVE_POINTS]
        shares = [
            {"curve": CURVES[kind], "part": part_name(part, self.condition)}
            | {str(point): curve[point] for point in CURVE_POINTS}
            for kind, curves in self.curves.items()
            for part, curve in curves.items()
        ]
        named = [Column("Curve", "curve"), Column("Cells", "part", is_text=True)]
        yield Table("Within a gap", [*named, *points], shares)

    def _disputed_tables(self) -> Iterator[Table]:
        user, item = (singular(self.nouns[side]).capitalize() for side in SIDES)
        gap = "{:.2f}".format
        for side in distinct_sides(self.graph):
            rows, noun = getattr(self, side), self.nouns[side].capitalize()
            columns = [Column(singular(noun), "id", side=side)]
            columns += [Column("Label", "label", is_text=True)] if rows["label"].count() else []
            columns += [Column("In the core", "in_core"), Column("Mean worst case", "disagreement", gap)]
            yield Table(f"{noun} most disputed", columns, rows, ROWS_PRINTED)
        ends = [Column("Lowest", "low"), Column("Highest", "high"), Column("Gap", "nae", gap)]
        columns = [Column(user, "user"), Column(item, "item", is_text=True), *ends]
        yield Table("Cells most disputed", columns, self.disputed, ROWS_PRINTED)


@dataclass(frozen=True)
class CellRange(Result):
    """One cell in the stored worlds. An observed cell has its own value in all of them."""

    user: str
    item: str
    low: float
    high: float
    nae: float
    values: tuple[float, ...]
    observed: float | None
    stale: bool
    _value_range: tuple[float, float]

    @classmethod
    def of(cls, user: str, item: str, cell: StoredCell) -> Self:
        low, high = cell.result["value_range"]
        values = WorkingScale(low, high, cell.result["link"]).from_working(cell.products)
        observed = cell.value
        if (
            observed is None
            and cell.is_observed
            and (cell.result["one_value"] or not cell.imports_have_values)
        ):
            observed = 1.0
        if observed is not None:
            values[:] = observed
        least, most = float(values.min()), float(values.max())
        nae = (most - least) / (high - low)
        return cls(user, item, least, most, nae, tuple(values.tolist()), observed, cell.stale, (low, high))

    def blocks(self) -> Iterator[Block]:
        if self.stale:
            yield STALE
        if self.observed is not None:
            yield Headline(f"This cell is observed: {self.observed:g}. Every world fits it.")
            return
        least, most = self._value_range
        yield Headline(
            f"{count(len(self.values), 'worlds')} put this cell anywhere from {self.low:.3g} to "
            f"{self.high:.3g}, which is {self.nae:.0%} of the range from {least:g} to {most:g}."
        )
        across = np.r_[least, np.sort(self.values).repeat(2), most]
        steps = {"": (across, np.linspace(0, 1, len(self.values) + 1).repeat(2))}
        yield Chart(
            "values", line_chart("Worlds at or below a value.", steps, "Value", "Worlds", shares=True)
        )


def find_worlds(
    snapshot: Snapshot,
    settings: Settings,
    group: str | None,
    save: Path | None,
    progress: OnProgress | None,
    stop: StopSignal | None,
) -> WorldsReport:
    """The run replaces the stored one."""
    valued = Valued.of(snapshot.graph, observed_values(snapshot))
    splits = Splits(depths_by_side(valued.graph, settings.link))
    if group is not None:
        groups = grouping(snapshot, group)
        splits = Splits(splits.depths, SIDES.index(groups.side), groups.members)
    with saving(save, snapshot.ids("users"), snapshot.ids("items"), settings.worlds) as write:
        found = run(valued.observations, settings, splits, progress=progress, stop=stop, each_world=write)
    report = _report(found, settings, snapshot, valued, group)
    kept = {each.name: getattr(report, each.name) for each in fields(report) if each.name[0] != "_"}
    kept = {
        name: each for name, each in kept.items() if not isinstance(each, pl.DataFrame) and name != "stale"
    }
    try:
        save_run(snapshot, as_json(kept), found)
    except StoreError as error:
        report = replace(
            report, cautions=(*report.cautions, f"This result could not be stored. {error.message}")
        )
    stale = snapshot.revision != snapshot.database.revision()
    return replace(report, stale=stale, _saved_to=save, _is_required=settings.states_a_tolerance)


def depths_by_side(graph: SampleGraph, link: str) -> tuple[Ints, Ints]:
    """Core numbers, or degrees under a link, where only the degree condition carries over."""
    nodes = depths(graph) if link == "identity" else graph.degrees
    return nodes[graph.nodes("users")], nodes[graph.nodes("items")]


def part_name(part: str, condition: str) -> str:
    if part == "all":
        return "all"
    if condition == "core":
        return f"{part} the core"
    return "with both degrees enough" if part == "inside" else "with too low a degree"


def fitting_cautions(quality: Quality, settings: Settings, valued: Valued) -> Iterator[str]:
    """What weakens the figures of any search for worlds."""
    if not quality.met:
        yield (
            f"The tolerances could not be met at rank {settings.rank}: the best fit found has rank error "
            f"{quality.best_rank_error:.3g}, and the worlds stay near it. "
            "Try a higher --rank or --rank-tolerance."
        )
    if valued.is_lopsided:
        yield (
            "Nearly all values lie at one end of the range. That pins little down, but leaves the search "
            "little room, so expect far more disagreement than it found."
        )


def fitting_remarks(quality: Quality, settings: Settings, valued: Valued) -> Iterator[str]:
    if quality.one_value:
        yield "The observations have no numbers that differ. That pins little down, even in the core."
    if valued.left_out:
        yield f"Left out {count(valued.left_out, 'observations')} with no number for a value."
    if settings.link != "identity":
        yield f"Rank and errors are on the {settings.link} scale. Only the degree condition carries over."
    if quality.errors_sampled:
        yield "The rank errors are estimated, from every observed cell and a sample of the others."


def _report(
    found: Findings, settings: Settings, snapshot: Snapshot, valued: Valued, group: str | None
) -> WorldsReport:
    quality, medians = found.quality, [pair.median for pair in found.pairs] or [0.0]
    cautions = [*fitting_cautions(quality, settings, valued)]
    remarks = [*fitting_remarks(quality, settings, valued)]
    if found.stopped:
        cautions.append(f"Stopped after {found.worlds} of {settings.worlds} worlds.")
    if found.parts and found.sampled:
        remarks.append(f"Estimated from {count(found.parts['all'].worst.cells, 'cells')} drawn at random.")
    remarks.append("The disagreement found is a lower bound. Finding none proves nothing.")

    def named(columns: dict[str, Any]) -> pl.DataFrame:
        ids = {"user": snapshot.ids("users")[columns["user"]], "item": snapshot.ids("items")[columns["item"]]}
        return pl.DataFrame(columns | ids).cast({pl.Float32: pl.Float64})

    users, items = (
        pl.DataFrame(
            {
                "id": snapshot.ids(side),
                "label": snapshot.labels(side),
                "in_core": inside,
                "disagreement": gaps,
            }
        ).sort("disagreement", descending=True, maintain_order=True)
        for side, inside, gaps in zip(SIDES, found.inside, found.entities, strict=True)
    )
    return WorldsReport(
        rank=settings.rank,
        worlds=found.worlds,
        seed=settings.seed,
        link=settings.link,
        device=quality.device,
        value_range=(found.scale.low, found.scale.high),
        fit_error=quality.fit_error,
        rank_error=quality.rank_error,
        fit_tolerance=quality.fit_tolerance,
        rank_tolerance=quality.rank_tolerance,
        best_rank_error=quality.best_rank_error,
        met=quality.met,
        stopped=found.stopped,
        sampled=found.sampled,
        one_value=quality.one_value,
        condition=settings.condition,
        median_max_nae=found.parts["all"].worst.median if found.parts else 0.0,
        pairwise_medians=(min(medians), max(medians)),
        graph=snapshot.graph.kind,
        nouns=snapshot.nouns,
        excluded=snapshot.excluded,
        group=group,
        cautions=tuple(cautions),
        remarks=tuple(remarks),
        splits={name: _part_figures(part) for name, part in found.parts.items()},
        groups={name: _part_figures(part) for name, part in found.groups.items()},
        pair_curves=[list(pair.curve) for pair in found.pairs],
        users=users,
        items=items,
        disputed=named(found.disputed),
        map=named(found.tiles),
    )


def _part_figures(part: Part) -> PartSpread:
    worst, pairs = part.worst, part.pairwise
    return PartSpread(
        cells=worst.cells,
        median_max_nae=worst.median,
        median_max_nae_interval=worst.median_interval,
        area_max_nae=worst.area,
        area_max_nae_interval=worst.area_interval,
        max_curve=list(worst.curve),
        median_pairwise_nae=pairs.median if pairs else None,
        median_pairwise_nae_interval=pairs.median_interval if pairs else None,
        area_pairwise_nae=pairs.area if pairs else None,
        area_pairwise_nae_interval=pairs.area_interval if pairs else None,
        pairwise_curve=list(pairs.curve) if pairs else None,
    )


def _gap(name: str, heading: str) -> Column:
    """With its margin, where the cells are a sample and that shows."""

    def cell(row: Row) -> str | None:
        if (value := row[name]) is None:
            return None
        margin = max(abs(end - value) for end in row[f"{name}_interval"] or [value])
        return f"{value:.2f} ±{margin:.2f}" if margin >= 0.005 else f"{value:.2f}"

    return Column(heading, cell, sort=name)
