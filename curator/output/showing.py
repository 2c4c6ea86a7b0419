"""What every result can do: say itself in sentences, and show its tables and charts in a notebook."""

from collections.abc import Callable, Iterable, Iterator
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from curator.output.charts import ResultChart


class Sentences(tuple[str, ...]):
    """Programs spell both `result.summary` and `result.summary()`."""

    def __call__(self) -> list[str]:
        return list(self)


class _SentenceList(list[str]):
    __call__ = list.copy


class sentences:
    """Declares a result's `summary`. It stays the tuple or list that the method gives, and can be called."""

    def __init__(self, write: Callable[[Any], Iterable[str]]) -> None:
        self._write, self.__doc__ = write, write.__doc__

    def __get__(self, result: object, owner: type | None = None) -> Any:
        if result is None:
            return self._write
        lines = self._write(result)
        return _SentenceList(lines) if isinstance(lines, list) else Sentences(lines)


class Shown:
    """A notebook shows the summary, the frames that `_TABLES` names, and the charts."""

    _TABLES: ClassVar[tuple[str, ...]] = ()

    @property
    def charts(self) -> "dict[str, ResultChart]":
        """By name. `chart.save(path)` writes one as SVG or PNG."""
        return {}

    def _repr_html_(self) -> str:
        # The classes keep a notebook from reading a user's dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(self._html_parts())}</div>'

    def _html_parts(self) -> Iterator[str]:
        if hasattr(self, "summary"):
            yield from (f"<p>{escape(line)}</p>" for line in self.summary)
        elif not self._TABLES:
            rows = (f"<tr><th>{name}<td>{escape(str(value))}" for name, value in vars(self).items())
            yield f"<table>{''.join(rows)}</table>"
        for name in self._TABLES:
            if (table := getattr(self, name)) is not None and len(table):
                yield f"<h4>{name.strip('_').replace('_', ' ').capitalize()}</h4>{table._repr_html_()}"
        for name, chart in self.charts.items():
            caption = f"{escape(chart.description)} <code>charts[{escape(repr(name))}]</code>"
            yield f"<figure>{chart.svg}<figcaption>{caption}</figcaption></figure>"
