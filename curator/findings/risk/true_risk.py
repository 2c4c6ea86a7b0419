"""Models' scores on the test rows, and their true risks in random worlds and in worlds aimed at them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.worlds.moves import Push
from curator.compute.worlds.search import Quality, Search
from curator.compute.worlds.statistics import Z_95
from curator.compute.worlds.world import ITEMS, USERS, ObservedCells, World
from curator.data.predictions.cells import cells_of
from curator.data.predictions.losses import Loss
from curator.data.predictions.models import Predictor
from curator.errors import Stopped
from curator.findings.risk.domain import Domain
from curator.findings.risk.parts import Means, Parts

# Predictions for less than this share of the unobserved cells are taken as a random sample of them.
NEARLY_ALL = 0.99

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
class Target:
    """The predicted cells. Training, test and unobserved cells each weigh their share of the domain.

    `places` is each cell's place among the observations, or -1. Worlds are aimed at the cells in `aimed_at`.
    In a sample those get no weight, since a world fitted to them would overstate what holds elsewhere.
    """

    keys: Ints
    cells: tuple[Ints, Ints]
    places: Ints
    weights: Floats
    aimed_at: Mask
    unobserved: int
    share: float
    covers_training: bool

    @classmethod
    def of(cls, keys: Ints, data: ObservedCells, domain: Domain, seed: int) -> Self:
        users, items = cells_of(keys)
        places = data.find(users, items)
        kept = (places >= 0) | data.is_open(users, items)
        keys, users, items, places = keys[kept], users[kept], items[kept], places[kept]
        is_open, is_test = places < 0, np.isin(keys, domain.keys, assume_unique=True)
        is_training = ~is_open & ~is_test

        halves = 2 if data.is_symmetric else 1
        diagonal = 0 if data.kind == "bipartite" else data.shape[0] - int((data.users == data.items).sum())
        open_cells = (data.num_cells - diagonal - len(data.values)) // halves
        share = is_open.sum() / open_cells if open_cells else 1.0
        aimed_at = scored = is_open
        if share < NEARLY_ALL:
            aimed_at = is_open & (np.random.default_rng([seed, 3]).random(len(keys)) < 0.5)
            scored = is_open & ~aimed_at
        weights = is_test.astype(np.float64)
        for stratum, size in (
            (scored, open_cells),
            (is_training, len(data.values) // halves - is_test.sum()),
        ):
            weights[stratum] = size / max(stratum.sum(), 1)
        return cls(
            keys,
            (users, items),
            places,
            weights,
            aimed_at,
            int(is_open.sum()),
            float(share),
            bool(is_training.any()),
        )

    @property
    def is_sampled(self) -> bool:
        return self.share < NEARLY_ALL

    @property
    def says_anything(self) -> bool:
        """Whether the predictions reach past the observations, if there is anything past them."""
        return not self.is_sampled or bool(self.weights[self.places < 0].any())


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


class RiskSearch:
    def __init__(self, search: Search, target: Target, predictions: Floats, loss: Loss, means: Means) -> None:
        """`predictions` has a row for each model and a column for each of the target's cells."""
        self._search, self._target, self._predictions = search, target, predictions
        self._loss, self._means, self._scale = loss, means, search.work.scale
        self._is_open = target.places < 0
        self._predicted = self._scale.to_working(predictions.clip(self._scale.low, self._scale.high))

    def run(self, orders: list[tuple[int, int]], each_world: Callable[[World], None] | None) -> Risks:
        """`orders` lists (better, worse) models, for each of which a world is sought that reverses them."""
        search, work = self._search, self._search.work
        found, ends, errors, stopped = [], self._nudged(search.best), [], False
        try:
            for world, working in self._worlds(orders):
                work.pause()
                found.append(self._risks(working))
                errors.append(world.errors)
                is_aimed = len(found) > work.settings.worlds
                ends += self._nudged(world) if is_aimed else []
                if each_world:
                    each_world(world)
                work.report(
                    "Seeking extreme worlds" if is_aimed else "Finding worlds",
                    min(len(found), work.settings.worlds),
                )
        except Stopped:
            if len(found) < 2:
                raise
            stopped = True
        margins = self._margins(world)
        return Risks(
            np.array(found),
            min(len(found), work.settings.worlds),
            (np.min(found + ends, axis=0) - margins).clip(0),
            np.max(found + ends, axis=0) + margins,
            margins,
            search.quality(errors),
            stopped,
        )

    def _worlds(self, orders: list[tuple[int, int]]) -> Iterator[tuple[World, Floats]]:
        """The random worlds and then the aimed ones, each with its working values on the target's cells."""
        total = np.zeros(len(self._is_open))
        for world in self._search.worlds():
            working = self._working(world)
            total += working
            yield world, working
        for world in self._search.aimed(self._aims(orders, total / self._search.work.settings.worlds)):
            yield world, self._working(world)

    def _working(self, world: World) -> Floats:
        values = world.working_values(*self._target.cells).astype(np.float64)
        observed = ~self._is_open
        values[observed] = world.yielded(values[observed], self._target.places[observed])
        return values

    def _risks(self, working: Floats) -> Floats:
        values = self._scale.from_working(working)
        return np.array([self._means(self._loss.of(values, predicted)) for predicted in self._predictions])

    def _nudged(self, world: World) -> list[Floats]:
        """Each model's risks when the world spends its last tolerance, evenly, for it and against it."""
        working, step = self._working(world), self._search.slack(world) * self._is_open
        helped, harmed = [], []
        for predicted, wanted in zip(self._predictions, self._predicted, strict=True):
            toward, up, down = (
                self._loss.of(self._scale.from_working(each), predicted)
                for each in (working + (wanted - working).clip(-step, step), working + step, working - step)
            )
            helped.append(self._means(toward))
            harmed.append(self._means(np.maximum(up, down)))
        return [np.array(helped), np.array(harmed)]

    def _aims(self, orders: list[tuple[int, int]], typical: Floats) -> list[Push]:
        """Uphill aims follow the losses' slopes at the `typical` world, where there is room both ways."""
        chosen = self._target.aimed_at
        if not chosen.any():
            return []
        users, items = (rows[chosen] for rows in self._target.cells)
        fit = self._working(self._search.best)[chosen]
        up, down = (self._scale.from_working(typical[chosen] + step) for step in (1, -1))
        slopes = [
            self._loss.of(up, each) - self._loss.of(down, each) for each in self._predictions[:, chosen]
        ]
        far = [slopes[better] - slopes[worse] for better, worse in orders] + slopes
        # A heading has no units, and float32 would lose a very small or large one.
        aims = [Push(users, items, slope / (abs(slope).max() or 1)) for slope in far]
        return aims + [Push(users, items, wanted[chosen] - fit, far=False) for wanted in self._predicted]

    def _margins(self, world: World) -> Floats:
        values = self._scale.from_working(self._working(world))
        drawn = self._is_open & self._target.is_sampled
        losses = (self._loss.of(values, predicted) for predicted in self._predictions)
        return Z_95 * np.array([self._means.standard_errors(each, drawn) for each in losses])
