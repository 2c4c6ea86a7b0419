"""The report for those who decide: who was heard, and what they think. It speaks of no rank and no core."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints, Mask
from curator.findings.report.public_results import PublicResults, group_name
from curator.findings.results.tallies import HIGH, LOW, MIDDLE, WIDE
from curator.output.blocks import Block, Chart, Column, Section, Sentence, Table
from curator.output.charts import bar_chart
from curator.output.privacy import FEWEST_PEOPLE
from curator.store.scale import AGREE
from curator.store.snapshot import Snapshot
from curator.text import count, singular

TITLE = "What people said"
MOST_LISTED, MOST_GROUPS = 500, 12


def council_sections(snapshot: Snapshot, public: PublicResults) -> list[Section]:
    items, things = public.listed, snapshot.nouns["items"]
    parts = {
        "In short": list(_in_short(snapshot, public)),
        "Who was heard": list(_heard(snapshot, public)),
        "Who was not": list(_unheard(snapshot, public)),
    }
    if public.results.by_group is not None:
        parts["Where the groups agree"] = list(_agreement(public))
        parts["Where they differ"] = _listing(
            public, _about_differences(public), items.filter(groups="differ")
        )
        items, things = items.filter(~pl.col("groups").is_in(["agree", "differ"])), f"other {things}"
    if len(items):
        parts[f"The {things}"] = _listing(public, "Those with most answers come first.", items)
    parts["What the follow-up changed"] = list(_follow_up(snapshot, public))
    parts["How to read this"] = list(_reading(snapshot, public))
    return [Section(title, blocks) for title, blocks in parts.items()]


def _in_short(snapshot: Snapshot, public: PublicResults) -> Iterator[Block]:
    results, (people, things), known = public.results, snapshot.nouns.values(), snapshot.graph.num_users
    who = count(known, people) if results.people == known else f"{results.people:,} of {count(known, people)}"
    yield Sentence(
        f"{who} gave {count(results.answers, 'answers')} on {count(len(results.items), things)}. Enough "
        f"people answered to report on {len(public.listed):,} of them."
    )
    yield from results.other_scales()
    if results.by_group is not None:
        agree, differ = (len(results.items.filter(groups=word)) for word in ("agree", "differ"))
        yield Sentence(f"The groups agree on {count(agree, things)}, and differ on {differ:,}.")
        if common := _common_ground(public):
            counts = (f"{phrase} {len(items):,}" for phrase, items in common.items())
            yield Sentence(f"Of the {count(agree, things)} on which they agree, {' and '.join(counts)}.")
        if results.unheard:
            yield Sentence(
                f"Each {singular(things)} is judged by the groups that were heard on it. {_gaps(public)}"
            )
    yield Sentence(
        "This is not a poll. People chose to take part, and what to answer, so every figure describes only "
        "those who answered."
    )


def _gaps(public: PublicResults) -> str:
    listed, worst = len(public.listed), sorted(public.results.unheard.items(), key=lambda group: -group[1])
    gaps = (
        f"“{group_name(name)}” on {'any' if missed == listed else f'{missed:,}'}" for name, missed in worst
    )
    return f"Not heard: {', '.join(gaps)}."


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
        yield Sentence("Fewer than five people took part.")
        return
    if public.members and not public.results.tested:
        yield Sentence(
            "The groups are of people who voted alike. Someone who cast only a few votes is in no group."
        )
    rule = f"A group counts as heard on each {singular(things)} that five or more of its members answered."
    yield Sentence(f"{rule} {public.note}".strip())
    loads = np.bincount(public.answers.users, minlength=snapshot.graph.num_users)
    rows = [
        (name, len(members), round(np.median(loads[members])), _answered_by(public, members))
        for name, members in _everyone_and_groups(snapshot, public).items()
    ]
    table = pl.DataFrame(rows, ["name", "people", "typical", "heard"], orient="row")
    columns = [
        Column("Group", "name"),
        Column(people.capitalize(), "people"),
        Column("Typical number of answers", "typical"),
        Column(f"{things.capitalize()} heard on", "heard", lambda heard: f"{heard:,} of {total:,}"),
    ]
    yield Table("", columns, table)
    if (table["heard"] < total).any():
        about, parts = (
            f"The {things} that each group was heard on.",
            {"heard": table["heard"], "not heard": total - table["heard"]},
        )
        yield Chart("heard", bar_chart(about, list(table["name"]), parts, things.capitalize()))


def _unheard(snapshot: Snapshot, public: PublicResults) -> Iterator[Block]:
    (people, things), results = snapshot.nouns.values(), public.results
    loads = np.bincount(public.answers.users, minlength=snapshot.graph.num_users)
    if len(results.items) > FEWEST_PEOPLE and (quiet := int((loads < FEWEST_PEOPLE).sum())) >= FEWEST_PEOPLE:
        yield Sentence(f"{quiet:,} of the {count(len(loads), people)} answered fewer than five {things}.")
    if thin := len(results.items) - len(public.listed):
        yield Sentence(
            f"Fewer than five people answered {count(thin, things)}, so they are not listed below."
        )
    if results.unheard:
        yield Sentence(f"Some groups gave too few answers on the {things} that are listed. {_gaps(public)}")
    yield Sentence("Anyone who did not take part is in none of these figures, and may think differently.")


def _common_ground(public: PublicResults) -> dict[str, pl.DataFrame]:
    """The items on which the groups agree, by what they agree on."""
    answers, agreed = public.answers, public.listed.filter(groups="agree")
    if not public.results._by_shares:
        phrases = {HIGH: "all rate highly", MIDDLE: "all rate in the middle", LOW: "all rate low"}
    elif answers.scale == AGREE:
        phrases = {"Agree": "all support", "Disagree": "all reject", "Pass": "all pass on"}
    else:
        phrases = {name: f"all answer “{name}” on" for name in answers.names}
    return {phrase: own for shared, phrase in phrases.items() if len(own := agreed.filter(shared=shared))}


def _agreement(public: PublicResults) -> Iterator[Block]:
    if not (common := _common_ground(public)):
        yield _none(public)
        return
    alike = "most gave the same answer" if public.results._by_shares else "the mean is close to the others'"
    yield Sentence(f"In every group that was heard, {alike}. Those with most answers come first.")
    for phrase, items in common.items():
        yield Section(f"What {phrase}", _listing(public, "", items))


def _about_differences(public: PublicResults) -> str:
    if public.results.tested:
        return "Two groups lie further apart than chance would put them. The widest gaps come first."
    gap = f"{100 * WIDE:.0f} points" if public.results._by_shares else f"{WIDE:.0%} of the scale"
    return (
        f"Two groups lie {gap} or more apart, with answers enough to see it. The widest gaps come first. The "
        "groups were formed from these same votes, so they are bound to differ. The gaps describe the "
        "groups, and are no test of anything."
    )


def _none(public: PublicResults) -> Sentence:
    return Sentence(f"There is no such {singular(public.results.nouns['items'])}.")


def _listing(public: PublicResults, about: str, items: pl.DataFrame) -> list[Block]:
    if items.is_empty():
        return [_none(public)]
    most_heard = sorted(public.groups, key=lambda name: -len(public.by_group[name].rows))[:MOST_GROUPS]
    if len(public.groups) > MOST_GROUPS:
        about += f" Only the {MOST_GROUPS} groups that were heard most are shown."
    table = public.table(items, [name for name in public.groups if name in most_heard], MOST_LISTED)
    return [Sentence(about.strip()), table] if about else [table]


def _follow_up(snapshot: Snapshot, public: PublicResults) -> Iterator[Block]:
    answers, (people, things) = public.answers, snapshot.nouns.values()
    if (returned := len(np.unique(answers.users[answers.follow_up]))) < FEWEST_PEOPLE:
        yield Sentence(
            "Fewer than five people have answered it so far."
            if returned
            else "No follow-up answers have come in."
        )
        return
    yield Sentence(
        f"In the follow-up, {count(returned, people)} gave {count(answers.follow_up.sum(), 'answers')} on "
        f"{count(len(np.unique(answers.items[answers.follow_up])), things)}. They are counted above."
    )
    heard = [
        {
            "name": name,
            "before": _answered_by(public, rows, ~answers.follow_up),
            "now": _answered_by(public, rows),
        }
        for name, rows in _everyone_and_groups(snapshot, public).items()
    ]
    columns = [
        Column("Group", "name"),
        Column(f"{things.capitalize()} heard on before", "before"),
        Column("Now", "now"),
    ]
    yield Table("", columns, heard)
    ids = snapshot.ids("items")
    earlier = pl.DataFrame(
        {"item": ids, "earlier": np.bincount(answers.items[~answers.follow_up], minlength=len(ids))}
    )
    changed = public.listed.join(earlier, on="item", maintain_order="left").filter(
        pl.col("answers") > pl.col("earlier")
    )
    shown = changed.filter(
        (pl.col("earlier") < FEWEST_PEOPLE) | pl.col("item").is_in(public.before.rows["item"].implode())
    ).sort(pl.col("earlier") / pl.col("answers"), maintain_order=True)
    if hidden := len(changed) - len(shown):
        yield Sentence(
            f"On {count(hidden, things)} the change is not shown, since it would give people's answers away."
        )
    yield public.table_of(shown, [("Before", public.before), ("Now", public.everyone)], MOST_LISTED)


def _reading(snapshot: Snapshot, public: PublicResults) -> Iterator[Block]:
    yield Sentence(
        "The range in brackets is a 95% interval. It shows how far the figure could move by chance among "
        "people like those who answered. The fewer the answers, the wider it is."
    )
    yield Sentence(public.protection)
    yield from public.left_out()
    if left_out := [
        count(number, snapshot.nouns[side]) for side, number in snapshot.excluded.items() if number
    ]:
        yield Sentence(f"Left out by the organiser: {' and '.join(left_out)}.")
