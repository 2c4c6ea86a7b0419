"""What the curator does with tasks: sending them, which makes a round, and expiring and retiring them."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import polars as pl

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SampleGraph
from curator.errors import InputError, StoreError
from curator.planning.options import OBJECTIVES, Listing, objectives_that
from curator.store.database import Connection, frame, now, scalar
from curator.store.derivation import TASK_PAIRS, derive, name_tasks
from curator.store.graph_cache import graph_of_query

_OPEN = "state IN ('planned', 'sent')"
_NOTED_NEEDLESS = "task_id IN (SELECT task_id FROM task_log WHERE fact = 'needless')"
# Only tasks that were planned to bring one of their ends into the core. The other objectives, a quota
# of answers from each group, and a pin all ask for more than that.
_FOR_THE_CORE = f"""
    SELECT task_id, user_num, item_num, min_per_user, min_per_item FROM tasks JOIN plans USING (plan_id)
    WHERE objective IN {objectives_that("counts_degrees")}
        AND coalesce(request ->> 'min_per_group', '0') = '0' AND reason NOT ILIKE 'pinned%'"""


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
    """One that was replaced before it was sent promises nothing."""
    query = f"""
        SELECT max(plan_id) FROM plans WHERE objective IN {objectives_that("aims_at_core")}
        AND plan_id IN (SELECT plan_id FROM rounds UNION SELECT max(plan_id) FROM plans)"""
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


def note_tasks(connection: Connection, fact: str, where: str, *parameters: object) -> pl.Series:
    """Log a fact about the tasks that meet a condition, and return their ids. Then `derive`."""
    query = f"""
        INSERT INTO task_log (task_id, fact, noted_at) SELECT task_id, '{fact}', TIMESTAMP '{now()}'
        FROM tasks WHERE {where} RETURNING task_id"""
    return frame(connection, query, *parameters)["task_id"]


def mark_sent(connection: Connection, task_ids: Iterable[str], wording: str) -> None:
    """A plan becomes a round with the first of its tasks that is sent."""
    name_tasks(connection, task_ids := list(task_ids))
    query = "SELECT count(*) FROM tasks SEMI JOIN named USING (task_id) WHERE state = 'replaced'"
    if scalar(connection, query):
        raise StoreError("Another program changed the plan during the export.", "Export again.")
    query = """
        INSERT INTO task_log SELECT task_id, 'sent', $1, $2 FROM named
        ANTI JOIN (FROM task_log WHERE wording = $2) USING (task_id)"""
    connection.execute(query, [now(), wording])
    derive(connection, task_ids)


def round_of_plan(connection: Connection, plan_id: int) -> int | None:
    return scalar(connection, "SELECT max(round) FROM rounds WHERE plan_id = ?", plan_id)


def expire_tasks(
    connection: Connection, round: int | None, older_than: float, user_nums: list[int] | None = None
) -> int:
    overdue = """
        state = 'sent' AND sent_at <= $1 AND round = coalesce($2, round)
        AND ($3::INTEGER[] IS NULL OR list_contains($3::INTEGER[], user_num))"""
    expired = note_tasks(connection, "expired", overdue, now() - timedelta(days=older_than), round, user_nums)
    derive(connection, expired)
    return len(expired)


def retire_tasks(connection: Connection, task_ids: Iterable[str]) -> int:
    """Those of `needless_tasks` that are still open."""
    name_tasks(connection, task_ids)
    if len(retired := note_tasks(connection, "needless", f"{_OPEN} AND task_id IN (FROM named)")):
        derive(connection, retired)
    return len(retired)


def settle_tasks(connection: Connection) -> tuple[int, int]:
    """Call it after observations, entities or exclusions came. Counts the tasks (answered, retired)."""
    before = _tally(connection)
    derive(connection)
    if needless := needless_tasks(connection):
        retire_tasks(connection, needless)
    after = _tally(connection)
    return after["answered"] - before["answered"], max(0, after["retired"] - before["retired"])


def reopen_tasks(connection: Connection, replied: Iterable[str] | None) -> tuple[int, int]:
    """Call it after facts went, with the tasks that lost replies, or None. Counts (opened, closed)."""
    were_open = _open_ids(connection)
    derive(connection, replied, replied=True)
    name_tasks(connection, needless_tasks(connection, _NOTED_NEEDLESS))
    connection.execute("DELETE FROM task_log WHERE fact = 'needless' AND task_id NOT IN (FROM named)")
    derive(connection)
    are_open = _open_ids(connection)
    return len(are_open - were_open), len(were_open - are_open)


def needless_tasks(connection: Connection, among: str = _OPEN) -> list[str]:
    """Tasks between two members of their plan's core. No answer to one can bring anything else in."""
    tasks = frame(connection, f"{_FOR_THE_CORE} AND {among}")
    if tasks.is_empty():
        return []
    from curator.compute.graph.cores import core_mask

    graph, needless = _graph_by_number(connection), []
    for (per_user, per_item), alike in tasks.group_by("min_per_user", "min_per_item"):
        core = core_mask(graph, graph.thresholds(per_user, per_item))
        inside = core[alike["user_num"].to_numpy()] & core[alike["item_num"].to_numpy() + graph.item_offset]
        needless += alike.filter(inside)["task_id"].to_list()
    return needless


def _graph_by_number(connection: Connection) -> SampleGraph:
    """Rows are the stored numbers, and an excluded entity has no pairs."""
    kind = scalar(connection, "SELECT graph FROM project")
    sides = ["users", "items"] if kind == "bipartite" else ["nodes", "nodes"]
    query = """
        SELECT user_num, item_num FROM observations
        ANTI JOIN exclusions users ON users.side = ? AND users.num = user_num
        ANTI JOIN exclusions items ON items.side = ? AND items.num = item_num"""
    sizes = [scalar(connection, "SELECT count(*) FROM entities WHERE side = ?", side) for side in sides]
    return graph_of_query(connection, kind, sizes[0], sizes[1], query, *sides)


def _tally(connection: Connection) -> Counter[str]:
    return Counter(dict(connection.execute("SELECT state, count(*) FROM tasks GROUP BY ALL").fetchall()))


def _open_ids(connection: Connection) -> set[str]:
    return set(frame(connection, f"SELECT task_id FROM tasks WHERE {_OPEN}")["task_id"])


def exported_digests(connection: Connection) -> set[str]:
    return {digest for (digest,) in connection.execute("SELECT digest FROM exported_files").fetchall()}


def remember_exported(connection: Connection, digests: Iterable[str]) -> None:
    connection.register("written", pl.DataFrame({"digest": list(digests)}, schema={"digest": pl.String}))
    connection.execute("INSERT INTO exported_files FROM written EXCEPT FROM exported_files")
