"""Consensus labels for the project's items, how good each worker is, and the gold items that check both."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from curator.compute.consensus import Consensus, CrowdLabels, dawid_skene, majority
from curator.compute.graph.sample import Floats, Ints, Mask
from curator.data.readers.formats import open_table
from curator.data.readers.headers import HeaderHints
from curator.data.readers.lists import id_column
from curator.data.readers.names import first_named, is_index
from curator.errors import InputError
from curator.findings.results.answers import AnswerSet
from curator.findings.results.tallies import share_interval, stored_values
from curator.notices import notice
from curator.store.scale import OffScale, Scale, folded
from curator.store.snapshot import Snapshot
from curator.text import count, quoted, some

CONSENSUS = {"majority": majority, "dawid-skene": dawid_skene}
MOST_CHANCES = 50_000_000  # items times classes
ATTRIBUTE = "gold"
_HEADINGS = (ATTRIBUTE, "goldlabel", "truth", "truelabel", "groundtruth", "answer", "value", "label", "class")
_HINT = "Give two columns, headed item and gold."
# An import can store True as 1, so a gold label may be spelled in any of these ways.
_SYNONYMS = (("true", "yes", "1"), ("false", "no", "0"))


@dataclass(frozen=True)
class GoldScore:
    """The consensus is `right` on so many of the labelled gold `items`, at that mean `confidence`."""

    items: int
    right: int
    accuracy: float
    low: float
    high: float
    confidence: float | None


def check_classes(snapshot: Snapshot, answers: AnswerSet, hint: str) -> None:
    if not 0 < len(answers.choices) * snapshot.graph.num_items <= MOST_CHANCES:
        raise InputError("There are too many different answers to treat them as labels.", hint)


def consensus(snapshot: Snapshot, answers: AnswerSet, method: str, gold: Ints | None) -> Consensus:
    """The one source of every confidence. Its classes are `answers.given`: those that someone chose.

    Gold items calibrate the confidence and never steer a label, so that their score is fair.
    """
    given, graph = answers.given, snapshot.graph
    classes = np.searchsorted(given, answers.classes)
    labels = CrowdLabels(answers.users, answers.items, classes, graph.num_users, graph.num_items, len(given))
    found = CONSENSUS[method](labels)
    if gold is None:
        return found
    truth = np.where(np.isin(gold, given), np.searchsorted(given, gold), len(given))
    return found.calibrated(np.where(gold >= 0, truth, -1))


def label(
    snapshot: Snapshot, answers: AnswerSet, method: str, gold: Ints | None
) -> tuple[pl.DataFrame, pl.DataFrame, GoldScore | None]:
    """The labelled items, the workers who gave a label with the least accurate first, and the gold score."""
    found = consensus(snapshot, answers, method, gold)
    rows = np.flatnonzero(found.chosen >= 0)
    chosen, confidence = answers.given[found.chosen[rows]], found.confidence[rows]
    items = pl.DataFrame({"result": stored_values(answers, chosen), "confidence": confidence})

    def each(counted: Mask | slice) -> Ints:
        return np.bincount(answers.users[counted], minlength=snapshot.graph.num_users)

    # Someone who shares no item with another has not been measured.
    accuracy = np.where(each(found.labels.is_compared) > 0, found.accuracy, np.nan)
    workers = pl.DataFrame(
        {"user": snapshot.ids("users"), "answers": each(slice(None)), "accuracy": accuracy}
    )
    score = None
    if gold is not None:
        met, right = each(gold[answers.items] >= 0), each(gold[answers.items] == answers.classes)
        figures = np.where(met > 0, [right / met.clip(1), *share_interval(right, met.clip(1))], np.nan)
        names = ("gold_accuracy", "gold_low", "gold_high")
        workers = workers.with_columns(gold_answers=met, **dict(zip(names, figures, strict=True)))
        scored = gold[rows] >= 0
        score = _score((chosen == gold[rows])[scored], confidence[scored])
    workers = workers.filter(pl.col("answers") > 0).fill_nan(None)
    return items.fill_nan(None), workers.sort("accuracy", nulls_last=True, maintain_order=True), score


def _score(is_right: Mask, confidence: Floats) -> GoldScore | None:
    if not (items := len(is_right)):
        return None
    right = int(is_right.sum())
    low, high = share_interval(np.array([right]), np.array([items]))
    mean = None if np.isnan(confidence).any() else float(confidence.mean())
    return GoldScore(items, right, right / items, float(low[0]), float(high[0]), mean)


def gold_classes(snapshot: Snapshot, answers: AnswerSet, gold: Any) -> Ints | None:
    """Each item's true class or -1, from a table, or else from the items' attribute `gold`.

    A label that no worker could give is refused, since it would count them all wrong.
    """
    if gold is not None:
        rows, labels = _from_table(snapshot, gold)
    elif ATTRIBUTE in map(str.casefold, snapshot.attribute_names("items")):
        labels = snapshot.attribute("items", ATTRIBUTE)
        rows = np.arange(len(labels))
    else:
        return None
    scale = Scale(answers.choices)
    places = {text: _class_of(text, scale) for text in labels.drop_nulls().unique(maintain_order=True)}
    given = labels.replace_strict(places, default=-1, return_dtype=pl.Int64).to_numpy()
    rows, given = rows[given >= 0], given[given >= 0]
    classes = np.full(snapshot.graph.num_items, -1)
    classes[rows] = given
    if len(torn := rows[classes[rows] != given]):
        raise InputError(f"{some(snapshot.ids('items')[torn].to_list())}: two gold labels.", "Keep one.")
    return classes


def _class_of(text: str, scale: Scale) -> int:
    if scale.is_blank(text):
        return -1
    synonyms = next((words for words in _SYNONYMS if folded(text) in words), ())
    is_binary = len(scale.choices) <= 2
    for spelling in (text, "|".join(sorted(text.split("|"))), *(synonyms if is_binary else ())):
        with suppress(OffScale):
            return scale.values.index(scale.read(spelling))
    raise InputError(
        f"The gold label {quoted(text)} is none of the answers ({scale}).", "Spell it as they are."
    )


def _from_table(snapshot: Snapshot, gold: Any) -> tuple[Ints, pl.Series]:
    table = open_table(gold, HeaderHints(None, _HEADINGS))
    if table.has_header and snapshot.rows_of_ids("items", table.columns[:1])[0] >= 0:
        table = open_table(gold, HeaderHints(False))
    cells = table.whole()
    table = replace(
        table, columns=[column for column in table.columns if cells[column].count()] or table.columns
    )
    key = id_column(table, "items")
    others = [column for column in table.columns if column != key and not is_index(column)]
    if (column := others[0] if len(others) == 1 else first_named(others, _HEADINGS)) is None:
        raise InputError(f"Cannot tell which column of {table.name} holds the gold labels.", _HINT)
    cells = cells.drop_nulls([key, column])
    rows, noun = snapshot.rows_of_ids("items", cells[key]), snapshot.nouns["items"]
    if not (known := rows >= 0).any():
        raise InputError(f"{table.name} names none of the project's {noun}.", _HINT)
    if unknown := cells[key].filter(~known).to_list():
        notice(f"{table.name} names {count(len(unknown), noun)} not in the project: {some(unknown)}.")
    return rows[known], cells[column].filter(known)
