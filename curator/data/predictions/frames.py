"""A test's *frame*, the cells that it speaks for, and the *candidates* that stand for a large one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from typing_extensions import TypedDict  # Pydantic reads no other before Python 3.12

from curator.compute.graph.sample import Floats, Ints, Mask, SampleGraph, distinct
from curator.data.predictions.cells import CellIds, cells_of, found_in, keys_of, turned

MOST_LISTED = 1_000_000
FEWEST_CANDIDATES, MOST_CANDIDATES = 200_000, 3_000_000
# With so many candidates for each task, the first phase adds a few hundredths to a variance.
CANDIDATES_PER_TASK = 25

Block = tuple[Mask, Mask]  # the cells between these users and these items


@dataclass(frozen=True, eq=False)
class CandidateCells:
    """Sorted keys, each with the chance that it had of being among them, which is 1 for a listed frame."""

    keys: Ints
    chances: Floats

    @classmethod
    def listing(cls, keys: Ints) -> Self:
        return cls(keys, np.ones(len(keys)))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, which: Mask | Ints) -> "CandidateCells":
        return CandidateCells(self.keys[which], self.chances[which])

    def joined(self, other: "CandidateCells") -> "CandidateCells":
        keys, firsts = np.unique(np.r_[self.keys, other.keys], return_index=True)
        return CandidateCells(keys, np.r_[self.chances, other.chances][firsts])

    @property
    def is_whole(self) -> bool:
        return bool((self.chances == 1).all())

    @property
    def frame_size(self) -> float:
        return float((1 / self.chances).sum())


@dataclass(frozen=True, eq=False)
class CellFrame:
    """The cells of `block` whose classes are `eligible`, less the `barred` keys (sorted, as stored).

    An undirected pair is in it once, with the end that does the work first.
    """

    cells: CellIds
    block: Block
    barred: Ints
    classes: tuple[Ints, Ints] | None = None
    eligible: Mask = field(default_factory=lambda: np.ones((1, 1), bool))

    @classmethod
    def unobserved(cls, cells: CellIds, graph: SampleGraph) -> Self:
        return cls(cells, (np.ones(graph.num_users, bool), np.ones(graph.num_items, bool)), graph.keys())

    def holds(self, keys: Ints) -> Mask:
        users, items = cells_of(keys)
        held = self.allows(users, items) & ~found_in(self.cells.as_stored(keys), self.barred)[1]
        if self.cells.kind == "undirected":
            held &= ~self.allows(items, users) | (((users + items) % 2 == 0) == (users < items))
        return held

    def allows(self, users: Ints, items: Ints) -> Mask:
        allowed = self.block[0][users] & self.block[1][items]
        if self.classes is not None:
            allowed &= self.eligible[self.classes[0][users], self.classes[1][items]]
        return allowed if self.cells.kind == "bipartite" else allowed & (users != items)

    def among(self, candidates: CandidateCells) -> CandidateCells:
        if self.cells.kind != "undirected":
            return candidates[self.holds(candidates.keys)]
        keys = np.where(self.holds(candidates.keys), candidates.keys, turned(candidates.keys))
        order = np.argsort(keys)
        return CandidateCells(keys, candidates.chances)[order[self.holds(keys[order])]]

    def size(self, within: Block | None = None) -> int:
        """With the barred cells."""
        return sum(len(users) * len(items) for users, items in self._rectangles(within))

    def candidates(
        self,
        random: np.random.Generator,
        tasks: float = 0,
        groups: Sequence[Block] = (),
        per_group: int = 0,
        listed: Ints | None = None,
    ) -> CandidateCells:
        """The whole frame if it is small, or a sample with enough for so many tasks and each group's.

        Only the `listed` keys count, if given. Each cell is taken or not by a coin of its own.
        """
        wanted = min(max(FEWEST_CANDIDATES, CANDIDATES_PER_TASK * tasks), MOST_CANDIDATES)
        known = None if listed is None else self.among(CandidateCells.listing(listed)).keys
        sizes = [self.size(each) if known is None else _inside(known, each).sum() for each in (None, *groups)]
        if sizes[0] <= max(MOST_LISTED, 2 * wanted):
            return CandidateCells.listing(
                distinct(self._sampled(random, 1, None)) if known is None else known
            )
        wants = [wanted] + [CANDIDATES_PER_TASK * per_group] * len(groups)
        rates = [min(1, want / max(size, 1)) for want, size in zip(wants, sizes, strict=True)]
        samples = [
            (rate, each) for rate, each in zip(rates, (None, *groups), strict=True) if rate >= rates[0]
        ]
        parts = [
            self._sampled(random, rate, each)
            if known is None
            else known[_inside(known, each) & (random.random(len(known)) < rate)]
            for rate, each in samples
        ]
        keys = distinct(np.concatenate(parts))
        return CandidateCells(
            keys, 1 - np.prod([1 - rate * _inside(keys, each) for rate, each in samples], axis=0)
        )

    def _sampled(self, random: np.random.Generator, rate: float, within: Block | None) -> Ints:
        parts = [np.zeros(0, np.int64)]
        for users, items in self._rectangles(within):
            size = len(users) * len(items)
            places = (
                np.arange(size)
                if rate == 1
                else np.sort(random.choice(size, random.binomial(size, rate), replace=False))
            )
            parts.append(keys_of(users[places // len(items)], items[places % len(items)]))
        keys = np.concatenate(parts)
        return keys[self.holds(keys)]

    def _rectangles(self, within: Block | None) -> Iterator[tuple[Ints, Ints]]:
        users, items = (
            np.flatnonzero(own & part) for own, part in zip(self.block, within or self.block, strict=True)
        )
        of_users, of_items = self.classes or (np.zeros(len(side), np.int64) for side in self.block)
        users = users[np.argsort(of_users[users], kind="stable")]
        for alike in np.split(users, np.flatnonzero(np.diff(of_users[users])) + 1):
            if len(alike) and len(theirs := items[self.eligible[of_users[alike[0]], of_items[items]]]):
                yield alike, theirs


class FrameFigures(TypedDict):
    cells: int
    outside_share: float
    candidates: int | None


def frame_figures(
    cells: CellIds, observed: SampleGraph, size: float, sample: CandidateCells | None
) -> FrameFigures:
    """A size that was estimated from `candidates` gets only the digits that it can bear."""
    is_exact = sample is None or sample.is_whole
    size = size if is_exact else min(size, cells.pairs - observed.num_observations)
    return {
        "cells": round(size if is_exact else float(f"{size:.3g}")),
        "outside_share": max(0.0, 1 - size / max(cells.pairs, 1)),
        "candidates": None if sample is None or is_exact else len(sample),
    }


def _inside(keys: Ints, block: Block | None) -> Mask:
    users, items = cells_of(keys)
    return np.ones(len(keys), bool) if block is None else block[0][users] & block[1][items]
