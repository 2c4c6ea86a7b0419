"""Sizes, time and the solver's process. How long things take is in benchmarks/planning.py."""

import os
import signal
import subprocess
import threading
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from curator import InputError, NoPlanError, Project
from curator.compute.graph.sample import SampleGraph
from curator.planning.effort import Effort
from curator.planning.objectives import solve
from curator.planning.problem import Problem, Rules


@pytest.fixture(scope="module")
def pairs():
    project = Project()
    project.import_(pl.DataFrame({"user": np.arange(20_000), "item": np.arange(20_000)}))
    return project


@pytest.mark.parametrize(
    ("objective", "options"),
    [
        ("connect", {"budget": 1e9}),
        ("connect", {"rank": 9_000}),
        ("grow", {"rank": 9_000, "budget": 1e9}),
        ("grow", {"rank": 9_000, "coverage": 0.5}),
        ("identify", {"rank": 9_000}),
    ],
)
def test_a_plan_too_large_to_hold_is_refused(pairs, objective, options):
    with pytest.raises(InputError, match="at most 50,000,000"):
        pairs.plan(objective, **options)


def test_a_vast_budget_is_fine_where_caps_keep_the_plan_small(pairs):
    figures = pairs.plan("connect", budget=1e9, max_per_user=1, prefer="none").to_dict()
    assert (figures["tasks"], figures["connectivity_bound"], figures["optimal"]) == (20_000, 2, True)


def test_disjoint_pairs_grow(pairs):
    assert pairs.plan("grow", rank=3, budget=400, rounds=1).gain == 400


@pytest.mark.parametrize(("per_user", "gain"), [(3, 200), (0, 100)])
def test_an_empty_graph_grows(per_user, gain):
    graph = SampleGraph.from_pairs([], [], 6_000, 9_000)
    problem = Problem(graph, graph.thresholds(per_user, 3), "grow", Rules.free(graph), 300)
    assert problem.gained(solve(problem, Effort(rounds=1)).solution.tasks).sum() >= 0.99 * gain


def test_a_refusal_with_no_time_left_keeps_its_proof(survey):
    with pytest.raises(NoPlanError) as refusal:
        survey.plan("connect", rank=8, max_per_user=2, time_limit=1e-6)
    assert refusal.value.proven


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_the_best_plan_outlives_its_solver(survey, monkeypatch):
    monkeypatch.setattr("curator.planning.pipeline.FEW_TASKS", 0)
    children, gains, start = [], [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: children.append(start(*a, **k)) or children[-1])

    def progress(report):
        gains.append(report.figures.get("gain"))
        if gains[-1]:
            children[0].send_signal(signal.SIGKILL)

    plan = survey.plan(
        "grow", rank=9, budget=70, response_rate=0.8, progress=progress, stop=threading.Event()
    )
    assert plan.gain == gains[-1] > 0
    assert plan.to_dict()["stopped"] and "process died" in plan.summary[0]


@pytest.mark.usefixtures("no_child_process")
def test_the_text_leads_with_how_many_will_answer(make_survey, cli, tmp_path):
    command = "plan", "connect", make_survey(tmp_path / "p.duckdb").path, "--rank", 6
    assert cli(*command).out.startswith("Warning: How many will answer?")
    assert "How many" not in cli(*command, "--response-rate", 1).out


def test_a_cluster_is_found_when_few_of_its_people_can_be_asked():
    size, popularity = 3_000, np.arange(10, 3_010) ** -0.8
    ends = np.random.default_rng(0).choice(size, (2, 25_000), p=popularity / popularity.sum())
    graph = SampleGraph.from_pairs(*ends, size, size)
    rules = replace(Rules.free(graph), available=np.arange(size) % 3 == 0)
    problem = Problem(graph, graph.thresholds(14, 14), "grow", rules, 400)
    solution, bound = solve(problem, Effort(rounds=2))
    assert 0.9 * bound.worth <= problem.gained(solution.tasks).sum() <= bound.worth
