"""What the report says."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from curator.audit.result import Audit
from curator.campaign.status import Status
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Side
from curator.findings.report.blocks import Block, Flag, TableBlock
from curator.findings.report.filtering import CutOff
from curator.output.charts import line_chart
from curator.store.rounds import PlanRecord
from curator.text import both_sides, count, exclusions, percent, singular

USUAL_RANKS = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000)
_AIMS = {
    "connect": "raise the least observed",
    "grow": "enlarge the core",
    "identify": "pin the matrix down",
}
_BOUNDS = {
    "gain": "gains more than {:,.0f}",
    "weighted_gain": "has a weighted gain above {:,.2f}",
    "tasks": "takes fewer tasks than {:,.0f}",
    "cost": "costs less than {:,.2f}",
}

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


def _sides(audit: Audit) -> tuple[Side, ...]:
    return SIDES[:1] if audit.graph == "undirected" else SIDES


def overview(audit: Audit, minimums: Minimums | None, cut_offs: Mapping[Side, CutOff]) -> Iterator[Block]:
    domain = both_sides(audit.graph, audit.nouns, audit.users.total, audit.items.total)
    excluded = exclusions(audit.graph, audit.nouns, audit.excluded)
    yield f"The data has {count(audit.observations, 'observations')} of {domain}. {excluded}"
    if minimums:
        cells, observed = audit.cell_coverage or 0.0, audit.observation_coverage or 0.0
        pair = " × ".join(singular(audit.nouns[side]) for side in SIDES)
        shares = ", ".join(
            f"{percent(getattr(audit, side).share)} of the {audit.nouns[side]}" for side in _sides(audit)
        )
        yield (
            f"At {minimums}, a model cannot be validated on {percent(1 - cells)} of the cells, that is, of "
            f"all {pair} pairs. What passes the core condition is {percent(cells)} of the cells, {shares} "
            f"and {percent(observed)} of the observations."
        )
    for side, cut in cut_offs.items():
        noun, band = audit.nouns[side], f"{cut.least} to {cut.most}" if cut.most > cut.least else cut.least
        yield Flag(
            f"The {noun} look already filtered, or collected to a quota. Of those observed, "
            f"{cut.below or 'none'} came with fewer than {cut.least} observations, yet {cut.near:,} came "
            f"with {band}. If others were dropped, every share here overstates the coverage of all {noun}."
        )


def across_ranks(audit: Audit) -> Iterator[Block]:
    names = {f"{side[:-1]}_coverage": audit.nouns[side].capitalize() for side in _sides(audit)}
    names |= {"observation_coverage": "Observations", "cell_coverage": "Cells"}
    ranks = {*USUAL_RANKS, audit.rank or 1, max(audit.max_core, 1), audit.max_core + 1}
    rows = audit.curve.filter(pl.col("rank").is_in(ranks)).select("rank", *names).rows()
    yield f"The share of each that passes the core condition. Above rank {audit.max_core} nothing does."
    yield audit.charts["coverage"]
    yield TableBlock(
        ["Rank", *names.values()], [[str(rank), *map(percent, shares)] for rank, *shares in rows]
    )


def spread(degrees: Mapping[str, Ints]) -> Iterator[Block]:
    """`degrees` holds each side's, under its noun."""
    yield " ".join(
        f"The median {singular(noun)} has {count(np.sort(own)[(len(own) - 1) // 2], 'observations')}, "
        f"and the busiest {own.max():,}."
        for noun, own in degrees.items()
    )
    lines = {}
    for noun, own in degrees.items():
        values, counts = np.unique(own[own > 0], return_counts=True)
        lines[noun.capitalize()] = values, np.cumsum(counts[::-1])[::-1] / len(own)
    about = "How unevenly the observations are spread."
    yield line_chart(about, lines, "Observations", "Share with at least so many", shares=True, log="x")


def plan(record: PlanRecord, is_stale: bool) -> Iterator[Block]:
    result = record.result
    yield (
        f"The latest plan, number {record.plan_id}, asks for {count(result['tasks'], 'tasks')} to "
        f"{_AIMS[record.objective]} at {record.minimums}. If they are all answered, it brings "
        f"{count(result['gain'], 'entities')} into the core."
    )
    if (expected := result.get("expected_gain")) is None:
        yield "It assumes that everyone answers. A few missing answers can undo most of such a plan's gain."
    else:
        rate, earlier = result["response"]["rate"], result["outstanding"]
        counting = f", counting {count(earlier, 'tasks')} sent earlier" * (earlier > 0)
        yield f"At {percent(rate)} response, the expected gain is {expected:,.0f}{counting}."
    if result["optimal"]:
        yield "It is proven to be the best possible."
    elif result["bound"] is not None:
        limit = _BOUNDS[result["bound_on"]].format(result["bound"])
        yield f"It is not proven to be the best, but no plan {limit}."
    if is_stale:
        yield "The data has changed since it was made."


def progress(status: Status) -> Iterator[Block]:
    yield " ".join(status.summary[:-1])
    if not status.rounds:
        yield "No task has been handed out yet."
        return
    yield status.charts["rounds"]
    columns = ("asked", "answered", "declined", "expired", "outstanding", "promised", "realised")
    rows = [
        [f"Round {round.round}", *(f"{getattr(round, name):,}" for name in columns)]
        for round in status.rounds
    ]
    yield TableBlock(["Round", *map(str.capitalize, columns)], rows)
    yield (
        "Promised counts the entities that a round's plan would bring into the core, and realised those of "
        "them that are in it now. Only the answers to a planned test are a random sample."
    )
