"""What people were shown, and which scales mean the same."""

import json
from datetime import datetime
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection as Connection


class NewWording(NamedTuple):
    wording: str
    question: str
    scale: str
    texts: str | None


class StoredWording(NamedTuple):
    """`meaning` is the first wording whose scale means the same. Only values that share it may be pooled."""

    question: str | None
    scale: str
    meaning: str


def add_wording(connection: Connection, new: NewWording, time: datetime) -> None:
    query = "INSERT INTO wordings SELECT $1, $2, $3, $4, $5 WHERE $1 NOT IN (SELECT wording FROM wordings)"
    connection.execute(query, [*new, time])


def stored_wordings(connection: Connection, new: NewWording | None = None) -> dict[str, StoredWording]:
    """Oldest first, as if `new` were added. A scale joins the first meaning whose scales all agree."""
    query = "SELECT wording, question, scale FROM wordings ORDER BY fixed_at, wording"
    found, pools = dict[str, StoredWording](), dict[str, list[dict[str, Any]]]()
    for wording, question, text in [*connection.execute(query).fetchall(), *([new[:3]] if new else [])]:
        scale = json.loads(text)
        fitting = (name for name, pool in pools.items() if all(mean_the_same(scale, one) for one in pool))
        pools.setdefault(meaning := next(fitting, wording), []).append(scale)
        found.setdefault(wording, StoredWording(question, text, meaning))
    return found


def mean_the_same(first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Words mean what they say. A number means what its label says, or else its place between the ends."""
    names, others = _names(first), _names(second)
    if shared := names.keys() & others.keys():
        return all(names[value] == others[value] for value in shared)
    return ends(first) == ends(second)


def ends(scale: dict[str, Any]) -> tuple[float, float] | None:
    """None for a scale of words."""
    if scale["low"] is not None:
        return scale["low"], scale["high"]
    values = [value for value, _ in scale["choices"]]
    return (
        None if not values or any(isinstance(value, str) for value in values) else (min(values), max(values))
    )


def _names(scale: dict[str, Any]) -> dict[float | str, str]:
    """The labels that say more than their value does."""
    names = {value: " ".join(label.casefold().split()) for value, label in scale["choices"]}
    return {value: name for value, name in names.items() if not _only_repeats(name, value)}


def _only_repeats(name: str, value: float | str) -> bool:
    try:
        return name == value.casefold() if isinstance(value, str) else float(name) == value
    except ValueError:
        return False
