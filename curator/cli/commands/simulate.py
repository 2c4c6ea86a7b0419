"""`curator simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curator.cli.options import CAMPAIGN, AsJson, MinPerItem, MinPerUser, Rank, Seed
from curator.cli.output import print_json, print_table, say, working
from curator.cli.source import with_source
from curator.text import percent

if TYPE_CHECKING:
    from curator.campaign.rehearsal.simulation import Rehearsal
    from curator.project import Project

_ERRORS = {"true_error": "True error", "test_error": "Test error", "gap": "Gap"}


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


@with_source
def simulate(
    project: "Project",
    rank: Rank = None,
    min_per_user: MinPerUser = None,
    min_per_item: MinPerItem = None,
    budget: Annotated[float | None, _option("B", "Tasks asked, over all the rounds.")] = None,
    rounds: Annotated[int, _option("N", "Rounds, each planned from the answers so far.")] = 4,
    taper: Annotated[
        float | None, _option("SHARE", "A round's budget as a share of the one before; 1 makes them equal.")
    ] = None,
    response_rate: Annotated[
        str | None, _option("P", "The chance of an answer, or an attribute. By default as seen, else 0.8.")
    ] = None,
    dropout: Annotated[float | None, _option("P", "The chance that a person never answers.")] = None,
    live: Annotated[bool, typer.Option("--live", help="Rehearse `serve --live` in place of rounds.")] = False,
    visitors: Annotated[int | None, _option("N", "With --live, the people who come. 30% by default.")] = None,
    stay: Annotated[
        float | None,
        _option("N", "With --live, a visit's mean number of tasks, 6 by default; inf for turns."),
    ] = None,
    runs: Annotated[int, _option("N", "How often the whole campaign is played.")] = 5,
    truth: Annotated[Path | None, _option("FILE", "True values, as a data file or a project.")] = None,
    group: Annotated[str | None, _option("ATTRIBUTE", "Give the figures for these groups.")] = None,
    max_per_user: Annotated[str | None, _option("N", "The most tasks for one person, in all.")] = None,
    available: Annotated[Path | None, _option("FILE", "The people who can be asked, one id a line.")] = None,
    limits: Annotated[
        Path | None, _option("FILE", "Further limits, in the TOML file that `plan` takes.")
    ] = None,
    time_limit: Annotated[float, _option("SECONDS", "For each round's plan.")] = 3.0,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Rehearse a campaign against simpler ways to spend its budget. Nothing is stored."""
    options = {name: value for name, value in locals().items() if name not in ("project", "as_json")}
    with working() as (progress, stop):
        result = project.simulate(**options, progress=progress, stop=stop)
    if as_json:
        print_json(result.to_dict())
        return
    say("\n".join(result.summary) + "\n")
    _print_strategies(result)
    say()
    _print_groups(result)


def _print_strategies(result: "Rehearsal") -> None:
    rows = [
        [
            row["strategy"],
            round(row["answered"]),
            f"{row['gain']:,.1f}",
            row["worst_gain"],
            percent(row["coverage"]),
            percent(row["cell_coverage"]),
        ]
        for row in result.strategies.to_dicts()
    ]
    print_table(["Strategy", "Answers", "Mean gain", "Worst gain", "Coverage", "Cells"], rows)
    if "gap" in result.runs.columns:
        say()
        rows = [
            [row["strategy"], *(_error(row[name]) for name in _ERRORS)]
            for row in result.strategies.to_dicts()
        ]
        print_table(["Strategy", *_ERRORS.values()], rows)


def _print_groups(result: "Rehearsal") -> None:
    for column, title in {"coverage": "Coverage", "true_error": "True error", "gap": "Gap"}.items():
        if column in result.groups.columns:
            table = result.groups.pivot("strategy", index="group", values=column)
            spell = percent if column == "coverage" else _error
            print_table(
                [title, *table.columns[1:]], [[name, *map(spell, row)] for name, *row in table.rows()]
            )
            say()


def _error(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=CAMPAIGN)(simulate)
