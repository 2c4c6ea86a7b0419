"""A plain rank-k model, as a curator would fit it: U·Vᵀ, with each row drawn toward its side's mean row."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from curator.compute.graph.sample import Floats
from curator.planning.problem import Pairs

SWEEPS = 30
# In units of the values' standard deviation.
RIDGES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
_BLOCK = 2**22


@dataclass(frozen=True, eq=False)
class FactorModel:
    users: Floats
    items: Floats
    low: float
    high: float

    def squared_errors(self, cells: Pairs, values: Floats) -> Floats:
        step = max(1, _BLOCK // self.users.shape[1])
        parts = [cells[start : start + step] for start in range(0, len(cells) or 1, step)]
        products = [np.einsum("ij,ij->i", self.users[part.users], self.items[part.items]) for part in parts]
        return (np.clip(np.concatenate(products), self.low, self.high) - values) ** 2


def fit(shape: tuple[int, int], cells: Pairs, values: Floats, rank: int, ridge: float) -> FactorModel:
    """Alternating least squares from a fixed start, so that two fits differ only by their data."""
    spread = float(values.std()) or 1.0
    seen = sparse.csr_array((np.ones(len(cells)), (cells.users, cells.items)), shape)
    given = sparse.csr_array((values, (cells.users, cells.items)), shape)
    users: Floats = np.zeros((shape[0], rank))
    items: Floats = np.random.default_rng(0).normal(1, 1, (shape[1], rank))
    # A weak ridge from the start would settle in a poor local minimum.
    for strength in np.maximum(ridge, np.geomspace(10, RIDGES[0] / 10, SWEEPS)):
        users = _solve_rows(seen, given, items, users.mean(axis=0), strength * spread)
        items = _solve_rows(seen.T, given.T, users, items.mean(axis=0), strength * spread)
        users, items = _balanced(users, items)
    return FactorModel(users, items, float(values.min()), float(values.max()))


def best_ridge(
    shape: tuple[int, int], cells: Pairs, values: Floats, rank: int, rng: np.random.Generator
) -> float:
    """The ridge that does best on a held-out tenth. It never sees the truth."""
    held = rng.permutation(len(cells)) < len(cells) / 10

    def error(ridge: float) -> float:
        model = fit(shape, cells[~held], values[~held], rank, ridge)
        return float(model.squared_errors(cells[held], values[held]).mean())

    return min(RIDGES, key=error)


def _solve_rows(
    seen: sparse.sparray, given: sparse.sparray, others: Floats, usual: Floats, penalty: float
) -> Floats:
    rank = others.shape[1]
    grams = seen @ (others[:, :, None] * others[:, None, :]).reshape(len(others), -1)
    grams = grams.reshape(-1, rank, rank) + penalty * np.eye(rank)
    return np.linalg.solve(grams, (given @ others + penalty * usual)[..., None])[..., 0]


def _balanced(users: Floats, items: Floats) -> tuple[Floats, Floats]:
    """The same product with both factors on one scale, so that one ridge suits both."""
    (left, left_r), (right, right_r) = np.linalg.qr(users), np.linalg.qr(items)
    u, sizes, vt = np.linalg.svd(left_r @ right_r.T, full_matrices=False)
    return left @ u * np.sqrt(sizes), right @ vt.T * np.sqrt(sizes)
