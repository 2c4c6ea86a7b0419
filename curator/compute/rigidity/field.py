"""Exact linear algebra modulo a prime, at the speed of floating-point matrix products."""

from collections.abc import Callable

import numpy as np

from curator.compute.graph.sample import Floats, Mask
from curator.compute.rigidity import kernels
from curator.compute.rigidity.kernels import MAX_TERMS, PRIME

PANEL = 128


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
