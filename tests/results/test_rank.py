import numpy as np
import polars as pl
import pytest

from curator import Project
from curator.findings import rank as estimating
from tests.results.low_rank import limit_of, noisy


@pytest.mark.parametrize(
    "options",
    [{}, {"noise": 0}, {"factors": "positive", "noise": 0.1}, {"uneven": True, "shape": (250, 150)}],
    ids=str,
)
def test_rich_data_show_their_rank_and_no_more(options):
    for rank in (1, 2, 5):
        assert limit_of(*noisy(np.random.default_rng(rank), rank, **options)).at_least == rank


def test_thin_data_never_show_more():
    for seed in range(10):
        assert limit_of(*noisy(np.random.default_rng(seed), 3, density=0.1, noise=1)).at_least <= 3


@pytest.mark.parametrize("seed", range(3))
def test_the_weakest_factor_that_could_show_is_about_right(seed):
    rng = np.random.default_rng(seed)
    users, items, values = noisy(rng, 2)
    weakest = limit_of(users, items, values).weakest_factor
    factor = rng.choice([-1, 1], 150)[users] * rng.choice([-1, 1], 120)[items] * values.std()
    assert limit_of(users, items, values + np.sqrt(2 * weakest) * factor).at_least == 3
    assert limit_of(users, items, values + np.sqrt(weakest / 4) * factor).at_least == 2


def test_large_data_are_cut_to_their_busiest_part(monkeypatch):
    monkeypatch.setattr(estimating, "MOST_OBSERVATIONS", 6000)
    found = limit_of(*noisy(np.random.default_rng(0), 3, shape=(600, 60)))
    assert found.at_least == 3 and found.observations <= 6000


def test_the_command_and_the_data_that_can_show_nothing(cli):
    users, items, values = noisy(np.random.default_rng(0), 3)
    rows = pl.DataFrame({"user": users, "item": items, "value": 1000 + values})
    rows.write_csv("a.csv")
    assert cli("rank", "a.csv", "--json").json["at_least"] == 3
    assert "at least 3" in cli("rank", "a.csv").out
    for thin in (
        rows.drop("value"),
        rows.head(20),
        rows.with_columns(value=1),
        rows.with_columns(value=pl.lit("a")),
    ):
        (project := Project()).import_(thin)
        assert (project.rank().at_least, project.rank().could_show) == (1, 0)
    assert "at least 1" in Project().rank()._repr_html_()


def test_an_undirected_graph_is_one_symmetric_matrix():
    rng = np.random.default_rng(0)
    nodes, (a, b) = rng.normal(size=(150, 3)), np.nonzero(np.triu(rng.random((150, 150)) < 0.4, 1))
    values = (nodes[a] * nodes[b]).sum(axis=1) + rng.normal(0, 0.3, len(a))
    (project := Project()).import_(pl.DataFrame({"user": a, "item": b, "value": values}), graph="undirected")
    assert project.rank().at_least == 3
