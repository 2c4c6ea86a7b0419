import networkx as nx
import numpy as np
import polars as pl
import pytest

from curator import Project
from curator.audit.tails import fit_tail


def pareto(rng, alpha, x_min, size, rounding=np.floor):
    return rounding(x_min * (1 + rng.pareto(alpha, size))).astype(int)


def test_intervals_cover_at_their_stated_rate():
    rng, laws = (
        np.random.default_rng(0),
        [(2.5, 5, np.floor), (1.2, 1, np.floor), (2, 2, np.ceil), (0.8, 3, np.rint)],
    )
    fits = [
        (alpha, fit_tail(pareto(rng, alpha, x_min, 2000, rounding))) for alpha, x_min, rounding in laws * 15
    ]
    # At 95%, more than 7 misses in 60 happen one time in a hundred.
    assert sum(not fit.low <= alpha <= fit.high for alpha, fit in fits) <= 7
    assert np.median([(fit.high - fit.low) / alpha for alpha, fit in fits]) < 0.35
    assert np.mean([fit.power_law for _, fit in fits]) > 0.9


@pytest.mark.parametrize(("alpha", "x_min"), [(1.1, 1), (2.38, 8), (3.5, 20)])
def test_alpha_is_that_of_the_survival_function(alpha, x_min):
    assert fit_tail(pareto(np.random.default_rng(1), alpha, x_min, 200_000)).alpha == pytest.approx(
        alpha, rel=0.03
    )


@pytest.mark.parametrize("law", ["geometric", "poisson", "uniform", "lognormal"])
def test_light_tails_are_no_power_laws(law):
    parameters = {"geometric": (0.1,), "poisson": (20,), "uniform": (1, 50), "lognormal": (2, 0.5)}[law]
    fit = fit_tail(np.ceil(getattr(np.random.default_rng(2), law)(*parameters, 5000)).astype(int))
    assert not fit.power_law and fit.reason


@pytest.mark.parametrize(("alpha", "scale"), [(2, 5), (1.2, 40)])
def test_a_lomax_law_is_no_power_law_and_gets_its_own_alpha(alpha, scale):
    rng = np.random.default_rng(4)
    fits = [fit_tail(np.ceil(scale * rng.pareto(alpha, 5000)).astype(int)) for _ in range(8)]
    assert not any(fit.power_law for fit in fits)
    named = [fit for fit in fits if "Lomax" in fit.reason]
    assert sum(fit.low <= alpha <= fit.high for fit in named) >= 6


def test_poisson_noise_does_not_make_a_power_law_lomax():
    rng = np.random.default_rng(5)
    assert all(fit_tail(rng.poisson(5 * (1 + rng.pareto(1.5, 5000)))).shift >= 0 for _ in range(6))


def test_preferential_attachment_is_a_power_law():
    fit = fit_tail(np.array([degree for _, degree in nx.barabasi_albert_graph(5000, 2, seed=0).degree]))
    assert fit.power_law and fit.low <= 2 <= fit.high


@pytest.mark.parametrize("degrees", [[], [0] * 99, [7] * 500, list(range(30))])
def test_too_little_data_gives_no_estimate(degrees):
    assert fit_tail(np.array(degrees, int)) is None


def test_predicted_coverage_stands_beside_the_measured(cli, tmp_path):
    degrees = pareto(np.random.default_rng(3), 2, 3, 3000)
    items = np.concatenate([np.arange(degree) for degree in degrees])
    pl.DataFrame({"user": np.repeat(np.arange(3000), degrees), "item": items}).write_csv(
        tmp_path / "data.csv"
    )
    found = cli("tails", "data.csv", "--ranks", 12, "--json").json
    row = found["ranks"][0]
    assert found["users"]["low"] < 2 < found["users"]["high"]
    assert row["share"] == (degrees >= 12).mean() >= row["in_core"]
    assert row["predicted"] == pytest.approx((3 / 12) ** 2, rel=0.2)
    assert "consistent with a power law" in cli("tails", "data.csv").out


def test_a_small_project_says_that_it_cannot_tell():
    project = Project()
    project.import_(pl.DataFrame({"user": ["a"], "item": ["x"]}))
    assert project.tails(1).users.power_law is None and "cannot be estimated" in project.tails().summary[0]
