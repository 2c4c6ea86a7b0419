"""The part of a streamed graph that a plan depends on, brought into memory."""

import numpy as np

from curator.compute.graph.sample import SIDES, Ints, SampleGraph
from curator.store.engines.streamed import SOLVER_BYTES, StreamedGraph

_BYTES_PER_TASK = 200


def around_deficits(graph: StreamedGraph, thresholds: Ints) -> tuple[SampleGraph, Ints] | None:
    """A small graph and thresholds that take as few tasks to meet as these, or None if it does not fit.

    It has the nodes that fall short, their neighbours, and enough others to serve as partners.
    """
    short = graph.degrees < thresholds
    if SOLVER_BYTES + _BYTES_PER_TASK * int(thresholds[short].sum()) > graph.engine.spare:
        return None
    near, kept = graph.touching(short), short.copy()
    users, items = (kept[graph.nodes(side)] for side in SIDES)
    users[near.users] = items[near.items] = True
    users[: thresholds.max() + 1] = items[: thresholds.max() + 1] = True
    if graph.kind == "directed":
        users[:] = items[:] = users | items
    return near.within(users, items), np.where(short, thresholds, 0)[kept]
