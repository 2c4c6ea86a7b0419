"""Where a campaign stands."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from curator.campaign.distance import Distance
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Kind, Side, distinct_sides
from curator.output.blocks import Block, Chart, Column, Headline, NextStep, Sentence, Table
from curator.output.charts import bar_chart
from curator.output.result import NOT_IN_JSON, Result, figure, json_form
from curator.store.links import LinkTurnout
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
        if self.rounds:
            yield from self._tables()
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

        tallies = [Column(heading, name) for name, heading in _COUNTS.items()]
        tallies.append(Column("Response", "response", percent))
        brought_in = Column(
            "Now in core",
            lambda row: f"{row['realised']:,} of {row['promised']:,}" if row["promised"] else None,
        )
        columns = [Column("Round", "round"), *with_money("Spent"), brought_in]
        yield Table("Rounds", columns, list(map(asdict, self.rounds)), private=self.spent is not None)
        if self.groups is not None:
            columns = [Column("Group", "group"), *with_money("Spent"), Column("In core", "coverage", percent)]
            yield Table("Groups", columns, self.groups, private=True)
        noun = self.nouns["users"]
        yield Table(
            f"{noun.capitalize()}, most unanswered first",
            [Column(singular(noun).capitalize(), "user", side="users"), *with_money("Owed")],
            self.people,
            None if self._lists_everyone else PEOPLE_SHOWN,
            "--everyone lists them all.",
        )
        columns = [
            Column("Collection", "collection"),
            Column("When (UTC)", "added_at", "{:%F %R}".format, True),
        ]
        columns += [Column("From", "files", is_text=True), *tallies[1:3]]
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
            yield NextStep("plan next")
        else:
            yield NextStep("plan grow", {"rank": 10, "budget": 100}, purpose="To plan a round, for example")
