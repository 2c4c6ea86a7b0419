"""Scoring a rank-k model against true values, and against the test set that a curator would have."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from curator.campaign.rehearsal import model
from curator.compute.graph.sample import Floats, Mask, SampleGraph
from curator.errors import InputError
from curator.planning.problem import Pairs
from curator.store.snapshot import Snapshot

TEST_SHARE = 0.1
FEWEST_VALUES = 20
# Numbers in the fit's Gram matrices, of 8 bytes each.
MAX_GRAM_ENTRIES = 200_000_000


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
        return model.best_ridge(self._shape, cells.pairs, cells.values, self.rank, np.random.default_rng(0))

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
            fitted = model.fit(self._shape, train.pairs, train.values, self.rank, self.ridge)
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
