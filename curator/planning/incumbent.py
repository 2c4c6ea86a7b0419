"""The best plan and the best bound of a search so far, for a problem that needs no reduction."""

import math

import numpy as np

from curator.compute.graph.sample import Ints, Mask
from curator.planning import exact
from curator.planning.effort import Effort
from curator.planning.problem import Blocked, Bound, Pairs, Problem, Solution, Solved, Value


class Incumbent:
    """Reports every improvement. `limit` bounds the worth when the problem maximises, else the cost."""

    def __init__(self, problem: Problem, effort: Effort) -> None:
        self.problem, self.effort = problem, effort
        self.tasks: Pairs | None = None
        self.merit = (-math.inf, -math.inf)
        self.limit = float(problem.worth[~problem.core].sum()) if problem.maximises else 0

    @property
    def bound(self) -> Bound:
        return Bound(worth=self.limit) if self.problem.maximises else Bound(cost=self.limit)

    @property
    def is_closed(self) -> bool:
        """Whether searching on is pointless."""
        if self.tasks is None:
            return self.limit < 0 or self.limit == math.inf
        value = Value(worth=self.merit[0]) if self.problem.maximises else Value(cost=int(-self.merit[0]))
        return not any(self.bound.gaps(value))

    def merit_of(self, worth: float, cost: float) -> tuple[float, float]:
        return (worth, -cost) if self.problem.maximises else (-cost, worth)

    def offer(self, tasks: Pairs, core: Mask | None = None) -> bool:
        """Keep lawful tasks if they meet the floors and are no worse. Say whether they are better."""
        problem = self.problem
        core = problem.core_with(tasks) if core is None else core
        if any(core[floor.nodes].sum() < floor.least for floor in problem.floors):
            return False
        merit = self.merit_of(float(problem.worth[core & ~problem.core].sum()), problem.rules.cost(tasks))
        better = merit > self.merit
        if merit >= self.merit:
            self.tasks, self.merit = tasks, merit
        if better:
            self.effort.report(self.result())
        return better

    def prove(self, limit: float) -> None:
        if limit < self.limit if self.problem.maximises else limit > self.limit:
            self.limit = limit
            if self.tasks is not None:
                self.effort.report(self.result())

    def close_if_small(self) -> None:
        if not self.is_closed and exact.is_small(self.problem):
            tasks, limit = exact.best_tasks(self.problem, self.effort)
            if tasks is not None:
                self.offer(tasks)
            self.prove(limit)

    def result(self, unserved: Ints | None = None) -> Solved:
        problem = self.problem
        if self.tasks is None:
            short = [floor.nodes for floor in problem.floors if problem.core[floor.nodes].sum() < floor.least]
            nodes = np.unique(np.concatenate(short)) if short else np.arange(problem.graph.num_nodes)
            raise Blocked(nodes[~problem.core[nodes]] if unserved is None else unserved, self.is_closed)
        return Solved(Solution(self.tasks), self.bound)
