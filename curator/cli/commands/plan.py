"""`curator plan`: the fewest new observations that mend the data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curator.cli.options import PLAN, AsJson, ProjectPath, SeveralPredictions
from curator.cli.output import print_json, working
from curator.cli.plan_options import with_flags, with_options_of, with_plan_options
from curator.cli.plan_output import print_check, print_curve, print_plan
from curator.cli.source import open_source, with_engine, with_large_source, with_reading
from curator.errors import InputError
from curator.files import apart_from
from curator.planning.options import OBJECTIVES, CoreOptions, declared
from curator.text import quoted

if TYPE_CHECKING:
    from curator.planning.plan import Plan
    from curator.project import Project

Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the tasks as CSV, for programs.")]


def register(app: typer.Typer) -> None:
    plan = typer.Typer(help="Plan the fewest new observations that mend the data.", no_args_is_help=True)
    for name, listing in OBJECTIVES.items():
        plan.command(name, help=listing.help, cls=SeveralPredictions)(_planner(name, listing.options))
    for command in (curve, check, resume, show):
        plan.command()(command)
    app.add_typer(plan, name="plan", rich_help_panel=PLAN)


def _planner(objective: str, kind: Any) -> Any:
    @with_large_source
    @with_options_of(kind)
    def command(
        project: "Project", options: dict[str, Any], out: Out = None, as_json: AsJson = False
    ) -> None:
        _check_out(out, project, options)
        with working() as (progress, stop):
            plan = project.plan(objective, progress=progress, stop=stop, **options)
        _deliver(project, plan, out, as_json)

    return command


@with_large_source
@with_plan_options
def curve(
    project: "Project",
    options: dict[str, Any],
    ranks: Annotated[str | None, typer.Option(metavar="K,...", help="Ranks to compare.")] = None,
    budgets: Annotated[str | None, typer.Option(metavar="B,...", help="Budgets to try.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the coverage that each budget buys, at several ranks."""
    with working() as (progress, stop):
        found = project.plan_curve(
            _numbers(ranks, int, "--ranks"),
            _numbers(budgets, float, "--budgets"),
            progress=progress,
            stop=stop,
            **options,
        )
    print_json(found.to_dict()) if as_json else print_curve(found)


@with_reading
@with_engine
@with_options_of(CoreOptions)
def check(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="SOURCE TASKS", help="A project or data files, and last the task list."),
    ],
    reading: dict[str, Any],
    where: dict[str, Any],
    options: dict[str, Any],
    keep: Annotated[bool, typer.Option("--keep", help="If it passes, store it as the latest plan.")] = False,
    as_json: AsJson = False,
) -> None:
    """Judge a task list, by the latest plan's options unless a rank is given. A broken limit exits 1."""
    if len(files) < 2:
        raise InputError("There is no task list to check.", "Write: curator plan check PROJECT tasks.csv")
    found = open_source(files[:-1], reading, **where).plan_check(files[-1], keep=keep, **options)
    print_json(found.to_dict()) if as_json else print_check(found, keep)
    raise typer.Exit(0 if found.ok else 1)


@with_engine
@with_flags({name: declared()[name] for name in ("time_limit", "rounds")})
def resume(
    path: ProjectPath,
    options: dict[str, Any],
    where: dict[str, Any],
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Search on from the latest plan."""
    project = open_source([path], {}, **where)
    _check_out(out, project, {})
    with working() as (progress, stop):
        plan = project.plan_resume(progress=progress, stop=stop, **options)
    _deliver(project, plan, out, as_json)


def show(
    path: ProjectPath,
    plan: Annotated[
        int | None, typer.Option(metavar="N", help="The plan's number. The latest by default.")
    ] = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Show a stored plan again."""
    project = open_source([path], {})
    _deliver(project, project.stored_plan(plan), out, as_json)


def _check_out(out: Path | None, project: "Project", options: dict[str, Any]) -> None:
    """Before the search, so that a slip costs no time and replaces no plan."""
    if out is not None:
        target = apart_from(
            out, [project.path, *(value for value in options.values() if isinstance(value, Path))]
        )
        if target.is_dir() or not target.parent.is_dir():
            raise InputError(f"Cannot write {out}.", "Give a file's name, in a folder that exists.")


def _deliver(project: "Project", plan: "Plan", out: Path | None, as_json: bool) -> None:
    if out is not None:
        plan.write_csv(out)
    print_json(plan.to_dict()) if as_json else print_plan(plan, project.path, out)


def _numbers(text: str | None, kind: type, option: str) -> list[Any] | None:
    try:
        return None if text is None else [kind(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(
            f"{option} is {quoted(text)}.", "Give numbers with commas between them, as in 10,20,50."
        ) from None
