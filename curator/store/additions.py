"""The record of what `import` and `attributes` added, and taking one addition out again."""

from collections.abc import Sequence

import polars as pl

from curator.compute.graph.sample import Ints
from curator.store.database import Connection, bump_revision, frame, now, scalar
from curator.store.entities import incoming
from curator.store.rounds import reopen_tasks

_SOURCES = "SELECT unnest(source_ids) FROM additions WHERE addition_id = $1"


def next_addition(connection: Connection) -> int:
    return scalar(connection, "SELECT coalesce(max(addition_id), 0) + 1 FROM additions")


def record_addition(
    connection: Connection, command: str, files: str, source_ids: Sequence[int], nouns_before: Sequence[str]
) -> None:
    """Call it last: the rows that it stands for carry the number that `next_addition` gave."""
    query = """
        INSERT INTO additions SELECT $1, $2, $3, $4, $5, nullif($6::VARCHAR[], [user_noun, item_noun])
        FROM project"""
    files = files.encode(errors="replace").decode()  # A file's name need not be valid text.
    row = [next_addition(connection), command, files, now(), list(source_ids), list(nouns_before)]
    connection.execute(query, row)


def forget_unrecorded(connection: Connection) -> None:
    """Drop the notes of an addition that turned out to change nothing."""
    _forget(connection, next_addition(connection))


def mention(connection: Connection, side: str, nums: Ints) -> None:
    if len(nums):
        with incoming(connection, pl.DataFrame({"num": nums})):
            query = "INSERT INTO mentions SELECT ?, ?, num FROM incoming"
            connection.execute(query, [next_addition(connection), side])


def note_description(
    connection: Connection, side: str, nums: Ints, name: str | None, values: pl.Series
) -> None:
    with incoming(connection, pl.DataFrame({"num": nums, "value": values})):
        query = "INSERT INTO descriptions SELECT ?, ?, num, ?, value FROM incoming"
        connection.execute(query, [next_addition(connection), side, name])


def list_additions(connection: Connection) -> pl.DataFrame:
    query = """
        WITH stored AS (SELECT source_id, count(*) AS size FROM observations GROUP BY ALL)
        SELECT addition_id AS number, command, files, added_at, coalesce(
            (SELECT sum(size) FROM stored WHERE list_contains(source_ids, source_id)),
            (SELECT count(*) FROM mentions WHERE mentions.addition_id = additions.addition_id)
        )::BIGINT AS rows
        FROM additions ORDER BY number"""
    return frame(connection, query)


def described_names(connection: Connection, number: int) -> list[str]:
    query = (
        "SELECT coalesce(name, 'titles') FROM descriptions WHERE addition_id = ? GROUP BY ALL ORDER BY ALL"
    )
    return [name for (name,) in connection.execute(query, [number]).fetchall()]


def remove_addition(connection: Connection, number: int) -> tuple[int, int]:
    """Leave the data as if it had never come, keeping what came after. Count the tasks (opened, closed)."""
    _note_orphans(connection, number)
    _restore_descriptions(connection, number)
    _restore_nouns(connection, number)
    if scalar(connection, f"DELETE FROM observations WHERE source_id IN ({_SOURCES})", number):
        connection.execute("DELETE FROM graph_cache")
    connection.execute(f"DELETE FROM sources WHERE source_id IN ({_SOURCES})", [number])
    _forget(connection, number)
    tasks = reopen_tasks(connection, None)
    # Tasks keep the kind of graph alive, because it says which entities their numbers mean.
    connection.execute("""
        UPDATE project SET graph = NULL, user_noun = 'users', item_noun = 'items'
        WHERE NOT EXISTS (FROM entities WHERE NOT pending) AND NOT EXISTS (FROM tasks)""")
    bump_revision(connection)
    return tasks


def _forget(connection: Connection, number: int) -> None:
    for table in ("additions", "mentions", "descriptions"):
        connection.execute(f"DELETE FROM {table} WHERE addition_id = ?", [number])


def _note_orphans(connection: Connection, number: int) -> None:
    """A recruit who has been sent tasks is in the domain in their own right."""

    def named(by: str) -> str:
        observed = f"""
            FROM observations, project
            WHERE source_id IN (SELECT unnest(source_ids) FROM additions WHERE addition_id {by} $1)"""
        return f"""
            SELECT side, num FROM mentions WHERE addition_id {by} $1
            UNION SELECT if(graph = 'bipartite', 'users', 'nodes'), user_num {observed}
            UNION SELECT if(graph = 'bipartite', 'items', 'nodes'), item_num {observed}"""

    query = f"""
        INSERT INTO orphans ({named("=")}) EXCEPT ({named("<>")})
        EXCEPT SELECT side, num FROM entities WHERE side = 'users' AND id LIKE 'recruit-%'
            AND num IN (SELECT user_num FROM tasks WHERE round IS NOT NULL)"""
    connection.execute(query, [number])


def _restore_descriptions(connection: Connection, number: int) -> None:
    query = """
        CREATE OR REPLACE TEMP TABLE restored AS
        SELECT undone.side, undone.num, undone.name, count(other.addition_id) > 0 AS stays,
            first(other.value ORDER BY other.addition_id DESC, other.place DESC) AS value
        FROM descriptions undone LEFT JOIN (
            SELECT *, rowid AS place FROM descriptions WHERE addition_id <> $1) other
            ON other.side = undone.side AND other.num = undone.num
                AND other.name IS NOT DISTINCT FROM undone.name
        WHERE undone.addition_id = $1 GROUP BY ALL"""
    connection.execute(query, [number])
    same = "attributes.side = r.side AND attributes.num = r.num AND attributes.name = r.name"
    connection.execute(f"DELETE FROM attributes USING restored r WHERE {same} AND NOT stays")
    connection.execute(f"UPDATE attributes SET value = r.value FROM restored r WHERE {same}")
    connection.execute("""
        UPDATE entities SET label = r.value FROM restored r
        WHERE entities.side = r.side AND entities.num = r.num AND r.name IS NULL""")


def _restore_nouns(connection: Connection, number: int) -> None:
    query = """
        UPDATE project SET user_noun = nouns_before[1], item_noun = nouns_before[2] FROM additions
        WHERE addition_id = $1
            AND addition_id = (SELECT max(addition_id) FROM additions WHERE nouns_before IS NOT NULL)"""
    connection.execute(query, [number])
