"""The observations with their ids and their origin."""

from collections.abc import Iterator

import polars as pl

from curator.compute.graph.sample import SIDES, Ints, Side
from curator.store.database import Connection, scalar
from curator.store.drawn_tests import HANDED_OUT
from curator.store.forms import scales_in_use
from curator.store.snapshot import LATEST_FIRST, Snapshot

_OPTIONAL = ("value", "value_text", "time", "predicate")
_TESTED = f"SELECT first_num AS user_num, second_num AS item_num FROM ({HANDED_OUT})"


def observation_batches(
    connection: Connection, snapshot: Snapshot, rows: dict[Side, Ints], repeats: bool, training: bool
) -> Iterator[pl.DataFrame]:
    """Observations between these rows, in order of arrival. The first frame is empty, for its columns.

    `training` leaves out the pairs of planned tests.
    """
    for side in SIDES:
        kept = pl.DataFrame({"num": snapshot.nums[side], "id": snapshot.ids(side)})[rows[side]]
        connection.register(f"kept_{side}", kept.to_arrow())
    untested = f"ANTI JOIN ({_TESTED}) USING (user_num, item_num)" if training else ""
    query = f"""
        SELECT u.id AS user, i.id AS item, {_value_columns(connection)}
            sources.name AS source, position AS line, task_id, tasks.round
        FROM ({_standing(repeats)}) {untested}
        JOIN kept_users u ON u.num = user_num JOIN kept_items i ON i.num = item_num
        JOIN sources USING (source_id) LEFT JOIN (SELECT task_id, round FROM tasks) tasks USING (task_id)
        ORDER BY source_id, position, user_num, item_num"""
    reader = connection.sql(query).to_arrow_reader(1 << 20)
    yield pl.DataFrame(reader.schema.empty_table())
    yield from map(pl.DataFrame, reader)


def count_tested(connection: Connection) -> int:
    """The observed pairs that a planned test has drawn."""
    query = f"""
        SELECT count(DISTINCT (user_num, item_num))
        FROM observations SEMI JOIN ({_TESTED}) USING (user_num, item_num)"""
    return scalar(connection, query)


def _standing(repeats: bool) -> str:
    """A pair has one row for each predicate, so that a knowledge graph keeps its facts."""
    if repeats:
        return "FROM observations"
    return f"""
        FROM observations
        QUALIFY row_number() OVER (PARTITION BY user_num, item_num, predicate ORDER BY {LATEST_FIRST}) = 1"""


def _value_columns(connection: Connection) -> str:
    """Only the columns that hold anything, and the scale only where there are several."""
    counts = connection.sql(f"SELECT {', '.join(f'count({name})' for name in _OPTIONAL)} FROM observations")
    used = {name for name, count in zip(_OPTIONAL, counts.fetchall()[0], strict=True) if count}
    columns: list[str] = [name for name in ("value", "time", "predicate") if name in used]
    if "value_text" in used:
        written = r"coalesce(value_text, regexp_replace(value::VARCHAR, '\.0$', '')) AS value"
        columns = [written, *(name for name in columns if name != "value")]
    if scales := scales_in_use(connection):
        connection.register(
            "scales", pl.DataFrame({"name": list(scales), "scale": list(map(str, scales.values()))})
        )
        columns.append("(SELECT scale FROM scales WHERE name IS NOT DISTINCT FROM wording) AS scale")
    return "".join(f"{column}, " for column in columns)
