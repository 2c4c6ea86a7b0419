"""Where a project's pairs are worked on, as the commands for large data declare it."""

from typing import Annotated, Literal

from annotated_types import Interval
from typing_extensions import TypedDict

from curator.options import MOST, Option

LARGE = "Large data"
LEAST_MEMORY = 300  # MB. Python and the libraries take two thirds of it.


# fmt: off
class EngineOptions(TypedDict, total=False):
    memory: Annotated[float | None, Interval(ge=LEAST_MEMORY, le=MOST), Option(
        "MB", "Keep the whole process within this.", LARGE)]
    engine: Annotated[Literal["local", "spark"], Option(
        "NAME", "local (the default) or spark.", LARGE, default="local")]
    master: Annotated[str | None, Option("URL", "The Spark cluster. Without it a local one starts.", LARGE)]
# fmt: on
