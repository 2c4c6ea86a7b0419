"""Logging the replies of one collection, and taking them out again."""

from collections.abc import Iterable, Sequence

import polars as pl

from curator.errors import InputError
from curator.store.database import Connection, bump_revision, frame, scalar
from curator.store.derivation import TASK_PAIRS, WITHDRAWN_TASKS, as_frame, derive, name_tasks
from curator.store.rounds import reopen_tasks
from curator.store.standing import GivenReply

_IDS = """
    JOIN entities users ON users.side = user_side AND users.num = user_num
    JOIN entities items ON items.side = item_side AND items.num = item_num"""


def named_tasks(connection: Connection, keys: Iterable[str]) -> pl.DataFrame:
    """The tasks with these ids in lower case. `sent` lists the wordings and times of their sending."""
    name_tasks(connection, keys)
    query = f"""
        WITH found AS (SELECT * FROM ({TASK_PAIRS}) WHERE lower(task_id) IN (SELECT task_id FROM named)),
        worded AS (
            SELECT task_id, list({{wording: wording, time: noted_at}} ORDER BY noted_at) AS sent
            FROM task_log SEMI JOIN found USING (task_id) WHERE fact = 'sent' GROUP BY ALL)
        SELECT lower(task_id) AS key, task_id, users.id AS user, items.id AS item, sent,
            task_id IN ({WITHDRAWN_TASKS}) AS is_withdrawn
        FROM found LEFT JOIN worded USING (task_id) {_IDS}"""
    return frame(connection, query)


def next_collection(connection: Connection) -> int:
    return scalar(connection, "SELECT coalesce(max(source_id), 0) + 1 FROM sources")


def record_replies(
    connection: Connection, name: str, replies: Sequence[GivenReply], extend: bool = False
) -> int | None:
    """Log the replies as a collection, and return its number. `extend` adds to the latest of this name.

    Every reply comes in here, so this is where those to withdrawn or unknown tasks are turned away.
    """
    name, source_id = name.encode(errors="replace").decode(), next_collection(connection)
    query = "SELECT count(*) FROM sources WHERE source_id = ? AND kind = 'answers' AND name = ?"
    is_extended = extend and scalar(connection, query, source_id - 1, name)
    source_id -= bool(is_extended)
    connection.register("arriving", as_frame(replies).drop("number", "source_id").with_row_index("place", 1))
    query = f"""
        INSERT INTO reply_log BY NAME
        SELECT * EXCLUDE (place), place + (SELECT coalesce(max(number), 0) FROM reply_log) AS number,
            ? AS source_id
        FROM arriving SEMI JOIN tasks USING (task_id) ANTI JOIN ({WITHDRAWN_TASKS}) USING (task_id)"""
    if not scalar(connection, query, source_id):
        return None
    if not is_extended:
        query = "INSERT INTO sources (source_id, kind, name, added_at) VALUES (?, 'answers', ?, ?)"
        connection.execute(query, [source_id, name, replies[0].received_at])
    derive(connection, {reply.task_id for reply in replies}, replied=True)
    return source_id


def list_collections(connection: Connection) -> pl.DataFrame:
    query = """
        SELECT source_id AS collection, name AS files, added_at,
            count(*) FILTER (outcome IN ('answered', 'corrected')) AS answered,
            count(*) FILTER (outcome = 'declined') AS declined,
            count(*) FILTER (outcome = 'cleared') AS cleared
        FROM sources LEFT JOIN replies USING (source_id) WHERE kind = 'answers'
        GROUP BY ALL ORDER BY collection"""
    return frame(connection, query)


def collected_replies(connection: Connection, source_id: int | None) -> tuple[int, pl.DataFrame]:
    """A collection's number, by default the latest, and what it changed."""
    known = list_collections(connection)["collection"].to_list()
    if not known:
        raise InputError("There is no collection to undo.", "Nothing was changed.")
    if source_id is not None and source_id not in known:
        raise InputError(f"There is no collection {source_id}.", "`curator status` lists them.")
    source_id = known[-1] if source_id is None else source_id
    query = f"""
        SELECT task_id, users.id AS user, items.id AS item, outcome,
            (SELECT arg_max_null(coalesce(value_text, regexp_replace(value::VARCHAR, '\\.0$', '')), number)
                FROM reply_log log WHERE log.source_id = $1 AND log.task_id = replies.task_id) AS value
        FROM replies JOIN ({TASK_PAIRS}) USING (task_id) {_IDS} WHERE source_id = $1 ORDER BY task_id"""
    return source_id, frame(connection, query, source_id)


def remove_collection(connection: Connection, source_id: int) -> None:
    """Leave the project as if this collection had never come, keeping all that came after it."""
    query = "DELETE FROM reply_log WHERE source_id = ? RETURNING task_id"
    task_ids = frame(connection, query, source_id)["task_id"]
    connection.execute("DELETE FROM sources WHERE source_id = ?", [source_id])
    reopen_tasks(connection, task_ids)
    bump_revision(connection)
