"""Where a campaign stands."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Kind, Side
from curator.output.charts import ResultChart, bar_chart
from curator.output.showing import Shown, sentences
from curator.store.links import LinkTurnout
from curator.text import count, exclusions, percent

STATES = ("planned", "sent", "answered", "declined", "expired")


@dataclass(frozen=True)
class Round:
    """`promised` counts the entities that its plan would bring into the core, `realised` those now in it."""

    round: int
    plan_id: int
    opened_at: datetime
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
    minimums: Minimums
    promised: float
    realised: float


@dataclass(frozen=True, eq=False)
class Status(Shown):
    """`spent` is the cost of the answered tasks and `committed` of the sent ones, or None without prices.

    `owed` has the price of each person's answers, in all and by round.
    """

    tasks: dict[str, int]
    retired: int
    spent: float | None
    committed: float | None
    coverage: Coverage | None
    rounds: tuple[Round, ...]
    people: pl.DataFrame
    groups: pl.DataFrame | None
    collections: pl.DataFrame
    graph: Kind
    nouns: dict[Side, str]
    excluded: dict[Side, int]
    owed: pl.DataFrame = field(default_factory=pl.DataFrame)
    turnout: LinkTurnout | None = None

    _TABLES = ("people", "groups", "collections")

    @property
    def asked(self) -> int:
        return sum(self.tasks.values()) - self.tasks["planned"]

    @property
    def response(self) -> float | None:
        """The share of the tasks asked that have an answer so far."""
        return self.tasks["answered"] / self.asked if self.asked else None

    @sentences
    def summary(self) -> list[str]:
        lines = ["Tasks: " + ", ".join(f"{number:,} {state}" for state, number in self.tasks.items()) + "."]
        if self.retired:
            lines.append(f"Retired as no longer needed, and left out of the response: {self.retired:,}.")
        if self.response is not None:
            lines.append(f"Response so far: {percent(self.response)} of {count(self.asked, 'tasks')} asked.")
        if self.turnout:
            lines.append(f"Turnout: {self.turnout}.")
        if self.spent is not None:
            lines.append(
                f"Money: {self.spent:,.2f} spent on answers, {self.committed:,.2f} on tasks still out."
            )
        if coverage := self.coverage:
            lines.append(
                f"Coverage at {coverage.minimums}: {percent(coverage.realised)} now, against "
                f"{percent(coverage.promised)} promised by plan {coverage.plan_id}."
            )
        return [*lines, exclusions(self.graph, self.nouns, self.excluded)]

    @property
    def charts(self) -> dict[str, ResultChart]:
        names = [f"Round {round.round}" for round in self.rounds]
        states = ("answered", "declined", "expired", "outstanding")
        parts = {state: [getattr(round, state) for round in self.rounds] for state in states}
        return (
            {"rounds": bar_chart("What became of each round's tasks.", names, parts, "Tasks")}
            if names
            else {}
        )

    def to_dict(self) -> dict[str, Any]:
        coverage = self.coverage and {
            "plan_id": self.coverage.plan_id,
            "min_per_user": self.coverage.minimums.per_user,
            "min_per_item": self.coverage.minimums.per_item,
            "promised": self.coverage.promised,
            "realised": self.coverage.realised,
        }
        groups = [] if self.groups is None else self.groups.to_dicts()
        return {
            **{name: getattr(self, name) for name in ("tasks", "retired", "response", "spent", "committed")},
            "coverage": coverage,
            "rounds": [asdict(round) | {"opened_at": f"{round.opened_at:%FT%TZ}"} for round in self.rounds],
            "people": self.people.to_dicts(),
            "groups": {group.pop("group"): group for group in groups},
            "collections": self.collections.with_columns(pl.col("added_at").dt.strftime("%FT%TZ")).to_dicts(),
            "excluded": self.excluded,
            "turnout": self.turnout and asdict(self.turnout),
        }
