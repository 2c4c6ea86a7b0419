"""The report for those who decide: who was heard, and what they think. It speaks of no rank and no core."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints, Mask
from curator.findings.report.blocks import Block, Section, TableBlock
from curator.findings.report.item_tables import figures, group_name, item_table, protection, title_of
from curator.findings.report.published import PublicResults
from curator.findings.results.tallies import WIDE
from curator.output.charts import bar_chart
from curator.output.privacy import FEWEST_PEOPLE
from curator.store.snapshot import Snapshot
from curator.text import count, singular

TITLE = "What people said"
MOST_LISTED, MOST_GROUPS = 500, 12


def council_sections(snapshot: Snapshot, public: PublicResults) -> list[Section]:
    results = public.results
    items = results.notable_first.filter(pl.col("answers") >= FEWEST_PEOPLE)
    sections = [
        Section("In short", list(_in_short(snapshot, public, len(items)))),
        Section("Who was heard", list(_heard(snapshot, public))),
        Section("Who was not", list(_unheard(snapshot, public, len(items)))),
    ]
    if results.by_group is not None:
        standing = pl.col("groups")
        agreed = items.filter(standing == "agree").sort("result", descending=True, maintain_order=True)
        sections += [
            _listing(public, "Where the groups agree", _about_agreement(public), agreed),
            _listing(
                public, "Where they differ", _about_differences(public), items.filter(standing == "differ")
            ),
        ]
        items = items.filter(~standing.is_in(["agree", "differ"]))
    title = f"The {'other ' * (results.by_group is not None)}{results.nouns['items']}"
    return [
        *sections,
        *([_listing(public, title, "Those with most answers come first.", items)] if len(items) else []),
        Section("What the follow-up changed", list(_follow_up(snapshot, public))),
        Section("How to read this", list(_reading(snapshot, public))),
    ]


def _in_short(snapshot: Snapshot, public: PublicResults, shown: int) -> Iterator[Block]:
    results, (people, things) = public.results, public.results.nouns.values()
    known = snapshot.graph.num_users
    yield (
        f"{f'{results.people:,} of ' * (results.people < known)}{count(known, people)} gave "
        f"{count(results.answers, 'answers')} on {count(len(results.items), things)}. Enough people answered "
        f"to report on {shown:,} of them."
    )
    if results.by_group is not None:
        agree, differ = (int((results.items["groups"] == word).sum()) for word in ("agree", "differ"))
        yield f"The groups agree on {count(agree, things)}, and differ on {differ:,}."
    yield (
        "This is not a poll. People chose to take part, and what to answer, so every figure describes only "
        "those who answered."
    )


def _answered_by(public: PublicResults, rows: Ints, counted: Mask | bool = True) -> int:
    """How many items have enough answers from these people."""
    own = np.isin(public.answers.users, rows, kind="table") & counted
    return int((np.bincount(public.answers.items[own]) >= FEWEST_PEOPLE).sum())


def _everyone_and_groups(snapshot: Snapshot, public: PublicResults) -> dict[str, Ints]:
    groups = {group_name(name): rows for name, rows in public.members.items()}
    return {"Everyone together": np.arange(snapshot.graph.num_users), **groups}


def _heard(snapshot: Snapshot, public: PublicResults) -> Iterator[Block]:
    (people, things), total = snapshot.nouns.values(), len(public.results.items)
    if snapshot.graph.num_users < FEWEST_PEOPLE:
        yield "Fewer than five people took part."
        return
    loads = np.bincount(public.answers.users, minlength=snapshot.graph.num_users)
    groups = _everyone_and_groups(snapshot, public)
    heard = {name: _answered_by(public, rows) for name, rows in groups.items()}
    if public.members and not public.results.tested:
        yield "The groups are of people who voted alike. Someone who cast only a few votes is in no group."
    rule = f"A group counts as heard on each {singular(things)} that five or more of its members answered."
    yield f"{rule} {public.note}".strip()
    yield TableBlock(
        ["Group", people.capitalize(), "Typical number of answers", f"{things.capitalize()} heard on"],
        [
            [name, f"{len(rows):,}", f"{np.median(loads[rows]):,.0f}", f"{heard[name]:,} of {total:,}"]
            for name, rows in groups.items()
        ],
    )
    if any(number < total for number in heard.values()):
        parts = {"heard": list(heard.values()), "not heard": [total - number for number in heard.values()]}
        yield bar_chart(
            f"The {things} that each group was heard on.", list(heard), parts, things.capitalize()
        )


def _unheard(snapshot: Snapshot, public: PublicResults, shown: int) -> Iterator[Block]:
    (people, things), results = snapshot.nouns.values(), public.results
    loads = np.bincount(public.answers.users, minlength=snapshot.graph.num_users)
    if len(results.items) > FEWEST_PEOPLE and (quiet := int((loads < FEWEST_PEOPLE).sum())) >= FEWEST_PEOPLE:
        yield f"{quiet:,} of the {count(len(loads), people)} answered fewer than five {things}."
    if thin := len(results.items) - shown:
        yield f"Fewer than five people answered {count(thin, things)}, so they are not listed below."
    lacking = {group_name(name): shown - _answered_by(public, rows) for name, rows in public.members.items()}
    if gaps := [f"“{name}” on {number:,}" for name, number in lacking.items() if number]:
        yield f"Of the {count(shown, things)} listed, too few answers came from {', '.join(gaps)}."
    yield "Anyone who did not take part is in none of these figures, and may think differently."


def _about_agreement(public: PublicResults) -> str:
    if public.results._by_shares:
        return "In every group, most gave the same answer, whether for or against."
    return "Every group's mean is close to every other's. The highest come first."


def _about_differences(public: PublicResults) -> str:
    if public.results.tested:
        return "Two groups lie further apart than chance would put them. The widest gaps come first."
    gap = f"{100 * WIDE:.0f} points" if public.results._by_shares else f"{WIDE:.0%} of the scale"
    return (
        f"Two groups lie {gap} or more apart, with answers enough to see it. The widest gaps come first. The "
        "groups were formed from these same votes, so they are bound to differ. The gaps describe the "
        "groups, and are no test of anything."
    )


def _listing(public: PublicResults, title: str, about: str, items: pl.DataFrame) -> Section:
    if items.is_empty():
        return Section(title, [f"There is no such {singular(public.results.nouns['items'])}."])
    heard = {name for _, name in (*public.cells, *public.withheld)}
    groups = sorted(heard, key=lambda name: (-len(public.members[name]), name))[:MOST_GROUPS]
    about += f" These are the first {MOST_LISTED} of {len(items):,}." * (len(items) > MOST_LISTED)
    about += f" Only the {MOST_GROUPS} largest groups are shown." * (len(heard) > MOST_GROUPS)
    table = item_table(public, items.head(MOST_LISTED), [name for name in public.members if name in groups])
    return Section(title, [about, table])


def _follow_up(snapshot: Snapshot, public: PublicResults) -> Iterator[Block]:
    answers, results, (people, things) = public.answers, public.results, snapshot.nouns.values()
    if (returned := len(np.unique(answers.users[answers.follow_up]))) < FEWEST_PEOPLE:
        yield (
            "Fewer than five people have answered it so far."
            if returned
            else "No follow-up answers have come in."
        )
        return
    yield (
        f"In the follow-up, {count(returned, people)} gave {count(answers.follow_up.sum(), 'answers')} on "
        f"{count(len(np.unique(answers.items[answers.follow_up])), things)}. They are counted above."
    )
    yield TableBlock(
        ["Group", f"{things.capitalize()} heard on before", "Now"],
        [
            [name, f"{_answered_by(public, rows, ~answers.follow_up):,}", f"{_answered_by(public, rows):,}"]
            for name, rows in _everyone_and_groups(snapshot, public).items()
        ],
    )
    ids, before = snapshot.ids("items"), {row["item"]: row for row in public.before.to_dicts()}
    earlier = dict(zip(ids, np.bincount(answers.items[~answers.follow_up], minlength=len(ids)), strict=True))
    changed = [
        row
        for row in results.items.to_dicts()
        if row["answers"] > max(earlier[row["item"]], FEWEST_PEOPLE - 1)
    ]
    changed.sort(key=lambda row: earlier[row["item"]] / row["answers"])
    rows = [
        [title_of(results, row), figures(results, before.get(row["item"])), figures(results, row)]
        for row in changed
        if row["item"] in before or earlier[row["item"]] < FEWEST_PEOPLE
    ]
    if len(rows) < len(changed):
        hidden = count(len(changed) - len(rows), things)
        yield f"On {hidden} the change is not shown, since it would give a few people's answers away."
    if rows:
        yield TableBlock([singular(things).capitalize(), "Before", "Now"], rows[:MOST_LISTED])


def _reading(snapshot: Snapshot, public: PublicResults) -> Iterator[Block]:
    yield (
        "The range in brackets is a 95% interval. It shows how far the figure could move by chance among "
        "people like those who answered. The fewer the answers, the wider it is."
    )
    yield protection(public)
    things = snapshot.nouns["items"]
    if rejected := snapshot.graph.num_items - len(public.results.items):
        yield f"Left out, as rejected by the moderators: {count(rejected, things)}."
    if any(snapshot.excluded.values()):
        left_out = [
            count(number, snapshot.nouns[side]) for side, number in snapshot.excluded.items() if number
        ]
        yield f"Left out by the organiser: {' and '.join(left_out)}."
