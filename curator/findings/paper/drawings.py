"""The figures, each as SVG text."""

from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from curator.output.charts import COLOURS, chart, svg_text

if TYPE_CHECKING:
    from curator.audit.disagreement import WorldsReport

NAMED_GROUPS = ("technician", "homemaker")
MAX_PAIRS_DRAWN = 40
GREY = "#b8b8b8"


def degree_tails(panels: dict[str, dict[str, np.ndarray]]) -> str:
    """For each dataset, the share of each kind of entity with at least so many observations."""
    with chart(4.6 * len(panels)) as figure:
        for axes, (title, sides) in zip(
            figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
        ):
            for name, degrees in sides.items():
                values, counts = np.unique(degrees, return_counts=True)
                axes.step(values, np.cumsum(counts[::-1])[::-1] / len(degrees), label=name)
            axes.set(title=title, xlabel="Observations", ylabel="Share with at least so many", yscale="log")
            axes.set_xlim(0, min(1000, axes.get_xlim()[1]))
            axes.legend()
        return svg_text(figure)


def worst_case(title: str, report: "WorldsReport") -> str:
    with chart(4.6) as figure:
        _worst_case(figure.subplots(), title, report)
        return svg_text(figure)


def pairwise(title: str, report: "WorldsReport") -> str:
    with chart(4.6) as figure:
        _pairwise(figure.subplots(), title, report)
        return svg_text(figure)


def disagreement(title: str, report: "WorldsReport") -> str:
    with chart(9.2) as figure:
        left, right = figure.subplots(1, 2)
        _worst_case(left, f"(a) {title}", report)
        _pairwise(right, f"(b) {title}", report)
        return svg_text(figure)


def core_distribution(curves: pl.DataFrame) -> str:
    at_most = curves.select("group", x=pl.col("rank") - 1, y=1 - pl.col("coverage")).filter(pl.col("x") >= 0)
    return _by_group(at_most, "Core number", "Users with at most that core number", "post")


def passing(curves: pl.DataFrame) -> str:
    return _by_group(
        curves.select("group", x="rank", y="coverage"), "Rank", "Users who pass the core condition", "pre"
    )


def _by_group(points: pl.DataFrame, across: str, up: str, steps: Literal["pre", "post"]) -> str:
    with chart(4.6) as figure:
        axes = figure.subplots()
        for place, (_, line) in enumerate(
            points.filter(~pl.col("group").is_in(NAMED_GROUPS)).group_by("group", maintain_order=True)
        ):
            label = None if place else "other occupations"
            axes.step(line["x"], line["y"], "-", where=steps, color=GREY, linewidth=0.7, label=label)
        for name, colour, dashes in zip(NAMED_GROUPS, COLOURS, ("-", "--"), strict=False):
            line = points.filter(group=name)
            axes.step(line["x"], line["y"], dashes, where=steps, color=colour, linewidth=2, label=name)
        axes.set(title="MovieLens 100k", xlabel=across, ylabel=up)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.legend()
        return svg_text(figure)


def _worst_case(axes: Axes, title: str, report: "WorldsReport") -> None:
    curves = report.curves["max"]
    errors = np.linspace(0, 1, len(curves["all"]))
    axes.fill_between(errors, curves["all"], 1, color=COLOURS[0], alpha=0.15, linewidth=0)
    for part, label in (("all", "all cells"), ("inside", "inside the core")):
        if curves.get(part) is not None:
            axes.plot(errors, curves[part], label=label)
    _finish(axes, title, "Worst-case NAE")


def _pairwise(axes: Axes, title: str, report: "WorldsReport") -> None:
    pooled = report.curves["pairwise"]["all"]
    errors = np.linspace(0, 1, len(pooled))
    for place, curve in enumerate(report.pair_curves[:MAX_PAIRS_DRAWN]):
        axes.plot(
            errors, curve, "-", color=GREY, linewidth=0.7, label=None if place else "one pair of worlds"
        )
    axes.plot(errors, pooled, "-", color=COLOURS[0], linewidth=2, label="all pairs")
    _finish(axes, title, "NAE between two worlds")


def _finish(axes: Axes, title: str, across: str) -> None:
    axes.set(title=title, xlabel=across, ylabel="Unobserved cells within it", xlim=(0, 1), ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
