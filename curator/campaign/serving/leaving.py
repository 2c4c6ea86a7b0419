"""People who go: by withdrawing, or because the organiser removes them."""

from collections.abc import Sequence

import polars as pl

from curator.campaign.plain_core import plain_core
from curator.compute.graph.sample import SIDES, Ints, Side
from curator.store import rounds, withdrawals
from curator.store.database import Connection, Database, bump_revision
from curator.store.entities import find_entities
from curator.store.exclusions import add_exclusion
from curator.store.forms import kind_and_nouns
from curator.store.snapshot import read_snapshot, stored_side
from curator.store.task_states import settle_arrivals


def withdraw(database: Database, connection: Connection, user: str) -> None:
    """Its effect is how many fewer users and items are in the latest plan's core."""
    _, nums = _found(connection, [user])
    for num in nums.tolist():
        before = _core_sizes(database, connection)
        answers, is_walk_in = withdrawals.erase_person(connection, num)
        if is_walk_in:
            exclude_people(connection, [user], "withdrew")
        after = _core_sizes(database, connection)
        effect = {"answers": answers} | {side: before[side] - after[side] for side in SIDES}
        withdrawals.note_withdrawal(connection, num, effect)


def exclude_people(connection: Connection, users: Sequence[str], reason: str) -> None:
    """An ordinary exclusion, which `curator exclude --undo` takes back."""
    if add_exclusion(connection, *_found(connection, users), reason):
        bump_revision(connection)
        settle_arrivals(connection)


def _found(connection: Connection, users: Sequence[str]) -> tuple[str, Ints]:
    side = stored_side(kind_and_nouns(connection)[0], "users")
    nums = find_entities(connection, side, pl.Series(users, dtype=pl.String))
    return side, nums[nums >= 0]


def _core_sizes(database: Database, connection: Connection) -> dict[Side, int]:
    if (plan_id := rounds.latest_core_plan_id(connection)) is None:
        return dict.fromkeys(SIDES, 0)
    graph = read_snapshot(database, connection).graph
    core = plain_core(graph, rounds.load_plan(connection, plan_id).minimums.thresholds(graph))
    return {side: int(core[graph.nodes(side)].sum()) for side in SIDES}
