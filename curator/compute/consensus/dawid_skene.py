"""Labels weighed by what each worker tends to say for each true class (Dawid and Skene, 1979)."""

import numpy as np
from scipy import sparse

from curator.compute.consensus.labels import Consensus, CrowdLabels, likeliest, normalised, worker_accuracy
from curator.compute.consensus.majority import majority
from curator.compute.graph.sample import Floats

MAX_STEPS = 100
TOLERANCE = 3e-4  # in log-likelihood for each label. Later steps fit noise, and get fewer labels right.
FLOOR = 1e-10
# A worker's habits start from this many imagined labels for each true class.
PRIOR_LABELS = 6.0
CAUTIOUS_STEPS = 4
ENOUGH_PER_CLASS = 15
# Without it, a label on which the two fits part would have a confidence near 0, and be right 4 times in 10.
BEST_FIT_SAY = 0.25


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


def dawid_skene(labels: CrowdLabels) -> Consensus:
    """The best fit chooses the classes, unless workers have too few labels to fit their habits to.

    That fit is always too sure of itself, so the chances come mostly from a cautious one.
    """
    habits, plain = _Habits(labels), majority(labels)
    if np.isnan(labels.pooled_accuracy):
        return plain
    chances = plain.chances
    for _ in range(CAUTIOUS_STEPS):
        chances = _judged_elsewhere(labels, habits, chances)
    usual_load = np.median(labels.worker_totals(labels.is_compared)[labels.workers])
    accuracy, scores = worker_accuracy(labels, chances[labels.items, labels.classes]), chances
    if usual_load >= ENOUGH_PER_CLASS * labels.num_classes:
        scores = _best_fit(labels, habits)
        chances = BEST_FIT_SAY * scores + (1 - BEST_FIT_SAY) * chances
    return Consensus(likeliest(labels, scores), chances, accuracy)


def _best_fit(labels: CrowdLabels, habits: _Habits) -> Floats:
    """Expectation-maximisation, from the shares of the votes."""
    is_labelled, before = labels.per_item > 0, -np.inf
    chances: Floats = labels.votes / np.maximum(labels.per_item, 1)[:, None]
    for _ in range(MAX_STEPS):
        counts, totals = habits.counts(chances)
        classes = (is_labelled @ chances + FLOOR) / max(is_labelled.sum(), 1)
        evidence = habits.on_items @ np.log(counts / totals[habits.worker])
        chances, fits = normalised(evidence + np.log(classes))
        if (fit := fits[is_labelled].sum()) - before <= TOLERANCE * len(labels.items):
            break
        before = fit
    return chances


def _judged_elsewhere(labels: CrowdLabels, habits: _Habits, chances: Floats) -> Floats:
    """Each item's chances, with its workers judged only on the other items that they share with someone."""
    shared = chances * (labels.per_item > 1)[:, None]
    counts, totals = habits.counts(shared)
    right = worker_accuracy(labels, chances[labels.items, labels.classes])[labels.workers]
    wrong = (1 - right) / max(labels.num_classes - 1, 1)
    evidence = np.empty_like(chances)
    for true in range(labels.num_classes):
        own = shared[labels.items, true]
        imagined = PRIOR_LABELS * np.where(labels.classes == true, right, wrong)
        said = np.maximum(counts[habits.of_label, true] - own, 0) + imagined
        met = totals[labels.workers, true] - own + PRIOR_LABELS
        evidence[:, true] = np.bincount(labels.items, np.log(said / met), labels.num_items)
    return normalised(evidence + np.log(shared.sum(axis=0) + PRIOR_LABELS))[0]
