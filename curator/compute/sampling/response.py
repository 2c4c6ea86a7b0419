"""Who answers: the chance of an answer for each task, and whether people or items drop out whole."""

from collections.abc import Mapping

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
