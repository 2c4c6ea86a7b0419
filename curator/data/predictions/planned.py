"""A planned test as the project holds it: the frames of its rounds, its tasks and their answers."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate
from typing import Any, Self

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Floats, Ints, distinct_sides
from curator.compute.sampling.design import DrawnTasks
from curator.compute.sampling.looks import due_by, due_in_race
from curator.compute.sampling.races import PoolDraws
from curator.data.predictions.cells import CellIds, cells_of, found_in, keys_of
from curator.data.predictions.frames import CandidateCells
from curator.data.predictions.losses import loss_named
from curator.data.predictions.values import observed_values, with_words
from curator.store import drawn_tests
from curator.store.evaluation import imported_kinds
from curator.store.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class PlannedTest:
    """`keys`, `values` and `rounds` go with the rows of `tasks`. Keys are as stored, and rounds count from 0.

    Entities that were excluded since a draw have left its frame, and `excluded` counts their tasks.
    """

    test_id: int
    draws: list[drawn_tests.StoredDraw]
    frames: list[CandidateCells]
    lists: list[Ints]  # each model's top cells, if those are the frame
    tasks: pl.DataFrame
    keys: Ints
    values: Floats
    rounds: Ints
    excluded: int
    others: int  # earlier tests, with another frame
    promised_looks: int | None
    off_scale: int  # answers that were left out for being on another scale than the rest
    pool_draws: PoolDraws | None  # A pool's keys are its items' rows.

    @classmethod
    def latest(cls, snapshot: Snapshot, scales: Mapping[str | None, Hashable] | None = None) -> Self | None:
        """The latest that was handed out. To judge by it, give the scale of each wording and of the imports.

        Then only the answers on one scale count, and tests and rounds that have none give way.
        """
        answered = scales is not None
        with snapshot.database.reading() as connection:
            if not (tests := drawn_tests.handed_out_tests(connection)):
                return None
            place = max(range(len(tests)), key=lambda place: (answered and tests[place][1] > 0, place))
            test_id = tests[place][0]
            draws, tasks = (
                drawn_tests.draws_of(connection, test_id),
                drawn_tests.tasks_of(connection, test_id),
            )
            promised = drawn_tests.promised_looks(connection, test_id)
        tasks, off_scale = (tasks, 0) if scales is None else _on_one_scale(tasks, scales)
        if answered and len(
            replied := tasks.filter(pl.any_horizontal(pl.col("value", "value_text").is_not_null()))
        ):
            draws = [draw for draw in draws if draw.plan_id in replied["plan_id"]]
            tasks = tasks.join(replied, on="plan_id", how="semi", maintain_order="left")
        is_pool = draws[0].frame.drawn is not None
        users, items = (tasks[f"{end}_num"].to_numpy() for end in ("user", "item"))
        keys = keys_in_rows(snapshot, keys_of(users, items))
        if is_pool:
            # The item stays in the test when its labeller is excluded, with no label.
            tasks = tasks.with_columns(pl.when(pl.Series(keys >= 0)).then(pl.col("value", "value_text")))
            keys = snapshot.rows_of_nums("items", items).astype(np.int64)
        tasks, excluded, keys = tasks.filter(keys >= 0), int((keys < 0).sum()), keys[keys >= 0]
        values = _answers(tasks, draws[-1].result["loss"])
        rounds = np.searchsorted([draw.plan_id for draw in draws], tasks["plan_id"].to_numpy())
        frames, pool_draws = [candidates_in_rows(snapshot, draw.frame) for draw in draws], None
        if is_pool:
            # Of an item that was asked again, the task that got a label stands, or else the last.
            order = np.lexsort((rounds, ~np.isnan(values)))[::-1]
            kept = np.sort(order[np.unique(keys[order], return_index=True)[1]])
            pool_draws = _pool_draws(snapshot, draws, tasks["state"].to_numpy(), keys, values, rounds, kept)
            tasks, keys, values, rounds = tasks[kept], keys[kept], values[kept], rounds[kept]
        return cls(
            test_id,
            draws,
            frames,
            [own[own >= 0] for own in (keys_in_rows(snapshot, stored) for stored in draws[0].frame.lists)],
            tasks,
            keys,
            values,
            rounds,
            excluded,
            len(tests) - 1,
            promised,
            off_scale,
            pool_draws,
        )

    @property
    def answers(self) -> int:
        return int((~np.isnan(self.values)).sum())

    @property
    def tolerance(self) -> float | None:
        """None unless it is a race for the best model."""
        return self.figures.get("tolerance")

    @property
    def figures(self) -> dict[str, Any]:
        """What its latest plan printed."""
        return self.draws[-1].result

    def depths(self, snapshot: Snapshot) -> Ints:
        """Each node's core number at the first draw, which is 0 for one that came later."""
        stored = self.draws[0].frame.depths
        sides = distinct_sides(snapshot.graph.kind)
        return np.concatenate(
            [np.r_[stored[side], 0].take(snapshot.nums[side], mode="clip") for side in sides]
        )

    @cached_property
    def candidates(self) -> CandidateCells:
        """Those of all its rounds together."""
        return reduce(CandidateCells.joined, self.frames)

    @cached_property
    def drawn(self) -> DrawnTasks:
        earlier = accumulate(self.frames, CandidateCells.joined)
        lost = [
            so_far[~found_in(so_far.keys, frame.keys)[1]].frame_size
            for so_far, frame in zip(earlier, self.frames, strict=True)
        ]
        people, items = self.tasks.select("user_num", "item_num").to_numpy().T
        overall, first, loads = self.tasks.select("probability", "candidate_probability", "load").to_numpy().T
        covers = np.array([found_in(self.keys, frame.keys)[1] for frame in self.frames])
        return DrawnTasks(people, items, self.rounds, overall, first, loads, covers, np.array(lost))

    @property
    def due(self) -> float:
        """The share of the error that may be spent by now. A round ends when no more answers are expected."""
        if self.tolerance is not None:
            return due_in_race(self.answers)
        is_last = self.rounds == len(self.draws) - 1
        answers = int((is_last & ~np.isnan(self.values)).sum())
        open_tasks = int(self.tasks.filter(is_last)["state"].is_in(["planned", "sent"]).sum())
        return due_by(
            len(self.draws), answers / max(min(answers + open_tasks, self.figures["expected_answers"]), 1)
        )


def _answers(tasks: pl.DataFrame, loss: str) -> Floats:
    """Where any text will do, 4.50 is kept as it was typed. It is a number all the same, unless a class."""
    numbers, words = tasks["value"], tasks["value_text"]
    if loss_named(loss)[0].judges != "classes":
        typed = words.str.replace(r"^(-?\d+),(\d\d?)$", "$1.$2").cast(pl.Float64, strict=False)
        is_number = typed.is_finite().fill_null(False)
        numbers, words = typed.zip_with(is_number, numbers), words.set(is_number, None)
    return with_words(numbers.to_numpy(), words)


def _pool_draws(
    snapshot: Snapshot,
    draws: list[drawn_tests.StoredDraw],
    states: np.ndarray,
    keys: Ints,
    values: Floats,
    rounds: Ints,
    kept: Ints,
) -> PoolDraws:
    rows = [snapshot.rows_of_nums("items", draw.frame.keys) for draw in draws]
    chances = np.zeros((len(draws), len(snapshot.nums["items"]) + 1))
    for own, draw, in_round in zip(rows, draws, chances, strict=True):
        in_round[own] = draw.frame.drawn
    frame = np.setdiff1d(np.concatenate(rows), -1)
    asked, labelled, expired = (
        np.bincount(rounds, each, len(draws)) for each in (None, ~np.isnan(values), states == "expired")
    )
    shares = labelled / asked.clip(1), expired / (asked - labelled).clip(1)
    return PoolDraws(chances[:, frame], *shares, np.searchsorted(frame, keys[kept]), rounds[kept])


def imported_values(snapshot: Snapshot) -> Floats:
    """The project's values, unless all of them are answers, which do not make a scale."""
    with snapshot.database.reading() as connection:
        has_some = any(imported_kinds(connection))
    return observed_values(snapshot) if has_some else np.zeros(0)


def _on_one_scale(tasks: pl.DataFrame, scales: Mapping[str | None, Hashable]) -> tuple[pl.DataFrame, int]:
    """That of the imported data, which the models learnt, or else the one with the most answers."""
    answers = Counter(scales[wording] for wording in tasks["wording"].drop_nulls())
    if len(answers) < 2:
        return tasks, 0
    chosen = max(answers, key=lambda scale: (scale == scales.get(None), answers[scale]))
    is_kept = pl.col("wording").is_in([name for name, scale in scales.items() if name and scale == chosen])
    kept = tasks.with_columns(pl.when(is_kept).then(pl.col("value", "value_text", "wording")))
    return kept, answers.total() - answers[chosen]


def keys_in_rows(snapshot: Snapshot, stored: Ints) -> Ints:
    """From keys that join stored numbers. -1 where an entity is excluded."""
    rows = (snapshot.rows_of_nums(side, nums) for side, nums in zip(SIDES, cells_of(stored), strict=True))
    return CellIds({}, snapshot.graph.kind).keys(*rows)


def keys_in_nums(snapshot: Snapshot, keys: Ints) -> Ints:
    users, items = cells_of(CellIds({}, snapshot.graph.kind).as_stored(keys))
    return keys_of(snapshot.nums["users"][users], snapshot.nums["items"][items])


def candidates_in_rows(snapshot: Snapshot, stored: drawn_tests.StoredFrame) -> CandidateCells:
    is_pool = stored.drawn is not None
    keys = (
        snapshot.rows_of_nums("items", stored.keys).astype(np.int64)
        if is_pool
        else keys_in_rows(snapshot, stored.keys)
    )
    order = np.argsort(keys, kind="stable")
    return CandidateCells(keys, stored.chances)[order[keys[order] >= 0]]
