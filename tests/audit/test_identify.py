import os
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from curator.compute.graph.sample import SampleGraph
from curator.planning.effort import Effort
from curator.planning.objectives import check, solve
from curator.planning.objectives.identify import small
from curator.planning.problem import Blocked, Pairs, Problem, Response, Rules, Tastes

KINDS = ["bipartite", "directed", "undirected"]
LIMITS = ["user_caps", "item_caps", "available", "forbidden", "eligible", "costs", "budget"]
SEEDS = int(os.environ.get("CURATOR_SEEDS", 24))


def identify(problem, effort):
    return check(problem, solve(problem, effort))


def problem_of(graph, rank, **changes):
    return replace(Problem(graph, graph.thresholds(rank, rank), "identify", Rules.free(graph)), **changes)


def limited(problem, limits, rng):
    users, items = problem.graph.num_users, problem.graph.num_items
    changes = {
        "user_caps": {"user_caps": rng.integers(0, 4, users)},
        "item_caps": {"item_caps": rng.integers(0, 4, items)},
        "available": {"available": rng.random(users) < 0.6},
        "forbidden": {"forbidden": Pairs(*np.nonzero(rng.random((users, items)) < 0.35))},
        "eligible": {
            "user_class": rng.integers(0, 2, users),
            "item_class": rng.integers(0, 2, items),
            "eligible": np.array([[True, False], [True, True]]),
        },
        "costs": {"user_costs": rng.integers(1, 5, users), "item_costs": rng.integers(0, 3, items)},
        "budget": {},
    }
    rules = replace(
        problem.rules, **{key: value for limit in limits for key, value in changes[limit].items()}
    )
    return replace(problem, rules=rules, budget=int(rng.integers(0, 8)) if "budget" in limits else None)


def open_pairs(problem):
    graph, rules = problem.graph, problem.rules
    pairs = Pairs(*np.indices((graph.num_users, graph.num_items)).reshape(2, -1))
    closed = (Pairs(graph.users, graph.items) + rules.forbidden).keys(graph)
    allowed = ~np.isin(pairs.keys(graph), closed) & rules.available[pairs.users]
    allowed &= rules.eligible[rules.user_class[pairs.users], rules.item_class[pairs.items]]
    return pairs[allowed & ((pairs.users != pairs.items) | (graph.kind == "bipartite"))]


def within_caps(problem, tasks):
    rules = problem.rules
    return (
        (np.bincount(tasks.users, minlength=len(rules.user_caps)) <= rules.user_caps).all()
        and (np.bincount(tasks.items, minlength=len(rules.item_caps)) <= rules.item_caps).all()
        and (problem.budget is None or rules.cost(tasks) <= problem.budget)
    )


def checked(dense, problem, rank, seed=0):
    """The outcome, once its tasks obey the rules and its figures agree with the dense Jacobian."""
    graph, outcome = problem.graph, identify(problem, Effort(seed=seed))
    tasks, allowed = outcome.tasks, open_pairs(problem)
    assert set(zip(tasks.users, tasks.items, strict=True)) <= set(
        zip(allowed.users, allowed.items, strict=True)
    )
    assert len(set(tasks.keys(graph))) == len(tasks) and within_caps(problem, tasks)
    before, left = dense.free(graph, rank), dense.free(tasks.added_to(graph), rank)
    assert outcome.solution.figures["free_directions"] in (before, None)
    assert outcome.solution.figures["free_directions_left"] in (left, None)
    assert (
        outcome.solution.figures["free_directions_left_bounds"][0]
        <= left
        <= outcome.solution.figures["free_directions_left_bounds"][1]
    )
    assert outcome.bound.cost <= problem.rules.cost(tasks)
    assert not outcome.optimal or len(tasks) == before - left
    return outcome


def brute_force(dense, problem, rank):
    """(most removed, least cost for that, lightest heaviest load for that)."""
    graph, pairs = problem.graph, open_pairs(problem)
    observed = dense.rank(graph, rank, graph.users, graph.items)
    for size in range(min(len(pairs), dense.free(graph, rank)), 0, -1):
        plans = [pairs[np.array(chosen)] for chosen in combinations(range(len(pairs)), size)]
        plans = [plan for plan in plans if within_caps(problem, plan)]
        for merit, plan in sorted(
            (((problem.rules.cost(plan), np.bincount(plan.users).max()), plan) for plan in plans),
            key=lambda entry: entry[0],
        ):
            both = np.r_[graph.users, plan.users], np.r_[graph.items, plan.items]
            if dense.rank(graph, rank, *both) == observed + size:
                return size, *merit
    return 0, 0, 0


@pytest.fixture(params=["as it is", "as if large"])
def size(request, monkeypatch):
    if request.param == "as if large":
        monkeypatch.setattr(small, "MAX_CELLS", 0)
    return request.param


@pytest.mark.parametrize("kind", KINDS)
def test_without_limits_it_removes_all_that_any_tasks_can(dense, kind, size):
    for seed in range(SEEDS):
        graph = dense.graph(seed, kind, 18)
        rank = min(1 + seed % 4, graph.num_users - 1, graph.num_items)
        problem = problem_of(graph, rank)
        outcome = checked(dense, problem, rank, seed)
        assert outcome.optimal and outcome.bound.cost == len(outcome.tasks), seed
        assert outcome.solution.figures["free_directions_left"] == dense.free(
            open_pairs(problem).added_to(graph), rank
        )


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_core_and_two_joined_blocks(dense, kind, size):
    for graph in (SampleGraph.from_pairs([0, 1], [1, 2], 12, 12, kind), dense.two_blocks(9, 2, kind)):
        outcome = checked(dense, problem_of(graph, 3), 3)
        assert len(outcome.tasks) == dense.free(graph, 3) > 0
        assert outcome.optimal and outcome.solution.figures["free_directions_left"] == 0


@pytest.mark.parametrize("kind", KINDS)
def test_under_limits_every_task_removes_a_direction(dense, kind, size):
    for seed in range(SEEDS):
        rng, graph = np.random.default_rng(seed), dense.graph(seed, kind, 16)
        rank = min(1 + seed % 3, graph.num_users - 1)
        problem = limited(problem_of(graph, rank), rng.choice(LIMITS, 1 + seed % 3, replace=False), rng)
        outcome = checked(dense, problem, rank, seed)
        assert outcome.solution.figures["free_directions_removed"] == len(outcome.tasks), seed


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_brute_force(dense, kind, size):
    for seed in range(SEEDS):
        rng, graph = np.random.default_rng(seed), dense.graph(seed, kind, 4)
        rank, limits = 1 + seed % 2, rng.choice(LIMITS, 1 + seed % 3, replace=False)
        problem = limited(problem_of(graph, rank), limits, rng)
        if len(open_pairs(problem)) > 10:
            continue
        outcome, (most, cost, load) = checked(dense, problem, rank, seed), brute_force(dense, problem, rank)
        assert not outcome.optimal or (len(outcome.tasks), problem.rules.cost(outcome.tasks)) == (
            most,
            cost,
        ), seed
        assert len(outcome.tasks) < most or outcome.bound.cost <= cost
        if size == "as it is" and "item_caps" not in limits:
            assert outcome.optimal and np.bincount(outcome.tasks.users, minlength=1).max() == load, seed


@pytest.mark.parametrize("kind", KINDS)
def test_a_core_too_large_for_algebra_is_braced(dense, kind, probes_only):
    for seed in range(SEEDS // 4):
        graph = dense.graph(seed, kind, 30)
        checked(dense, problem_of(graph, 2), 2, seed)
    outcome = checked(dense, problem_of(dense.two_blocks(12, 2, kind), 3), 3)
    assert outcome.solution.figures["free_directions_left"] == 0


def test_a_pinned_task_stays_even_when_it_removes_nothing(dense):
    observed = np.ones((7, 7), bool)
    observed[0, 0] = observed[6] = False
    graph = SampleGraph.from_pairs(*np.nonzero(observed), 7, 7)
    useful, idle = (checked(dense, problem_of(graph, 2, pinned=Pairs([user], [0])), 2) for user in (6, 0))
    assert (len(useful.tasks), useful.optimal, useful.tasks.users[0]) == (2, True, 6)
    assert (len(idle.tasks), idle.optimal, idle.solution.figures["free_directions_removed"]) == (3, False, 2)


def test_the_expected_freedom_is_the_mean_over_every_way_to_answer(dense):
    graph = SampleGraph.from_pairs(*np.nonzero(np.tri(4, 5)), 4, 5)
    response = Response(np.array([0.5, 0.9, 0.7, 1.0]), np.ones(5))
    outcome = identify(problem_of(graph, 2, response=response), Effort())
    rates = response.rates(outcome.tasks)
    expected = sum(
        np.where(answered, rates, 1 - rates).prod() * dense.free(outcome.tasks[answered].added_to(graph), 2)
        for answered in map(np.array, product([False, True], repeat=len(rates)))
    )
    assert outcome.solution.figures["expected_free_directions_left"] == pytest.approx(expected, abs=0.005)
    assert expected > 0


def test_no_plan_above_the_smaller_side():
    with pytest.raises(Blocked):
        identify(problem_of(SampleGraph.from_pairs([0], [0], 2, 5), 3), Effort())


@pytest.mark.parametrize("kind", KINDS)
def test_liked_pairs_win_ties(dense, kind, monkeypatch):
    monkeypatch.setattr(small, "MAX_CELLS", 0)
    gains = []
    for seed in range(SEEDS // 4):
        graph, rng = dense.graph(seed, kind, 20), np.random.default_rng(seed)
        tastes = Tastes(rng.standard_normal((graph.num_users, 2)), rng.standard_normal((graph.num_items, 2)))
        plain, liked = (
            checked(dense, problem_of(graph, 2, prefer=prefer), 2).tasks for prefer in ("none", tastes)
        )
        assert len(liked) == len(plain)
        gains.append(
            [(tastes.users[tasks.users] * tastes.items[tasks.items]).sum() for tasks in (plain, liked)]
        )
    assert np.diff(np.sum(gains, axis=0)) > len(gains)


def test_loads_are_as_even_as_the_number_of_tasks_allows():
    rng = np.random.default_rng(0)
    graph = SampleGraph.from_pairs(rng.integers(0, 200, 4000), 500 * rng.random(4000) ** 3, 200, 500)
    for rank in (5, 30):
        tasks = identify(problem_of(graph, rank), Effort()).tasks
        assert np.bincount(tasks.users).max() <= np.ceil(len(tasks) / 200) + 1
