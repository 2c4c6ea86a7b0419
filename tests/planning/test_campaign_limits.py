"""Limits over several rounds, handing tasks over, and a labelling job's first round."""

import networkx as nx
import numpy as np
import polars as pl
import pytest

from curator import InputError, NoPlanError
from curator.compute.graph.sample import SampleGraph
from curator.planning.effort import Effort
from curator.planning.objectives import check, solve
from curator.planning.problem import Problem, Rules

QUICK = {"rank": 8, "rounds": 2}


@pytest.fixture
def send(survey, tmp_path):
    def send(plan):
        survey.export("csv", tmp_path / f"{plan.plan_id}.csv")
        return plan.tasks

    return send


def test_a_total_per_person_holds_in_later_plans_unasked(survey, send):
    first = send(survey.plan("grow", **QUICK, budget=25, total_per_user=3))
    second = send(survey.plan("grow", **QUICK, budget=200))
    assert len(second) > 10
    assert pl.concat([first, second])["user"].unique_counts().max() == 3
    assert survey.plan("grow", **QUICK, budget=200, total_per_user=9).loads["tasks"].max() > 3


def test_a_total_budget_counts_what_is_answered_or_out(survey, send):
    priced = {**QUICK, "cost_per_user": 0.1}
    first = send(survey.plan("grow", **priced, budget=3, total_budget=5))
    assert len(first) + len(survey.plan("grow", **priced, budget=4).tasks) in (49, 50)
    with pytest.raises(NoPlanError, match=r"has 2(.10)? left") as refusal:
        survey.plan("connect", **priced)
    assert (refusal.value.limit, refusal.value.proven) == ("total-budget", True)
    with pytest.raises(InputError, match="counts money"):
        survey.plan("grow", **QUICK, budget=4)
    survey.expire()
    assert len(survey.plan("grow", **priced, budget=9).tasks) in (49, 50)


def test_tasks_are_handed_to_others(survey, send):
    plan = survey.plan("connect", rank=8, max_per_user=9)
    old, (ann, bob) = send(plan), plan.loads["user"][:2]
    survey.hand_over(ann)
    new = survey.hand_over([bob]).tasks
    theirs = old.filter(pl.col("user").is_in([ann, bob]))
    assert sorted(new["item"]) == sorted(theirs["item"])
    assert not {ann, bob} & set(new["user"])
    assert new.join(old, on=["user", "item"]).is_empty()
    assert survey.status().to_dict()["tasks"]["expired"] == len(theirs)


def test_nothing_expires_if_nobody_can_take_over(make_survey, cli, tmp_path):
    survey = make_survey(tmp_path / "p.duckdb")
    survey.plan(
        "grow",
        **QUICK,
        budget=10,
        available=["v0", "v59"],
        pin=[("v59", "c39")],
        max_per_user=9,
        forbid=[("v0", "c39")],
    )
    survey.export("csv", tmp_path / "tasks.csv")
    assert "Nobody else" in cli("expire", survey.path, "--user", "v59", "--hand-over", code=3).err
    assert survey.status().to_dict()["tasks"]["expired"] == 0


def test_those_who_cannot_be_asked_need_no_price(survey):
    survey.attributes(pl.DataFrame({"id": ["v1", "v2", "v3"], "rate": [2, 3, None]}), "users")
    options = {**QUICK, "budget": 20, "cost_per_user": "rate"}
    assert set(survey.plan("grow", **options, available=["v1", "v2"]).tasks["user"]) <= {"v1", "v2"}
    with pytest.raises(InputError, match=r"1 of the voters .* 'v3'"):
        survey.plan("grow", **options, available=["v1", "v2", "v3"])


def first_round(workers, items, labels, seed):
    graph = SampleGraph.from_pairs([], [], workers, items)
    problem = Problem(graph, graph.thresholds(0, labels), "connect", Rules.free(graph), prefer="affinity")
    plan = check(problem, solve(problem, Effort(seed=seed)))
    assert plan.optimal
    return plan.tasks


@pytest.mark.parametrize(("workers", "items", "labels"), [(40, 40, 2), (60, 32, 3), (12, 300, 2)])
def test_a_first_round_links_every_worker_to_every_other(workers, items, labels):
    for seed in range(5):
        tasks = first_round(workers, items, labels, seed)
        assert nx.is_connected(nx.Graph(zip(tasks.users, workers + tasks.items, strict=True)))
        assert np.ptp(np.bincount(tasks.users)) <= 1


def test_a_first_round_mixes_the_workers_well():
    tasks, asked = first_round(20, 1_000, 3, 0), np.zeros((20, 1_000))
    asked[tasks.users, tasks.items] = 1
    shared = (asked @ asked.T)[np.triu_indices(20, 1)]
    assert shared.mean() / 4 < shared.min() and shared.max() < 2 * shared.mean()
