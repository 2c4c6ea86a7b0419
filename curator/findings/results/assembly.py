"""Putting the results together."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from curator.audit.groups import grouping
from curator.audit.partitions import BLANK
from curator.campaign.form import LABELLERS
from curator.compute.graph.sample import Ints, Mask
from curator.errors import InputError
from curator.findings.results import labels as labelling
from curator.findings.results.answers import AnswerSet
from curator.findings.results.labels import gold_classes
from curator.findings.results.result import ItemResults
from curator.findings.results.tallies import ENOUGH_ANSWERS, compare, compares_shares, mean_columns, tally
from curator.store.snapshot import Snapshot
from curator.text import quoted

METHODS, ORIGINS = ("mean", *labelling.CONSENSUS), ("passive", "solicited")
MOST_GROUPS = 200
# Polis works these attributes out from the votes. The first is its opinion groups.
FROM_THE_VOTES = ("group-id", "n-agree", "n-disagree")


def usual_group(snapshot: Snapshot) -> str | None:
    return FROM_THE_VOTES[0] if FROM_THE_VOTES[0] in snapshot.attribute_names("users") else None


def is_from_the_votes(spec: str) -> bool:
    return any(part.strip().casefold().replace("_", "-") in FROM_THE_VOTES for part in spec.split(":"))


def chosen_method(snapshot: Snapshot, answers: AnswerSet, method: str | None, scores_workers: bool) -> str:
    if not len(answers):
        raise InputError(
            "There are no answers with a value to sum up.", "Import them with --value, or collect some."
        )
    if method is None:
        is_job = scores_workers or (snapshot.nouns["users"] in LABELLERS and not answers.scale.is_range)
        method = "dawid-skene" if is_job else "mean" if answers.span else "majority"
    if method not in METHODS:
        raise InputError(f"There is no method {quoted(method)}.", f"Choose one of {', '.join(METHODS)}.")
    if method != "mean":
        labelling.check_classes(snapshot, answers, "Use --method mean.")
    elif answers.span is None:
        raise InputError("Some answers are words, which have no mean.", "Use --method majority.")
    elif scores_workers:
        raise InputError("A mean has no right answer to score anyone by.", "Use --method dawid-skene.")
    return method


def of_origin(answers: AnswerSet, only: str | None) -> AnswerSet:
    if only is None:
        return answers
    if only not in ORIGINS:
        raise InputError(f"--only is {quoted(only)}.", "Give passive or solicited.")
    if not len(kept := answers.among(answers.solicited == (only == "solicited"))):
        raise InputError(f"There are no {only} answers.", "Leave out --only.")
    return kept


def sum_up(snapshot: Snapshot, answers: AnswerSet, method: str, gold: Any = None) -> ItemResults:
    named = pl.DataFrame({"item": snapshot.ids("items"), "title": snapshot.labels("items")})
    named = named if named["title"].count() else named.drop("title")
    figures, workers, score = tally(answers, method), None, None
    if method != "mean":
        labels, workers, score = labelling.label(
            snapshot, answers, method, gold_classes(snapshot, answers, gold)
        )
        figures = figures.select("row", "answers", labels["result"], labels["confidence"]).hstack(
            figures.drop("row", "answers", "result")
        )
    items = _beside(named, figures).with_columns(
        pl.col("answers").fill_null(0), pl.col("too_few").fill_null(True)
    )
    solicited = int(answers.solicited.sum())
    origins = {"passive": ~answers.solicited, "solicited": answers.solicited}
    parts = tallies(snapshot, answers, method, origins, "origin") if 0 < solicited < len(answers) else None
    ends = 2 if snapshot.graph.is_undirected else 1  # An undirected answer is listed for both of its ends.
    return ItemResults(
        method=method,
        graph=snapshot.graph.kind,
        nouns=dict(snapshot.nouns),
        excluded=dict(snapshot.excluded),
        answers=len(answers) // ends,
        solicited=solicited // ends,
        people=int(np.count_nonzero(np.bincount(answers.users))),
        items=items,
        by_origin=None if parts is None else parts.drop("row", "variance", strict=False),
        workers=workers,
        gold=score,
        _names={choice.value: name for choice, name in zip(answers.choices, answers.names, strict=True)},
        _by_shares=compares_shares(answers, method),
    )


def with_groups(results: ItemResults, snapshot: Snapshot, answers: AnswerSet, spec: str) -> ItemResults:
    groups = grouping(snapshot, spec)
    if len(members := groups.members) > MOST_GROUPS:
        raise InputError(
            f"{quoted(spec)} makes {len(members):,} groups, and results compare at most {MOST_GROUPS}.",
            "Choose a coarser attribute.",
        )
    ends = answers.users if groups.side == "users" else answers.items
    parts = {name: np.isin(ends, rows, kind="table") for name, rows in members.items()}
    whole = [_whole_group(name, members[name], answers.among(parts[name]), results.method) for name in parts]
    results = replace(results, group=spec, groups=pl.concat(whole, how="diagonal"))
    compared = [name for name, rows in members.items() if name != BLANK and len(rows) >= ENOUGH_ANSWERS]
    return (
        with_parts(results, snapshot, answers, spec, parts, compared) if groups.side == "users" else results
    )


def with_parts(
    results: ItemResults,
    snapshot: Snapshot,
    answers: AnswerSet,
    spec: str,
    parts: dict[str, Mask],
    compared: list[str],
) -> ItemResults:
    """`parts` holds the answers of each group of people."""
    cells, tested = tallies(snapshot, answers, results.method, parts, "group"), not is_from_the_votes(spec)
    own = cells.filter(pl.col("group").is_in(compared))
    standing = compare(own, answers, results.method, len(compared), tested)
    items = _beside(results.items, standing).with_columns(pl.col("groups").fill_null("too few"))
    by_group = cells.drop("row", "variance", strict=False)
    return replace(results, group=spec, items=items, by_group=by_group, tested=tested)


def tallies(
    snapshot: Snapshot, answers: AnswerSet, method: str, parts: dict[str, Mask], column: str
) -> pl.DataFrame:
    """A row for each item and each part that answered it. `column` holds the part's name."""
    named = (
        tally(answers.among(part), method).select(pl.lit(name).alias(column), pl.all())
        for name, part in parts.items()
    )
    cells = pl.concat(named, how="vertical_relaxed").sort("row", maintain_order=True)
    return cells.insert_column(0, snapshot.ids("items")[cells["row"]].alias("item"))


def _whole_group(name: str, members: Ints, own: AnswerSet, method: str) -> pl.DataFrame:
    """One person's answers hang together, so the mean counts each person once."""
    people, places = np.unique(own.users, return_inverse=True)
    row = pl.DataFrame({"group": [name], "members": len(members), "people": len(people), "answers": len(own)})
    if method != "mean" or own.is_worded or not len(own):
        return row
    each = np.bincount(places, own.numbers) / np.bincount(places)
    return row.with_columns(**mean_columns(np.zeros(len(each), int), each, own.span)).drop("variance")


def _beside(items: pl.DataFrame, figures: pl.DataFrame) -> pl.DataFrame:
    numbered = items.with_columns(row=pl.int_range(pl.len()))
    return numbered.join(figures, on="row", how="left", maintain_order="left").drop(
        "row", "variance", strict=False
    )
