"""Crowds whose true labels are known."""

import numpy as np

from curator.compute.consensus import CrowdLabels


def crowd(rng, items=600, workers=25, classes=3, each=3, skill=(5, 2)):
    """Labels, true classes and true accuracies. A worker's errors lean to one class of their own."""
    truth, accuracy = rng.integers(classes, size=items), rng.beta(*skill, workers)
    who = rng.random((items, workers)).argsort(axis=1)[:, :each].ravel()
    what = np.repeat(np.arange(items), each)
    leaning, chance = rng.integers(1, classes, workers)[who], rng.integers(1, classes, len(who))
    wrong = (truth[what] + np.where(rng.random(len(who)) < 0.5, leaning, chance)) % classes
    said = np.where(rng.random(len(who)) < accuracy[who], truth[what], wrong)
    return CrowdLabels(who, what, said, workers, items, classes), truth, accuracy


def public_crowd(folder, name):
    """Labels, and the published true classes or -1."""
    items, workers, said = np.loadtxt(folder / f"crowd-{name}/{name}_crowd.txt", dtype=int).T - 1
    known, classes = np.loadtxt(folder / f"crowd-{name}/{name}_truth.txt", dtype=int).T - 1
    truth = np.full(items.max() + 1, -1)
    truth[known] = classes
    return CrowdLabels(workers, items, said, workers.max() + 1, len(truth), said.max() + 1), truth
