"""A random test in the one form that a verdict needs, and the project's own planned test in that form."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from curator.audit.groups import Grouping, grouping, suggested_groups
from curator.compute.graph.sample import SIDES, Floats, Ints, Mask, SampleGraph
from curator.compute.sampling.design import SampleDesign, quartiles, response_chances
from curator.data.predictions.cells import CellIds, cells_of, keys_of
from curator.data.predictions.frames import CandidateCells
from curator.data.predictions.measures import Measure
from curator.data.predictions.models import Predictor
from curator.data.predictions.planned import PlannedTest
from curator.data.predictions.pools import pool_cells
from curator.data.predictions.values import PlainGuess, ValueRange, is_word, observed_values
from curator.errors import InputError
from curator.store.drawn_tests import tested_pairs
from curator.store.forms import answer_scales
from curator.store.snapshot import Snapshot
from curator.text import count, percent


@dataclass(frozen=True, eq=False)
class RandomTest:
    """`keys`, `values` and both designs have an entry for each cell that was asked. A missing answer is NaN.

    `design` allows for non-response, and `as_asked` is as if there were none. `candidates` gives the cells
    that stand for the frame, as far as these models and this measure need them, or None if it is unknown.
    `kind` says how it was drawn: planned, uniform, per-user, or with given propensities.
    """

    cells: CellIds
    training: SampleGraph
    guess: PlainGuess
    scale: ValueRange
    keys: Ints
    values: Floats
    design: SampleDesign
    as_asked: SampleDesign
    candidates: Callable[[Collection[Predictor], Measure], CandidateCells | None]
    frame_size: float
    notes: list[str]
    kind: str
    planned: PlannedTest | None = None
    response_classes: list[str] = field(default_factory=list)
    also_in_training: int = 0
    warnings: list[str] = field(default_factory=list)

    @property
    def test_id(self) -> int | None:
        return self.planned.test_id if self.planned else None

    @property
    def answered(self) -> Mask:
        return ~np.isnan(self.values)


def planned_test(snapshot: Snapshot) -> PlannedTest:
    with snapshot.database.reading() as connection:
        scales = answer_scales(connection)
    if (planned := PlannedTest.latest(snapshot, scales)) is None:
        raise InputError(
            "There is no random test to judge by: the project has handed none out.",
            "Draw one with `curator plan test`, then `export` and `collect` it. "
            "Or give one that was gathered elsewhere, with --test FILE --design uniform|per-user.",
        )
    return planned


def from_plan(snapshot: Snapshot, planned: PlannedTest, group: str | None) -> RandomTest:
    is_training, observed = _untested(snapshot), observed_values(snapshot)
    training = snapshot.graph.keeping(is_training)
    is_answer = np.isin(snapshot.graph.keys(), planned.keys[~np.isnan(planned.values)])
    scale, guess = (
        ValueRange.of(observed[is_training | is_answer], planned.draws[-1].scale),
        PlainGuess.of(training, observed[is_training]),
    )
    values = planned.values if scale.has_words else np.where(is_word(planned.values), np.nan, planned.values)
    answered, drawn = ~np.isnan(values), planned.drawn
    given, suspected = (
        _classings(snapshot, planned, group, training, guess) if 0 < answered.mean() < 1 else ({}, {})
    )
    response, classed_by = response_chances(answered, drawn.rounds, drawn.items, given, suspected)
    candidates = planned.candidates
    return RandomTest(
        CellIds.of(snapshot),
        training,
        guess,
        scale,
        planned.keys,
        values,
        drawn.design(answered, response),
        drawn.as_asked(answered),
        lambda models, measure: candidates,
        candidates.frame_size,
        _notes(planned, answered, classed_by),
        "planned",
        planned,
        classed_by,
        warnings=list(_on_scales(snapshot, planned)),
    )


def from_pool(
    snapshot: Snapshot, planned: PlannedTest, group: str | None, scale: ValueRange, are_classes: bool
) -> RandomTest:
    """Its items are the cells of one user, and nothing is known of them but the predictions."""
    assert planned.pool_draws is not None
    cells, draws, candidates = pool_cells(snapshot), planned.pool_draws, planned.candidates
    training = SampleGraph("bipartite", *cells.shape, *np.zeros((2, 0), np.int32))
    values, judged_against = _consensus(snapshot, planned, are_classes)
    values = values if scale.has_words else np.where(is_word(values), np.nan, values)
    answered, given = ~np.isnan(values), {}
    if group is not None:
        if (groups := grouping(snapshot, group)).side != "items":
            raise InputError(
                "A pool's groups are groups of items.", "Give --group an attribute of the items."
            )
        given = {group: _labels(groups, cells.shape[1])[planned.keys]}
    disputed = {"disagreement": quartiles(planned.tasks["probability"].to_numpy())}
    response, classed_by = response_chances(answered, planned.rounds, 0 * planned.keys, given, disputed)
    return RandomTest(
        cells,
        training,
        PlainGuess.of(training, np.zeros(0)),
        scale,
        planned.keys,
        values,
        draws.design(answered, response),
        draws.as_asked(answered),
        lambda models, measure: candidates,
        candidates.frame_size,
        [judged_against, *_notes(planned, answered, classed_by)],
        "planned",
        planned,
        classed_by,
        warnings=list(_on_scales(snapshot, planned)),
    )


def _consensus(snapshot: Snapshot, planned: PlannedTest, are_classes: bool) -> tuple[Floats, str]:
    """For each item whose task was answered, the majority or the mean of all its labels."""
    replies = pl.DataFrame({"item": planned.keys, "reply": planned.values}).with_row_index("place")
    labels = pl.DataFrame({"item": snapshot.graph.items.astype(np.int64), "label": observed_values(snapshot)})
    labels = labels.drop_nans().join(replies.drop_nans(), on="item").filter(pl.len().over("item") > 1)
    if labels.is_empty() or planned.off_scale:
        return planned.values, "Each item's one label is taken to be right."
    if are_classes:
        # The test's own reply breaks a tie.
        votes = pl.len().over("item", "label") + 0.5 * (pl.col("label") == pl.col("reply"))
        agreed = labels.sort(votes, "label").group_by("place").agg(pl.col("label").last())
    else:
        agreed = labels.filter(~is_word(labels["label"].to_numpy())).group_by("place").agg(pl.mean("label"))
    values = planned.values.copy()
    values[agreed["place"].to_numpy()] = agreed["label"].to_numpy()
    how = "majority" if are_classes else "mean"
    return values, f"The {how} of an item's labels is taken to be right: {len(agreed):,} have several."


def _notes(planned: PlannedTest, answered: Mask, classed_by: list[str]) -> list[str]:
    notes = []
    if answered.any() and not answered.all():
        among = f" with the same {' and '.join(classed_by)}" if classed_by else ""
        notes.append(
            f"{count((~answered).sum(), 'tasks')} ({percent(1 - answered.mean())}) had no answer. The "
            f"intervals assume that those were like the answered ones{among}."
        )
    if planned.excluded:
        notes.append(
            f"Left out {count(planned.excluded, 'tasks')}, and the cells, of entities excluded since."
        )
    if planned.others:
        notes.append(
            f"This is the test that plan {planned.test_id} began. Tests of other cells are left out."
        )
    return notes


def _on_scales(snapshot: Snapshot, planned: PlannedTest) -> Iterator[str]:
    if planned.off_scale:
        yield (
            f"Left out {count(planned.off_scale, 'answers')} that were given on another scale than the rest."
        )
    with snapshot.database.reading() as connection:
        scales = answer_scales(connection)
    used = planned.tasks["wording"].drop_nulls()
    if len(used) and scales.get(None, scales[used[0]]) != scales[used[0]]:
        yield "The answers are on another scale than the imported data. The models must predict on theirs."


def _untested(snapshot: Snapshot) -> Mask:
    with snapshot.database.reading() as connection:
        pairs = tested_pairs(connection)
    ends = (snapshot.rows_of_nums(side, nums.to_numpy()) for side, nums in zip(SIDES, pairs, strict=True))
    keys, tested = snapshot.graph.keys(), keys_of(*ends)
    places = np.searchsorted(keys, tested).clip(max=max(len(keys) - 1, 0))
    untested = np.ones(len(keys), bool)
    if len(keys):
        untested[places[keys[places] == tested]] = False
    return untested


def _classings(
    snapshot: Snapshot, planned: PlannedTest, group: str | None, training: SampleGraph, guess: PlainGuess
) -> tuple[dict[str, Ints], dict[str, Ints]]:
    """The ways in which response may differ among tasks: by the group that was named, and by any other."""
    rows = {side: snapshot.rows_of_nums(side, planned.tasks[f"{side[:-1]}_num"].to_numpy()) for side in SIDES}

    def labelled(specs: list[str]) -> dict[str, Ints]:
        groupings = {
            spec.removeprefix("users:").removeprefix("items:"): grouping(snapshot, spec) for spec in specs
        }
        return {
            name: _labels(groups, len(snapshot.nums[groups.side]))[rows[groups.side]]
            for name, groups in groupings.items()
        }

    users, items = (
        training.degrees[training.nodes(side)][own]
        for side, own in zip(SIDES, cells_of(planned.keys), strict=True)
    )
    return labelled([group] if group else []), labelled(suggested_groups(snapshot)) | {
        "activity": quartiles(users),
        "popularity": quartiles(items),
        "workload": quartiles(np.bincount(rows["users"])[rows["users"]]),
        "likely value": quartiles(guess.at(planned.keys)),
    }


def _labels(groups: Grouping, size: int) -> Ints:
    """A row in several groups is classed with the smallest."""
    labels = np.zeros(size, np.int64)
    for number, members in enumerate(sorted(groups.members.values(), key=len, reverse=True)):
        labels[members] = number
    return labels
