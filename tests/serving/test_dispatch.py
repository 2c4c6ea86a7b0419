"""Choosing questions on plain arrays, judged by the planner's own check and by NetworkX."""

import math
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from curator.campaign.rehearsal.rounds import Script
from curator.campaign.rehearsal.visits import Visiting
from curator.campaign.serving.dispatch.chooser import Chooser, first_futures
from curator.campaign.serving.dispatch.futures import CORE
from curator.compute.graph.sample import SampleGraph
from curator.planning.check import broken_rules
from curator.planning.problem import Floor, Pairs, Problem, Quota, Response, Rules

KINDS = ("bipartite", "directed", "undirected")


def problem_of(seed, kind="bipartite", size=80, rank=8, budget=120, **goals):
    rng = np.random.default_rng(seed)
    chances = np.outer(rng.random(size), rng.random(size)) * (20 if kind == "undirected" else 40) / size
    graph = SampleGraph.from_pairs(*np.nonzero(rng.random((size, size)) < chances), size, size, kind)
    return Problem(graph, graph.thresholds(rank, rank), "grow", Rules.free(graph), budget, **goals)


def played(problem, visitors=None, stay=None, run=1, together=1):
    return {
        play.strategy: play for play in Visiting(visitors, stay, together)(problem, Script(1, 1, 5, 0), run)
    }


def chooser_of(problem):
    return Chooser(problem, problem.floors, first_futures(problem.core), 0)


def ask(chooser, user, outcome="answered", **options):
    if (item := chooser.choose(user, **options)) is not None:
        chooser.note(user, item, "sent")
        chooser.note(user, item, outcome)
    return item


@pytest.mark.parametrize("stay", [4, math.inf])
@pytest.mark.parametrize("kind", KINDS)
def test_every_limit_holds(kind, stay):
    problem, rng = problem_of(1, kind), np.random.default_rng(1)
    user_caps, item_caps, user_costs, item_costs = rng.integers(0, 5, (4, 80))
    classes, forbidden = rng.integers(0, 2, (2, 80)), Pairs(*rng.integers(0, 80, (2, 500)))
    eligible = np.array([[True, True], [False, True]])
    rules = Rules(
        user_caps, item_caps, rng.random(80) < 0.8, user_costs + 1, item_costs, *classes, eligible, forbidden
    )
    problem = replace(problem, rules=rules, response=Response.uniform(problem.graph, 0.9))
    for play in played(problem, 80, stay).values():
        assert len(play.asked) and broken_rules(problem, play.asked) == [], play.strategy


@pytest.mark.parametrize("kind", KINDS)
def test_the_core_that_it_keeps_is_the_true_one(kind):
    problem, rng = problem_of(2, kind, budget=None), np.random.default_rng(2)
    chooser, graph, states = chooser_of(problem), problem.graph, {}
    for user in rng.integers(0, 80, 300).tolist():
        if (item := ask(chooser, user, "sent")) is not None:
            states[user, item] = "sent"
        pair = list(states)[rng.integers(len(states))]
        states[pair] = rng.choice(["answered", "answered", "declined"])
        chooser.note(*pair, states[pair])
        if user % 8 == 0:
            chooser.replan()
    chooser.replan()
    pairs = [*zip(graph.users, graph.items, strict=True), *(p for p in states if states[p] != "declined")]
    true = nx.k_core(nx.Graph((user, item + graph.item_offset) for user, item in pairs), 8)
    assert set(np.flatnonzero(chooser.futures.chosen[CORE])) == set(true) > set(np.flatnonzero(problem.core))


def test_with_a_thin_turnout_everyone_is_asked_and_it_beats_the_simple_rules():
    problem = problem_of(4, size=300, budget=350)
    problem = replace(problem, response=Response.uniform(problem.graph, 0.8))
    runs = [played(problem, 50, run=run) for run in range(3)]
    assert all(len(run["live"].asked) == len(run["nearest-item"].asked) for run in runs)
    gains = {name: sum(problem.gained(run[name].answered).sum() for run in runs) for name in runs[0]}
    assert gains["hindsight"] >= gains["live"] >= 0.85 * gains["hindsight"]
    assert gains["live"] > gains["nearest-item"] > gains["fixed-plan"]


@pytest.mark.parametrize("stay", [6, math.inf])
def test_must_haves_and_floors_come_before_gain(stay):
    plain = problem_of(5, size=200, budget=200)
    items = np.arange(200, 400)
    poorest = items[np.argsort(plain.graph.degrees[items])]
    floors = Floor(poorest[:3], 3, "must-have"), Floor(poorest[3:23], 6, "group-floor")
    for problem, is_met in ((plain, False), (replace(plain, floors=floors), True)):
        core = problem.core_with(played(problem, 200, stay)["live"].answered)
        assert [core[floor.nodes].sum() >= floor.least for floor in floors] == [is_met] * 2


@pytest.mark.parametrize("stay", [12, math.inf])
def test_the_worst_off_group_is_lifted_and_a_quota_is_kept_for_those_who_can_fill_it(stay):
    plain = problem_of(6, size=100, rank=10, budget=160)
    poor = np.argsort(plain.graph.degrees[:100])[:25]
    groups = tuple(Floor(rows, 0, "worst-first") for rows in (poor, np.setdiff1d(np.arange(100), poor)))
    lifted = [
        problem.core_with(played(problem, 100, stay)["live"].answered)[poor].sum()
        for problem in (plain, replace(plain, worst_first=groups))
    ]
    assert lifted[1] > lifted[0]
    quota = Quota(np.isin(np.arange(100), poor).astype(np.int64), ("rest", "poor"), 1)
    assert quota.lacks(plain.graph).sum() > 50
    assert not quota.lacks(plain.graph, played(replace(plain, quota=quota), 100, stay)["live"].answered).any()


def test_budget_that_is_kept_for_others_is_given_out_when_they_do_not_come():
    problem = problem_of(7, budget=5)
    absent, present = np.argsort(problem.graph.degrees[:80])[[0, -1]].tolist()
    chooser = chooser_of(replace(problem, floors=(Floor(np.array([absent]), 1, "must-have"),)))
    assert ask(chooser, present) is None
    assert ask(chooser, present, patience=0) is not None


def test_a_job_with_no_room_to_spare_is_finished():
    graph = SampleGraph.from_pairs([], [], 6, 20)
    rules = Rules.free(graph)
    rules.user_caps[:] = 10
    chooser = chooser_of(Problem(graph, graph.thresholds(0, 3), "grow", rules))
    lapsed = ask(chooser, 0, "sent")
    items = [ask(chooser, user) for user in range(6) for _ in range(10 - (user == 0))]
    assert np.bincount([lapsed, *items]).tolist() == [3] * 20 and not chooser.is_done
    chooser.note(0, lapsed, "answered")
    assert chooser.is_done


def test_cut_off_early_it_has_gained_about_as_much_as_the_nearest_item_rule():
    """The budget is far more than the visitors use, so it must not begin all that the budget would finish."""
    problem = problem_of(4, size=300, budget=3_000)
    runs = [played(problem, 25, run=run) for run in range(4)]
    live, nearest = (
        sum(problem.gained(run[name].answered).sum() for run in runs) for name in ("live", "nearest-item")
    )
    assert live >= 0.9 * nearest > 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("visitors", "stay"), [(60, 6), (60, math.inf), (300, math.inf)])
def test_people_who_come_together_gain_as_much_as_by_the_nearest_item_rule(kind, visitors, stay):
    """Half way too, since nothing shows whether they will stay to the end."""
    problem = problem_of(3, kind, size=300, rank=6, budget=300)
    assert problem.core.any()
    runs = [played(problem, visitors, stay, run, together=visitors) for run in range(2)]
    for tasks in (150, 300):
        live, nearest = (
            sum(problem.gained(each[:tasks]).sum() for each in (run[name].answered for run in runs))
            for name in ("live", "nearest-item")
        )
        assert live >= 0.9 * nearest > 0
