"""Intervals hold a known truth about as often as they say, and are not needlessly wide."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from benchmarks.repeated_tests import Campaign, Repeater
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
        ratios = whole.group_by("quantity").agg(ratio=pl.mean("standard_error") / pl.std("estimate"))["ratio"]
        # Where a few heavily weighted answers carry the variance, the usual error falls short of it.
        assert ratios.min() > 0.8 and ratios.max() < 1.4


def test_equal_models_are_seldom_called_settled_over_four_looks():
    errors = MODELS["good"] - TRUTH
    errors[~SEEN] = np.random.default_rng(4).permutation(errors[~SEEN])
    rows = Repeater(TRUTH, SEEN, {"a": MODELS["good"], "b": TRUTH + errors}, Campaign(240, looks=4)).repeat(
        150
    )
    rows = rows.filter(part="all", is_pair=True)
    assert (
        abs(rows["truth"][0]) < 1e-12
        and rows.group_by("draw").agg(pl.any("settled"))["settled"].mean() <= 0.065
    )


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
