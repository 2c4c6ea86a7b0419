"""The open project, and what every screen shares about it."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from curator.shell import command_line

if TYPE_CHECKING:
    from curator.browse.view import View
    from curator.commands.declaration import Command
    from curator.output.result import Result
    from curator.project import Project


def declaration(name: str) -> "Command":
    importlib.import_module("curator.project")  # which declares them
    from curator.commands.declaration import COMMANDS

    return COMMANDS[name]


def spelled(name: str, values: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """A declared command's values as `command_line` takes them. Those that are defaults are left out."""
    options, arguments, flags = declaration(name).options, list[Any](), dict[str, Any]()
    for key, value in values.items():
        if value is None or value == (option := options[key]).default:
            continue
        spellings = [flag.removeprefix("--") for flag in option.flag.split("/")]
        if option.positional:
            arguments += value if isinstance(value, list | tuple) else [value]
        elif option.is_switch and not value and len(spellings) == 2:
            flags[spellings[1]] = True
        elif option.has_commas and not isinstance(value, str):
            flags[spellings[0]] = ",".join(map(str, value))
        else:
            flags[spellings[0]] = value
    return arguments, flags


def short_path(path: Path) -> Path:
    """From the working folder, if it lies there."""
    whole = path.absolute()
    return whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole


def free_path(name: str | Path) -> Path:
    """The name, numbered if need be so that it overwrites nothing."""
    wanted = Path(name)
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in count(2))
    return next(path for path in chain([wanted], numbered) if not path.exists())


@dataclass
class Desk:
    """`path` is None for data files that are read into memory. `project` and `view` arrive from a thread."""

    path: Path | None
    files: Sequence[Path] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    project: "Project" = field(init=False)
    view: "View" = None  # type: ignore[assignment]
    rank: int = 0
    rank_is_guess: bool = False  # neither the user nor a plan has chosen it
    stamp: object = None  # of the file, when the view was taken

    @property
    def name(self) -> str:
        return self.path.name if self.path else f"{self.files[0].name} (in memory)"

    def command(self, verb: str, *arguments: object, **keywords: object) -> str:
        """The command for this project, or for its files with their import options."""
        source = [short_path(self.path)] if self.path else self.files
        return command_line(verb, *source, *arguments, **({} if self.path else self.options), **keywords)

    def line(self, name: str, values: Mapping[str, Any]) -> str:
        """The line that runs a declared command on this project with these values."""
        arguments, flags = spelled(name, values)
        return self.command(name, *arguments, **flags)

    def run(self, name: str, values: Mapping[str, Any], progress: Any = None, stop: Any = None) -> "Result":
        """Run a declared command on the project. Call it in a thread."""
        return declaration(name).run(
            self.project, dict(values), progress=progress, stop=stop, show=lambda _: None
        )

    def present_stamp(self) -> object:
        """Changes when any program writes the file. It takes no lock, so watching never holds a shell up."""
        try:
            status = self.path.stat() if self.path else None
        except OSError:
            return "gone"
        return status and (status.st_ino, status.st_mtime_ns, status.st_size)
