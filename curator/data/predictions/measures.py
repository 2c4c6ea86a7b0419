"""A loss on the scale of one project's values: what a test needs to know of it to aim, and to estimate."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Kind
from curator.data.predictions.losses import Loss, loss_help, loss_named, loss_names
from curator.data.predictions.values import ValueRange, is_word
from curator.errors import InputError


@dataclass(frozen=True, eq=False)
class Measure:
    """The mean of a loss. Arrays of `outputs` have a row for each model and a column for each cell."""

    loss: Loss
    scale: ValueRange
    top: int | None = None
    relevant: float | None = None

    @property
    def name(self) -> str:
        return self.loss.name.replace("@K", f"@{self.top}")

    @property
    def title(self) -> str:
        return self.loss.title.replace("@K", f"@{self.top}")

    @property
    def higher_is_better(self) -> bool:
        return self.loss.higher_is_better

    @property
    def needs_whole_lists(self) -> bool:
        """Whether a list's score depends on the answers to all of its person's cells."""
        return self.loss.divisor is not None

    @property
    def most(self) -> float:
        return np.inf

    @property
    def least(self) -> float:
        return 0

    def truths(self, values: Floats) -> Floats:
        """NaN for an answer that cannot be scored."""
        return np.where(is_word(values), np.nan, values)

    def outputs(self, predictions: Floats) -> Floats:
        return predictions

    def of(self, truths: Floats | float, outputs: Floats) -> Floats:
        return self.loss.of(np.asarray(truths), outputs)

    def anchors(self, outputs: Floats, guess: Floats) -> list[Floats | float]:
        """Answers that each cell might have."""
        return [*self.scale.clipped(outputs), self.scale.clipped(guess), *self.scale.quantiles]

    def extremes(self, outputs: Floats) -> list[Floats | float]:
        """Answers among which each model's loss, and each difference, is least and greatest."""
        return [self.scale.low, self.scale.high, *self.scale.clipped(outputs)]

    def neighbours(self, truths: Floats, outputs: Floats) -> list[Floats | float]:
        """The nearest other answers."""
        return [self.scale.clipped(truths + step) for step in (self.scale.step, -self.scale.step)]

    def disagreement(self, outputs: Floats) -> Floats:
        """How much the answer on each cell can move the differences between the models."""
        if len(outputs) < 2:
            return np.zeros(outputs.shape[1])
        return (self.of(self.scale.high, outputs) - self.of(self.scale.low, outputs)).std(axis=0)


class Accuracy(Measure):
    """A prediction counts as the nearest value that the data has."""

    @property
    def most(self) -> float:
        return 1

    def truths(self, values: Floats) -> Floats:
        return values

    def outputs(self, predictions: Floats) -> Floats:
        return self.scale.nearest(predictions)

    def anchors(self, outputs: Floats, guess: Floats) -> list[Floats | float]:
        return [*outputs, *self.scale.quantiles]

    def extremes(self, outputs: Floats) -> list[Floats | float]:
        return [self.scale.low, self.scale.high, *outputs]

    def neighbours(self, truths: Floats, outputs: Floats) -> list[Floats | float]:
        return self.extremes(outputs)

    def disagreement(self, outputs: Floats) -> Floats:
        return np.sqrt(sum((a != b for a, b in combinations(outputs, 2)), np.zeros(outputs.shape[1])))


class MeanAnswer(Measure):
    """No model is judged. Their predictions, on any scale, serve only to guess the answers."""

    @property
    def least(self) -> float:
        return -np.inf

    def anchors(self, outputs: Floats, guess: Floats) -> list[Floats | float]:
        return [*outputs, guess, *self.scale.quantiles]

    def extremes(self, outputs: Floats) -> list[Floats | float]:
        return [self.scale.low, self.scale.high]


class TopK(Measure):
    """A cell's truth is whether it is relevant, and a model's output is the weight of its place."""

    @property
    def most(self) -> float:
        return 1 if self.needs_whole_lists else float(self.weights(np.arange(self.top or 0)).sum())

    def weights(self, places: Ints) -> Floats:
        """Places count from 0."""
        assert self.top and self.loss.weight
        return np.where(places < self.top, self.loss.weight(places, self.top), 0.0)

    def divisors(self, users: Ints, truths: Floats) -> Floats | float:
        """What each cell's list is divided by. A list with nothing relevant scores 0."""
        if not (self.top and self.loss.divisor):
            return 1.0
        relevant = np.bincount(users, truths == 1).astype(np.int64)[users]
        return np.where(relevant > 0, self.loss.divisor(relevant, self.top), 1.0)

    def truths(self, values: Floats) -> Floats:
        return np.where(np.isnan(values) | is_word(values), np.nan, values >= (self.relevant or 0))

    def anchors(self, outputs: Floats, guess: Floats) -> list[Floats | float]:
        likely = (self.scale.clipped(guess) - self.scale.low) / (self.scale.high - self.scale.low)
        return [*(outputs > 0).astype(np.float64), likely, 0.0, 1.0]

    def extremes(self, outputs: Floats) -> list[Floats | float]:
        return [0.0, 1.0]

    def neighbours(self, truths: Floats, outputs: Floats) -> list[Floats | float]:
        return [1 - truths]

    def disagreement(self, outputs: Floats) -> Floats:
        return outputs.std(axis=0) if len(outputs) > 1 else outputs.sum(axis=0)


def measure_named(
    name: str | None, scale: ValueRange, relevant: float | None, kind: Kind, planned: bool = False
) -> Measure:
    """With no name, the first loss that suits the values. `planned` is for a test that Curator draws."""
    loss, top = loss_named(name or loss_names("classes" if scale.has_words else "numbers")[0])
    if relevant is not None and loss.judges != "lists":
        raise InputError(
            f"--relevant goes with {loss_help('lists')}.", "Give such a --loss, or leave it out."
        )
    if loss.judges == "classes":
        if not len(scale.levels):
            raise InputError(
                f"The values are too many to be classes, so {loss.title} means nothing.",
                "Choose another --loss.",
            )
        return Accuracy(loss, scale)
    if scale.has_words:
        raise InputError(
            f"The values are words, so there is no {name} loss.", f"Give --loss {loss_help('classes')}."
        )
    if loss.judges == "answers":
        return MeanAnswer(loss, scale)
    if loss.judges == "numbers":
        loss.check_range(scale.low, scale.high)
        return Measure(loss, scale)
    if kind == "undirected":
        raise InputError("An undirected pair is on no one person's list.", "Choose another --loss.")
    if planned and loss.divisor:
        raise InputError(
            f"A planned test cannot estimate {name}: it divides by what is relevant among all of a person's "
            "items, and a test asks each person about a few.",
            f"Give --loss {loss_help('lists', planned=True)}. With --test FILE, {name} ranks each person's "
            "test rows.",
        )
    return TopK(loss, scale, top, _threshold(scale, relevant))


def _threshold(scale: ValueRange, given: float | None) -> float:
    """By default, values above the middle of the scale are relevant."""
    middle = (scale.low + scale.high) / 2
    if given is None:
        return float(scale.levels[scale.levels > middle][0]) if len(scale.levels) else middle
    if not scale.low < given <= scale.high:
        raise InputError(
            f"--relevant is {given:g}, and the values run from {scale.low:g} to {scale.high:g}.",
            "Give the least value that counts as relevant.",
        )
    return float(given)
