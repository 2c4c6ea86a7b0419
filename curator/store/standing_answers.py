"""The answer that stands on each pair, and how it came."""

from datetime import datetime

import polars as pl

from curator.store.database import Connection, frame
from curator.store.snapshot import LATEST_FIRST


def standing_answers(connection: Connection) -> pl.DataFrame:
    """An answer is `solicited` if a task asked for it, and a `follow_up` if its pair is new since any plan.

    The second also finds what people gave on their own platform, when they were invited back to it.
    """
    query = f"""
        WITH asked AS (SELECT DISTINCT user_num, item_num, true AS asked FROM tasks WHERE state = 'answered'),
        unplanned AS (
            SELECT max(source_id) FROM sources
            WHERE added_at <= (SELECT coalesce(min(created_at), 'infinity') FROM plans)),
        standing AS (
            SELECT user_num, item_num, value, value_text, task_id, wording,
                min(source_id) OVER pair AS first_source
            FROM observations
            WINDOW pair AS (
                PARTITION BY user_num, item_num ORDER BY {LATEST_FIRST}
                ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
            QUALIFY row_number() OVER pair = 1)
        SELECT user_num, item_num, value, if(value IS NULL, value_text, NULL) AS word, wording,
            task_id IS NOT NULL OR asked IS NOT NULL AS solicited,
            solicited OR first_source > coalesce((FROM unplanned), -1) AS follow_up
        FROM standing LEFT JOIN asked USING (user_num, item_num)
        WHERE isfinite(value) OR value IS NULL AND value_text IS NOT NULL"""
    return frame(connection, query).sort("user_num", "item_num")


def time_span(connection: Connection) -> tuple[datetime | None, datetime | None]:
    """When the first and the last observation with a time were made."""
    return connection.execute("SELECT min(time), max(time) FROM observations").fetchall()[0]
