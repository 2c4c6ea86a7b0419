"""How an option is declared and checked.

An option is a parameter, or a key of a `TypedDict`, annotated with its type and an `Option`. The flag, the
check, the form's field and the reference are all made from that, so nothing heavy is imported here.
"""

import difflib
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, wraps
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from annotated_types import Interval

from curator.errors import InputError
from curator.text import quoted

MOST, MOST_RANK = 10**9, 10**6
_PATHS = ("FILE", "FOLDER", "PATH", "PROJECT", "SOURCE")
_ENDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "a name", Path: "a path"}

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Option:
    """`metavar` names the kind of value, and is empty for a switch.

    `FILE...` takes several words, and `K,...` one word with commas. Either way the code gets a list.
    With a `label` the option has a field in a form, where `blank` says what leaving it empty means.
    A `panel` is a section of the help, and is folded away in a form.
    """

    metavar: str
    help: str
    panel: str | None = None
    label: str = ""
    blank: str = "none"
    default: Any = None  # for a key of a TypedDict. A parameter has its own.
    repeats: bool = False  # the flag can be given again, and the code gets a list
    positional: bool = False
    spelling: str = ""  # the flag, where it is not the name
    # `declared` fills these in.
    name: str = ""
    hint: Any = Any
    required: bool = False

    @property
    def flag(self) -> str:
        return self.spelling or flag(self.name)

    @property
    def spelled(self) -> str:
        """As the help and the reference list it."""
        return self.metavar if self.positional else f"{self.flag} {self.metavar}".strip()

    @property
    def flag_help(self) -> str:
        return f"{self.help} Can be repeated." if self.repeats and not self.positional else self.help

    @property
    def is_switch(self) -> bool:
        return not self.metavar

    @property
    def is_path(self) -> bool:
        return self.metavar.removesuffix("...") in _PATHS

    @property
    def has_commas(self) -> bool:
        return self.metavar.endswith(",...")

    @property
    def takes_several_words(self) -> bool:
        return self.metavar.endswith("...") and not self.has_commas

    @property
    def choices(self) -> tuple[Any, ...]:
        kinds = (kind for kind, _ in _alternatives(self.hint))
        return tuple(choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind))

    @property
    def is_numeric(self) -> bool:
        return any(kind in (int, float) for kind, _ in _alternatives(self.hint))

    def checked(self, given: Any) -> Any:
        """The value as its type has it. Text, as a shell or a form gives it, is converted."""
        from pydantic import ValidationError

        if self.hint is Any:
            return given
        value = self._as_list(given) if self.repeats or self.metavar.endswith("...") else given
        if isinstance(value, str) and value.lower() in self.choices:
            value = value.lower()
        try:
            if isinstance(value, bool) and all(kind is not bool for kind, _ in _alternatives(self.hint)):
                raise self._refusal(value)
            return _adapter(self.hint).validate_python(value)
        except ValidationError as error:
            raise self._refusal(error.errors()[0]["input"]) from None

    def _as_list(self, given: Any) -> list[Any]:
        if isinstance(given, str) and self.has_commas:
            return [part.strip() for part in given.split(",") if part.strip()]
        return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]

    def _refusal(self, value: Any) -> InputError:
        called = self.metavar.removesuffix("...") if self.positional else self.flag.partition("/")[0]
        return InputError(f"{called} is {quoted(value)}.", f"Give {_wanted(self.hint)}.")


Count = Annotated[int, Interval(ge=0, le=MOST)]
Positive = Annotated[int, Interval(ge=1, le=MOST)]
Amount = Annotated[float, Interval(ge=0, le=MOST)]
Seconds = Annotated[float, Interval(gt=0, le=MOST)]
Share = Annotated[float, Interval(ge=0, le=1)]
OpenShare = Annotated[float, Interval(gt=0, lt=1)]
RankNumber = Annotated[int, Interval(ge=1, le=MOST_RANK)]
Minimum = Annotated[int, Interval(ge=0, le=MOST_RANK)]

# The options that several commands share.
Rank = Annotated[RankNumber | None, Option("K", "The rank that you assume the data has.", label="Rank")]
MinPerUser = Annotated[
    Minimum | None, Option("N", "Observations that each user needs.", None, "Min per {user}", "the rank")
]
MinPerItem = Annotated[
    Minimum | None, Option("N", "Observations that each item needs.", None, "Min per {item}", "the rank")
]
Seed = Annotated[int, Interval(ge=0, lt=2**31), Option("N", "Seed for every random choice.", default=0)]
DryRun = Annotated[bool, Option("", "Say what would happen, and change nothing.", default=False)]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@cache
def declared(owner: Any) -> dict[str, Option]:
    """The options of a `TypedDict`, or of a function with those of its `**options: Unpack[...]`."""
    if isinstance(owner, type):
        hints = get_type_hints(owner, include_extras=True)
        return {name: option for name, hint in hints.items() if (option := _option(name, hint))}
    found: dict[str, Option] = {}
    for name, parameter in inspect.signature(function := inspect.unwrap(owner)).parameters.items():
        hint = parameter.annotation
        if parameter.kind is parameter.VAR_KEYWORD:
            found |= declared(*get_args(hint)) if get_args(hint) else {}
        elif isinstance(hint, str) and "Option(" in hint:
            raise TypeError(f"The option {name} of {function.__name__} must not be a postponed annotation.")
        elif option := _option(name, hint):
            has_default = parameter.default is not parameter.empty
            required = not has_default and parameter.kind is not parameter.VAR_POSITIONAL
            found[name] = replace(
                option, default=parameter.default if has_default else None, required=required
            )
    return found


def checked(options: Mapping[str, Option], given: Mapping[str, Any], where: str = "") -> dict[str, Any]:
    """The given values, each checked on its own. None means that an option is not given."""
    for name in sorted(given.keys() - options.keys()):
        close = difflib.get_close_matches(name, options, 1)
        hint = f"Did you mean {close[0]}?" if close else "The options are the flags that --help lists."
        raise InputError(f"{where}There is no option {quoted(name)}.", hint)
    return {name: options[name].checked(value) for name, value in given.items() if value is not None}


def with_checked_options(function: Function) -> Function:
    """Check every call against the function's declarations. `help` and notebooks see each keyword."""
    signature = inspect.signature(function)
    own = {name: one for name, one in signature.parameters.items() if one.kind is not one.VAR_KEYWORD}
    rest = next((one for one in signature.parameters.values() if one.kind is one.VAR_KEYWORD), None)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        bound, options = signature.bind(*arguments, **keywords), declared(function)
        for name, value in list(bound.arguments.items()):
            if rest and name == rest.name:
                bound.arguments[name] = checked(options, value) if get_args(rest.annotation) else value
            elif name in options:
                is_given = value is not None or options[name].required
                bound.arguments[name] = options[name].checked(value) if is_given else options[name].default
        return function(*bound.args, **bound.kwargs)

    if rest and get_args(rest.annotation):
        group = declared(*get_args(rest.annotation))
        keywords = [inspect.Parameter(name, rest.KEYWORD_ONLY, default=None) for name in group]
        call.__signature__ = signature.replace(parameters=[*own.values(), *keywords, rest])  # type: ignore[attr-defined]
    return cast(Function, call)


def _option(name: str, hint: Any) -> Option | None:
    if get_origin(hint) is not Annotated or not isinstance(option := hint.__metadata__[-1], Option):
        return None
    kind, *limits = (part for part in get_args(hint) if not isinstance(part, Option))
    return replace(option, name=name, hint=Annotated[kind, *limits] if limits else kind)


@cache
def _adapter(hint: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    rules = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True, coerce_numbers_to_str=True)
    return TypeAdapter(hint, config=rules)


def _alternatives(hint: Any, limits: tuple[Any, ...] = ()) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Each plain type that a value, or a member of a list, may have, with its limits."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        yield from _alternatives(parts[0], (*limits, *parts[1:]))
    elif origin in (Union, UnionType) or (isinstance(origin, type) and issubclass(origin, Iterable)):
        for part in parts:
            yield from _alternatives(part, limits)
    elif hint not in (NoneType, ...):
        yield hint, limits


def _wanted(hint: Any) -> str:
    phrases = []
    for kind, limits in _alternatives(hint):
        if get_origin(kind) is Literal:
            phrases.append(f"one of: {', '.join(map(str, get_args(kind)))}")
        elif kind in _KINDS:
            ends = {end: at for one in limits for end in _ENDS if (at := getattr(one, end, None)) is not None}
            phrases.append(_KINDS[kind] + _range(ends))
    return ", or ".join(dict.fromkeys(phrases))


def _range(ends: Mapping[str, float]) -> str:
    example = ", such as 0.8 for 80%" if sorted(ends.values()) == [0, 1] else ""
    if ends.keys() == {"ge", "le"}:
        return f" from {ends['ge']:,} to {ends['le']:,}{example}"
    return "".join(f", {_ENDS[end]} {at:,}" for end, at in ends.items()) + example
