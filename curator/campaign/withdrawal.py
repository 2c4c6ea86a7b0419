"""People who go: by withdrawing, or because the organiser removes them."""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from curator.campaign.people import user_nums
from curator.campaign.plan_target import plain_core
from curator.compute.graph.sample import SIDES, Ints, Side
from curator.files import written_whole
from curator.output.blocks import Block, Headline, Sentence
from curator.output.result import Result
from curator.output.spreadsheet import write_draft, write_table
from curator.store import rounds, withdrawals
from curator.store.database import Connection, Database, bump_revision, now
from curator.store.derivation import derive
from curator.store.entities import find_entities
from curator.store.exclusions import WITHDREW, add_exclusion
from curator.store.forms import kind_and_nouns
from curator.store.snapshot import read_snapshot, stored_side
from curator.store.withdrawals import rewrite
from curator.text import count, quoted


@dataclass(frozen=True)
class Withdrawal(Result):
    """The answers that went, and how many fewer users and items are in the latest plan's core."""

    user: str
    answers: int
    users: int
    items: int

    def blocks(self) -> Iterator[Block]:
        yield Headline(f"{quoted(self.user)} has withdrawn, with {count(self.answers, 'answers')}.")
        yield Sentence(
            "They are not asked again, their sheets are turned away, and what they are owed stays."
        )
        yield Sentence("Imported data that no task asked of them stays. `curator exclude` leaves it out.")
        yield Sentence("Delete their returned files yourself, with any dump or report that you made before.")


def withdraw_now(database: Database, user: str) -> Withdrawal:
    with database.writing() as connection:
        user_nums(connection, user, even_undone=True)
        effect = withdraw(database, connection, user)
    wipe(database)
    return Withdrawal(user, **effect)


def withdraw(database: Database, connection: Connection, user: str) -> dict[str, int]:
    """Count the answers that went, and how many fewer users and items are in the latest plan's core.

    Until `wipe` has run, the project's free space still holds them.
    """
    effect = dict.fromkeys(("answers", *SIDES), 0)
    for num in _found(connection, [user])[1].tolist():
        if withdrawals.has_withdrawn(connection, num):
            continue
        before = _core_sizes(database, connection)
        answers, is_walk_in = withdrawals.erase_person(connection, num)
        if is_walk_in:
            exclude_people(connection, [user], WITHDREW)
        after = _core_sizes(database, connection)
        effect = {"answers": answers} | {side: before[side] - after[side] for side in SIDES}
        withdrawals.note_effect(connection, num, effect)
        _wipe_undone(database, connection)
    return effect


def rejoin(connection: Connection, user: str) -> None:
    for num in _found(connection, [user])[1].tolist():
        withdrawals.end_withdrawal(connection, num)


def exclude_people(connection: Connection, users: Sequence[str], reason: str) -> None:
    """An ordinary exclusion, which `curator exclude --undo` takes back."""
    if add_exclusion(connection, *_found(connection, users), reason):
        bump_revision(connection)
        derive(connection)


def wipe(database: Database) -> None:
    """Leave no byte of what was withdrawn in any file of Curator's own."""
    with database.reading() as connection:
        _wipe_undone(database, connection)
    rewrite(database)


def keep_undone(project: Path, replies: pl.DataFrame) -> Path:
    """Write served replies where a withdrawal will find them."""
    path = project.with_name(f"{project.stem}-undone-{now():%Y%m%d-%H%M%S-%f}.csv")
    write_table(path, replies, private=True)
    return path


def _wipe_undone(database: Database, connection: Connection) -> None:
    if database.path is None:
        return
    is_withdrawn = pl.col("task_id").is_in(withdrawals.withdrawn_tasks(connection).implode())
    for path in database.path.parent.glob(f"{glob.escape(database.path.stem)}-undone-*.csv"):
        try:
            replies = pl.read_csv(path, infer_schema=False)
            others = replies.filter(~is_withdrawn)
        except (pl.exceptions.PolarsError, OSError):
            continue  # It is no longer as Curator wrote it, and `collect` turns those replies away.
        if others.is_empty():
            path.unlink()
        elif len(others) < len(replies):
            with written_whole(path, keep=False) as draft:
                draft.touch(0o600)
                write_draft(draft, others)


def _found(connection: Connection, users: Sequence[str]) -> tuple[str, Ints]:
    side = stored_side(kind_and_nouns(connection)[0], "users")
    nums = find_entities(connection, side, pl.Series(users, dtype=pl.String), even_undone=True)
    return side, nums[nums >= 0]


def _core_sizes(database: Database, connection: Connection) -> dict[Side, int]:
    if (plan_id := rounds.latest_core_plan_id(connection)) is None:
        return dict.fromkeys(SIDES, 0)
    graph = read_snapshot(database, connection).graph
    core = plain_core(graph, rounds.load_plan(connection, plan_id).minimums.thresholds(graph))
    return {side: int(core[graph.nodes(side)].sum()) for side in SIDES}
