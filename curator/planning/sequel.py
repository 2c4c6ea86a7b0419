"""`plan next`: the next round of whatever is under way, and the fewest answers that would finish it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from curator.compute.graph.sample import Mask
from curator.control import OnProgress, StopSignal
from curator.files import written_whole
from curator.options import MOST
from curator.output.blocks import Block, Headline, NextStep
from curator.output.result import Result, json_key
from curator.planning.conclusion import RESULTS, conclusion
from curator.planning.effort import Effort
from curator.planning.history import History
from curator.planning.objectives import check, objective_named, solve
from curator.planning.objectives.grow import keeping_promise
from curator.planning.pipeline import best_plan, last_round, load_plan, prepare, record
from curator.planning.plan import Plan
from curator.planning.problem import Blocked
from curator.planning.request import Request
from curator.planning.response import MIN_ASKED
from curator.store.plans import promised_nodes, unsent_plan
from curator.store.rounds import PlanRecord
from curator.store.snapshot import Snapshot
from curator.text import count

DISTANCE_SECONDS, DISTANCE_ROUNDS = 5, 2
# The distance counts answers, so of a plan's options only those that close pairs apply to it.
_UNPRICED = {"response_rate": 1, "coverage": 0, "total_budget": MOST, "prefer": "none"}
_PAIR_LIMITS = ("max_per_user", "max_per_item", "available", "forbid", "match", "include_unmoderated")


@dataclass(frozen=True)
class NothingToAsk(Result):
    """In place of a plan, where the next round would be empty. Nothing is stored."""

    reason: str
    outstanding: int = 0
    plan_id: None = None
    size: int = field(default=0, metadata=json_key("tasks"))
    gain: int = 0
    bound: int = 0
    optimal: bool = True
    _conclusion: NextStep = RESULTS

    @property
    def tasks(self) -> pl.DataFrame:
        return pl.DataFrame(schema=dict.fromkeys(("task_id", "user", "item", "reason"), pl.String))

    def write_csv(self, path: str | Path) -> None:
        with written_whole(Path(path).expanduser()) as draft:
            self.tasks.write_csv(draft)

    def blocks(self) -> Iterator[Block]:
        yield Headline(f"There is nothing to ask. {self.reason}")
        if self.outstanding:
            yield NextStep("collect", arguments=["answers.csv"], purpose="To take answers back")
            yield NextStep("expire", purpose="To give up on them")
        else:
            yield self._conclusion


def plan_next(
    snapshot: Snapshot, effort: dict[str, Any], progress: OnProgress | None, stop: StopSignal | None
) -> Plan | NothingToAsk:
    database, history = snapshot.database, History.of(snapshot)
    latest = load_plan(database)
    is_unsent = latest.plan_id == unsent_plan(database) and history.since(latest.plan_id).is_empty()
    if is_unsent and (latest.campaign is None or latest.handed_over):
        return latest  # which is the next round
    if latest.live:
        return NothingToAsk("The campaign is served live, which chooses each question as it is asked for.")
    if (last := last_round(snapshot, history, latest.plan_id + 1)) is None:
        return NothingToAsk("No task has been sent.")
    own = history.since(last.plan_id)
    if not own["under_way"].any():
        out = int((own["state"] == "sent").sum())
        return NothingToAsk(
            f"No reply has come yet to the {count(out, 'tasks')} of plan {last.plan_id}.", out
        )
    options = objective_named(last.objective).next_options(last, int(own["answered"].sum()))
    end = conclusion(last.objective, last.options)
    if isinstance(options, str):
        return NothingToAsk(options, _conclusion=end)
    if len(history.evidence[0]) >= MIN_ASKED:  # What was seen takes the place of what was assumed.
        options |= {"response_rate": None, "dropout": None}
    request = Request.of(last.objective, **options | effort)
    context, plan = best_plan(prepare(snapshot, request, history, last), progress, stop)
    if len(plan.tasks):
        return load_plan(database, record(context, plan))
    if out := len(plan.problem.outstanding):
        return NothingToAsk(f"The {count(out, 'tasks')} still out would be enough.", out)
    if last.is_staged or not last.traits.counts_degrees:
        reached = "" if last.traits.is_random else "the goal is reached, or "
        reason = f"{reached}what is left of the budget and the limits buys nothing more."
        return NothingToAsk(reason.capitalize(), _conclusion=end)
    if short := int((~plan.problem.core[plan.problem.favoured]).sum()):
        return NothingToAsk(
            f"That leaves out {short:,} of those promised, for lack of people who answer and can be asked."
        )
    return NothingToAsk("All that was promised is in the core.")


def fewest_answers(snapshot: Snapshot, plan: PlanRecord) -> tuple[int, Mask] | None:
    """How many would bring in all of the promised who can still come, and the core that results.

    A task that is still out may be one of them. None if no way is found.
    """
    limits = {name: plan.request.get(name) for name in _PAIR_LIMITS}
    minimums = {"min_per_user": plan.minimums.per_user, "min_per_item": plan.minimums.per_item}
    history = History.of(snapshot)
    declined, answered = history.tasks.filter(state="declined"), history.paid.filter(state="answered")
    history = replace(history, tasks=declined, paid=answered)
    request = Request.of("grow", None, **minimums, **limits, **_UNPRICED)
    problem = prepare(snapshot, request, history).problem
    problem = keeping_promise(
        replace(problem, floors=(), response=None), promised_nodes(snapshot, plan.plan_id)
    )
    with suppress(Blocked):
        effort = replace(Effort.of(DISTANCE_SECONDS, DISTANCE_ROUNDS), is_rough=True)
        found = check(problem, solve(problem, effort))
        return len(found.tasks), found.core
    return None
