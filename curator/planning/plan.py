"""The results that `Project` gives for plans."""

import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from curator.files import apart_from, written_whole
from curator.output.charts import ResultChart, bar_chart
from curator.output.showing import Shown, sentences
from curator.planning.effect import caution, summary
from curator.planning.objectives import objective_named
from curator.store.database import Database
from curator.store.plans import StoredPlan, plan_tasks
from curator.store.sources import source_files
from curator.text import count


@dataclass(frozen=True, eq=False)
class Plan(Shown):
    """A stored plan. `gain` assumes that its tasks are all answered, and no others."""

    plan_id: int
    objective: str
    gain: int
    bound: float
    optimal: bool
    expected_gain: float | None
    _stored: StoredPlan = field(repr=False)
    _database: Database = field(repr=False)

    _TABLES = ("tasks", "groups")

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
        return pl.DataFrame(
            [{"group": name, **row} for name, row in self._stored.result.get("groups", {}).items()]
        )

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of `Project.plan` that ask for this plan, with every list written out."""
        return copy.deepcopy(self._stored.request)

    @sentences
    def summary(self) -> tuple[str, ...]:
        return tuple(objective_named(self.objective).sentences(self._stored.result))

    @property
    def caution(self) -> str | None:
        """What a few missing answers would do, for a plan that counts on every one."""
        return None if "response_rate" in self._stored.request else caution(self._stored.result)

    @property
    def charts(self) -> dict[str, ResultChart]:
        people = self.loads.group_by("tasks").len().sort("tasks")
        names = [count(load, "tasks") for load in people["tasks"]]
        return {"loads": bar_chart("How the work is shared.", names, {"": people["len"]}, "People")}

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._stored.result)

    def write_csv(self, path: str | Path) -> None:
        """For programs: ids are written as they are. `Project.export` writes for people and spreadsheets."""
        with self._database.reading() as connection:
            target = apart_from(path, [self._database.path, *source_files(connection)])
        with written_whole(target) as draft:
            self.tasks.write_csv(draft)


def plan_of(stored: StoredPlan, database: Database) -> Plan:
    result = stored.result
    objective_named(result["objective"])  # loaded now, so that showing the plan takes no time
    figures = result["gain"], result["bound"], result["optimal"], result.get("expected_gain")
    return Plan(stored.plan_id, result["objective"], *figures, stored, database)


@dataclass(frozen=True, eq=False)
class PlanCheck(Shown):
    """What a list of tasks breaks and achieves. The figures leave out the tasks that cannot be asked."""

    faults: tuple[dict[str, Any], ...]
    gain: int
    _figures: dict[str, Any] = field(repr=False)

    @property
    def ok(self) -> bool:
        return not self.faults

    @sentences
    def summary(self) -> tuple[str, ...]:
        found = [f"{fault['limit']}: {fault['message']}" for fault in self.faults]
        return (*(found or ["The list obeys every limit."]), *summary(self._figures))

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy({"ok": self.ok, "faults": list(self.faults), **self._figures})
