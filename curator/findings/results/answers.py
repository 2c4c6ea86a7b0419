"""The project's answers as arrays, with the scale that they were given on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.data.readers.numbers import parse_numbers
from curator.errors import InputError
from curator.store.forms import answer_scales
from curator.store.scale import MAX_CHOICES, Choice, Scale, folded, spelled
from curator.store.snapshot import Snapshot
from curator.store.standing_answers import standing_answers

ACCEPTED, REJECTED, UNMODERATED = "accepted", "rejected", "unmoderated"
_PER_ANSWER = ("users", "items", "numbers", "classes", "solicited", "follow_up")


@dataclass(frozen=True)
class ScaleUse:
    """Answers on scales that mean different things are never pooled, so only one scale is `counted`."""

    number: int
    scale: str
    answers: int
    counted: bool


@dataclass(frozen=True, eq=False)
class AnswerSet:
    """Row `users[n]` gave row `items[n]` the answer `choices[classes[n]]`, which as a number is `numbers[n]`.

    With too many different answers to list there are no `choices`, and with words among them no `span`.
    """

    users: Ints
    items: Ints
    numbers: Floats
    classes: Ints
    solicited: Mask
    follow_up: Mask
    choices: tuple[Choice, ...]
    span: tuple[float, float] | None
    scale: Scale
    scales: tuple[ScaleUse, ...] = ()

    def __len__(self) -> int:
        return len(self.users)

    def among(self, kept: Mask) -> "AnswerSet":
        return replace(self, **{name: getattr(self, name)[kept] for name in _PER_ANSWER})

    @cached_property
    def given(self) -> Ints:
        """The classes that someone chose."""
        return np.flatnonzero(np.bincount(self.classes[self.classes >= 0]))

    @cached_property
    def names(self) -> list[str]:
        """Each choice as people know it: Agree, or 4."""
        names = [spelled(choice.cell) for choice in self.choices]
        return names if len(set(names)) == len(names) else [repr(choice.value) for choice in self.choices]

    @property
    def is_worded(self) -> bool:
        """Whether shares say more than a mean does."""
        return self.span is None or not self.scale.is_numbered


def load_answers(snapshot: Snapshot, only: str | None = None, scale_number: int | None = None) -> AnswerSet:
    """Those of one origin or both, and on one scale: by default the scale that has most."""
    with snapshot.database.reading() as connection:
        rows, by_wording = standing_answers(connection), answer_scales(connection)
    if snapshot.graph.is_undirected:
        rows = pl.concat([rows, rows.with_columns(user_num="item_num", item_num="user_num")])
    rows = rows.with_columns(
        user=snapshot.rows_of_nums("users", rows["user_num"].to_numpy()),
        item=snapshot.rows_of_nums("items", rows["item_num"].to_numpy()),
    ).filter(pl.col("user") >= 0, pl.col("item") >= 0)
    if only and len(rows) and (rows := rows.filter(solicited=only == "solicited")).is_empty():
        raise InputError(f"There are no {only} answers.", "Leave out --only.")
    rows, scale, uses = _on_one_scale(
        rows, by_wording, scale_number, 2 if snapshot.graph.is_undirected else 1
    )
    rows, scale = _spelled_alike(rows, scale)
    choices = _choices(scale, rows)
    places = {choice.value: place for place, choice in enumerate(choices)}
    by_number, by_word = (
        rows[column].replace_strict(
            {value: place for value, place in places.items() if isinstance(value, str) == (column == "word")},
            default=None,
            return_dtype=pl.Int64,
        )
        for column in ("value", "word")
    )
    return AnswerSet(
        rows["user"].to_numpy(),
        rows["item"].to_numpy(),
        rows["value"].to_numpy(),
        by_number.fill_null(by_word).fill_null(-1).to_numpy(),
        rows["solicited"].to_numpy(),
        rows["follow_up"].to_numpy(),
        choices,
        _span(scale, rows),
        scale,
        uses,
    )


def moderation(snapshot: Snapshot) -> pl.Series | None:
    """What a moderator made of each item, if the items have Polis's attribute `moderated`."""
    if "moderated" not in map(str.casefold, snapshot.attribute_names("items")):
        return None
    codes = parse_numbers(snapshot.attribute("items", "moderated"))
    return codes.replace_strict({1.0: ACCEPTED, -1.0: REJECTED}, default=UNMODERATED).alias("moderation")


def _on_one_scale(
    rows: pl.DataFrame, by_wording: Mapping[Any, Scale], number: int | None, ends: int
) -> tuple[pl.DataFrame, Scale, tuple[ScaleUse, ...]]:
    """The scales are numbered from 1, in order of first use."""
    scales = list(dict.fromkeys(by_wording.values())) or [Scale()]
    places = {wording: scales.index(scale) for wording, scale in by_wording.items()}
    own = rows["wording"].replace_strict(places, default=0, return_dtype=pl.Int64).to_numpy()
    sizes = np.bincount(own, minlength=len(scales)) // ends
    chosen = int(sizes.argmax()) if number is None else number - 1
    uses = tuple(
        ScaleUse(place + 1, str(scale), int(sizes[place]), place == chosen)
        for place, scale in enumerate(scales)
        if sizes[place]
    )
    if uses and not any(use.counted for use in uses):
        listed = "; ".join(f"{use.number} ({use.scale})" for use in uses)
        raise InputError(f"There are no answers on scale number {number}.", f"There are some on: {listed}.")
    return rows.filter(own == chosen), scales[chosen if uses else 0], uses


def _spelled_alike(rows: pl.DataFrame, scale: Scale) -> tuple[pl.DataFrame, Scale]:
    """Words that differ only in letter case are one, spelled as on the scale, and as most wrote it."""
    given = rows["word"].drop_nulls().value_counts().sort("count", "word")["word"]
    offered = {value for value in scale.values if isinstance(value, str)}
    usual = {folded(word): word for word in sorted(given, key=offered.__contains__)}
    others = {word: usual[folded(word)] for word in given if usual[folded(word)] != word}
    choices = tuple(choice for choice in scale.choices if choice.value not in others)
    return rows.with_columns(pl.col("word").replace(others)), replace(scale, choices=choices)


def _choices(scale: Scale, rows: pl.DataFrame) -> tuple[Choice, ...]:
    """The scale's, and after them any answer that was given off it."""
    numbers, words = (rows[column].drop_nulls().unique() for column in ("value", "word"))
    if len(numbers) + len(words) > MAX_CHOICES:
        return ()
    given = [*sorted(numbers), *sorted(sorted(words), key=folded)]
    return (*scale.choices, *(Choice(value, spelled(value)) for value in given if value not in scale.values))


def _span(scale: Scale, rows: pl.DataFrame) -> tuple[float, float] | None:
    if rows.is_empty() or rows["value"].has_nulls():
        return None
    ends = [*scale.values, scale.low, scale.high, rows["value"].min(), rows["value"].max()]
    numbers = np.array([end for end in ends if isinstance(end, int | float)], float)
    return float(numbers.min()), float(numbers.max())
