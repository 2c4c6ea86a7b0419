"""How many labels `plan settle` needs to match five labels each, with simulated workers.

    CURATOR_DATA=FOLDER python benchmarks/settling.py [--runs 10]

The workers err as crowd-web's 40 busiest do: each has that worker's confusion matrix against the published
truth. Every way ends in Dawid-Skene. The rounds start from two labels each, by workers drawn at random.
A budget is half a label for each item in each round.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from curator.compute.consensus import CrowdLabels, dawid_skene
from curator.compute.graph.sample import SampleGraph
from curator.compute.pairing.rules import Pairs, Rules
from curator.planning.objectives.settle import Doubts, next_labels
from curator.planning.problem import Problem

WORKERS, CLASSES, ENOUGH, ROUNDS = 40, 5, 0.9, 4


def fitted():
    """The true classes, and [worker, true class, label] chances."""
    folder = Path(os.environ["CURATOR_DATA"]) / "crowd-web"
    items, workers, said = np.loadtxt(folder / "web_crowd.txt", dtype=int).T
    known, classes = np.loadtxt(folder / "web_truth.txt", dtype=int).T
    truth = np.zeros(items.max() + 1, int)
    truth[known] = classes
    counts = np.full((workers.max() + 1, CLASSES + 1, CLASSES + 1), 0.5)
    np.add.at(counts, (workers, truth[items], said), 1)
    counts = counts[np.argsort(-np.bincount(workers), kind="stable")[:WORKERS], 1:, 1:]
    return classes - 1, counts / counts.sum(axis=2, keepdims=True)


def run(truth, confusion, seed):
    rng, size = np.random.default_rng(seed), len(truth)
    said = (rng.random((WORKERS, size, 1)) > confusion[:, truth].cumsum(axis=2)[..., :-1]).sum(axis=2)
    order = rng.permuted(np.tile(np.arange(WORKERS), (size, 1)), axis=1)

    def each(labels):
        return Pairs(order[:, :labels].ravel(), np.repeat(np.arange(size), labels))

    def judged(pairs):
        labels = CrowdLabels(pairs.users, pairs.items, said[pairs.users, pairs.items], WORKERS, size, CLASSES)
        return dawid_skene(labels)

    def row(name, round, pairs):
        busiest = np.bincount(pairs.users).max() / len(pairs)
        return (name, round), (len(pairs) / size, (judged(pairs).chosen == truth).mean(), busiest)

    yield row("five labels each", 0, each(5))
    for name in ("settle --budget", "settle", "doubt alone"):
        pairs = each(2)
        for round in range(1, ROUNDS + 1):
            graph = SampleGraph.from_pairs(pairs.users, pairs.items, WORKERS, size)
            doubts, rules = Doubts.of(judged(pairs), ENOUGH), Rules.free(graph)
            if name == "doubt alone":  # one more label, from a worker drawn at random
                labels = np.bincount(pairs.items)[doubts.items]
                pairs += Pairs(order[doubts.items, labels], doubts.items)
            else:
                problem = Problem(graph, graph.thresholds(0, 0), "settle", rules)
                pairs += next_labels(replace(problem, budget=size // 2 if "budget" in name else None), doubts)
            yield row(name, round, pairs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    model = fitted()
    runs = [dict(run(*model, seed)) for seed in range(parser.parse_args().runs)]
    print("way | round | labels for each item | accuracy | lowest | busiest worker's share")
    for key in runs[0]:
        labels, accuracy, busiest = np.array([one[key] for one in runs]).T
        figures = f"{labels.mean():.2f} | {accuracy.mean():.3f} | {accuracy.min():.3f} | {busiest.mean():.1%}"
        print(*key, figures, sep=" | ")


if __name__ == "__main__":
    main()
