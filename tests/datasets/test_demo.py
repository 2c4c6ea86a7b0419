import networkx as nx
import numpy as np
import polars as pl

from curator import Project
from curator_datasets.library import generate


def test_the_demo_leaves_a_true_plan_and_overwrites_nothing(cli, tmp_path):
    (tmp_path / "demo-tasks.csv").write_text("mine")
    out = cli("demo").out
    assert (tmp_path / "demo-tasks.csv").read_text() == "mine"
    assert sorted(file.name for file in tmp_path.iterdir()) == [
        "demo-2-tasks.csv",
        "demo-2-test",
        "demo-2.duckdb",
        "demo-tasks.csv",
    ]
    assert out.rstrip().endswith("Next: curator tui demo-2.duckdb")

    graph = nx.Graph(generate().ratings.select("reader", "book").rows())
    observed = Project.open("demo-2.duckdb").dump()
    pilot = observed.filter(pl.col("round") == 1).select("user", "item").rows()
    at_first = len(nx.k_core(graph, 10))
    graph.add_edges_from(pilot)
    before, tasks = len(nx.k_core(graph, 10)), pl.read_csv("demo-2-tasks.csv")
    assert f"{len(pilot)} new ratings brings {before - at_first} more" in out
    graph.add_edges_from(tasks.select("user", "item").rows())
    gain = len(nx.k_core(graph, 10)) - before
    assert gain == Project.open("demo-2.duckdb").stored_plan().gain > 0
    assert f"{len(tasks)} new ratings brings {gain} more" in out

    command = out.partition("The verdict in full: curator ")[2].splitlines()[0]
    found, library = cli(*command.split(), "--json").json, generate()
    every = pl.read_parquet("demo-2-test/every-rating.parquet")
    unseen = every.join(observed, on=["user", "item"], how="anti")
    users, items = (unseen[end].str.slice(1).cast(int).to_numpy() - 1 for end in ("user", "item"))
    truths = {}
    for name, own in found["models"].items():
        with np.load(f"demo-2-test/{name}.npz") as model:
            predicted = model["offset"] + model["user_factors"] @ model["item_factors"].T
        truths[name] = np.square(predicted - library.stars)[users, items].mean()
        assert own["low"] < truths[name] < own["high"] and f"{truths[name]:.3f}" in out
    (pair,) = found["pairs"]
    assert pair["passive"] < 0 < truths["cautious"] - truths["bold"] and pair["better"] == "bold"
    assert "picks cautious" in out and "bold is better than cautious" in out

    left = Project.open("demo-2.duckdb")
    assert left.stored_verdict() and left.stored_worlds() and left.status().rounds


def test_the_library_is_heavy_tailed_and_has_the_size_that_the_manual_gives():
    library = generate()
    assert (len(library.readers), len(library.books), len(library.ratings)) == (600, 400, 11_003)
    assert library.books["title"].is_unique().all()
    for side in ("reader", "book"):
        degrees = library.ratings[side].value_counts()["count"]
        assert degrees.max() > 10 * degrees.median()
