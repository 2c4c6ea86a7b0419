import threading

import networkx as nx
import numpy as np
import polars as pl
import pytest

from curator import InputError, NoPlanError, Project, Stopped
from curator.campaign.rehearsal import truth as model
from curator.campaign.rehearsal.rounds import STRATEGIES, Script, play
from curator.planning.problem import Pairs, Problem, Response, Rules
from tests.campaign import helpers

QUICK = {"time_limit": 0.3, "runs": 2, "rounds": 2}


def low_rank(seed=0):
    """Every cell of a rank-2 matrix, and a sample in which 10 of the 30 items have one observation."""
    rng = np.random.default_rng(seed)
    users, items = np.indices((40, 30)).reshape(2, -1)
    values = (rng.normal(size=(40, 2)) @ rng.normal(size=(2, 30))).ravel()
    cells = pl.DataFrame({"user": users, "item": items, "rating": values})
    return cells, cells.filter(np.where(items < 20, rng.random(len(items)) < 0.6, users == items))


@pytest.fixture(scope="module")
def sample():
    project = Project()
    project.import_(low_rank()[1])
    return project


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_campaign_keeps_to_its_budget_and_caps_and_asks_nothing_twice(strategy, sample):
    graph = sample._snapshot().graph
    rules = Rules.free(graph)
    rules.user_caps[:] = 2
    problem = Problem(
        graph, graph.thresholds(4, 4), "grow", rules, 30, response=Response.uniform(graph, 0.7, 0.2)
    )
    *_, (asked, answered) = play(problem, strategy, Script(3, 1, 0.3, 0), 1)
    pairs = set(zip(asked.users, asked.items, strict=True))
    assert len(pairs) == len(asked) <= 30 and answered.among(asked, graph).all()
    assert not pairs & set(zip(graph.users, graph.items, strict=True))
    assert strategy == "passive" or np.bincount(asked.users, minlength=1).max() <= 2
    assert len(asked) >= 25 or strategy == "nothing"
    users, items = np.r_[graph.users, answered.users], np.r_[graph.items, answered.items]
    assert problem.core_with(answered).sum() == len(
        nx.k_core(nx.Graph(zip(users, items + 40, strict=True)), 4)
    )


def test_response_and_dropout_thin_the_answers_as_stated(sample):
    graph = sample._snapshot().graph
    response = Response.uniform(graph, 0.5, 0.4)
    problem = Problem(graph, graph.thresholds(4, 4), "grow", Rules.free(graph), 600, response=response)
    runs = [list(play(problem, "random", Script(2, 1, 1, 0), run))[-1][1] for run in range(30)]
    assert np.mean([len(answered) for answered in runs]) == pytest.approx(600 * 0.5 * 0.6, rel=0.1)
    assert np.mean([len(set(answered.users)) for answered in runs]) == pytest.approx(40 * 0.6, rel=0.1)


def test_the_model_recovers_a_low_rank_matrix():
    users, items, values = (column.to_numpy() for column in low_rank()[0])
    cells, seen = Pairs(users, items), np.random.default_rng(1).random(len(values)) < 0.6
    fitted = model.fit((40, 30), cells[seen], values[seen], 2, 0.03)
    assert np.quantile(fitted.squared_errors(cells[~seen], values[~seen]), 0.95) < 1e-3 * values.var()


def test_with_the_truth_the_test_error_flatters_and_planning_closes_the_gap(sample):
    result = sample.simulate(
        2, min_per_item=10, budget=90, response_rate=1, truth=low_rank()[0], **QUICK | {"rounds": 6}
    )
    found = result.to_dict()["strategies"]
    assert (found["planned"]["gain"], found["planned"]["coverage"], found["nothing"]["gain"]) == (10, 1, 0)
    assert found["planned"]["gain"] > found["random"]["gain"]
    assert found["nothing"]["gap"] > 3 * abs(found["planned"]["gap"])
    errors = dict(result.groups.filter(strategy="nothing").select("group", "true_error").rows())
    assert errors["items outside at first"] > 3 * errors["items inside at first"]


def test_the_command_leaves_the_project_untouched(cli, tmp_path):
    truth, observed = low_rank()
    truth.write_csv(tmp_path / "truth.csv")
    project = Project(tmp_path / "p.duckdb")
    project.import_(observed)
    helpers.describe(project, "users", id=list(map(str, range(40))), team=["red", "blue"] * 20)
    before = project.path.read_bytes()
    options = [
        "--rank",
        3,
        "--budget",
        20,
        "--runs",
        1,
        "--rounds",
        1,
        "--time-limit",
        0.2,
        "--group",
        "team",
    ]
    assert "Gap" in cli("simulate", "p.duckdb", *options, "--truth", "truth.csv").out
    assert {row["group"] for row in cli("simulate", "p.duckdb", *options, "--json").json["groups"]} == {
        "red",
        "blue",
    }
    assert project.path.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "needs a budget"),
        ({"budget": 5, "rounds": 0}, "--rounds"),
        ({"budget": 5, "stay": 3}, "with --live"),
        ({"budget": 5, "live": True, "stay": 0}, "--stay"),
        ({"budget": 5, "response_rate": 80}, "--response-rate"),
        ({"budget": 5, "truth": helpers.observed([("x", "y", 1)])}, "same ids"),
    ],
)
def test_a_bad_option_is_named(options, cause, sample):
    with pytest.raises(InputError, match=cause):
        sample.simulate(3, **options)


def test_a_rank_that_no_plan_can_reach_is_refused(sample):
    with pytest.raises(NoPlanError, match="only 30 items"):
        sample.simulate(31, budget=20)


def test_a_rehearsal_stops(sample):
    stop = threading.Event()
    with pytest.raises(Stopped):
        sample.simulate(3, budget=20, progress=lambda _: stop.set(), stop=stop, **QUICK)


def test_live_dispatch_is_rehearsed_beside_hindsight(sample):
    found = sample.simulate(2, min_per_item=6, budget=40, live=True, visitors=20, stay=2, **QUICK).to_dict()
    gains = {name: row["gain"] for name, row in found["strategies"].items()}
    assert gains["hindsight"] >= gains["live"] > gains["fixed-plan"]
    assert "20 people come one after another" in found["notes"][0]
