"""How a sample came about, answer by answer: its rounds, who answered, and so what each answer stands for."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtrc

from curator.compute.graph.sample import Floats, Ints, Mask

# A class with fewer answers would get a wild weight, so such classes are joined.
FEWEST_IN_CLASS = 5
SIGNIFICANT = 0.01
# No task's chance is taken to be under this share of its round's.
_LOWEST = 0.05


def response_chances(
    answered: Mask, rounds: Ints, items: Ints, given: Mapping[str, Ints], suspected: Mapping[str, Ints]
) -> tuple[Floats, list[str]]:
    """Each task's chance of an answer, and the names of the ways of classing the tasks that it rests on.

    The `given` ways always count. A `suspected` one counts if response differs along it by more than the
    others explain, and then so does the item. The chances are raked: each class's answers, weighted, add up
    to its tasks.
    """
    if answered.all() or not answered.any():
        return np.ones(len(answered)), []
    used = {name: _joined(labels, answered) for name, labels in given.items()}
    waiting = {name: _joined(labels, answered) for name, labels in suspected.items() if name not in given}
    rounds = _joined(rounds, answered, fewest=1)
    while True:
        chances = _raked(answered, [rounds, *used.values()])
        doubts = {name: _as_by_chance(answered, chances, labels) for name, labels in waiting.items()}
        if min(doubts.values(), default=1) >= SIGNIFICANT:
            break
        name = min(doubts, key=doubts.__getitem__)
        used[name] = waiting.pop(name)
    names, items = [name for name, labels in used.items() if labels.any()], _numbered(items)
    if _as_by_chance(answered, chances, items) >= SIGNIFICANT:
        return chances, names
    chances = _raked(answered, [rounds, *used.values()], 1 / _with_items(answered, chances, items))
    return chances, [*names, "item"]


def presence(answered: Mask, chances: Floats, clusters: Ints) -> float:
    """The share of clusters, such as people, that take part at all, from how much more often than by chance
    one cluster's tasks are answered together. It is 1 when each task is answered or not by itself."""
    tasks, weights = np.bincount(clusters), answered / chances
    pairs = np.square(np.bincount(clusters, weights)) - np.bincount(clusters, np.square(weights))
    together = (pairs / (tasks - 1).clip(1)).sum()
    return float(np.clip(tasks[tasks > 1].sum() / together, answered.mean(), 1)) if together > 1e-6 else 1.0


def quartiles(values: Floats | Ints) -> Ints:
    return np.searchsorted(np.quantile(values, (0.25, 0.5, 0.75)), values)


def _numbered(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def _with_items(answered: Mask, chances: Floats, items: Ints) -> Floats:
    """Each item's own response, drawn towards the expected one as far as chance explains the differences."""
    hits, expected = np.bincount(items, answered), np.bincount(items, chances)
    by_chance = np.bincount(items, chances * (1 - chances))
    differing = max(float(np.sum(np.square(hits - expected) - by_chance) / (expected @ expected)), 1e-9)
    trust = differing / (differing + by_chance / np.square(expected))
    return (chances * (1 + trust * (hits / expected - 1))[items]).clip(_LOWEST * chances, 1)


def _joined(labels: Ints, answered: Mask, fewest: int = FEWEST_IN_CLASS) -> Ints:
    """Classes with too few answers become one and, if still too few, join the class that answers least."""
    labels = _numbered(labels)
    hits = np.bincount(labels, answered)
    is_thin = hits < fewest
    if is_thin.any():
        rates = np.where(is_thin, np.inf, hits / np.bincount(labels))
        home = is_thin.argmax() if hits[is_thin].sum() >= fewest else rates.argmin()
        labels = _numbered(np.where(is_thin[labels], home, labels))
    return labels


def _raked(answered: Mask, classings: list[Ints], start: Floats | float = 1.0) -> Floats:
    weights, most = start * np.ones(len(answered)), None
    for _ in range(1 if len(classings) == 1 else 25):
        for labels in classings:
            weights *= (np.bincount(labels) / np.bincount(labels, weights * answered))[labels]
            most = weights / _LOWEST if most is None else most
        weights = weights.clip(1, most)
    return 1 / weights


def _as_by_chance(answered: Mask, chances: Floats, labels: Ints) -> float:
    """The p-value of the classes' surplus of answers."""
    surplus, spread = np.bincount(labels, answered - chances), np.bincount(labels, chances * (1 - chances))
    return float(chdtrc(len(spread) - 1, (surplus**2 / spread.clip(1e-9)).sum())) if labels.any() else 1.0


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
        arrays: dict[str, Any] = {
            name: each[which] for name, each in vars(self).items() if isinstance(each, np.ndarray)
        }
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
        for later in np.flatnonzero(stands_in.any(axis=1)).tolist():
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
