import os
import subprocess
import sys
import threading

import duckdb
import polars as pl
import pytest

from curator import NoPlanError, Project, Stopped, StoreError
from curator.planning.effort import Effort
from tests.planning.conftest import survey_frames


@pytest.fixture
def project(make_survey, tmp_path):
    return make_survey(tmp_path / "survey.duckdb").path


def test_a_plan_is_written_stored_and_replaces_the_unsent(cli, project, core_of):
    cli("plan", "connect", project, "--rank", 4)
    figures = cli("plan", "grow", project, "--rank", 8, "--budget", 30, "--out", "tasks.csv", "--json").json
    tasks = pl.read_csv("tasks.csv")
    assert (figures["tasks"], figures["gain"]) == (len(tasks), len(core_of(8, tasks) - core_of(8)))
    assert tasks["task_id"].str.contains(r"^T2[A-Z]{4}-\d+$").all()
    assert cli("plan", "show", project, "--json").json == figures
    assert tasks["reason"][0] in cli("explain", project, "--task", tasks["task_id"][0]).out
    with duckdb.connect(project) as connection:
        states = connection.execute("SELECT DISTINCT plan_id, state FROM tasks ORDER BY 1").fetchall()
        assert connection.execute("SELECT count(*) FROM promises WHERE plan_id = 2").fetchone() == (
            figures["gain"],
        )
    assert states == [(1, "replaced"), (2, "planned")]


def test_exit_codes(cli, project):
    assert "only 40 comments" in cli("plan", "grow", project, "--rank", 41, "--budget", 5, code=3).err
    assert (
        "--budget"
        in cli(
            "plan",
            "grow",
            project,
            "--rank",
            8,
            "--budget",
            5,
            "--group",
            "region",
            "--group-floor",
            0.9,
            code=3,
        ).err
    )
    cli("plan", "connect", project, "--rank", 3, "--out", project, code=2)
    cli("plan", "connect", project, "--rank", 3, "--out", "missing/tasks.csv", code=2)
    assert Project.open(project).plans().is_empty()


def test_check_judges_an_edited_list_by_line(cli, project, core_of):
    Project.open(project).plan("grow", rank=8, budget=30, max_per_user=4).write_csv("tasks.csv")
    tasks = pl.read_csv("tasks.csv")
    tasks.tail(-1).write_csv("fewer.csv", separator=";")
    verdict = cli("plan", "check", project, "fewer.csv", "--keep", "--json").json
    assert verdict["gain"] == len(core_of(8, tasks.tail(-1)) - core_of(8))
    assert len(Project.open(project).stored_plan().tasks) == len(tasks) - 1
    wrong = pl.DataFrame(
        [tasks.row(0)[1:3], ("v0", "c0"), ("v0", "c999")], schema=["user", "item"], orient="row"
    )
    pl.concat([tasks.select("user", "item"), wrong]).write_csv("wrong.csv")
    faults = {
        fault["limit"]: fault["lines"]
        for fault in cli("plan", "check", project, "wrong.csv", "--json", code=1).json["faults"]
    }
    last = len(tasks) + 1
    assert (faults["repeat"], faults["observed"], faults["unknown"]) == ([last + 1], [last + 2], [last + 3])


def test_the_curve_rises_and_agrees_with_single_plans(cli, project):
    points = cli("plan", "curve", project, "--ranks", "6,8", "--budgets", "10,40", "--json").json["points"]
    assert [(point["rank"], point["budget"]) for point in points] == [
        (k, b) for k in (6, 8) for b in (0, 10, 40)
    ]
    assert points[3]["coverage"] < points[4]["coverage"] < points[5]["coverage"]
    assert points[5]["gain"] == Project.open(project).plan("grow", rank=8, budget=40).gain
    assert "at most" in cli("plan", "curve", project, "--rank", 6).out


def test_explain_gives_a_way_in_that_works(survey, core_of):
    outside = sorted({f"v{voter}" for voter in range(60)} - core_of(8))[0]
    found = survey.explain(user_id=outside, rank=8)
    assert "cannot be validated" in found.summary[0]
    assert outside in core_of(8, found.tasks)
    assert len(found.tasks) <= 8 - found.to_dict()["neighbours_in_core"]
    assert "passes the core condition" in survey.explain(user_id="v0", rank=8).summary[0]
    assert survey.plans().is_empty()


def test_the_same_seed_and_work_give_the_same_plan_in_a_child_too(make_survey, monkeypatch):
    monkeypatch.setattr("curator.planning.pipeline.FEW_TASKS", 0)
    options = {"rank": 9, "budget": 70, "response_rate": 0.9, "rounds": 3, "seed": 7}
    here, child = (
        make_survey().plan("grow", **options, stop=stop).tasks for stop in (None, threading.Event())
    )
    assert here.equals(child)
    assert not here.equals(make_survey().plan("grow", **options | {"seed": 8}).tasks)


def test_stopping_keeps_the_best_and_resume_goes_on(survey):
    stop, seen = threading.Event(), []

    def progress(report):
        seen.append(report.figures)
        if report.figures.get("gain"):
            stop.set()

    stopped = survey.plan("grow", rank=9, budget=70, response_rate=0.8, progress=progress, stop=stop)
    assert stopped.to_dict()["stopped"]
    assert (seen[-1]["tasks"], seen[-1]["gain"]) == (len(stopped.tasks), stopped.gain)
    assert survey.plan_resume(rounds=4).expected_gain >= stopped.expected_gain
    with pytest.raises(Stopped):
        survey.plan("connect", rank=9, stop=stop)


def test_a_plan_is_not_stored_over_data_that_changed(survey):
    def progress(report):
        if report.stage == "Planning":
            survey.exclude("users", ["v3"])

    with pytest.raises(StoreError, match="changed"):
        survey.plan("connect", rank=4, progress=progress)
    assert survey.plans().is_empty()


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_keeps_the_best_plan(project):
    script = """
import os, signal, sys
from curator.cli.app import main
from curator.planning import pipeline
signal.signal(signal.SIGINT, signal.default_int_handler)
sent = []
def report(found):
    if found.gain and not sent:
        sent.append(os.kill(os.getpid(), signal.SIGINT))
pipeline._reporter = lambda *_: report
main(sys.argv[1:])"""
    options = ["--rank", "9", "--budget", "70", "--response-rate", "0.8"]
    done = subprocess.run(
        [sys.executable, "-c", script, "plan", "grow", project, *options], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "stopped early" in done.stdout
    assert Project.open(project).stored_plan().gain > 0


@pytest.fixture
def hurried(monkeypatch):
    """From now on every search is out of time as it begins."""
    return lambda: monkeypatch.setattr(Effort, "seconds_left", 0.0)


@pytest.mark.parametrize(
    ("objective", "options"),
    [
        ("grow", {"budget": 70}),
        ("grow", {"coverage": 0.7}),
        ("grow", {"budget": 70, "response_rate": 0.8}),
        ("connect", {"budget": 150, "max_per_item": 7}),
    ],
)
def test_a_plan_cut_short_says_so_and_is_no_worse_than_the_unsent(survey, hurried, objective, options):
    good = survey.plan(objective, rank=9, rounds=2, **options)
    assert not good.to_dict()["stopped"]
    hurried()
    cut = survey.plan(objective, rank=9, time_limit=30, **options)
    assert cut.tasks.select("user", "item").equals(good.tasks.select("user", "item")) or cut.optimal
    assert cut.gain >= good.gain
    assert cut.optimal or (cut.to_dict()["stopped"] and "cut short" in " ".join(cut.summary))


def test_a_plan_cut_short_names_the_better_one_that_it_cannot_keep(survey, hurried):
    good = survey.plan("grow", rank=9, budget=70, rounds=2)
    hurried()
    cut = survey.plan("grow", rank=9, budget=40, time_limit=30)
    assert len(cut.tasks) <= 40
    assert cut.to_dict()["displaced"] == {"plan_id": 1, "gain": good.gain}


@pytest.mark.parametrize(("objective", "goal"), [("connect", {}), ("grow", {"budget": 2000})])
def test_an_infeasible_quota_names_the_group_that_is_too_small(survey, objective, goal):
    with pytest.raises(NoPlanError, match=r"'hills' is too small.* 15 voters") as refused:
        survey.plan(objective, rank=2, group="region", min_per_group=16, **goal)
    assert "city" not in str(refused.value)


def test_a_quota_holds_for_crossed_groups(survey):
    tasks = survey.plan("connect", rank=1, group="region,fee:values", min_per_group=2).tasks
    votes, voters, _ = survey_frames()
    pairs = pl.concat([votes.select(user="voter", item="comment"), tasks.select("user", "item")])
    heard = pairs.join(voters, left_on="user", right_on="id").group_by("region", "fee", "item").len()
    assert (len(heard), heard["len"].min()) == (4 * 40, 2)
