"""The worst-off group first: bisect on the coverage that every group reaches, then gain the most above it."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from math import ceil

from curator.compute.pairing.market import Market
from curator.planning.check import Checked, Criteria
from curator.planning.effort import Effort
from curator.planning.objectives.grow.model import reachable_nodes
from curator.planning.problem import Blocked, Problem, Solved
from curator.planning.reductions import Solver, as_if_answered, certain, with_recruits

PROBE_ROUNDS = 4


class GroupLevels:
    """A group that no plan can take further stays at its limit, and does not hold the others back."""

    def __init__(self, problem: Problem) -> None:
        widest = as_if_answered(with_recruits(problem, problem.max_recruits))
        reachable = reachable_nodes(widest, Market(widest.graph, widest.rules))[widest.known]
        self.groups = [
            (group, len(group.nodes), int(reachable[group.nodes].sum())) for group in problem.worst_first
        ]

    def raised(self, problem: Problem, level: Fraction) -> Problem:
        floors = (replace(group, least=min(most, ceil(level * size))) for group, size, most in self.groups)
        return replace(problem, floors=(*problem.floors, *floors), worst_first=())

    def reached(self, plan: Checked) -> Fraction:
        core = plan.hoped_core[plan.problem.known]
        held = ((int(core[group.nodes].sum()), size, most) for group, size, most in self.groups)
        return min((Fraction(count, size) for count, size, most in held if count < most), default=Fraction(1))

    def above(self, level: Fraction) -> Fraction:
        return min(Fraction(int(level * size) + 1, size) for _, size, _ in self.groups)

    def below(self, failed: Fraction) -> Fraction:
        """The highest level that asks less of some group than `failed` does."""
        return max(Fraction(ceil(failed * size) - 1, size) for _, size, _ in self.groups)


def worst_first(solver: Solver, problem: Problem, effort: Effort) -> Solved:
    if not problem.worst_first:
        return solver(problem, effort)
    levels, low, high, ceiling = GroupLevels(problem), Fraction(0), Fraction(1), Fraction(1)

    def attempt(posed: Problem, level: Fraction, effort: Effort) -> Checked:
        return Checked(Criteria(), problem, *solver(levels.raised(posed, level), effort))

    def worth(plan: Checked) -> float:
        return plan.problem.worth[plan.hoped_core].sum()

    def lifted(plan: Checked) -> Solved:
        return Solved(plan.solution, replace(plan.bound, level=float(ceiling)))

    best = attempt(certain(problem), low, effort.part(0.15, PROBE_ROUNDS))
    while levels.above(low := levels.reached(best)) <= high and not effort.is_spent:
        effort.report(lifted(best))
        level = max(levels.above(low), (low + high) / 2)
        try:
            best = attempt(certain(problem), level, effort.part(0.15, PROBE_ROUNDS))
        except Blocked as blocked:
            high = levels.below(level)
            ceiling = high if blocked.proven else ceiling
    effort.report(lifted(best))
    is_hedged = problem.is_uncertain or problem.later_budget
    if is_hedged or not (effort.is_spent or best.problem.worth[best.gained].sum() >= best.bound.worth):
        with suppress(Blocked):
            found = attempt(problem, low, effort.part(1))
            best = found if is_hedged or worth(found) >= worth(best) else replace(best, bound=found.bound)
    return lifted(best)
