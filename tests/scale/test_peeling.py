"""The streamed graph, against NetworkX and the graph in memory."""

import networkx as nx
import numpy as np
import pytest

from curator.audit.tables import least_tasks
from curator.compute.graph.cores import core_mask, core_numbers, neighbours_within
from curator.compute.graph.coverage import coverage_curve
from curator.compute.graph.sample import SampleGraph
from curator.planning.estimates import fewest_tasks
from curator.store.engines.engine import Engine
from curator.store.engines.streamed import StreamedGraph, around_deficits, graph_of

KINDS = ("bipartite", "directed", "undirected")


def both_graphs(seed, kind, options, most=60):
    random = np.random.default_rng(seed)
    num_users = int(random.integers(4, most))
    num_items = int(random.integers(4, most)) if kind == "bipartite" else num_users
    count = int(random.integers(0, 8 * num_users))
    users, items = ((size * random.random(count) ** 2).astype(int) for size in (num_users, num_items))
    batches = zip(np.array_split(users, 5), np.array_split(items, 5), strict=True)
    streamed = graph_of(Engine(**options), batches, num_users, num_items, kind)
    return SampleGraph.from_pairs(users, items, num_users, num_items, kind), streamed


@pytest.mark.parametrize("kind", KINDS)
def test_cores_are_exact_however_little_fits(kind, cramped, monkeypatch):
    for seed in range(25):
        monkeypatch.setattr(StreamedGraph, "room_for_links", lambda _, room=3 ** (seed % 7): room)
        graph, streamed = both_graphs(seed, kind, cramped)
        oracle = nx.empty_graph(graph.num_nodes)
        oracle.add_edges_from(
            zip(graph.users.tolist(), (graph.items + graph.item_offset).tolist(), strict=True)
        )
        thresholds = np.random.default_rng(seed).integers(0, 5, graph.num_nodes)
        members = core_mask(graph, thresholds)
        assert (core_mask(streamed, thresholds) == members).all()
        assert dict(enumerate(core_numbers(streamed))) == nx.core_number(oracle)
        assert (neighbours_within(streamed, members) == neighbours_within(graph, members)).all()
        assert coverage_curve(streamed).equals(coverage_curve(graph))
        assert (streamed.keys() == graph.keys()).all()


def test_a_chain_that_fits_falls_in_one_pass(cramped, monkeypatch):
    monkeypatch.setattr(StreamedGraph, "room_for_links", lambda _: 2_000)
    chain = graph_of(Engine(**cramped), [(np.arange(999), np.arange(1, 1000))], 1000, 1000, "undirected")
    assert chain.num_observations == 999
    passes, visit = [], type(chain.blocks).visit
    monkeypatch.setattr(type(chain.blocks), "visit", lambda *call: passes.append(call) or visit(*call))
    assert (core_numbers(chain) == 1).all()
    assert len(passes) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_the_fewest_tasks_need_only_counting_or_the_nodes_that_fall_short(kind, cramped):
    counted = 0
    for seed in range(20):
        graph, streamed = both_graphs(seed, kind, cramped, most=30)
        rank = 1 + seed % 3
        thresholds = graph.thresholds(rank, rank)
        fewest, bound = fewest_tasks(graph, thresholds), least_tasks(graph, thresholds)
        assert fewest_tasks(*around_deficits(streamed, thresholds)) == fewest
        if bound > 3 * rank**2:
            counted += 1
            assert fewest == (bound, True)
    assert counted
