"""Where a campaign stands."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.campaign.distance import Distance, distance_left
from curator.campaign.plan_target import PlanTarget, plain_core
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Kind, Side, distinct_sides
from curator.output.blocks import Block, Chart, Column, Headline, NextStep, Sentence, Table
from curator.output.charts import bar_chart
from curator.output.result import NOT_IN_JSON, Result, figure, json_form
from curator.planning.conclusion import RESULTS, conclusion, with_files_found
from curator.store import links, responses, rounds
from curator.store.collections import list_collections
from curator.store.links import LinkTurnout
from curator.store.snapshot import Snapshot
from curator.text import count, percent, singular

STATES = ("planned", "sent", "answered", "declined", "expired")
PEOPLE_SHOWN = 10
_COUNTS = {
    "asked": "Asked",
    "answered": "Answered",
    "declined": "Declined",
    "expired": "Expired",
    "outstanding": "Out",
}
_STAMP = "%Y-%m-%dT%H:%M:%SZ"


def _by_name(groups: pl.DataFrame | None) -> dict[str, Any]:
    return {row.pop("group"): row for row in ([] if groups is None else groups.to_dicts())}


def _stamped(collections: pl.DataFrame) -> pl.DataFrame:
    return collections.with_columns(pl.col("added_at").dt.strftime(_STAMP))


@dataclass(frozen=True)
class Round:
    """`promised` counts the entities that its plan would bring into the core, `realised` those now in it."""

    round: int
    plan_id: int
    opened_at: datetime = field(metadata=json_form(lambda time: time.strftime(_STAMP)))
    asked: int
    answered: int
    declined: int
    expired: int
    outstanding: int
    retired: int
    response: float | None
    spent: float | None
    promised: int
    realised: int


@dataclass(frozen=True)
class Coverage:
    """The share of users plus items in the latest plan's core: with all that it promised, and now."""

    plan_id: int
    minimums: Minimums = field(metadata=NOT_IN_JSON)
    promised: float
    realised: float

    @figure
    def min_per_user(self) -> int:
        return self.minimums.per_user

    @figure
    def min_per_item(self) -> int:
        return self.minimums.per_item


@dataclass(frozen=True, eq=False)
class Status(Result):
    """`spent` is the price of the answers and `committed` of the tasks still out, or None without prices.

    `owed` has the price of each person's answers, in all and by round.
    """

    tasks: dict[str, int]
    retired: int
    spent: float | None
    committed: float | None
    coverage: Coverage | None
    distance: Distance | None = field(metadata=NOT_IN_JSON)
    rounds: tuple[Round, ...]
    people: pl.DataFrame
    groups: pl.DataFrame | None = field(metadata=json_form(_by_name))
    collections: pl.DataFrame = field(metadata=json_form(_stamped))
    graph: Kind = field(metadata=NOT_IN_JSON)
    nouns: dict[Side, str] = field(metadata=NOT_IN_JSON)
    excluded: dict[Side, int]
    owed: pl.DataFrame = field(metadata=NOT_IN_JSON)
    turnout: LinkTurnout | None
    conclusion: NextStep = field(default=RESULTS, metadata=NOT_IN_JSON)
    _outlasts_promise: bool = False  # as a staged campaign does, and whatever aims at no core
    _lists_everyone: bool = False
    _owed_file: Path | None = None

    @property
    def asked(self) -> int:
        return sum(self.tasks.values()) - self.tasks["planned"]

    @figure
    def response(self) -> float | None:
        """The share of the tasks asked that have an answer so far."""
        return self.tasks["answered"] / self.asked if self.asked else None

    @figure
    def answers_needed(self) -> int | None:
        """The fewest that would bring in all that was promised. None where no plan aims at a core."""
        return self.distance.answers if self.distance else None

    def blocks(self) -> Iterator[Block]:
        yield Headline(f"Tasks: {', '.join(f'{number:,} {state}' for state, number in self.tasks.items())}.")
        yield from self.distance.blocks() if self.distance else ()
        yield from self._sentences()
        yield from self._tables()
        if self.rounds:
            names = [f"Round {round.round}" for round in self.rounds]
            parts = {state: [getattr(round, state) for round in self.rounds] for state in list(_COUNTS)[1:]}
            yield Chart("rounds", bar_chart("What became of each round's tasks.", names, parts, "Tasks"))
        yield from self._next_steps()

    def _sentences(self) -> Iterator[Sentence]:
        if self.retired:
            yield Sentence(f"Retired as no longer needed, and left out of the response: {self.retired:,}.")
        if self.response is not None:
            yield Sentence(
                f"Response so far: {percent(self.response)} of {count(self.asked, 'tasks')} asked."
            )
        if self.turnout:
            yield Sentence(f"Turnout: {self.turnout}.", private=True)
        if self.spent is not None:
            money = f"{self.spent:,.2f} spent on answers, {self.committed:,.2f} on tasks still out"
            yield Sentence(f"Money: {money}.", private=True)
        if coverage := self.coverage:
            yield Sentence(
                f"Coverage at {coverage.minimums}: {percent(coverage.realised)} now, against "
                f"{percent(coverage.promised)} promised by plan {coverage.plan_id}."
            )
        if sides := [side for side in distinct_sides(self.graph) if self.excluded[side]]:
            excluded = " and ".join(count(self.excluded[side], self.nouns[side]) for side in sides)
            yield Sentence(f"Excluded, and in no figure: {excluded}.", private=True)
        if self._owed_file:
            total = f"the total owed to {count(len(self.owed), 'people')} is {self.owed['owed'].sum():,.2f}"
            unpriced = count(int(self.owed["unpriced"].sum()), "answers")
            gap = (
                f" It leaves out {unpriced} to plans that had no prices."
                if self.owed["unpriced"].sum()
                else ""
            )
            yield Sentence(f"Wrote {self._owed_file}: {total}.{gap}", private=True)

    def _tables(self) -> Iterator[Table]:
        def with_money(heading: str) -> list[Column]:
            money = [Column(heading, "spent", "{:,.2f}".format)]
            return tallies if self.spent is None else tallies + money

        # Only the counts that hold anything, so that the tables fit 80 columns.
        shown = [name for name in _COUNTS if any(getattr(round, name) for round in self.rounds)]
        tallies = [Column(_COUNTS[name], name) for name in _COUNTS if name in ("asked", "answered", *shown)]
        tallies.append(Column("Response", "response", percent))
        brought_in = Column(
            "In core",
            lambda row: f"{row['realised']:,} of {row['promised']:,}" if row["promised"] else None,
        )
        columns = [Column("Round", "round"), *with_money("Spent"), brought_in]
        yield Table("Rounds", columns, list(map(asdict, self.rounds)), private=self.spent is not None)
        if self.groups is not None:
            columns = [Column("Group", "group"), *with_money("Spent"), Column("In core", "coverage", percent)]
            yield Table("Groups", columns, self.groups, private=True)
        if not self.rounds:
            return
        noun = self.nouns["users"]
        yield Table(
            noun.capitalize(),
            [Column(singular(noun).capitalize(), "user", side="users"), *with_money("Owed")],
            self.people,
            None if self._lists_everyone else PEOPLE_SHOWN,
            "They have most left unanswered, and --everyone lists them all.",
        )
        columns = [
            Column("Collection", "collection"),
            Column("When (UTC)", "added_at", "{:%F %R}".format, True),
        ]
        columns += [
            Column("From", "files", is_text=True),
            Column("Answered", "answered"),
            Column("Declined", "declined"),
        ]
        yield Table("Collections", columns, self.collections, private=True)

    def _next_steps(self) -> Iterator[NextStep]:
        if self.turnout and self.tasks["planned"] + self.tasks["sent"]:
            reminder = {"remind": True, "out": "reminders.csv"}
            yield NextStep("links", reminder, purpose="To remind those who are yet to finish")
        elif self.tasks["planned"]:
            yield NextStep("export", {"out": "tasks.csv"}, purpose="To hand the planned tasks out")
        elif self.rounds and self.rounds[-1].outstanding == self.rounds[-1].asked > 0:
            yield NextStep("collect", arguments=["answers.csv"], purpose="To take answers back")
        elif self.rounds:
            if self.answers_needed != 0 or self._outlasts_promise:
                yield NextStep("plan next")
            yield self.conclusion
        else:
            yield NextStep("plan grow", {"rank": 10, "budget": 100}, purpose="To plan a round, for example")


def campaign_status(snapshot: Snapshot, group: str | None) -> Status:
    """The distance left may take a search of some seconds."""
    with snapshot.database.reading() as connection:
        totals, by_round = responses.state_totals(connection), responses.by_round(connection)
        people, items = responses.by_entity(connection, "user"), responses.by_entity(connection, "item")
        collections, latest = list_collections(connection), rounds.latest_plan_id(connection)
        earned = responses.earnings(connection)
        turnout = links.turnout(connection)
        of_core = rounds.latest_core_plan_id(connection)
        wanted = set(filter(None, [*by_round["plan_id"], latest]))
        plans = {plan_id: rounds.load_plan(connection, plan_id) for plan_id in wanted}
    core_at = cache(lambda minimums: plain_core(snapshot.graph, minimums.thresholds(snapshot.graph)))
    aims = {plan_id: PlanTarget(snapshot, plan, core_at(plan.minimums)) for plan_id, plan in plans.items()}
    tallies = {state: totals.get(state, (0, None)) for state in (*STATES, "retired")}
    has_prices = any(cost is not None for _, cost in tallies.values())
    end = RESULTS
    if latest is not None:
        options = with_files_found(plans[latest].request, snapshot.database)
        group, end = group or options.get("group"), conclusion(plans[latest].objective, options)
    return Status(
        tasks={state: tallies[state][0] for state in STATES},
        retired=tallies["retired"][0],
        spent=float(earned["owed"].sum()) if has_prices else None,
        committed=(tallies["sent"][1] or 0.0) if has_prices else None,
        coverage=None if of_core is None else _coverage(aims[of_core]),
        distance=_distance(aims, of_core) if of_core is not None else None,
        rounds=tuple(_round(row, aims[row["plan_id"]]) for row in by_round.iter_rows(named=True)),
        people=people.drop("num").rename({"id": "user"}),
        groups=None if group is None else _by_group(snapshot, group, people, items, aims.get(of_core or 0)),
        collections=collections,
        graph=snapshot.graph.kind,
        nouns=snapshot.nouns,
        excluded=snapshot.excluded,
        owed=_owed(earned),
        turnout=turnout,
        conclusion=end,
        _outlasts_promise=latest is not None
        and (latest != of_core or bool(plans[latest].result.get("budget_left"))),
    )


def _owed(earned: pl.DataFrame) -> pl.DataFrame:
    """With a column for each round, since people are often paid as the rounds end."""

    def total(prices: pl.Expr) -> pl.Expr:
        return pl.when(earned["owed"].is_not_null().any()).then(prices.sum().round(6))

    rounds = earned["round"].unique().sort()
    per_round = {f"round_{n}": total(pl.col("owed").filter(pl.col("round") == n)) for n in rounds}
    return earned.group_by("user", "label", maintain_order=True).agg(
        pl.col("answered", "unpriced").sum(), owed=total(pl.col("owed")), **per_round
    )


def _distance(aims: dict[int, PlanTarget], latest: int) -> Distance:
    first = aims[latest].plan.result.get("campaign", latest)
    return distance_left([aims[number] for number in sorted(aims) if first <= number <= latest])


def _round(tally: dict, aim: PlanTarget) -> Round:
    return Round(**tally, promised=int(aim.promised.sum()), realised=int((aim.promised & aim.core).sum()))


def _coverage(aim: PlanTarget) -> Coverage:
    realised = int(aim.core.sum()) / max(len(aim.core), 1)
    figures = aim.plan.result
    # An early round's own tasks reach less than it promises.
    promised = (aim.core | aim.promised).mean() if "eventual_gain" in figures else figures["coverage_after"]
    return Coverage(aim.plan.plan_id, aim.plan.minimums, float(promised), realised)


def _by_group(
    snapshot: Snapshot, spec: str, people: pl.DataFrame, items: pl.DataFrame, aim: PlanTarget | None
) -> pl.DataFrame:
    """`coverage` is the share of the group in the latest plan's core."""
    from curator.audit.groups import grouping

    groups = grouping(snapshot, spec)
    tallies = people if groups.side == "users" else items
    rows = snapshot.rows_of_nums(groups.side, tallies["num"].to_numpy())
    counts, spent = tallies.select(*_COUNTS).to_numpy(), tallies["spent"].fill_null(0).to_numpy()
    within = {name: np.isin(rows, members) for name, members in groups.members.items()}
    table = pl.DataFrame(
        [(name, *counts[own].sum(axis=0).tolist(), spent[own].sum()) for name, own in within.items()],
        {"group": pl.String} | dict.fromkeys(_COUNTS, pl.Int64) | {"spent": pl.Float64},
        orient="row",
    )
    response = (pl.col("answered") / pl.col("asked")).fill_nan(None)
    cost = pl.when(tallies["spent"].is_not_null().any()).then("spent")
    core = None if aim is None else aim.core[snapshot.graph.nodes(groups.side)]
    shares = [None if core is None or not len(own) else core[own].mean() for own in groups.members.values()]
    coverage = pl.Series(shares, dtype=pl.Float64)
    return table.select("group", *_COUNTS, response=response, spent=cost, coverage=coverage).sort(
        "response", "group", nulls_last=True
    )
