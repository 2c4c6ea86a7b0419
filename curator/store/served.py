"""What a server reads from the project, and the bookkeeping of what it writes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import NamedTuple

import polars as pl

from curator.planning.options import objectives_that
from curator.store.database import Connection, frame, now, scalar
from curator.store.derivation import TASK_PAIRS, WITHDRAWN_TASKS, derive, said_on_pairs
from curator.store.entities import incoming
from curator.store.links import USER_SIDE
from curator.store.rounds import note_tasks

COLLECTION_NAME = "curator serve"
_ITEM_SIDE = "(SELECT if(graph IN ('directed', 'undirected'), 'nodes', 'items') FROM project)"
_DRAWN = f"SELECT plan_id FROM plans WHERE objective IN {objectives_that('is_random')}"
# How long a page that still shows a replaced task can have its answer taken.
_REPLACED_STAYS = timedelta(days=30)


class ServingState(NamedTuple):
    organiser_token: str | None
    join_token: str | None
    is_joining_paused: bool
    inbox: str | None
    folded: int
    is_rewrite_due: bool


def serving_state(connection: Connection) -> ServingState:
    return ServingState(
        *connection.execute(f"SELECT {', '.join(ServingState._fields)} FROM serving").fetchall()[0]
    )


def fingerprint(connection: Connection) -> object:
    """It differs after any change that a server must know of."""
    hashed = ("project, serving, campaign", "links", "marks")
    counted = ("tasks", "task_log", "reply_log", "withdrawals", "wordings")  # A removal raises the revision.
    parts = [f"SELECT {place}, sum(hash(*COLUMNS(*))) FROM {name}" for place, name in enumerate(hashed)]
    parts += [f"SELECT {place}, count(*) FROM {name}" for place, name in enumerate(counted, len(hashed))]
    return sorted(connection.execute(" UNION ALL ".join(parts)).fetchall())


def tasks_of_people(connection: Connection) -> pl.DataFrame:
    """Each person's tasks together, in an order that no answer changes.

    A test keeps the order of its draw. Otherwise the items that the fewest answers complete come first.
    """
    query = f"""
        WITH ranked AS (
            SELECT *, count(*) OVER (PARTITION BY plan_id, item_num) AS asked,
                (plan_id, item_num) IN (SELECT (plan_id, num) FROM promises WHERE side = 'items')
                    AS is_promised
            FROM ({TASK_PAIRS}) ANTI JOIN ({WITHDRAWN_TASKS}) USING (task_id)
            WHERE state <> 'replaced' OR coalesce(closed_at > ?, true))
        SELECT users.id AS user, task_id, items.id AS item, first_num, second_num, sent_at, state,
            reason = 'chosen live' AS is_live
        FROM ranked
        JOIN entities users ON users.side = user_side AND users.num = user_num
        JOIN entities items ON items.side = item_side AND items.num = item_num
        ORDER BY user_num, plan_id, if(is_live, sent_at, NULL),
            if(plan_id IN ({_DRAWN}), NULL, (NOT is_promised, asked, item_num)), task_id"""
    tasks, pair = frame(connection, query, now() - _REPLACED_STAYS), ["first_num", "second_num"]
    return tasks.join(said_on_pairs(connection), on=pair, how="left", maintain_order="left")


def item_texts(connection: Connection, attributes: Mapping[str, str], every: bool) -> pl.DataFrame:
    """The `id` and `label` of every item, or of those that have tasks, and an attribute under each key."""
    query = f"""
        SELECT num, id, label FROM entities
        WHERE side = {_ITEM_SIDE} AND (? OR num IN (SELECT item_num FROM tasks))"""
    items = frame(connection, query, every)
    for column, name in attributes.items():
        values = frame(
            connection, f"SELECT num, value FROM attributes WHERE side = {_ITEM_SIDE} AND name = ?", name
        )
        items = items.join(values.rename({"value": column}), on="num", how="left")
    return items


def plans_with_open_tasks(connection: Connection) -> list[tuple[int, bool]]:
    """Each with whether it was told to include unmoderated items."""
    query = """
        SELECT plan_id, coalesce(request ->> 'include_unmoderated', '') = 'true' FROM plans
        WHERE plan_id IN (SELECT plan_id FROM tasks WHERE state IN ('planned', 'sent'))"""
    return connection.execute(query).fetchall()


def unsent_with_links(connection: Connection, replied: Sequence[str]) -> pl.DataFrame:
    """The planned tasks of people who have links, in tests and in the plans of these tasks."""
    query = f"""
        SELECT task_id FROM tasks
        WHERE state = 'planned' AND user_num IN (SELECT user_num FROM links WHERE token IS NOT NULL)
            AND plan_id IN (
                SELECT plan_id FROM tasks WHERE task_id IN (SELECT unnest(?::VARCHAR[]))
                UNION {_DRAWN})"""
    return frame(connection, query, replied)


def add_live_tasks(
    connection: Connection, rows: Sequence[tuple[str, int, str, str, datetime, float | None]], wording: str
) -> None:
    columns = ["task_id", "plan_id", "user", "item", "sent_at", "cost"]
    tasks = pl.DataFrame(rows, columns, schema_overrides={"cost": pl.Float64}, orient="row")
    with incoming(connection, tasks):
        query = """
            INSERT INTO task_log SELECT task_id, 'sent', sent_at, ?
            FROM incoming ANTI JOIN tasks USING (task_id)"""
        connection.execute(query, [wording])
        connection.execute(f"""
            INSERT INTO tasks (task_id, plan_id, user_num, item_num, state, reason, cost)
            SELECT task_id, plan_id, users.num, items.num, 'planned', 'chosen live', cost
            FROM incoming ANTI JOIN tasks USING (task_id)
            JOIN entities users ON users.side = {USER_SIDE} AND users.id = incoming."user"
            JOIN entities items ON items.side = {_ITEM_SIDE} AND items.id = incoming.item""")
    derive(connection, tasks["task_id"])


def expire_live_tasks(connection: Connection, task_ids: Sequence[str]) -> None:
    lapsed = "state = 'sent' AND task_id IN (SELECT unnest(?::VARCHAR[]))"
    derive(connection, note_tasks(connection, "expired", lapsed, task_ids))


def served_replies(connection: Connection, source_id: int) -> pl.DataFrame:
    """If a server made this collection, each task's last word in it, as a file of replies has it."""
    query = r"""
        SELECT task_id, kind AS action,
            coalesce(value_text, regexp_replace(value::VARCHAR, '\.0$', '')) AS value,
            predicate, strftime(given_at, '%Y-%m-%dT%H:%M:%S.%fZ') AS answered_at, wording
        FROM reply_log SEMI JOIN (FROM sources WHERE source_id = ? AND name = ?) USING (source_id)
        QUALIFY number = max(number) OVER (PARTITION BY task_id) ORDER BY task_id"""
    return frame(connection, query, source_id, COLLECTION_NAME)


def attribute_spellings(connection: Connection, name: str) -> tuple[str, list[str]]:
    """The people's attribute of this name in any letter case, and its values, the commonest first."""
    query = f"""
        SELECT name, value FROM attributes WHERE side = {USER_SIDE} AND lower(name) = lower($1)
        GROUP BY name, value ORDER BY name <> $1, count(*) DESC, value"""
    rows = connection.execute(query, [name]).fetchall()
    name = rows[0][0] if rows else name
    return name, [value for stored, value in rows if stored == name and value]


def pause_joining(connection: Connection, paused: bool) -> None:
    connection.execute("UPDATE serving SET is_joining_paused = ?", [paused])


@contextmanager
def folding(connection: Connection, inbox: str, through: int) -> Iterator[None]:
    """Note, in the same transaction as the changes, that they came from the inbox up to this event."""
    connection.execute("""
        UPDATE serving SET served_from = revision FROM project WHERE served_to IS DISTINCT FROM revision""")
    yield
    query = "UPDATE serving SET served_to = revision, inbox = ?, folded = ? FROM project"
    connection.execute(query, [inbox, through])


def only_served_since(connection: Connection, revision: int) -> bool:
    """Whether a server has written to the project, and made every change to the data after this revision."""
    query = "SELECT coalesce(served_from <= ? AND served_to = revision, false) FROM serving, project"
    return scalar(connection, query, revision)
