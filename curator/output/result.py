"""What every command returns: a frozen value that gives its JSON and its blocks."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import datetime
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from curator.errors import CuratorError
from curator.output.blocks import Block, Caution, Chart, Headline, Sentence, arranged, flattened

if TYPE_CHECKING:
    from curator.output.charts import ResultChart

# A field's `metadata`. Without any, it stands in the JSON under its own name, unless that begins with "_".
NOT_IN_JSON = {"json": "never"}
IF_PRESENT = {"json": "unless None"}
INLINE = {"json": "its own fields, in its place"}

# `@figure` is a property that also stands in the JSON.
if TYPE_CHECKING:
    figure = property
else:

    class figure(property):
        pass


def json_key(key: str) -> dict[str, str]:
    return {"key": key}


def json_form(convert: Callable[[Any], Any]) -> dict[str, Any]:
    """For a field that programs read in another shape than Python does."""
    return {"form": convert}


class Sentences(tuple[str, ...]):
    """The same whether it is read or called."""

    def __call__(self) -> list[str]:
        return list(self)


class Result:
    """A subclass is a frozen dataclass, and says itself in `blocks`."""

    def blocks(self) -> Iterable[Block]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return dict(_entries(self))

    @property
    def failure(self) -> CuratorError | None:
        """What the command line ends with once it has shown the result, such as an unmet requirement."""
        return None

    @property
    def summary(self) -> Sentences:
        blocks = flattened(arranged(self.blocks()))
        return Sentences(block.text for block in blocks if isinstance(block, Headline | Sentence | Caution))

    @property
    def charts(self) -> "dict[str, ResultChart]":
        """By name. `chart.save(path)` writes one as SVG or PNG."""
        return {block.name: block.chart for block in flattened(self.blocks()) if isinstance(block, Chart)}

    def _repr_html_(self) -> str:
        from curator.output.documents import notebook_html

        return notebook_html(self.blocks())


@dataclass(frozen=True)
class Outcome(Result):
    """The result of a command whose method returns a plain count or frame."""

    said: Iterable[Block] = field(metadata=NOT_IN_JSON)
    figures: Mapping[str, Any] = field(default_factory=dict, metadata=INLINE)

    def blocks(self) -> Iterable[Block]:
        return self.said


Show = Callable[[Iterable[Block]], None]  # for a command that speaks before it ends


def as_json(value: Any) -> Any:
    match value:
        case None | str() | bool() | int():
            return value
        case float():
            return float(value) if math.isfinite(value) else None
        case PurePath():
            return str(value)
        case datetime():
            return value.isoformat(" ", "seconds")
        case Mapping():
            return {str(key): as_json(inner) for key, inner in value.items()}
    if is_dataclass(value):
        return dict(_entries(value))
    for method in ("_asdict", "to_dicts", "tolist"):  # a named tuple, a frame, NumPy's values
        if hasattr(value, method):
            return as_json(getattr(value, method)())
    return [as_json(inner) for inner in value]


def _entries(value: Any) -> Iterator[tuple[str, Any]]:
    for one in fields(value):
        inner, rule = getattr(value, one.name), one.metadata.get("json")
        if one.name.startswith("_") or rule == NOT_IN_JSON["json"] or (rule and inner is None):
            continue
        if rule == INLINE["json"]:
            yield from as_json(inner).items()
        else:
            yield one.metadata.get("key", one.name), as_json(one.metadata.get("form", _itself)(inner))
    for kind in reversed(type(value).__mro__):
        names = (name for name, member in vars(kind).items() if type(member) is figure)
        yield from ((name, as_json(getattr(value, name))) for name in names)


def _itself(value: Any) -> Any:
    return value
