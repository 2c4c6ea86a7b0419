import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curator.compute.graph import sample
from curator.compute.graph.sample import SampleGraph

PAIRS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=30)


def listed(graph):
    return list(zip(graph.users.tolist(), graph.items.tolist(), strict=True))


def ends(pairs):
    return np.array(pairs, int).reshape(-1, 2).T


@given(PAIRS, PAIRS, st.sampled_from(["bipartite", "undirected"]), st.integers(0, 5))
def test_pairs_are_sorted_and_distinct_however_they_are_added(first, more, kind, gone):
    expected = {pair if kind == "bipartite" else tuple(sorted(pair)) for pair in first + more}
    expected = sorted(pair for pair in expected if kind == "bipartite" or pair[0] != pair[1])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sample, "_WORTH_COMPILED_LOOPS", 15)
        graph = SampleGraph.from_pairs(*ends(first + more), 6, 6, kind)
        grown = SampleGraph.from_pairs(*ends(first), 6, 6, kind).with_pairs(*ends(more))
    assert listed(graph) == listed(grown) == expected
    kept = np.arange(6) != gone
    renumbered = [
        (user - (user > gone), item - (item > gone)) for user, item in expected if gone not in (user, item)
    ]
    assert listed(graph.within(kept, kept)) == renumbered


@pytest.mark.parametrize("pair", [(6, 0), (0, 6), (-1, 0)])
def test_the_compiled_sort_is_never_given_a_row_past_the_graph(pair, monkeypatch):
    monkeypatch.setattr(sample, "_WORTH_COMPILED_LOOPS", 1)
    with pytest.raises(IndexError):
        SampleGraph.from_pairs(*ends([(1, 1), pair]), 6, 6)
