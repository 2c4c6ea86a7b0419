"""What the store knows about the question to ask: the values seen, and the curator's settings."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from curator.compute.graph.sample import Kind
from curator.store.database import Connection, scalar

# Answers are left out, so that the scale does not drift from one round to the next.
_IMPORTED = "observations WHERE source_id NOT IN (SELECT source_id FROM sources WHERE kind = 'answers')"

Settings = tuple[str | None, str | None, Sequence[str] | None]


@dataclass(frozen=True)
class ValuesSeen:
    """A summary of the observed values. `distinct` may be cut short."""

    count: int
    distinct: Sequence[float | str]
    low: float | None
    high: float | None
    whole: bool


def values_seen(connection: Connection, most: int) -> ValuesSeen:
    query = f"""
        SELECT count(value), min(value), max(value), bool_and(value = floor(value))
        FROM {_IMPORTED} AND isfinite(value)"""
    count, low, high, whole = connection.execute(query).fetchall()[0]
    query = f"""
        SELECT DISTINCT value_text, value FROM {_IMPORTED} AND (value_text IS NOT NULL OR isfinite(value))
        ORDER BY ALL LIMIT ?"""
    rows = connection.execute(query, [most]).fetchall()
    distinct = [text if value is None else value for text, value in rows]
    return ValuesSeen(count, distinct, low, high, bool(whole))


def predicates_seen(connection: Connection, most: int) -> list[str]:
    """The commonest predicates, in alphabetical order."""
    query = """
        SELECT predicate FROM observations WHERE predicate IS NOT NULL
        GROUP BY ALL ORDER BY count(*) DESC, predicate LIMIT ?"""
    return sorted(name for (name,) in connection.execute(query, [most]).fetchall())


def kind_and_nouns(connection: Connection) -> tuple[Kind, str, str]:
    query = "SELECT coalesce(graph, 'bipartite'), user_noun, item_noun FROM project"
    kind, users, items = connection.execute(query).fetchall()[0]
    return kind, users, items


def load_settings(connection: Connection) -> Settings:
    question, scale, labels = connection.execute("SELECT question, scale, labels FROM campaign").fetchall()[0]
    return question, scale, labels and json.loads(labels)


def save_settings(connection: Connection, settings: Settings) -> None:
    question, scale, labels = settings
    connection.execute(
        "UPDATE campaign SET question = ?, scale = ?, labels = ?",
        [question, scale, json.dumps(list(labels)) if labels else None],
    )


def pseudonym_secret(connection: Connection) -> str:
    return scalar(connection, "SELECT secret FROM campaign")
