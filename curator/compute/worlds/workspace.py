"""What the steps of a run share: the data in working units, the devices, tolerances, and sizes that fit."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from curator.compute.graph.sample import Floats, Ints
from curator.compute.worlds import kernels
from curator.compute.worlds.blocks import Basis, EntityBlocks, Held
from curator.compute.worlds.devices import chosen_devices
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.world import ITEMS, USERS, Errors, ObservedCells, WorkingScale
from curator.control import OnProgress, Progress, StopSignal
from curator.errors import InputError, Stopped

# The search keeps each entity in range on at most this many of its cells.
ANCHORS = 2048
# Up to this many cells, errors are recomputed on every one.
EXACT_CELLS = 2_000_000_000
# A CPU is fastest when a block's cells stay in its cache.
CPU_BLOCK_BYTES = 3 << 20
# What each world of a batch needs for one coordinate of one entity, with its working copies.
BYTES_PER_COORDINATE = 48
MOST_IN_A_BATCH = 10

# Worlds may have this many times the best fit's own error. More would invent disagreement on clean data.
LEEWAY = 2.5


class Workspace:
    def __init__(
        self,
        data: ObservedCells,
        settings: Settings,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> None:
        self.settings = settings
        self.scale = WorkingScale.of(data.values, settings.link, settings.value_range)
        self.data = data.with_values(self.scale.to_working(data.values))
        self.rank = min(settings.rank, *data.shape)
        self.devices = chosen_devices(settings.device, data.num_cells * self.rank * settings.worlds)
        if self.devices.platform != "cpu":
            self.devices.check_precision()
        self.random = np.random.default_rng(settings.seed)
        world_bytes = BYTES_PER_COORDINATE * max(data.shape) * self.rank
        if not (room := settings.budget // world_bytes):
            raise InputError(
                f"Rank {self.rank} for {max(data.shape):,} entities does not fit in {settings.memory:,} MB.",
                f"Give --memory {(world_bytes >> 20) + 1} or more, or a lower --rank.",
            )
        self.batch = min(MOST_IN_A_BATCH, math.ceil(math.sqrt(settings.worlds)), room)
        self._progress, self._stop = progress, stop

    def report(self, stage: str, done: int = 0, **figures: object) -> None:
        if self._progress is not None:
            self._progress(
                Progress(stage, done, self.settings.worlds, {"device": self.devices.name, **figures})
            )

    def pause(self) -> None:
        """Called between blocks, by every process at the same step."""
        if self.devices.on_any_process(self._stop is not None and self._stop.is_set()):
            raise Stopped("Stopped before there was a result.", "Nothing was changed.")

    def held(self, basis: Basis) -> Held:
        return basis.held(self.scale.bounds, ANCHORS, self.random)

    def blocks(self, side: int, entities: Ints) -> EntityBlocks:
        # A kernel holds several arrays of a block's size, and several calls are in flight.
        room = self.settings.budget // 24
        room = min(room, CPU_BLOCK_BYTES) if self.devices.platform == "cpu" else room
        numbers = self.batch * min(ANCHORS, self.data.shape[1 - side]) + self.rank**2

        def seats(width: int) -> int:
            return max(1, room // (4 * (numbers + width * (self.rank + self.batch))))

        return EntityBlocks.of(self.data, side, entities, seats, self.devices)

    @cached_property
    def everyone(self) -> list[EntityBlocks]:
        return [self.blocks(side, np.arange(self.data.shape[side])) for side in (USERS, ITEMS)]

    @property
    def errors_are_exact(self) -> bool:
        return self.data.num_cells <= EXACT_CELLS

    def measure(self, side: int, basis: Basis, positions: Floats, give: float) -> list[Errors]:
        """Recompute the errors of the worlds in which `side` stands at `positions[:, world]` in `basis`."""
        shares = self.error_shares(side, self.everyone[side], basis, positions, give)
        return [Errors(*map(float, row)) for row in shares]

    def error_shares(
        self,
        side: int,
        blocks: EntityBlocks,
        basis: Basis,
        positions: Floats,
        give: float,
        exact: bool = True,
    ) -> Floats:
        """What these blocks' entities add to each world's `Errors`. Unless `exact`, from a sample."""
        count, cells = positions.shape[1], self.data.num_cells
        if not blocks.calls:
            return np.zeros((count, 4))
        rows = self._measured_rows(side) if exact else 2 * ANCHORS
        held = basis.held(self.scale.bounds, rows, self.random).in_strips(ANCHORS)
        positions = self.as_a_batch(positions) if count > 1 else positions
        (sums,) = blocks.map(kernels.errors, (held, np.float32(give)), positions, pause=self.pause)
        totals = sums[:, :count].sum(axis=0, dtype=np.float64).clip(0)
        return totals / [len(self.data.values), cells, cells, cells]

    def as_a_batch(self, worlds: Floats) -> Floats:
        """Where each shape is compiled, repeat the worlds on the second axis until they fill a batch."""
        return worlds[:, np.arange(self.batch) % worlds.shape[1]] if self.devices.compiles else worlds

    def measures_many_rows(self, side: int) -> bool:
        return self._measured_rows(side) > 4 * ANCHORS

    def _measured_rows(self, side: int) -> int:
        rows = self.data.shape[1 - side]
        return (
            rows if self.errors_are_exact else min(rows, max(ANCHORS, EXACT_CELLS // self.data.shape[side]))
        )


@dataclass(frozen=True)
class Tolerances:
    """Mean squared errors in working units."""

    fit: float
    rank: float

    @classmethod
    def following(cls, best: Errors, density: float, settings: Settings, stretch: float) -> Self:
        """From the errors of the best fit with its observed cells pinned, unless the curator set them."""

        def choose(asked: float | None, own: float, floor: float, ceiling: float) -> float:
            return min(max(LEEWAY * own, floor), ceiling) if asked is None else asked * stretch**2

        return cls(
            choose(settings.fit_tolerance, best.observed_gap / density, FLOOR.fit, CEILING.fit),
            choose(settings.rank_tolerance, best.rank, FLOOR.rank, CEILING.rank),
        )

    def give(self, best: Errors, density: float) -> float:
        """The share of its misfit that an observed cell yields. None, while the rank tolerance has room."""
        if 1.25 * best.rank <= self.rank or not best.observed_gap:
            return 0.0
        return min(1.0, math.sqrt(0.8 * self.fit * density / best.observed_gap))

    def admit(self, errors: Errors) -> bool:
        return errors.fit <= self.fit and errors.rank <= self.rank


# The paper's tolerances, and a hundredth of them.
CEILING = Tolerances(fit=1e-3, rank=1e-2)


FLOOR = Tolerances(fit=1e-5, rank=1e-4)
