"""The cells over which true risk is taken: the whole domain, each cell with equal weight."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.worlds.world import ObservedCells
from curator.data.predictions.cells import cells_of
from curator.findings.risk.domain import Domain

# Predictions for less than this share of the unobserved cells are taken as a random sample of them.
NEARLY_ALL = 0.99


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
