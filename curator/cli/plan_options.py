"""The planners' flags, made from their declarations."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from curator.cli.options import Command, option_group
from curator.planning.options import Option, declared, flag

# By metavar. Any other is passed on as text, for the planner to check.
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("K", "N"), int),
    **dict.fromkeys(("B", "P", "SHARE", "SECONDS"), float),
    **dict.fromkeys(("TASK", "RULE", "FILE..."), list[str]),
    "FILE": Path,
    "": bool,
}
_LIMITS_FILE = Option("FILE", "A TOML file of any of these options. Flags win over it.", "Limits")


def with_flags(options: dict[str, Option], leaving_out: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command these flags, and pass it those that are given as its parameter `options`."""

    def given(**values: Any) -> dict[str, Any]:
        return {name: value for name, value in values.items() if value is not None and value is not False}

    parameters = [_parameter(name, option) for name, option in options.items() if name not in leaving_out]
    given.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return option_group("options", given)


def with_options_of(kind: Any, leaving_out: Collection[str] = ()) -> Callable[[Command], Command]:
    return with_flags({"limits": _LIMITS_FILE, **declared(kind)}, leaving_out)


def _parameter(name: str, option: Option) -> inspect.Parameter:
    shown = typer.Option(
        flag(name),
        metavar=option.metavar or None,
        help=option.help,
        rich_help_panel=option.panel,
        show_default=False,
    )
    annotation = Annotated[_TYPES.get(option.metavar, str) | None, shown]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
