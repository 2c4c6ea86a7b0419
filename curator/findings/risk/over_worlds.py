"""Models' true risks in random worlds, and in worlds aimed to make a model look best, worst or beaten."""

from collections.abc import Callable, Iterator

import numpy as np

from curator.compute.graph.sample import Floats
from curator.compute.worlds.moves import Push
from curator.compute.worlds.search import Search
from curator.compute.worlds.statistics import Z_95
from curator.compute.worlds.world import World
from curator.data.predictions.losses import Loss
from curator.errors import Stopped
from curator.findings.risk.parts import Means
from curator.findings.risk.scoring import Risks
from curator.findings.risk.target import Target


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
