import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from curator import Project
from curator.campaign.plan_target import plain_core
from curator.compute.graph.sample import SampleGraph
from tests.campaign import helpers
from tests.campaign.helpers import add_plan, films, states


def test_status_counts_states_people_groups_money_and_coverage(cli, tmp_path):
    project = films(tmp_path / "p.duckdb")
    add_plan(
        project,
        helpers.FILM_PAIRS,
        rank=3,
        promised={"users": ["ann", "bob", "007"], "items": ["a", "b", "0042"]},
        cost=0.5,
    )
    project.export("csv", tmp_path / "t.csv")
    project.collect(helpers.reply_file(tmp_path / "r.csv", ("T2-1", "4"), ("T2-2", "skip")))
    status = cli("status", "p.duckdb", "--group", "town", "--json").json
    assert status["tasks"] == {"planned": 0, "sent": 3, "answered": 1, "declined": 1, "expired": 0}
    assert (status["response"], status["spent"], status["committed"]) == (0.2, 0.5, 1.5)
    assert {person["user"]: person["response"] for person in status["people"]} == {
        "bob": 0.5,
        "007": 0,
        "NA": 0,
    }
    assert {name: group["asked"] for name, group in status["groups"].items()} == {"Secretville": 2, "Hull": 3}
    assert (status["coverage"]["promised"], status["coverage"]["realised"]) == (0.75, 0)
    project.collect(helpers.reply_file(tmp_path / "r.csv", ("T2-4", "4")))
    assert cli("expire", "p.duckdb", "--json").json == {"expired": 2}
    (round,) = project.status().rounds
    assert (round.promised, round.realised, round.expired, round.spent) == (6, 6, 2, 1)
    assert "75.0% now, against 75.0% promised" in cli("status", "p.duckdb", "--group", "town").out


def test_an_empty_project_has_a_status():
    assert not any(Project().status().to_dict()["tasks"].values())


def test_an_import_answers_the_tasks_whose_pairs_it_brings(tmp_path):
    project = films()
    project.export("csv", tmp_path / "t.csv")
    project.import_(helpers.observed([("NA", "b", 2)]))
    assert (states(project)["T1-3"], helpers.answers(project)) == ("answered", {("NA", "b"): 2})
    assert project.collect(helpers.reply_file(tmp_path / "r.csv", ("T1-3", "2"))).known == 1


def test_a_task_that_is_no_longer_needed_is_retired_and_is_no_non_response(tmp_path):
    project = films()
    project.export("csv", tmp_path / "t.csv")
    project.collect(helpers.reply_file(tmp_path / "r.csv", ("T1-3", "2")))
    project.import_(helpers.observed([("NA", "0042", 2)]))
    assert [task for task, state in states(project).items() if state == "retired"] == ["T1-1", "T1-4"]
    project.expire()
    status = project.status()
    assert (status.retired, status.tasks["expired"], status.response) == (2, 2, 1 / 3)


def test_tasks_that_pin_the_matrix_down_are_needed_even_inside_the_core():
    project = films()
    (task_id,) = add_plan(project, [("bob", "0042")], objective="identify")
    project.import_(helpers.observed([("007", "0042", 2)]))
    assert states(project)[task_id] == "planned"


def test_sending_a_recruits_tasks_brings_them_into_the_domain(tmp_path):
    project = films()
    with project._database.writing() as connection:
        connection.execute("INSERT INTO entities VALUES ('users', 4, 'recruit-1', NULL, true)")
    add_plan(project, [("recruit-1", "d")])
    project.collect(helpers.reply_file(tmp_path / "r.csv", ("T2-1", "2")))
    assert project.audit(1).users.total == 5
    project.collect(undo=True)
    assert project.audit(1).users.total == 4
    project.export("csv", tmp_path / "t.csv")
    assert project.audit(1).users.total == 5


@pytest.mark.parametrize("seed", range(10))
def test_the_plain_core_agrees_with_networkx(seed):
    oracle = nx.gnm_random_graph(60, 130, seed)
    graph = SampleGraph.from_pairs(*np.array(oracle.edges).T, 60, 60, "undirected")
    for rank in (1, 3, 4):
        assert set(np.flatnonzero(plain_core(graph, graph.thresholds(rank, rank)))) == set(
            nx.k_core(oracle, rank)
        )


def test_status_loads_nothing_heavy(tmp_path):
    films(tmp_path / "p.duckdb").export("csv", tmp_path / "t.csv")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "curator",
        "status",
        tmp_path / "p.duckdb",
        "--group",
        "town",
    ]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "duckdb" in loaded
    assert not loaded & {"jax", "ortools", "numba", "scipy", "textual", "matplotlib"}


def test_each_person_is_owed_the_price_of_the_answers_that_stand(cli, tmp_path):
    project = films(tmp_path / "p.duckdb")
    rounds = [
        (None, helpers.FILM_PAIRS[:1], [("T2-1", "4")]),
        (0.1, helpers.FILM_PAIRS[1:4], [("T3-1", "4"), ("T3-2", "skip"), ("T3-3", "1")]),
        (0.25, helpers.FILM_PAIRS[4:], [("T4-1", "2"), ("T3-1", "5")]),
    ]
    for cost, pairs, replies in rounds:
        add_plan(project, pairs, cost=cost)
        project.collect(helpers.reply_file(tmp_path / "r.csv", *replies), keep="latest")
    said = cli("status", "p.duckdb", "--owed", "owed.csv").out
    assert "the total owed to 2 people is 0.45. It leaves out 1 answer to plans that had no prices." in said
    assert (tmp_path / "owed.csv").read_text().splitlines() == [
        "user,label,answered,unpriced,owed,round_1,round_2,round_3",
        "007,,2,0,0.2,0.0,0.2,0.0",
        "bob,,2,1,0.25,0.0,0.0,0.25",
    ]


def test_one_persons_tasks_can_be_expired(cli, tmp_path):
    project = films(tmp_path / "p.duckdb")
    project.export("csv", tmp_path / "t.csv")
    assert "no user '7'" in cli("expire", "p.duckdb", "--user", "bob", "--user", "7", code=2).err
    assert project.expire(user=[]) == 0
    assert cli("expire", "p.duckdb", "--user", "007", "--json").json == {"expired": 2}
    assert [task for task, state in sorted(states(project).items()) if state == "expired"] == ["T1-2", "T1-4"]
