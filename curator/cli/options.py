"""Options that several commands share, declared once."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

# The sections of `curator --help`.
START, DATA, AUDIT, PLAN, CAMPAIGN = "Start", "Bring data in", "See where it falls short", "Plan", "Ask"

ProjectPath = Annotated[Path, typer.Argument(metavar="PROJECT", help="A project file (.duckdb).")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Report what would happen, and write nothing.")]
Rank = Annotated[int | None, typer.Option(metavar="K", help="The rank that you assume the data has.")]
MinPerUser = Annotated[int | None, typer.Option(metavar="N", help="Observations that each user needs.")]
MinPerItem = Annotated[int | None, typer.Option(metavar="N", help="Observations that each item needs.")]
Seed = Annotated[int, typer.Option(metavar="N", min=0, max=2**31 - 1, help="Seed for every random choice.")]

Command = Callable[..., Any]


class SeveralPredictions(TyperCommand):
    """`--predictions a.csv b.csv` names two models, as a shell's *.csv does, if SOURCE stands elsewhere."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        valued = {name for each in self.params if not getattr(each, "is_flag", True) for name in each.opts}
        spread, flag, has_source = list[str](), None, False
        for before, word in zip(["", *args], args, strict=False):
            if before in valued:
                pass
            elif word.startswith("-"):
                flag = word.partition("=")[0]
            elif flag == "--predictions":
                spread.append(flag)
            else:
                has_source = True
            spread.append(word)
        return super().parse_args(ctx, spread if has_source else args)


def option_group(name: str, build: Command) -> Callable[[Command], Command]:
    """Give a command all of `build`'s parameters, and pass it their result as its parameter `name`."""
    shared = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**options: Any) -> Any:
            built = build(**{key: options.pop(key) for key in shared})
            return command(**options, **{name: built})

        parameters = [
            parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for own in inspect.signature(command).parameters.values()
            for parameter in (shared.values() if own.name == name else [own])
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
