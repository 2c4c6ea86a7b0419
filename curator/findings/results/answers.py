"""The project's answers as arrays, with the scale that they were given on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from curator.campaign.form import FormSettings, build_form, current_settings
from curator.campaign.scale import Choice, Scale
from curator.campaign.scale_choice import MAX_CHOICES
from curator.campaign.spelling import folded, spelled
from curator.compute.graph.sample import Floats, Ints, Mask
from curator.store.snapshot import Snapshot
from curator.store.standing_answers import standing_answers

_PER_ANSWER = ("users", "items", "numbers", "classes", "solicited", "follow_up")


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


def load_answers(snapshot: Snapshot) -> AnswerSet:
    with snapshot.database.reading() as connection:
        rows = standing_answers(connection)
        scale = build_form(connection, current_settings(connection, FormSettings())).scale
    if snapshot.graph.is_undirected:
        mirrored = rows.with_columns(user_num="item_num", item_num="user_num")
        rows = pl.concat([rows, mirrored])
    users = snapshot.rows_of_nums("users", rows["user_num"].to_numpy())
    items = snapshot.rows_of_nums("items", rows["item_num"].to_numpy())
    kept = (users >= 0) & (items >= 0)
    rows = rows.filter(kept)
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
        users[kept],
        items[kept],
        rows["value"].to_numpy(),
        by_number.fill_null(by_word).fill_null(-1).to_numpy(),
        rows["solicited"].to_numpy(),
        rows["follow_up"].to_numpy(),
        choices,
        _span(scale, rows),
        scale,
    )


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
