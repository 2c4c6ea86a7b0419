"""The audit's options, checked."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from curator.compute.graph.minimums import MAX_RANK
from curator.errors import InputError
from curator.text import quoted

MAX_RANKS = 1_000
MAX_RUNS = 1_000


def share(value: Any, flag: str) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"{flag} is {quoted(value)}.", "Give a share from 0 to 1, such as 0.9 for 90%.")
    return float(value)


def whole(value: Any, flag: str, least: int, most: int) -> int:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{flag} is {quoted(value)}.", f"Give a whole number from {least} to {most:,}.")
    return int(value)


def ranks(given: str | Iterable[int]) -> list[int]:
    """From numbers, or text such as `5,10,20`."""
    words = given.replace(",", " ").split() if isinstance(given, str) else given
    listed = words if isinstance(words, Iterable) else [words]
    numbers = (
        int(word) if isinstance(word, str) and word.isdecimal() and len(word) < 12 else word
        for word in listed
    )
    found = sorted({whole(rank, "One of --ranks", 1, MAX_RANK) for rank in numbers})
    if not 0 < len(found) <= MAX_RANKS:
        raise InputError(
            f"--ranks lists {len(found):,} ranks.", f"List from 1 to {MAX_RANKS:,}, as in 5,10,20."
        )
    return found
