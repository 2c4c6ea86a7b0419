"""Cores of a sample graph. Every result is an array over nodes. Numba loads only when it is needed.

A graph that is not in memory registers its own way to do what must look at the pairs.
"""

from functools import singledispatch

import numpy as np

from curator.compute.graph.sample import Ints, Mask, SampleGraph


def core_numbers(graph: SampleGraph) -> Ints:
    """The largest k for which each node is in the k-core."""
    if "cores" not in graph.known:
        graph.known["cores"] = decomposed(graph)
    return graph.known["cores"].copy()


def peeling_order(graph: SampleGraph) -> Ints:
    """Nodes in an order in which each has at most its core number of later neighbours."""
    return _peeled(graph)[1]


def core_mask(graph: SampleGraph, thresholds: Ints) -> Mask:
    """The largest set in which every node has at least its threshold of neighbours."""
    thresholds = np.asarray(thresholds, np.int64)
    if "cores" in graph.known and len(thresholds) and thresholds.min() == thresholds.max():
        return graph.known["cores"] >= thresholds[0]
    return peeled_to(graph, thresholds)


@singledispatch
def decomposed(graph: SampleGraph) -> Ints:
    return _peeled(graph)[0]


@singledispatch
def peeled_to(graph: SampleGraph, thresholds: Ints) -> Mask:
    from curator.compute.graph import kernels

    return kernels.peel_to_thresholds(*graph.adjacency, thresholds)


@singledispatch
def neighbours_within(graph: SampleGraph, members: Mask) -> Ints:
    """How many of each node's neighbours are members."""
    users, items = graph.users, graph.items + graph.item_offset
    return np.bincount(users[members[items]], minlength=graph.num_nodes) + np.bincount(
        items[members[users]], minlength=graph.num_nodes
    )


def _peeled(graph: SampleGraph) -> tuple[Ints, Ints]:
    from curator.compute.graph import kernels

    return kernels.peel_in_order(graph.users, graph.items, graph.item_offset, graph.num_nodes)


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
