import itertools

import networkx as nx
import numpy as np
import polars as pl
import pytest

from curator import NoPlanError, Project

QUICK = {"rank": 8, "rounds": 1}


@pytest.fixture
def ask(tmp_path):
    """Send the latest plan, and collect an answer to each task that `answers(tasks)` picks."""
    numbers = itertools.count()

    def round_of(project, answers):
        path = tmp_path / f"{next(numbers)}.csv"
        project.export("csv", path)
        sheet = pl.read_csv(path, infer_schema=False)
        answered = sheet.filter(answers(sheet)).with_columns(value=pl.lit("1"))
        answered.write_csv(path)
        if len(answered):
            project.collect(path)
        return sheet, answered

    return round_of


def at(rate, seed=0):
    rng = np.random.default_rng(seed)
    return lambda sheet: rng.random(len(sheet)) < rate


def tiny(seed):
    seen = np.random.default_rng(seed).random((5, 5)) < 0.4
    seen[np.arange(5), np.arange(5)] = True
    pairs = [(f"u{user}", f"i{item}") for user, item in zip(*np.nonzero(seen), strict=True)]
    project = Project()
    project.import_(pl.DataFrame(pairs, schema=["user", "item"], orient="row").with_columns(value=1))
    return project, pairs


def core(pairs):
    return set(nx.k_core(nx.Graph(pairs), 3))


def lists(pairs, size):
    every = itertools.product((f"u{user}" for user in range(5)), (f"i{item}" for item in range(5)))
    return map(list, itertools.combinations([pair for pair in every if pair not in pairs], size))


@pytest.mark.parametrize("seed", range(3))
def test_the_distance_is_the_fewest_answers_and_the_next_plan_covers_it(ask, seed):
    project, pairs = tiny(seed)
    plan = project.plan("grow", rank=3, budget=4)
    promised = core(pairs + plan.tasks.select("user", "item").rows())
    pairs += ask(project, lambda sheet: np.arange(len(sheet)) % 2 == 0)[1].select("user", "item").rows()
    fewest = next(
        size for size in range(5) if any(promised <= core(pairs + more) for more in lists(pairs, size))
    )
    assert project.status().to_dict()["answers_needed"] == fewest > 0
    project.expire()
    more = project.plan_next().tasks.select("user", "item").rows()
    assert len(more) == fewest and promised <= core(pairs + more)


@pytest.mark.parametrize("seed", range(3))
def test_few_people_gain_what_brute_force_does(seed):
    project, pairs = tiny(seed)
    plan = project.plan("grow", rank=3, budget=3, max_people=2)
    lawful = (more for more in lists(pairs, 3) if len({user for user, _ in more}) <= 2)
    assert plan.gain == plan.bound == max(len(core(pairs + more)) for more in lawful) - len(core(pairs))
    assert plan.optimal and plan.tasks["user"].n_unique() <= 2


@pytest.mark.parametrize(("objective", "goal"), [("grow", {"budget": 80}), ("connect", {})])
def test_rounds_finish_what_was_promised_within_the_limits(survey, core_of, ask, objective, goal):
    promised = core_of(8, survey.plan(objective, **QUICK, **goal, max_per_user=9).tasks)
    answers, sent, needed = at(0.7), [], []
    for _ in range(7):
        sent.append(ask(survey, answers))
        needed.append(survey.status().answers_needed)
        if (plan := survey.plan_next()).tasks.is_empty():
            break
        assert plan.objective == objective and plan.heaviest_load <= 9
    asked, answered = (pl.concat(frames) for frames in zip(*sent, strict=True))
    assert promised <= core_of(8, answered)
    assert needed == sorted(needed, reverse=True) and needed[-1] == 0
    assert asked.select("user", "item").is_unique().all()
    assert "All that was promised" in plan.summary[0]


def test_the_next_round_waits_for_a_first_reply_and_stores_nothing(make_survey, ask, cli, tmp_path):
    survey = make_survey(tmp_path / "p.duckdb")
    first = survey.plan("grow", **QUICK, budget=30)
    assert survey.plan_next().plan_id == first.plan_id
    ask(survey, at(0))
    figures = cli("plan", "next", survey.path, "--json", "--out", "none.csv").json
    assert (figures["tasks"], figures["outstanding"], len(survey.plans())) == (0, len(first.tasks), 1)
    assert pl.read_csv("none.csv").is_empty()


@pytest.mark.parametrize("rate", [0.5, 1])
def test_a_staged_campaign_keeps_its_totals_and_nears_hindsight(make_survey, core_of, ask, rate):
    survey, answers, sent = make_survey(), at(rate), []
    plan = survey.plan("grow", **QUICK, total_budget=80, max_people=40)
    while len(plan.tasks):
        sent.append(ask(survey, answers))
        survey.expire()
        plan = survey.plan_next()
    asked, answered = (pl.concat(frames) for frames in zip(*sent, strict=True))
    assert len(sent) <= 6 and 64 < len(asked) <= 80 and asked["user"].n_unique() <= 40
    hindsight = make_survey().plan("grow", **QUICK, budget=len(answered), max_people=40).gain
    assert len(core_of(8, answered) - core_of(8)) >= 0.75 * hindsight
    assert 0.7 * hindsight <= survey.status().distance.realised <= len(core_of(8, answered) - core_of(8))


def test_too_few_people_are_refused_with_the_number_that_would_do(survey):
    with pytest.raises(NoPlanError, match="--max-people") as refused:
        survey.plan("connect", rank=4, max_people=2)
    assert refused.value.proven
    enough = int(refused.value.hint.partition("--max-people ")[2].split(";")[0].rstrip("."))
    assert survey.plan("connect", rank=4, max_people=enough).people <= enough


def test_the_curve_rises_with_the_people(survey):
    points = survey.plan_curve([8], [60], people=[3, 10, 30], rounds=1).points
    assert points["max_people"].to_list() == [3, 10, 30]
    assert points["gain"][0] < points["gain"][1] < points["gain"][2] <= points["bound"][2]


def test_status_says_why_coverage_fell(survey, ask):
    survey.plan("grow", **QUICK, budget=30)
    ask(survey, at(0.5))
    survey.import_(pl.DataFrame({"voter": ["new1", "new2"], "comment": "c0", "vote": 1}))
    assert any(line.startswith("2 have joined") for line in survey.status().summary)


def test_a_test_is_topped_up_to_the_answers_it_was_sized_for(survey, ask):
    survey.plan("grow", **QUICK, budget=30)
    survey.plan("test", budget=100)
    assert survey.status().answers_needed is None  # The plan that it replaced was never sent.
    ask(survey, lambda sheet: np.arange(len(sheet)) % 2 == 0)
    second = survey.plan_next()
    assert (second.objective, second.details.round, len(second.tasks)) == ("test", 2, 100)
    ask(survey, at(1))
    assert survey.plan_next().tasks.is_empty()


def test_a_staged_total_binds_no_later_test_and_a_spent_one_is_named(survey, ask):
    survey.plan("grow", **QUICK, total_budget=30)
    asked = len(ask(survey, at(1))[0])
    with pytest.raises(NoPlanError, match="total budget is spent"):
        survey.plan("test", budget=50, total_budget=asked)
    assert survey.plan("test", budget=50).size == 50


def test_a_keen_round_before_a_staged_campaign_does_not_spare_it_its_pilot(survey, ask):
    survey.plan("grow", **QUICK, budget=30)
    ask(survey, at(1))
    assert len(survey.plan("grow", **QUICK, total_budget=130).tasks) <= 25
