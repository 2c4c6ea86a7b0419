import numpy as np
import pytest

from curator.compute.consensus.dawid_skene import dawid_skene
from curator.compute.consensus.labels import CrowdLabels
from curator.compute.consensus.majority import majority
from tests.results.crowds import crowd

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
def test_confidence_is_the_chance_of_being_right(method, each):
    labels, truth, accuracy = crowd(np.random.default_rng(1), items=3000, each=each)
    found = method(labels)
    is_right = found.chosen == truth
    assert -0.05 < found.confidence.mean() - is_right.mean() < 0.03  # it may err towards modesty
    assert is_right[found.confidence >= 0.95].mean() >= 0.95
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
