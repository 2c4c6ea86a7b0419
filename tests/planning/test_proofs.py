"""Plans that were once called optimal and were not."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from curator import Project
from curator.compute.graph.sample import SampleGraph
from curator.planning.effort import Effort
from curator.planning.exact import best_nodes
from curator.planning.objectives import check, solve
from curator.planning.objectives.grow.selector import Selector
from curator.planning.problem import Bound, Floor, Problem, Rules


@pytest.fixture
def diagonal():
    project = Project()
    project.import_(pl.DataFrame({"user": [f"u{n}" for n in range(6)], "item": [f"i{n}" for n in range(6)]}))
    project.attributes(pl.DataFrame({"id": [f"u{n}" for n in range(6)], "g": list("ababab")}), "users")
    return project


def test_a_budget_for_connectivity_builds_on_the_tasks_still_out(diagonal, tmp_path):
    diagonal.plan("connect", rank=3)
    diagonal.export("csv", tmp_path / "first.csv")
    figures = diagonal.plan("connect", rank=6, budget=6).to_dict()
    assert [figures[key] for key in ("tasks", "connectivity", "connectivity_bound", "optimal")] == [
        6,
        4,
        4,
        True,
    ]


def test_a_quota_counts_the_tasks_still_out(diagonal, tmp_path):
    options = {"rank": 2, "coverage": 1, "group": "g", "min_per_group": 1}
    assert len(diagonal.plan("grow", **options).tasks) == 6
    diagonal.export("csv", tmp_path / "first.csv")
    again = diagonal.plan("grow", **options)
    assert (len(again.tasks), again.bound, again.optimal) == (0, 0, True)


def test_a_gain_is_not_set_against_a_bound_that_counts_the_tasks_still_out(diagonal, tmp_path):
    diagonal.plan("grow", rank=3, budget=6)
    diagonal.export("csv", tmp_path / "first.csv")
    again = diagonal.plan("grow", rank=3, budget=2)
    assert again.gain < again.bound
    assert f"these tasks alone. With those sent earlier, the limit is {again.bound}." in " ".join(
        again.summary
    )


def test_a_cost_beyond_forty_bits_is_bounded_truly():
    rng = np.random.default_rng(0)
    graph = SampleGraph.from_pairs(*np.nonzero(rng.random((300, 300)) < 0.02), 300, 300)
    rules = replace(Rules.free(graph), user_costs=rng.integers(300 * 10**6, 999 * 10**6, 300))
    floors = (Floor(np.arange(600), 360, "coverage"),)
    problem = Problem(graph, graph.thresholds(20, 20), "grow", rules, floors=floors)
    solution, bound = solve(problem, Effort.of(1, rounds=1))
    model = Selector(problem, Effort()).model
    _, exact_bound = best_nodes(model, 1, np.ones(len(model), bool), Effort.of(1))
    assert 2**40 < bound.cost < rules.cost(solution.tasks)
    assert exact_bound <= rules.cost(solution.tasks)


def test_a_bound_that_the_plan_beats_is_dropped(diagonal):
    graph = diagonal._snapshot().graph
    problem = Problem(graph, graph.thresholds(2, 2), "connect", Rules.free(graph))
    result = solve(problem, Effort())
    assert check(problem, result).optimal
    refuted = check(problem, result._replace(bound=Bound(cost=np.inf)))
    assert (refuted.optimal, refuted.bound) == (False, Bound())


def test_a_tiny_weight_beside_a_huge_one_still_counts(diagonal):
    diagonal.attributes(
        pl.DataFrame({"id": ["i0", "i1", "i2"], "w": ["900000000.5", "1.25", "1.000001"]}), "items"
    )
    plan = diagonal.plan("grow", rank=2, budget=2, weights="w")
    assert (plan.to_dict()["weighted_gain"], plan.bound, plan.optimal) == (900000003.75, 900000003.75, True)
