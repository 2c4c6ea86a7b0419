"""What `evaluate` finds."""

from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from curator.compute.graph.sample import Kind, Side
from curator.compute.worlds.search import Quality
from curator.output.charts import ResultChart, interval_chart
from curator.output.showing import Shown, sentences
from curator.text import count, exclusions, percent

RISK_COLUMNS = {"model": str, "part": str, "is_group": bool, "test_rows": int} | dict.fromkeys(
    ("estimate", "weighted_estimate", "lowest", "highest", "sampling_margin", "epsilon", "within_epsilon",
     "weighted_within_epsilon"), float,
)  # fmt: skip
ORDER_COLUMNS = {
    "better": str, "worse": str, "reversed": bool, "reversed_share": float, "world": int,
    "better_risk": float, "worse_risk": float,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class HeldOutSplit:
    """The test set's distinct pairs against the core of the training data.

    `unknown` pairs name an entity that the project lacks, and `also_in_source` were taken out of
    it for training. `repeats` and `excluded` count rows that were dropped.
    """

    rows: int
    outside: int
    unknown: int
    also_in_source: int
    repeats: int
    excluded: int
    groups: dict[str, dict[str, int]]
    outside_rows: pl.DataFrame = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "outside_rows"}


@dataclass(frozen=True, eq=False)
class Evaluation(Shown):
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
    notes: tuple[str, ...] = ()
    risks: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=RISK_COLUMNS), repr=False)
    orders: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=ORDER_COLUMNS), repr=False)
    propensity: str | None = None
    predicted_share: float | None = None
    worlds: int = 0
    aimed_worlds: int = 0
    stopped: bool = False
    quality: Quality | None = None

    _TABLES = ("risks", "orders")

    @property
    def met(self) -> bool:
        """Whether every world is within the tolerances."""
        return self.quality is None or self.quality.met

    @sentences
    def summary(self) -> list[str]:
        """The findings as sentences."""
        split = self.split
        where = "lie outside the training core" if self.condition == "core" else "fail the degree condition"
        lines = [
            f"{split.outside:,} of {count(split.rows, 'test rows')} ({percent(split.outside / split.rows)}) "
            f"{where} at rank {self.rank}"
            + (", where a model cannot be validated." if split.outside else ".")
        ]
        for row in self.risks.filter(part="all", is_group=False).iter_rows(named=True):
            lines.append(f"{row['model']} scores {row['estimate']:.4g} on the test set ({self.loss} loss).")
            if row["lowest"] is not None:
                lines[-1] += (
                    f" Its true risk could be anywhere from {row['lowest']:.4g} to {row['highest']:.4g}, "
                    f"and is within {row['epsilon']:.2g} of that score "
                    f"in {row['within_epsilon']:.0%} of the random worlds."
                )
        for row in self.orders.iter_rows(named=True):
            verdict = "and no world was found that reverses them, which proves nothing."
            if row["reversed"]:
                risks = (f"{row[f'{place}_risk']:.4g} for {row[place]}" for place in ("better", "worse"))
                verdict = f"but a possible world reverses them, with true risks of {' and '.join(risks)}."
            lines.append(f"The test set puts {row['better']} before {row['worse']}, {verdict}")
        if len(self.risks):
            lines.append(
                "A passive test set cannot settle which model is better. A random one can: "
                "draw it with `curator plan test`, and judge by it with `curator verdict`."
            )
        return [*lines, *self.notes, exclusions(self.graph, self.nouns, self.excluded)]

    @property
    def charts(self) -> dict[str, ResultChart]:
        if (whole := self.risks.filter(part="all", is_group=False).drop_nulls("lowest")).is_empty():
            return {}
        about = "Each model's test score, and the range of its true risk over the worlds found."
        series = {"": (whole["estimate"], whole["lowest"], whole["highest"])}
        return {"risk": interval_chart(about, list(whole["model"]), series, f"{self.loss.capitalize()} loss")}

    def to_dict(self) -> dict[str, Any]:
        frames = {"risks": self.risks.to_dicts(), "orders": self.orders.to_dicts()}
        quality = self.quality and asdict(self.quality)
        return (
            vars(self)
            | frames
            | {"split": self.split.to_dict(), "notes": list(self.notes), "quality": quality, "met": self.met}
        )
