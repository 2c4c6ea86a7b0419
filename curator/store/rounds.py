"""Handing a plan's tasks out, which makes it a round."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from curator.compute.graph.minimums import Minimums
from curator.errors import InputError, StoreError
from curator.planning.options import OBJECTIVES, Listing, objectives_that
from curator.store.database import Connection, bump_revision, frame, scalar
from curator.store.orphans import IS_ORPHAN, settle_orphans
from curator.store.task_states import TASK_PAIRS, now


@dataclass(frozen=True, eq=False)
class PlanRecord:
    """A stored plan as a campaign sees it. `promises` has a `side` and a `num` for each entity."""

    plan_id: int
    objective: str
    minimums: Minimums
    revision: int
    request: dict[str, Any]
    result: dict[str, Any]
    promises: pl.DataFrame

    @property
    def traits(self) -> Listing:
        return OBJECTIVES[self.objective]


def latest_plan_id(connection: Connection) -> int | None:
    return scalar(connection, "SELECT max(plan_id) FROM plans")


def latest_core_plan_id(connection: Connection) -> int | None:
    query = f"SELECT max(plan_id) FROM plans WHERE objective IN {objectives_that('aims_at_core')}"
    return scalar(connection, query)


def plan_of_round(connection: Connection, round: int) -> int:
    plans = dict(connection.execute("SELECT round, plan_id FROM rounds ORDER BY round").fetchall())
    if round not in plans:
        hint = f"The rounds are {', '.join(map(str, plans))}." if plans else "Nothing has been exported yet."
        raise InputError(f"There is no round {round}.", hint)
    return plans[round]


def load_plan(connection: Connection, plan_id: int) -> PlanRecord:
    query = """
        SELECT objective, min_per_user, min_per_item, revision, request, result
        FROM plans WHERE plan_id = ?"""
    objective, per_user, per_item, revision, *texts = connection.execute(query, [plan_id]).fetchall()[0]
    request, result = map(json.loads, texts)
    promises = frame(connection, "SELECT side, num FROM promises WHERE plan_id = ?", plan_id)
    return PlanRecord(plan_id, objective, Minimums(per_user, per_item), revision, request, result, promises)


def open_tasks(connection: Connection, plan_id: int) -> pl.DataFrame:
    """The plan's planned and sent tasks with their ids and labels, and what speaks against sending them."""
    query = f"""
        WITH moderated AS (
            SELECT side, num, try_cast(value AS DOUBLE) AS code
            FROM attributes WHERE lower(name) = 'moderated')
        SELECT task_id, state, user_num, item_num,
            users.id AS user, items.id AS item, users.label AS user_label, items.label AS item_label,
            EXISTS (FROM moderated WHERE side = item_side AND num = item_num AND code = 0) AS unmoderated,
            EXISTS (FROM moderated WHERE side = item_side) AND NOT EXISTS (
                FROM moderated WHERE side = item_side AND num = item_num AND code IN (0, 1)) AS rejected,
            EXISTS (FROM marks WHERE side = user_side AND num = user_num AND mark = 'unavailable')
                OR EXISTS (FROM marks WHERE side = 'items' AND num = item_num AND mark = 'unavailable')
                AS unavailable
        FROM ({TASK_PAIRS})
        JOIN entities users ON users.side = user_side AND users.num = user_num
        JOIN entities items ON items.side = item_side AND items.num = item_num
        WHERE plan_id = ? AND state IN ('planned', 'sent') ORDER BY task_id"""
    return frame(connection, query, plan_id)


def open_round(connection: Connection, plan_id: int, scale: str) -> int:
    """The plan's round, which begins now if it has none."""
    query = """
        INSERT INTO rounds SELECT (SELECT coalesce(max(round), 0) + 1 FROM rounds), $1, $2, $3
        WHERE $1 NOT IN (SELECT plan_id FROM rounds)"""
    connection.execute(query, [plan_id, now(), scale])
    return scalar(connection, "SELECT round FROM rounds WHERE plan_id = ?", plan_id)


def mark_sent(connection: Connection, plan_id: int, task_ids: pl.Series, scale: str) -> int:
    """Put the tasks in the plan's round, and return its number."""
    connection.register("handed", task_ids.to_frame("task_id"))
    query = "SELECT count(*) FROM tasks SEMI JOIN handed USING (task_id) WHERE state = 'replaced'"
    if scalar(connection, query):
        raise StoreError("Another program changed the plan during the export.", "Export again.")
    round = open_round(connection, plan_id, scale)
    connection.execute("UPDATE rounds SET scale = ? WHERE round = ?", [scale, round])
    query = """
        UPDATE tasks SET state = 'sent', round = ?, sent_at = ?
        WHERE state = 'planned' AND task_id IN (SELECT task_id FROM handed)"""
    connection.execute(query, [round, now()])
    admit_recruits(connection)
    return round


def admit_recruits(connection: Connection) -> None:
    """Recruits join the domain once a task of theirs is in a round, and orphans once they have an answer."""
    query = f"""
        UPDATE entities SET pending = false WHERE pending AND NOT {IS_ORPHAN} AND EXISTS (
            FROM ({TASK_PAIRS}) WHERE round IS NOT NULL AND user_side = side AND user_num = num)"""
    if scalar(connection, query):
        bump_revision(connection)
    settle_orphans(connection)


def exported_digests(connection: Connection) -> set[str]:
    return {digest for (digest,) in connection.execute("SELECT digest FROM exported_files").fetchall()}


def remember_exported(connection: Connection, digests: Iterable[str]) -> None:
    connection.register("written", pl.DataFrame({"digest": list(digests)}, schema={"digest": pl.String}))
    connection.execute("INSERT INTO exported_files FROM written EXCEPT FROM exported_files")
