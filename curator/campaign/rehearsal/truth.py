"""A plain rank-k model, as a curator would fit it: U·Vᵀ, with each row drawn toward its side's mean row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from curator.compute.graph.sample import Floats, Mask, SampleGraph
from curator.errors import InputError
from curator.planning.problem import Pairs
from curator.store.snapshot import Snapshot

SWEEPS = 30
# In units of the values' standard deviation.
RIDGES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
_BLOCK = 2**22
TEST_SHARE = 0.1
FEWEST_VALUES = 20
# Numbers in the fit's Gram matrices, of 8 bytes each.
MAX_GRAM_ENTRIES = 200_000_000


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


@dataclass(frozen=True, eq=False)
class ValuedPairs:
    """Pairs with a number for each."""

    pairs: Pairs
    values: Floats

    def __getitem__(self, which: Mask) -> "ValuedPairs":
        return ValuedPairs(self.pairs[which], self.values[which])

    def __add__(self, other: "ValuedPairs") -> "ValuedPairs":
        return ValuedPairs(self.pairs + other.pairs, np.concatenate([self.values, other.values]))

    def among(self, pairs: Pairs, graph: SampleGraph) -> Mask:
        return self.pairs.among(pairs, graph)


@dataclass(frozen=True, eq=False)
class Truth:
    """The observed numbers, and the true ones of cells that are not observed."""

    graph: SampleGraph
    observed: ValuedPairs
    hidden: ValuedPairs
    rank: int

    @classmethod
    def of(cls, snapshot: Snapshot, complete: Snapshot, rank: int) -> "Truth":
        graph = snapshot.graph
        users = snapshot.rows_of_ids("users", complete.ids("users"))[complete.graph.users]
        items = snapshot.rows_of_ids("items", complete.ids("items"))[complete.graph.items]
        observed = ValuedPairs(Pairs(graph.users, graph.items), snapshot.values())
        known = ValuedPairs(Pairs(users, items), complete.values())
        known = known[(users >= 0) & (items >= 0) & np.isfinite(known.values)]
        truth = cls(
            graph, observed[np.isfinite(observed.values)], known[~known.among(observed.pairs, graph)], rank
        )
        truth._check()
        return truth

    @cached_property
    def ridge(self) -> float:
        """Chosen once, on the data as it is, so that every strategy is scored with the same model."""
        cells = self._both_ways(self.observed)
        return best_ridge(self._shape, cells.pairs, cells.values, self.rank, np.random.default_rng(0))

    def squared_errors(
        self, answered: dict[str, Pairs], rng: np.random.Generator
    ) -> dict[str, tuple[ValuedPairs, ValuedPairs]]:
        """For each strategy, its model's errors on (cells that no strategy observed, the test set).

        All share the test set, which is drawn from the passive data. Solicited answers are only trained on.
        """
        held = rng.permutation(len(self.observed.values)) < TEST_SHARE * len(self.observed.values)
        unseen = self.hidden[~self.hidden.among(sum(answered.values(), Pairs()), self.graph)]
        errors = {}
        for name, pairs in answered.items():
            train = self._both_ways(self.observed[~held] + self.hidden[self.hidden.among(pairs, self.graph)])
            fitted = fit(self._shape, train.pairs, train.values, self.rank, self.ridge)
            true, test = (
                ValuedPairs(cells.pairs, fitted.squared_errors(cells.pairs, cells.values))
                for cells in (unseen, self.observed[held])
            )
            errors[name] = true, test
        return errors

    @property
    def _shape(self) -> tuple[int, int]:
        return self.graph.num_users, self.graph.num_items

    def _both_ways(self, cells: ValuedPairs) -> ValuedPairs:
        mirrored = ValuedPairs(Pairs(cells.pairs.items, cells.pairs.users), cells.values)
        return cells + mirrored if self.graph.is_undirected else cells

    def _check(self) -> None:
        if len(self.observed.values) < FEWEST_VALUES:
            raise InputError(
                f"A model needs at least {FEWEST_VALUES} observed numbers.", "Leave out --truth."
            )
        if not len(self.hidden.values):
            raise InputError(
                "--truth has no number for any unobserved pair.",
                "Check that it uses the same ids as the data.",
            )
        if self.rank > min(self._shape) or sum(self._shape) * self.rank**2 > MAX_GRAM_ENTRIES:
            raise InputError(
                f"A model of rank {self.rank} is too large for this data.",
                "Lower the rank, or leave out --truth.",
            )
