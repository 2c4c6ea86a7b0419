"""One label for each item from many workers' labels, and how sure it is. Knows no ids, files or SQL.

A method weighs the evidence for each class. The label is the class with most, and its confidence comes from
the same evidence, so a label is never less likely than another class.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from curator.compute.graph.sample import Floats, Ints, Mask

# The methods take workers to err independently, but real ones fail on the same hard items. These two were
# chosen so that confidence holds on crowd-web and crowd-bluebird: see benchmarks/confidence.py.
CORRELATION = 0.2  # between the errors of two labels on one item
MISLEADING = 0.08  # the share of items whose labels say nothing of the truth

MAX_STEPS = 100
TOLERANCE = 3e-4  # in log-likelihood for each label. Later steps fit noise, and get fewer labels right.
FLOOR = 1e-10
# A worker's habits start from this many imagined labels for each true class.
PRIOR_LABELS = 6.0
CAUTIOUS_STEPS = 4
ENOUGH_PER_CLASS = 15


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
    """`evidence` is items × classes, in log-odds, as it would be if workers erred independently.

    `credit` is how much of it each item may take, and `misleading` the share of items on which it is worth
    nothing. `accuracy` is each worker's chance of being right, drawn towards the crowd's where their labels
    are few. Credit and accuracy are NaN when nothing measures the workers.
    """

    labels: CrowdLabels
    evidence: Floats
    credit: Floats
    accuracy: Floats
    misleading: float = MISLEADING

    @cached_property
    def chosen(self) -> Ints:
        """Each item's class, or -1 with no label."""
        return np.where(self.labels.per_item > 0, self.evidence.argmax(axis=1), -1)

    @cached_property
    def lead(self) -> Floats:
        """The chance that the chosen class is the true one, unless the item misleads."""
        return _lead(self.evidence, self.credit)

    @property
    def confidence(self) -> Floats:
        """The chance that the chosen class is the true one. NaN for an item with no label."""
        return np.where(self.chosen >= 0, self._sure(self.lead, self.misleading), np.nan)

    @property
    def ceiling(self) -> float:
        """The confidence that no number of labels can pass."""
        return float(self._sure(np.ones(1), self.misleading)[0])

    def calibrated(self, truth: Ints) -> "Consensus":
        """With confidence fitted to how often the labels are right where `truth` is not -1.

        The fit starts from what holds on the public sets, so a few gold items move it little.
        """
        from scipy.optimize import minimize
        from scipy.special import expit, logit

        known = (truth >= 0) & (self.chosen >= 0) & ~np.isnan(self.credit)
        if not known.any():
            return self
        evidence, credit, is_right = self.evidence[known], self.credit[known], (self.chosen == truth)[known]

        def moved(steps: Floats) -> tuple[float, float]:
            """Each step is in standard deviations of what is believed beforehand."""
            return np.exp(0.5 * steps[0]), expit(logit(self.misleading) + 1.5 * steps[1])

        def surprise(steps: Floats) -> float:
            factor, misleading = moved(steps)
            sure = self._sure(_lead(evidence, factor * credit), misleading)
            return steps @ steps / 2 - np.log(np.where(is_right, sure, 1 - sure) + FLOOR).sum()

        factor, misleading = moved(minimize(surprise, np.zeros(2), bounds=[(-8, 8)] * 2).x)
        return replace(self, credit=factor * self.credit, misleading=float(misleading))

    def _sure(self, lead: Floats, misleading: float) -> Floats:
        return (1 - misleading) * lead + misleading / self.labels.num_classes


def majority(labels: CrowdLabels) -> Consensus:
    """The commonest label. A tie goes to the side whose workers agree more often with others."""
    votes, right = labels.votes, labels.pooled_accuracy
    if np.isnan(right):
        return Consensus(
            labels, votes * 1.0, np.full(len(votes), np.nan), np.full(labels.num_workers, np.nan)
        )
    accuracy = _worker_accuracy(labels, _normalised(votes * _vote_weight(labels))[0])
    backing = np.zeros(votes.shape)
    np.add.at(backing, (labels.items, labels.classes), accuracy[labels.workers] - right)
    # Two classes' mean backing differs by less than one vote, so it never overrules a majority.
    evidence = (votes + backing / votes.clip(1)) * _vote_weight(labels)
    return Consensus(labels, evidence, _credit(labels), accuracy)


def dawid_skene(labels: CrowdLabels) -> Consensus:
    """Labels weighed by what each worker tends to say for each true class (Dawid and Skene, 1979).

    The best fit lets an item vouch for its own workers, so it shares the say with one that judges them on
    other items. That one decides alone where workers have too few labels to fit their habits to.
    """
    if np.isnan(labels.pooled_accuracy):
        return majority(labels)
    habits, evidence = _Habits(labels), labels.votes * _vote_weight(labels)
    for _ in range(CAUTIOUS_STEPS):
        evidence = _judged_elsewhere(labels, habits, _normalised(evidence)[0])
    accuracy = _worker_accuracy(labels, _normalised(evidence)[0])
    per_class = np.median(labels.worker_totals(labels.is_compared)[labels.workers]) / labels.num_classes
    if per_class >= ENOUGH_PER_CLASS:
        best = _best_fit(labels, habits)
        evidence = (best + _judged_elsewhere(labels, habits, _normalised(best)[0])) / 2
    # Habits that were fitted to few labels are partly noise.
    return Consensus(labels, evidence, _credit(labels, PRIOR_LABELS / max(float(per_class), 1)), accuracy)


def nominal_alpha(items: Ints, classes: Ints) -> float | None:
    """Krippendorff's alpha for answers that are the same or not. None if no two of them could differ."""
    items, classes, sizes = _paired(items, classes)
    if len(totals := np.unique(classes, return_counts=True)[1]) < 2:
        return None
    cells, votes = np.unique(items.astype(np.int64) << 32 | classes, return_counts=True)
    own = sizes[cells >> 32]
    seen = (votes * (own - votes) / (own - 1)).sum()
    return float(1 - seen * (len(items) - 1) / (totals * (len(items) - totals.astype(float))).sum())


def interval_alpha(items: Ints, numbers: Floats) -> float | None:
    """Krippendorff's alpha for numbers, which differ by their squared distance."""
    items, numbers, sizes = _paired(items, numbers)
    if not len(items) or not np.ptp(numbers):
        return None
    own = sizes[items]
    seen = ((numbers - np.bincount(items, numbers)[items] / own) ** 2 * own / (own - 1)).mean()
    return float(1 - seen / numbers.var(ddof=1))


def _paired(items: Ints, answers: np.ndarray) -> tuple[Ints, np.ndarray, Ints]:
    """The answers on items that have two or more, and every item's count."""
    sizes = np.bincount(items)
    return items[sizes[items] > 1], answers[sizes[items] > 1], sizes


def _credit(labels: CrowdLabels, noise: float = 0) -> Floats:
    """One over the design effect: each further label on an item adds less than the one before."""
    return 1 / (1 + CORRELATION * (labels.per_item - 1).clip(0) + noise)


def _lead(evidence: Floats, credit: Floats) -> Floats:
    return 1 / np.exp((evidence - evidence.max(axis=1, keepdims=True)) * credit[:, None]).sum(axis=1)


def _vote_weight(labels: CrowdLabels) -> float:
    """How far one label moves its class's log-odds, if every worker is as good as the crowd."""
    right = labels.pooled_accuracy
    return float(np.log(right * (labels.num_classes - 1) / (1 - right)))


def _normalised(log_weights: Floats) -> tuple[Floats, Floats]:
    """Each row as chances, and the log of the row's total."""
    top = log_weights.max(axis=1, keepdims=True)
    weights = np.exp(log_weights - top)
    total = weights.sum(axis=1, keepdims=True)
    return weights / total, (np.log(total) + top)[:, 0]


def _worker_accuracy(labels: CrowdLabels, chances: Floats) -> Floats:
    """From each label's chance of being right, and two more labels of the crowd's accuracy."""
    right = labels.worker_totals(chances[labels.items, labels.classes])
    return (right + 2 * labels.pooled_accuracy) / (labels.worker_totals(labels.is_compared) + 2)


class _Habits:
    """A habit is a worker's use of one class. Only those seen are held, so many classes cost little."""

    def __init__(self, labels: CrowdLabels) -> None:
        keys = labels.workers.astype(np.int64) * labels.num_classes + labels.classes
        seen, self.of_label = np.unique(keys, return_inverse=True)
        self.worker, places = seen // labels.num_classes, np.arange(len(seen))
        self.on_items = sparse.csr_array(
            (np.ones(len(keys)), (labels.items, self.of_label)), (labels.num_items, len(seen))
        )
        self.of_workers = sparse.csr_array(
            (np.ones(len(seen)), (self.worker, places)), (labels.num_workers, len(seen))
        )

    def counts(self, chances: Floats) -> tuple[Floats, Floats]:
        """How often each habit, and each worker, met each true class."""
        counts = self.on_items.T @ chances + FLOOR
        return counts, self.of_workers @ counts


def _best_fit(labels: CrowdLabels, habits: _Habits) -> Floats:
    """The evidence after expectation-maximisation, from the shares of the votes."""
    is_labelled, before = labels.per_item > 0, -np.inf
    chances: Floats = labels.votes / np.maximum(labels.per_item, 1)[:, None]
    for _ in range(MAX_STEPS):
        counts, totals = habits.counts(chances)
        classes = (is_labelled @ chances + FLOOR) / max(is_labelled.sum(), 1)
        evidence = habits.on_items @ np.log(counts / totals[habits.worker]) + np.log(classes)
        chances, fits = _normalised(evidence)
        if (fit := fits[is_labelled].sum()) - before <= TOLERANCE * len(labels.items):
            break
        before = fit
    return evidence


def _judged_elsewhere(labels: CrowdLabels, habits: _Habits, chances: Floats) -> Floats:
    """Each item's evidence, with its workers judged only on the other items that they share with someone."""
    shared = chances * (labels.per_item > 1)[:, None]
    counts, totals = habits.counts(shared)
    right = _worker_accuracy(labels, chances)[labels.workers]
    wrong = (1 - right) / max(labels.num_classes - 1, 1)
    evidence = np.empty_like(chances)
    for true in range(labels.num_classes):
        own = shared[:, true].take(labels.items)
        imagined = PRIOR_LABELS * np.where(labels.classes == true, right, wrong)
        said = np.maximum(counts[:, true].take(habits.of_label) - own, 0) + imagined
        met = totals[:, true].take(labels.workers) - own + PRIOR_LABELS
        evidence[:, true] = np.bincount(labels.items, np.log(said / met), labels.num_items)
    return evidence + np.log(shared.sum(axis=0) + PRIOR_LABELS)
