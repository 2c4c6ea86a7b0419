"""Consensus labels beside crowd-kit's, in accuracy and time. It needs `pip install crowd-kit`.

python benchmarks/consensus.py DATA_FOLDER
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from crowdkit.aggregation import DawidSkene, MajorityVote

from curator.compute.consensus import CrowdLabels, dawid_skene, majority


def ours(method):
    """From the frame that crowd-kit is given, so that numbering the ids is timed too."""

    def run(frame):
        (workers, names), (items, tasks), (said, classes) = (
            pd.factorize(frame[column], sort=True) for column in ("worker", "task", "label")
        )
        found = method(CrowdLabels(workers, items, said, len(names), len(tasks), len(classes)))
        return pd.Series(classes[found.chosen], tasks)

    return run


METHODS = {
    "majority": ours(majority),
    "crowd-kit majority": lambda frame: MajorityVote().fit_predict(frame),
    "Dawid-Skene": ours(dawid_skene),
    "crowd-kit Dawid-Skene": lambda frame: DawidSkene().fit_predict(frame),
    "crowd-kit, all 100 steps": lambda frame: DawidSkene(tol=-np.inf).fit_predict(frame),
}


def cases(folder):
    for name in ("web", "bluebird"):
        path = folder / f"crowd-{name}" / f"{name}_crowd.txt"
        frame = pd.read_csv(path, sep="\t", names=["task", "worker", "label"])
        truth = pd.read_csv(path.with_name(f"{name}_truth.txt"), sep="\t", header=None, index_col=0)[1]
        yield name, frame, truth
        yield f"half of {name}", frame.sample(frac=0.5, random_state=0), truth


def main(folder):
    print("data | method | accuracy | seconds, best of 3")
    for name, frame, truth in cases(Path(folder)):
        for method, run in METHODS.items():
            seconds = []
            for _ in range(1 if "100" in method else 3):
                start, chosen = time.perf_counter(), run(frame)
                seconds.append(time.perf_counter() - start)
            known = truth.index.intersection(chosen.index)
            print(f"{name} | {method} | {(chosen[known] == truth[known]).mean():.4f} | {min(seconds):.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
