"""What the store knows about the question to ask: the curator's settings, and the data's scales."""

import json
from collections.abc import Sequence

from curator.compute.graph.sample import Kind
from curator.store.database import Connection, scalar
from curator.store.scale import (
    MAX_CHOICES,
    STARS,
    Scale,
    ValuesSeen,
    folded,
    inferred_scale,
    relabelled,
    spelled,
    spelled_scale,
)
from curator.store.wordings import NewWording, stored_wordings

_SPELLINGS_PER_LABEL = 50  # on average, so that free text is not fetched whole
# Answers are left out, so that the scale does not drift from one round to the next.
_IMPORTED = "observations WHERE source_id NOT IN (SELECT source_id FROM sources WHERE kind = 'answers')"

# Their 1 to 5 are classes or grades, seldom stars.
LABELLERS = {"workers", "annotators", "labellers", "labelers", "coders", "judges"}

Settings = tuple[str | None, str | None, Sequence[str] | None]


def scale_of(connection: Connection, name: str | None, labels: Sequence[str] | None) -> Scale:
    """As the curator spelled it, or else inferred."""
    scale = spelled_scale(name) if name else _usual_scale(connection, values_seen(connection))
    return relabelled(scale, labels) if labels else scale


def answer_scales(connection: Connection) -> dict[str | None, Scale]:
    """The scale of the values given under each wording, and under None of those that were imported.

    Scales that mean the same come back equal, and only their values may be pooled. Imports name no scale, so
    theirs is the first that the curator has set which suits them.
    """
    _, name, labels = load_settings(connection)
    present = NewWording("", "", scale_of(connection, name, labels).to_json(), None)
    stored, pooled = stored_wordings(connection, present), dict[str, Scale]()
    for one in stored.values():
        pooled[one.meaning] = pooled.get(one.meaning, one.scale).widened(one.scale)
    scales: dict[str | None, Scale] = {name: pooled[one.meaning] for name, one in stored.items() if name}
    if not (seen := values_seen(connection)).distinct:
        return scales
    usual = _usual_scale(connection, seen)
    return {None: next((scale for scale in pooled.values() if seen.suit(scale, usual)), usual)} | scales


def scales_in_use(connection: Connection) -> dict[str | None, Scale]:
    """Those of `answer_scales` that have values, if these are not all on one. The data's own comes first."""
    query = "SELECT DISTINCT wording FROM observations WHERE wording IS NOT NULL"
    if not (used := {name for (name,) in connection.execute(query).fetchall()}):
        return {}
    scales = {name: scale for name, scale in answer_scales(connection).items() if name in (None, *used)}
    return scales if len(set(scales.values())) > 1 else {}


def _usual_scale(connection: Connection, seen: ValuesSeen) -> Scale:
    scale = inferred_scale(seen)
    if scale == STARS and kind_and_nouns(connection)[1] in LABELLERS:
        return relabelled(scale, [spelled(value) for value in scale.values])
    return scale


def values_seen(connection: Connection, most: int = MAX_CHOICES + 1) -> ValuesSeen:
    query = f"""
        SELECT count(value), min(value), max(value), bool_and(value = floor(value))
        FROM {_IMPORTED} AND isfinite(value)"""
    count, low, high, whole = connection.execute(query).fetchall()[0]
    query = f"""
        SELECT value_text, value FROM {_IMPORTED} AND (value_text IS NOT NULL OR isfinite(value))
        GROUP BY 1, 2 ORDER BY value_text IS NULL, count(*) DESC, value_text DESC, value LIMIT ?"""
    rows = connection.execute(query, [most * _SPELLINGS_PER_LABEL]).fetchall()
    # The spellings of one label are one choice, spelled as most wrote it.
    usual = {(text and folded(text), value): (text, value) for text, value in reversed(rows)}
    rows = sorted(usual.values(), key=lambda row: (row[0] is None, row[0] or "", row[1] or 0))[:most]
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
