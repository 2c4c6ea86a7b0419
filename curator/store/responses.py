"""How many tasks were asked and answered, by round, by person and by item, and what the answers cost."""

from typing import Literal

import polars as pl

from curator.store.database import Connection, frame
from curator.store.derivation import TASK_PAIRS
from curator.store.exclusions import FALSE_SIGN_UP, WITHDREW
from curator.store.links import USER_SIDE

_EXCLUDED = f"SELECT num FROM exclusions WHERE side = {USER_SIDE}"
# Someone whom the curator has excluded was never of the sample, so all their tasks count as retired.
_COUNTED = f"""
    SELECT * REPLACE (if(
        round IS NOT NULL AND user_num IN ({_EXCLUDED} AND reason <> '{WITHDREW}'),
        'retired', state) AS state)
    FROM ({TASK_PAIRS})"""
# An answer that stands is paid, and so is one that was withdrawn. Only a false sign-up earns nothing.
_EARNED = f"""
    FROM (
        SELECT user_num, item_num, round, 1 AS answered, cost AS owed FROM tasks WHERE state = 'answered'
        UNION ALL BY NAME FROM debts)
    WHERE user_num NOT IN ({_EXCLUDED} AND reason = '{FALSE_SIGN_UP}')"""


def _tallies(by: str) -> str:
    """A retired task is not among those asked."""
    return f"""
        SELECT * EXCLUDE (is_priced, owed), coalesce(owed, if(is_priced, 0, NULL)) AS spent FROM (
            SELECT {by}, count(*) FILTER (state <> 'retired') AS asked,
                count(*) FILTER (state = 'answered') AS answered,
                count(*) FILTER (state = 'declined') AS declined,
                count(*) FILTER (state = 'expired') AS expired,
                count(*) FILTER (state = 'sent') AS outstanding,
                count(*) FILTER (state = 'retired') AS retired,
                answered / nullif(asked, 0) AS response, count(cost) > 0 AS is_priced
            FROM ({_COUNTED}) WHERE round IS NOT NULL GROUP BY {by}
        ) LEFT JOIN (SELECT {by}, sum(owed) AS owed FROM ({_EARNED}) GROUP BY ALL) USING ({by})"""


def state_totals(connection: Connection) -> dict[str, tuple[int, float | None]]:
    """The number and the cost of the tasks in each state."""
    query = f"SELECT state, count(*), sum(cost) FROM ({_COUNTED}) GROUP BY ALL"
    return {state: (count, cost) for state, count, cost in connection.execute(query).fetchall()}


def by_round(connection: Connection) -> pl.DataFrame:
    return frame(connection, f"FROM rounds JOIN ({_tallies('round')}) USING (round) ORDER BY round")


def by_entity(connection: Connection, end: Literal["user", "item"]) -> pl.DataFrame:
    """Those with most tasks unanswered come first."""
    query = f"""
        SELECT num, id, label, tallies.* EXCLUDE ({end}_num, retired)
        FROM ({_tallies(f"{end}_num")}) tallies, project
        JOIN entities ON side = if(graph = 'bipartite', '{end}s', 'nodes')
        WHERE num = {end}_num AND asked > 0 ORDER BY asked - answered DESC, num"""
    return frame(connection, query)


def earnings(connection: Connection) -> pl.DataFrame:
    """Each person's answers in each round, with their price. `unpriced` counts those with none."""
    query = f"""
        SELECT id AS user, label, round, sum(answered)::BIGINT AS answered,
            count(*) - count(owed) AS unpriced, sum(owed) AS owed
        FROM ({_EARNED}) JOIN entities ON side = {USER_SIDE} AND num = user_num
        GROUP BY ALL ORDER BY id, round"""
    return frame(connection, query)
