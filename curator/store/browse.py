"""Marks, and the queries behind tables that show one window at a time."""

from pathlib import Path
from typing import Any

import polars as pl

from curator.compute.graph.sample import Ints, Side
from curator.files import written_whole
from curator.planning.options import objectives_that
from curator.store.database import Connection, Database, frame, scalar
from curator.store.derivation import IS_ORPHAN
from curator.store.formats import copy_database
from curator.store.snapshot import stored_side

# Numeric ids in the order of their numbers, so that 9 comes before 10.
_ORDERS = {"id": "try_cast(id AS DOUBLE) {0} NULLS LAST, id {0}", "label": "lower(label) {0} NULLS LAST, num"}


def _nums(database: Database, query: str, *parameters: object) -> Ints:
    with database.reading() as connection:
        return frame(connection, query, *parameters)["num"].to_numpy()


def nums_in_order(database: Database, side: str, column: str, descending: bool) -> Ints:
    order = _ORDERS[column].format("DESC" if descending else "ASC")
    return _nums(database, f"SELECT num FROM entities WHERE side = ? ORDER BY {order}", side)


def nums_matching(database: Database, side: str, text: str) -> Ints:
    """Those whose id or label holds the text, or with an attribute that is the text. Case is ignored."""
    query = """
        SELECT num FROM entities
        WHERE side = $1 AND (contains(lower(id), lower($2)) OR contains(lower(label), lower($2)))
        UNION ALL SELECT num FROM attributes
        WHERE side = $1 AND list_contains(string_split(lower(value), '|'), lower($2))"""
    return _nums(database, query, side, text)


def nums_with_id(database: Database, side: str, id_: str) -> Ints:
    return _nums(database, "SELECT num FROM entities WHERE side = ? AND id = ?", side, id_)


def nums_marked(database: Database, side: str) -> Ints:
    return _nums(database, "SELECT num FROM marks WHERE side = ?", side)


def nums_excluded(database: Database, side: str) -> Ints:
    return _nums(database, "SELECT num FROM exclusions WHERE side = ?", side)


def entity_window(database: Database, side: str, nums: Ints) -> dict[int, tuple[str, str | None, list[str]]]:
    """The id, label and marks of each of a few entities."""
    wanted = ", ".join(str(int(num)) for num in nums) or "NULL"  # as literals, the scan can use them
    with database.reading() as connection:
        query = f"SELECT num, id, label FROM entities WHERE side = ? AND num IN ({wanted})"
        named = connection.execute(query, [side]).fetchall()
        query = (
            f"SELECT num, list(mark ORDER BY mark) FROM marks WHERE side = ? AND num IN ({wanted}) GROUP BY 1"
        )
        marks = dict(connection.execute(query, [side]).fetchall())
    return {num: (id_, label, marks.get(num, [])) for num, id_, label in named}


def shape_of_names(database: Database, side: str) -> tuple[int, bool]:
    """The length of the longest of the first few thousand ids, and whether any entity has a label."""
    query = """
        SELECT coalesce(max(length(id)), 0), EXISTS (FROM entities WHERE side = $1 AND label IS NOT NULL)
        FROM (FROM entities WHERE side = $1 LIMIT 5000)"""
    with database.reading() as connection:
        return connection.execute(query, [side]).fetchall()[0]


def labels_of(database: Database, side: str, ids: list[str]) -> dict[str, str]:
    query = "SELECT id, label FROM entities WHERE side = ? AND label IS NOT NULL AND id IN (SELECT unnest(?))"
    with database.reading() as connection:
        return dict(connection.execute(query, [side, ids]).fetchall())


def attributes_of(database: Database, side: str, num: int) -> dict[str, str]:
    query = (
        "SELECT name, value FROM attributes WHERE side = ? AND num = ? AND value IS NOT NULL ORDER BY rowid"
    )
    with database.reading() as connection:
        return dict(connection.execute(query, [side, num]).fetchall())


def count_tasks(database: Database, plan_id: int) -> int:
    with database.reading() as connection:
        return scalar(connection, "SELECT count(*) FROM tasks WHERE plan_id = ?", plan_id)


def task_window(database: Database, plan_id: int, offset: int, limit: int) -> list[tuple[Any, ...]]:
    """Each task's id, user and item with their labels, reason and state."""
    query = """
        WITH t AS (SELECT rowid AS place, * FROM tasks WHERE plan_id = ? ORDER BY place LIMIT ? OFFSET ?),
        sides AS (
            SELECT if(graph = 'bipartite', 'users', 'nodes') AS user_side,
                if(graph = 'bipartite', 'items', 'nodes') AS item_side FROM project)
        SELECT task_id, u.id, u.label, i.id, i.label, reason, state FROM t CROSS JOIN sides
        JOIN entities u ON u.side = user_side AND u.num = user_num
        JOIN entities i ON i.side = item_side AND i.num = item_num ORDER BY place"""
    with database.reading() as connection:
        return connection.execute(query, [plan_id, limit, offset]).fetchall()


def latest_plan(database: Database) -> tuple[int | None, int | None]:
    """Its number, and the last rank that a plan assumed."""
    query = f"""
        SELECT max(plan_id),
            arg_max(min_per_user, plan_id)
                FILTER (min_per_user = min_per_item AND objective IN {objectives_that("aims_at_core")})
        FROM plans"""
    with database.reading() as connection:
        return connection.execute(query).fetchall()[0]


def copy_project(database: Database, path: Path) -> None:
    with written_whole(path) as draft, database.reading() as connection:
        copy_database(connection, draft)


def side_as_stored(connection: Connection, side: Side) -> str:
    return stored_side(scalar(connection, "SELECT coalesce(graph, 'bipartite') FROM project"), side)


def unknown_ids(connection: Connection, side: str, ids: list[str]) -> list[str]:
    query = f"""
        SELECT id FROM (SELECT unnest(?) AS id)
        ANTI JOIN (FROM entities WHERE side = ? AND NOT (pending AND {IS_ORPHAN})) USING (id)"""
    return [id_ for (id_,) in connection.execute(query, [ids, side]).fetchall()]


def set_marks(connection: Connection, side: str, ids: list[str], mark: str, present: bool) -> None:
    chosen = "FROM entities WHERE side = $1 AND id IN (SELECT unnest($2))"
    query = f"DELETE FROM marks WHERE side = $1 AND mark = $3 AND num IN (SELECT num {chosen})"
    connection.execute(query, [side, ids, mark])
    if present:
        connection.execute(f"INSERT INTO marks SELECT side, num, $3 {chosen}", [side, ids, mark])


def all_marks(connection: Connection) -> pl.DataFrame:
    query = "SELECT mark, side, id, label FROM marks JOIN entities USING (side, num) ORDER BY mark, side, num"
    return frame(connection, query)
