"""Planned tests: their frames, and their tasks with their probabilities and answers."""

import io
import json
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Floats, Ints, Side
from curator.store.database import Connection, frame, scalar
from curator.store.derivation import COLLECTED, TASK_PAIRS
from curator.store.entities import incoming
from curator.store.snapshot import LATEST_FIRST

# A draw counts once any of its tasks has been handed out. Its other tasks are then non-response.
HANDED_OUT = f"""
    SELECT * FROM ({TASK_PAIRS}) JOIN test_tasks USING (task_id)
    WHERE plan_id IN (SELECT plan_id FROM rounds)"""


@dataclass(frozen=True, eq=False)
class StoredFrame:
    """Keys join stored numbers, not rows. `lists` holds each model's top cells, if those are the frame.

    `depths` has each side's core numbers at the draw, by stored number. A pool's keys are its items alone,
    and `drawn` is each one's chance in this round.
    """

    keys: Ints
    chances: Floats
    lists: list[Ints] = field(default_factory=list)
    depths: dict[Side, Ints] = field(default_factory=dict)
    drawn: Floats | None = None


@dataclass(frozen=True, eq=False)
class StoredDraw:
    """With what its plan printed, and the scale that its round was asked on."""

    plan_id: int
    frame: StoredFrame
    result: dict[str, Any]
    scale: dict[str, Any]


def save_draw(
    connection: Connection, plan_id: int, test_id: int, cells: StoredFrame, figures: pl.DataFrame
) -> None:
    """`figures` has the other columns of `test_tasks`, in the order of the plan's task ids."""
    query = """
        INSERT INTO test_tasks BY NAME SELECT * EXCLUDE (place) FROM incoming JOIN (
            SELECT task_id, row_number() OVER (ORDER BY task_id) AS place FROM tasks WHERE plan_id = ?
        ) USING (place)"""
    with incoming(connection, figures.with_row_index("place", 1)):
        connection.execute(query, [plan_id])
    connection.execute("INSERT INTO test_draws VALUES (?, ?, ?)", [plan_id, test_id, _packed(cells)])


def save_candidates(connection: Connection, cells: StoredFrame) -> None:
    connection.execute("DELETE FROM test_draws WHERE plan_id IS NULL")
    connection.execute("INSERT INTO test_draws VALUES (NULL, NULL, ?)", [_packed(cells)])


def stored_candidates(connection: Connection) -> StoredFrame | None:
    rows = connection.execute("SELECT cells FROM test_draws WHERE plan_id IS NULL").fetchall()
    return _unpacked(rows[0][0]) if rows else None


def handed_out_tests(connection: Connection) -> list[tuple[int, int]]:
    """Each test that has been handed out, oldest first, with how many of its tasks are answered."""
    query = f"""
        SELECT test_id, count(*) FILTER (state = 'answered')
        FROM ({HANDED_OUT}) JOIN test_draws USING (plan_id) GROUP BY ALL ORDER BY test_id"""
    return connection.execute(query).fetchall()


def draws_of(connection: Connection, test_id: int) -> list[StoredDraw]:
    query = """
        WITH worded AS (
            SELECT task_id, wording, noted_at FROM task_log
            UNION ALL SELECT task_id, wording, received_at FROM reply_log),
        scales AS (
            SELECT plan_id, arg_max(scale, noted_at) AS scale
            FROM worded JOIN wordings USING (wording) JOIN tasks USING (task_id) GROUP BY ALL)
        SELECT plan_id, cells, result, scale
        FROM test_draws JOIN plans USING (plan_id) JOIN rounds USING (plan_id) JOIN scales USING (plan_id)
        WHERE test_id = ? ORDER BY plan_id"""
    return [
        StoredDraw(plan_id, _unpacked(cells), json.loads(result), json.loads(scale))
        for plan_id, cells, result, scale in connection.execute(query, [test_id]).fetchall()
    ]


def promised_looks(connection: Connection, test_id: int) -> int | None:
    query = """
        SELECT max((request ->> 'looks')::INTEGER) FROM test_draws JOIN plans USING (plan_id)
        WHERE test_id = ? AND plan_id IN (SELECT plan_id FROM rounds)"""
    return scalar(connection, query, test_id)


class RaceRound(NamedTuple):
    plan_id: int
    answered: int
    still_open: int


def latest_race_round(connection: Connection) -> RaceRound | None:
    """None unless the latest plan is one."""
    query = """
        SELECT plan_id, count(*) FILTER (state = 'answered'), count(*) FILTER (state IN ('planned', 'sent'))
        FROM (FROM plans ORDER BY plan_id DESC LIMIT 1) JOIN tasks USING (plan_id)
        WHERE (result ->> 'tolerance') IS NOT NULL GROUP BY ALL"""
    return next(map(RaceRound._make, connection.execute(query).fetchall()), None)


def tasks_of(connection: Connection, test_id: int) -> pl.DataFrame:
    """Each task with the reply to it that stands. `imported` if a file also gave its pair a value."""
    query = f"""
        WITH drawn AS (SELECT * FROM ({HANDED_OUT}) JOIN test_draws USING (plan_id) WHERE test_id = ?),
        answers AS (
            SELECT task_id, value, value_text, wording FROM observations
            SEMI JOIN (FROM drawn WHERE state = 'answered') USING (task_id)
            QUALIFY row_number() OVER (PARTITION BY task_id ORDER BY time DESC) = 1)
        SELECT task_id, plan_id, round, state, user_num, item_num, probability, candidate_probability, load,
            value, value_text, wording, EXISTS (
                FROM observations o
                WHERE o.user_num = first_num AND o.item_num = second_num AND NOT {COLLECTED}
            ) AS imported
        FROM drawn LEFT JOIN answers USING (task_id) ORDER BY plan_id, task_id"""
    return frame(connection, query, test_id)


def tested_pairs(connection: Connection) -> pl.DataFrame:
    """The pairs of every test that has been handed out, which are no training data."""
    return frame(connection, f"SELECT DISTINCT first_num, second_num FROM ({HANDED_OUT})")


def class_values(connection: Connection) -> pl.DataFrame:
    """The pairs whose standing value is a word."""
    query = f"""
        SELECT user_num, item_num, value_text FROM observations
        WHERE EXISTS (FROM observations WHERE value_text IS NOT NULL)
        QUALIFY row_number() OVER (PARTITION BY user_num, item_num ORDER BY {LATEST_FIRST}) = 1
            AND value_text IS NOT NULL"""
    return frame(connection, query)


def latest_rank(connection: Connection) -> int | None:
    query = """
        SELECT arg_max(min_per_user, plan_id) FROM plans
        WHERE min_per_user = min_per_item AND min_per_user > 0"""
    return scalar(connection, query)


def _packed(cells: StoredFrame) -> bytes:
    order = np.argsort(cells.keys, kind="stable")
    keys = cells.keys[order]
    arrays: dict[str, Any] = {
        "steps": np.diff(keys, prepend=0),
        "chances": cells.chances[order],
        "listed": np.array([np.isin(keys, own) for own in cells.lists], bool),
    }
    arrays.update(cells.depths.items())
    if cells.drawn is not None:
        arrays["drawn"] = cells.drawn[order]
    np.savez_compressed(content := io.BytesIO(), **arrays)
    return content.getvalue()


def _unpacked(content: bytes) -> StoredFrame:
    with np.load(io.BytesIO(content)) as arrays:
        keys, depths = np.cumsum(arrays["steps"]), {side: arrays[side] for side in SIDES if side in arrays}
        return StoredFrame(
            keys,
            arrays["chances"],
            [keys[listed] for listed in arrays["listed"]],
            depths,
            arrays.get("drawn"),
        )
