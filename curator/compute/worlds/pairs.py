"""Differences between pairs of worlds, on a panel of cells small enough to follow while a run goes on."""

import numpy as np

from curator.compute.graph.sample import Floats, Ints
from curator.compute.worlds.cells import Panel
from curator.compute.worlds.curves import GRAIN, Distribution
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.world import World

MOST_PAIRS = 100
PANEL = {"all": 20_000, "inside": 4_000, "outside": 4_000}
LIVE_CELLS = 2_000


class WorldPairs:
    """Each of the first worlds is paired with an earlier one at random. `parts` holds places in the panel."""

    def __init__(self, cells: Panel, settings: Settings, batch: int) -> None:
        self._batch = batch
        self._random = np.random.default_rng([settings.seed, 2])
        chosen = [
            self._random.choice(places, min(len(places), PANEL[part]), replace=False)
            for part, places in cells.parts.items()
        ]
        panel = np.concatenate(chosen)
        self.users, self.items = cells.users[panel], cells.items[panel]
        places = np.split(np.arange(len(panel)), np.cumsum([len(each) for each in chosen]))
        self.parts = dict(zip(cells.parts, places, strict=False))
        self._values: list[Floats] = []
        self._differences = np.empty((MOST_PAIRS, len(panel)), np.uint16)
        self._low, self._high = np.ones(len(panel)), np.zeros(len(panel))

    @property
    def differences(self) -> Ints:
        """In `GRAIN`, as (pair, cell)."""
        return self._differences[: len(self._values) - 1].view(np.int16)

    def add(self, world: World) -> None:
        scale = world.scale
        values = scale.from_working(world.working_values(self.users, self.items))
        values = ((values - scale.low) / (scale.high - scale.low)).astype(np.float32)
        self._low, self._high = np.minimum(self._low, values), np.maximum(self._high, values)
        if 0 < len(self._values) <= MOST_PAIRS:
            # The worlds of one batch share a side, so a partner comes from an earlier batch if there is one.
            count = len(self._values)
            other = self._values[self._random.integers(count - count % self._batch or count)]
            self._differences[len(self._values) - 1] = np.rint(GRAIN * abs(values - other))
        if len(self._values) <= MOST_PAIRS:
            self._values.append(values)

    def figures(self) -> dict[str, object]:
        """The curves so far, for a progress report."""
        parts = {part: places[:LIVE_CELLS] for part, places in self.parts.items() if len(places)}
        worst = {part: Distribution.of_cells((self._high - self._low)[p], False) for part, p in parts.items()}
        latest = self.differences[-20:]
        return {
            "median_max_nae": worst["all"].median if worst else 0.0,
            "curves": {
                "max": {part: list(each.curve) for part, each in worst.items()},
                "pairwise": {
                    part: list(Distribution.of_pairs(latest[:, p], False).curve) for part, p in parts.items()
                },
            },
        }
