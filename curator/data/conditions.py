"""A condition on one attribute, such as `moderated!=1`."""

import operator
import re
from dataclasses import dataclass

import polars as pl

from curator.data.readers.numbers import attribute_numbers, decimal_mark, parse_numbers
from curator.errors import InputError
from curator.text import quoted

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_FORMS = "Write it like moderated!=1, country=FR,DE, age<18, or zip= for a blank."


@dataclass(frozen=True)
class Condition:
    attribute: str
    comparison: str
    wanted: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        match = re.fullmatch(r"\s*(.+?)\s*(!=|<=|>=|==|=|<|>)\s*(.*?)\s*", text, re.DOTALL)
        if not match:
            raise InputError(f"--where {quoted(text)} is not a condition.", _FORMS)
        return cls(*match.groups())

    def holds(self, values: pl.Series) -> pl.Series:
        """Numbers compare as numbers, letter case is ignored, and a list `a|b` equals each of its parts."""
        if self.comparison in _ORDERINGS:
            return self._in_order(values)
        return ~self._equals(values) if self.comparison == "!=" else self._equals(values)

    def _in_order(self, values: pl.Series) -> pl.Series:
        limit, numbers = parse_numbers(pl.Series([self.wanted]))[0], attribute_numbers(values)
        if limit is None:
            raise InputError(f"{quoted(self.wanted)} is not a number, which {self.comparison} needs.", _FORMS)
        if not numbers.count():
            raise InputError(
                f"{quoted(values.name)} holds no numbers, which {self.comparison} needs.", _FORMS
            )
        return _ORDERINGS[self.comparison](numbers, limit).fill_null(False)

    def _equals(self, values: pl.Series) -> pl.Series:
        numbers = parse_numbers(values, decimal_mark(values) or ".")
        choices = pl.Series([self.wanted, *self.wanted.split(",")]).str.strip_chars().str.to_lowercase()
        text = values.fill_null("").str.to_lowercase()
        parts = text.str.split("|").list.eval(pl.element().str.strip_chars().is_in(choices.to_list()))
        # A code with a leading zero is text: 01 is not 1.
        as_numbers = parse_numbers(choices.filter(~choices.str.contains(r"^0\d"))).drop_nulls().to_list()
        same_number = numbers.is_in(as_numbers).fill_null(False) & ~text.str.contains(r"^0\d")
        return text.is_in(choices.to_list()) | parts.list.any() | same_number
