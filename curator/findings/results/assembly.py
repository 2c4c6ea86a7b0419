"""Putting the results together."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from curator.audit.groups import grouping
from curator.compute.consensus import interval_alpha, nominal_alpha
from curator.compute.graph.sample import Ints, Mask
from curator.errors import InputError
from curator.findings.results.answers import AnswerSet, moderation
from curator.findings.results.labels import check_classes, gold_classes, label
from curator.findings.results.result import ItemResults
from curator.findings.results.tallies import ENOUGH_ANSWERS, compare, compares_shares, mean_columns, tally
from curator.store.forms import LABELLERS
from curator.store.snapshot import Snapshot
from curator.text import quoted

MOST_GROUPS = 200
# Polis works these attributes out from the votes. The first is its opinion groups.
FROM_THE_VOTES = ("group-id", "n-agree", "n-disagree")


def usual_group(snapshot: Snapshot) -> str | None:
    return FROM_THE_VOTES[0] if FROM_THE_VOTES[0] in snapshot.attribute_names("users") else None


def is_from_the_votes(spec: str) -> bool:
    parts = re.split("[:,]", spec.casefold().replace("_", "-"))
    return any(part.strip() in FROM_THE_VOTES for part in parts)


def chosen_method(snapshot: Snapshot, answers: AnswerSet, method: str | None, scores_workers: bool) -> str:
    if not len(answers):
        raise InputError(
            "There are no answers with a value to sum up.", "Import them with --value, or collect some."
        )
    has_workers = not snapshot.graph.is_undirected
    if not has_workers and (scores_workers or method == "dawid-skene"):
        raise InputError(
            "An undirected graph has no workers, so nobody has an accuracy.",
            "Use --method mean or majority, without --gold and --workers.",
        )
    if method is None:
        is_job = has_workers and snapshot.nouns["users"] in LABELLERS and not answers.scale.is_range
        method = "dawid-skene" if is_job or scores_workers else "mean" if answers.span else "majority"
    if method != "mean":
        hint = "Use --method mean." if answers.span else "Read them with `curator dump`."
        check_classes(snapshot, answers, hint)
    elif answers.span is None:
        raise InputError("Some answers are words, which have no mean.", "Use --method majority.")
    elif scores_workers:
        raise InputError("A mean has no right answer to score anyone by.", "Use --method dawid-skene.")
    return method


def sum_up(snapshot: Snapshot, answers: AnswerSet, method: str, gold: Any = None) -> ItemResults:
    is_undirected = snapshot.graph.is_undirected
    named = pl.DataFrame({"item": snapshot.ids("items"), "title": snapshot.labels("items")})
    named = named if named["title"].count() else named.drop("title")
    if (moderated := moderation(snapshot)) is not None:
        named = named.with_columns(moderated)
    figures, workers, score = tally(answers, method), None, None
    if method != "mean" and not is_undirected:
        labels, workers, score = label(snapshot, answers, method, gold_classes(snapshot, answers, gold))
        figures = figures.select("row", "answers", *labels).hstack(figures.drop("row", "answers", "result"))
    items = _beside(named, figures).with_columns(
        pl.col("answers").fill_null(0), pl.col("too_few").fill_null(True)
    )
    solicited = int(answers.solicited.sum())
    origins = {"passive": ~answers.solicited, "solicited": answers.solicited}
    parts = tallies(snapshot, answers, method, origins, "origin") if 0 < solicited < len(answers) else None
    ends = 2 if is_undirected else 1  # An undirected answer is listed for both of its ends.
    level, alpha = (None, None) if is_undirected else _agreement(answers, method)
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
        krippendorff_alpha=alpha,
        measurement=level,
        scales=answers.scales,
        _names={choice.value: name for choice, name in zip(answers.choices, answers.names, strict=True)},
        _by_shares=compares_shares(answers, method),
        _only_answer=answers.names[answers.given[0]] if len(answers.given) == 1 else None,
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
    if groups.side != "users":
        return results
    cells, tested = tallies(snapshot, answers, results.method, parts, "group"), not is_from_the_votes(spec)
    heard = cells.filter(pl.col("group").is_in(list(groups.named)), pl.col("answers") >= ENOUGH_ANSWERS)
    unheard = len(groups.named) - np.bincount(heard["row"].to_numpy(), minlength=len(results.items))
    items = _beside(results.items, compare(heard, answers, results.method, tested))
    heard_on, listed = Counter(heard["group"]), int((items["answers"] >= ENOUGH_ANSWERS).sum())
    return replace(
        results,
        items=items.with_columns(pl.col("groups").fill_null("too few"), unheard=unheard),
        by_group=cells.drop("row", "variance", strict=False),
        tested=tested,
        unheard={name: listed - heard_on[name] for name in groups.named if heard_on[name] < listed},
    )


def _agreement(answers: AnswerSet, method: str) -> tuple[str, float | None]:
    if method == "mean" and not (answers.is_worded and answers.choices):
        return "interval", interval_alpha(answers.items, answers.numbers)
    return "nominal", nominal_alpha(answers.items, answers.classes)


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
