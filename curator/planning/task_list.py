"""`plan check`: what a list of tasks that a person edited breaks and achieves."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints
from curator.errors import UnmetError
from curator.output.blocks import Block, Caution, Sentence
from curator.output.result import INLINE, NOT_IN_JSON, Result, figure
from curator.planning.check import Fault, broken_rules
from curator.planning.context import PlanContext
from curator.planning.effect import Effect, Workload
from curator.planning.history import History
from curator.planning.lists import matched
from curator.planning.objectives import appraised, check, objective_named
from curator.planning.outlook import effect_of, workload_of
from curator.planning.pipeline import folded, last_round, prepare, record
from curator.planning.plan import Plan
from curator.planning.problem import Solved
from curator.planning.reductions import with_recruits
from curator.planning.request import GOALS, RANKS, Request
from curator.store.snapshot import Snapshot
from curator.text import count, some

UNASKABLE = ("repeat", "observed", "self", "sent")


class ListFault(TypedDict):
    limit: str
    message: str
    lines: list[int]
    entities: list[list[str]]


@dataclass(frozen=True, eq=False)
class PlanCheck(Result):
    """What a list of tasks breaks and achieves. The figures leave out the tasks that cannot be asked."""

    faults: tuple[ListFault, ...]
    workload: Workload = field(metadata=INLINE, repr=False)
    effect: Effect = field(metadata=INLINE, repr=False)
    was_to_keep: bool = field(metadata=NOT_IN_JSON, repr=False)

    @figure
    def ok(self) -> bool:
        return not self.faults

    @property
    def gain(self) -> int:
        return self.workload.gain

    @property
    def failure(self) -> UnmetError | None:
        message = "The list is not stored." if self.was_to_keep else "The list does not pass."
        return None if self.ok else UnmetError(message, "Mend it, or loosen the limit.")

    def blocks(self) -> Iterator[Block]:
        yield from (Caution(f"{fault['limit']}: {fault['message']}") for fault in self.faults)
        if self.ok:
            stored = ", and is stored as the latest plan" if self.was_to_keep else ""
            yield Sentence(f"The list obeys every limit{stored}.")
        yield from self.effect.headline(self.workload)
        yield from self.effect.details(self.workload)


def check_list(
    snapshot: Snapshot,
    listed: pl.DataFrame,
    latest: Plan | None,
    keep: bool,
    given: dict[str, Any],
) -> PlanCheck:
    objective, is_like_latest = "grow", latest is not None and not given.keys() & RANKS
    if latest and is_like_latest:
        objective_named(objective := latest.objective).refuse_edits()
        displaced = GOALS if given.keys() & GOALS else ()
        given = {name: value for name, value in latest.options.items() if name not in displaced} | given
    history = History.of(snapshot, leaving_out=None if keep or latest is None else latest.plan_id)
    last = (
        last_round(snapshot, history, latest.plan_id)
        if latest and is_like_latest and latest.campaign
        else None
    )
    context = prepare(snapshot, Request.of(objective, **given), history, last)
    solution, lines = (
        matched(snapshot, listed, context.request.options["recruits"]),
        listed["line"].to_numpy(),
    )
    context = folded(context, solution.tasks)
    known, faults = (solution.tasks.users >= 0) & (solution.tasks.items >= 0), []
    if not known.all():
        unknown = Fault("unknown", "naming an id that is unknown or excluded", np.flatnonzero(~known))
        faults.append(_worded(context, unknown, lines, 0))
    tasks, usable = solution.tasks[known], np.ones(known.sum(), bool)
    broken = broken_rules(with_recruits(context.problem, solution.recruits), tasks)
    for fault in broken:
        usable[fault.tasks] &= fault.limit not in UNASKABLE
    plan = appraised(context.problem, replace(solution, tasks=tasks[usable]))
    faults += [
        _worded(context, fault, lines[known], solution.recruits) for fault in broken + plan.missed_goals
    ]
    if keep and not faults:
        record(context, check(context.problem, Solved(plan.solution)))
    return PlanCheck(tuple(faults), workload_of(context, plan), effect_of(context, plan), keep)


def _worded(context: PlanContext, fault: Fault, lines: Ints, recruits: int) -> ListFault:
    at, first = lines[fault.tasks].tolist(), context.problem.graph.num_users
    is_recruit = (fault.nodes >= first) & (fault.nodes < first + recruits)
    known = fault.nodes[~is_recruit]
    entities = context.entities(known - recruits * (known >= first))
    entities += [("users", "a recruit") for _ in fault.nodes[is_recruit]]
    where = f" ({'lines' if len(at) > 1 else 'line'} {some(list(map(str, at)))})" if at else ""
    message = f"{count(len(at), 'tasks') if at else context.named(entities)} {fault.message}{where}."
    return {"limit": fault.limit, "message": message, "lines": at, "entities": list(map(list, entities))}
