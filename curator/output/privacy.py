"""What a report hides. It names nobody, and neither by itself nor by subtraction does it give a figure about
fewer than five people, or one that tells what each of some people answered.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from curator.output.blocks import Block, NextStep, Section, Table
from curator.text import BLANK

Ints = NDArray[np.signedinteger]
Floats = NDArray[np.floating]
Mask = NDArray[np.bool_]

FEWEST_PEOPLE = 5
OTHERS, DAGGER = "(other groups)", "†"


def published(blocks: Iterable[Block]) -> Iterator[Block]:
    """Any result's blocks, without next steps, tables of ids, and what is marked private."""
    for block in blocks:
        match block:
            case Section():
                yield replace(block, blocks=list(published(block.blocks)))
            case Table() if not block.private and not any(column.side for column in block.columns):
                yield replace(block, rest="")
            case Table() | NextStep():
                pass
            case _ if not getattr(block, "private", False):
                yield block


class Disclosures:
    """Tables whose totals are public, and the parts of them that are. Row n is a person in `tables[n]`.

    The published parts cut a table into blocks of people whom no figure tells apart. A new part is admitted
    if it differs from every union of blocks by five people or more, or is such a union where no block is
    smaller than five. Then no sum or difference of figures is about one to four people, even where parts
    overlap.
    """

    def __init__(self, tables: Ints, count: int) -> None:
        self._tables, self._count = tables, count
        self._blocks, self._next = tables.astype(np.int64), count
        self._sizes = np.bincount(tables, minlength=count + len(tables))
        self._has_small = self._sizes[:count] < FEWEST_PEOPLE
        self._unshown, self._is_unshown = self._sizes[:count].copy(), np.ones(len(tables), bool)

    def admit(
        self, rows: Ints, strays: float = 0, may_grow: Callable[[Ints], Mask] | None = None
    ) -> tuple[Ints, Mask]:
        """The rows that may be published as one more part of their tables, and the tables where it grew.

        Where the part would leave a few people over, it takes them in, up to the share `strays` of its size,
        in the tables where `may_grow` accepts the rows that it would then have.
        """
        own = self._per_table(rows)
        left = self._unshown - self._per_table(rows[self._is_unshown[rows]])
        grown = (own >= FEWEST_PEOPLE) & (left > 0) & (left < FEWEST_PEOPLE) & (left / own.clip(1) <= strays)
        if grown.any() and may_grow:
            grown &= may_grow(self._with_the_rest(rows, grown))
        if grown.any():
            rows = self._with_the_rest(rows, grown)
        blocks, first, places, inside = np.unique(self._blocks[rows], True, True, True)
        tables, outside = self._tables[rows[first]], self._sizes[blocks] - inside
        distance = np.bincount(tables, np.minimum(inside, outside), self._count)
        is_safe = (distance >= FEWEST_PEOPLE) | ((distance == 0) & ~self._has_small)
        is_cut = is_safe[tables] & (outside > 0)
        self._has_small[tables[is_cut & (np.minimum(inside, outside) < FEWEST_PEOPLE)]] = True
        renumbered = np.where(is_cut, self._next + np.cumsum(is_cut) - 1, blocks)
        self._sizes[blocks[is_cut]], self._sizes[renumbered[is_cut]] = outside[is_cut], inside[is_cut]
        self._blocks[rows], self._next = renumbered[places], self._next + int(is_cut.sum())
        shown = rows[is_safe[self._tables[rows]]]
        self._unshown -= self._per_table(shown[self._is_unshown[shown]])
        self._is_unshown[shown] = False
        return shown, grown & is_safe

    @property
    def unshown(self) -> Ints:
        return np.flatnonzero(self._is_unshown)

    @property
    def blocks(self) -> Ints:
        """Each row's block. Every figure that can be worked out is about whole blocks."""
        return self._blocks.copy()

    def _with_the_rest(self, rows: Ints, tables: Mask) -> Ints:
        return np.union1d(rows, np.flatnonzero(self._is_unshown & tables[self._tables]))

    def _per_table(self, rows: Ints) -> Ints:
        return np.bincount(self._tables[rows], minlength=self._count)


def veiled(blocks: Ints, answers: Ints | Floats) -> Mask:
    """One row in each block where all answered alike, or all but one. That one, if there is one.

    Figures that leave these answers open say "at least four of five" in both cases, so they tell nobody's.
    """
    rows = pl.DataFrame({"block": blocks, "answer": answers}).with_row_index()
    alike = pl.col("alike")
    chosen = (
        rows.with_columns(alike=pl.len().over("block", "answer"))
        .group_by("block")
        .agg(pl.col("index").get(alike.arg_min()), is_telling=alike.max() + 1 >= pl.len())
        .filter("is_telling")
    )
    return np.bincount(chosen["index"].to_numpy(), minlength=len(blocks)) > 0


def largest_first(members: Mapping[str, Ints]) -> list[str]:
    """The order of admission, in which those in no group yield to the groups."""
    return sorted(members, key=lambda name: (name in (BLANK, OTHERS), -len(members[name])))


def publishable(members: Mapping[str, Ints], people: int) -> dict[str, Ints]:
    """Small groups are pooled. If even the pool is small it joins the last group, which gets a dagger."""
    disclosures, kept = Disclosures(np.zeros(people, int), 1), {}
    for name in largest_first(members):
        if len(members[name]) >= FEWEST_PEOPLE:
            rows, grown = disclosures.admit(members[name], math.inf)
            if len(rows):
                kept[name] = (name if not grown[0] else OTHERS if name == BLANK else name + DAGGER), rows
    rest, _ = disclosures.admit(disclosures.unshown)
    return dict(kept[name] for name in members if name in kept) | ({OTHERS: rest} if len(rest) else {})


def safe_groups(members: Mapping[str, Ints], people: Ints) -> list[str]:
    """The groups whose figures may stand beside one total over these people, who are distinct."""
    disclosures = Disclosures(np.zeros(len(people), int), 1)
    parts = ((name, np.flatnonzero(np.isin(people, members[name]))) for name in largest_first(members))
    return [name for name, rows in parts if len(disclosures.admit(rows)[0])]


def note(before: Mapping[str, Ints], after: Mapping[str, Ints]) -> str:
    """What a reader must know about the groups that `publishable` changed."""
    if before.keys() == after.keys():
        return ""
    rule = "To protect people, a group of fewer than five is not shown by itself."
    if any(name.endswith(DAGGER) and name not in before for name in after):
        return f"{rule} The group marked {DAGGER} includes up to four people from such groups."
    return rule
