"""The `curator` command, and its exit codes."""

import atexit
import gc
import importlib
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from curator.cli.builder import register
from curator.cli.process import running
from curator.commands.declaration import COMMANDS, Command, Stage
from curator.errors import CuratorError, NoPlanError, Stopped, UnmetError
from curator.notices import notices_to
from curator.output.terminal import plain_console
from curator.text import printable

UNMET, BAD_INPUT, NO_PLAN, INTERRUPTED = 1, 2, 3, 130
_GROUPS = {"plan": "Plan the fewest new observations that mend the data."}


def declared_commands() -> list[Command]:
    """In the order of the work."""
    for module in ("curator.cli.start", "curator.project"):
        importlib.import_module(module)
    return sorted(COMMANDS.values(), key=lambda command: list(Stage).index(command.stage))


def build_app(wanted: str | None = None) -> typer.Typer:
    """With only the wanted command, if there is one of that name, which starts sooner."""
    app = typer.Typer(
        help="See where a dataset cannot validate a model, and plan the fewest observations that mend it.",
        epilog="New here? Run `curator demo`.",
        no_args_is_help=True,
        add_completion=False,
        context_settings={"max_content_width": 110},
        pretty_exceptions_enable=False,
    )
    app.callback()(_before_any_command)
    commands = declared_commands()
    commands = [command for command in commands if command.name.split()[0] == wanted] or commands
    groups: dict[str, typer.Typer] = {}
    for command in commands:
        if (first := command.name.split()[0]) not in _GROUPS:
            register(command, app, command.stage)
            continue
        if first not in groups:
            groups[first] = typer.Typer(help=_GROUPS[first], no_args_is_help=True)
            app.add_typer(groups[first], name=first, rich_help_panel=command.stage)
        register(command, groups[first], None)
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"curator {version('kcore-curator')}")
        raise typer.Exit


def _before_any_command(
    version: Annotated[
        bool,
        typer.Option(
            "--version", metavar=" ", callback=_show_version, is_eager=True, help="Show the version."
        ),
    ] = False,
) -> None:
    pass


def exit_code(error: CuratorError) -> int:
    if isinstance(error, NoPlanError):
        return NO_PLAN if error.proven else UNMET
    return {Stopped: INTERRUPTED, UnmetError: UNMET}.get(type(error), BAD_INPUT)


def _note(text: str) -> None:
    plain_console(stderr=True).print(printable(text), soft_wrap=True)


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # Or Python keeps looking through the libraries' objects as they load, and at exit.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    command = next(iter(sys.argv[1:] if arguments is None else arguments), None)
    try:
        with running(arguments is None), notices_to(_note):
            build_app(command)(arguments, prog_name="curator")
    except CuratorError as error:
        lead = "" if isinstance(error, UnmetError) else "Error: "
        _note(f"{lead}{error.message}\n{error.hint}".strip())
        sys.exit(exit_code(error))
