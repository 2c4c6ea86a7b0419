"""The report for a dataset card: the other commands' own blocks, as far as they may be published."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from curator.audit.groups import grouping
from curator.audit.result import Audit, survey
from curator.campaign.status import Status, campaign_status
from curator.compute.graph import coverage
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Side, distinct_sides
from curator.findings.report.public_results import PublicResults
from curator.findings.verdict.publication import public_verdict
from curator.output import privacy
from curator.output.blocks import Block, Caution, Chart, Column, Headline, Section, Sentence, Table
from curator.output.charts import bar_chart, line_chart
from curator.planning.pipeline import load_plan
from curator.store import responses
from curator.store.rounds import PlanRecord
from curator.store.snapshot import Snapshot
from curator.text import count, exclusions, percent, singular

TITLE = "Where this data cannot validate a model"
USUAL_RANKS = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)
GROUPS_LISTED, ITEMS_LISTED, GROUPS_BESIDE = 100, 20, 5
# So few may lie under a cut-off, as after an exclusion or a split, without hiding it.
STRAGGLERS = 0.005
FEWEST = 10
METHOD = (
    "The data is read as a graph with a link for each observed pair. Its k-core is what is left after "
    "dropping, again and again, everything with fewer than k links. If the true values form a matrix of rank "
    "k, then outside the k-core many such matrices fit the observations equally well, so no test set drawn "
    "from them can validate a model there (Nickel, “No Free Delivery Service”, NeurIPS 2024).",
    "A repeated pair counts once. Entities with no observation count in every share. The share of cells is "
    "the core's rows times its columns, over all pairs.",
)
CAVEATS = (
    "Passing the core condition is necessary, not sufficient: a model may still be wrong inside the core.",
    "The rank is an assumption, and held-out error cannot settle it. Read the figures across ranks.",
    "The share of observations flatters, because most observations belong to a few busy entities. A model is "
    "used on cells.",
    "Anyone and anything missing from the data altogether is in none of these figures.",
)


@dataclass(frozen=True)
class CutOff:
    """`below` entities have fewer than `least` observations, and `near` have from `least` to `most`."""

    least: int
    most: int
    below: int
    near: int


def technical_sections(
    snapshot: Snapshot,
    minimums: Minimums | None,
    group: str | None,
    cuts: Mapping[Side, CutOff],
    plan: PlanRecord | None,
    public: PublicResults | None,
) -> list[Section]:
    audit, status = survey(snapshot, minimums), campaign_status(snapshot, group)
    verdict = list(judged.blocks()) if (judged := public_verdict(snapshot, minimums)) else []
    covered = list(audit.blocks())
    words = [block for block in covered if isinstance(block, Headline | Sentence | Caution)]
    leading = [block for block in verdict if isinstance(block, Headline | Caution)]
    summary: list[Block] = [*_filtered(audit, cuts), *words, *leading]
    is_begun = any(status.tasks.values())
    parts: dict[str, list[Block]] = {
        "Summary": sorted(summary, key=lambda block: not isinstance(block, Headline)),
        "Coverage": [*(block for block in covered if block not in words), _ranks(audit), *_spread(snapshot)],
        "Groups": list(_groups(snapshot, group, minimums, status)),
        "Which model is better": verdict,
        "Plan": list(_plan(snapshot, plan)),
        "Progress": list(status.blocks()) if is_begun else [],
        "Results": [] if public is None else list(_results(public)),
        "Method": [*map(Sentence, METHOD), Sentence(exclusions(audit.graph, audit.nouns, audit.excluded))],
        "Caveats": list(map(Sentence, CAVEATS)),
    }
    return [Section(title, blocks) for title, blocks in parts.items()]


def cut_offs(snapshot: Snapshot) -> dict[Side, CutOff]:
    """Judged without the campaign's own answers, which pile entities up at the rank on purpose."""
    graph, degrees = snapshot.graph, snapshot.graph.degrees.copy()
    with snapshot.database.reading() as connection:
        tallies = responses.by_entity(connection, "user"), responses.by_entity(connection, "item")
    for side, tally in zip(SIDES, tallies, strict=True):
        rows = snapshot.rows_of_nums(side, tally["num"].to_numpy())
        degrees[graph.nodes(side)][rows[rows >= 0]] -= tally["answered"].to_numpy()[rows >= 0]
    partners = {"users": graph.num_items - graph.is_undirected, "items": graph.num_users}
    sides = distinct_sides(graph.kind)
    return {side: cut for side in sides if (cut := cut_off(degrees[graph.nodes(side)], partners[side]))}


def cut_off(degrees: Ints, partners: int) -> CutOff | None:
    """A cliff at the low end of the degrees. Unfiltered degrees thin out there, or go down to 1."""
    degrees = np.sort(degrees[degrees > 0])
    if len(degrees) < FEWEST or not 2 <= (least := int(degrees[int(len(degrees) * STRAGGLERS)])) < partners:
        return None
    # Half the spread that chance alone gives a count, so that a bell curve's foot is no cliff.
    width = math.ceil(math.sqrt(least) / 2)
    below, near, next_band = np.diff(np.searchsorted(degrees, [0, least, least + width, least + 2 * width]))
    if near < max(FEWEST, 10 * below, next_band / 2):
        return None
    return CutOff(least, least + width - 1, int(below), int(near))


def _filtered(audit: Audit, cuts: Mapping[Side, CutOff]) -> Iterator[Block]:
    for side, cut in cuts.items():
        noun, band = audit.nouns[side], f"{cut.least} to {cut.most}" if cut.most > cut.least else cut.least
        yield Caution(
            f"The {noun} look already filtered, or collected to a quota. Of those observed, "
            f"{cut.below or 'none'} came with fewer than {cut.least} observations, yet {cut.near:,} came "
            f"with {band}. If others were dropped, every share here overstates the coverage of all {noun}."
        )


def _ranks(audit: Audit) -> Table:
    names = {f"{side[:-1]}_coverage": audit.nouns[side].capitalize() for side in distinct_sides(audit.graph)}
    names |= {"observation_coverage": "Observations", "cell_coverage": "Cells"}
    ranks = {*USUAL_RANKS, audit.rank or 1, max(audit.max_core, 1), audit.max_core + 1}
    columns = [Column("Rank", "rank"), *(Column(name, key, percent) for key, name in names.items())]
    return Table("What passes at each rank", columns, audit.curve.filter(pl.col("rank").is_in(ranks)))


def _spread(snapshot: Snapshot) -> Iterator[Block]:
    graph, lines = snapshot.graph, {}
    for side in distinct_sides(graph.kind):
        noun, degrees = snapshot.nouns[side], np.sort(graph.degrees[graph.nodes(side)])
        median = count(degrees[(len(degrees) - 1) // 2], "observations")
        yield Sentence(f"The median {singular(noun)} has {median}, and the busiest {degrees[-1]:,}.")
        values, counts = np.unique(degrees[degrees > 0], return_counts=True)
        lines[noun.capitalize()] = values, np.cumsum(counts[::-1])[::-1] / len(degrees)
    about, up = "How unevenly the observations are spread.", "Share with at least so many"
    yield Chart("spread", line_chart(about, lines, "Observations", up, shares=True, log="x"))


def _groups(
    snapshot: Snapshot, group: str | None, minimums: Minimums | None, status: Status
) -> Iterator[Block]:
    """The audit's own table is private, since it shows groups of any size."""
    if group is None or minimums is None:
        yield Sentence(
            "No groups' coverage was compared, which takes a rank and an attribute. The shares above can "
            "hide one that is left out."
        )
        return
    graph, given = snapshot.graph, grouping(snapshot, group)
    core = coverage.in_core(graph, minimums)[graph.nodes(given.side)]
    # In a graph of one kind of entity, either end may be a person.
    are_people = given.side == "users" or graph.kind != "bipartite"
    members = privacy.publishable(given.members, len(core)) if are_people else given.members
    note, noun = privacy.note(given.members, members), snapshot.nouns[given.side]
    yield Sentence(
        f"The {noun} by {group}, at {minimums}. A small group's share rests on few members. {note}".strip()
    )
    if not members:
        return
    rows = [(name, len(own), int(core[own].sum())) for name, own in members.items()]
    table = pl.DataFrame(rows, ["name", "total", "in_core"], orient="row")
    table = table.with_columns(share=pl.col("in_core") / pl.col("total")).sort(
        "share", -pl.col("total"), "name"
    )
    columns = [Column("Group", "name"), Column(noun.capitalize(), "total"), Column("In the core", "in_core")]
    columns.append(Column("Share", "share", percent))
    if status.asked and (given.side == "users" or not are_people):
        response = (
            _response_of_people(snapshot, members, status) if are_people else _response_on_items(status)
        )
        columns.append(Column("Tasks answered", lambda row: response.get(row["name"])))
    about = "Each group's share in the core, worst first."
    yield Chart(
        "groups",
        bar_chart(about, list(table["name"]), {"": table["share"]}, "Share in the core", shares=True),
    )
    yield Table("", columns, table, GROUPS_LISTED)


def _response_of_people(snapshot: Snapshot, members: dict[str, Ints], status: Status) -> dict[str, str]:
    asked, response = snapshot.rows_of_ids("users", status.people["user"]), {}
    safe = privacy.safe_groups(members, asked)
    for name, rows in members.items():
        own = status.people.filter(np.isin(asked, rows))
        hidden = "withheld" if len(own) >= privacy.FEWEST_PEOPLE else "too few asked"
        response[name] = f"{own['answered'].sum():,} of {own['asked'].sum():,}" if name in safe else hidden
    return response


def _response_on_items(status: Status) -> dict[str, str]:
    groups = [] if status.groups is None else status.groups.to_dicts()
    return {group["group"]: f"{group['answered']:,} of {group['asked']:,}" for group in groups}


def _plan(snapshot: Snapshot, record: PlanRecord | None) -> Iterator[Block]:
    if record is None:
        yield Sentence("No new observations have been planned.")
        return
    since = " The data has changed since it was made." if record.revision != snapshot.revision else ""
    yield Sentence(f"The latest plan, number {record.plan_id}, is to {record.traits.aim}.{since}")
    yield from load_plan(snapshot.database, record.plan_id).blocks()


def _results(public: PublicResults) -> Iterator[Block]:
    """Labels stay with the curator: only their totals are published."""
    results = public.results
    yield from results.blocks()
    if results.method == "mean" and len(items := public.listed):
        order = "where the groups differ" if results.by_group is not None else "with most answers"
        yield Sentence(f"The {results.nouns['items']} {order} come first. {public.protection}")
        groups = public.groups if len(public.groups) <= GROUPS_BESIDE else []
        yield public.table(items, groups, ITEMS_LISTED)
    yield from public.left_out()
