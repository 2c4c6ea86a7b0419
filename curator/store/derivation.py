"""The one derivation: from the logs of what happened to tasks' states, rounds and collected observations.

Nothing else writes those. Whatever adds or removes a fact ends its transaction with `derive`.
It runs inside migrations too, and so needs nothing of database.py.
"""

from collections.abc import Iterable, Mapping

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from curator.planning.options import objectives_that
from curator.store.standing import Account, GivenReply
from curator.store.wordings import StoredWording, stored_wordings

# Each task with its pair as `observations` stores it, and the sides that its two ends are stored under.
TASK_PAIRS = """
    SELECT tasks.*,
        if(graph = 'undirected', least(user_num, item_num), user_num) AS first_num,
        if(graph = 'undirected', greatest(user_num, item_num), item_num) AS second_num,
        if(graph = 'bipartite', 'users', 'nodes') AS user_side,
        if(graph = 'bipartite', 'items', 'nodes') AS item_side
    FROM tasks, project"""
WITHDRAWN_TASKS = """
    SELECT task_id FROM tasks SEMI JOIN withdrawals USING (user_num)
    UNION SELECT task_id FROM task_log WHERE fact = 'withdrawn'"""
COLLECTED = "source_id IN (SELECT source_id FROM sources WHERE kind = 'answers')"
# An entity that only undone files named keeps its number, so that a late answer still finds it.
IS_ORPHAN = "EXISTS (FROM orphans WHERE orphans.side = entities.side AND orphans.num = entities.num)"
LOG_COLUMNS = {
    "task_id": pl.String,
    "kind": pl.String,
    "value": pl.Float64,
    "value_text": pl.String,
    "predicate": pl.String,
    "given_at": pl.Datetime,
    "revision": pl.Int64,
    "file": pl.String,
    "line": pl.Int64,
    "wording": pl.String,
    "spelling": pl.String,
    "saved_at": pl.Datetime,
    "keep": pl.String,
    "number": pl.Int64,
    "source_id": pl.Int32,
    "received_at": pl.Datetime,
}

_PAIR = "first_num, second_num"
_TIMED_FACTS = ("sent", "expired", "replaced", "needless")
_NOW = "make_timestamp(epoch_us(now()))"
# A value that someone chose to give is no answer to a random test, so imports mean nothing to its tasks.
_IS_DRAWN = f"plan_id IN (SELECT plan_id FROM plans WHERE objective IN {objectives_that('is_random')})"

# The first line that holds gives a task its state.
_STATE = """
    CASE
        WHEN outcome IN ('answered', 'corrected') AND said_to = task_id THEN 'answered'
        WHEN outcome = 'declined' AND said_to = task_id THEN 'declined'
        WHEN imported_at IS NOT NULL AND outcome IS NULL AND task_id = last_sent THEN 'answered'
        WHEN replaced_at IS NOT NULL AND sent_at IS NULL THEN 'replaced'
        WHEN needless_at IS NOT NULL THEN 'retired'
        WHEN is_withdrawn THEN if(sent_at IS NULL, 'retired', 'declined')
        WHEN expired_at IS NOT NULL THEN 'expired'
        WHEN outcome IS NOT NULL OR has_lost_an_end THEN 'retired'
        WHEN NOT is_drawn AND (imported_at IS NOT NULL OR task_id <> first_still_out) THEN 'retired'
        WHEN sent_at IS NOT NULL THEN 'sent'
        WHEN plan_id < (SELECT max(plan_id) FROM plans) THEN 'replaced'
        ELSE 'planned'
    END"""


def derive(connection: Connection, task_ids: Iterable[str] | None = None, *, replied: bool = False) -> None:
    """For these tasks and the others on their pairs, or for all. `replied` if their replies changed."""
    if not _count(connection, "SELECT count(*) FROM tasks"):
        _admit_orphans(connection)
        return
    _set_scope(connection, task_ids)
    changes = _derive_replies(connection) if replied else 0
    changes += _admit_orphans(connection)
    _derive_states(connection)
    changes += _tag_imports(connection) + _admit_recruits(connection)
    if changes:
        connection.execute("UPDATE project SET revision = revision + 1")


def accounts(
    connection: Connection, task_ids: Iterable[str], without: int | None = None
) -> dict[str, Account]:
    """Each task's account, which the tasks of a pair share. `without` leaves out one collection."""
    _set_scope(connection, task_ids)
    by_pair = _accounts(connection, without)
    tasks = connection.execute(f"SELECT task_id, {_PAIR} FROM scope").fetchall()
    return {task_id: by_pair.setdefault((first, second), Account()) for task_id, first, second in tasks}


def as_replies(rows: Iterable[tuple], wordings: Mapping[str, StoredWording]) -> Iterable[GivenReply]:
    """From rows with the `LOG_COLUMNS`."""
    for task_id, kind, number, text, *rest in rows:
        reply = GivenReply(task_id, kind, text if number is None else number, *rest)
        yield reply._replace(meaning=wordings[reply.wording].meaning) if reply.wording else reply


def as_frame(replies: Iterable[GivenReply]) -> pl.DataFrame:
    rows = [
        (task_id, kind, *((None, value) if isinstance(value, str) else (value, None)), *rest)
        for task_id, kind, value, *rest, _ in replies
    ]
    return pl.DataFrame(rows, LOG_COLUMNS, orient="row")


def said_on_pairs(connection: Connection) -> pl.DataFrame:
    """Each pair's account as a list of rows, for a server, which reads one only when its person comes."""
    _set_scope(connection, None)
    return _said(connection).group_by("first_num", "second_num").agg(said=pl.struct(*LOG_COLUMNS))


def _said(connection: Connection) -> pl.DataFrame:
    """The pair and the `LOG_COLUMNS` of every reply, and of every value that an import gave beside them."""
    query = f"""
        SELECT {_PAIR}, {", ".join(LOG_COLUMNS)} FROM (
            SELECT reply_log.*, {_PAIR} FROM reply_log JOIN scope USING (task_id)
            UNION ALL BY NAME
            SELECT {_PAIR}, '' AS task_id, 'answer' AS kind, value, value_text, predicate, time AS given_at,
                position AS number, source_id, coalesce(time, '0001-01-01') AS received_at
            FROM imported ANTI JOIN (FROM scope WHERE is_drawn) USING ({_PAIR})
            WHERE value IS NOT NULL OR value_text IS NOT NULL)
        ORDER BY source_id, number"""
    return connection.sql(query).pl()


def name_tasks(connection: Connection, task_ids: Iterable[str]) -> None:
    """Let the next queries read these ids as the table `named`."""
    ids = task_ids if isinstance(task_ids, pl.Series) else list(task_ids)
    connection.register("named", pl.DataFrame({"task_id": pl.Series(ids, dtype=pl.String)}).to_arrow())


def _set_scope(connection: Connection, task_ids: Iterable[str] | None) -> None:
    """Make the tables `scope`, of tasks, and `imported`, of what imports gave to their pairs."""
    tasks = f"({TASK_PAIRS})"
    if task_ids is not None:
        name_tasks(connection, task_ids)
        tasks += f" SEMI JOIN (FROM {tasks} SEMI JOIN named USING (task_id)) USING ({_PAIR})"
    elif not _count(connection, "SELECT count(*) FROM duckdb_tables() WHERE table_name = 'observations'"):
        # They lie on Spark, where a plan can replace another, but no import can follow one.
        connection.execute("CREATE TEMP TABLE observations (user_num INT, item_num INT, source_id INT)")
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE scope AS
        SELECT * EXCLUDE (cost, chance, reason), {_IS_DRAWN} AS is_drawn FROM {tasks};
        CREATE OR REPLACE TEMP TABLE imported AS
        SELECT o.* EXCLUDE (user_num, item_num), o.user_num AS first_num, o.item_num AS second_num, added_at
        FROM observations o JOIN sources USING (source_id)
        SEMI JOIN scope ON o.user_num = first_num AND o.item_num = second_num WHERE kind <> 'answers'""")


def _accounts(connection: Connection, without: int | None = None) -> dict[tuple[int, int], Account]:
    said = _said(connection).filter(pl.col("source_id").ne_missing(without))
    found: dict[tuple[int, int], Account] = {}
    replies = as_replies(said.select(*LOG_COLUMNS).iter_rows(), stored_wordings(connection))
    for pair, reply in zip(said.select("first_num", "second_num").iter_rows(), replies, strict=True):
        found.setdefault(pair, Account()).add(reply)
    return found


def _derive_replies(connection: Connection) -> int:
    """Write `replies` and the collected observations, and count the observations that came or went."""
    found = _accounts(connection).values()
    outcomes = [
        (reply.source_id, reply.task_id, outcome, reply.received_at)
        for account in found
        for reply, outcome in account.outcomes()
    ]
    columns = {"source_id": pl.Int32, "task_id": pl.String, "outcome": pl.String, "received_at": pl.Datetime}
    connection.register("outcomes", pl.DataFrame(outcomes, columns, orient="row").to_arrow())
    connection.register(
        "observed", as_frame(one for account in found for one in account.observations()).to_arrow()
    )
    connection.execute("""
        DELETE FROM replies WHERE task_id IN (SELECT task_id FROM scope);
        INSERT INTO replies FROM outcomes""")
    gone = """
        DELETE FROM observations WHERE task_id IS NOT NULL AND task_id IN (SELECT task_id FROM scope)
            AND source_id NOT IN (SELECT source_id FROM sources WHERE kind <> 'answers')"""
    come = """
        INSERT INTO observations BY NAME
        SELECT first_num AS user_num, second_num AS item_num, value, value_text, predicate, given_at AS time,
            source_id, coalesce(line, number) AS position, task_id, wording
        FROM observed JOIN scope USING (task_id)"""
    return _count(connection, gone) + _count(connection, come)


def _derive_states(connection: Connection) -> None:
    times = (f"min(noted_at) FILTER (fact = '{fact}') AS {fact}_at" for fact in _TIMED_FACTS)
    connection.execute(f"""
        CREATE OR REPLACE TEMP TABLE derived AS
        WITH noted AS (
            SELECT task_id, {", ".join(times)} FROM task_log SEMI JOIN scope USING (task_id) GROUP BY ALL),
        gone AS (
            SELECT side, num FROM exclusions
            UNION SELECT side, num FROM entities WHERE pending AND {IS_ORPHAN}),
        known AS (
            SELECT scope.* EXCLUDE (sent_at), noted.* EXCLUDE (task_id),
                task_id IN ({WITHDRAWN_TASKS}) AS is_withdrawn,
                EXISTS (FROM gone WHERE side = user_side AND num = user_num)
                    OR EXISTS (FROM gone WHERE side = item_side AND num = item_num) AS has_lost_an_end
            FROM scope LEFT JOIN noted USING (task_id)),
        asked AS (
            SELECT {_PAIR}, arg_max(task_id, (sent_at, task_id)) FILTER (NOT is_drawn) AS last_sent,
                arg_min(task_id, (sent_at, task_id)) FILTER (expired_at IS NULL AND NOT is_withdrawn)
                    AS first_still_out
            FROM known WHERE sent_at IS NOT NULL AND needless_at IS NULL GROUP BY ALL),
        said AS (
            SELECT {_PAIR}, task_id AS said_to, outcome, received_at FROM replies JOIN scope USING (task_id)
            QUALIFY source_id = max(source_id) OVER (PARTITION BY {_PAIR}) AND outcome <> 'cleared'),
        brought AS (SELECT {_PAIR}, min(added_at) AS imported_at FROM imported GROUP BY ALL),
        stated AS (
            SELECT *, {_STATE} AS new_state
            FROM known LEFT JOIN asked USING ({_PAIR}) LEFT JOIN said USING ({_PAIR})
            LEFT JOIN brought USING ({_PAIR}))
        SELECT task_id, plan_id, new_state AS state, sent_at,
            sent_at IS NOT NULL OR new_state IN ('answered', 'declined') AS is_out,
            if(new_state IN ('planned', 'sent'), NULL, coalesce(
                CASE new_state WHEN 'expired' THEN expired_at WHEN 'replaced' THEN replaced_at
                    WHEN 'retired' THEN needless_at WHEN 'answered' THEN coalesce(received_at, imported_at)
                    ELSE if(said_to = task_id, received_at, NULL) END,
                if(new_state = state, closed_at, NULL), {_NOW})) AS closed_at
        FROM stated;

        INSERT INTO rounds
        SELECT (SELECT coalesce(max(round), 0) FROM rounds) + row_number() OVER (ORDER BY plan_id), plan_id,
            coalesce(min(sent_at), {_NOW})
        FROM derived ANTI JOIN rounds USING (plan_id) WHERE is_out GROUP BY plan_id;

        UPDATE tasks
        SET state = new.state, round = new.round, sent_at = new.sent_at, closed_at = new.closed_at
        FROM (SELECT derived.*, if(is_out, round, NULL) AS round
            FROM derived LEFT JOIN rounds USING (plan_id)) new
        WHERE tasks.task_id = new.task_id AND (tasks.state, tasks.round, tasks.sent_at, tasks.closed_at)
            IS DISTINCT FROM (new.state, new.round, new.sent_at, new.closed_at);

        DELETE FROM rounds WHERE round NOT IN (SELECT round FROM tasks WHERE round IS NOT NULL)""")


def _tag_imports(connection: Connection) -> int:
    """An imported value on a pair that was asked for is a solicited answer, and carries its task's id."""
    if not _count(connection, "SELECT count(*) FROM imported"):
        return 0
    query = f"""
        UPDATE observations SET task_id = answered FROM (
            SELECT {_PAIR}, max(task_id) FILTER (derived.state = 'answered' AND NOT is_drawn) AS answered
            FROM scope JOIN derived USING (task_id) SEMI JOIN imported USING ({_PAIR}) GROUP BY ALL)
        WHERE user_num = first_num AND item_num = second_num AND task_id IS DISTINCT FROM answered
            AND NOT {COLLECTED}"""
    return _count(connection, query)


def _admit_orphans(connection: Connection) -> int:
    """An orphan is in the domain just while a collected answer involves it."""
    if not _count(connection, "SELECT count(*) FROM orphans"):
        return 0
    answers = f"FROM observations, project WHERE task_id IS NOT NULL AND {COLLECTED}"
    query = f"""
        WITH answered(side, num) AS (
            SELECT if(graph = 'bipartite', 'users', 'nodes'), user_num {answers}
            UNION SELECT if(graph = 'bipartite', 'items', 'nodes'), item_num {answers})
        UPDATE entities SET pending = NOT pending WHERE {IS_ORPHAN} AND pending = EXISTS (
            FROM answered WHERE answered.side = entities.side AND answered.num = entities.num)"""
    return _count(connection, query)


def _admit_recruits(connection: Connection) -> int:
    """A recruit is in the domain while a task of theirs is in a round, or a file or a link names them."""
    recruits = (
        f"side = 'users' AND id LIKE 'recruit-%' AND NOT {IS_ORPHAN} AND num IN (SELECT user_num FROM scope)"
    )
    if not _count(connection, f"SELECT count(*) FROM entities WHERE {recruits}"):
        return 0
    query = f"""
        UPDATE entities SET pending = NOT pending WHERE {recruits} AND pending = num IN (
            SELECT user_num FROM tasks WHERE round IS NOT NULL
            UNION SELECT user_num FROM links WHERE is_walk_in
            UNION SELECT num FROM mentions WHERE side = 'users' UNION SELECT user_num FROM observations)"""
    return _count(connection, query)


def _count(connection: Connection, query: str) -> int:
    return connection.execute(query).fetchall()[0][0]
