"""Which tasks are put to people: the open ones of every plan, less those that `export` would hold back."""

from collections.abc import Sequence

import polars as pl

from curator.store import rounds
from curator.store.database import Connection
from curator.store.served import plans_with_open_tasks, unsent_with_links


def asked_tasks(connection: Connection) -> pl.DataFrame:
    """Each one's `task_id` and `user`."""
    parts = [pl.DataFrame(schema={"task_id": pl.String, "user": pl.String})]
    for plan_id, include_unmoderated in plans_with_open_tasks(connection):
        tasks = rounds.open_tasks(connection, plan_id)
        is_moderated = ~pl.col("rejected") & (~pl.col("unmoderated") | include_unmoderated)
        parts.append(tasks.filter(is_moderated, ~pl.col("unavailable")).select("task_id", "user"))
    return pl.concat(parts)


def due_to_be_sent(connection: Connection, replied: Sequence[str] = ()) -> pl.DataFrame:
    """A plan is out once it has a reply, and until then another can replace it. A test is out at once."""
    unsent = unsent_with_links(connection, replied)
    return unsent if unsent.is_empty() else unsent.join(asked_tasks(connection), on="task_id", how="semi")


def send_plans(connection: Connection, replied: Sequence[str], wording: str) -> None:
    if not (due := due_to_be_sent(connection, replied)).is_empty():
        rounds.mark_sent(connection, due["task_id"], wording)
