"""The answers that a task can have: spelling them, reading what a person typed, and choosing a scale."""

import csv
import json
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from curator.errors import InputError
from curator.text import quoted

NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")
_GUARD = re.compile(r"^'(?=[=+\-@])")
_TYPOGRAPHY = str.maketrans("\u2019\u2018\u2212\u2013", "''--", "\u200b\ufeff")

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


CANT_ANSWER = "can't answer"
_DECLINES = {CANT_ANSWER, "cant answer", "cannot answer", "skip", "skipped", "decline", "declined"}
_DECLINES |= {"n/a", "n.a.", "not applicable"}
# What R, pandas and databases write where a cell was empty.
MISSING_MARKS = {"na", "nan", "null", "<na>"}
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Choice(NamedTuple):
    value: Value
    label: str

    @property
    def cell(self) -> Value:
        """What to write in a table for it: the word, unless the word only repeats the number."""
        return self.value if self.label.split(" ")[0] == spelled(self.value) else self.label


class OffScale(ValueError):
    """The text is not an answer that the scale allows."""


@dataclass(frozen=True)
class Scale:
    """A list of choices; or else the numbers from `low` to `high`; or else any text."""

    choices: tuple[Choice, ...] = ()
    low: float | None = None
    high: float | None = None
    whole: bool = False

    @classmethod
    def from_json(cls, text: str) -> "Scale":
        fields = json.loads(text)
        return cls(**fields | {"choices": tuple(Choice(*choice) for choice in fields["choices"])})

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @property
    def is_range(self) -> bool:
        return self.low is not None

    @property
    def is_text(self) -> bool:
        return not self.choices and not self.is_range

    @property
    def values(self) -> list[Value]:
        return [choice.value for choice in self.choices]

    @property
    def is_numbered(self) -> bool:
        """Whether every choice is known by its number, as stars are."""
        return all(not isinstance(choice.cell, str) for choice in self.choices)

    def __str__(self) -> str:
        if self.low is not None and self.high is not None:
            number = "whole number" if self.whole else "number"
            return f"a {number} from {spelled(self.low)} to {spelled(self.high)}"
        cells = [spelled(choice.cell) for choice in self.choices]
        return " / ".join(cells if len(cells) <= 30 else [*cells[:28], "…", cells[-1]]) or "any text"

    @property
    def prompt(self) -> str:
        return f"Answer {self} (or skip)."

    def label(self, value: Value) -> str:
        return next((choice.label for choice in self.choices if choice.value == value), spelled(value))

    @property
    def ends(self) -> tuple[float, float] | None:
        """None for a scale of words."""
        if self.low is not None and self.high is not None:
            return self.low, self.high
        numbers = [value for value in self.values if not isinstance(value, str)]
        return (min(numbers), max(numbers)) if numbers and len(numbers) == len(self.choices) else None

    def means_the_same_as(self, other: "Scale") -> bool:
        """Words mean what they say. A number means its label, or else its place between the ends."""
        if shared := self._names.keys() & other._names.keys():
            return all(self._names[value] == other._names[value] for value in shared)
        return self.ends == other.ends

    def widened(self, later: "Scale") -> "Scale":
        """One that has all the values of two that mean the same."""
        if self.choices and later.choices:
            wider, other = (self, later) if len(self.choices) > len(later.choices) else (later, self)
            return Scale((*wider.choices, *(one for one in other.choices if one.value not in wider.values)))
        free = [scale for scale in (self, later) if not scale.choices]
        return replace(free[-1], whole=all(scale.whole for scale in free))

    def is_blank(self, text: str) -> bool:
        """Where any text will do, NA may be an answer, such as Namibia."""
        is_mark = folded(text) in MISSING_MARKS and not self.is_text
        return (is_mark or not folded(text)) and self._choice(text) is None

    def is_decline(self, text: str) -> bool:
        return folded(text) in _DECLINES and self._choice(text) is None

    def read(self, text: str) -> Value:
        """The value that a person meant by `text`."""
        if (value := self._choice(text)) is not None:
            return value
        if self.is_text:
            return as_spelled(unguarded(text))
        typed = folded(text)
        if _THOUSANDS_OR_DECIMALS.fullmatch(typed) and self.is_range:
            raise OffScale(f"{quoted(text)} could have a decimal comma or a thousands separator")
        if NUMBER.fullmatch(typed) and self._allows(number := float(typed.replace(",", "."))):
            return number + 0.0
        raise OffScale(f"{quoted(text)} is off the scale ({self})")

    def _allows(self, number: float) -> bool:
        if self.low is None or self.high is None:
            return number in self.values
        return self.low <= number <= self.high and (number.is_integer() or not self.whole)

    def _choice(self, text: str) -> Value | None:
        return self._exact.get(text, self._loose.get(folded(text)))

    @cached_property
    def _names(self) -> dict[Value, str]:
        """The labels that say more than their value does."""
        return {
            value: folded(label) for value, label in self.choices if value not in (label, as_value(label))
        }

    @cached_property
    def _exact(self) -> dict[str, Value]:
        by_label = {choice.label: choice.value for choice in self.choices}
        return by_label | {spelled(choice.value): choice.value for choice in self.choices}

    @cached_property
    def _loose(self) -> dict[str, Value]:
        """Folded spellings, where only one choice could be meant."""
        meant: dict[str, set[Value]] = {}
        for text, value in self._exact.items():
            meant.setdefault(folded(text), set()).add(value)
        return {text: values.pop() for text, values in meant.items() if len(values) == 1}


MAX_CHOICES = 500
MAX_STEPS = 21
# With fewer values than this, the ends of a usual scale may simply not have come up yet.
FEW_VALUES = 50
# Ratings of 1 to 5 may be on a scale of 0 to 5, but hardly on one of 1 to 7.
_LEAST_SPAN = 0.75

_RANGE = re.compile(r"([+-]?\d+(?:\.\d+)?) *(?:\.\.|-|to) *([+-]?\d+(?:\.\d+)?)(?: *: *(any|\d*\.?\d+))?")
_SPELLINGS = (
    "Give stars, half-stars, agree, yes-no, text, a range such as 1..7, 0..10:0.5 or -1..1:any, "
    "or a list such as cat,dog or 1=Bad,2=Fair,3=Good."
)


def _stars(step: float) -> Scale:
    points = [step * place for place in range(1, round(5 / step) + 1)]
    return Scale(
        tuple(Choice(point, "1 star" if point == 1 else f"{spelled(point)} stars") for point in points)
    )


STARS, HALF_STARS = _stars(1.0), _stars(0.5)
AGREE = Scale((Choice(1.0, "Agree"), Choice(0.0, "Pass"), Choice(-1.0, "Disagree")))
YES_NO = Scale((Choice(1.0, "Yes"), Choice(0.0, "No")))
_NAMED = {"stars": STARS, "half-stars": HALF_STARS, "agree": AGREE, "yes-no": YES_NO, "text": Scale()}


@dataclass(frozen=True)
class ValuesSeen:
    """A summary of the observed values. `distinct` may be cut short."""

    count: int
    distinct: Sequence[float | str]
    low: float | None
    high: float | None
    whole: bool

    def suit(self, scale: Scale, usual: Scale) -> bool:
        """Whether the values may have been given on `scale`, when they alone suggest `usual`."""
        if not (scale.ends and usual.ends) or self.low is None or self.high is None:
            return scale.is_text or (scale.ends is None and bool(set(self.distinct) & set(scale.values)))
        (low, high), (least, most) = scale.ends, usual.ends
        return low <= self.low and self.high <= high and most - least >= _LEAST_SPAN * (high - low)


def inferred_scale(seen: ValuesSeen) -> Scale:
    numbers = {value for value in seen.distinct if not isinstance(value, str)}
    if len(numbers) < len(seen.distinct):
        is_list = 2 <= len(seen.distinct) <= MAX_CHOICES
        return _listed(sorted(seen.distinct, key=lambda v: folded(spelled(v)))) if is_list else Scale()
    if seen.low is None or seen.high is None:
        return YES_NO
    for usual in (YES_NO, AGREE, STARS, HALF_STARS):
        if numbers <= set(usual.values) and (seen.count < FEW_VALUES or _spans(numbers, usual)):
            return usual
    if seen.low == seen.high:
        return Scale()
    step = 1 if seen.whole else 0.5
    if all(number % step == 0 for number in numbers) and (seen.high - seen.low) / step < MAX_STEPS:
        return _stepped(seen.low, seen.high, step)
    if len(numbers) <= MAX_STEPS and seen.count >= FEW_VALUES * len(numbers):
        return _listed(sorted(numbers))
    return Scale(low=float(math.floor(seen.low)), high=float(math.ceil(seen.high)), whole=seen.whole)


def _spans(numbers: set[float], usual: Scale) -> bool:
    """Whether numbers that all lie on a usual scale use enough of it to have been given on it."""
    has_both_ends = max(numbers) == max(usual.values) and (min(numbers) <= 1 or usual is HALF_STARS)
    # Plenty of -1 and 1 with never a 0 are two classes, and offering "Pass" would add a third.
    return has_both_ends and (usual is not AGREE or 0 in numbers)


def spelled_scale(text: str) -> Scale:
    text = text.strip()
    if (name := text.casefold().replace(" ", "-").replace("_", "-")) in _NAMED:
        return _NAMED[name]
    if match := _RANGE.fullmatch(text):
        return _ranged(float(match[1]), float(match[2]), match[3] or "1", text)
    entries = [entry.partition("=") for entry in split_list(text)]
    names = [name.strip() for name, _, _ in entries]
    labels = [label.strip() or name.strip() for name, _, label in entries]
    choices = list(map(Choice, _listed_values(names), labels))
    return _checked(choices, f"--scale is {quoted(text)}")


def _listed_values(names: Sequence[str]) -> list[Value]:
    """Numbers, unless they are codes that would lose their spelling: 007, or 1.10 beside 1.9."""
    values = [as_value(name) for name in names]
    decimals = [name.partition(".")[2] for name in names if "." in name]
    are_codes = (
        any(isinstance(value, str) for value in values)
        or len(set(values)) < len(set(names))
        or any(re.match(r"0\d", name) for name in names)
        or (
            len(set(map(len, decimals))) > 1
            and any(len(part) > 1 and part.endswith("0") for part in decimals)
        )
    )
    return [as_spelled(name) for name in names] if are_codes else values


def relabelled(scale: Scale, labels: Sequence[str]) -> Scale:
    if len(labels) != len(scale.choices):
        raise InputError(
            f"--labels has {len(labels)} names, but the scale is {scale}.",
            "Give one name for each choice, in that order.",
        )
    choices = [
        Choice(choice.value, label.strip()) for choice, label in zip(scale.choices, labels, strict=True)
    ]
    return _checked(choices, f"--labels is {quoted(','.join(labels))}")


def split_list(text: str) -> list[str]:
    """Entries between commas. One that holds a comma goes in double quotes."""
    return [entry.strip() for entry in next(csv.reader([" ".join(text.split())], skipinitialspace=True))]


def _ranged(low: float, high: float, step: str, text: str) -> Scale:
    if not low < high < math.inf or (step != "any" and not 0 < float(step) <= high - low):
        raise InputError(f"--scale is {quoted(text)}, which is not a rising range.", _SPELLINGS)
    steps = math.inf if step == "any" else (high - low) / float(step)
    if step == "any" or (steps >= MAX_STEPS and float(step) == 1 and low.is_integer()):
        return Scale(low=low, high=high, whole=step != "any")
    if steps >= MAX_CHOICES or not math.isclose(steps, round(steps)):
        raise InputError(
            f"--scale is {quoted(text)}, whose steps do not reach its end in {MAX_CHOICES} or fewer.",
            _SPELLINGS,
        )
    return _stepped(low, high, float(step))


def _stepped(low: float, high: float, step: float) -> Scale:
    return _listed([round(low + step * place, 9) + 0.0 for place in range(round((high - low) / step) + 1)])


def _listed(values: Sequence[Value]) -> Scale:
    return Scale(tuple(Choice(value, spelled(value)) for value in values))


def _checked(choices: list[Choice], given: str) -> Scale:
    if not 2 <= len(choices) <= MAX_CHOICES:
        raise InputError(f"{given}, but a scale has 2 to {MAX_CHOICES} choices.", _SPELLINGS)
    names = [name for choice in choices for name in {spelled(choice.value), choice.label}]
    if "" in names or len(set(names)) < len(names):
        raise InputError(f"{given}, where a name is empty or stands for two choices.", "Give each its own.")
    return Scale(tuple(choices))
