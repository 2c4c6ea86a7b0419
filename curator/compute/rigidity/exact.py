"""A block's motions, exactly: at random points modulo a prime, where no rounding can blur a rank."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.rigidity import kernels
from curator.compute.rigidity.block import Block, slots_in
from curator.compute.rigidity.kernels import MAX_TERMS, PRIME

PANEL = 128
MAX_SETTINGS = 6_000
MAX_WORK = 6e10
INSTANT_WORK = 3e8  # so little is always finished, whatever the time limit
BATCH_FLOATS = 4_000_000
Result = TypeVar("Result")


def reduced(values: Floats) -> Floats:
    """The residues, in place where the array is contiguous."""
    values = np.ascontiguousarray(values)
    kernels.reduce(values.reshape(-1))
    return values


def random_residues(rng: np.random.Generator, rows: int, columns: int) -> Floats:
    return rng.integers(-(PRIME // 2), PRIME // 2, (rows, columns)).astype(float)


def plus_product(start: Floats, left: Floats, right: Floats) -> Floats:
    """`start + left @ right`, which may overwrite `start`."""
    for first in range(0, len(right), MAX_TERMS):
        start += left[:, first : first + MAX_TERMS] @ right[first : first + MAX_TERMS]
        start = reduced(start)
    return np.ascontiguousarray(start)


def product(left: Floats, right: Floats) -> Floats:
    return plus_product(np.zeros((len(left), right.shape[1])), left, right)


def null_space(rows: Floats, check: Callable[[], None]) -> tuple[Floats, Mask]:
    """A basis in columns, and which rows are independent of those before them. `check` may interrupt."""
    free, bound = np.arange(rows.shape[1]), np.zeros(0, np.int64)
    solved = np.zeros((0, len(free)))  # the bound unknowns, in terms of the free ones
    independent = np.zeros(len(rows), bool)
    for first in range(0, len(rows), PANEL):
        check()
        panel = rows[first : first + PANEL]
        panel = plus_product(panel.take(free, axis=1), panel[:, bound], solved)
        pivots = kernels.eliminate(panel, len(free))
        independent[first : first + PANEL] = fresh = pivots >= 0
        if fresh.any():
            pivots = pivots[fresh]
            rest = np.delete(np.arange(len(free)), pivots)
            latest = -panel[fresh].take(rest, axis=1)
            solved = np.vstack([plus_product(solved.take(rest, axis=1), solved[:, pivots], latest), latest])
            free, bound = free[rest], np.r_[bound, free[pivots]]
    basis = np.zeros((rows.shape[1], len(free)))
    basis[bound], basis[free, np.arange(len(free))] = solved, 1
    return basis, independent


class UnluckyPoints(Exception):
    """The random points were degenerate, as one node in eight million makes them."""


@dataclass(frozen=True)
class ExactDraw:
    """One draw of the points. `check(stage)` reports progress, and raises `OutOfTime` to end long work."""

    seed: int
    rng: np.random.Generator
    check: Callable[[str], None]


def with_generic_points(
    task: Callable[[ExactDraw], Result], seed: int, check: Callable[[str], None]
) -> Result:
    rng = np.random.default_rng(seed)
    while True:
        try:
            return task(ExactDraw(int(rng.integers(2**62)), rng, check))
        except UnluckyPoints:
            continue


def work(block: Block) -> float:
    """Roughly the multiplications that finding its motions takes."""
    return block.settings * (block.settings**2 / 8 + 2 * block.coordinates * block.rank)


def is_feasible(block: Block) -> bool:
    return block.settings <= MAX_SETTINGS and work(block) <= MAX_WORK


def moved(block: Block, settings: Floats, trial: ExactDraw) -> Floats:
    """The motions, as [slot, axis, column], that follow from each column of settings."""
    motions = np.zeros((len(block.nodes), block.rank, settings.shape[1]))
    arrays = (
        block.nodes,
        block.starts,
        block.links,
        block.link_slots,
        block.gauge,
        np.ascontiguousarray(settings),
    )
    if not kernels.propagate(trial.seed, *arrays, motions):
        raise UnluckyPoints
    return motions


def strains(block: Block, motions: Floats, cells: Ints, trial: ExactDraw) -> Floats:
    """`cells[0]` and `cells[1]` are the ends. Nodes outside the block are at rest."""
    cells = np.ascontiguousarray(cells, np.int64)
    return kernels.strains(trial.seed, motions, cells, slots_in(block.nodes, cells))


def are_strained(block: Block, motions: Floats, cells: Ints, trial: ExactDraw) -> Mask:
    return np.count_nonzero(strains(block, motions, cells, trial), axis=1) > 0


@dataclass(frozen=True, eq=False)
class Motions:
    """A space of motions of a block, spanned by the columns of `basis`, or by all settings."""

    block: Block
    trial: ExactDraw
    basis: Floats | None = None

    @classmethod
    def of(cls, block: Block, trial: ExactDraw) -> "Motions":
        """The motions that strain no link. Braces that a random one respects need no algebra."""
        space = cls(block, trial)
        while len(strained := np.flatnonzero(space.changes(block.braces))):
            chosen = trial.rng.permutation(strained)[: space.size + space.size // 8 + 8]
            space = space.holding(block.braces[:, chosen])[0]
        return space

    @property
    def size(self) -> int:
        return self.block.settings if self.basis is None else self.basis.shape[1]

    def random_settings(self) -> Floats:
        """Two draws, so that a strain is missed by chance once in 10¹³ times."""
        weights = random_residues(self.trial.rng, self.size, 2)
        return weights if self.basis is None else product(self.basis, weights)

    def sample(self) -> Floats:
        return moved(self.block, self.random_settings(), self.trial)

    def changes(self, cells: Ints) -> Mask:
        """Whether some motion strains each cell."""
        if not self.size or not cells.size:
            return np.zeros(cells.shape[1], bool)
        return are_strained(self.block, self.sample(), cells, self.trial)

    def rows(self, cells: Ints) -> Floats:
        """Each cell's strain under each of the spanning motions."""
        rows = np.empty((cells.shape[1], self.size))
        step = int(np.clip(BATCH_FLOATS // max(1, self.block.coordinates), 32, 256))
        for first in range(0, self.size, step):
            self._check()
            if self.basis is None:
                settings: Floats = np.eye(self.size, min(step, self.size - first), -first)
            else:
                settings = self.basis[:, first : first + step]
            motions = moved(self.block, settings, self.trial)
            rows[:, first : first + step] = strains(self.block, motions, cells, self.trial)
        return rows

    def holding(self, cells: Ints) -> tuple["Motions", Mask]:
        """The motions that also hold these cells, and which cells took one away, in their order."""
        basis, independent = null_space(self.rows(cells), self._check)
        if self.basis is not None:
            basis = product(self.basis, basis)
        return replace(self, basis=basis), independent

    def _check(self) -> None:
        if work(self.block) > INSTANT_WORK:
            self.trial.check("Counting free directions")
