"""The `curator` command, and its exit codes."""

import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from curator.cli.builder import register
from curator.cli.process import running
from curator.commands.declaration import COMMANDS, Command, Stage
from curator.errors import CuratorError, NoPlanError, Stopped, UnmetError
from curator.notices import notices_to
from curator.output.terminal import plain_console
from curator.text import printable

UNMET, BAD_INPUT, NO_PLAN, INTERRUPTED = 1, 2, 3, 130
_PURPOSE = "See where a dataset cannot validate a model, and plan the fewest observations that mend it."
_CLOSING = "`curator --version` shows the version. New here? Run `curator demo`."
_LEADING = ("demo", "tui", "plan")  # in their sections of the help
_GROUPS = {"plan": "Plan the fewest new observations that mend the data."}


def declared_commands() -> list[Command]:
    """In the order of the work."""
    for module in ("curator.cli.start", "curator.project"):
        importlib.import_module(module)
    return sorted(
        COMMANDS.values(), key=lambda one: (list(Stage).index(one.stage), _first_word(one) not in _LEADING)
    )


def build_app(wanted: str | None = None) -> typer.Typer:
    """With only the wanted command, if there is one of that name, which starts sooner."""
    commands = declared_commands()
    commands = [command for command in commands if _first_word(command) == wanted] or commands
    app = _group(
        _PURPOSE, {_first_word(one): (one.stage, _GROUPS.get(_first_word(one), one.help)) for one in commands}
    )
    app.callback()(_before_any_command)
    for name, purpose in _GROUPS.items():
        members = [command for command in commands if _first_word(command) == name]
        group = _group(purpose, {one.name.split()[1]: ("Commands", one.help) for one in members})
        for command in members:
            register(command, group)
        app.add_typer(group, name=name)
    for command in commands:
        if _first_word(command) not in _GROUPS:
            register(command, app)
    return app


def _first_word(command: Command) -> str:
    return command.name.split()[0]


def _group(purpose: str, members: dict[str, tuple[str, str]]) -> typer.Typer:
    """`members` gives each command's section of the help, and its line there."""

    class Listing(TyperGroup):
        def format_help(self, ctx: Any, formatter: Any) -> None:
            formatter.write_usage(ctx.command_path, "COMMAND ...")
            formatter.write_paragraph()
            formatter.write_text(purpose)
            for section in dict.fromkeys(section for section, _ in members.values()):
                with formatter.section(section):
                    formatter.write_dl(
                        [(name, line) for name, (own, line) in members.items() if own == section]
                    )
            formatter.write_paragraph()
            formatter.write_text(f"`{ctx.command_path} COMMAND --help` lists its options. {_CLOSING}")

    return typer.Typer(
        cls=Listing,
        no_args_is_help=True,
        add_completion=False,
        context_settings={"max_content_width": 110},
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"curator {version('kcore-curator')}")
        raise typer.Exit


def _before_any_command(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False,
) -> None:
    pass


def exit_code(error: CuratorError) -> int:
    if isinstance(error, NoPlanError):
        return NO_PLAN if error.proven else UNMET
    return {Stopped: INTERRUPTED, UnmetError: UNMET}.get(type(error), BAD_INPUT)


def _note(text: str) -> None:
    plain_console(stderr=True).print(printable(text), soft_wrap=True)


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        # Or Python keeps looking through the libraries' objects as they load, and at exit.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        # Or OpenBLAS's idle threads spin for 2^26 cycles, which takes a core from the work.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    command = next(iter(sys.argv[1:] if arguments is None else arguments), None)
    try:
        with running(arguments is None), notices_to(_note):
            build_app(command)(arguments, prog_name="curator")
    except CuratorError as error:
        lead = "" if isinstance(error, UnmetError) else "Error: "
        _note(f"{lead}{error.message}\n{error.hint}".strip())
        sys.exit(exit_code(error))
