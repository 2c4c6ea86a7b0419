"""A live campaign over many readings of the project, and over restarts."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from curator.campaign.serving.dispatch.chooser import Chooser, first_futures
from curator.campaign.serving.dispatch.dispatcher import LiveDispatcher, NobodyYet
from curator.campaign.serving.dispatch.goals import live_floors
from curator.campaign.serving.dispatch.posing import LiveSetting, live_request, plan_for_everyone
from curator.campaign.serving.dispatch.replanner import Replanner
from curator.campaign.serving.dispatching import Dispatcher
from curator.campaign.serving.settings import load_settings
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Mask
from curator.errors import InputError, NoPlanError
from curator.notices import notice
from curator.planning.check import Checked
from curator.planning.objectives import objective_named
from curator.planning.request import Request
from curator.planning.results.figures import basic_figures
from curator.planning.setup.context import PlanContext
from curator.planning.solution import Solution
from curator.store.live_plans import latest_live_plan
from curator.store.plans import NewPlan, save_plan
from curator.store.snapshot import Snapshot

USUAL_MINUTES = 10
NOTE = "This plan is served live, so it fixes no task. Its figures hold if everyone comes and answers."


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
        chooser = Chooser(problem, floors, chosen, self.request.options["seed"], turnout)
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
            plan = Checked(context.problem, Solution())
        for note in context.notes:
            notice(note)
        if stored and stored[1] == options:
            return stored[0], plan.core
        context = replace(context, notes=(NOTE, *context.notes))
        told = objective_named("grow").describe(context, plan)
        result = basic_figures(context, plan) | told.figures | {"optimal": plan.optimal, "live": True}
        nothing = pl.DataFrame(schema={"user": pl.Int64, "item": pl.Int64})
        new = NewPlan("grow", minimums, options, result, nothing, told.promised, "")
        return save_plan(context.snapshot, new, context.history.ever_sent), plan.core


@contextmanager
def live_campaign(
    limits: str | Path | None, options: Mapping[str, Any], minutes: float | None
) -> Iterator[LiveCampaign]:
    minutes = USUAL_MINUTES if minutes is None else minutes
    if not (isinstance(minutes, Real) and minutes > 0):
        raise InputError(f"--expire-after is {minutes!r}.", "Give a number of minutes above 0.")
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
