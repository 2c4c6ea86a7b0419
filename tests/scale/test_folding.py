"""With the core folded away, a plan has the whole's gain and bound, and passes the check on the whole."""

import polars as pl
import pytest

from curator import Project
from curator.planning.pipeline import folded, prepare
from curator.planning.request import Request
from tests.scale.sources import ratings

FIGURES = ("tasks", "gain", "bound", "optimal", "coverage_before", "coverage_after", "recruits")
REQUESTS = {
    "grow": ("grow", {"budget": 12}),
    "coverage": ("grow", {"coverage": 0.9, "max_per_user": 2}),
    "groups": ("grow", {"group": "team", "group_floor": 0.8}),
    "connect": ("connect", {}),
    "quota": ("connect", {"group": "team", "min_per_group": 1}),
    "level": ("connect", {"budget": 30}),
}


def projects(options, kind="bipartite"):
    rows = ratings().with_columns(team=pl.col("user").str.strip_chars().str.len_chars() % 2)
    made = Project(), Project(**options)
    for project in made:
        project.import_(rows, graph=kind)
    return made


@pytest.mark.parametrize(
    ("name", "kind"),
    [*((name, "bipartite") for name in REQUESTS), ("connect", "directed"), ("connect", "undirected")],
)
def test_a_folded_plan_is_as_good_and_as_proven(name, kind, cramped):
    (objective, options), (whole, streamed) = REQUESTS[name], projects(cramped, kind)
    plans = [project.plan(objective, rank=4, rounds=3, **options) for project in (whole, streamed)]
    expected, found = (plan.to_dict() for plan in plans)
    assert found["tasks"] and [found[key] for key in FIGURES] == [expected[key] for key in FIGURES]
    assert [group["observations"] for group in found["groups"].values()] == [
        group["observations"] for group in expected["groups"].values()
    ]
    checked = whole.plan_check(plans[1].tasks)
    assert checked.ok and checked.to_dict()["connectivity"] == found["connectivity"]


def test_only_the_outside_comes_into_memory(cramped):
    snapshot = projects(cramped)[1]._snapshot()
    problem = folded(prepare(snapshot, Request.of("connect", rank=4))).problem
    first_of_each_side = snapshot.graph.degrees[[0, snapshot.graph.item_offset]].sum()
    assert problem.graph.num_observations <= 3 * (~problem.core).sum() + first_of_each_side
    assert "whole" not in vars(snapshot.graph)


def test_a_listed_pair_inside_the_core_is_still_known_to_be_observed(cramped):
    whole, streamed = projects(cramped)
    inside = whole.dump(rank=4).select("user", "item").tail(20)
    found = [project.plan_check(inside, rank=4).to_dict() for project in (whole, streamed)]
    assert found[0] == found[1] and "observed" in str(found[1])


def test_recruits_need_the_rank_though_every_user_is_folded_away(cramped):
    pairs = [(f"u{user}", f"i{item}") for user in range(4) for item in range(3)] + [("u0", "rare")]
    project = Project(**cramped)
    project.import_(pl.DataFrame(pairs, ["user", "item"], orient="row"))
    plan = project.plan("connect", rank=3, available=[], recruits=5).to_dict()
    assert (plan["recruits"], plan["tasks"]) == (2, 6)
