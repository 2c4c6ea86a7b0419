"""What people were shown, and which scales mean the same."""

from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Connection

from curator.store.scale import Scale


class NewWording(NamedTuple):
    wording: str
    question: str
    scale: str
    texts: str | None


class StoredWording(NamedTuple):
    """`meaning` is the first wording whose scale means the same. Only values that share it may be pooled."""

    question: str | None
    scale: Scale
    meaning: str


def add_wording(connection: Connection, new: NewWording, time: datetime) -> None:
    query = "INSERT INTO wordings SELECT $1, $2, $3, $4, $5 WHERE $1 NOT IN (SELECT wording FROM wordings)"
    connection.execute(query, [*new, time])


def stored_wordings(connection: Connection, new: NewWording | None = None) -> dict[str, StoredWording]:
    """Oldest first, as if `new` were added. A scale joins the first meaning whose scales all agree."""
    query = "SELECT wording, question, scale FROM wordings ORDER BY fixed_at, wording"
    found, pools = dict[str, StoredWording](), dict[str, list[Scale]]()
    for wording, question, text in [*connection.execute(query).fetchall(), *([new[:3]] if new else [])]:
        scale = Scale.from_json(text)
        fitting = (name for name, pool in pools.items() if all(map(scale.means_the_same_as, pool)))
        pools.setdefault(meaning := next(fitting, wording), []).append(scale)
        found.setdefault(wording, StoredWording(question, scale, meaning))
    return found
