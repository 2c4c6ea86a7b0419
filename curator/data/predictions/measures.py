"""What models are judged by: a loss, accuracy, or a measure of each person's top K."""

import re
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Kind
from curator.data.predictions.losses import LOSSES, Loss
from curator.data.predictions.values import ValueRange, is_word
from curator.errors import InputError
from curator.text import quoted

MOST_RANKED = 1000


@dataclass(frozen=True, eq=False)
class Measure:
    """The mean of a loss. Arrays of `outputs` have a row for each model and a column for each cell."""

    name: str
    scale: ValueRange
    loss: Loss | None = None
    top: int | None = None
    relevant: float | None = None

    @property
    def title(self) -> str:
        return {
            "squared": "squared error",
            "absolute": "absolute error",
            "log": "log loss",
            "kl": "KL loss",
        }.get(self.name, self.name.replace("dcg", "DCG"))

    @property
    def higher_is_better(self) -> bool:
        return self.loss is None

    @property
    def most(self) -> float:
        return np.inf

    def truths(self, values: Floats) -> Floats:
        """NaN for an answer that cannot be scored."""
        return np.where(is_word(values), np.nan, values)

    def outputs(self, predictions: Floats) -> Floats:
        return predictions

    def of(self, truths: Floats | float, outputs: Floats) -> Floats:
        assert self.loss is not None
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

    def of(self, truths: Floats | float, outputs: Floats) -> Floats:
        return np.equal(truths, outputs).astype(np.float64)

    def anchors(self, outputs: Floats, guess: Floats) -> list[Floats | float]:
        return [*outputs, *self.scale.quantiles]

    def extremes(self, outputs: Floats) -> list[Floats | float]:
        return [self.scale.low, self.scale.high, *outputs]

    def neighbours(self, truths: Floats, outputs: Floats) -> list[Floats | float]:
        return self.extremes(outputs)

    def disagreement(self, outputs: Floats) -> Floats:
        return np.sqrt(sum((a != b for a, b in combinations(outputs, 2)), np.zeros(outputs.shape[1])))


class TopK(Measure):
    """A cell's truth is whether it is relevant, and a model's output is the weight of its place."""

    @property
    def most(self) -> float:
        return float(self.weights(np.arange(self.top or 0)).sum())

    def weights(self, places: Ints) -> Floats:
        """Places count from 0."""
        assert self.top is not None
        worth = 1 / np.log2(places + 2) if self.name.startswith("dcg") else 1 / self.top
        return np.where(places < self.top, worth, 0)

    def truths(self, values: Floats) -> Floats:
        return np.where(np.isnan(values) | is_word(values), np.nan, values >= (self.relevant or 0))

    def of(self, truths: Floats | float, outputs: Floats) -> Floats:
        return truths * outputs

    def anchors(self, outputs: Floats, guess: Floats) -> list[Floats | float]:
        likely = (self.scale.clipped(guess) - self.scale.low) / (self.scale.high - self.scale.low)
        return [*(outputs > 0).astype(np.float64), likely, 0.0, 1.0]

    def extremes(self, outputs: Floats) -> list[Floats | float]:
        return [0.0, 1.0]

    def neighbours(self, truths: Floats, outputs: Floats) -> list[Floats | float]:
        return [1 - truths]

    def disagreement(self, outputs: Floats) -> Floats:
        return outputs.std(axis=0) if len(outputs) > 1 else outputs.sum(axis=0)


def measure_named(name: str | None, scale: ValueRange, relevant: float | None, kind: Kind) -> Measure:
    """With no name, accuracy for words and squared error for numbers."""
    name = str(name or ("accuracy" if scale.has_words else "squared")).strip().lower()
    ranked = re.fullmatch(r"(precision|dcg)@(\d{1,4})", name)
    if name not in (*LOSSES, "accuracy") and not (ranked and 1 <= int(ranked[2]) <= MOST_RANKED):
        raise InputError(
            f"--loss is {quoted(name)}.",
            f"Give one of: {', '.join(LOSSES)}, accuracy, precision@K, dcg@K, with K from 1 to "
            f"{MOST_RANKED:,}.",
        )
    if relevant is not None and not ranked:
        raise InputError("--relevant goes with precision@K or dcg@K.", "Give such a --loss, or leave it out.")
    if name == "accuracy":
        if not len(scale.levels) and not scale.has_words:
            raise InputError(
                "The values are too many to be classes, so accuracy means nothing.", "Choose another --loss."
            )
        return Accuracy(name, scale)
    if scale.has_words:
        raise InputError(f"The values are words, so there is no {name} loss.", "Give --loss accuracy.")
    if ranked and kind == "undirected":
        raise InputError("An undirected pair is on no one person's list.", "Choose another --loss.")
    if ranked:
        return TopK(
            f"{ranked[1]}@{int(ranked[2])}", scale, top=int(ranked[2]), relevant=_threshold(scale, relevant)
        )
    LOSSES[name].check_range(scale.low, scale.high)
    return Measure(name, scale, LOSSES[name])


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
