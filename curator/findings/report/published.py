"""The results as far as they may be published."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from curator.audit.groups import grouping
from curator.audit.partitions import BLANK
from curator.compute.graph.sample import Ints, Mask
from curator.findings.results import assembly as assembling
from curator.findings.results.answers import AnswerSet
from curator.findings.results.result import ItemResults
from curator.output import privacy
from curator.store.snapshot import Snapshot

# A group's figure on an item may take in a few outsiders' answers, up to this share of its own.
STRAYS = 0.5


@dataclass(frozen=True, eq=False)
class PublicResults:
    """Only rows of `results.items` with five answers may be shown. `cells` holds what may be said of groups.

    `grown` has the (item, group) cells that include outsiders, `withheld` those that have enough answers and
    would give others' away. `before` is the items without the follow-up, where that gives nobody away.
    """

    results: ItemResults
    answers: AnswerSet
    members: dict[str, Ints]
    note: str
    cells: dict[tuple[str, str], dict]
    grown: set[tuple[str, str]]
    withheld: set[tuple[str, str]]
    before: pl.DataFrame


def public_results(snapshot: Snapshot, answers: AnswerSet, group: str | None) -> PublicResults:
    """Items that a moderator rejected are left out altogether."""
    allowed = ~rejected(snapshot)
    answers, ids = answers.among(allowed[answers.items]), snapshot.ids("items")
    method = assembling.chosen_method(snapshot, answers, None, False)
    results = assembling.sum_up(snapshot, answers, method)
    disclosures = privacy.Disclosures(answers.items, len(ids))
    given = grouping(snapshot, group).members if group and grouping(snapshot, group).side == "users" else {}
    members = privacy.publishable(given, snapshot.graph.num_users) if given else {}
    members = members if len(members) <= assembling.MOST_GROUPS else {}
    parts, grown, withheld = {}, set(), set()
    for name in privacy.largest_first(members):
        own = np.flatnonzero(np.isin(answers.users, members[name], kind="table"))
        rows, has_strays = disclosures.admit(own, STRAYS)
        parts[name] = _mask(rows, len(answers))
        is_enough = np.bincount(answers.items[own], minlength=len(ids)) >= privacy.FEWEST_PEOPLE
        grown |= {(item, name) for item in ids.filter(has_strays)}
        withheld |= {(item, name) for item in ids.filter(is_enough & ~_mask(answers.items[rows], len(ids)))}
    if group and members:
        compared = [name for name in members if name not in (BLANK, privacy.OTHERS)]
        ordered = {name: parts[name] for name in members}
        results = assembling.with_parts(results, snapshot, answers, group, ordered, compared)
    earlier, _ = disclosures.admit(np.flatnonzero(~answers.follow_up))
    before = assembling.tallies(snapshot, answers, method, {"": _mask(earlier, len(answers))}, "origin")
    cells = [] if results.by_group is None else results.by_group.to_dicts()
    return PublicResults(
        replace(results, items=results.items.filter(allowed), by_origin=None, workers=None),
        answers,
        members,
        privacy.note(given, members) if members else "",
        {(row["item"], row["group"]): row for row in cells},
        grown,
        withheld,
        before,
    )


def rejected(snapshot: Snapshot) -> Mask:
    if "moderated" not in map(str.casefold, snapshot.attribute_names("items")):
        return np.zeros(snapshot.graph.num_items, bool)
    moderated = snapshot.attribute("items", "moderated").cast(pl.Float64, strict=False)
    return (moderated == -1).fill_null(False).to_numpy()


def _mask(rows: Ints, size: int) -> Mask:
    return np.bincount(rows, minlength=size) > 0
