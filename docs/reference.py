"""Write docs/reference.md from the commands' declarations and `Project`'s docstrings."""

import inspect
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from curator import Project
from curator.cli.app import declared_commands
from curator.cli.builder import all_options, usage
from curator.options import Option

PAGE = Path(__file__).with_suffix(".md")
OPENING = """# Reference

`docs/reference.py` writes this page from the code.

`SOURCE` is a project (`.duckdb`), or data files that are read into memory. `--json` prints one object
on stdout and nothing else there; every command but `tui` and `serve` has it. Warnings come before the
figures that they weaken, and with `--json` go to stderr.

| Exit code | Meaning |
|---|---|
| 0 | Done |
| 1 | A stated requirement is not met, or no plan was found and none is ruled out |
| 2 | Bad input or usage |
| 3 | No plan can exist |
| 130 | Stopped before there was a result |
"""
PYTHON = """## Python

`curator` exports `Project`, the types that its methods return (such as `Audit`, `Plan` and `ModelVerdict`),
`PlanOptions`, `Progress` and the errors: `CuratorError`, with `message` and `hint`, and its kinds
`InputError`, `StoreError`, `NoPlanError` and `Stopped`. The names that this manual shows keep working in
later releases, and every submodule is internal. `Project(path)` opens or makes a project, and `Project()` is
one in memory. A keyword has its flag's name, and `**options` are the command's other flags. `progress` is
called with each `Progress`, and `stop` is a `threading.Event`. A result has `summary` (its sentences),
`charts` and `to_dict()` (what `--json` prints), and shows itself in a notebook.
"""


def methods() -> dict[str, Any]:
    return {name: getattr(Project, name) for name in dir(Project) if not name.startswith("_")}


def _row(option: Option) -> str:
    return (
        "| "
        + " | ".join(cell.replace("|", "\\|") for cell in (f"`{option.spelled}`", option.flag_help))
        + " |"
    )


def _table(rows: list[str]) -> str:
    return "\n".join(["| Argument | Meaning |", "|---|---|", *rows]) + "\n" if rows else ""


def _command_sections() -> Iterator[str]:
    """Options that sit in a panel and recur are listed once, after the commands."""
    commands = declared_commands()
    uses = Counter(_row(option) for command in commands for option in all_options(command).values())
    shared: dict[str, dict[str, None]] = {}
    yield "## Commands\n"
    for command in commands:
        own, borrowed = [], {}
        for option in all_options(command).values():
            if option.panel and uses[_row(option)] > 2:
                shared.setdefault(option.panel, {})[_row(option)] = borrowed[option.panel] = None
            elif option.name not in ("source", "json"):
                own.append(_row(option))
        links = ", ".join(f"[{panel}](#{panel.lower().replace(' ', '-')})" for panel in borrowed)
        yield f"### `curator {command.name}`\n\n`curator {command.name} {usage(command)}`\n"
        yield command.help + (f" It also takes options from: {links}." if links else "") + "\n"
        yield _table(own)
    yield "## Shared options\n"
    for panel, rows in shared.items():
        yield f"### {panel}\n\n{_table(list(rows))}"


def _bare(parameter: inspect.Parameter) -> inspect.Parameter:
    default = str(parameter.default) if isinstance(parameter.default, Path) else parameter.default
    return parameter.replace(annotation=parameter.empty, default=default)


def _method_sections() -> Iterator[str]:
    for name, member in methods().items():
        call = ""
        if callable(member):
            parameters = inspect.signature(inspect.unwrap(member)).parameters.values()
            call = str(
                inspect.Signature([_bare(one) for one in parameters if one.name not in ("self", "cls")])
            )
        yield f"### `Project.{name}`\n"
        yield f"`{name}{call}`\n" if call else ""
        yield (inspect.getdoc(member) or "") + "\n"


def render() -> str:
    parts = [OPENING, *_command_sections(), PYTHON, *_method_sections()]
    return "\n".join(part for part in parts if part.strip())


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
