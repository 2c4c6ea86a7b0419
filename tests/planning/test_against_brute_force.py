"""Every objective with every reduction and every pair of them. CURATOR_CASES sets the cases for each."""

import itertools
import os
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from curator.planning import exact
from curator.planning.check import broken_rules
from curator.planning.diagnosis import diagnose
from curator.planning.effort import Effort
from curator.planning.objectives import appraised, check, solve
from curator.planning.objectives.grow import relaxation as guide
from curator.planning.problem import Blocked, Solution
from curator.planning.reductions import with_recruits
from tests.planning import small
from tests.planning.brute_force import EveryList

CASES = int(os.environ.get("CURATOR_CASES", 1))
COMMON = ("pins", "tasks out", "non-response", "huge prices", "fine prices")
CORE = (*COMMON, "recruits", "quota")
GOALS = {
    "connect": (*CORE, "barred"),
    "connect budget": (*CORE, "barred"),
    "grow floors": CORE,
    "grow budget": (*CORE, "weights", "floors", "later rounds"),
    "grow budget worst-first": (*CORE, "weights"),
    "identify": COMMON,
    "identify budget": COMMON,
}
MIXES = [
    (goal, mix)
    for goal, features in GOALS.items()
    for size in range(3)
    for mix in itertools.combinations(features, size)
]


def assert_sound(problem, is_exact):
    """Every plan that is given, and every bound, is held against all the plans that there are."""
    counts = [EveryList(with_recruits(problem, count)) for count in range(problem.max_recruits + 1)]
    streamed = []
    try:
        last = solve(problem, Effort(rounds=1 if problem.is_uncertain else 2, report=streamed.append))
    except Blocked as blocked:
        in_all = replace(
            problem, budget=problem.budget and problem.budget + problem.later_budget, later_budget=0
        )
        lists = [EveryList(with_recruits(in_all, count)) for count in range(len(counts))]
        assert not (
            blocked.proven and all(any(each.meets_goals.any() for each in own) for own in (lists, counts))
        )
        assert blocked.proven or not is_exact
        return
    for result in [*streamed, last]:
        plan = assert_holds(problem, result, counts)
    assert plan.optimal or not is_exact


def assert_holds(problem, result, counts):
    (solution, bound), plan = result, check(problem, result)
    own = counts[solution.recruits]
    row = own.row_of(small.listed(solution.tasks))
    assert own.meets_goals[row]
    for recruits, each in enumerate(counts):
        plans = each.meets_goals
        assert (each.levels[plans] <= bound.level).all()
        assert not plan.optimal or (each.levels[plans] <= own.levels[row]).all()
        plans = plans & (each.levels >= own.levels[row])
        if problem.worst_first:
            plans &= (each.group_counts >= own.group_counts[row]).all(axis=1)
        if problem.maximises:
            worths = each.worths[plans] * (1 - 1e-14) - 1e-9
            assert (worths <= bound.worth).all()
            assert not plan.optimal or (worths <= own.worths[row]).all()
        elif plans.any():
            assert recruits >= (solution.recruits if plan.optimal else bound.recruits)
            least = each.costs[plans].min() if recruits <= solution.recruits else np.inf
            assert least >= (own.costs[row] if plan.optimal else bound.cost)
    assert plan.bound == bound
    return plan


def is_always_closed(goal, mix, problem):
    """Whether the exact search must end in a proof."""
    doubtful = problem.is_uncertain or problem.later_budget or goal.startswith("identify")
    uncounted = problem.maximises and {"tasks out", "weights"} & set(mix)
    return not (doubtful or uncounted or (problem.budget is not None and problem.max_recruits))


@pytest.mark.parametrize("goal", GOALS)
def test_plans_and_bounds_hold(goal, monkeypatch):
    for case, mix in itertools.product(range(CASES), (mix for own, mix in MIXES if own == goal)):
        rng = np.random.default_rng([case, *f"{goal}{mix}".encode()])
        problem, is_whole = small.posed(rng, goal, mix), rng.random() < 0.5
        with monkeypatch.context() as patch:
            if not is_whole:  # as on large data, where a plan may fall short but every claim must be true
                patch.setattr(exact, "is_small", lambda _: False)
                patch.setattr(exact, "MAX_MODEL_SIZE", rng.choice([0, 5_000]))
                patch.setattr(guide, "MIN_LINKS_TO_FOCUS", 0)
            try:
                assert_sound(problem, is_whole and is_always_closed(goal, mix, problem))
            except Exception as error:
                error.add_note(f"case {case} of {mix}")
                raise


@pytest.mark.parametrize("limit", small.LIMITS)
def test_connect_is_cheapest_then_smallest_then_lightest(limit):
    for case in range(6):
        problem = small.random_problem(np.random.default_rng(case), "connect", limits=[limit])
        lists = EveryList(problem)
        if lists.meets_goals.any() and problem.rules.user_costs.all():
            row = lists.row_of(small.listed(solve(problem, Effort()).solution.tasks))
            loads = lists.picks @ np.eye(problem.graph.num_users)[[user for user, _ in lists.open]]
            ranks = np.c_[lists.costs, lists.picks.sum(axis=1), loads.max(axis=1)]
            assert ranks[row].tolist() == min(ranks[lists.meets_goals].tolist())


def test_recruits_are_the_fewest_that_work():
    needed = Counter()
    for case in range(24):
        problem = small.random_problem(
            np.random.default_rng(case), "connect", limits=["user_caps", "available"]
        )
        of_items = np.arange(len(problem.thresholds)) >= problem.graph.num_users
        problem = replace(problem, thresholds=problem.thresholds * of_items, max_recruits=30)
        plan = check(problem, solve(problem, Effort()))
        assert plan.optimal
        if recruits := plan.solution.recruits:
            assert exact.best_tasks(with_recruits(problem, recruits - 1), Effort()) == (None, np.inf)
        needed[recruits] += 1
    assert len(needed) > 2


def test_the_advised_cap_is_the_smallest_that_works():
    advised = 0
    for case in range(24):
        problem = small.random_problem(np.random.default_rng(case), "connect")

        def capped(cap, problem=problem):
            return replace(
                problem, rules=replace(problem.rules, user_caps=np.full(problem.graph.num_users, cap))
            )

        if not EveryList(capped(1)).meets_goals.any():
            with pytest.raises(Blocked) as blocked:
                solve(capped(1), Effort())
            remedy = list(diagnose(capped(1), blocked.value, Effort()))[-1].remedies[0]
            assert remedy.limit == "max-per-user"
            assert EveryList(capped(remedy.value)).meets_goals.any()
            assert not EveryList(capped(remedy.value - 1)).meets_goals.any()
            advised += 1
    assert advised


@pytest.mark.parametrize("mix", [(), ("pins", "quota"), ("tasks out", "quota")])
def test_the_checker_accepts_exactly_the_plans(mix):
    for case in range(10):
        rng = np.random.default_rng(case)
        problem = small.posed(rng, "grow budget", ("floors", *mix))
        graph, lists = problem.graph, EveryList(problem)
        plans = [list(itertools.compress(lists.open, picks)) for picks in lists.picks[lists.meets_goals]]
        noise = [(int(rng.integers(graph.num_users)), int(rng.integers(graph.num_items))) for _ in range(20)]
        edited = [plan[1:] for plan in plans[:20]] + [
            [*plan, extra] for plan, extra in zip(plans, noise, strict=False)
        ]
        for tasks in plans[:20] + edited:
            pairs = small.as_pairs(tasks)
            faults = broken_rules(problem, pairs) + appraised(problem, Solution(pairs)).missed_goals
            assert (not faults) == (sorted(tasks) in plans)
