"""The core in NumPy alone, since loading the compiled peeling takes longer than the rest of `status`."""

import numpy as np

from curator.compute.graph.cores import core_mask
from curator.compute.graph.sample import Ints, Mask, SampleGraph

MOST_OBSERVATIONS = 3_000_000  # beyond which the loading pays


def plain_core(graph: SampleGraph, thresholds: Ints) -> Mask:
    """What `core_mask` gives, by dropping in each pass every node that is short."""
    is_known = "cores" in graph.known and len(np.unique(thresholds)) == 1
    if is_known or graph.num_observations > MOST_OBSERVATIONS:
        return core_mask(graph, thresholds)
    ends = np.concatenate([graph.users, graph.items + graph.item_offset]).astype(np.int64)
    # Sorted by node, each node's neighbours lie together and end at its stop.
    neighbours = np.sort(ends << 32 | np.roll(ends, len(ends) // 2)).astype(np.int32)
    sizes, inside = graph.degrees, np.ones(graph.num_nodes, bool)
    degrees, stops = sizes.copy(), np.cumsum(sizes)
    leaving = np.flatnonzero(degrees < thresholds)
    while len(leaving):
        inside[leaving] = False
        offsets = np.repeat(stops[leaving] - np.cumsum(sizes[leaving]), sizes[leaving])
        touched, losses = np.unique(neighbours[offsets + np.arange(len(offsets))], return_counts=True)
        degrees[touched] -= losses
        leaving = touched[inside[touched] & (degrees[touched] < thresholds[touched])]
    return inside
