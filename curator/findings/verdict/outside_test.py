"""A random test set that was gathered elsewhere."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from curator.compute.graph.sample import SIDES, Floats, Ints, Mask, SampleGraph, Side
from curator.compute.sampling.design import SampleDesign, evenness_of
from curator.data.predictions.cells import CellIds, cells_of, found_in
from curator.data.predictions.frames import CandidateCells, CellFrame
from curator.data.predictions.lists import top_cells
from curator.data.predictions.measures import Measure
from curator.data.predictions.models import Predictor, listed_keys
from curator.data.predictions.tables import Scored, read_test_set, scored_values
from curator.data.predictions.values import PlainGuess, ValueRange, is_word, observed_values
from curator.errors import InputError
from curator.findings.risk.domain import new_ids
from curator.findings.verdict.random_test import RandomTest
from curator.store.evaluation import import_options
from curator.store.snapshot import Snapshot
from curator.text import count

# How many standard errors from chance a test set must be before its design is doubted.
_DOUBTFUL = 5


def read_values(snapshot: Snapshot, source: Any, check: Callable[[], None]) -> Scored:
    scored = read_test_set(source, snapshot.graph.kind, import_options(snapshot), check, classes=True)
    if scored.values is None:
        raise InputError(
            f"{scored.table.name} has no values to score predictions against.", "Add a column `value`."
        )
    return scored


def latest_rows(scored: Scored, cells: CellIds) -> tuple[Ints, Ints]:
    """Its distinct cells in the domain, and the row that stands for each."""
    keys, times = cells.keys_of_rows(scored.rows), scored.rows.times
    rows = np.flatnonzero(keys >= 0)
    rows = (rows if times is None else rows[np.argsort(times[rows].view(np.int64), kind="stable")])[::-1]
    distinct, firsts = np.unique(keys[rows], return_index=True)
    return distinct, rows[firsts]


def from_file(snapshot: Snapshot, source: Any, design: str | None, check: Callable[[], None]) -> RandomTest:
    scored, graph = read_values(snapshot, source, check), snapshot.graph
    if design is None and scored.propensities is None:
        raise InputError(
            f"How was {scored.table.name} drawn?",
            "Give --design uniform if every cell had the same chance, or per-user if each user was asked "
            "about random items. A test set that people chose themselves goes after --passive.",
        )
    named = dict(zip(SIDES, (scored.rows.user_ids, scored.rows.item_ids), strict=True))
    if graph.kind != "bipartite":
        named["items"] = named["users"]
    cells = CellIds(
        {side: snapshot.ids(side).clone().append(new_ids(snapshot, side, named[side])) for side in SIDES},
        graph.kind,
    )
    training = SampleGraph(graph.kind, *cells.shape, graph.users, graph.items)
    keys, rows = latest_rows(scored, cells)
    observed, values = observed_values(snapshot), scored_values(scored)[rows]
    scale = ValueRange.of(np.r_[observed, values])
    is_trained, is_scored = found_in(keys, graph.keys())[1], scale.has_words | ~is_word(values)
    notes = _reading_notes(scored, len(keys), int(is_trained.sum()), int((~is_scored).sum()))
    keys, rows, values = (each[~is_trained & is_scored] for each in (keys, rows, values))
    if not len(keys):
        raise InputError(
            f"Every row of {scored.table.name} is also in the training data, or is excluded.",
            "Give only the training data as SOURCE. `curator dump --part train` writes it.",
        )
    frame = None if design is None else _frame(cells, training, keys, design, snapshot.nouns, notes)
    sampled, size = _design(
        frame, keys, design, None if scored.propensities is None else scored.propensities[rows]
    )
    sampled = replace(
        sampled, item_presence=_item_presence(frame or CellFrame.unobserved(cells, training), sampled)
    )
    warnings = [] if design is None else _doubts(training, keys, frame, sampled, design, snapshot.nouns)
    if design is not None and scored.propensities is not None and np.ptp(scored.propensities) > 0:
        warnings.append(
            f"The propensities in {scored.table.name} are not used. Leave out --design to use them."
        )

    def candidates(models: Collection[Predictor], measure: Measure) -> CandidateCells | None:
        if frame is None:
            return None
        if measure.top:
            return CandidateCells.listing(top_cells(models, frame, measure.top, check))
        listed = listed_keys(models)
        if listed is not None and len(frame.among(CandidateCells.listing(listed))) < 0.99 * size:
            return None
        return frame.candidates(np.random.default_rng(0), 4 * len(keys), listed=listed)

    return RandomTest(
        cells,
        training,
        PlainGuess.of(training, observed),
        scale,
        keys,
        values,
        sampled,
        sampled,
        candidates,
        size,
        notes,
        design or "given",
        also_in_training=int(is_trained.sum()),
        warnings=warnings,
    )


def _reading_notes(scored: Scored, distinct: int, trained: int, words: int) -> list[str]:
    notes = (
        (trained, "Left out {} that the training data also holds."),
        (len(scored.rows.users) - distinct, "Left out {} that repeat a cell or name an excluded entity."),
        (
            words + scored.rows.summary.skipped["no_value"],
            "Left out {} with no value, as if missing by chance.",
        ),
    )
    return [*scored.table.warnings, *(note.format(count(size, "test rows")) for size, note in notes if size)]


def _frame(
    cells: CellIds, training: SampleGraph, keys: Ints, design: str, nouns: dict[Side, str], notes: list[str]
) -> CellFrame:
    """The unobserved cells, less the users or items that the test cannot have been drawn from."""
    frame = CellFrame.unobserved(cells, training)
    if cells.kind == "undirected":
        if design == "per-user":
            raise InputError("An undirected pair belongs to no one user.", "Give --design uniform.")
        return frame
    block = []
    for side, rows, size in zip(SIDES, cells_of(keys), cells.shape, strict=True):
        tested = np.bincount(rows, minlength=size) > 0
        room = _open_cells(frame, side)
        absent = np.exp(-len(keys) * room / room.sum())[room > 0].sum()
        is_partial = (~tested & (room > 0)).sum() > absent + _DOUBTFUL * np.sqrt(absent + 1)
        block.append(tested if is_partial or (side, design) == ("users", "per-user") else np.ones(size, bool))
        if not block[-1].all():
            notes.append(
                f"The test covers {tested.sum():,} of the {size:,} {nouns[side]}, and speaks only for those."
            )
    return replace(frame, block=(block[0], block[1]))


def _open_cells(frame: CellFrame, side: Side) -> Floats:
    """How many cells of the frame each user, or each item, has."""
    place = SIDES.index(side)
    own, others, barred = frame.block[place], frame.block[1 - place], cells_of(frame.barred)
    inside: Mask = frame.allows(*barred)
    selves = others if frame.cells.kind != "bipartite" else 0
    return own * (others.sum() - selves - np.bincount(barred[place][inside], minlength=len(own))).astype(
        float
    )


def _design(
    frame: CellFrame | None, keys: Ints, design: str | None, propensities: Floats | None
) -> tuple[SampleDesign, float]:
    """With the frame's size."""
    users, items = cells_of(keys)
    if frame is None:
        assert propensities is not None
        # Nothing is known of how the rows hang together, so each person counts as one draw.
        sampled = replace(
            SampleDesign.simple(users, items, propensities), chances=np.zeros(len(keys)), presence=0.0
        )
        return sampled, float(sampled.weights.sum())
    is_undirected = frame.cells.kind == "undirected"
    room = _open_cells(frame, "users")
    size = frame.cells.pairs - len(frame.barred) if is_undirected else room.sum()
    if design == "uniform":
        return SampleDesign.simple(
            np.arange(len(keys)), items, np.full(len(keys), min(len(keys) / size, 1))
        ), size
    loads = np.bincount(users)[users].astype(float)
    chances = (loads / room[users].clip(1)).clip(max=1)
    evenness = evenness_of(users, np.zeros(len(keys), np.int64), loads)
    return replace(SampleDesign.simple(users, items, chances), evenness=evenness), size


def _item_presence(frame: CellFrame, sampled: SampleDesign) -> float:
    """A file shows no skipped task, but items that are skipped unevenly have too uneven numbers of rows."""
    room, weights = _open_cells(frame, "items").clip(0), sampled.weights
    if frame.cells.kind == "undirected" or not room.any():
        return 1.0
    heard, expected = np.bincount(sampled.items, weights, len(room)), room * weights.sum() / room.sum()
    by_chance = np.sqrt(2 * expected @ expected) * (weights @ weights) / weights.sum()
    excess = heard @ heard - weights @ weights - expected @ expected
    return float(expected @ expected / (expected @ expected + excess)) if excess > 2 * by_chance else 1.0


def _doubts(
    training: SampleGraph,
    keys: Ints,
    frame: CellFrame | None,
    sampled: SampleDesign,
    design: str,
    nouns: dict[Side, str],
) -> list[str]:
    """People choose popular items, and active people choose more. A random draw does neither."""
    assert frame is not None
    for side, rows in zip(SIDES, cells_of(keys), strict=True):
        sizes, shares = (
            np.log1p(training.degrees[training.nodes(side)]),
            sampled.weights / sampled.weights.sum(),
        )
        excess = sizes - np.average(sizes, weights=_open_cells(frame, side).clip(0))
        by_chance = _DOUBTFUL * np.sqrt(shares**2 @ excess[rows] ** 2)
        if shares @ excess[rows] > max(by_chance, 0.01) and not training.is_undirected:
            return [
                f"The test set does not look like a {design} draw. It favours the {nouns[side]} "
                "that the training data favours. If people chose these cells themselves, the intervals do "
                "not hold."
            ]
    return []
