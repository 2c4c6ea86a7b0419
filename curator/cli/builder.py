"""A declared command as Typer needs it: its flags, and what happens between them and its result."""

import inspect
import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from curator.cli.process import finishing_its_change, working
from curator.cli.sources import open_source
from curator.commands.declaration import Command, Takes
from curator.data.options import ReadingOptions
from curator.options import Option, checked, declared
from curator.output.blocks import Block, Caution, NextStep, flattened
from curator.output.result import Result
from curator.output.terminal import print_blocks
from curator.store.engines.options import EngineOptions

_PROJECT = Option("PROJECT", "A project file (.duckdb).", positional=True, name="source", required=True)
_SOURCE = Option(
    "SOURCE...", "A project (.duckdb), or data files.", positional=True, name="source", required=True
)
_JSON = Option("", "Print one JSON object and nothing else.", name="json")


def register(command: Command, app: typer.Typer) -> None:
    options = all_options(command)

    def run(**values: Any) -> None:
        _run(command, {name: value for name, value in values.items() if _is_given(options[name], value)})

    class Parser(TyperCommand):
        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            return super().parse_args(ctx, _spread(args, options))

        def format_help(self, ctx: Any, formatter: Any) -> None:
            """Typer's own would show Python's types."""
            formatter.write_usage(ctx.command_path, usage(command))
            formatter.write_paragraph()
            formatter.write_text(command.help)
            for panel in dict.fromkeys(option.panel for option in options.values()):
                with formatter.section(panel or "Options"):
                    formatter.write_dl(
                        [(one.spelled, one.flag_help) for one in options.values() if one.panel == panel]
                    )

    run.__signature__ = inspect.Signature([_parameter(option) for option in options.values()])  # type: ignore[attr-defined]
    app.command(command.name.split()[-1], cls=Parser)(run)


def all_options(command: Command) -> dict[str, Option]:
    """The command's own, and those for what it takes."""
    source = {} if command.takes is Takes.NOTHING else {"source": _SOURCE if _reading(command) else _PROJECT}
    printing = {} if command.runs_until_stopped else {"json": _JSON}
    return source | command.options | printing | _reading(command) | _engine(command)


def usage(command: Command) -> str:
    options = all_options(command).values()
    words = [
        one.spelled if one.required else f"[{one.spelled}]"
        for one in options
        if one.required or one.positional
    ]
    return " ".join([*words, "[OPTIONS]"])


def _reading(command: Command) -> dict[str, Option]:
    takes_files = command.takes in (Takes.SOURCE, Takes.LARGE_SOURCE)
    return _not_its_own(command, declared(ReadingOptions)) if takes_files else {}


def _engine(command: Command) -> dict[str, Option]:
    is_large = command.takes in (Takes.LARGE_PROJECT, Takes.LARGE_SOURCE)
    return _not_its_own(command, declared(EngineOptions)) if is_large else {}


def _not_its_own(command: Command, options: dict[str, Option]) -> dict[str, Option]:
    return {name: option for name, option in options.items() if name not in command.options}


def _run(command: Command, given: dict[str, Any]) -> None:
    as_json = given.pop("json", False)
    own, reading, engine = (
        {name: given[name] for name in options if name in given}
        for options in (command.options, _reading(command), _engine(command))
    )
    checked(command.options, own)  # before the data is read, so that a slip costs no time
    source = given.get("source", [])
    paths = source if isinstance(source, list) else [source]
    # What a next step is to run on: the command's source, or else the project that it was told to make.
    words = (
        paths
        if command.takes is not Takes.NOTHING
        else [own[name] for name in own if _names_project(command, name)]
    )

    def show(blocks: Any) -> None:
        print_blocks(blocks, words, stderr=as_json)

    project = None
    if command.takes is not Takes.NOTHING:
        with working(bool(_reading(command))) as (progress, stop):
            opening = checked(_engine(command), engine)
            if command.takes is Takes.ANY_PROJECT:
                opening["create"] = True
            project = open_source(paths, reading, opening, bool(_reading(command)), progress, stop)
    with (
        finishing_its_change(command.is_one_change),
        working(command.wants("stop"), command.runs_until_stopped) as (progress, stop),
    ):
        result = command.run(project, own, progress=progress, stop=stop, show=show, as_json=as_json)
    _deliver(result, words, reading, as_json)


def _names_project(command: Command, name: str) -> bool:
    return command.options[name].metavar == "PROJECT"


def _deliver(result: Result, source: list[Any], reading: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_blocks([one for one in flattened(result.blocks()) if isinstance(one, Caution)], stderr=True)
        print(json.dumps(result.to_dict(), allow_nan=False))
    else:
        print_blocks((_read_as_before(block, reading) for block in result.blocks()), source)
    if result.failure:
        raise result.failure


def _read_as_before(block: Block, reading: dict[str, Any]) -> Block:
    """A next step on data files needs the same options for reading them."""
    if not isinstance(block, NextStep):
        return block
    return replace(block, options={**reading, **block.options})


def _is_given(option: Option, value: Any) -> bool:
    return value not in (None, []) and (value is not False or "/" in option.flag)


def _parameter(option: Option) -> inspect.Parameter:
    """Typer only splits the words. The declaration converts and checks them."""
    kind: Any = bool if option.is_switch else Path if option.is_path else str
    if option.repeats or option.takes_several_words:
        kind = list[kind]
    elif " " in option.metavar:  # as in --cell USER ITEM
        kind = tuple[kind, kind]
    shown = typer.Argument(metavar=option.metavar) if option.positional else typer.Option(option.flag)
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if option.required else None,
        annotation=Annotated[kind if option.required else kind | None, shown],
    )


def _spread(words: list[str], options: dict[str, Option]) -> list[str]:
    """`--predictions a.csv b.csv` names two models, as a shell's *.csv does, if SOURCE stands elsewhere."""
    flags = {option.flag: option for option in options.values() if not option.positional}
    spread, latest, has_source = list[str](), None, False
    for before, word in zip(["", *words], words, strict=False):
        if before in flags and not flags[before].is_switch:
            pass
        elif word.startswith("-"):
            latest = flags.get(word.partition("=")[0])
        elif latest and latest.takes_several_words:
            spread.append(latest.flag)
        else:
            has_source = True
        spread.append(word)
    return spread if has_source else words
