"""What a stored plan aims for, set against the data as it is now."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from curator.compute.graph.cores import core_mask, neighbours_within
from curator.compute.graph.sample import SIDES, Ints, Mask, SampleGraph, Side
from curator.store.rounds import PlanRecord
from curator.store.snapshot import Snapshot

MOST_OBSERVATIONS = 3_000_000  # beyond which the loading pays


@dataclass(frozen=True, eq=False)
class PlanTarget:
    """Arrays are over the nodes of the snapshot's graph. `core` is the present one at the plan's minimums."""

    snapshot: Snapshot
    plan: PlanRecord
    core: Mask

    @cached_property
    def promised(self) -> Mask:
        promised = np.zeros(self.snapshot.graph.num_nodes, bool)
        for side in SIDES:
            nodes = self.nodes(side, self.plan.promises.filter(pl.col("side") == side)["num"])
            promised[nodes[nodes >= 0]] = True
        return promised

    @cached_property
    def needs(self) -> Ints:
        """How many more observations each promised node needs, if all the others come in too."""
        graph, target = self.snapshot.graph, self.core | self.promised
        lacking = self.plan.minimums.thresholds(graph) - neighbours_within(graph, target)
        return np.maximum(lacking, 0) * target

    def nodes(self, side: Side, nums: pl.Series) -> Ints:
        """The node of each stored number, or -1 for one outside the domain."""
        rows = self.snapshot.rows_of_nums(side, nums.to_numpy())
        return np.where(rows < 0, -1, rows + self.snapshot.graph.nodes(side).start)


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
