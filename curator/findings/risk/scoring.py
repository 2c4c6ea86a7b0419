"""Test estimates, and the tables that set them beside the risks over worlds."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats
from curator.compute.worlds.search import Quality
from curator.compute.worlds.world import ITEMS, USERS, ObservedCells
from curator.data.predictions.losses import Loss
from curator.data.predictions.models import Predictor
from curator.findings.risk.domain import Domain
from curator.findings.risk.parts import Means, Parts

# Without --epsilon, a world is near a test estimate when within this share of it.
NEAR = 0.1
RISK_COLUMNS = {"model": str, "part": str, "is_group": bool, "test_rows": int} | dict.fromkeys(
    ("estimate", "weighted_estimate", "lowest", "highest", "sampling_margin", "epsilon", "within_epsilon",
     "weighted_within_epsilon"), float,
)  # fmt: skip
ORDER_COLUMNS = {
    "better": str, "worse": str, "reversed": bool, "reversed_share": float, "world": int,
    "better_risk": float, "worse_risk": float,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Risks:
    """`found` is by (world, model, part), with the `random` worlds first. The rest are (model, part)."""

    found: Floats
    random: int
    lowest: Floats
    highest: Floats
    margins: Floats
    quality: Quality
    stopped: bool


class Scores:
    """Each model's plain and propensity-weighted mean loss on the test rows, as (model, part)."""

    def __init__(
        self,
        models: dict[str, Predictor],
        domain: Domain,
        data: ObservedCells,
        propensities: Floats | None,
        parts: Parts,
        loss: Loss,
    ) -> None:
        users, items = cells = domain.test_cells
        if propensities is None:
            # If who observes and what is observed are independent, a cell's chance goes by both degrees.
            propensities = np.multiply(data.degrees(USERS)[users], data.degrees(ITEMS)[items], dtype=float)
        true = data.values[data.find(users, items)]
        losses = [loss.of(true, model.at(domain.keys)) for model in models.values()]
        members = parts.members(cells)
        self._names, self._parts, self._rows = list(models), parts.names, members.sum(axis=1)
        self._plain = np.array([*map(Means(members, np.ones(len(true))), losses)])
        self._weighted = np.array([*map(Means(members, propensities.min() / propensities), losses)])

    @property
    def orders(self) -> list[tuple[int, int]]:
        """Every pair of models as (better, worse) on the whole test set."""
        return list(combinations(np.argsort(self._plain[:, 0], kind="stable").tolist(), 2))

    def risk_table(self, risks: Risks | None, epsilon: float | None) -> pl.DataFrame:
        models, parts = self._plain.shape
        near = NEAR * self._plain[:, :1] if epsilon is None else np.full((models, 1), float(epsilon))
        figures = {
            "estimate": self._plain,
            "weighted_estimate": self._weighted,
            "epsilon": near.repeat(parts, axis=1),
        }
        if risks is not None:
            figures |= {"lowest": risks.lowest, "highest": risks.highest, "sampling_margin": risks.margins}
            for name, estimate in (
                ("within_epsilon", self._plain),
                ("weighted_within_epsilon", self._weighted),
            ):
                gaps = abs(risks.found[: risks.random] - estimate)
                figures[name] = np.where(np.isnan(gaps[0]), np.nan, (gaps <= near).mean(axis=0))
        columns = {
            "model": [name for name in self._names for _ in range(parts)],
            "part": [name for name, _ in self._parts] * models,
            "is_group": [is_group for _, is_group in self._parts] * models,
            "test_rows": np.tile(self._rows, models).astype(np.int64),
        }
        columns = (
            dict.fromkeys(RISK_COLUMNS) | columns | {name: each.ravel() for name, each in figures.items()}
        )
        table = pl.DataFrame(columns).cast(pl.Schema(RISK_COLUMNS)).fill_nan(None)
        return table.filter(pl.col("estimate").is_not_null() | pl.col("lowest").is_not_null())

    def order_table(self, risks: Risks) -> pl.DataFrame:
        rows = []
        for better, worse in self.orders:
            first, second = risks.found[:, better, 0], risks.found[:, worse, 0]
            world = int(np.argmax(first - second))
            is_reversed = first > second
            share = float(is_reversed[: risks.random].mean())
            names = self._names[better], self._names[worse]
            rows.append((*names, bool(is_reversed[world]), share, world, first[world], second[world]))
        return pl.DataFrame(rows, ORDER_COLUMNS, orient="row")
