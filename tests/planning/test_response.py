import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from curator import Project
from curator.planning.problem import Response
from curator.planning.response import REPORT, Trial
from tests.planning import small
from tests.planning.brute_force import EveryList


@pytest.mark.parametrize("kind", ["bipartite", "directed", "undirected"])
def test_draws_agree_with_the_exact_expectation(kind):
    for case in range(6):
        rng = np.random.default_rng(case)
        problem = small.random_problem(rng, "grow", kind)
        graph, lists = problem.graph, EveryList(replace(problem, budget=4))
        tasks = list(itertools.compress(lists.open, lists.picks[lists.worths.argmax()]))
        response = Response(rng.uniform(0.6, 1, graph.num_users), rng.uniform(0.8, 1, graph.num_items), 0.2)
        people, expected = sorted({user for user, _ in tasks}), 0.0
        for flips in itertools.product([False, True], repeat=len(people) + len(tasks)):
            chances = np.r_[[0.8] * len(people), response.rates(small.as_pairs(tasks))]
            answered = [
                task
                for task, flip in zip(tasks, flips[len(people) :], strict=True)
                if flip and flips[people.index(task[0])]
            ]
            expected += np.where(flips, chances, 1 - chances).prod() * lists.worths[lists.row_of(answered)]
        gains = Trial(problem, small.as_pairs(tasks)).run(response, 20_000, case, REPORT).gains
        assert gains.mean() == pytest.approx(expected, abs=0.1)


def mean_core(core_of, rank, plan, rate):
    rng = np.random.default_rng(0)
    return np.mean(
        [len(core_of(rank, plan.tasks.filter(rng.random(len(plan.tasks)) < rate))) for _ in range(150)]
    )


def test_a_hedged_plan_beats_a_minimal_one_and_keeps_its_promise(survey, core_of):
    minimal, hedged = (
        survey.plan("grow", rank=8, budget=80, rounds=6, response_rate=rate) for rate in (None, 0.7)
    )
    gains = [mean_core(core_of, 8, plan, 0.7) - len(core_of(8)) for plan in (minimal, hedged)]
    assert gains[1] > 1.3 * gains[0]
    assert hedged.expected_gain == pytest.approx(gains[1], rel=0.05)
    assert hedged.bound >= minimal.gain >= hedged.gain
    figures = hedged.to_dict()
    assert not hedged.optimal
    assert figures["gain_p10"] <= hedged.gain
    assert figures["asking_again"]["expected_cost"] < figures["over_asking"]["expected_cost"]
    assert [row["assumed_response"] for row in minimal.to_dict()["scenarios"]] == [0.1, 0.5, 0.8]


def test_connect_expects_its_assurance(survey, core_of):
    plan = survey.plan("connect", rank=6, response_rate=0.7, assurance=0.9)
    assert mean_core(core_of, 6, plan, 0.7) - len(core_of(6)) > 0.88 * plan.gain
    assert plan.bound == len(survey.plan("connect", rank=6).tasks) < len(plan.tasks)


def test_a_coverage_is_met_on_average(survey, core_of):
    plan = survey.plan("grow", rank=8, coverage=0.65, response_rate=0.8, rounds=4)
    assert 64.5 < mean_core(core_of, 8, plan, 0.8) < 68


def test_reliable_people_are_asked_first(survey):
    tasks = survey.plan("connect", min_per_item=12, response_rate="reliability").tasks
    assert (tasks["user"].str.slice(1).cast(int) % 2 == 0).mean() > 0.9


def hand_out(survey, tmp_path, answer):
    """Export the latest plan and collect `answer(place)` for each task."""
    survey.export("csv", tmp_path / "round.csv")
    sheet = pl.read_csv(tmp_path / "round.csv")
    sheet = sheet.with_columns(
        value=pl.Series([answer(place) for place in range(len(sheet))], dtype=pl.String)
    )
    sheet.write_csv(tmp_path / "back.csv")
    survey.collect(tmp_path / "back.csv")
    return sheet


def test_outstanding_tasks_are_counted_and_not_asked_twice(survey, tmp_path):
    first = survey.plan("connect", rank=6)
    survey.export("csv", tmp_path / "tasks.csv")
    assert survey.plan("connect", rank=6).tasks.is_empty()
    more = survey.plan("connect", rank=6, response_rate=0.8)
    assert more.tasks.join(first.tasks, on=["user", "item"]).is_empty()
    assert 0 < len(more.tasks) < len(first.tasks) * 1.2
    assert more.expected_gain > 0.9 * first.gain


def test_the_next_round_uses_the_response_seen_and_mends_the_last(survey, core_of, tmp_path):
    first = survey.plan("grow", rank=8, budget=80, rounds=3)
    sheet = hand_out(survey, tmp_path, lambda place: ["skip", None, *"11111111"][place % 10])
    second = survey.plan("grow", rank=8, budget=45, rounds=6)
    assert second.to_dict()["response"]["source"] == "seen"
    assert second.to_dict()["response"]["rate"] == pytest.approx(0.8, abs=0.05)
    assert second.tasks.join(sheet, on=["user", "item"]).is_empty()
    both = pl.concat([frame.select("user", "item") for frame in (sheet.filter(value="1"), second.tasks)])
    promised = core_of(8, first.tasks) - core_of(8)
    assert len(promised & core_of(8, both)) > 0.75 * len(promised)


def test_an_early_round_does_not_give_up_a_cluster_to_keep_a_margin():
    """Twelve users and items in a ring, each one short: twelve answers bring in all 24, and five none."""
    ring = [(user, (user + step) % 12) for user in range(12) for step in range(3)]
    project = Project()
    project.import_(pl.DataFrame(ring, schema=["user", "item"], orient="row"))
    plan = project.plan("grow", rank=4, budget=12, later_budget=4, response_rate=0.8, rounds=2)
    assert (len(plan.tasks), plan.gain) == (12, 24)


def loners(count=300):
    """A core of four, and people who each lack one answer."""
    pairs = [(f"u{user}", f"i{item}") for user in range(4) for item in range(4)]
    pairs += [(f"loner{user}", f"i{user % 4}") for user in range(count)]
    project = Project()
    project.import_(pl.DataFrame(pairs, schema=["user", "item"], orient="row").with_columns(value=1))
    return project


@pytest.mark.parametrize("options", [{}, {"dropout": 0.1}])
def test_silence_counts_in_the_forecast_when_each_has_one_task(tmp_path, options):
    project = loners()
    project.plan("grow", rank=2, budget=100, rounds=1)
    sheet = hand_out(project, tmp_path, lambda place: "1" if place % 10 < 7 else None)
    assert sheet["user"].is_unique().all()
    plan = project.plan("grow", rank=2, budget=100, rounds=1, **options)
    figures = plan.to_dict()
    assert figures["response"]["rate"] * (1 - figures["response"]["dropout"]) == pytest.approx(0.7, abs=1e-3)
    assert figures["outstanding"] == 0
    assert plan.expected_gain == pytest.approx(70, abs=1.5)


def test_a_round_with_no_reply_yet_leaves_the_forecast_alone(tmp_path):
    project = loners()
    project.plan("grow", rank=2, budget=100, rounds=1)
    hand_out(project, tmp_path, lambda place: "1" if place < 50 else None)  # alike on every item
    second = project.plan("grow", rank=2, budget=40, rounds=1)
    project.export("csv", tmp_path / "second.csv")
    figures = project.plan("grow", rank=2, budget=40, rounds=1).to_dict()
    assert (figures["response"]["rate"], figures["outstanding"]) == (0.5, len(second.tasks))
