"""Values as text, and text as people and spreadsheets spell it."""

import math
import re
import unicodedata
from functools import lru_cache

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_GUARD = re.compile(r"^'(?=[=+\-@])")
_TYPOGRAPHY = str.maketrans("\u2019\u2018\u2212\u2013", "''--")

Value = float | str


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    """Text without what keyboards and spreadsheets vary: case, width, curly marks, a guarding apostrophe."""
    plain = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    return " ".join(plain.casefold().split()).lstrip("' ")


def unguarded(text: str) -> str:
    """Text without the apostrophe that kept a spreadsheet from running it."""
    return _GUARD.sub("", text.strip())


def spelled(value: Value) -> str:
    return value if isinstance(value, str) else repr(float(value)).removesuffix(".0")


def as_spelled(text: str) -> Value:
    """A number only where that loses nothing of what was typed: 007 is not 7."""
    return value if spelled(value := as_value(text)) == text else text


def as_value(text: str) -> Value:
    is_number = "," not in text and NUMBER.fullmatch(text) and math.isfinite(float(text))
    return float(text) if is_number else text
