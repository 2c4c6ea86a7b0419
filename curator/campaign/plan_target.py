"""What a stored plan aims for, set against the data as it is now."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from curator.compute.graph.cores import neighbours_within
from curator.compute.graph.sample import SIDES, Ints, Mask, Side
from curator.store.rounds import PlanRecord
from curator.store.snapshot import Snapshot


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
