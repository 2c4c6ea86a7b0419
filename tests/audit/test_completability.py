import os

import numpy as np
import pytest

from curator.audit import completability as module
from curator.audit.completability import completability
from curator.compute.graph.sample import SampleGraph
from curator.compute.rigidity import exact
from curator.deadline import OutOfTime

KINDS = ["bipartite", "directed", "undirected"]
NO_CELLS = np.zeros((2, 0), int)
SEEDS = int(os.environ.get("CURATOR_SEEDS", 24))


def all_cells(graph):
    cells = np.indices((graph.num_users, graph.num_items)).reshape(2, -1)
    return cells[:, cells[0] < cells[1]] if graph.is_undirected else cells


def check_against(dense, graph, rank, seed):
    """Whatever is claimed must be true. Returns whether everything was settled."""
    cells = all_cells(graph)
    found, statuses = completability(graph, rank, cells, seed)
    statuses, truth = np.array(statuses), dense.determined(graph, rank, *cells)
    least, most = found.free_directions_bounds
    assert least <= dense.free(graph, rank) <= most
    assert (statuses == "observed").sum() == graph.num_observations
    assert truth[statuses == "determined"].all() and not truth[statuses == "free"].any()
    if (statuses != "observed").any():
        low, high = found.determined_share_bounds
        assert low - 1e-9 <= truth[statuses != "observed"].mean() <= high + 1e-9
    return least == most == found.free_directions and "unknown" not in statuses


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_a_dense_jacobian(dense, kind):
    for seed in range(SEEDS):
        assert check_against(dense, dense.graph(seed, kind, 18), 1 + seed % 4, seed), seed


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("path", "enough"), [("probes_only", 0.5), ("probes_first", 0.9)])
def test_probes_agree_with_a_dense_jacobian(dense, kind, path, enough, request):
    request.getfixturevalue(path)
    seeds = range(SEEDS // 2)
    settled = [check_against(dense, dense.graph(seed, kind, 28), 1 + seed % 4, seed) for seed in seeds]
    assert np.mean(settled) >= enough


@pytest.mark.parametrize(("bridges", "free"), [(0, 9), (2, 7), (5, 4)])
def test_two_dense_blocks_pass_the_core_condition_and_still_move(dense, bridges, free):
    graph = dense.two_blocks(8, bridges)
    assert completability(graph, 3, NO_CELLS)[0].free_directions == free == dense.free(graph, 3)


def test_a_rank_above_the_smaller_side_leaves_every_unobserved_cell_free():
    graph = SampleGraph.from_pairs([0, 0, 1], [0, 1, 2], 2, 3)
    found = completability(graph, 1000, NO_CELLS)[0]
    assert (found.degrees_of_freedom, found.free_directions, found.determined_share) == (6, 3, 0)


def test_a_sampled_share_comes_with_an_interval_that_holds_the_counted_one(dense, monkeypatch):
    blocks = dense.two_blocks(30, 2)
    graph = blocks.keeping(np.random.default_rng(0).random(blocks.num_observations) < 0.5)
    counted = completability(graph, 3, NO_CELLS)[0].determined_share
    monkeypatch.setattr(module, "MAX_COUNTED_CELLS", 0)
    monkeypatch.setattr(module, "SAMPLED_CELLS", 2000)
    low, high = completability(graph, 3, NO_CELLS)[0].determined_share_bounds
    assert low < counted <= high < low + 0.1


def test_a_test_that_runs_out_of_time_says_unknown(dense, probes_only):
    def late(_):
        raise OutOfTime

    graph = dense.two_blocks(8, 2)
    found, statuses = completability(graph, 3, np.array([[7], [15]]), check=late)
    least, most = found.free_directions_bounds
    assert (found.free_directions, found.determined_share, statuses) == (None, None, ["unknown"])
    assert least <= 7 <= most


def test_null_space_is_exact_across_panels_and_long_sums():
    rng = np.random.default_rng(0)
    rows = exact.product(exact.random_residues(rng, 700, 620), exact.random_residues(rng, 620, 650))
    basis, independent = exact.null_space(rows, lambda: None)
    assert basis.shape == (650, 30) and independent[:620].all() and not independent[620:].any()
    assert not (rows.astype(np.int64) @ basis.astype(np.int64) % exact.PRIME).any()
