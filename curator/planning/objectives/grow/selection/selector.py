"""Proposes sets of nodes and turns them into tasks, learning from the sets that cannot be served."""

import math
from dataclasses import replace

import numpy as np

from curator.compute.graph.sample import Ints, Mask
from curator.compute.pairing.assign import Assignment, assign
from curator.compute.pairing.market import Market
from curator.planning.effort import Effort
from curator.planning.objectives.grow.selection.annealing import anneal
from curator.planning.objectives.grow.selection.cuts import EligibilityCuts
from curator.planning.objectives.grow.selection.guide import Guide
from curator.planning.objectives.grow.selection.model import Model, reachable_nodes
from curator.planning.objectives.grow.selection.rows import RowMaker
from curator.planning.problem import Pairs, Problem
from curator.planning.solution import Blocked

CONVERGED = 2e-4
MAX_ITERATIONS = 30_000


class Selector:
    def __init__(self, problem: Problem, effort: Effort) -> None:
        self.problem, self.effort, self.market = problem, effort, Market(problem.graph, problem.rules)
        self.rng = np.random.default_rng(effort.seed)
        self.reachable = reachable_nodes(problem, self.market)
        for floor in problem.floors:
            if self.reachable[floor.nodes].sum() < floor.least:
                raise Blocked(floor.nodes[~self.reachable[floor.nodes]], proven=True)
        maker = RowMaker(problem, self.market, self.reachable)
        self.model, self.cuts = Model.of(maker), EligibilityCuts(maker)
        self.guide, self.has_converged = Guide(self.model), not len(self.model)
        # What the pairing has taught. These steer the search and never enter a bound.
        self.caps = self.learnt_caps = self.model.caps
        self.overrun = 0.0

    def reshape(self, caps: Ints, budget: float | None) -> None:
        """Allow more asks than a node lacks, and guide the search by another budget. This voids `bound`."""
        self.model, self.caps = replace(self.model, budget=budget), caps
        self.guide = Guide(self.model)

    @property
    def bound(self) -> float:
        """On the worth, or with no budget on the cost, of any plan that gains something."""
        if not self.problem.maximises:
            return math.ceil(self.guide.bound)
        return math.floor(self.guide.bound / self.problem.grain + 1e-6) * self.problem.grain

    def relax(self, iterations: int, effort: Effort) -> None:
        """Improve the bound and the fractions, unless they have stopped moving."""
        while not self.has_converged:
            before = self.guide.bound
            self.guide.improve(iterations, effort)
            if not self._add_cuts(self.guide.lacks, self.guide.fractions) or effort.is_spent:
                close = (
                    abs(self.guide.bound - before) <= CONVERGED * abs(before) and self.guide.iterations > 1000
                )
                self.has_converged = (
                    close or self.guide.relaxation.is_settled or self.guide.iterations > MAX_ITERATIONS
                )
                return

    def propose(
        self, asks: Ints, start: Mask | None, sweeps: int, effort: Effort, budget: int | None
    ) -> Mask | None:
        allowed = None if budget is None else max(0, budget - self.overrun)
        model = replace(self.model, caps=self.learnt_caps, budget=allowed)
        return anneal(model, self.guide, asks, start, sweeps, self.rng, effort)

    def members(self, chosen: Mask) -> Mask:
        members = self.problem.core.copy()
        members[self.model.nodes[chosen]] = True
        return members

    def pair(self, chosen: Mask, asks: Ints, market: Market | None = None) -> Assignment:
        needs = np.zeros(self.problem.graph.num_nodes, np.int64)
        needs[self.model.nodes] = asks
        return assign(market or self.market, self.members(chosen), needs, self.rng, self.effort)

    def serve(self, chosen: Mask, asks: Ints, market: Market | None = None) -> Pairs | None:
        """Tasks within the budget that give each chosen node its asks; or None, and the search learns."""
        found = self.pair(chosen, asks, market)
        cost, budget = self.problem.rules.cost(found.tasks), self.problem.budget
        if self._add_cuts(asks.astype(float), chosen.astype(float)):
            self.has_converged = False
        elif found.is_complete:
            self.overrun = max(0.0, cost - self.model.least_cost(chosen, asks))
        else:
            unmet = found.unmet[self.model.nodes]
            self.learnt_caps = np.where(
                unmet > 0, np.minimum(self.learnt_caps, asks - unmet), self.learnt_caps
            )
        return found.tasks if found.is_complete and (budget is None or cost <= budget) else None

    def forget(self) -> None:
        """A lesson from one set need not hold for another."""
        self.learnt_caps, self.overrun = self.caps, 0.0

    def _add_cuts(self, lacks: np.ndarray, chosen: np.ndarray) -> bool:
        if rows := self.cuts.broken_by(lacks, chosen):
            self.model = replace(self.model, rows=(*rows, *self.model.rows))
            self.guide = Guide(self.model, self.guide)
        return bool(rows)
