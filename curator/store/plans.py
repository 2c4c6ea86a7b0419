"""Plans and their tasks."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Side
from curator.errors import InputError, StoreError
from curator.notices import notice
from curator.store.database import Connection, Database, frame, now, scalar
from curator.store.derivation import IS_ORPHAN, TASK_PAIRS, derive
from curator.store.entities import count_entities, incoming
from curator.store.rounds import note_tasks
from curator.store.served import only_served_since
from curator.store.snapshot import Snapshot, stored_side
from curator.text import count, quoted

_TASKS_PER_INSERT = 4_000_000
_SENT = "FROM tasks WHERE state IN ('sent', 'answered', 'declined', 'expired')"
_WITH_IDS = f"""
    ({TASK_PAIRS})
    JOIN entities users ON users.side = user_side AND users.num = user_num
    JOIN entities items ON items.side = item_side AND items.num = item_num"""
Extra = Callable[[Connection, int], object]  # more to do in a plan's transaction, given its number
_LIVE = "FROM plans WHERE (result ->> 'live') = 'true' AND min_per_user = ? AND min_per_item = ?"


@dataclass(frozen=True, eq=False)
class NewPlan:
    """`tasks` has `user` and `item` rows, `cost`, `chance` and `reason`. Extra user rows are recruits."""

    objective: str
    minimums: Minimums
    request: dict[str, Any]
    result: dict[str, Any]
    tasks: pl.DataFrame
    promised: dict[Side, Ints]
    tag: str
    also: Extra | None = None


@dataclass(frozen=True)
class StoredPlan:
    plan_id: int
    revision: int
    request: dict[str, Any]
    result: dict[str, Any]


def save_plan(snapshot: Snapshot, plan: NewPlan, sent_before: int) -> int:
    """Replace every unsent task. `sent_before` counts the `sent_tasks` that the planning saw.

    A server's answers never stop coming, so they alone do not spoil a plan.
    """
    with snapshot.database.writing() as connection:
        is_served = only_served_since(connection, snapshot.revision)
        if not is_served and (
            scalar(connection, "SELECT revision FROM project") != snapshot.revision
            or scalar(connection, f"SELECT count(*) {_SENT}") != sent_before
        ):
            raise StoreError(
                "Another program changed the project during the planning.", "Nothing was stored. Plan again."
            )
        plan_id = scalar(connection, "SELECT coalesce(max(plan_id), 0) + 1 FROM plans")
        texts = json.dumps(plan.request), json.dumps({"plan_id": plan_id, **plan.result})
        minimums = plan.minimums.per_user, plan.minimums.per_item
        connection.execute(
            "INSERT INTO plans VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [plan_id, now(), plan.objective, *minimums, snapshot.revision, *texts],
        )
        replaced = note_tasks(connection, "replaced", "state = 'planned'")
        _add_tasks(connection, snapshot, plan_id, plan)
        if len(replaced) or is_served:  # Otherwise there are only new tasks, and all are planned.
            derive(connection)
        query = "SELECT count(*) FROM tasks WHERE plan_id = ? AND state = 'retired'"
        if is_served and (retired := scalar(connection, query, plan_id)):
            notice(f"Retired {count(retired, 'tasks')} that the server asked for during the planning.")
        for side, rows in plan.promised.items():
            with incoming(connection, pl.DataFrame({"num": snapshot.nums[side][rows]})):
                connection.execute("INSERT INTO promises SELECT ?, ?, num FROM incoming", [plan_id, side])
        if plan.also is not None:
            plan.also(connection, plan_id)
    return plan_id


def _add_tasks(connection: Connection, snapshot: Snapshot, plan_id: int, plan: NewPlan) -> None:
    users, items = plan.tasks["user"].to_numpy(), plan.tasks["item"].to_numpy()
    recruits = _recruits(connection, int(users.max(initial=-1)) + 1 - snapshot.graph.num_users)
    tasks = plan.tasks.with_columns(
        user=np.r_[snapshot.nums["users"], recruits][users], item=snapshot.nums["items"][items]
    )
    query = """
        INSERT INTO tasks (task_id, plan_id, user_num, item_num, state, cost, chance, reason)
        SELECT ? || lpad(number::VARCHAR, ?, '0'), ?, "user", item, 'planned', cost, chance, reason
        FROM incoming"""
    for batch in tasks.with_row_index("number", 1).iter_slices(_TASKS_PER_INSERT):
        with incoming(connection, batch):
            connection.execute(query, [f"T{plan_id}{plan.tag}-", len(str(len(tasks))), plan_id])


def _recruits(connection: Connection, wanted: int) -> Ints:
    """The numbers of so many pending users: those of earlier plans, and then new ones."""
    if wanted <= 0:
        return np.zeros(0, np.int32)
    pending = f"FROM entities WHERE side = 'users' AND pending AND NOT {IS_ORPHAN}"
    query = """
        INSERT INTO entities (side, num, id, pending)
        SELECT 'users', $1 + row_number() OVER (ORDER BY n) - 1, 'recruit-' || n, true
        FROM range(1, $1 + $2 + 1) t(n)
        WHERE 'recruit-' || n NOT IN (SELECT id FROM entities WHERE side = 'users') ORDER BY n LIMIT $2"""
    more = max(0, wanted - scalar(connection, f"SELECT count(*) {pending}"))
    connection.execute(query, [count_entities(connection, "users"), more])
    return frame(connection, f"SELECT num {pending} ORDER BY num")["num"].to_numpy()[:wanted]


def load_stored_plan(database: Database, plan_id: int | None) -> StoredPlan:
    """With no number, the latest."""
    query = """
        SELECT plan_id, revision, request, result FROM plans
        WHERE plan_id = coalesce(?::HUGEINT, plan_id) ORDER BY plan_id DESC LIMIT 1"""
    with database.reading() as connection:
        found = connection.execute(query, [plan_id]).fetchall()
    if not found:
        which = "no plan yet" if plan_id is None else f"no plan {plan_id}"
        raise InputError(f"The project has {which}.", "Make one with `curator plan`.")
    number, revision, request, result = found[0]
    return StoredPlan(number, revision, json.loads(request), json.loads(result))


def latest_options(database: Database, names: Sequence[str]) -> dict[str, Any]:
    """These options or figures of the latest plan, where it has them."""
    query = """
        SELECT json_extract(json_merge_patch(result, request), ?::VARCHAR[])
        FROM (FROM plans ORDER BY plan_id DESC LIMIT 1)"""
    with database.reading() as connection:
        found = connection.execute(query, [[f"$.{name}" for name in names]]).fetchall()
    return {name: json.loads(text) for row in found for name, text in zip(names, row[0], strict=True) if text}


def list_plans(database: Database) -> pl.DataFrame:
    query = """
        SELECT plan_id, created_at, objective, min_per_user, min_per_item,
            (result ->> 'tasks')::BIGINT AS tasks, (result ->> 'gain')::BIGINT AS gain,
            (result ->> 'bound')::DOUBLE AS bound, (result ->> 'optimal')::BOOLEAN AS optimal
        FROM plans ORDER BY plan_id"""
    with database.reading() as connection:
        return frame(connection, query)


def plan_tasks(database: Database, plan_id: int) -> pl.DataFrame:
    """A test's tasks also have their `probability`."""
    query = f"""
        SELECT task_id, users.id AS user, items.id AS item, reason, probability
        FROM {_WITH_IDS} LEFT JOIN test_tasks USING (task_id) WHERE plan_id = ? ORDER BY task_id"""
    with database.reading() as connection:
        tasks = frame(connection, query, plan_id)
    return tasks if tasks["probability"].count() else tasks.drop("probability")


def named_tasks(database: Database, task_ids: Sequence[str]) -> pl.DataFrame:
    query = f"""
        SELECT task_id, users.id AS user, items.id AS item, reason, plan_id, state
        FROM {_WITH_IDS} WHERE task_id IN (SELECT unnest(?::VARCHAR[])) ORDER BY task_id"""
    wanted = [task_id.strip().upper() for task_id in task_ids]
    with database.reading() as connection:
        found = frame(connection, query, wanted)
    if unknown := sorted(set(wanted) - set(found["task_id"])):
        raise InputError(
            f"The project has no task {quoted(unknown[0])}.", "Copy its id from the plan's task list."
        )
    return found


def pairs_of_tasks(database: Database, task_ids: Sequence[str]) -> list[tuple[Any, ...]]:
    return named_tasks(database, task_ids).select("user", "item").rows() if task_ids else []


def sent_tasks(database: Database) -> pl.DataFrame:
    query = f"""
        SELECT plan_id, round, user_num, item_num, state, cost, chance,
            plan_id IN (SELECT plan_id FROM plans WHERE (result ->> 'live') = 'true') AS live
        {_SENT} ORDER BY task_id"""
    with database.reading() as connection:
        return frame(connection, query)


def unsent_plan(database: Database) -> int | None:
    """The plan whose tasks a new one would replace."""
    with database.reading() as connection:
        return scalar(connection, "SELECT max(plan_id) FROM tasks WHERE state = 'planned'")


def unsent_items(database: Database) -> Ints:
    with database.reading() as connection:
        return frame(connection, "SELECT item_num FROM tasks WHERE state = 'planned'")["item_num"].to_numpy()


def marked_rows(snapshot: Snapshot, side: Side, mark: str) -> Ints:
    """Someone who has withdrawn is unavailable, whatever became of their mark."""
    query = """
        SELECT num FROM marks WHERE side = $1 AND mark = $2
        UNION SELECT user_num FROM withdrawals WHERE $1 <> 'items' AND $2 = 'unavailable' ORDER BY num"""
    return _rows(snapshot, side, query, stored_side(snapshot.graph.kind, side), mark)


def promised_nodes(snapshot: Snapshot, plan_id: int | None = None) -> Ints:
    """Those that a plan promised. With no number, the latest round's."""
    query = """
        SELECT num FROM promises
        WHERE side = ? AND plan_id = coalesce(?::INTEGER, (SELECT arg_max(plan_id, round) FROM rounds))"""
    return np.concatenate(
        [snapshot.graph.nodes(side).start + _rows(snapshot, side, query, side, plan_id) for side in SIDES]
    )


def owed_for_withdrawn(database: Database) -> float:
    with database.reading() as connection:
        return scalar(connection, "SELECT coalesce(sum(owed), 0) FROM debts")


def _rows(snapshot: Snapshot, side: Side, query: str, *parameters: object) -> Ints:
    with snapshot.database.reading() as connection:
        rows = snapshot.rows_of_nums(side, frame(connection, query, *parameters)["num"].to_numpy())
    return rows[rows >= 0].astype(np.int64)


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
