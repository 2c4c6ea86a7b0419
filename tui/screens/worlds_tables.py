"""The Worlds screen's headline and tables."""

from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from curator.text import singular

from ..text import Part, press
from ..widgets.cells import Bar, Column, FrameRows, Made, number

if TYPE_CHECKING:
    from curator.audit.disagreement import WorldsReport
    from curator.browse.view import View
    from curator.compute.graph.sample import Side


def headline(report: "WorldsReport | None", rank: int) -> list[Part]:
    if report is None:
        question = "Worlds are matrices that all fit the data. How far can they differ?\n"
        return [(question, "bold"), *press("w", f"build some at rank {rank}.")]
    gaps = dict(report.parts.filter(is_group=False).select("part", "median_max_nae").drop_nulls().rows())
    found = [
        f"{gaps[part]:.0%} of the scale {part} the core" for part in ("outside", "inside") if part in gaps
    ]
    then = f", and {gaps['inside']:.0%} inside" if len(found) > 1 else ""
    warnings = {"stale": report.stale, "tolerances not met": not report.met, "stopped early": report.stopped}
    return [
        ("Worlds differ by ", "bold"),
        (found[0] if found else "nothing: every cell is observed", "accent bold"),
        (f"{then}.\n", "bold"),
        *((f"! {warning}  ", "warning bold") for warning, holds in warnings.items() if holds),
        (f"Median worst case of {report.worlds} worlds at rank {report.rank}, on {report.device}.", "muted"),
    ]


def _gap(title: str, name: str) -> Column:
    return Column(
        title,
        lambda row: "–" if row[name] is None else f"{row[name]:.2f}",
        right=True,
        width=max(4, len(title)),
    )


def _disputed(report: "WorldsReport", view: "View") -> Made:
    titles = view.titles("items", report.disputed["item"].to_list())
    columns = [
        Column(singular(view.nouns["users"]), itemgetter("user"), max(8, min(view.id_length["users"], 20))),
        Column(singular(view.nouns["items"]), lambda row: titles.get(row["item"]) or row["item"], 8, grow=4),
        _gap("lowest", "low"),
        _gap("highest", "high"),
        _gap("gap", "nae"),
    ]
    return "The most disputed cells", columns, FrameRows(report.disputed)


def _parts(report: "WorldsReport", _: "View") -> Made:
    columns = [
        Column("part", itemgetter("part"), 8, grow=1),
        number("cells", itemgetter("cells"), 11),
        _gap("worst case", "median_max_nae"),
        _gap("area", "area_max_nae"),
        _gap("pairwise", "median_pairwise_nae"),
        _gap("area", "area_pairwise_nae"),
    ]
    return "Median gaps, and the areas of their curves", columns, FrameRows(report.parts)


def _entities(side: "Side", report: "WorldsReport", view: "View") -> Made:
    columns = [
        Column(singular(view.nouns[side]), lambda row: row["label"] or row["id"], 8, grow=2),
        Column(
            "standing", lambda row: ("● in core", "primary") if row["in_core"] else ("○ outside", "accent"), 9
        ),
        _gap("gap", "disagreement"),
        Column("", lambda row: Bar(np.nan_to_num(row["disagreement"] or 0), role="accent"), 8, grow=1),
    ]
    return f"The most disputed {view.nouns[side]}", columns, FrameRows(getattr(report, side))


TABLES = (_disputed, _parts, partial(_entities, "users"), partial(_entities, "items"))
