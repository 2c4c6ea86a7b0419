"""Intervals hold a known truth about as often as they say, and are not needlessly wide."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks.repeated_tests import Campaign, Repeater
from benchmarks.verdict_guarantees import counts, equals, ever_settled, items_skipped, people_used_up
from tests.verdict.cases import MODELS, SEEN, TEAMS, TRUTH, USERS, holds, project_of, table

PLAIN = Campaign(240, groups={name: np.flatnonzero(name == TEAMS) for name in ("odd", "even", "tiny")})
# People differ in how well they are predicted, so that it matters who answers.
UNEVEN = {
    name: model + np.linspace(0, 1.5, USERS)[:, None] * (TEAMS == "odd")[:, None]
    for name, model in MODELS.items()
}
RARE = (np.random.default_rng(3).random(TRUTH.shape) < 0.01).astype(float)
CASES = {
    "aimed": (TRUTH, MODELS, PLAIN, "squared"),
    "capped": (TRUTH, UNEVEN, replace(PLAIN, per_user=3), "absolute"),
    "response by group": (
        TRUTH,
        UNEVEN,
        replace(PLAIN, tasks=500, rates=np.where(TEAMS == "odd", 0.25, 0.8)),
        "squared",
    ),
    "people drop out": (TRUTH, UNEVEN, replace(PLAIN, tasks=800, present=0.5), "squared"),
    "two phases": (TRUTH, UNEVEN, replace(PLAIN, candidates=0.15), "squared"),
    "few answers": (TRUTH, MODELS, replace(PLAIN, tasks=20), "accuracy"),
    "rare events": (
        RARE,
        {"low": 0 * RARE + 0.005, "high": 0.02 * MODELS["poor"].clip(1)},
        replace(PLAIN, tasks=100),
        "log",
    ),
}
HARD_CASES = {
    "people used up": lambda: people_used_up(0.7, people=600),
    "items skipped": lambda: items_skipped(lambda random, size: random.random(size) < 0.6),
    "heavy tail": lambda: counts(1.5, "absolute"),
}


@pytest.mark.parametrize("draws", [100, pytest.param(500, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_intervals_cover(case, draws):
    truth, models, campaign, loss = CASES[case]
    rows = Repeater(truth, SEEN, models, campaign, loss).repeat(draws).drop_nulls("low")
    whole = rows.filter(part="all")
    assert (
        len(whole) == 3 * draws
        and min(whole["covers"].mean(), rows["covers"].mean()) >= 0.95 - 0.5 / draws**0.5
    )
    assert rows.select(pl.col("truth").is_between("lowest", "highest").mean()).item() >= 0.92
    if case not in ("few answers", "rare events"):
        # It is the squared error that is unbiased. The mean of its root falls short where weights are uneven.
        errors = whole.group_by("quantity").agg(
            stated=(pl.col("standard_error") ** 2).mean(), true=pl.var("estimate")
        )
        ratios = (errors["stated"] / errors["true"]).sqrt()
        assert ratios.min() > 0.88 and ratios.max() < 1.4


@pytest.mark.parametrize("draws", [40, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", HARD_CASES)
def test_intervals_cover_where_people_are_used_up_items_are_skipped_and_tails_are_heavy(case, draws):
    rows = HARD_CASES[case]().repeat(draws).filter(pl.col("look") == pl.max("look"))
    assert rows["low"].count() == 3 * draws and rows["covers"].mean() >= 0.95 - 0.35 / draws**0.5


def test_equal_models_are_seldom_settled_at_any_look_of_two_rounds():
    campaign = Campaign(150, rounds=2, looks=3, has_parts=False)
    assert ever_settled(Repeater(*equals(2), campaign), 60) <= 0.05


def test_aiming_and_calibration_save_answers():
    spread = (np.square(MODELS["good"] - TRUTH) - np.square(MODELS["poor"] - TRUTH))[~SEEN].std()
    rows = Repeater(TRUTH, SEEN, MODELS, Campaign(200)).repeat(20).filter(part="all", is_pair=True)
    assert (2 * 1.96 * spread / rows["width"].mean()) ** 2 > 1.8 * 200


@pytest.mark.slow
def test_a_measure_of_lists_covers():
    project, random, hits = project_of(), np.random.default_rng(6), []
    best = (np.argsort(np.where(SEEN, np.inf, -model), axis=1)[:, :5] for model in MODELS.values())
    good, poor = (
        (np.take_along_axis(TRUTH >= 4, own, axis=1) / np.log2(np.arange(2, 7))).sum(axis=1).mean()
        for own in best
    )
    for _ in range(100):
        test = table(TRUTH, random.random(TRUTH.shape).argsort(axis=1) < 10, "value")
        found = project.verdict(MODELS, test=test, design="per-user", loss="dcg@5")
        hits.append(list(map(holds, [*found.models.values(), *found.pairs], (good, poor, good - poor))))
    assert np.mean(hits, axis=0).min() >= 0.9
