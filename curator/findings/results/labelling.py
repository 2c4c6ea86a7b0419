"""Consensus labels for the project's items, and how good each worker is."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from curator.compute.consensus.dawid_skene import dawid_skene
from curator.compute.consensus.labels import CrowdLabels
from curator.compute.consensus.majority import majority
from curator.compute.graph.sample import Floats, Ints, Mask
from curator.errors import InputError
from curator.findings.results.answers import AnswerSet
from curator.findings.results.intervals import share_interval
from curator.findings.results.tallies import stored_values
from curator.store.snapshot import Snapshot

CONSENSUS = {"majority": majority, "dawid-skene": dawid_skene}
MOST_CHANCES = 50_000_000  # items times classes


@dataclass(frozen=True)
class GoldScore:
    """The consensus is `right` on so many of the labelled gold `items`, at that mean `confidence`."""

    items: int
    right: int
    accuracy: float
    low: float
    high: float
    confidence: float | None


def check_classes(snapshot: Snapshot, answers: AnswerSet) -> None:
    if not 0 < len(answers.choices) * snapshot.graph.num_items <= MOST_CHANCES:
        hint = "Use --method mean." if answers.span else "Read them with `curator dump`."
        raise InputError("There are too many different answers to treat them as labels.", hint)


def label(
    snapshot: Snapshot, answers: AnswerSet, method: str, gold: Ints | None
) -> tuple[pl.DataFrame, pl.DataFrame, GoldScore | None]:
    """The labelled items, the workers who gave a label with the least accurate first, and the gold score."""
    sizes = snapshot.graph.num_users, snapshot.graph.num_items, len(answers.choices)
    found = CONSENSUS[method](CrowdLabels(answers.users, answers.items, answers.classes, *sizes))
    rows = np.flatnonzero(found.chosen >= 0)
    items = pl.DataFrame(
        {
            "row": rows,
            "result": stored_values(answers, found.chosen[rows]),
            "confidence": found.confidence[rows],
        }
    )

    def each(counted: Mask) -> Ints:
        return np.bincount(answers.users[counted], minlength=sizes[0])

    # Someone who shares no item with another has not been measured.
    is_compared = each(np.bincount(answers.items)[answers.items] > 1) > 0
    workers = pl.DataFrame(
        {
            "user": snapshot.ids("users"),
            "answers": np.bincount(answers.users, minlength=sizes[0]),
            "accuracy": np.where(is_compared, found.accuracy, np.nan),
        }
    )
    score = None
    if gold is not None:
        met, right = each(gold[answers.items] >= 0), each(gold[answers.items] == answers.classes)
        figures = np.where(met > 0, [right / met.clip(1), *share_interval(right, met.clip(1))], np.nan)
        names = ("gold_accuracy", "gold_low", "gold_high")
        workers = workers.with_columns(gold_answers=met, **dict(zip(names, figures, strict=True)))
        scored = rows[gold[rows] >= 0]
        score = _score((found.chosen == gold)[scored], found.confidence[scored])
    workers = workers.filter(pl.col("answers") > 0).fill_nan(None)
    return items.fill_nan(None), workers.sort("accuracy", nulls_last=True, maintain_order=True), score


def _score(is_right: Mask, confidence: Floats) -> GoldScore | None:
    if not (items := len(is_right)):
        return None
    right = int(is_right.sum())
    low, high = share_interval(np.array([right]), np.array([items]))
    mean = None if np.isnan(confidence).any() else float(confidence.mean())
    return GoldScore(items, right, right / items, float(low[0]), float(high[0]), mean)
