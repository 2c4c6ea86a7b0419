import polars as pl
import pytest

from curator import Project


@pytest.fixture(scope="module")
def movielens(public_data):
    project = Project()
    project.import_(public_data / "ml-100k/u.data")
    return project


@pytest.mark.parametrize(
    ("rank", "tasks", "load"),
    [(5, 952, 2), (10, 3_253, 4), (20, 9_828, 11), (30, 18_006, 20), (50, 37_665, 40)],
)
def test_connect_on_movielens(movielens, rank, tasks, load):
    plan = movielens.plan("connect", rank=rank, prefer="none")
    assert (len(plan.tasks), plan.loads["tasks"].max(), plan.optimal) == (tasks, load, True)


@pytest.mark.parametrize(
    ("rank", "budget", "gain"),
    [(20, 200, 104), (20, 5_000, 507), (50, 200, 129), (50, 1_000, 297), (50, 5_000, 697)],
)
def test_grow_on_movielens(movielens, rank, budget, gain):
    plan = movielens.plan("grow", rank=rank, budget=budget, rounds=6)
    assert (plan.gain, plan.bound, plan.optimal) == (gain, gain, True)


def test_grow_from_an_empty_core(movielens):
    plan = movielens.plan("grow", rank=90, budget=1_000, rounds=3)
    assert plan.to_dict()["coverage_before"] == 0
    assert plan.gain <= plan.bound <= 1.015 * plan.gain


def test_grow_at_80_percent_response(movielens):
    assert movielens.plan("grow", rank=50, budget=1_000, response_rate=0.8, rounds=4).expected_gain >= 200


def test_five_labels_an_item_from_the_busiest_workers(public_data):
    project = Project()
    project.import_(public_data / "crowd-web/web_crowd.txt", user=2, item=1, value=3)
    busiest = project.dump().group_by("user").len().sort(pl.col("len"), "user", descending=True)["user"][:40]
    plan = project.plan("connect", min_per_item=5, min_per_user=0, available=busiest)
    assert (len(plan.tasks), plan.optimal) == (134, True)


def test_grow_on_an_undirected_graph(public_data):
    project = Project()
    project.import_(public_data / "snap-ego-facebook/facebook_combined.txt", graph="undirected")
    plan = project.plan("grow", rank=20, budget=200, rounds=5)
    assert 380 <= plan.gain <= plan.bound <= 412


@pytest.fixture(scope="module")
def tweetings(public_data):
    project = Project()
    project.import_(public_data / "movietweetings-100k/ratings.dat")
    return project


@pytest.mark.parametrize("limit", [{"max_per_user": 1}, {"max_per_item": 2}])
def test_grow_under_a_cap_keeps_its_cluster(tweetings, limit):
    plan = tweetings.plan("grow", rank=20, budget=2_000, rounds=3, prefer="none", **limit)
    assert 0.9 * plan.bound <= plan.gain <= plan.bound


def test_a_cluster_does_not_lean_on_people_whose_cap_leaves_no_spares(tweetings):
    options = {"max_per_user": 3, "response_rate": 0.8, "rounds": 3, "prefer": "none"}
    assert tweetings.plan("grow", rank=20, budget=2_000, **options).to_dict()["gain_p10"] >= 800
