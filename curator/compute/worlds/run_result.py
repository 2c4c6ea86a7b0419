"""What a run found, in rows and arrays."""

from dataclasses import dataclass

import numpy as np

from curator.compute.graph.sample import Floats, Mask
from curator.compute.worlds.curves import Distribution
from curator.compute.worlds.scale import WorkingScale
from curator.compute.worlds.world_factors import WorldFactors


@dataclass(frozen=True)
class Quality:
    """The worst world's errors, the best fit's and the tolerances, as mean squares in the link's units."""

    fit_error: float
    rank_error: float
    fit_tolerance: float
    rank_tolerance: float
    best_rank_error: float
    errors_sampled: bool
    one_value: bool
    device: str

    @property
    def met(self) -> bool:
        return self.fit_error <= self.fit_tolerance and self.rank_error <= self.rank_tolerance


@dataclass(frozen=True)
class Part:
    """Some of the unobserved cells: their worst-case NAE, and their NAE between pairs of worlds."""

    worst: Distribution
    pairwise: Distribution | None


@dataclass(frozen=True, eq=False)
class Findings:
    """`disputed` has the columns user, item, low, high and nae; `tiles` has row, column, cells, nae, in_core,
    user and item. `entities[side]` is each entity's mean worst-case NAE over its unobserved cells.
    """

    worlds: int
    stopped: bool
    sampled: bool
    scale: WorkingScale
    quality: Quality
    parts: dict[str, Part]
    groups: dict[str, Part]
    pairs: list[Distribution]
    inside: tuple[Mask, Mask]
    entities: tuple[Floats, Floats]
    disputed: dict[str, np.ndarray]
    tiles: dict[str, np.ndarray]
    kept: WorldFactors
