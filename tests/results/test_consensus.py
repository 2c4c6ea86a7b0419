from itertools import permutations

import numpy as np
import pytest

from curator.compute.consensus import CrowdLabels, dawid_skene, interval_alpha, majority, nominal_alpha
from tests.results.crowds import crowd, public_crowd

METHODS = pytest.mark.parametrize("method", [majority, dawid_skene])


def textbook(labels, steps=300):
    """Dawid and Skene's iteration on a dense items × workers × classes array."""
    said = np.zeros((labels.num_items, labels.num_workers, labels.num_classes))
    said[labels.items, labels.workers, labels.classes] = 1
    chances = said.sum(axis=1) / said.sum(axis=(1, 2))[:, None]
    for _ in range(steps):
        rates = np.einsum("it,iws->wts", chances, said) + 1e-10
        rates /= rates.sum(axis=2, keepdims=True)
        chances = chances.mean(axis=0) * np.exp(np.einsum("iws,wts->it", said, np.log(rates)))
        chances /= chances.sum(axis=1, keepdims=True)
    return chances.argmax(axis=1)


@pytest.mark.parametrize("seed", range(3))
def test_dawid_skene_chooses_as_the_textbook_does(seed):
    labels, *_ = crowd(np.random.default_rng(seed), items=400, workers=12, each=5)
    assert (dawid_skene(labels).chosen == textbook(labels)).mean() >= 0.99


def test_a_majority_is_never_overruled_and_a_tie_goes_to_the_better_workers():
    labels, truth, _ = crowd(np.random.default_rng(0), items=2000, each=2)
    chosen, votes = majority(labels).chosen, labels.votes
    assert (votes[np.arange(2000), chosen] == votes.max(axis=1)).all()
    tied = votes.max(axis=1) == 1
    assert (chosen == truth)[tied].mean() > (votes.argmax(axis=1) == truth)[tied].mean() + 0.1


@METHODS
@pytest.mark.parametrize("each", [3, 5])
def test_with_gold_items_confidence_is_the_chance_of_being_right(method, each):
    labels, truth, accuracy = crowd(np.random.default_rng(1), items=3000, each=each)
    found = method(labels)
    is_right = found.chosen == truth
    assert found.confidence.mean() < is_right.mean()  # These workers err independently, as real ones do not.
    fitted = found.calibrated(np.where(np.arange(3000) < 600, truth, -1))
    assert (fitted.chosen == found.chosen).all()
    assert -0.05 < fitted.confidence.mean() - is_right.mean() < 0.03  # it may err towards modesty
    assert is_right[fitted.confidence >= 0.95].mean() >= 0.95
    assert np.corrcoef(found.accuracy, accuracy)[0, 1] > 0.95


def test_a_small_job_is_not_made_worse_by_fitting_habits():
    jobs = [crowd(np.random.default_rng(seed), items=100, workers=40, classes=5) for seed in range(8)]
    ours, plain = (
        np.mean([choose(labels) == truth for labels, truth, _ in jobs])
        for choose in (lambda labels: dawid_skene(labels).chosen, textbook)
    )
    assert ours > plain + 0.05


@METHODS
def test_without_overlap_nothing_is_claimed(method):
    found = method(CrowdLabels(*np.array([[0, 0, 1], [0, 1, 2], [1, 0, 1]]), 3, 4, 2))
    assert found.chosen.tolist() == [1, 0, 1, -1]
    assert np.isnan(found.confidence).all() and np.isnan(found.accuracy).all()


@METHODS
def test_no_labels_and_one_class_are_no_error(method):
    assert method(CrowdLabels(*np.zeros((3, 0), int), 2, 2, 2)).chosen.tolist() == [-1, -1]
    assert method(CrowdLabels(*np.array([[0, 1], [0, 0], [0, 0]]), 2, 1, 1)).chosen.tolist() == [0]


@METHODS
@pytest.mark.parametrize("classes", [2, 3])
def test_a_label_is_never_less_likely_than_another_class(method, classes):
    for seed in range(10):
        labels, truth, _ = crowd(np.random.default_rng(seed), 150, 5, classes, each=4, skill=(2, 2))
        found = method(labels)
        for each in (found, found.calibrated((truth + 1) % classes)):
            assert each.confidence.min() >= 1 / classes - 1e-9


@METHODS
def test_gold_items_show_a_mistake_that_the_workers_share(method):
    labels, said, _ = crowd(np.random.default_rng(0), items=1000, each=5, skill=(30, 2))
    truth = np.where(np.arange(1000) % 3 == 0, (said + 1) % 3, said)
    found = method(labels).calibrated(np.where(np.arange(1000) < 300, truth, -1))
    assert found.confidence.mean() == pytest.approx((found.chosen == truth).mean(), abs=0.04)


@METHODS
@pytest.mark.parametrize("name", ["web", "bluebird"])
def test_confidence_claims_no_more_than_holds_on_the_public_crowds(public_data, method, name):
    labels, truth = public_crowd(public_data, name)
    found = method(labels)
    is_right, confidence = (found.chosen == truth)[truth >= 0], found.confidence[truth >= 0]
    assert confidence.max() < 0.97
    for least in (0, 0.7, 0.8, 0.9):
        assert is_right[confidence >= least].mean() > confidence[confidence >= least].mean() - 0.025


def by_definition(items, values, distance):
    """Krippendorff's alpha from every ordered pair of answers."""
    units = [own for item in set(items) if len(own := values[items == item]) > 1]
    pooled = np.concatenate(units)
    seen = sum(distance(*pair) / (len(own) - 1) for own in units for pair in permutations(own, 2))
    return 1 - seen * (len(pooled) - 1) / sum(distance(*pair) for pair in permutations(pooled, 2))


def test_alpha_is_krippendorffs():
    rng = np.random.default_rng(0)
    items = rng.integers(40, size=120)
    values = (items % 4 + rng.integers(3, size=120)) * 2
    assert nominal_alpha(items, values) == pytest.approx(by_definition(items, values, np.not_equal))
    squared = by_definition(items, values, lambda a, b: (a - b) ** 2)
    assert interval_alpha(items, values / 2) == pytest.approx(squared)
    for alpha in (nominal_alpha, interval_alpha):
        assert alpha(items, 0 * values) is None and alpha(np.arange(120), values) is None
