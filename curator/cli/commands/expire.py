"""`curator expire`."""

from typing import Annotated

import typer

from curator.cli.options import CAMPAIGN, AsJson, ProjectPath
from curator.cli.output import print_json, say
from curator.errors import InputError
from curator.output.terminal import print_blocks
from curator.text import count


def expire(
    project: ProjectPath,
    round: Annotated[int | None, typer.Option(metavar="N", help="Only this round's tasks.")] = None,
    older_than: Annotated[float, typer.Option(metavar="DAYS", help="Only tasks sent so long ago.")] = 0,
    user: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this person's tasks. It can be repeated.")
    ] = None,
    hand_over: Annotated[
        bool, typer.Option("--hand-over", help="With --user: plan the same items for other people.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Give up on unanswered tasks, so that the next plan no longer counts on them."""
    from curator.project import Project

    if hand_over:
        if not user or round is not None or older_than:
            raise InputError("--hand-over takes all of a person's tasks.", "Give it with --user ID alone.")
        plan = Project.open(project).hand_over(user)
        figures = plan.to_dict()
        print_json({"expired": figures["handed_over"], **figures}) if as_json else print_blocks(
            plan.blocks(), [project]
        )
        return
    expired = Project.open(project).expire(round=round, older_than=older_than, user=user or None)
    if as_json:
        print_json({"expired": expired})
    else:
        say(f"Expired {count(expired, 'tasks')}. Late answers can still be collected.")


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=CAMPAIGN)(expire)
