"""A live campaign's problem, from `plan grow`'s options and the tasks that have been handed out already."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.campaign.serving.dispatch.chooser import Chooser, Replanner, first_futures
from curator.campaign.serving.dispatch.futures import CORE, live_floors
from curator.campaign.serving.dispatch.interface import Dispatcher
from curator.campaign.serving.settings import load_settings
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Mask
from curator.errors import InputError, NoPlanError
from curator.notices import notice
from curator.options import flag
from curator.output.result import as_json
from curator.planning.check import Checked
from curator.planning.context import PlanContext
from curator.planning.limits import per_row
from curator.planning.objectives import appraised, objective_named
from curator.planning.outlook import workload_of
from curator.planning.pipeline import find_plan, prepare
from curator.planning.problem import Pairs, Problem, Solution
from curator.planning.request import Request, gathered
from curator.store.plans import NewPlan, latest_live_plan, live_tasks, save_plan
from curator.store.snapshot import Snapshot
from curator.text import count, percent

FIRST_EFFORT = {"time_limit": 10, "rounds": 4}
# Live dispatch sees the response for itself, so a limits file that serves `plan` too may hold these.
_UNUSED = ("response_rate", "dropout", "assurance", "later_budget")
NOTE = "This plan is served live, so it fixes no task. Its figures hold if everyone comes and answers."


def live_request(limits: str | Path | None, options: Mapping[str, Any]) -> Request:
    given = {name: value for name, value in gathered(limits, options).items() if name not in _UNUSED}
    for name in sorted(given.keys() & {"coverage", "pin", "pin_task", "recruits", "max_people"}):
        raise InputError(f"Live dispatch has no {flag(name)}.", "Leave it out, or serve a plan.")
    return Request.of("grow", None, **given)


@dataclass(frozen=True, eq=False)
class LiveSetting:
    """The context's budget and caps are less the tasks that are over, but not yet those still `out`."""

    context: PlanContext
    out: Pairs
    over: int

    @classmethod
    def of(cls, snapshot: Snapshot, request: Request) -> "LiveSetting":
        context = prepare(snapshot, request)
        problem, graph, options, prices = context.problem, snapshot.graph, request.options, context.prices
        tasks = live_tasks(snapshot.database, request.minimums or Minimums(1, 1))
        users = snapshot.rows_of_nums("users", tasks["user_num"].to_numpy())
        items = snapshot.rows_of_nums("items", tasks["item_num"].to_numpy())
        pairs, is_known = Pairs(users, items), (users >= 0) & (items >= 0)
        is_out = is_known & (tasks["state"] == "sent").to_numpy()
        is_out &= ~pairs.among(Pairs(graph.users, graph.items), graph)
        out, over, rules = pairs[is_out], pairs[is_known & ~is_out], problem.rules

        # The limits on the whole campaign have already counted the tasks that are out.
        own_caps = per_row(snapshot, "users", options["max_per_user"], "max_per_user")
        own_caps = own_caps - np.bincount(pairs.users[is_known], minlength=graph.num_users)
        user_caps = np.fmin(own_caps, rules.user_caps).astype(np.int64)
        rules = replace(
            rules,
            user_caps=user_caps.clip(0) + np.bincount(out.users, minlength=graph.num_users),
            item_caps=(rules.item_caps - np.bincount(over.items, minlength=graph.num_items)).clip(0),
            forbidden=rules.forbidden[~rules.forbidden.among(out, graph)],
        )
        spent = prices.units(tasks.select(pl.col("cost").sum()).item()) if request.has_prices else len(tasks)
        lefts = [] if options["budget"] is None else [max(0, prices.units(options["budget"]) - spent)]
        lefts += [] if problem.campaign_left is None else [problem.campaign_left]
        live = replace(
            problem,
            rules=rules,
            budget=min(lefts) + rules.cost(out) if lefts else None,
            campaign_left=None,
            response=None,
            outstanding=Pairs(),
            outstanding_chances=np.zeros(0),
        )
        return cls(replace(context, problem=live), out, len(tasks) - len(out))


def plan_for_everyone(context: PlanContext) -> tuple[PlanContext, Checked]:
    """What `grow` would do if everyone came and answered all."""
    problem = context.problem
    effort = {} if context.request.given().keys() & FIRST_EFFORT.keys() else FIRST_EFFORT
    budget = _ample(problem) if problem.budget is None else problem.budget
    context = replace(context, request=context.request.but(**effort), problem=replace(problem, budget=budget))
    return context, find_plan(context, None, None)


def _ample(problem: Problem) -> int:
    graph, rules = problem.graph, problem.rules
    tasks = (problem.thresholds * ~problem.core).sum()
    tasks += problem.quota.lacks(graph).sum() if problem.quota else 0
    return int(tasks * (rules.user_costs.max() + rules.item_costs.max()))


class LiveDispatcher:
    """For one reading of the project. It `is_stale` once an answer that the reading had is taken back."""

    def __init__(
        self,
        setting: LiveSetting,
        chooser: Chooser,
        plan_id: int,
        patience: float,
        changed: Callable[[Chooser], None],
    ) -> None:
        self.setting, self.chooser, self.plan_id, self.patience = setting, chooser, plan_id, patience
        self.is_stale, self._changed = False, changed
        self._ids = {side: setting.context.snapshot.ids(side).to_list() for side in SIDES}
        self._rows = {side: {id_: row for row, id_ in enumerate(ids)} for side, ids in self._ids.items()}

    @property
    def is_done(self) -> bool:
        return not self.is_stale and self.chooser.is_done

    @property
    def summary(self) -> str:
        ledger, context, core = self.chooser.ledger, self.setting.context, self.chooser.futures.chosen[CORE]
        handed = count(self.setting.over + ledger.handed, "tasks") + " handed out"
        if ledger.problem.budget is not None:
            handed += f", and {context.prices.money(ledger.left):,} of the budget left"
        reached = f"coverage is {percent(core.mean())}"
        if self.chooser.is_job:
            items = count(len(self._ids["items"]), context.snapshot.nouns["items"])
            reached = f"{np.count_nonzero(core[ledger.offset :]):,} of {items} have enough answers"
        counting = f"With the {ledger.out:,} still out, " if ledger.out else "Now "
        return f"{handed}. {counting}{reached}."

    def choose(self, user: str) -> str | None:
        if (row := self._rows["users"].get(user)) is None:
            return None
        item = self.chooser.choose(row, self.patience)
        self._changed(self.chooser)
        return None if item is None else self._ids["items"][item]

    def note(self, user: str, item: str, state: str) -> None:
        pair = self._rows["users"].get(user, -1), self._rows["items"].get(item, -1)
        if min(pair) < 0:
            return
        if self.chooser.ledger.was_observed(*pair):
            self.is_stale |= state != "answered"
        else:
            self.chooser.note(*pair, state)
            self._changed(self.chooser)

    def price(self, user: str, item: str) -> float | None:
        context, pair = self.setting.context, (self._rows["users"][user], self._rows["items"][item])
        return context.prices.money(self.chooser.ledger.cost(*pair)) if context.request.has_prices else None


class NobodyYet:
    """For a project whose people must all still join."""

    plan_id, patience, is_done, is_stale, summary = 0, float("inf"), False, False, "Nobody has joined yet."

    def choose(self, user: str) -> None:
        return None

    def note(self, user: str, item: str, state: str) -> None:
        return None

    def price(self, user: str, item: str) -> None:
        return None


@dataclass(eq=False)
class LiveCampaign:
    """What it has learnt of people and of the futures passes from each reading to the next."""

    request: Request
    patience: float
    replanner: Replanner
    _latest: tuple[LiveDispatcher, Mask] | None = None  # with the core that a full turnout would reach

    def __call__(self, snapshot: Snapshot) -> Dispatcher:
        if not snapshot.graph.num_users and _takes_walk_ins(snapshot):
            return NobodyYet()
        setting = LiveSetting.of(snapshot, self.request)
        self.request, problem = setting.context.request, setting.context.problem  # Its lists are now read.
        if self._latest is None:
            plan_id, planned = self._begin(setting.context)
            chosen, turnout = first_futures(planned), None
        else:
            before, planned = self._latest
            plan_id, old = before.plan_id, _old_nodes(before.setting.context.snapshot, snapshot)
            planned = planned[old] & (old >= 0)
            with before.chooser.lock:
                chosen = before.chooser.futures.chosen[:, old] & (old >= 0)
                turnout = before.chooser.turnout.renumbered(old[: snapshot.graph.num_users])
        floors = live_floors(problem, planned)
        chooser = Chooser(problem, floors, chosen, self.request.options["seed"], turnout, setting.over)
        for user, item in zip(setting.out.users.tolist(), setting.out.items.tolist(), strict=True):
            chooser.note(user, item, "sent")
        if self._latest is None:
            chooser.warm_up()
        dispatcher = LiveDispatcher(setting, chooser, plan_id, self.patience, self.replanner.changed)
        self._latest = dispatcher, planned
        return dispatcher

    def _begin(self, context: PlanContext) -> tuple[int, Mask]:
        """A restart with the same options goes on with the same stored plan, even if a goal is now lost."""
        minimums = self.request.minimums or Minimums(1, 1)
        options = json.loads(json.dumps(self.request.given()))
        stored = latest_live_plan(context.snapshot.database, minimums)
        try:
            context, plan = plan_for_everyone(context)
        except NoPlanError as error:
            if not (stored or _takes_walk_ins(context.snapshot)):
                raise
            notice(f"{error.message} Questions are chosen to come as near as they can.")
            plan = appraised(context.problem, Solution())
        for note in context.notes:
            notice(note)
        if stored and stored[1] == options:
            return stored[0], plan.core
        context = replace(context, notes=(NOTE, *context.notes))
        told = objective_named("grow").describe(context, plan)
        result = as_json(workload_of(context, plan)) | told.figures | {"optimal": plan.optimal, "live": True}
        nothing = pl.DataFrame(schema={"user": pl.Int64, "item": pl.Int64})
        new = NewPlan("grow", minimums, options, result, nothing, told.promised, "")
        return save_plan(context.snapshot, new, context.history.ever_sent), plan.core


@contextmanager
def live_campaign(
    limits: str | Path | None, options: Mapping[str, Any], minutes: float
) -> Iterator[LiveCampaign]:
    request = live_request(limits, options)
    with Replanner() as replanner:
        yield LiveCampaign(request, 60 * minutes, replanner)


def _takes_walk_ins(snapshot: Snapshot) -> bool:
    return snapshot.database.path is not None and load_settings(snapshot.database.path).joining.open


def _old_nodes(before: Snapshot, after: Snapshot) -> Ints:
    """Each node's number in the earlier reading, or -1."""
    nodes = np.empty(after.graph.num_nodes, np.int64)
    for side in SIDES:
        rows = before.rows_of_ids(side, after.ids(side))
        nodes[after.graph.nodes(side)] = np.where(rows < 0, -1, rows + before.graph.nodes(side).start)
    return nodes
