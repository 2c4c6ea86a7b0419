"""How a sample came about, answer by answer: all that an estimate and its variance need to know of it."""

from dataclasses import dataclass, fields, replace

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class SampleDesign:
    """An answer stands for `weights` cells, of which `known` are the cell itself, counted by a later round.

    Its cell was a candidate with `first_chances`, drawn from the candidates with `chances`, and answered with
    `response`. `evenness` is by how much its person's tasks exclude each other, and `presence` is the share
    of people who take part at all.
    """

    people: Ints
    weights: Floats
    known: Floats
    first_chances: Floats
    chances: Floats
    response: Floats
    evenness: Floats
    presence: float = 1.0

    @classmethod
    def simple(cls, people: Ints, chances: Floats, evenness: Floats | None = None) -> "SampleDesign":
        """One phase and one round, with every task answered."""
        ones = np.ones(len(people))
        return cls(
            people, 1 / chances, 0 * ones, ones, chances, ones, 0 * ones if evenness is None else evenness
        )

    @property
    def is_census(self) -> bool:
        return bool((self.first_chances * self.chances * self.response > 1 - 1e-9).all())

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, which: Mask | Ints) -> "SampleDesign":
        return replace(self, **{field.name: getattr(self, field.name)[which] for field in fields(self)[:-1]})


def evenness_of(people: Ints, rounds: Ints, loads: Floats) -> Floats:
    """For each task, m² / E[n(n - 1)] - 1, where its person gets n tasks and could expect m.

    In each round n is `loads` rounded up or down, so a person is a stratum. With under two tasks that cannot
    be measured, and to ignore it errs towards a wider interval.
    """
    firsts = np.unique(people.astype(np.int64) << 32 | rounds, return_index=True)[1]
    fractions = loads[firsts] % 1
    mean, variance = (
        np.bincount(people[firsts], each)[people] for each in (loads[firsts], fractions * (1 - fractions))
    )
    return np.where(mean > 2 - 1e-6, mean**2 / (mean**2 - mean + variance).clip(1) - 1, 0)


def round_shares(answers: Floats, covers: Mask, own: Ints) -> tuple[Floats, Floats]:
    """For each task, the say on its cell of its own round, and of the later rounds, which know the cell.

    Rounds count by their `answers`, never by what those were. `covers[round, task]` says whether the task's
    cell was in that round's frame, or would have been had it not been asked already.
    """
    is_later = np.arange(len(answers))[:, None] > own
    says = answers[:, None] * covers
    total = says.sum(axis=0).clip(1e-300)
    return says[own, np.arange(len(own))] / total, (says * is_later).sum(axis=0) / total
