"""A simpler problem with its way back, and the two exact reductions: pins and tasks still out."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from curator.compute.pairing.market import Market
from curator.planning.effort import Effort
from curator.planning.problem import Pairs, Problem
from curator.planning.solution import Blocked, Bound, Result

Solver = Callable[[Problem, Effort], Result]
Step = Callable[[Solver, Problem, Effort], Result]


def chain(*steps: Step, last: Solver) -> Solver:
    """Each step hands what it leaves to those after it."""
    return partial(steps[0], chain(*steps[1:], last=last)) if steps else last


@dataclass(frozen=True, eq=False)
class Reduction:
    """A plan for `simpler`, with the `given` tasks, is a plan for `whole`.

    If `whole` has other plans too, nothing that is proven of `simpler` holds for it. `instead` is then the
    bound to go by.
    """

    whole: Problem
    simpler: Problem
    given: Pairs = field(default_factory=Pairs)
    instead: Bound | None = None

    def solve(self, solver: Solver, effort: Effort) -> Result:
        start, graph = effort.start, self.whole.graph
        if start is not None:
            start = start[~start.among(self.given, graph)] if self.given.among(start, graph).all() else None
        inner = replace(effort, start=start, report=lambda result: effort.report(self.lift(result)))
        try:
            return self.lift(solver(self.simpler, inner))
        except Blocked as blocked:
            raise Blocked(blocked.nodes, blocked.proven and self.instead is None) from None

    def lift(self, result: Result) -> Result:
        solution, bound = result
        if len(self.given):
            solution = replace(solution, tasks=self.given + solution.tasks)
        worth, cost = bound.worth + self._head_start, bound.cost + self.whole.rules.cost(self.given)
        return Result(solution, self.instead or replace(bound, worth=worth, cost=cost))

    @cached_property
    def _head_start(self) -> float:
        whole = self.whole
        return float(whole.worth[self.simpler.core & ~whole.core].sum()) if whole.maximises else 0


def taking(problem: Problem, tasks: Pairs, instead: Bound | None = None) -> Reduction:
    """What is left to plan once these tasks, and so any pins, are in the plan."""
    if not len(tasks):
        return Reduction(problem, problem, tasks, instead)
    budget = None if problem.budget is None else problem.budget - problem.rules.cost(tasks)
    rules = Market(problem.graph, problem.rules).without(tasks).rules
    rest = replace(problem, graph=tasks.added_to(problem.graph), rules=rules, budget=budget, pinned=Pairs())
    return Reduction(problem, rest, tasks, instead)


def pins(solver: Solver, problem: Problem, effort: Effort) -> Result:
    return taking(problem, problem.pinned).solve(solver, effort)


def as_if_answered(problem: Problem) -> Problem:
    """The tasks still out count as observations."""
    if not len(problem.outstanding):
        return problem
    graph = problem.outstanding.added_to(problem.graph)
    return replace(problem, graph=graph, outstanding=Pairs(), outstanding_chances=np.zeros(0))


def tasks_still_out(solver: Solver, problem: Problem, effort: Effort) -> Result:
    return Reduction(problem, as_if_answered(problem)).solve(solver, effort)
