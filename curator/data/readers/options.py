"""How observations are to be read. Each field is a flag of `curator import`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, get_args

from curator.compute.graph.sample import Kind
from curator.errors import InputError
from curator.text import quoted

LAYOUTS = ("long", "wide", "adjacency")
ROLE_NAMES = ("user", "item", "value", "time", "predicate")


@dataclass(frozen=True)
class ImportOptions:
    user: str | int | None = None
    item: str | int | None = None
    value: str | int | None = None
    time: str | int | None = None
    predicate: str | int | None = None
    layout: str | None = None
    graph: Kind | None = None
    missing: Sequence[str] = ()
    skip_columns: Sequence[str | int] = ()
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None
    time_format: str | None = None
    classes: bool = False
    query: str | None = None

    def __post_init__(self) -> None:
        missing = self.missing if isinstance(self.missing, list | tuple) else [self.missing]
        object.__setattr__(self, "missing", tuple(str(text) for text in missing if text is not None))
        object.__setattr__(self, "skip_columns", listed(self.skip_columns))
        choices = {"layout": LAYOUTS, "graph": get_args(Kind), "decimal": (".", ",")}
        for name, allowed in choices.items():
            if getattr(self, name) not in (None, *allowed):
                raise InputError(
                    f"--{name} is {quoted(getattr(self, name))}.", f"Give one of: {' '.join(allowed)}"
                )

    @property
    def named_columns(self) -> list[str]:
        """The header names that the options mention."""
        given = [*(getattr(self, role) for role in ROLE_NAMES), *self.skip_columns]
        return [column for column in given if isinstance(column, str) and not column.isdecimal()]

    def given(self) -> dict[str, Any]:
        """The options that were set."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            field.name: values[field.name] for field in fields(self) if values[field.name] != field.default
        }


def listed(given: Any) -> tuple[Any, ...]:
    """A sequence, one value, or text with commas between its parts."""
    if isinstance(given, str):
        return tuple(part.strip() for part in given.split(",") if part.strip())
    return () if given is None else tuple(given) if isinstance(given, Sequence) else (given,)
