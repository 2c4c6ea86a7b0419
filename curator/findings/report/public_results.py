"""The results as far as they may be published, and their table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import itemgetter

import numpy as np
import polars as pl

from curator.audit.groups import grouping
from curator.compute.graph.sample import Floats, Ints, Mask
from curator.errors import InputError
from curator.findings.results import assembly
from curator.findings.results.answers import ACCEPTED, REJECTED, UNMODERATED, AnswerSet, moderation
from curator.findings.results.result import ItemResults, in_like_digits
from curator.findings.results.tallies import compares_shares, share_interval, tally
from curator.output import privacy
from curator.output.blocks import Block, Column, Row, Sentence, SharesCell, Table
from curator.output.privacy import DAGGER, FEWEST_PEOPLE
from curator.store.snapshot import Snapshot
from curator.text import BLANK, count, singular

# A group's figure on an item may take in a few outsiders' answers, up to this share of its own.
STRAYS = 0.25
MOST_IN_A_BAR, MOST_NAMED = 5, 3
_LEFT_OUT = {REJECTED: "as rejected by the moderators", UNMODERATED: "as no moderator has seen them"}


@dataclass(frozen=True, eq=False)
class Cells:
    """One part's figures by item: tallies of the answers that are not veiled, and how many are `veiled`.

    A cell is `grown` if it includes outsiders. One is `withheld` if it would give others' answers away.
    """

    rows: pl.DataFrame
    withheld: frozenset[str] = frozenset()

    def of(self, items: pl.Series) -> dict[str, Row]:
        return {
            row["item"]: row for row in self.rows.filter(pl.col("item").is_in(items.implode())).to_dicts()
        }

    @property
    def exact(self) -> pl.DataFrame:
        return self.rows.filter(pl.col("veiled") == 0, ~pl.col("grown")).drop("veiled", "grown")


@dataclass(frozen=True, eq=False)
class PublicResults:
    """`results` has lost every figure that must not be shown. `members` are the groups that may be named.

    `before` is the items without the follow-up, where that gives nobody away. `hidden` counts, by what the
    moderators made of them, the items that are left out altogether.
    """

    results: ItemResults
    answers: AnswerSet
    members: dict[str, Ints]
    note: str
    everyone: Cells
    by_group: dict[str, Cells]
    before: Cells
    hidden: dict[str, int]

    @cached_property
    def listed(self) -> pl.DataFrame:
        return self.results.notable_first.filter(pl.col("answers") >= FEWEST_PEOPLE)

    @property
    def groups(self) -> list[str]:
        """Those that were heard on anything."""
        return [name for name, cells in self.by_group.items() if len(cells.rows) or cells.withheld]

    @property
    def protection(self) -> str:
        cells = self.by_group.values()
        rules = {
            "To protect people, a figure that rests on fewer than five of them reads “too few”.": True,
            "One that would give such a figure away by subtraction reads “withheld”.": any(
                own.withheld for own in cells
            ),
            f"One marked {DAGGER} includes up to four answers from outside its group, to hide them, but only "
            "where they cannot have changed its majority.": any(own.rows["grown"].any() for own in cells),
            "Where all in a group answered alike, or all but one, the report does not say which, and gives a "
            "range.": self.everyone.rows["veiled"].sum() > 0,
        }
        return " ".join(rule for rule, applies in rules.items() if applies)

    def left_out(self) -> Iterator[Block]:
        for state, number in self.hidden.items():
            yield Sentence(f"Left out, {_LEFT_OUT[state]}: {count(number, self.results.nouns['items'])}.")

    def table(self, items: pl.DataFrame, groups: Sequence[str], most: int) -> Table:
        parts = [("Everyone", self.everyone), *((group_name(name), self.by_group[name]) for name in groups)]
        return self.table_of(items, parts, most)

    def table_of(self, items: pl.DataFrame, parts: Sequence[tuple[str, Cells]], most: int) -> Table:
        noun = singular(self.results.nouns["items"]).capitalize()
        columns = [Column(noun, lambda row: row.get("title") or f"{noun} {row['item']}")]
        for heading, cells in parts:
            show = partial(self._cell, cells.of(items["item"].head(most)), cells.withheld)
            columns.append(Column(heading, "item", show))
        return Table("", columns, items, most)

    def _cell(self, rows: dict[str, Row], withheld: frozenset[str], item: str) -> str | SharesCell:
        if (row := rows.get(item)) is None:
            return "withheld" if item in withheld else "too few"
        size = row["answers"] + row["veiled"]
        answers = count(size, "answers") + (f" {DAGGER}" if row["grown"] else "")
        if self.results.method != "mean" and (self.answers.scale.is_text or not self.results._by_shares):
            # Such an answer may be someone's own words.
            is_common = row["commonest"] >= FEWEST_PEOPLE
            return SharesCell(
                f"most often {self.results.name_of(row['result'])}" if is_common else "no common answer",
                answers,
            )
        if self.results._by_shares:
            return _shares_cell(row, self.answers.names, answers)
        if not row["veiled"] or self.answers.span is None:
            return SharesCell(self.results.phrase(dict(row, too_few=False)), answers)
        ends = ((row["result"] * row["answers"] + row["veiled"] * end) / size for end in self.answers.span)
        return SharesCell("between {} and {}".format(*in_like_digits(*ends)), answers)


def public_results(
    snapshot: Snapshot, answers: AnswerSet, group: str | None, include_unmoderated: bool
) -> PublicResults:
    ids, allowed, hidden = snapshot.ids("items"), np.ones(snapshot.graph.num_items, bool), {}
    if (states := moderation(snapshot)) is not None:
        allowed = states.is_in([ACCEPTED, UNMODERATED] if include_unmoderated else [ACCEPTED]).to_numpy()
        hidden = dict(sorted(states.filter(~allowed).value_counts().rows()))
    if len(answers) and not allowed[answers.items].any():
        raise InputError(
            f"No moderator has accepted any of the {snapshot.nouns['items']} that have answers.",
            "Read them, exclude any that must not be published, and add --include-unmoderated.",
        )
    answers = answers.among(allowed[answers.items])
    results = assembly.sum_up(snapshot, answers, assembly.chosen_method(snapshot, answers, None, False))
    given = grouping(snapshot, group).members if group and grouping(snapshot, group).side == "users" else {}
    members = (
        privacy.publishable(given, snapshot.graph.num_users) if 0 < len(given) <= assembly.MOST_GROUPS else {}
    )
    if group and members:
        results = assembly.with_groups(results, snapshot, answers, group)
    # A group's figures are of its own members, even where its head count hides a few others.
    names = [name if name in given else name.removesuffix(DAGGER) for name in members]
    own = {name: given.get(name, rows) for name, rows in zip(names, members.values(), strict=True)}
    everyone, by_group, before = _disclosed(answers, results.method, own, ids)
    return PublicResults(
        _without_secrets(results, everyone, by_group, allowed),
        answers,
        members,
        privacy.note(given, members) if members else "",
        everyone,
        by_group,
        before,
        hidden,
    )


def group_name(name: str) -> str:
    return "In no group" if name == BLANK else f"Group {name}" if name.rstrip(DAGGER).isdecimal() else name


def _disclosed(
    answers: AnswerSet, method: str, groups: dict[str, Ints], ids: pl.Series
) -> tuple[Cells, dict[str, Cells], Cells]:
    """The cells of everyone, of each group, and from before the follow-up."""
    disclosures, admitted = privacy.Disclosures(answers.items, len(ids)), {}

    def per_item(rows: Ints | Mask) -> Ints:
        return np.bincount(answers.items[rows], minlength=len(ids))

    for name in privacy.largest_first(groups):
        own = np.flatnonzero(np.isin(answers.users, groups[name], kind="table"))
        may_grow = partial(_keeps_its_majority, answers, method, per_item(own))
        rows, grown = disclosures.admit(own, STRAYS, may_grow)
        admitted[name] = rows, grown, (per_item(own) >= FEWEST_PEOPLE) & (per_item(rows) == 0)
    values = answers.classes if answers.choices else answers.numbers
    is_veiled = privacy.veiled(disclosures.blocks, values)

    def cells(rows: Ints, grown: Mask | None = None, withheld: Mask | None = None) -> Cells:
        is_own = np.bincount(rows, minlength=len(answers)) > 0
        counted = answers.among(is_own & ~is_veiled & (per_item(rows) >= FEWEST_PEOPLE)[answers.items])
        known = tally(counted, method)
        if method != "mean":
            votes = pl.DataFrame({"row": counted.items, "class": counted.classes}).group_by(pl.all()).len()
            known = known.with_columns(commonest=votes.group_by("row").max().sort("row")["len"])
        at = known["row"].to_numpy()
        known = known.with_columns(
            item=ids[at],
            veiled=per_item(is_own & is_veiled)[at],
            grown=np.zeros(len(at), bool) if grown is None else grown[at],
        )
        return Cells(known, frozenset() if withheld is None else frozenset(ids.filter(withheld)))

    # The earlier figure is the least needed, so it yields wherever it would tell anyone's answer.
    earlier, _ = disclosures.admit(np.flatnonzero(~answers.follow_up))
    blocks = disclosures.blocks
    is_telling = is_veiled | privacy.veiled(2 * answers.items.astype(np.int64) + answers.follow_up, values)
    is_telling |= privacy.veiled(blocks, values) & (np.bincount(blocks)[blocks] >= FEWEST_PEOPLE)
    earlier = earlier[per_item(is_telling)[answers.items[earlier]] == 0]
    return cells(np.arange(len(answers))), {name: cells(*admitted[name]) for name in groups}, cells(earlier)


def _keeps_its_majority(answers: AnswerSet, method: str, own: Ints, rows: Ints) -> Mask:
    """The items on which these rows say what the group's `own` say, whichever of them are the outsiders.

    Only the merged figure is consulted, or showing it would say something of the outsiders' answers.
    """
    items = answers.items[rows]
    sizes = np.bincount(items, minlength=len(own))
    strays = sizes - own

    def on_one_side(totals: Floats | Ints) -> Mask:
        """Whether the totals, of answers from 0 to 1, are on the same side of a half without the strays."""
        return (2 * (totals - strays) > own) | (2 * totals < own)

    if answers.span and not compares_shares(answers, method):
        low, high = answers.span
        return on_one_side(np.bincount(items, (answers.numbers[rows] - low) / (high - low or 1), len(own)))
    votes = np.zeros((max(len(answers.choices), 2), len(own)))
    np.add.at(votes, (answers.classes[rows], items), 1)
    second, first = np.sort(votes, axis=0)[-2:]
    return on_one_side(votes).all(axis=0) & (first - second > strays)


def _without_secrets(
    results: ItemResults, everyone: Cells, by_group: dict[str, Cells], allowed: Mask
) -> ItemResults:
    """So that whatever its blocks are made of may be shown."""
    is_exact = pl.col("item").is_in(everyone.exact["item"].implode())
    items = results.items.filter(allowed).with_columns(
        pl.when(is_exact).then(pl.col("^(result|low|high|share)(:.*)?$"))
    )
    parts = [cells.exact.with_columns(group=pl.lit(name)) for name, cells in by_group.items()]
    return replace(
        results,
        items=items,
        by_group=pl.concat(parts, how="vertical_relaxed") if parts else None,
        unheard={name: missed for name, missed in results.unheard.items() if name in by_group},
        by_origin=None,
        groups=None,
        workers=None,
    )


def _shares_cell(row: Row, names: list[str], answers: str) -> SharesCell:
    veiled, size = row["veiled"], row["answers"] + row["veiled"]
    votes = {name: round(row[f"share:{name}"] * row["answers"]) for name in names}
    bar = [votes[name] / size for name in names] if len(names) <= MOST_IN_A_BAR else []
    ranked = sorted(votes.items(), key=itemgetter(1), reverse=True)
    if veiled and ranked[0][1] == row["answers"]:
        return SharesCell(f"At least {row['answers']:,} of {size:,}: {ranked[0][0]}", answers, bar)

    def share(name: str) -> str:
        least, most = (f"{100 * number / size:.0f}" for number in (votes[name], votes[name] + veiled))
        return f"{least if least == most else f'{least}–{most}'}%\N{NO-BREAK SPACE}{name}"

    first, *rest = names if bar else [name for name, _ in ranked[:MOST_NAMED]]
    low, high = share_interval(np.array([votes[first], votes[first] + veiled]), np.full(2, size))
    detail = f"{', '.join(map(share, rest))};\n{answers}" if rest else answers
    return SharesCell(share(first), detail, bar, f"({100 * low[0]:.0f}–{high[1]:.0%})")
