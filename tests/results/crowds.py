"""Crowds whose true labels are known."""

import numpy as np

from curator.compute.consensus.labels import CrowdLabels


def crowd(rng, items=600, workers=25, classes=3, each=3, skill=(5, 2)):
    """Labels, true classes and true accuracies. A worker's errors lean to one class of their own."""
    truth, accuracy = rng.integers(classes, size=items), rng.beta(*skill, workers)
    who = rng.random((items, workers)).argsort(axis=1)[:, :each].ravel()
    what = np.repeat(np.arange(items), each)
    leaning, chance = rng.integers(1, classes, workers)[who], rng.integers(1, classes, len(who))
    wrong = (truth[what] + np.where(rng.random(len(who)) < 0.5, leaning, chance)) % classes
    said = np.where(rng.random(len(who)) < accuracy[who], truth[what], wrong)
    return CrowdLabels(who, what, said, workers, items, classes), truth, accuracy
