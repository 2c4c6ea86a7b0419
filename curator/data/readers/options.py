"""The reading options as the readers take them: all present, and already checked."""

from dataclasses import make_dataclass
from typing import TYPE_CHECKING, Any

from curator.data.options import ReadingOptions
from curator.options import declared

ROLE_NAMES = ("user", "item", "value", "time", "predicate")

if TYPE_CHECKING:
    ImportOptions = Any
else:
    ImportOptions = make_dataclass(
        "ImportOptions",
        [(name, Any, one.default) for name, one in declared(ReadingOptions).items()],
        frozen=True,
    )
