"""Auditing a train/test split: which test rows lie outside the training core."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints
from curator.data.predictions.tables import Scored
from curator.findings.risk.domain import Domain
from curator.findings.risk.parts import Parts
from curator.output.result import NOT_IN_JSON
from curator.text import count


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
        (test.rows.skipped.get("no_value", 0), "test rows", "Left out {} with no value."),
    )
    return [note.format(count(size, noun)) for size, noun, note in notes if size]
