"""Excluding entities by list or by attribute, and undoing it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Ints, Side
from curator.data.conditions import Condition
from curator.data.results import ExclusionReport
from curator.errors import InputError
from curator.store import exclusions
from curator.store.database import Connection, Database, bump_revision
from curator.store.entities import find_entities
from curator.store.rounds import settle_tasks
from curator.store.snapshot import Snapshot, attribute_named, read_snapshot, stored_side
from curator.text import quoted


def change_exclusions(
    database: Database,
    side: Side,
    ids: Sequence[str] | None,
    where: Sequence[str],
    reason: str,
    undo: bool,
    dry_run: bool,
) -> ExclusionReport:
    """Exclude the entities that are listed and meet every condition, or with `undo` take them back."""
    conditions = [Condition.parse(text) for text in where]
    with database.writing(keep=not dry_run) as connection:
        before = read_snapshot(database, connection)
        stored = stored_side(before.graph.kind, side)
        nums, unknown = _chosen(connection, before, side, ids, conditions)
        number = None if undo else exclusions.add_exclusion(connection, stored, nums, reason)
        changed = exclusions.readmit(connection, stored, nums) if undo else number
        return _finish(connection, before, bool(changed), number, side, undo, unknown, dry_run)


def undo_exclusion(database: Database, number: int | None, dry_run: bool) -> ExclusionReport:
    """Undo the exclusion with this number, or the latest."""
    with database.writing(keep=not dry_run) as connection:
        sides = dict(exclusions.list_exclusions(connection).select("exclusion", "side").rows())
        if not sides:
            raise InputError("Nothing is excluded, so there is nothing to undo.")
        number = max(sides) if number is None else number
        if number not in sides:
            raise InputError(
                f"There is no exclusion {number}.", "See them with `curator exclude PROJECT --list`."
            )
        before = read_snapshot(database, connection)
        exclusions.remove_exclusion(connection, number)
        side: Side = "items" if sides[number] == "items" else "users"
        return _finish(connection, before, True, number, side, True, [], dry_run)


def _chosen(
    connection: Connection,
    snapshot: Snapshot,
    side: Side,
    ids: Sequence[str] | None,
    conditions: list[Condition],
) -> tuple[Ints, list[str]]:
    stored, noun = stored_side(snapshot.graph.kind, side), snapshot.nouns[side]
    selections, unknown = [], []
    if ids is not None:
        wanted = pl.Series(ids, dtype=pl.String).unique(maintain_order=True)
        found = find_entities(connection, stored, wanted)
        unknown = wanted.filter(found < 0).to_list()
        if unknown and len(unknown) == len(wanted):
            raise InputError(
                f"None of the ids, such as {quoted(unknown[0])}, is among the project's {noun}.",
                "Check --side, and whether a spreadsheet has dropped leading zeros.",
            )
        selections.append(np.sort(found[found >= 0]))
    for condition in conditions:
        name = attribute_named(connection, stored, noun, condition.attribute)
        values = exclusions.attribute_values(connection, stored, name)
        selections.append(values["num"].filter(condition.holds(values["value"].rename(name))).to_numpy())
    nums = selections[0]
    for selection in selections[1:]:
        nums = np.intersect1d(nums, selection)
    return nums, unknown


def _finish(
    connection: Connection,
    before: Snapshot,
    changed: bool,
    number: int | None,
    side: Side,
    undone: bool,
    unknown: list[str],
    dry_run: bool,
) -> ExclusionReport:
    after, retired = before, 0
    if changed:
        bump_revision(connection)
        retired = settle_tasks(connection)[1]
        after = read_snapshot(before.database, connection)
    return ExclusionReport(
        exclusion=number,
        side=side,
        noun=after.nouns[side],
        undone=undone,
        entities=abs(after.excluded[side] - before.excluded[side]),
        observations=abs(after.graph.num_observations - before.graph.num_observations),
        unknown_ids=unknown,
        excluded={each: after.excluded[each] for each in SIDES},
        tasks_retired=retired,
        dry_run=dry_run,
    )
