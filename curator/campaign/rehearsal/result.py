"""What a rehearsal found."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from curator.audit.wording import exclusions
from curator.compute.graph.sample import Kind, Side
from curator.output.charts import ResultChart, line_chart
from curator.output.showing import Shown, sentences
from curator.text import count, percent


@dataclass(frozen=True, eq=False)
class Rehearsal(Shown):
    """`runs` has a row for each strategy and run; `rounds` and `groups` are means over the runs.

    With true values, `true_error` and `test_error` are root mean squared errors, and `gap` is the first
    less the second.
    """

    min_per_user: int
    min_per_item: int
    budget: float
    response_rate: float
    dropout: float
    graph: Kind
    nouns: dict[Side, str]
    excluded: dict[Side, int]
    notes: tuple[str, ...]
    runs: pl.DataFrame = field(repr=False)
    rounds: pl.DataFrame = field(repr=False)
    groups: pl.DataFrame = field(repr=False)

    _TABLES = ("strategies", "groups")

    @property
    def strategies(self) -> pl.DataFrame:
        """Each strategy's means, with its lowest and highest gain."""
        extremes = {"worst_gain": pl.col("gain").min(), "best_gain": pl.col("gain").max()}
        return self.runs.group_by("strategy", maintain_order=True).agg(pl.exclude("run").mean(), **extremes)

    @sentences
    def summary(self) -> list[str]:
        dropout = f", and that {percent(self.dropout)} of people never answer" * (self.dropout > 0)
        runs = count(self.runs["run"].n_unique(), "runs")
        errors = (
            "Errors are root mean squares: true on unobserved cells, test on a held-out tenth of the data."
        )
        return [
            f"Played a budget of {self.budget:,.10g} in {runs}. The project is unchanged.",
            f"It is assumed that {percent(self.response_rate)} of tasks are answered{dropout}.",
            "Gain counts the entities new to the core.",
            *[errors] * ("gap" in self.runs.columns),
            exclusions(self.graph, self.nouns, self.excluded),
            *self.notes,
        ]

    @property
    def charts(self) -> dict[str, ResultChart]:
        lines = {
            str(name): ([0, *own["round"]], [0, *own["gain"]])
            for (name,), own in self.rounds.group_by("strategy", maintain_order=True)
        }
        return {"gain": line_chart("Each strategy's mean gain.", lines, "Round", "New to the core")}

    def to_dict(self) -> dict[str, Any]:
        settings = ("min_per_user", "min_per_item", "budget", "response_rate", "dropout", "excluded")
        return {
            **{name: getattr(self, name) for name in settings},
            "notes": list(self.notes),
            "strategies": {row.pop("strategy"): row for row in self.strategies.to_dicts()},
            **{name: getattr(self, name).to_dicts() for name in ("runs", "rounds", "groups")},
        }
