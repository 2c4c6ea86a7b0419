"""A form's fields, made from a command's declared options, and the readers of what is typed in them."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from curator.options import Option
from curator.text import singular

from ..text import capital

Options = Sequence[tuple[str, Any]]  # (label, value)
YES_NO: Options = (("no", False), ("yes", True))


def whole(text: str) -> int:
    """a whole number, such as 1000"""
    head, *thousands = text.replace(" ", ",").split(",")
    if any(len(group) != 3 for group in thousands):
        raise ValueError(text)
    return int(head + "".join(thousands))


def amount(text: str) -> float:
    """a number, such as 12.5"""
    try:
        return whole(text) if not text.startswith("0,") else float(text.replace(",", "."))
    except ValueError:
        if not math.isfinite(value := float(text.replace(",", "."))):
            raise
        return value


def share(text: str) -> float:
    """a share, such as 0.8 or 80%"""
    value = amount(text.removesuffix("%").strip()) / (100 if text.endswith("%") else 1)
    if not 0 <= value <= 1:
        raise ValueError(text)
    return round(value, 10)


def path(text: str) -> Path:
    """a file's name"""
    # A terminal puts quotes around a file that is dropped on it.
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    try:
        return Path(text[1:-1] if quoted else text).expanduser()
    except RuntimeError as error:
        raise ValueError(text) from error


@dataclass(frozen=True)
class Field:
    """A choice if it has `options`, else text for `parse`, whose docstring says what it takes.

    Blank is None.
    """

    name: str
    label: str
    help: str = ""
    parse: Callable[[str], Any] = str
    default: Any = None
    blank: str = ""  # what leaving it blank means
    options: Options = ()
    option_help: Mapping[Any, str] | None = None  # in place of `help`, by the value chosen
    required: bool = False
    when: Callable[[Mapping[str, Any]], bool] | None = None  # given the form's choices
    folded: bool = False  # out of sight until it is asked for, or holds something
    is_path: bool = False


def declared_fields(
    options: Mapping[str, Option],
    nouns: Mapping[Any, str] | None = None,
    first: Sequence[str] | None = None,
    without: Collection[str] = (),
    changes: Mapping[str, Mapping[str, Any]] | None = None,
) -> list[Field | str]:
    """A field for each option with a label, with the folded ones under the names of their panels.

    Those in `first` are in sight, or else those in no panel. `changes` holds, by name, what only a screen
    knows of a field, such as its `default`, its `options` or `when` it applies.
    """
    words = {side[:-1]: singular((nouns or {}).get(side, side)) for side in ("users", "items")}
    offered = {name: option for name, option in options.items() if name not in without}
    if first is None:
        first = [name for name, one in offered.items() if one.required or (one.label and not one.panel)]

    def field(name: str) -> Field:
        return replace(_field(offered[name], words, name not in first), **(changes or {}).get(name, {}))

    fields: list[Field | str] = [field(name) for name in first]
    rest = [option for name, option in offered.items() if option.label and name not in first]
    for panel in dict.fromkeys([None, *(option.panel for option in rest)]):
        own = [field(option.name) for option in rest if option.panel == panel]
        fields += [panel, *own] if panel else own
    return fields


def _field(option: Option, words: Mapping[str, str], folded: bool) -> Field:
    label = option.label.format(**words) or capital(option.name.replace("_", " "))
    about = option.help
    if _takes_several(option):
        about += " Put ; between several."
    default = option.default if isinstance(option.default, str | int | float | Path) else None
    menu: Options = ()
    if option.is_switch:
        menu = YES_NO if default is not None else ((_blank(option), None), *YES_NO)
    elif option.choices and not (option.is_numeric or _takes_several(option) or option.has_commas):
        unset = [] if default is not None or option.required else [(_blank(option), None)]
        menu = [*unset, *((str(choice), choice) for choice in option.choices)]
    blank = "" if option.required else option.blank
    reader = partial(_read, option)
    return Field(
        option.name,
        label,
        about,
        reader,
        default,
        blank,
        menu,
        None,
        option.required,
        None,
        folded,
        option.is_path,
    )


def _blank(option: Option) -> str:
    return "as found" if option.blank == "none" and option.is_switch else option.blank


def _takes_several(option: Option) -> bool:
    return option.repeats or option.takes_several_words


def _read(option: Option, text: str) -> Any:
    """What the flag would be given, once the option's own check has passed it."""
    parts = [part.strip() for part in text.split(";") if part.strip()] if _takes_several(option) else [text]
    values = [path(part) if option.is_path else _number_or_word(option, part) for part in parts]
    value = values if _takes_several(option) else values[0]
    option.checked(value)
    return value


def _number_or_word(option: Option, text: str) -> Any:
    if option.is_numeric and not option.has_commas and option.metavar != "COL":
        with suppress(ValueError, OverflowError):
            return share(text) if text.endswith("%") else amount(text)
    return text
