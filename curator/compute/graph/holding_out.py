"""Choosing observations to hold out, so that the core stays whole without them."""

import numpy as np

from curator.compute.graph.cores import core_mask, neighbours_within
from curator.compute.graph.sample import Ints, Mask, SampleGraph


def held_out(graph: SampleGraph, thresholds: Ints, allowed: Mask, count: int, seed: int) -> Mask:
    """Up to `count` of the allowed observations, at random. Both ends of each are in the core of the rest.

    With fewer than `count`, not one more could be taken.
    """
    core = core_mask(graph, thresholds)
    spare = np.where(core, neighbours_within(graph, core) - thresholds, 0)
    ends = np.stack([graph.users, graph.items + graph.item_offset], axis=1)
    waiting = np.random.default_rng(seed).permutation(np.flatnonzero(allowed))
    chosen = np.zeros(graph.num_observations, bool)
    while count and len(waiting := waiting[(spare[ends[waiting]] > 0).all(axis=1)]):
        turn, waiting = waiting[:count], waiting[count:]
        fits = (_occurrences_before(ends[turn]) < spare[ends[turn]]).all(axis=1)
        chosen[turn[fits]] = True
        spare -= np.bincount(ends[turn[fits]].ravel(), minlength=len(spare))
        count, waiting = count - int(fits.sum()), np.r_[turn[~fits], waiting]
    return chosen


def _occurrences_before(nodes: Ints) -> Ints:
    """For each entry, how often its node came earlier."""
    order = np.argsort(nodes.ravel(), kind="stable")
    ordered, before = nodes.ravel()[order], np.empty(nodes.size, np.int64)
    before[order] = np.arange(nodes.size) - np.searchsorted(ordered, ordered)
    return before.reshape(nodes.shape)
