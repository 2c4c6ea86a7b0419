import json
import threading

import networkx as nx
import numpy as np
import polars as pl
import pytest

from curator import InputError, Project, Stopped
from curator.audit import tables


def project_of(pairs, **options):
    project = Project()
    columns = ["user", "item", "predicate"][: len(pairs[0])]
    project.import_(pl.DataFrame([[*map(str, pair)] for pair in pairs], columns, orient="row"), **options)
    return project


def oracle(pairs, kind):
    """The same graph in NetworkX, with nodes named (side, id)."""
    other = "users" if kind == "undirected" else "items"
    graph = nx.Graph((("users", str(user)), (other, str(item))) for user, item in pairs)
    if kind == "directed":
        graph.add_nodes_from((side, str(id_)) for side in ("users", "items") for id_ in np.unique(pairs))
    return graph


@pytest.fixture
def ratings(tmp_path):
    """Three users who rated the same three items, and a fourth who rated one of those and one of her own."""
    rows = [f"{user},{item}" for user in "abc" for item in "xyz"] + ["d,x", "d,w"]
    (tmp_path / "ratings.csv").write_text("\n".join(["user,item", *rows]))
    return "ratings.csv"


@pytest.mark.parametrize("kind", ["bipartite", "directed", "undirected"])
@pytest.mark.parametrize("seed", range(2))
def test_every_rank_agrees_with_networkx(kind, seed):
    pairs = [
        pair
        for pair in (np.random.default_rng(seed).random((150, 2)) ** 2 * 25).astype(int)
        if pair[0] != pair[1]
    ]
    project, graph = project_of(pairs, graph=kind), oracle(pairs, kind)
    numbers = nx.core_number(graph)
    for rank in range(1, max(numbers.values()) + 3):
        audit, core = project.audit(rank), nx.k_core(graph, rank)
        assert audit.users.in_core == sum(side == "users" for side, _ in core)
        assert audit.coverage == pytest.approx(len(core) / len(graph))
        assert audit.observations_in_core == core.number_of_edges()
        assert audit.cell_coverage == pytest.approx(audit.users.share * audit.items.share)
        assert (audit.connectivity, audit.max_core) == (min(numbers.values()), max(numbers.values()))
        assert len(audit.entities) == len(graph)
        for row in audit.entities.to_dicts():
            node = row["side"], row["id"]
            assert (row["degree"], row["core_number"], row["in_core"]) == (
                graph.degree[node],
                numbers[node],
                node in core,
            )
            assert row["shortfall"] == max(0, rank - sum(other in core for other in graph[node]))
            assert row["deficit"] == max(0, rank - graph.degree[node])


def test_the_contract_of_the_json(cli, ratings):
    found = cli("audit", ratings, "--rank", 3, "--completability", "--json").json
    assert found["users"] == found["items"] == {"total": 4, "in_core": 3}
    assert (found["observations"], found["connectivity"], found["max_core"]) == (11, 1, 3)
    assert (found["cell_coverage"], found["groups"], found["free_directions"]) == (9 / 16, {}, 4)
    assert found["excluded"] == {"users": 0, "items": 0}


def test_a_minimum_for_each_side(cli, ratings):
    found = cli("audit", ratings, "--min-per-item", 2, "--min-per-user", 0, "--json").json
    assert (found["users"]["in_core"], found["items"]["in_core"], found["observations_in_core"]) == (4, 3, 10)
    assert "--min-per-user 0 --min-per-item 2" in cli("audit", ratings, "--min-per-item", 2).out


def test_without_a_rank_it_tabulates_the_fewest_tasks(cli, ratings):
    found = cli("audit", ratings, "--json").json
    assert {row["rank"]: row["fewest_tasks"] for row in found["ranks"]} == {1: 0, 2: 1, 3: 3, 5: None}
    text = cli("audit", ratings).out
    assert "held-out error cannot settle" in text and "impossible" in text and " valid " not in text


def test_a_plan_too_large_to_count_gives_its_bound(cli, ratings, monkeypatch):
    monkeypatch.setattr(tables, "MAX_PLANNED_TASKS", 1)
    (row,) = cli("audit", ratings, "--ranks", 3, "--json").json["ranks"]
    assert (row["fewest_tasks"], row["bound"], row["proven"]) == (None, 2, False)


def test_a_rank_above_the_smaller_side_is_an_empty_core(cli, ratings):
    assert cli("audit", ratings, "--rank", 900, "--json").json["users"]["in_core"] == 0
    assert "lower rank" in cli("audit", ratings, "--rank", 900, "--completability").out


@pytest.mark.parametrize(("share", "code"), [(0, 0), (0.75, 0), (0.76, 1), (1.5, 2), ("nan", 2)])
def test_a_required_coverage_sets_the_exit_code(cli, ratings, share, code):
    run = cli("audit", ratings, "--rank", 3, "--require-coverage", share, "--json", code=code)
    assert code == 2 or run.json["meets_requirement"] == (code == 0)


@pytest.mark.parametrize(
    "options",
    [
        ["--require-coverage", 0.5],
        ["--completability"],
        ["--rank", 0],
        ["--ranks", "3,x"],
        ["--rank", 2, "--time-limit", 0],
        ["--rank", 2, "--group", "age"],
        ["--rank", 2, "--entities", "ratings.csv"],
        ["--rank", 2, "--cells", "nowhere.csv"],
    ],
)
def test_bad_options_get_a_message(cli, ratings, options):
    assert cli("audit", ratings, *options, code=2).err.startswith("Error:")


def test_the_table_of_entities_and_given_cells(cli, ratings, tmp_path):
    (tmp_path / "cells.csv").write_text("item;user\nx;a\ny;d\n")
    run = cli("audit", ratings, "--rank", 2, "--entities", "all.csv", "--cells", "cells.csv", "--json")
    assert [cell["status"] for cell in run.json["cells"]] == ["observed", "free"]
    assert "users,d,,2,1,false,1,0" in (tmp_path / "all.csv").read_text().splitlines()


def test_excluded_entities_stop_counting_and_are_reported():
    project = project_of([(user, item) for user in "ab" for item in "xy"] + [("spam", "x")])
    assert project.audit(2).coverage == 4 / 5
    project.exclude("users", ["spam"])
    assert project.audit(2).coverage == 1 and "Excluded: 1 user and 0 items" in project.audit(2).summary[0]
    with pytest.raises(InputError, match="spam"):
        project.audit(2, cells=[("spam", "y")])


def test_an_empty_project():
    project = Project()
    for found in (project.audit(), project.audit(3, completability=True), project.tails()):
        assert json.dumps(found.to_dict(), allow_nan=False) and found.summary


def test_stopping():
    stop = threading.Event()
    stop.set()
    with pytest.raises(Stopped):
        project_of([("a", "x")]).audit(stop=stop)


@pytest.mark.parametrize("kind", ["directed", "undirected"])
def test_coverage_per_predicate(kind):
    rng = np.random.default_rng(0)
    triples = [
        (*rng.choice(14, 2, replace=False), rng.choice(["knows", "likes"], p=[0.7, 0.3])) for _ in range(70)
    ]
    audit = project_of(triples, graph=kind).audit(3)
    core = nx.k_core(oracle([triple[:2] for triple in triples], kind), 3)
    assert audit.predicates["predicate"].to_list() == ["knows", "likes"] and "rank one" in audit.summary[-1]
    for row in audit.predicates.to_dicts():
        own = oracle([triple[:2] for triple in triples if triple[2] == row["predicate"]], kind)
        assert row["facts"] == own.number_of_edges()
        assert row["facts_in_core"] == own.subgraph(core).number_of_edges()
        assert row["facts_in_own_core"] == nx.k_core(own, 3).number_of_edges()
        assert row["own_max_core"] == max(nx.core_number(own).values())
        assert row["users_in_core"] == sum(node in core for node in own if node[0] == "users" and own[node])


def test_movielens(public_data):
    project = Project()
    project.import_(public_data / "ml-100k/u.data")
    project.attributes(public_data / "ml-100k/u.user", "users", names="id,age,gender,occupation,zip")
    at_50, groups = project.audit(50), project.audit(60, group="occupation").groups
    assert (at_50.max_core, at_50.users.in_core, at_50.items.in_core) == (83, 513, 560)
    assert [(groups[name].in_core, groups[name].total) for name in ("technician", "homemaker")] == [
        (18, 27),
        (1, 7),
    ]
    for rank, free in ((10, 3_253), (20, 9_865), (50, 46_826)):
        plan = project.plan("identify", rank=rank, prefer="none")
        assert (len(plan.tasks), plan.optimal, plan.to_dict()["free_directions"]) == (free, True, free)
