import numpy as np
import polars as pl
import pytest

from curator.audit.arrivals import UNSEEN_WEIGHT, samples_to_reach
from curator.audit.tails import log10_samples_for_random_node, nodes_below, share_with_degree
from curator.compute.graph.cores import core_mask


def one_by_one(graph, thresholds, target, rng):
    """The oracle: draw every sample, and find the first count that is enough."""
    weights = [np.maximum(graph.degrees[graph.nodes(side)], UNSEEN_WEIGHT) for side in ("users", "items")]
    users, items = (rng.choice(len(weight), 8_000, p=weight / weight.sum()) for weight in weights)
    low, high = 0, len(users)
    while low < high:
        middle = (low + high) // 2
        enough = core_mask(graph.with_pairs(users[:middle], items[:middle]), thresholds).sum() >= target
        low, high = (low, middle) if enough else (middle + 1, high)
    return low


@pytest.mark.parametrize("kind", ["bipartite", "undirected"])
def test_the_simulation_agrees_with_drawing_every_sample(dense, kind):
    graph, rng = dense.graph(4, kind, 30), np.random.default_rng(0)
    rank = int(np.median(graph.degrees))
    thresholds, targets = graph.thresholds(rank, rank), [graph.num_nodes - 2, graph.num_nodes]
    ours = np.array(
        [list(samples_to_reach(graph, thresholds, targets, rng, lambda: None)) for _ in range(80)]
    )
    for samples, target in zip(ours.T, targets, strict=True):
        plain = np.array([one_by_one(graph, thresholds, target, rng) for _ in range(80)])
        assert plain.mean() > 20
        assert abs(samples.mean() - plain.mean()) < 3.5 * np.sqrt((samples.var() + plain.var()) / 80)


def test_the_closed_forms_give_table_2():
    assert 10 ** log10_samples_for_random_node(2.5, 5, 1e7) == pytest.approx(5e6**3.5 / (2.5 * 5**2.5))
    assert 9.9e6 < nodes_below(2.5, 5, 1e7, 100) < 1e7
    assert [round(100 * share_with_degree(2.38, 8, rank), 1) for rank in (8, 10, 20, 100)] == [
        100,
        58.8,
        11.3,
        0.2,
    ]


@pytest.fixture
def skewed(tmp_path):
    users, items = (np.random.default_rng(0).random((2, 900)) ** 2 * 90).astype(int)
    pl.DataFrame({"user": users, "item": items}).write_csv(tmp_path / "data.csv")
    return "data.csv"


def test_waiting_costs_more_than_asking(cli, skewed):
    options = ["--rank", 5, "--coverage", 1, "--coverage", 0.1, "--runs", 3, "--json"]
    reached, full = cli("waiting", skewed, *options).json["table"]
    assert (reached["planned_tasks"], reached["passive_samples"]) == (0, 0)
    assert (
        full["planned_tasks"] == cli("audit", skewed, "--ranks", 5, "--json").json["ranks"][0]["fewest_tasks"]
    )
    assert full["planned_tasks"] < full["passive_low"] <= full["passive_samples"] <= full["passive_high"]
    assert full["paper_samples"] > 0 and full["runs"] == 3


def test_a_rank_out_of_reach(cli, skewed):
    assert "not reached" in cli("waiting", skewed, "--rank", 500, "--coverage", 1).out
