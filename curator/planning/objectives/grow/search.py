"""Enlarging the core when everyone answers: the most worth for a budget, or the floors at least cost."""

import math
from dataclasses import replace

import numpy as np

from curator.compute.graph.sample import Ints, Mask
from curator.planning import exact
from curator.planning.effort import Effort
from curator.planning.incumbent import Incumbent
from curator.planning.objectives.grow.selector import Selector, plain_asks
from curator.planning.problem import Blocked, Floor, Pairs, Problem, Solved

FRUITLESS_ROUNDS = 12
ENTRY_ROUNDS = 8
REPAIRS = 5
FIRST_SWEEPS, MOST_SWEEPS = 100, 12_800
MOST_SWEEPS_BEFORE_CLOSING = 3_200  # where CP-SAT follows, and makes better use of the time


def grow(problem: Problem, effort: Effort) -> Solved:
    """The result is no worse than the effort's start."""
    best = Incumbent(problem, effort)
    best.offer(Pairs(), problem.core)
    if effort.start is not None:
        best.offer(effort.start)
    if not best.is_closed:
        _Search(best, Selector(problem, effort)).run(effort)
    return best.result()


class _Search:
    def __init__(self, incumbent: Incumbent, selector: Selector) -> None:
        self.incumbent, self.selector, self.problem = incumbent, selector, incumbent.problem
        self.asks = plain_asks(selector.model)
        self.best = None if not incumbent.tasks else self._held_up(incumbent.tasks)

    def run(self, effort: Effort) -> None:
        incumbent, rounds, fruitless = self.incumbent, 0, 0
        patience = 2 if exact.is_small(self.problem) else FRUITLESS_ROUNDS
        self._prove(self.selector.bound)
        self._try_everyone()
        while not incumbent.is_closed and effort.allows(rounds) and fruitless < patience:
            self.selector.relax(100 * 2 ** min(rounds, 5), effort.part(0.6))
            self._prove(self.selector.bound)
            fruitless = 0 if incumbent.is_closed or self._round(rounds, effort) else fruitless + 1
            rounds += 1
            if rounds == 1 and self.problem.maximises and not incumbent.tasks and not self.problem.core.any():
                self._find_a_first_core(effort)
        if not effort.is_spent or incumbent.tasks is None:
            self._close(effort)

    def _prove(self, bound: float) -> None:
        rules = self.problem.rules
        dearest_plan = int(rules.user_costs.max() + rules.item_costs.max()) * int(
            self.selector.model.caps.sum()
        )
        if self.problem.maximises:
            # The model leaves out the empty plan, which stands if it meets the floors.
            bound = bound if self.incumbent.tasks is None else max(0, bound)
        elif bound > dearest_plan:
            bound = math.inf
        self.incumbent.prove(bound)

    def _try_everyone(self) -> None:
        model = self.selector.model
        everyone = np.ones(len(model), bool)
        if model.budget is not None and model.least_cost(everyone, model.lacks(everyone)) <= model.budget:
            self._offer(everyone)

    def _find_a_first_core(self, effort: Effort) -> None:
        """A budget barely above a core's entry price leaves the search no slope, so go for the cheapest."""
        problem = self.problem
        anything = Floor(np.arange(problem.graph.num_nodes), 1, "coverage")
        try:
            entry = replace(problem, budget=None, floors=(*problem.floors, anything))
            cheapest, bound = grow(entry, effort.part(0.7, ENTRY_ROUNDS))
        except Blocked:
            return
        if bound.cost > (problem.budget or 0):
            self._prove(-1)
        self.best = self._held_up(cheapest.tasks)
        self._offer(self.best)

    def _round(self, number: int, effort: Effort) -> bool:
        selector, improved = self.selector, False
        most = MOST_SWEEPS_BEFORE_CLOSING if exact.is_middling(selector.model) else MOST_SWEEPS
        sweeps = min(most, FIRST_SWEEPS * 2**number)
        start = self.best if number % 2 or (number == 0 and self.best is not None) else None
        selector.forget()
        for _ in range(REPAIRS):
            chosen = selector.propose(self.asks, start, sweeps, effort, self.problem.budget)
            if chosen is None or not self._is_promising(chosen):
                break
            served, better = self._offer(chosen)
            improved |= better
            if served or effort.is_spent:
                break
            start, sweeps = chosen, max(FIRST_SWEEPS, sweeps // 2)
        return improved

    def _is_promising(self, chosen: Mask) -> bool:
        model = self.selector.model
        cost = math.ceil(model.least_cost(chosen, model.lacks(chosen)) - 1e-6)
        return self.incumbent.merit_of(float(model.worth[chosen].sum()), cost) > self.incumbent.merit

    def _offer(self, chosen: Mask) -> tuple[bool, bool]:
        """Whether the whole set could be served, and whether it or a part of it is the best so far."""
        selector = self.selector
        tasks = selector.serve(chosen, selector.model.lacks(chosen))
        served = tasks is not None
        tasks = self._salvage(chosen) if tasks is None else tasks
        held_up = self._held_up(tasks)
        better = self.incumbent.offer(tasks, selector.members(held_up))
        self.best = held_up if better else self.best
        return served, better

    def _salvage(self, chosen: Mask) -> Pairs:
        """Drop nodes until the rest can be served within the budget, and give its tasks."""
        selector, model, rules = self.selector, self.selector.model, self.problem.rules
        for _ in range(0 if selector.effort.gives_up else 3 * REPAIRS):
            lacks = model.lacks(chosen)
            found = selector.pair(chosen, lacks)
            cost = rules.cost(found.tasks)
            over = 0 if self.problem.budget is None else cost - self.problem.budget
            if found.is_complete and over <= 0:
                return found.tasks
            unserved = found.unmet[model.nodes] > 0
            chosen = chosen & ~(unserved if unserved.any() else self._dearest(lacks, over / cost))
        return Pairs()

    def _dearest(self, lacks: Ints, share: float) -> Mask:
        """The nodes that lack the most for their worth, making up this share of all that is lacking."""
        order = np.argsort(
            -lacks * ~self.selector.model.forced / (self.selector.model.worth + 1e-9), kind="stable"
        )
        count = np.searchsorted(np.cumsum(lacks[order]), share * lacks.sum()) + 1
        return np.isin(np.arange(len(lacks)), order[:count])

    def _held_up(self, tasks: Pairs) -> Mask:
        model = self.selector.model
        return model.held_up(tasks.degrees(self.problem.graph)[model.nodes])

    def _close(self, effort: Effort) -> None:
        incumbent, model = self.incumbent, self.selector.model
        if not incumbent.is_closed and exact.is_small(self.problem):
            incumbent.close_if_small()
            if incumbent.tasks:
                self._offer(self._held_up(incumbent.tasks))  # the same nodes, with the lightest loads
        elif not incumbent.is_closed and exact.is_middling(model):
            hint = model.forced if self.best is None else self.best
            chosen, bound = exact.best_nodes(model, self.problem.grain, hint, effort)
            if chosen is not None and self._is_promising(chosen):
                self._offer(chosen)
            self._prove(bound)
