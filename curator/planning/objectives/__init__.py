"""What a plan can be for. An objective is a module here, and a line in `plan_options.OBJECTIVES`."""

from importlib import import_module
from typing import TYPE_CHECKING

from curator.planning.options import OBJECTIVES

if TYPE_CHECKING:
    from curator.planning.effort import Effort
    from curator.planning.objectives.base import Objective
    from curator.planning.problem import Problem, Solved


def objective_named(name: str) -> "Objective":
    return import_module(OBJECTIVES[name].module).OBJECTIVE


def solve(problem: "Problem", effort: "Effort") -> "Solved":
    """Raises `Blocked` when no plan is found."""
    return objective_named(problem.objective).solve(problem, effort)
