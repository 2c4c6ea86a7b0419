"""A verdict as the Verdict screen shows it: a row for each figure, with its interval drawn."""

from collections.abc import Callable
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from curator.findings.verdict.wording import outcome, written

from ..text import capital
from ..widgets.cells import Cell, Column, Made, Span, number

if TYPE_CHECKING:
    from curator.findings.verdict.result import ModelVerdict

Row = dict[str, Any]
_ROLES = ("primary", "accent", "success", "warning")


def risks(found: "ModelVerdict") -> Made:
    figures, rows, names = found.to_dict(), found.risks.to_dicts(), list(found.models)
    has_passive = any(row["passive"] is not None for row in rows)
    drawn = _drawn(rows, "estimate", lambda row: _ROLES[names.index(row["model"]) % len(_ROLES)])
    columns = [
        _part(rows, "model"),
        Column("model", itemgetter("model"), _widest(["model", *names], 16)),
        *_figures(rows, "estimate", "true"),
        Column("× passive test" * has_passive, drawn, 12, grow=1),
        number("answers", itemgetter("answers"), 7, needs=100),
    ]
    best = "higher" if figures["higher_is_better"] else "lower"
    return (
        f"{capital(figures['measure'])}, with {100 * figures['level']:g}% intervals: {best} is better",
        columns,
        rows,
    )


def differences(found: "ModelVerdict") -> Made:
    rows = [row | {"pair": f"{row['a']} − {row['b']}"} for row in found.differences.to_dicts()]
    drawn = _drawn(rows, "difference", lambda row: "success" if row["settled"] else "muted", zero=0.0)
    columns = [
        _part(rows, "pair"),
        Column("pair", itemgetter("pair"), _widest(["pair", *(row["pair"] for row in rows)], 22)),
        *_figures(rows, "difference", "by"),
        Column("┊ no difference", drawn, 12, grow=1),
        Column(
            "better",
            lambda row: (row["better"], "success bold") if row["settled"] else (outcome(row), "muted"),
            _widest([row["better"] or outcome(row) for row in rows] + ["better"], 16),
        ),
    ]
    return "Differences", columns, rows


def _part(rows: list[Row], key: str) -> Column:
    """Named on its first row only."""

    def name(row: Row) -> str:
        return row["part"].removesuffix(" the core") if row["kind"] == "core" else row["part"]

    width = _widest(["cells", *map(name, rows)], 14)
    return Column("cells", lambda row: (name(row) * (row[key] == rows[0][key]), "bold"), width)


def _figures(rows: list[Row], key: str, title: str) -> list[Column]:
    values, intervals = zip((title, "interval"), *(written(row, key) for row in rows), strict=True)
    return [
        Column(title, lambda row: written(row, key)[0], _widest(values, 12), right=True),
        Column(
            "interval",
            lambda row: (written(row, key)[1], "muted"),
            _widest(intervals, 26),
            right=True,
            needs=100 * (key == "difference"),
        ),
    ]


def _drawn(
    rows: list[Row], key: str, role: Callable[[Row], str], zero: float | None = None
) -> Callable[[Row], Cell]:
    """Every row on one scale."""
    known = [
        value
        for row in rows
        for value in (row[key], row["low"], row["high"], row["passive"], zero)
        if value is not None
    ]
    least, most = min(known, default=0), max(known, default=1)

    def cell(row: Row) -> Span:
        values = (row["low"], row[key], row["high"], row["passive"], zero)
        low, at, high, other, rule = (
            None if value is None else (value - least) / ((most - least) or 1) for value in values
        )
        return Span(low, at, high, other, rule, role(row))

    return cell


def _widest(texts: Any, most: int) -> int:
    return min(most, max(map(len, texts)))
