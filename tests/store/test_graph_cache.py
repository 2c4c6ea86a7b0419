import duckdb
import networkx as nx
import numpy as np
import polars as pl
import pytest

from curator import Project
from curator.compute.graph.cores import core_numbers
from curator.store import graph_cache


def assert_matches_its_rows(path, kind):
    snapshot = (project := Project.open(path))._snapshot()
    ids = {side: snapshot.ids(side).to_list() for side in ("users", "items")}
    nodes = [(side, id) for side in (["items"] if kind == "undirected" else ids) for id in ids[side]]
    oracle = nx.empty_graph(nodes)
    oracle.add_edges_from(
        ((nodes[0][0], user), ("items", item)) for user, item in project.dump().select("user", "item").rows()
    )
    assert snapshot.graph.num_observations == oracle.number_of_edges()
    assert dict(zip(nodes, core_numbers(snapshot.graph), strict=True)) == nx.core_number(oracle)


@pytest.mark.parametrize("kind", ["bipartite", "undirected"])
def test_the_cache_never_changes_a_result(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(graph_cache, "FEWEST_ROWS", 1)
    monkeypatch.setattr(graph_cache, "_PART", 50)
    random, project = np.random.default_rng(1), Project(path := tmp_path / "p.duckdb")

    def add(rows, ids):
        project.import_(pl.DataFrame(random.integers(ids, size=(rows, 2)), ["user", "item"]), graph=kind)

    def answer():
        project.plan("connect", rank=3).tasks.with_columns(value=1).write_csv(tmp_path / "answers.csv")
        project.collect(tmp_path / "answers.csv")

    def edit():
        with duckdb.connect(path) as connection:
            connection.execute("DELETE FROM observations WHERE position % 3 = 0")

    add(300, 40)
    assert "cores" in Project.open(path)._snapshot().graph.known
    steps = [
        lambda: project.attributes(pl.DataFrame({"id": ["lone", "alone"]}), "users"),
        lambda: project.exclude("users", "lone"),
        answer,
        lambda: add(100, 50),
        lambda: project.collect(undo=True),
        lambda: add(8, 60),
        lambda: project.exclude("items", ["3", "4"]),
        edit,
    ]
    for step in steps:
        step()
        assert_matches_its_rows(path, kind)
