"""Draws match their probabilities and keep their limits; frames hold the right cells."""

import numpy as np
import polars as pl
import pytest

from curator.compute.sampling.draws import UNLIMITED, DrawLimits, DrawSide, draw, draw_chances, wanted_shape
from curator.data.predictions import frames
from curator.data.predictions.cells import CellIds, cells_of, keys_of
from curator.data.predictions.frames import CellFrame

RANDOM = np.random.default_rng(0)
USERS, ITEMS = np.nonzero(RANDOM.random((12, 10)) < 0.7)
AIM = RANDOM.exponential(size=len(USERS)) ** 2
GROUPS = (np.arange(2), np.arange(2, 12))


def side(rows, cap=UNLIMITED, prices=0, groups=()):
    return DrawSide(rows, np.full(12, cap), prices * np.ones(12, int), groups)


CASES = {
    "no limits": (DrawLimits(side(USERS, prices=1), side(ITEMS)), 30),
    "a cap and a minimum": (DrawLimits(side(USERS, 3, 1, GROUPS), side(ITEMS), 6), 25),
    "prices": (DrawLimits(side(USERS, 4, 1 + np.arange(12) % 4), side(ITEMS)), 60),
    "both sides": (DrawLimits(side(USERS, 3, 1), side(ITEMS, 4, 0, GROUPS), 7), 30),
    "prices on both sides": (
        DrawLimits(side(USERS, 4, 1 + np.arange(12) % 2), side(ITEMS, 5, np.arange(12) % 3)),
        70,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_inclusion_frequencies_match_the_probabilities(case):
    (limits, budget), random = CASES[case], np.random.default_rng(1)
    chances = draw_chances(
        wanted_shape(AIM, np.ones(len(AIM)), limits.costs), limits, limits.spendable(budget)
    )
    draws, hits = 150 if limits.binds_items else 3000, np.zeros(len(AIM))
    for _ in range(draws):
        drawn = draw(chances, limits, random)
        hits[drawn] += 1
        assert len(set(drawn)) == len(drawn) and limits.costs[drawn].sum() <= budget
        assert len(drawn) == budget or not limits.has_one_price
        for each in limits.sides:
            loads = np.bincount(each.rows[drawn], minlength=12)
            assert (loads <= each.caps).all() and all(
                loads[group].sum() >= limits.least for group in each.groups
            )
    unsure = chances < 1
    scores = (hits - draws * chances)[unsure] / np.sqrt(draws * chances * (1 - chances))[unsure]
    assert chances.min() > 0 and (hits[~unsure] == draws).all()
    assert abs(scores).max() < 4 and 0.6 < np.square(scores).mean() < 1.5


def test_a_quarter_of_the_budget_is_spread_evenly():
    limits = CASES["no limits"][0]
    chances = draw_chances(wanted_shape(AIM, np.ones(len(AIM)), limits.costs), limits, 4)
    assert chances == pytest.approx(1 / len(AIM) + 3 * AIM / AIM.sum())


@pytest.mark.parametrize("kind", ["bipartite", "directed"])
def test_candidates_are_the_allowed_cells_with_their_chances(kind, monkeypatch):
    random, ids = np.random.default_rng(2), pl.Series(np.arange(20).astype(str))
    block, classes = tuple(random.random((2, 20)) < 0.8), tuple(random.integers(3, size=(2, 20)))
    eligible, barred = random.random((3, 3)) < 0.7, random.random((20, 20)) < 0.2
    frame = CellFrame(
        CellIds({"users": ids, "items": ids}, kind), block, keys_of(*np.nonzero(barred)), classes, eligible
    )
    allowed = (
        np.outer(*block)
        & eligible[np.ix_(*classes)]
        & ~barred
        & ~(np.eye(20, dtype=bool) & (kind == "directed"))
    )
    assert frame.candidates(random).keys.tolist() == keys_of(*np.nonzero(allowed)).tolist()

    for name, size in (("MOST_LISTED", 1), ("FEWEST_CANDIDATES", 30), ("CANDIDATES_PER_TASK", 1)):
        monkeypatch.setattr(frames, name, size)
    group, stood_for = (np.arange(20) < 5, np.ones(20, bool)), np.zeros((20, 20))
    for _ in range(1000):
        found = frame.candidates(random, 0, [group], 20)
        stood_for[cells_of(found.keys)] += 1 / found.chances / 1000
    assert len(set(found.chances)) == 2 and abs(stood_for - allowed).max() < 0.3
    assert stood_for[:5].sum() == pytest.approx(allowed[:5].sum(), rel=0.02)
