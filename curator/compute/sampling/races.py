"""Finding the best of many models: aiming each round at what still parts the leaders, and judging a pool.

In a pool each item is labelled once, by anyone, and the rounds may come near to labelling them all. So a
label is weighted by its item's chance over all rounds together, and each round tops those chances up.
"""

from dataclasses import dataclass, replace

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.sampling.design import SampleDesign
from curator.compute.sampling.estimates import SampleMeans

FIRST_ROUND, ROUND_GROWTH = 50, 1 / 3
# With more models than this, only the leader is set against each of the others.
MOST_PAIRED = 10
_BALANCINGS = 5
# Before its labels, a difference counts as noisy as it can be on so many cells.
_PRIOR_CELLS = 3
_CHUNK = 1 << 22


def round_size(answers: int) -> int:
    return max(FIRST_ROUND, int(ROUND_GROWTH * answers))


def pairs_of(models: int, leader: int = 0) -> Ints:
    """A row for each pair that is compared, with the earlier model first."""
    if models <= MOST_PAIRED:
        return np.column_stack(np.triu_indices(models, 1))
    return np.sort([(leader, other) for other in range(models) if other != leader], axis=1)


@dataclass(frozen=True, eq=False)
class PoolDraws:
    """A pool's rounds. `chances[round, item]` is that of being drawn, for an item that was still free.

    `answered` is the share of each round's tasks that got a label, and `returned` the share of the others
    whose items became free again. `places` are the items that were asked, and `rounds` when each last was.
    """

    chances: Floats
    answered: Floats
    returned: Floats
    places: Ints
    rounds: Ints

    @property
    def taken(self) -> Floats:
        """Each item's chance of being free no more."""
        kept = 1 - (1 - self.answered) * self.returned
        return 1 - np.prod(1 - self.chances * kept[:, None], axis=0)

    def labelled(self, places: Ints | slice = slice(None), eagerness: Floats | float = 1.0) -> Floats:
        """The chance of a label, for items that are answered so many times as readily as the others."""
        free, labelled = 1.0, np.zeros(len(self.chances[0, places]))
        for chances, answered, returned in zip(self.chances, self.answered, self.returned, strict=True):
            response = np.minimum(answered * eagerness, 1)
            labelled += free * chances[places] * response
            free *= 1 - chances[places] * (1 - (1 - response) * returned)
        return labelled.clip(1e-12, 1)

    def design(self, answered: Mask, response: Floats) -> SampleDesign:
        usual = np.bincount(self.rounds, response)[self.rounds] / np.bincount(self.rounds)[self.rounds]
        return SampleDesign.simple(self.places, self.places, self.labelled(self.places, response / usual))

    def as_asked(self, answered: Mask) -> SampleDesign:
        asked = 1 - np.prod(1 - self.chances[:, self.places], axis=0)
        return SampleDesign.simple(self.places, self.places, asked)


@dataclass(frozen=True, eq=False)
class Standing:
    """How far each model is `behind` the leader, with its error.

    `noise` is the variance of that difference on a cell, as a share of the most that it could be.
    """

    leader: int
    behind: Floats
    errors: Floats
    noise: Floats

    @classmethod
    def level(cls, models: int, leader: int) -> "Standing":
        return cls(leader, np.zeros(models), np.ones(models), np.ones(models))


def noise_of(squares: Floats, most: Floats) -> Floats:
    """From the squared surprises by (model, answer), and the most that each could have been."""
    prior = _PRIOR_CELLS * most.sum(axis=1) / np.count_nonzero(most, axis=1).clip(1)
    prior = np.where(prior > 0, prior, 1)
    return (squares.sum(axis=1) + prior) / (most.sum(axis=1) + prior)


def aimed_chances(
    apart: Floats, standing: Standing, tolerance: float, taken: Floats, is_free: Mask, tasks: float
) -> Floats:
    """Each cell's chance in a round of so many tasks, such that every rival comes as near to being decided.

    `apart[model, cell]` is the square of the most that an answer can move the model against the leader. For
    given weights on the rivals, the best chance goes by the root of its weighted sum. The rivals that this
    leaves furthest from a decision then get more weight.
    """
    gaps = np.maximum(standing.behind.clip(0) + tolerance, standing.errors)
    gaps = (gaps / max(gaps.max(), 1e-300)).clip(1e-3)
    weights = np.where(apart.any(axis=1), standing.noise / gaps**4, 0)
    if not weights.any():
        return np.zeros(len(taken))
    for _ in range(_BALANCINGS + 1):
        shape = np.sqrt((weights / weights.max()).astype(np.float32) @ apart).astype(np.float64)
        chances = _topped_up(shape / shape.max(), taken, is_free, tasks)
        unsure = 1 / (1 - (1 - taken) * (1 - chances)).clip(1e-9) - 1
        doubts = standing.noise * (apart @ unsure.astype(np.float32)) / gaps**2
        weights = weights * (doubts / max(doubts.max(), 1e-300) + 1e-3)
    return chances


def _topped_up(shape: Floats, taken: Floats, is_free: Mask, tasks: float) -> Floats:
    """The chances that bring those over all rounds nearest to a multiple of the shape."""
    low, high, room = -25.0, 25.0, (1 - taken).clip(1e-12)
    for _ in range(24):
        middle = (low + high) / 2
        chances = ((np.exp(middle) * shape - taken) / room).clip(0, 1)
        low, high = (middle, high) if chances @ is_free < tasks else (low, middle)
    return chances


class Classifiers:
    """Models' classes for a pool's items, by (model, item), each item with its chance of a label.

    Two of them differ only where they disagree, which is known beforehand. That gives a variance that a lucky
    sample cannot hide, and an exact worst case. Their vote on each item is the working guess at its label.
    """

    def __init__(self, classes: Floats, chances: Floats) -> None:
        self._classes, self._unsure, self._votes = (
            classes,
            (1 / chances - 1).astype(np.float32),
            _votes(classes),
        )

    def standing(self, places: Ints, labels: Floats, weights: Floats) -> Standing:
        """Before any label, the model that goes most with the others leads."""
        if not len(places):
            return Standing.level(len(self._classes), int(self._votes.sum(axis=1).argmax()))
        everything = np.ones(self._classes.shape[1], bool)
        accuracies, surprises = self._accuracies(
            places, labels, weights, everything, np.ones(len(self._classes), bool)
        )
        pairs = np.column_stack(
            np.broadcast_arrays(leader := int(accuracies.argmax()), np.arange(len(accuracies)))
        )
        errors, noise, _ = self._differences(pairs, places, labels, weights, surprises, everything)
        return Standing(leader, accuracies[leader] - accuracies, errors, noise)

    def means(
        self, places: Ints, labels: Floats, weights: Floats, within: Mask, may_lead: Mask
    ) -> tuple[SampleMeans, Ints]:
        """Each model's accuracy on the items `within`, and then the differences of the pairs that come with
        it."""
        accuracies, surprises = self._accuracies(places, labels, weights, within, may_lead)
        pairs = pairs_of(len(accuracies), int(np.where(may_lead, accuracies, -np.inf).argmax()))
        errors, _, limits = self._differences(pairs, places, labels, weights, surprises, within)
        size, right = within.sum(), (self._classes[:, places] == labels).sum(axis=1)
        squares = np.square(surprises - np.average(surprises, axis=1, weights=weights)[:, None])
        expected = noise_of(squares, np.full(squares.shape, 0.25)) * 0.25 * (self._unsure @ within)
        own = np.sqrt(np.maximum(squares @ (weights * (weights - 1)), expected)) / size
        estimates = np.r_[accuracies, accuracies[pairs[:, 0]] - accuracies[pairs[:, 1]]]
        limits = np.hstack([np.array([right, right + size - len(places)]) / size, limits])
        return replace(SampleMeans.normal(estimates, np.r_[own, errors]), limits=limits), pairs

    def swings(self, pairs: Ints, places: Ints) -> Floats:
        """By (quantity, item), how far another label there could move it."""
        classes = self._classes[:, places]
        return np.vstack([np.ones(classes.shape), 2.0 * (classes[pairs[:, 0]] != classes[pairs[:, 1]])])

    def _accuracies(
        self, places: Ints, labels: Floats, weights: Floats, within: Mask, may_lead: Mask
    ) -> tuple[Floats, Floats]:
        """With what the guess missed, by (model, label). It trusts the vote as far as it explains the close
        differences."""
        right, votes = (self._classes[:, places] == labels).astype(float), self._votes[:, places]
        totals, size = self._votes.sum(axis=1, where=within, dtype=np.float64), within.sum()
        pulls, surprises, correct = weights * (weights - 1), right, right @ weights
        for _ in range(2):
            leader = np.where(may_lead, correct, -np.inf).argmax()
            moved, guessed = right[leader] - right, votes[leader] - votes
            gaps = abs(correct[leader] - correct) + np.sqrt(np.square(moved) @ pulls) + 1
            closeness = (gaps.min() / gaps) ** 4
            spread = closeness @ np.square(guessed) @ pulls * (1 + 10 / len(places))
            trust = np.clip(closeness @ (guessed * moved) @ pulls / spread, 0, 2) if spread > 0 else 0
            surprises = right - trust * votes
            correct = trust * totals + surprises @ weights
        # The weights' sum is off by chance. Mending that for all alike leaves the differences as they are.
        correct += (size - weights.sum()) * np.average(surprises[leader], weights=weights)
        return correct / size, surprises

    def _differences(
        self, pairs: Ints, places: Ints, labels: Floats, weights: Floats, surprises: Floats, within: Mask
    ) -> tuple[Floats, Floats, Floats]:
        """Each pair's error, its noise, and the least and the most that its difference can be."""
        unsure, disagreements = np.zeros((2, len(pairs)))
        for number, (a, b) in enumerate(pairs):
            differs = (self._classes[a] != self._classes[b]) & within
            unsure[number], disagreements[number] = self._unsure @ differs, np.count_nonzero(differs)
        first, second = self._classes[:, places][pairs.T]
        squares = np.square(surprises[pairs[:, 0]] - surprises[pairs[:, 1]])
        noise, size = noise_of(squares, 1.0 * (first != second)), within.sum()
        errors = np.sqrt(np.maximum(squares @ (weights * (weights - 1)), noise * unsure))
        lead = (first == labels).sum(axis=1) - (second == labels).sum(axis=1)
        left = disagreements - (first != second).sum(axis=1)
        return errors / size, noise, np.array([lead - left, lead + left]) / size


def _votes(classes: Floats) -> Floats:
    """The share of the models that give each item the class that this one does."""
    votes, step = np.empty(classes.shape, np.float32), max(1, _CHUNK // len(classes))
    for start in range(0, classes.shape[1], step):
        block = classes[:, start : start + step]
        levels = np.unique(block[0])
        if len(levels) <= 16 and sum(int((block == level).sum()) for level in levels) == block.size:
            counts = sum((is_it := block == level) * is_it.sum(axis=0, dtype=np.float32) for level in levels)
        else:
            codes = np.unique(block, return_inverse=True)[1].reshape(block.shape) * block.shape[1]
            _, places, sizes = np.unique(codes + np.arange(block.shape[1]), False, True, True)
            counts = sizes[places].reshape(block.shape)
        votes[:, start : start + step] = counts / len(classes)
    return votes
