"""Planning new observations."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from curator.commands.base import ProjectBase
from curator.control import OnProgress, StopSignal
from curator.errors import InputError
from curator.planning.options import CoreOptions, ExplainOptions, PlanOptions, declared, spelled_out

if TYPE_CHECKING:
    import polars as pl

    from curator.planning.curve import Curve
    from curator.planning.explanation import Explanation
    from curator.planning.plan import Plan, PlanCheck

EXPLAINING_EFFORT = {"time_limit": 10, "rounds": 4}


class PlanVerbs(ProjectBase):
    @spelled_out
    def plan(
        self,
        objective: str,
        *,
        limits: str | Path | None = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
        **options: Unpack[PlanOptions],
    ) -> "Plan":
        """Plan for an objective, such as `grow`, and store the plan in place of any unsent tasks.

        The options are the flags of `curator plan`, such as `rank=20, budget=1000, max_per_user=10`.
        `limits` is a TOML file of them. When `stop` is set, the best plan so far is kept.
        """
        from curator.planning.pipeline import make_plan
        from curator.planning.request import Request

        request = Request.of(objective, limits, **options)
        with self._database.engine.watched(progress, stop):
            snapshot = self._snapshot_with(request.options["group"])
            return self.stored_plan(make_plan(snapshot, request, progress, stop))

    def plan_resume(
        self,
        *,
        time_limit: float | None = None,
        rounds: int | None = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> "Plan":
        """Search on from the latest plan, with its options and the next seed."""
        from curator.planning.pipeline import resume

        effort = {"time_limit": time_limit, "rounds": rounds}
        return self.stored_plan(resume(self._snapshot(), effort, progress, stop))

    def hand_over(self, user: str | Iterable[str]) -> "Plan":
        """Expire these people's tasks, and store a plan that asks others about the same items."""
        from curator.campaign.handing_over import hand_over
        from curator.campaign.people import user_nums

        with self._database.reading() as connection:
            nums = user_nums(connection, user)
        return self.stored_plan(hand_over(self._snapshot(), self.stored_plan(), nums))

    def plan_check(
        self,
        tasks: Any,
        *,
        keep: bool = False,
        limits: str | Path | None = None,
        **options: Unpack[CoreOptions],
    ) -> "PlanCheck":
        """Judge a list of (user, item) pairs. With no rank, the latest plan's objective and options apply.

        With `keep`, a list that obeys every limit is stored as the latest plan.
        """
        from curator.data.readers.pairs import read_pairs
        from curator.planning.task_list import check_list

        latest = self.stored_plan() if len(self.plans()) else None
        snapshot = self._snapshot_with(options.get("group"))
        return check_list(snapshot, read_pairs(tasks, "The task list"), latest, keep, limits, options)

    def plan_curve(
        self,
        ranks: Sequence[int] | None = None,
        budgets: Sequence[float] | None = None,
        *,
        limits: str | Path | None = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
        **options: Unpack[CoreOptions],
    ) -> "Curve":
        """The coverage that `grow` reaches for each budget at each rank. Nothing is stored."""
        from curator.planning.curve import budget_curve, curve_requests

        snapshot = self._snapshot_with(options.get("group"))
        return budget_curve(
            snapshot, curve_requests(snapshot, ranks, limits, dict(options)), budgets, progress, stop
        )

    def explain(
        self,
        *,
        user_id: str | None = None,
        item_id: str | None = None,
        task: str | None = None,
        limits: str | Path | None = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
        **options: Unpack[ExplainOptions],
    ) -> "Explanation":
        """Why a task is in its plan; or why a user or item is outside the core, and the cheapest way in."""
        from curator.planning.context import prepare
        from curator.planning.explanation import explain_entity, explain_task
        from curator.planning.request import Request, gathered

        if [user_id, item_id, task].count(None) != 2:
            raise InputError("Name one thing to explain.", "Give --user-id, --item-id or --task.")
        if task is not None:
            return explain_task(self._database, task)
        given = {
            name: value
            for name, value in gathered(limits, options).items()
            if name in declared(ExplainOptions)
        }
        context = prepare(self._snapshot(), Request.of("grow", None, **EXPLAINING_EFFORT | given))
        if user_id is None:
            return explain_entity(context, "items", str(item_id), progress, stop)
        return explain_entity(context, "users", str(user_id), progress, stop)

    def plans(self) -> "pl.DataFrame":
        """A row for each stored plan, oldest first."""
        from curator.store.plans import list_plans

        return list_plans(self._database)

    def stored_plan(self, plan_id: int | None = None) -> "Plan":
        """With no number, the latest."""
        from curator.planning.plan import plan_of
        from curator.store.plans import load_stored_plan

        return plan_of(load_stored_plan(self._database, plan_id), self._database)
