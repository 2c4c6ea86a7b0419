"""How a race is said: who is best or still may be, as a ranked table and a picture. And figures as text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from curator.findings.verdict.figures import ModelFigures
from curator.output.blocks import Block, Chart, Column, Headline, NextStep, Row, Table
from curator.output.charts import interval_chart
from curator.text import count, some

_SHOWN = 12


@dataclass(frozen=True)
class Standings:
    """The `runners` are models, or groups by their mean answer. `noun` says which."""

    noun: str
    runners: dict[str, ModelFigures]
    best: str | None
    contenders: list[str]
    more_answers: int | None
    tolerance: float
    measure: str
    interval: str

    def blocks(self) -> Iterator[Block]:
        rows: list[Row] = [{"name": name, **own} for name, own in self.runners.items()]
        rows.sort(key=lambda row: (row["name"] != self.contenders[0], _behind(row)))
        yield Headline(self._headline(rows[0]["name"]))
        columns = [
            Column(self.noun.capitalize(), "name"),
            Column(self.measure[0].upper() + self.measure[1:], lambda row: written_risk(row)[0]),
            Column(self.interval, lambda row: written_risk(row)[1]),
            Column("Behind", lambda row: _written_gap(row, rows[0])[0]),
            Column("At any look", lambda row: _written_gap(row, rows[0])[1]),
            Column("Standing", lambda row: self._standing(row["name"]), is_text=True),
        ]
        yield Table("Ranking", columns, rows, _SHOWN, "--json has them all.")
        gaps = [row["behind"] for row in rows if "behind" in row]
        estimates, lows, highs = ([gap[key] for gap in gaps] for key in ("estimate", "low", "high"))
        about = f"How far each is behind {rows[0]['name']}. It is best once no interval crosses the line."
        names = [row["name"] for row in rows[: len(gaps)]]
        chart = interval_chart(
            about, names, {"behind": (estimates, lows, highs)}, self.measure, mark=-self.tolerance
        )
        yield Chart("race", chart)
        if self.best is None:
            yield NextStep("plan next")

    def _headline(self, leader: str) -> str:
        if self.best:
            ahead = f"ahead of it by more than {self.tolerance:g}" if self.tolerance else "ahead of it"
            return (
                f"{self.best} is the best of {count(len(self.runners), self.noun + 's')}: no other is "
                f"{ahead} in {self.measure}."
            )
        text = (
            f"There is no best {self.noun} yet: {leader} leads, and the contenders are "
            f"{some(self.contenders)}."
        )
        return (
            f"{text} About {count(self.more_answers, 'more answers')} are needed."
            if self.more_answers
            else text
        )

    def _standing(self, name: str) -> str:
        return "best" if name == self.best else "contender" if name in self.contenders else "out"


def _behind(row: Row) -> float:
    gap = row.get("behind", {}).get("estimate")
    return math.inf if gap is None else gap


def _written_gap(row: Row, leader: Row) -> tuple[str, str]:
    return ("-", "-") if row is leader or "behind" not in row else written_risk(row["behind"])


def written(value: float | None, low: float | None, high: float | None) -> tuple[str, str]:
    """A figure and its interval, to the digits that the interval's width supports."""
    if value is None or low is None or high is None:
        return "-" if value is None else f"{value:.3g}", "-"
    digits = min(max(1 - math.floor(math.log10(high - low)), 0), 12) if high > low else 4
    # An end that decides a verdict is never rounded to zero.
    while digits < 12 and any(end and not round(end, digits) for end in (low, high)):
        digits += 1
    return f"{value:z,.{digits}f}", f"{low:z,.{digits}f} to {high:z,.{digits}f}"


def written_risk(own: Row) -> tuple[str, str]:
    return written(own["estimate"], own["low"], own["high"])
