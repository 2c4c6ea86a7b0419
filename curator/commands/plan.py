"""Planning new observations, and rehearsing a campaign."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from annotated_types import Interval

from curator.commands.base import ProjectBase
from curator.commands.declaration import COMMANDS, Stage, Takes, command
from curator.control import OnProgress, StopSignal
from curator.errors import InputError
from curator.files import apart_from
from curator.options import (
    Amount,
    Option,
    Positive,
    Rank,
    RankNumber,
    declared,
    flag,
    with_checked_options,
)
from curator.output.blocks import Block, Sentence
from curator.output.result import Outcome, Result
from curator.planning.options import (
    LIMITS,
    OBJECTIVES,
    CoreOptions,
    EffortOptions,
    ExplainOptions,
    PlanOptions,
    RehearsalOptions,
)

if TYPE_CHECKING:
    import polars as pl

    from curator.campaign.rehearsal.simulation import Rehearsal
    from curator.findings.verdict.rehearsal import RaceRehearsal
    from curator.planning.curve import Curve
    from curator.planning.explanation import Explanation
    from curator.planning.plan import Plan
    from curator.planning.sequel import NothingToAsk
    from curator.planning.task_list import PlanCheck

EXPLAINING_EFFORT = {"time_limit": 10, "rounds": 4}
OF_A_RACE = ("predictions", "tolerance", "budget", "response_rate", "runs", "seed")

LimitsFile = Annotated[
    str | Path | None,
    Option("FILE", "A TOML file of a plan's options. Flags win over it.", LIMITS, "Options file"),
]
Out = Annotated[Path | None, Option("FILE", "Write the tasks as CSV, for programs.")]


class PlanCommands(ProjectBase):
    @with_checked_options
    def plan(
        self,
        objective: str,
        *,
        limits: LimitsFile = None,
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
            snapshot = self._snapshot()
            return self.stored_plan(make_plan(snapshot, request, progress, stop))

    @with_checked_options
    def plan_resume(
        self,
        *,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
        **options: Unpack[EffortOptions],
    ) -> "Plan":
        """Search on from the latest plan, with its options and the next seed."""
        from curator.planning.pipeline import resume

        effort = dict.fromkeys(declared(EffortOptions)) | dict(options)
        return self.stored_plan(resume(self._snapshot(), effort, progress, stop))

    @with_checked_options
    def plan_next(
        self,
        *,
        seed: Annotated[
            int | None, Interval(ge=0, lt=2**31), Option("N", "Seed for every random choice.")
        ] = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
        **options: Unpack[EffortOptions],
    ) -> "Plan | NothingToAsk":
        """Plan the next round of whatever is under way, with its objective and limits.

        It goes on with a staged campaign, or else finishes what the last round promised.
        """
        from curator.planning.sequel import plan_next

        effort = dict.fromkeys(declared(EffortOptions) if options else ()) | dict(options)
        return plan_next(self._snapshot(), effort | ({} if seed is None else {"seed": seed}), progress, stop)

    def hand_over(self, user: str | Iterable[str]) -> "Plan":
        """Expire these people's tasks, and store a plan that asks others about the same items."""
        from curator.campaign.handover import hand_over
        from curator.campaign.people import user_nums

        with self._database.reading() as connection:
            nums = user_nums(connection, user)
        return self.stored_plan(hand_over(self._snapshot(), self.stored_plan(), nums))

    def plans(self) -> "pl.DataFrame":
        """A row for each stored plan, oldest first."""
        from curator.store.plans import list_plans

        return list_plans(self._database)

    def stored_plan(self, plan_id: int | None = None) -> "Plan":
        """With no number, the latest."""
        from curator.planning.pipeline import load_plan

        return load_plan(self._database, plan_id)

    @command("plan curve", Stage.PLAN, Takes.LARGE_SOURCE, without=("budget", "coverage"))
    def plan_curve(
        self,
        ranks: Annotated[Sequence[RankNumber] | None, Option("K,...", "Ranks to compare.")] = None,
        budgets: Annotated[Sequence[Amount] | None, Option("B,...", "Budgets to try.")] = None,
        *,
        people: Annotated[
            Sequence[Positive] | None, Option("N,...", "Numbers of people to try, as --max-people.")
        ] = None,
        limits: LimitsFile = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
        **options: Unpack[CoreOptions],
    ) -> "Curve":
        """Show the coverage that `grow` reaches for each budget, at several ranks. Nothing is stored."""
        from curator.planning.curve import budget_curve, curve_requests

        requests = curve_requests(self._snapshot(), ranks, limits, dict(options))
        return budget_curve(self._snapshot(), requests, budgets, people, progress, stop)

    @command("plan check", Stage.PLAN, Takes.LARGE_SOURCE)
    def plan_check(
        self,
        tasks: Annotated[Any, Option("FILE", "The list of user and item pairs.", positional=True)],
        *,
        keep: Annotated[bool, Option("", "If it passes, store it as the latest plan.")] = False,
        limits: LimitsFile = None,
        **options: Unpack[CoreOptions],
    ) -> "PlanCheck":
        """Judge a task list, by the latest plan's options unless a rank is given. A broken limit exits 1."""
        from curator.data.readers.lists import read_pairs
        from curator.planning.request import gathered
        from curator.planning.task_list import check_list

        latest, given = self.stored_plan() if len(self.plans()) else None, gathered(limits, options)
        snapshot = self._snapshot()
        return check_list(snapshot, read_pairs(tasks, "The task list"), latest, keep, given)

    @command("explain", Stage.PLAN)
    def explain(
        self,
        *,
        user_id: Annotated[str | None, Option("ID", "The user to explain.")] = None,
        item_id: Annotated[str | None, Option("ID", "The item to explain.")] = None,
        task: Annotated[str | None, Option("ID", "The task to explain.")] = None,
        limits: LimitsFile = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
        **options: Unpack[ExplainOptions],
    ) -> "Explanation":
        """Say why a user or item is outside the core and the cheapest way in, or why a task is asked."""
        from curator.planning.explanation import explain_entity, explain_task
        from curator.planning.pipeline import prepare
        from curator.planning.request import Request, gathered

        if [user_id, item_id, task].count(None) != 2:
            raise InputError("Name one thing to explain.", "Give --user-id, --item-id or --task.")
        if task is not None:
            return explain_task(self._database, task)
        known = declared(ExplainOptions)
        given = {name: value for name, value in gathered(limits, options).items() if name in known}
        context = prepare(self._snapshot(), Request.of("grow", None, **EXPLAINING_EFFORT | given))
        if user_id is None:
            return explain_entity(context, "items", str(item_id), progress, stop)
        return explain_entity(context, "users", user_id, progress, stop)

    @command("simulate", Stage.PLAN)
    def simulate(
        self,
        rank: Rank = None,
        *,
        limits: LimitsFile = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
        **options: Unpack[RehearsalOptions],
    ) -> "Rehearsal | RaceRehearsal":
        """Rehearse a campaign beside simpler ways of asking, or a race of models. Nothing is stored."""
        from curator.campaign.rehearsal.rounds import InRounds, Script
        from curator.campaign.rehearsal.simulation import run_rehearsal
        from curator.campaign.rehearsal.visits import Visiting
        from curator.planning.request import Request

        usual = {name: one.default for name, one in declared(RehearsalOptions).items()}
        given: dict[str, Any] = usual | options
        if given["predictions"] is not None or given["tolerance"] is not None:
            from curator.findings.verdict.rehearsal import rehearse_race

            for name, value in (given | {"rank": rank, "limits": limits}).items():
                if name not in OF_A_RACE and value != usual.get(name):
                    raise InputError(f"The rehearsal of a race has no {flag(name)}.", "Leave it out.")
            return rehearse_race(self._snapshot(), given, progress, stop)
        rounds, runs, taper, truth, live, visitors, stay = (
            given.pop(name) for name in ("rounds", "runs", "taper", "truth", "live", "visitors", "stay")
        )
        if not live and (visitors, stay) != (None, None):
            raise InputError("--visitors and --stay go with --live.", "Add --live, or leave them out.")
        request = Request.of("grow", limits, rank=rank, **given)
        script = Script(rounds, runs or 5, given["time_limit"], given["seed"], taper, stop)
        snapshot = self._snapshot()
        complete = None if truth is None else self._as_project(truth)._snapshot()
        contest = Visiting(visitors, stay) if live else InRounds(rounds)
        return run_rehearsal(snapshot, request, contest, script, complete, progress)

    def _as_project(self, data: Any) -> ProjectBase:
        """A project as it is, or else data read into one in memory."""
        from curator.store.signature import looks_like_project

        if isinstance(data, ProjectBase):
            return data
        if isinstance(data, str | PathLike) and looks_like_project(Path(data).expanduser()):
            return ProjectBase.open(Path(data))
        project: Any = type(self)()
        project.import_(data, graph=self._snapshot().graph.kind)
        return project


def _declare(objective: str) -> None:
    listing = OBJECTIVES[objective]

    @command(
        f"plan {objective}", Stage.PLAN, Takes.LARGE_SOURCE, help=listing.help, options_of=[listing.options]
    )
    def plan(
        project: PlanCommands,
        progress: OnProgress,
        stop: StopSignal,
        limits: LimitsFile = None,
        out: Out = None,
        **options: Any,
    ) -> Result:
        _check_out(out, project, [limits, *options.values()])
        return _delivered(
            project, project.plan(objective, limits=limits, progress=progress, stop=stop, **options), out
        )


for _objective in OBJECTIVES:
    _declare(_objective)


@command("plan next", Stage.PLAN, Takes.LARGE_PROJECT, options_of=[PlanCommands.plan_next])
def next_round(
    project: PlanCommands, progress: OnProgress, stop: StopSignal, out: Out = None, **options: Any
) -> Result:
    """Plan the next round of whatever is under way. It has no tasks when nothing is left to do."""
    _check_out(out, project)
    return _delivered(project, project.plan_next(progress=progress, stop=stop, **options), out)


@command("plan resume", Stage.PLAN, Takes.LARGE_PROJECT, options_of=[EffortOptions])
def resume(
    project: PlanCommands, progress: OnProgress, stop: StopSignal, out: Out = None, **options: Any
) -> Result:
    """Search on from the latest plan."""
    _check_out(out, project)
    return _delivered(project, project.plan_resume(progress=progress, stop=stop, **options), out)


@command("plan show", Stage.PLAN, Takes.PROJECT)
def show(
    project: PlanCommands,
    plan: Annotated[Positive | None, Option("N", "The plan's number. The latest by default.")] = None,
    out: Out = None,
) -> Result:
    """Show a stored plan again."""
    return _delivered(project, project.stored_plan(plan), out)


for _aid in ("plan curve", "plan check"):  # Help lists these after the plans themselves.
    COMMANDS[_aid] = COMMANDS.pop(_aid)


def _check_out(out: Path | None, project: PlanCommands, given: Iterable[Any] = ()) -> None:
    """Before the search, so that a slip costs no time and replaces no plan."""
    if out is not None:
        values = (value for one in given for value in (one if isinstance(one, list) else [one]))
        target = apart_from(out, [project.path, *(value for value in values if isinstance(value, Path))])
        if target.is_dir() or not target.parent.is_dir():
            raise InputError(f"Cannot write {out}.", "Give a file's name, in a folder that exists.")


def _delivered(project: PlanCommands, plan: "Plan | NothingToAsk", out: Path | None) -> Result:
    said: list[Block] = list(plan.blocks())
    if out is not None:
        plan.write_csv(out)
        said.append(Sentence(f"Wrote {out}."))
    elif project.path is None and plan.size:
        said.append(
            Sentence("Nothing is stored. Give --out FILE to keep the tasks, or `curator import` the data.")
        )
    return Outcome(said, plan.to_dict())
