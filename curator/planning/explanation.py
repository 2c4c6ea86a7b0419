"""`explain`: why an entity is outside the core and the cheapest way in, or why a task is in its plan."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from curator.compute.graph.coverage import depths
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Side
from curator.control import OnProgress, StopSignal
from curator.errors import InputError, NoPlanError
from curator.output.blocks import Block, Column, Headline, Sentence, Table
from curator.output.result import IF_PRESENT, NOT_IN_JSON, Result, json_key
from curator.planning.context import PlanContext
from curator.planning.pipeline import find_plan
from curator.planning.problem import Floor, Pairs
from curator.store.database import Database
from curator.store.plans import named_tasks
from curator.text import amount, count, quoted, singular

SHOWN_TASKS = 30


@dataclass(frozen=True, eq=False)
class Explanation(Result):
    """`tasks` has `user` and `item`: the way in for an entity, or the task that was asked about."""

    tasks: pl.DataFrame = field(metadata=json_key("pairs"))


@dataclass(frozen=True, eq=False)
class TaskExplanation(Explanation):
    task_id: str
    user: str
    item: str
    reason: str
    plan_id: int
    state: str

    def blocks(self) -> Iterator[Block]:
        yield Headline(
            f"{self.task_id} of plan {self.plan_id} asks {self.user} about {self.item}: {self.reason}."
        )
        yield Sentence(f"It is {self.state}.")


@dataclass(frozen=True, eq=False, kw_only=True)
class EntityExplanation(Explanation):
    """`size` counts the tasks of the way in. It is None where there is none, and `obstacle` says why."""

    side: Side
    id: str
    label: str | None
    in_core: bool
    needs: int
    degree: int
    core_number: int
    neighbours_in_core: int
    size: int | None = field(default=0, metadata=json_key("tasks"))
    gain: int | None = field(default=None, metadata=IF_PRESENT)
    bound: float | None = field(default=None, metadata=IF_PRESENT)
    optimal: bool | None = field(default=None, metadata=IF_PRESENT)
    cost: float | None = field(default=None, metadata=NOT_IN_JSON)
    obstacle: str = field(default="", metadata=NOT_IN_JSON)
    minimums: Minimums | None = field(metadata=NOT_IN_JSON)
    nouns: dict[Side, str] = field(metadata=NOT_IN_JSON)

    def blocks(self) -> Iterator[Block]:
        name = f"{singular(self.nouns[self.side]).capitalize()} {self.id}"
        name += f" ({self.label})" if self.label else ""
        has, held = f"It has {count(self.degree, 'observations')}", self.neighbours_in_core
        if self.in_core:
            yield Headline(f"{name} passes the core condition at {self.minimums}.")
            yield Sentence(f"{has}, {held:,} of them within the core, and needs {self.needs:,}.")
            return
        yield Headline(f"{name} cannot be validated at {self.minimums}.")
        yield Sentence(f"{has}, and needs {self.needs:,} within the core.")
        if thin := self.degree - held:
            others = self.nouns["items" if self.side == "users" else "users"]
            yield Sentence(
                f"Of those it has, {thin:,} are with {others} that are outside the core themselves."
            )
        yield Sentence(self.obstacle or self._way_in())
        columns = [Column("ask", "user", side="users"), Column("about", "item", is_text=True, side="items")]
        yield Table("", columns, self.tasks, SHOWN_TASKS, "--json lists them all.")

    def _way_in(self) -> str:
        way = f"The cheapest way in {'is' if self.optimal else 'found is'} {count(len(self.tasks), 'tasks')}"
        if self.cost is not None:
            way += f" costing {amount(self.cost)}"
        if others := (self.gain or 1) - 1:
            way += (
                f", which also {'brings' if len(self.tasks) == 1 else 'bring'} in {count(others, 'others')}"
            )
        return f"{way}." if self.optimal else f"{way}. None can take less than {amount(self.bound or 0)}."


def explain_task(database: Database, task_id: str) -> Explanation:
    found = named_tasks(database, [task_id])
    return TaskExplanation(found.select("user", "item"), **found.row(0, named=True))


def explain_entity(
    context: PlanContext, side: Side, id_: str, progress: OnProgress | None, stop: StopSignal | None
) -> Explanation:
    snapshot, problem, graph = context.snapshot, context.problem, context.problem.graph
    if (row := int(snapshot.rows_of_ids(side, [id_])[0])) < 0:
        raise InputError(
            f"There is no {singular(snapshot.nouns[side])} {quoted(id_)}, or it is excluded.",
            "Write the id as it is in the data; 007 is not 7.",
        )
    node = graph.nodes(side).start + row
    found = EntityExplanation(
        tasks=pl.DataFrame(schema={"user": pl.String, "item": pl.String}),
        side=side,
        id=id_,
        label=snapshot.labels(side)[row],
        in_core=bool(problem.core[node]),
        needs=int(problem.thresholds[node]),
        degree=int(graph.degrees[node]),
        core_number=int(depths(graph)[node]),
        neighbours_in_core=int(problem.core[graph.neighbours(node)].sum()),
        minimums=context.request.minimums,
        nouns=snapshot.nouns,
    )
    if found.in_core:
        return found
    # As things stand: whatever may come of tasks that are out, and with every answer given.
    alone = replace(problem, response=None, outstanding=Pairs(), outstanding_chances=np.zeros(0))
    alone = replace(alone, floors=(Floor(np.array([node]), 1, limit=""),), budget=None)
    try:
        plan = find_plan(replace(context, problem=alone), progress, stop)
    except NoPlanError as error:
        return replace(found, size=None, obstacle=str(error))
    tasks, money = plan.tasks, context.prices.money
    return replace(
        found,
        tasks=pl.DataFrame(
            {"user": snapshot.ids("users")[tasks.users], "item": snapshot.ids("items")[tasks.items]}
        ),
        size=len(tasks),
        gain=int(plan.gained.sum()),
        bound=money(plan.bound.cost),
        optimal=plan.optimal,
        cost=money(problem.rules.cost(tasks)) if context.request.has_prices else None,
    )
