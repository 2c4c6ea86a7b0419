"""What the methods take and give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class CrowdLabels:
    """Worker `workers[n]` put item `items[n]` in class `classes[n]`. A worker labels an item at most once."""

    workers: Ints
    items: Ints
    classes: Ints
    num_workers: int
    num_items: int
    num_classes: int

    @cached_property
    def votes(self) -> Ints:
        """Items × classes: how many workers said so."""
        cells = self.items.astype(np.int64) * self.num_classes + self.classes
        return np.bincount(cells, minlength=self.num_items * self.num_classes).reshape(-1, self.num_classes)

    @cached_property
    def per_item(self) -> Ints:
        return np.bincount(self.items, minlength=self.num_items)

    @cached_property
    def is_compared(self) -> Mask:
        """The labels of items that have another. Only these say how good a worker is."""
        return self.per_item[self.items] > 1

    @cached_property
    def pooled_accuracy(self) -> float:
        """How often equal workers must be right to agree as often as these do. NaN if none overlap."""
        pairs = (self.per_item * (self.per_item - 1)).sum()
        if not pairs or self.num_classes < 2:
            return np.nan
        # Two more pairs, one of them in dispute, keep a short run of agreement from proving perfection.
        agreement = ((self.votes * (self.votes - 1)).sum() + 2) / (pairs + 4)
        chance = 1 / self.num_classes
        return float(chance + np.sqrt(max(agreement - chance, 1e-4) * (1 - chance)))

    def worker_totals(self, per_label: Floats | Mask) -> Floats:
        """Each worker's sum over their compared labels."""
        return np.bincount(self.workers, per_label * self.is_compared, self.num_workers).astype(float)


@dataclass(frozen=True, eq=False)
class Consensus:
    """`chosen` is each item's class, or -1 with no label, and `chances` is items × classes.

    `accuracy` is each worker's chance of being right, drawn towards the crowd's where their labels are few.
    Chances and accuracies are NaN when no item has two labels, since nothing then measures anyone.
    """

    chosen: Ints
    chances: Floats
    accuracy: Floats

    @property
    def confidence(self) -> Floats:
        """The chance that the chosen class is the true one. NaN for an item with no label."""
        own = self.chances[np.arange(len(self.chosen)), self.chosen]
        return np.where(self.chosen >= 0, own, np.nan)


def normalised(log_weights: Floats) -> tuple[Floats, Floats]:
    """Each row as chances, and the log of the row's total."""
    top = log_weights.max(axis=1, keepdims=True)
    weights = np.exp(log_weights - top)
    total = weights.sum(axis=1, keepdims=True)
    return weights / total, (np.log(total) + top)[:, 0]


def likeliest(labels: CrowdLabels, scores: Floats) -> Ints:
    return np.where(labels.per_item > 0, scores.argmax(axis=1), -1)


def worker_accuracy(labels: CrowdLabels, is_right: Floats) -> Floats:
    """From each label's chance of being right, and two more labels of the crowd's accuracy."""
    counts = labels.worker_totals(labels.is_compared)
    return (labels.worker_totals(is_right) + 2 * labels.pooled_accuracy) / (counts + 2)
