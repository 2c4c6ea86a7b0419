"""The plans that were served live, which hold only the tasks that were handed out."""

import json
from typing import Any

import polars as pl

from curator.compute.graph.minimums import Minimums
from curator.store.database import Database, frame

_LIVE = "FROM plans WHERE (result ->> 'live') = 'true' AND min_per_user = ? AND min_per_item = ?"


def latest_live_plan(database: Database, minimums: Minimums) -> tuple[int, dict[str, Any]] | None:
    """Its number and options."""
    query = f"SELECT plan_id, request {_LIVE} ORDER BY plan_id DESC LIMIT 1"
    with database.reading() as connection:
        found = connection.execute(query, [minimums.per_user, minimums.per_item]).fetchall()
    return (found[0][0], json.loads(found[0][1])) if found else None


def live_tasks(database: Database, minimums: Minimums) -> pl.DataFrame:
    query = f"SELECT user_num, item_num, state, cost FROM tasks WHERE plan_id IN (SELECT plan_id {_LIVE})"
    with database.reading() as connection:
        return frame(connection, query, minimums.per_user, minimums.per_item)
