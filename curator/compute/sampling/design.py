"""How a sample came about, answer by answer: all that an estimate and its variance need to know of it."""

from dataclasses import dataclass, replace

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.sampling.response import presence


@dataclass(frozen=True, eq=False)
class SampleDesign:
    """An answer stands for `weights` cells, of which `known` are the cell itself, counted by a later round.

    Its cell was a candidate with `first_chances`, drawn from the candidates with `chances`, and answered with
    `response`. `evenness` is by how much its person's tasks exclude each other. `presence` is the share of
    people who take part at all, and `item_presence` the share of items that are not skipped whole.
    """

    people: Ints
    items: Ints
    weights: Floats
    known: Floats
    first_chances: Floats
    chances: Floats
    response: Floats
    evenness: Floats
    presence: float = 1.0
    item_presence: float = 1.0

    @classmethod
    def simple(cls, people: Ints, items: Ints, chances: Floats) -> "SampleDesign":
        """One phase and one round, with every task answered."""
        ones = np.ones(len(people))
        return cls(people, items, 1 / chances, 0 * ones, ones, chances, ones, 0 * ones)

    @property
    def is_census(self) -> bool:
        return bool((self.first_chances * self.chances * self.response > 1 - 1e-9).all())

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, which: Mask | Ints) -> "SampleDesign":
        arrays = {name: each[which] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **arrays)


@dataclass(frozen=True, eq=False)
class DrawnTasks:
    """The tasks of all a test's rounds, which count from 0.

    `probabilities` are of both phases together, and `loads` is how many tasks a task's person could expect.
    `covers[round, task]` says whether the task's cell was in that round's frame, or would have been had it
    not been asked already. `lost[round]` is how many cells of earlier frames that round's lacks.
    """

    people: Ints
    items: Ints
    rounds: Ints
    probabilities: Floats
    first_chances: Floats
    loads: Floats
    covers: Mask
    lost: Floats

    def design(self, answered: Mask, response: Floats) -> SampleDesign:
        """Of every task, if each is answered with these chances."""
        design = self._design(answered, answered, response)
        return replace(
            design,
            presence=presence(answered, response, self.people),
            item_presence=presence(answered, response, self.items),
        )

    def as_asked(self, answered: Mask) -> SampleDesign:
        """As if the missing answers had come too."""
        return self._design(answered, np.ones(len(answered), bool), np.ones(len(answered)))

    def _design(self, answered: Mask, heard: Mask, response: Floats) -> SampleDesign:
        """Each round estimates the whole frame, and counts by its number of answers, never by what they were.

        It takes the cells that it has lost from the earlier answers on them. To leave it no say there would
        give too much to the earlier rounds whenever their own draw caused the loss, as when it used people
        up.
        """
        rounds, tasks = np.arange(len(self.lost)), np.arange(len(answered))
        is_later = rounds[:, None] > self.rounds
        is_lost = np.logical_or.accumulate(self.covers) & ~self.covers
        stands_in = is_lost & is_later & heard
        speaks = self.covers | (is_lost & stands_in.any(axis=1, keepdims=True))
        says = np.bincount(self.rounds, answered, len(rounds))[:, None] * speaks
        says = says / says.sum(axis=0).clip(1e-300)
        known = (says * is_later * self.covers).sum(axis=0) / self.first_chances
        weights = says[self.rounds, tasks] / (self.probabilities * response) + known
        for later in np.flatnonzero(stands_in.any(axis=1)):
            own = stands_in[later]
            weights[own] += says[later, own] * self._standing_in(
                own, is_later[later] & heard, response, later
            )
        return SampleDesign(
            self.people,
            self.items,
            weights,
            known,
            self.first_chances,
            (self.probabilities / self.first_chances).clip(max=1),
            response,
            evenness_of(self.people, self.rounds, self.loads),
        )

    def _standing_in(self, own: Mask, earlier: Mask, response: Floats, later: int) -> Floats:
        """How many lost cells each of these answers stands for.

        A person's earlier answers stand for that person's cells. Those of people who gave none are shared out
        by the odds against being heard.
        """
        people, loads, missed = self.people[own], self.loads[own], 1 - response[own]
        cells = loads / self.probabilities[own] / np.bincount(self.people, earlier)[people]
        unheard = (missed ** (loads // 1) * (1 - (1 - missed) * (loads % 1))).clip(1e-9)
        others, rest = cells * unheard / (1 - unheard), self.lost[later] - cells.sum()
        return cells + rest * (others / others.sum() if rest > 0 else cells / cells.sum())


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
