"""What a plan can be for. An objective is a module here, and a line in `options.OBJECTIVES`."""

from importlib import import_module

from curator.planning.check import Checked, confirmed
from curator.planning.effort import Effort
from curator.planning.objectives.base import Objective
from curator.planning.options import OBJECTIVES
from curator.planning.problem import Problem, Solution, Solved


def objective_named(name: str) -> Objective:
    return import_module(OBJECTIVES[name].module).OBJECTIVE


def solve(problem: Problem, effort: Effort) -> Solved:
    """Raises `Blocked` when no plan is found."""
    return objective_named(problem.objective).solve(problem, effort)


def check(problem: Problem, result: Solved) -> Checked:
    return confirmed(objective_named(problem.objective), problem, *result)


def appraised(problem: Problem, solution: Solution) -> Checked:
    """Tasks that no solver vouches for, and that may break rules."""
    return Checked(objective_named(problem.objective), problem, solution)
