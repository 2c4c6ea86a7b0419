"""Excluding entities by a list or by conditions such as moderated!=1, and undoing it."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Ints, Side
from curator.data.readers.ids import comparable
from curator.data.readers.numbers import attribute_numbers, decimal_mark, parse_numbers
from curator.data.reports import ExclusionReport
from curator.errors import InputError
from curator.store import exclusions
from curator.store.database import Connection, Database, bump_revision
from curator.store.entities import find_entities, unguarded
from curator.store.rounds import settle_tasks
from curator.store.snapshot import Snapshot, attribute_named, read_snapshot, stored_side
from curator.text import quoted

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_FORMS = "Write it like moderated!=1, country=FR,DE, age<18, or zip= for a blank."


@dataclass(frozen=True)
class Condition:
    attribute: str
    comparison: str
    wanted: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        match = re.fullmatch(r"\s*(.+?)\s*(!=|<=|>=|==|=|<|>)\s*(.*?)\s*", text, re.DOTALL)
        if not match:
            raise InputError(f"--where {quoted(text)} is not a condition.", _FORMS)
        return cls(*match.groups())

    def holds(self, values: pl.Series) -> pl.Series:
        """Numbers compare as numbers, letter case is ignored, and a list `a|b` equals each of its parts."""
        if self.comparison in _ORDERINGS:
            return self._in_order(values)
        return ~self._equals(values) if self.comparison == "!=" else self._equals(values)

    def _in_order(self, values: pl.Series) -> pl.Series:
        limit, numbers = parse_numbers(pl.Series([self.wanted]))[0], attribute_numbers(values)
        if limit is None:
            raise InputError(f"{quoted(self.wanted)} is not a number, which {self.comparison} needs.", _FORMS)
        if not numbers.count():
            raise InputError(
                f"{quoted(values.name)} holds no numbers, which {self.comparison} needs.", _FORMS
            )
        return _ORDERINGS[self.comparison](numbers, limit).fill_null(False)

    def _equals(self, values: pl.Series) -> pl.Series:
        numbers = parse_numbers(values, decimal_mark(values) or ".")
        choices = comparable(pl.Series([self.wanted, *self.wanted.split(",")]))
        text = comparable(values.fill_null(""))
        parts = text.str.split("|")
        words = parts.explode().unique()
        chosen = words.filter(comparable(words).is_in(choices.to_list())).to_list()
        has_part = parts.list.eval(pl.element().is_in(chosen)).list.any()
        # A code with a leading zero is text: 01 is not 1.
        as_numbers = parse_numbers(choices.filter(~choices.str.contains(r"^0\d"))).drop_nulls().to_list()
        same_number = numbers.is_in(as_numbers).fill_null(False) & ~text.str.contains(r"^0\d")
        return text.is_in(choices.to_list()) | has_part | same_number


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
        wanted = unguarded(connection, stored, pl.Series(ids, dtype=pl.String).unique(maintain_order=True))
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
