"""What a run of `worlds` tells a curator, by their own ids and nouns."""

from dataclasses import dataclass, field, fields
from typing import Any

import polars as pl

from curator.compute.graph.sample import Kind, Side
from curator.compute.worlds.world import WorkingScale
from curator.output.charts import ResultChart, line_chart
from curator.output.showing import Shown, sentences
from curator.store.worlds import StoredCell
from curator.text import count, exclusions

SHOWN = 20
_PART_COLUMNS = ("cells", "median_max_nae", "area_max_nae", "median_pairwise_nae", "area_pairwise_nae")


@dataclass(frozen=True, eq=False)
class WorldsReport(Shown):
    """NAE is the difference between two worlds in an unobserved cell, as a share of the value range.

    Errors are the worst world's. *Inside* means meeting `condition`: "core", or with a link "degree".
    A curve's point i is the share of cells with an NAE of at most i / 100.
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
    notes: tuple[str, ...]
    group: str | None
    splits: dict[str, dict[str, Any]] = field(repr=False)
    groups: dict[str, dict[str, Any]] = field(repr=False)
    pair_curves: list[list[float]] = field(repr=False)
    stale: bool
    users: pl.DataFrame = field(repr=False)
    items: pl.DataFrame = field(repr=False)
    disputed: pl.DataFrame = field(repr=False)
    map: pl.DataFrame = field(repr=False)

    _TABLES = ("parts", "disputed")

    @property
    def curves(self) -> dict[str, dict[str, list[float]]]:
        """`curves["max" or "pairwise"]["all", "inside" or "outside"]`. A part with no cells is absent."""
        return {
            kind: {part: figures[f"{kind}_curve"] for part, figures in self.splits.items()}
            for kind in ("max", "pairwise")
        }

    @property
    def parts(self) -> pl.DataFrame:
        """A row for all cells, for those inside and outside, and for each group."""
        rows = [
            (name, is_group, *(figures[column] for column in _PART_COLUMNS))
            for is_group, parts in ((False, self.splits), (True, self.groups))
            for name, figures in parts.items()
        ]
        schema = {"part": str, "is_group": bool, "cells": int} | dict.fromkeys(_PART_COLUMNS[1:], float)
        return pl.DataFrame(rows, schema, orient="row")

    def part_name(self, part: str) -> str:
        """The words for "all", "inside" or "outside", as `summary` uses them."""
        if self.condition == "degree":
            names = {"inside": f"with both degrees {self.rank}+", "outside": "with a lower degree"}
            return names.get(part, "all unobserved")
        return "all unobserved" if part == "all" else f"{part} the core"

    @sentences
    def summary(self) -> list[str]:
        """The findings as sentences."""
        low, high = self.value_range
        lines = ["Stale: the data has changed since this run."] if self.stale else []
        lines.append(f"{count(self.worlds, 'worlds')} of rank {self.rank}, found on {self.device}.")
        gaps = {part: f"{figures['median_max_nae']:.0%}" for part, figures in self.splits.items()}
        if overall := gaps.pop("all", None):
            by_part = " and ".join(f"{gap} {self.part_name(part)}" for part, gap in reversed(gaps.items()))
            lines.append(
                f"On the median unobserved cell they differ by up to {overall} of the range from {low:g} to "
                f"{high:g}" + (f": {by_part}." if len(gaps) > 1 else ".")
            )
        lines.append(
            f"The worst world has fit error {self.fit_error:.2g} (tolerance {self.fit_tolerance:.2g}) "
            f"and rank error {self.rank_error:.3g} (tolerance {self.rank_tolerance:.3g})."
        )
        return [*lines, *self.notes, exclusions(self.graph, self.nouns, self.excluded)]

    @property
    def charts(self) -> dict[str, ResultChart]:
        lines = {
            self.part_name(part): ([step / 100 for step in range(len(curve))], curve)
            for part, curve in self.curves["max"].items()
        }
        words = (
            "How far the worlds disagree.",
            lines,
            "Widest gap, as a share of the range",
            "Cells within it",
        )
        return {"disagreement": line_chart(*words, shares=True)}

    def to_dict(self) -> dict[str, Any]:
        """The figures, with the first rows of `users`, `items` and `disputed`."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "map"}
        for name, value in values.items():
            if isinstance(value, pl.DataFrame | tuple):
                values[name] = list(value) if isinstance(value, tuple) else value.head(SHOWN).to_dicts()
        return values


def report_of(figures: dict[str, Any], tables: dict[str, pl.DataFrame], stale: bool) -> WorldsReport:
    frozen = {name: tuple(figures[name]) for name in ("value_range", "pairwise_medians", "notes")}
    values: dict[str, Any] = figures | frozen | tables
    return WorldsReport(**values, stale=stale)


@dataclass(frozen=True)
class CellRange:
    """One cell in the stored worlds. An observed cell has its own value in all of them."""

    user: str
    item: str
    low: float
    high: float
    nae: float
    values: tuple[float, ...]
    observed: float | None
    stale: bool

    def to_dict(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"values": list(self.values)}


def range_of(user: str, item: str, cell: StoredCell) -> CellRange:
    low, high = cell.result["value_range"]
    values = WorkingScale(low, high, cell.result["link"]).from_working(cell.products)
    observed = cell.value
    if observed is None and cell.is_observed and (cell.result["one_value"] or not cell.imports_have_values):
        observed = 1.0
    if observed is not None:
        values[:] = observed
    least, most = float(values.min()), float(values.max())
    nae = (most - least) / (high - low)
    return CellRange(user, item, least, most, nae, tuple(values.tolist()), observed, cell.stale)
