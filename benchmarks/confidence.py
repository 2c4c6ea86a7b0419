"""Whether labels are right as often as their confidence says, on the public crowds and on thinned copies.

python -m benchmarks.confidence DATA_FOLDER
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from curator.compute.consensus import dawid_skene, majority
from tests.results.crowds import public_crowd

COPIES, GOLD, SURE = 10, 0.25, 0.9


def thinned(labels, each, rng):
    order = np.lexsort((rng.random(len(labels.items)), labels.items))
    kept = order[np.arange(len(order)) - np.searchsorted(labels.items[order], labels.items[order]) < each]
    return replace(
        labels, workers=labels.workers[kept], items=labels.items[kept], classes=labels.classes[kept]
    )


def scored(labels, truth, method, gold, rng):
    """Gold items calibrate, so only the others are scored."""
    is_gold = rng.random(len(truth)) < gold
    found, kept = method(labels).calibrated(np.where(is_gold, truth, -1)), (truth >= 0) & ~is_gold
    return np.array([found.confidence, found.chosen == truth])[:, kept]


def main(folder):
    print(
        "data | labels an item | method | gold | confidence | right | the same, of labels at least 90% sure"
    )
    for name in ("web", "bluebird"):
        labels, truth = public_crowd(Path(folder), name)
        for each in (np.inf, 3):
            for method, gold in ((majority, 0), (dawid_skene, 0), (dawid_skene, GOLD)):
                rng = np.random.default_rng(0)
                runs = [scored(thinned(labels, each, rng), truth, method, gold, rng) for _ in range(COPIES)]
                found = np.hstack(runs)
                sure = found[:, found[0] >= SURE]
                figures = [*found.mean(axis=1), *(sure.mean(axis=1) if sure.size else ())]
                print(name, each, method.__name__, gold, *(f"{one:.2f}" for one in figures), sep=" | ")


if __name__ == "__main__":
    main(*sys.argv[1:])
