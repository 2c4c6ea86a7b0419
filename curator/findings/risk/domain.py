"""A project and a test set side by side: which rows train, which test, and which lie outside the core."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from curator.audit.disagreement import Valued
from curator.compute.graph.sample import SIDES, Ints, Mask, SampleGraph, Side
from curator.data.predictions.cells import CellIds, cells_of
from curator.data.predictions.tables import Scored
from curator.data.predictions.values import is_word, observed_values
from curator.errors import InputError
from curator.findings.risk.parts import Parts
from curator.output.result import NOT_IN_JSON
from curator.store.evaluation import stored_ids
from curator.store.snapshot import Snapshot
from curator.text import count


@dataclass(frozen=True, eq=False)
class Domain:
    """The project's entities, followed by those that only the test set names.

    `train` is the project less the test set's pairs. `keys` are those pairs, sorted, and `rows` are their
    places in the file: among repeats, the latest.
    """

    ids: dict[Side, pl.Series]
    train: SampleGraph
    is_training: Mask
    keys: Ints
    rows: Ints
    counts: dict[str, int]

    @classmethod
    def of(cls, snapshot: Snapshot, test: Scored) -> Self:
        graph = snapshot.graph
        named = dict(zip(SIDES, (test.rows.user_ids, test.rows.item_ids), strict=True))
        ids = {side: pl.concat([snapshot.ids(side), new_ids(snapshot, side, named[side])]) for side in SIDES}
        every_key = CellIds(ids, graph.kind).keys_of_rows(test.rows)
        counted = np.flatnonzero(every_key >= 0)
        if not len(counted):
            raise InputError(
                f"Every row of {test.table.name} names an excluded entity.", "Undo an exclusion."
            )
        times = test.rows.times
        latest_first = (
            counted[::-1]
            if times is None
            else counted[np.argsort(times[counted].view(np.int64), kind="stable")][::-1]
        )
        keys, first = np.unique(every_key[latest_first], return_index=True)
        is_training = ~np.isin(graph.keys(), keys)
        train = SampleGraph(
            graph.kind,
            len(ids["users"]),
            len(ids["items"]),
            graph.users[is_training],
            graph.items[is_training],
        )
        if not train.num_observations:
            raise InputError(
                "No observations are left for training once the test set's pairs are taken out.",
                "Give the training data, or all the data, as SOURCE and the held-out part as --test.",
            )
        counts = {
            "also_in_source": int((~is_training).sum()),
            "repeats": len(counted) - len(keys),
            "excluded": len(every_key) - len(counted),
            "unknown": int(
                (((keys >> 32) >= graph.num_users) | (keys.astype(np.int32) >= graph.num_items)).sum()
            ),
        }
        return cls(ids, train, is_training, keys, latest_first[first], counts)

    @property
    def cells(self) -> CellIds:
        return CellIds(self.ids, self.train.kind)

    @property
    def test_cells(self) -> tuple[Ints, Ints]:
        return cells_of(self.keys)

    def known(self, snapshot: Snapshot, test: Scored) -> Valued:
        """Training and test observations together. A world has to fit both."""
        values = observed_values(snapshot)[self.is_training]
        if is_word(values).any() or test.rows.classes is not None:
            raise InputError(
                "The values are words, and possible worlds are made of numbers.",
                "Judge a classifier by a random test with `curator verdict`, or leave out --predictions to "
                "audit only the split.",
            )
        if test.values is None and np.isfinite(values).any() and np.nanmin(values) < np.nanmax(values):
            raise InputError(
                f"{test.table.name} has no values to score predictions against.",
                "Add a column named value, or leave out --predictions to audit only the split.",
            )
        values = values if np.isfinite(values).any() else np.ones(len(values))
        tested = np.full(len(self.keys), np.nanmax(values)) if test.values is None else test.values[self.rows]
        order = np.argsort(np.r_[self.train.keys(), self.keys])
        return Valued.of(self.train.with_pairs(*self.test_cells), np.r_[values, tested][order])


def new_ids(snapshot: Snapshot, side: Side, named: pl.Series) -> pl.Series:
    absent = named.filter(snapshot.rows_of_ids(side, named) < 0)
    return absent.filter(~stored_ids(snapshot, side, absent)).rename("id")


@dataclass(frozen=True, eq=False)
class HeldOutSplit:
    """The test set's distinct pairs against the core of the training data.

    `unknown` pairs name an entity that the project lacks, and `also_in_source` were taken out of
    it for training. `repeats` and `excluded` count rows that were dropped.
    """

    rows: int
    outside: int
    unknown: int
    also_in_source: int
    repeats: int
    excluded: int
    groups: dict[str, dict[str, int]]
    outside_rows: pl.DataFrame = field(repr=False, metadata=NOT_IN_JSON)


def audit_split(domain: Domain, test: Scored, parts: Parts, depths: tuple[Ints, Ints]) -> HeldOutSplit:
    users, items = cells = domain.test_cells
    outside = ~(parts.inside[0][users] & parts.inside[1][items])
    members = parts.members(cells)
    counts = zip(parts.names, members.sum(axis=1), members @ outside, strict=True)
    rows = pl.DataFrame(
        {
            "line": test.rows.lines[domain.rows].astype(np.int64),
            "user": domain.ids["users"][users],
            "item": domain.ids["items"][items],
            "user_depth": depths[0][users].astype(np.int64),
            "item_depth": depths[1][items].astype(np.int64),
        }
    )
    return HeldOutSplit(
        rows=len(users),
        outside=int(outside.sum()),
        groups={
            name: {"rows": int(all_), "outside": int(out)}
            for (name, is_group), all_, out in counts
            if is_group
        },
        outside_rows=rows.filter(outside).sort("line", maintain_order=True),
        **domain.counts,
    )


def split_notes(split: HeldOutSplit, test: Scored) -> list[str]:
    notes = (
        (split.also_in_source, "pairs", "Took {} of the test set out of the training data."),
        (split.unknown, "test rows", "An entity is new to the project in {}."),
        (split.repeats, "repeated test rows", "Left out {}, since the latest value of a pair stands."),
        (split.excluded, "test rows", "Left out {} of excluded entities."),
        (test.rows.summary.skipped["no_value"], "test rows", "Left out {} with no value."),
    )
    return [note.format(count(size, noun)) for size, noun, note in notes if size]
