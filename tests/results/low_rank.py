"""Noisy matrices of a known rank."""

import numpy as np

from curator.compute.graph.sample import SampleGraph
from curator.deadline import Deadline
from curator.findings.rank import rank_limit

FACTORS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "positive": lambda rng, size: rng.random(size),
    "fading": lambda rng, size: rng.normal(size=size) * 0.88 ** np.arange(size[1]),
}


def noisy(rng, rank, shape=(150, 120), density=0.4, noise=0.5, factors="normal", uneven=False):
    """Users, items and values. `noise` is in standard deviations of the true matrix.

    If `uneven`, activity and popularity are heavy-tailed, and so is the noise, which differs by user.
    """
    matrix = FACTORS[factors](rng, (shape[0], rank)) @ FACTORS[factors](rng, (shape[1], rank)).T
    weights = np.outer(*(rng.pareto(2, size) + 0.3 for size in shape)) if uneven else np.ones(shape)
    users, items = np.nonzero(rng.random(shape) < density * weights / weights.mean())
    errors = rng.normal(size=len(users))
    if uneven:
        errors = rng.standard_t(5, len(users)) * rng.uniform(0.3, 1.2, shape[0])[users]
    return users, items, matrix[users, items] + noise * matrix.std() * errors


def limit_of(users, items, values):
    graph = SampleGraph(
        "bipartite", users.max() + 1, items.max() + 1, users.astype(np.int32), items.astype(np.int32)
    )
    return rank_limit(graph, values, 0, Deadline(600))
