"""Small pieces of wording that every front end shares."""

from collections.abc import Mapping, Sequence
from typing import Any

_CONTROLS = {code: "\ufffd" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}
# These turn the text after them around, so that a line can show something other than it holds.
_DIRECTIONS = {code: f"\\u{code:04x}" for code in (*range(0x202A, 0x202F), *range(0x2066, 0x206A))}
_LONGEST_QUOTE = 60
BLANK = "(blank)"  # the group of those with no value


def printable(text: str) -> str:
    """The text without control characters, which a terminal would obey."""
    return text.replace("\r\n", "\n").translate(_CONTROLS | _DIRECTIONS)


def quoted(value: object) -> str:
    """A value as a message shows it: in quotes, cut to fit a line, and with what is invisible as escapes."""
    if not isinstance(value, str):
        return shortened(repr(value))
    shown = value[:_LONGEST_QUOTE]
    while len(repr(shown)) > _LONGEST_QUOTE + 2:
        shown = shown[:-1]
    return repr(shown if shown == value else shown + "…")


def shortened(text: str, most: int = _LONGEST_QUOTE) -> str:
    """Like `quoted`, for a place where quotes would be in the way."""
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text[: most + 1])
    return shown if len(shown) <= most else shown[: most - 1] + "…"


def singular(noun: str) -> str:
    if noun.endswith("ies") and noun != "movies":
        return noun.removesuffix("ies") + "y"
    if noun.endswith(("sses", "ches", "shes", "xes")):
        return noun.removesuffix("es")
    return "person" if noun == "people" else noun.removesuffix("s")


def count(number: float, noun: str) -> str:
    """`count(1, "tasks")` is "1 task", and `count(1200, "tasks")` is "1,200 tasks"."""
    return f"{number:,.0f} {singular(noun) if number == 1 else noun}"


def amount(number: float) -> str:
    """Money or a budget, with only the decimals that it needs."""
    decimals = next((places for places in (0, 2) if round(number, places) == number), 4)
    return f"{number:,.{decimals}f}"


def percent(share: float) -> str:
    """A share that is never rounded to all or to nothing."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def some(names: Sequence[str], shown: int = 5) -> str:
    """The first few names, each cut to a readable length, and how many more there are."""
    listed = ", ".join(shortened(name, 40) for name in names[:shown])
    return listed if len(names) <= shown else f"{listed} and {len(names) - shown:,} more"


def both_sides(kind: str, nouns: Mapping[Any, str], users: float, items: float) -> str:
    """As in "943 users and 1,682 items". An undirected graph has one side."""
    first = count(users, nouns["users"])
    return first if kind == "undirected" else f"{first} and {count(items, nouns['items'])}"


def exclusions(kind: str, nouns: Mapping[Any, str], excluded: Mapping[Any, int]) -> str:
    return f"Excluded: {both_sides(kind, nouns, excluded['users'], excluded['items'])}."
