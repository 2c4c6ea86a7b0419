import inspect
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from curator import InputError, NoPlanError, Project
from curator.options import declared, flag
from curator.planning.options import CoreOptions
from curator.planning.request import gathered
from tests.planning.conftest import survey_frames

GROW = {"rank": 8, "budget": 60, "rounds": 3}


def with_attributes(plan):
    _, voters, comments = survey_frames()
    return plan.tasks.join(voters, left_on="user", right_on="id").join(
        comments, left_on="item", right_on="id", suffix="_item"
    )


@pytest.mark.parametrize("objective", ["connect", "grow", "identify"])
def test_every_objective_obeys_every_limit(survey, core_of, objective):
    available, forbid = (
        [f"v{voter}" for voter in range(1, 60)],
        [("v59", f"c{comment}") for comment in range(20)],
    )
    limits = {
        "max_per_user": 8,
        "max_per_item": 9,
        "available": available,
        "forbid": forbid,
        "match": ["language"],
    }
    plan = survey.plan(objective, rank=5, budget=40 if objective == "grow" else None, rounds=3, **limits)
    tasks = with_attributes(plan)
    assert plan.gain == len(core_of(5, tasks) - core_of(5)) > 0
    assert tasks["user"].unique_counts().max() <= 8
    assert tasks["item"].unique_counts().max() <= 9
    assert set(tasks["user"]) <= set(available)
    assert not set(tasks.select("user", "item").rows()) & set(forbid)
    assert all(
        wanted in spoken.lower() for spoken, wanted in tasks.select("language", "language_item").rows()
    )


def test_caps_and_expertise_come_from_attributes(survey):
    tasks = with_attributes(survey.plan("grow", **GROW, max_per_user="hours", match="skill>=level"))
    assert len(tasks) > 40
    assert (tasks["skill"] >= tasks["level"]).all()
    assert tasks.group_by("user", "hours").len().select(pl.col("len") <= pl.col("hours")).to_series().all()


def test_a_budget_in_money_is_spent_to_the_cent(survey):
    plan = survey.plan("grow", rank=8, budget=7.05, cost_per_user="fee", cost_per_item=0.05, rounds=3)
    cents = sum({"0,10": 15, "0,25": 30}[fee] for fee in with_attributes(plan)["fee"])
    assert 600 < cents <= 705
    assert plan.to_dict()["cost"] == cents / 100


def test_coverage_takes_the_fewest_tasks(survey, core_of):
    plan = survey.plan("grow", rank=8, coverage=0.7)
    assert plan.optimal
    assert len(core_of(8, plan.tasks)) >= 70
    assert len(core_of(8)) + survey.plan("grow", rank=8, budget=len(plan.tasks) - 1).bound < 70


def test_a_budget_buys_the_highest_connectivity(survey):
    needed = len(survey.plan("connect", rank=6).tasks)
    assert [
        survey.plan("connect", budget=budget).to_dict()["connectivity"] for budget in (needed - 1, needed)
    ] == [5, 6]


@pytest.mark.parametrize("wish", [{"weights": "worth"}, {"must_have_items": ["c39"]}])
def test_what_matters_more_comes_in(survey, core_of, wish):
    options = {**GROW, "budget": 9}  # with c39 the best gain is 15, and without it 16
    assert "c39" not in core_of(8, survey.plan("grow", **options).tasks)
    assert "c39" in core_of(8, survey.plan("grow", **options, **wish).tasks)


def test_marks_are_honoured(survey, core_of):
    asked = survey.plan("grow", **GROW).loads["user"][0]
    survey.mark(side="users", ids=[asked], mark="unavailable")
    survey.mark(side="items", ids=["c39"], mark="must-have")
    plan = survey.plan("grow", **GROW)
    assert asked not in plan.tasks["user"]
    assert "c39" in core_of(8, plan.tasks)


@pytest.mark.parametrize("fairness", [{"group_floor": 0.8}, {"worst_first": True}])
def test_fairness_lifts_the_minority_and_shows_its_cost(survey, core_of, fairness):
    free, fair = (survey.plan("grow", **GROW, group="region", **more) for more in ({}, fairness))
    hills = {f"v{voter}" for voter in range(45, 60)}
    row = fair.to_dict()["groups"]["hills"]
    assert (
        row["in_core_after"]
        == len(hills & core_of(8, fair.tasks))
        >= 12
        > len(hills & core_of(8, free.tasks))
    )
    assert row["tasks"] == fair.tasks["user"].is_in(hills).sum()
    assert fair.to_dict()["unconstrained"]["gain"] == free.gain >= fair.gain


@pytest.mark.parametrize("goal", [("connect", {}), ("grow", {"budget": 90})])
def test_a_minority_is_heard_on_every_item(survey, goal):
    plan = survey.plan(goal[0], rank=6, group="region", min_per_group=2, rounds=3, **goal[1])
    pairs = survey_frames()[0].select("voter", "comment").rows() + plan.tasks.select("user", "item").rows()
    for comment in range(40):
        assert sum(item == f"c{comment}" and int(user[1:]) >= 45 for user, item in pairs) >= 2


def test_tasks_can_be_struck_and_pinned(survey):
    first = survey.plan("grow", **GROW).tasks
    second = survey.plan(
        "grow", **GROW, strike=first["task_id"][0], pin_task=[first["task_id"][1].lower()]
    ).tasks
    pairs = dict(zip(second.select("user", "item").rows(), second["reason"], strict=True))
    assert first.row(0)[1:3] not in pairs
    assert pairs[first.row(1)[1:3]].startswith("pinned")


def test_affinity_keeps_people_to_their_own_kind_of_item():
    seen = [
        (f"{kind}{user}", f"{kind}-{item}")
        for kind in "ab"
        for user in range(30)
        for item in range(20)
        if (user * 7 + item * 3) % 10 < (7 if item < 12 else 1)
    ]
    project = Project()
    project.import_(pl.DataFrame(seen, schema=["user", "item"], orient="row"))
    liked, blind = (project.plan("connect", rank=6, prefer=prefer).tasks for prefer in ("affinity", "none"))
    assert len(liked) == len(blind)
    own_kind = pl.col("user").str.head(1) == pl.col("item").str.head(1)
    assert liked.select(own_kind.mean()).item() > 0.9 > 0.7 > blind.select(own_kind.mean()).item()


def test_unmoderated_comments_are_not_asked_about(survey, core_of):
    survey.attributes(
        pl.DataFrame({"id": [f"c{n}" for n in range(40)], "moderated": [1] * 36 + [0, -1, -1, None]}), "items"
    )
    barred = {"c36", "c37", "c38", "c39"}
    plan = survey.plan("connect", rank=8)
    assert not barred & set(plan.tasks["item"])
    assert len(core_of(8, plan.tasks) | barred) == 100
    assert barred & set(survey.plan("connect", rank=8, include_unmoderated=True).tasks["item"]) == {"c36"}


def test_no_plan_names_the_limit_and_the_least_that_works(survey):
    with pytest.raises(NoPlanError) as refusal:
        survey.plan("connect", rank=8, max_per_user=2)
    lightest = survey.plan("connect", rank=8).loads["tasks"].max()
    assert (refusal.value.limit, refusal.value.proven) == ("max-per-user", True)
    assert f"--max-per-user {lightest};" in refusal.value.hint
    assert refusal.value.blocked


def test_recruits_are_counted_planned_and_join_only_when_sent(survey, tmp_path):
    options = {"min_per_item": 12, "available": ["v0"], "max_per_user": 10}
    with pytest.raises(NoPlanError, match=r"--recruits \d+") as refusal:
        survey.plan("connect", **options)
    plan = survey.plan("connect", **options, recruits=50)
    recruits = plan.to_dict()["recruits"]
    assert f"--recruits {recruits})" in refusal.value.hint
    assert set(plan.tasks["user"]) - {"v0"} == {f"recruit-{n + 1}" for n in range(recruits)}
    assert survey.plan_check(plan.tasks).ok
    assert survey.audit(1).users.total == 60
    survey.export("csv", tmp_path / "tasks.csv")
    assert survey.audit(1).users.total == 60 + recruits


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_limits_come_from_a_file_and_keywords_win(survey, tmp_path, encoding):
    (tmp_path / "people.txt").write_text("\n".join(f"v{voter}" for voter in range(30)))
    text = 'rank = 8\r\ncoverage = 0.9\r\n[limits]\r\nMax-Per-User = 9\r\navailable = "people.txt"\r\n'
    (tmp_path / "limits.toml").write_bytes(text.encode(encoding))
    plan = survey.plan("grow", limits=tmp_path / "limits.toml", max_per_user=2, budget=30, rounds=2)
    assert plan.loads["tasks"].max() <= 2
    assert plan.options["available"] == [f"v{voter}" for voter in range(30)]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"budget": -1}, "--budget"),
        ({"budget": float("nan")}, "--budget"),
        ({"budget": 2.5}, "whole number"),
        ({"budget": None}, "needs a goal"),
        ({"coverage": 0.5}, "Both"),
        ({"response_rate": 80}, "0.8"),
        ({"response_rate": "80%"}, "0.8"),
        ({"max_per_user": "region"}, "'city'"),
        ({"max_per_usr": 3}, "max_per_user"),
        ({"available": ["nobody"]}, "nobody"),
        ({"must_have_users": ["v0", "v007"]}, "v007"),
        ({"group_floor": 0.5}, "--group"),
        ({"weights": "disagreement"}, "curator worlds"),
        ({"pin": [("v59", "c39")], "max_per_user": 0}, "max-per-user"),
        ({"forbid": ["v1"]}, "pairs"),
        ({"strike": "T9"}, "T9"),
    ],
)
def test_bad_options_are_named_and_store_nothing(survey, options, named):
    with pytest.raises(InputError, match=named):
        survey.plan("grow", **GROW | options)
    assert survey.plans().is_empty()


def test_a_pilots_budget_is_spent_well_where_a_large_cluster_is_out_of_reach():
    rng, project = np.random.default_rng(0), Project()
    weights = {"user": 1 + rng.pareto(1.5, 20_000), "item": 1 + rng.pareto(1.5, 4_000)}
    drawn = {side: rng.choice(len(own), 200_000, p=own / own.sum()) for side, own in weights.items()}
    project.import_(pl.DataFrame(drawn))
    assert project.plan("grow", rank=10, budget=5, rounds=1).gain >= 40


def test_numbers_in_quotes_mean_the_same_in_a_limits_file(survey, tmp_path):
    (tmp_path / "limits.toml").write_text('rank = "5"\nmax-per-user = "8"')
    assert survey.plan("connect", limits=tmp_path / "limits.toml").options == {"rank": 5, "max_per_user": 8}


def test_each_option_reaches_the_flags_the_keywords_and_a_limits_file(cli, tmp_path):
    shown, keywords = cli("plan", "grow", "--help").out, inspect.signature(Project.plan).parameters
    for name in declared(CoreOptions):
        assert name in keywords and flag(name)[:14] in shown
    (tmp_path / "limits.toml").write_text("total-per-user = 3\nworst_first = true\nmatch = 'a'")
    assert gathered(tmp_path / "limits.toml", {}) == {
        "total_per_user": 3,
        "worst_first": True,
        "match": ("a",),
    }


@pytest.mark.slow
def test_a_type_checker_sees_the_keywords(tmp_path):
    calls = ["rank=3, max_per_user='hours', match='x'", "rnak=3", "rank='three'"]
    lines = [
        "from curator import Plan, Project",
        *(f"_{n}: Plan = Project().plan('grow', {call})" for n, call in enumerate(calls)),
    ]
    (tmp_path / "use.py").write_text("\n".join(lines))
    report = subprocess.run(
        [sys.executable, "-m", "mypy", tmp_path / "use.py"], capture_output=True, text=True
    ).stdout
    assert re.findall(r"use.py:(\d): error", report) == ["3", "4"]
