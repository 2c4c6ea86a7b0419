"""A stored plan, as `Project` gives it."""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import polars as pl

from curator.files import apart_from, written_whole
from curator.options import flag
from curator.output.blocks import Block, Caution, Chart, Column, Headline, NextStep, Sentence, Table, plain
from curator.output.charts import ResultChart, bar_chart
from curator.output.result import IF_PRESENT, INLINE, Result, as_json
from curator.planning.conclusion import with_files_found
from curator.planning.effect import Effect, Number, Workload
from curator.planning.options import OBJECTIVES, Listing
from curator.store.database import Database
from curator.store.imports import source_files
from curator.store.plans import plan_tasks
from curator.text import count, percent, singular

_CUTS = {
    "stop": "The search was stopped early.",
    "time": "The search was cut short by its time limit.",
    "death": "The search was cut short: the solver's process died, most likely out of memory.",
}


@dataclass(frozen=True)
class Displaced:
    plan_id: int
    gain: int


@dataclass(frozen=True, eq=False, kw_only=True)
class PlanFigures(Workload):
    """What is stored of a plan for any objective."""

    plan_id: int
    bound: Number
    optimal: bool
    stopped: bool = False
    cut_by: Literal["stop", "time", "death"] | None = None
    # The unsent plan whose tasks a search did not beat.
    kept_from: int | None = field(default=None, metadata=IF_PRESENT)
    # A better one, whose tasks would not do.
    displaced: Displaced | None = field(default=None, metadata=IF_PRESENT)
    # The tasks that expired, and that these stand in for.
    handed_over: int | None = field(default=None, metadata=IF_PRESENT)
    campaign: int | None = field(default=None, metadata=IF_PRESENT)  # the plan that this one carries on
    stage: int | None = field(default=None, metadata=IF_PRESENT)  # its round in that campaign
    budget_left: Number | None = field(default=None, metadata=IF_PRESENT)  # in a staged one, after this round
    live: bool | None = field(default=None, metadata=IF_PRESENT)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Plan(PlanFigures, Result):
    """A stored plan. `details` are its objective's own figures."""

    details: Any = field(metadata=INLINE)
    _options: dict[str, Any]
    _database: Database
    _said: Callable[["Plan"], Iterable[Block]]  # by its objective

    def __repr__(self) -> str:
        shown = ("plan_id", "objective", "gain", "bound", "optimal", "expected_gain")
        return f"Plan({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"

    @property
    def traits(self) -> Listing:
        return OBJECTIVES[self.objective]

    @property
    def first_plan_id(self) -> int:
        return self.campaign or self.plan_id

    @property
    def is_staged(self) -> bool:
        """Whether `plan next` spends a total budget, where otherwise it finishes what was promised."""
        has_more = self.traits.chooses_nodes and {"budget", "total_budget"} <= self._options.keys()
        return has_more or self.budget_left is not None

    @property
    def effect(self) -> Effect | None:
        """What it does to the core, if it aims at one."""
        return self.details if isinstance(self.details, Effect) else None

    @property
    def expected_gain(self) -> float | None:
        return self.effect.expected_gain if self.effect else None

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of `Project.plan` that ask for this plan, with every list written out."""
        return with_files_found(copy.deepcopy(self._options), self._database)

    @property
    def caution(self) -> str | None:
        """What a few missing answers would do, for a plan that counts on every one."""
        counts_on_all = self.effect and not self.handed_over and "response_rate" not in self._options
        return next((one.text for one in self.details.caution(self)), None) if counts_on_all else None

    @cached_property
    def tasks(self) -> pl.DataFrame:
        """`task_id`, `user`, `item` and `reason`."""
        return plan_tasks(self._database, self.plan_id)

    @property
    def loads(self) -> pl.DataFrame:
        """`user` and `tasks`, heaviest first."""
        return self.tasks.group_by("user").len("tasks").sort(["tasks", "user"], descending=[True, False])

    @property
    def groups(self) -> pl.DataFrame:
        """Each group's coverage and workload before and after. Empty for a plan with no `group`."""
        groups = self.effect.groups if self.effect else {}
        return pl.DataFrame([{"group": name, **as_json(own)} for name, own in groups.items()])

    def blocks(self) -> Iterator[Block]:
        if self.stopped:
            yield Caution(" ".join(self._cut()))
        if self.caution:
            yield Caution(self.caution)
        yield from self._said(self)
        if self.size and self._database.path is not None:
            yield Sentence(f"It is stored as plan {self.plan_id}.", private=True)
            yield NextStep("export", {"format": "xlsx", "out": "tasks.xlsx"})

    @property
    def lead(self) -> list[Block]:
        """The warnings and the headline, for a screen that has the rest a key away."""
        return [block for block in self.blocks() if isinstance(block, Caution | Headline)]

    def _cut(self) -> Iterator[str]:
        yield _CUTS[self.cut_by or "stop"]
        if self.kept_from:
            yield f"It found nothing better than the tasks of plan {self.kept_from}, so it keeps them."
        if other := self.displaced:
            yield f"It replaces plan {other.plan_id}, which gained {other.gain:,} under other options."
        yield "`curator plan resume` goes on from here."

    # A plan can hold millions of tasks, so what must read them all is not among its blocks.
    @property
    def load_table(self) -> Table:
        columns = [Column(singular(self.nouns["users"]), "user", side="users"), Column("tasks", "tasks")]
        return Table("How the work is shared", columns, self.loads)

    @property
    def charts(self) -> dict[str, ResultChart]:
        people = self.loads.group_by("tasks").len().sort("tasks")
        names = [count(load, "tasks") for load in people["tasks"]]
        return {"loads": bar_chart("How the work is shared.", names, {"": people["len"]}, "People")}

    def _repr_html_(self) -> str:
        from curator.output.documents import notebook_html

        tasks = Table(
            "Tasks", [Column(name, name, is_text=True) for name in self.tasks.columns], self.tasks, 0
        )
        return notebook_html([*self.blocks(), tasks, *(Chart(*named) for named in self.charts.items())])

    def beside(self, other: "Plan") -> Table:
        """The two plans' figures and options, side by side."""
        ours, theirs = self._compared(), other._compared()
        rows = [
            {"what": label, "theirs": theirs.get(label), "ours": ours.get(label)} for label in ours | theirs
        ]
        columns = [
            Column("", "what"),
            Column(f"plan {other.plan_id}", "theirs"),
            Column(f"plan {self.plan_id}", "ours"),
            Column("", lambda row: "≠" if row["ours"] != row["theirs"] else ""),
        ]
        return Table("Side by side", columns, rows)

    def _compared(self) -> dict[str, str]:
        shown: dict[str, Any] = {"objective": self.objective, "tasks": self.size, "cost": self.cost}
        shown |= {"people asked": self.people, "heaviest load": self.heaviest_load}
        if effect := self.effect:
            shown |= {"gain if all answer": self.gain, "expected gain": effect.expected_gain}
            shown |= {"one time in ten": effect.gain_p10, "bound": self.bound, "proven best": self.optimal}
            shown |= {"coverage after": percent(effect.coverage_after)}
            shown |= {f"gain at {one.assumed_response:.0%}": one.expected_gain for one in effect.scenarios}
            for name, group in effect.groups.items():
                shown[f"in core: {name}"] = percent(group.in_core_after / max(1, group.total))
        for name, value in self._options.items():
            shown[flag(name)] = f"{len(value):,} listed" if isinstance(value, list | dict) else value
        return {label: plain(value) for label, value in shown.items() if value is not None}

    def write_csv(self, path: str | Path) -> None:
        """For programs: ids are written as they are. `Project.export` writes for people and spreadsheets."""
        with self._database.reading() as connection:
            target = apart_from(path, [self._database.path, *source_files(connection)])
        with written_whole(target) as draft:
            self.tasks.write_csv(draft)
