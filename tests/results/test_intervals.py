import numpy as np
import pytest
from scipy import stats

from curator.findings.results.tallies import mean_columns, share_interval

STARS = np.arange(1.0, 6)
LAWS = {
    "even": lambda rng, size: rng.choice(STARS, size),
    "mostly five stars": lambda rng, size: rng.choice(STARS, size, p=[0.04, 0.01, 0.02, 0.08, 0.85]),
    "loved or hated": lambda rng, size: rng.choice(STARS, size, p=[0.3, 0.02, 0.02, 0.06, 0.6]),
    "skewed, any number": lambda rng, size: 1 + 4 * rng.beta(0.3, 3, size),
}


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("size", [1, 2, 5, 20, 200])
def test_a_means_interval_covers_and_is_not_much_wider_than_it_must_be(law, size):
    rng, draws = np.random.default_rng(size), 4000
    population = LAWS[law](rng, 100_000)
    found = mean_columns(np.repeat(np.arange(draws), size), rng.choice(population, draws * size), (1, 5))
    assert ((found["low"] <= population.mean()) & (population.mean() <= found["high"])).mean() >= 0.945
    assert (found["low"] >= 1).all() and (found["high"] <= 5).all()
    if size == 200:
        assert (found["high"] - found["low"]).mean() < 1.25 * 2 * 1.96 * population.std() / np.sqrt(size)


@pytest.mark.parametrize("size", [1, 4, 37])
def test_a_shares_interval_is_clopper_and_pearsons(size):
    exact = [stats.binomtest(hits, size).proportion_ci() for hits in range(size + 1)]
    assert np.allclose(np.transpose(share_interval(np.arange(size + 1), np.full(size + 1, size))), exact)
