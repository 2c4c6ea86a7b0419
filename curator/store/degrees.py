"""Degrees as they were before anyone was asked."""

import numpy as np

from curator.compute.graph.sample import SIDES, Ints
from curator.store.database import frame
from curator.store.snapshot import Snapshot

_ONLY_ASKED = """
    SELECT user_num AS users, item_num AS items FROM observations
    SEMI JOIN (FROM observations WHERE task_id IS NOT NULL) USING (user_num, item_num)
    GROUP BY ALL HAVING bool_and(task_id IS NOT NULL)"""


def passive_degrees(snapshot: Snapshot) -> Ints:
    """Each node's observations, less the answers to tasks."""
    with snapshot.database.reading() as connection:
        asked = frame(connection, _ONLY_ASKED)
    graph = snapshot.graph
    users, items = (snapshot.rows_of_nums(side, asked[side].to_numpy()) for side in SIDES)
    counted = (users >= 0) & (items >= 0)
    ends = np.r_[users[counted], items[counted] + graph.item_offset]
    return graph.degrees - np.bincount(ends, minlength=graph.num_nodes)
