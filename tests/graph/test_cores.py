import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from curator.compute.graph.cores import core_mask, core_numbers, neighbours_within, peeling_order
from curator.compute.graph.sample import SampleGraph


@st.composite
def graphs(draw):
    kind = draw(st.sampled_from(["bipartite", "directed", "undirected"]))
    users = draw(st.integers(1, 9))
    items = draw(st.integers(1, 9)) if kind == "bipartite" else users
    pairs = draw(st.lists(st.tuples(st.integers(0, users - 1), st.integers(0, items - 1)), max_size=60))
    graph = SampleGraph.from_pairs([u for u, _ in pairs], [i for _, i in pairs], users, items, kind)
    oracle = nx.empty_graph(graph.num_nodes)
    oracle.add_edges_from((u, i + graph.item_offset) for u, i in pairs if u != i + graph.item_offset)
    return graph, oracle


@given(graphs())
def test_core_numbers_and_neighbours_agree_with_networkx(case):
    graph, oracle = case
    assert dict(enumerate(core_numbers(graph))) == nx.core_number(oracle)
    assert all(list(graph.neighbours(node)) == sorted(oracle[node]) for node in oracle)


@given(graphs())
def test_no_node_has_more_later_neighbours_than_its_core_number(case):
    graph, oracle = case
    numbers, order = nx.core_number(oracle), list(peeling_order(graph))
    assert all(len(set(oracle[node]) & set(order[turn:])) <= numbers[node] for turn, node in enumerate(order))


@given(graphs(), st.integers(0, 1000))
def test_a_threshold_for_each_node_agrees_with_repeated_removal(case, seed):
    graph, oracle = case
    thresholds = np.random.default_rng(seed).integers(0, 4, graph.num_nodes)
    left = oracle.copy()
    while short := [node for node in left if left.degree(node) < thresholds[node]]:
        left.remove_nodes_from(short)
    core = core_mask(graph, thresholds)
    assert set(np.flatnonzero(core)) == set(left)
    assert list(neighbours_within(graph, core)) == [len(set(oracle[node]) & set(left)) for node in oracle]
