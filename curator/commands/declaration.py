"""How a command is declared. The command line, the UI's forms and the reference are made from `COMMANDS`."""

import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any

from curator.options import Function, Option, checked, declared, with_checked_options
from curator.output.result import Result


class Stage(StrEnum):
    """The sections of `curator --help`, in the order of the work."""

    START = "Start"
    DATA = "Bring data in"
    AUDIT = "See where it falls short"
    PLAN = "Plan"
    ASK = "Ask"
    CONCLUDE = "Conclude"


class Takes(Enum):
    """What the command line opens, and passes to the function as its first argument."""

    NOTHING = auto()
    PROJECT = auto()
    ANY_PROJECT = auto()  # which the command's change makes, if there is none
    LARGE_PROJECT = auto()  # with --memory and --engine
    SOURCE = auto()  # a project, or data files with the options for reading them
    LARGE_SOURCE = auto()


@dataclass(frozen=True)
class Command:
    name: str
    stage: Stage
    takes: Takes
    function: Callable[..., Result]
    help: str
    options: dict[str, Option]
    is_one_change: bool
    runs_until_stopped: bool

    def wants(self, parameter: str) -> bool:
        return parameter in inspect.signature(self.function).parameters

    def run(self, project: Any, given: dict[str, Any], **aids: Any) -> Result:
        """`aids` are `progress`, `stop`, `show` and `as_json`. The function gets those that it names."""
        values = checked(self.options, given)
        leading = [] if self.takes is Takes.NOTHING else [project]
        for name, parameter in inspect.signature(self.function).parameters.items():
            if parameter.kind is parameter.VAR_POSITIONAL:
                leading += values.pop(name, ())
        return self.function(*leading, **values, **{name: aids[name] for name in aids if self.wants(name)})


COMMANDS: dict[str, Command] = {}


def command(
    name: str,
    stage: Stage,
    takes: Takes = Takes.SOURCE,
    *,
    help: str | None = None,
    options_of: Sequence[Any] = (),
    without: Collection[str] = (),
    is_one_change: bool = False,
    runs_until_stopped: bool = False,
) -> Callable[[Function], Function]:
    """Declare a method of `Project` as a command. Its docstring's first paragraph is the help.

    Where the method returns no `Result`, or the command does more than one method, declare a plain function
    that calls them. It takes the options of the methods or `TypedDict`s in `options_of` as `**options`.
    `is_one_change` lets the command finish despite Ctrl-C once its change is stored.
    """

    def declare(function: Function) -> Function:
        owners = (*options_of, function)
        options = {key: one for owner in owners for key, one in declared(owner).items() if key not in without}
        text = help or " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
        COMMANDS[name] = Command(
            name, stage, takes, function, text, options, is_one_change, runs_until_stopped
        )
        return with_checked_options(function)

    return declare
