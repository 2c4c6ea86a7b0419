"""What an audit reads beyond the graph: degrees before anyone was asked, and a knowledge graph's facts."""

from collections.abc import Iterator

import numpy as np
import polars as pl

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


def predicate_names(snapshot: Snapshot, blank: str) -> pl.Series:
    with snapshot.database.reading() as connection:
        query = "SELECT DISTINCT coalesce(predicate, ?) AS predicate FROM observations ORDER BY ALL"
        return frame(connection, query, blank)["predicate"]


def facts(snapshot: Snapshot, names: pl.Series, blank: str) -> Iterator[tuple[Ints, Ints, Ints]]:
    """In batches, with repeats: each predicate's place among the names, the user's row and the item's."""
    query = "SELECT coalesce(predicate, ?) AS predicate, user_num, item_num FROM observations"
    with snapshot.database.reading() as connection:
        for batch in connection.sql(query, params=[blank]).to_arrow_reader(snapshot.database.engine.rows):
            found = pl.DataFrame(batch)
            places = found["predicate"].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
            users = snapshot.rows_of_nums("users", found["user_num"].to_numpy())
            items = snapshot.rows_of_nums("items", found["item_num"].to_numpy())
            counted = (users >= 0) & (items >= 0)
            yield places[counted], users[counted], items[counted]
