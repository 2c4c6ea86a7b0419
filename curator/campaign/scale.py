"""The answers that a task can have, and the reading of what a person typed."""

import json
import re
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple

from curator.campaign.spelling import NUMBER, Value, as_spelled, folded, spelled, unguarded
from curator.text import quoted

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
