"""Judging tasks against the original problem, with no solver. `optimal` is decided here and nowhere else."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from curator.compute.graph.cores import core_mask, neighbours_within
from curator.compute.graph.sample import Ints, Mask
from curator.planning.problem import Bound, Pairs, Problem, Solution, Value
from curator.planning.reductions import with_recruits


@dataclass(frozen=True, eq=False)
class Fault:
    """`limit` is the option or rule that is broken, by these places in the list or at these nodes."""

    limit: str
    message: str
    tasks: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    nodes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))


class Criteria:
    """What an objective holds its plans to."""

    keeps_order = True  # whether the order of its tasks matters

    def missed_goals(self, plan: "Checked") -> Iterable[Fault]:
        return ()

    def value(self, plan: "Checked") -> Value | None:
        """Recomputed with no solver. None where no bound speaks of what the plan is after."""
        return None


@dataclass(frozen=True, eq=False)
class Checked:
    """A solution and what it does. Cores are peeled afresh from the whole graph."""

    criteria: Criteria
    posed: Problem
    solution: Solution
    bound: Bound = field(default_factory=Bound)

    @cached_property
    def problem(self) -> Problem:
        return with_recruits(self.posed, self.solution.recruits)

    @property
    def tasks(self) -> Pairs:
        return self.solution.tasks

    @cached_property
    def core(self) -> Mask:
        return core_mask(self.tasks.added_to(self.problem.graph), self.problem.thresholds)

    @cached_property
    def hoped_core(self) -> Mask:
        """With the tasks still out answered too."""
        if not len(out := self.problem.outstanding):
            return self.core
        return core_mask((self.tasks + out).added_to(self.problem.graph), self.problem.thresholds)

    @cached_property
    def gained(self) -> Mask:
        return self.core & ~self.problem.core & self.problem.known

    @cached_property
    def lacks(self) -> Ints:
        """The answers that each node needs in order to be in the core with the others."""
        members, problem = self.hoped_core, self.problem
        return members * (problem.thresholds - neighbours_within(problem.graph, members)).clip(0)

    @cached_property
    def gaps(self) -> list[float] | None:
        value = self.criteria.value(self)
        return None if value is None else self.bound.gaps(value)

    @property
    def optimal(self) -> bool:
        return self.gaps is not None and not any(self.gaps)

    @property
    def missed_goals(self) -> list[Fault]:
        return list(self.criteria.missed_goals(self))


def confirmed(criteria: Criteria, problem: Problem, solution: Solution, bound: Bound) -> Checked:
    """A solver's result, which must break no rule."""
    if not criteria.keeps_order:
        solution = replace(solution, tasks=solution.tasks.in_order(problem.graph))
    plan = Checked(criteria, problem, solution, bound)
    faults = [fault for fault in broken_rules(plan.problem, plan.tasks) if fault.limit != "total-budget"]
    for fault in faults + plan.missed_goals:
        raise RuntimeError(
            f"The planner's tasks fail their check ({fault.limit}). This is a fault in Curator."
        )
    is_refuted = min(plan.gaps or [0]) < 0  # a bound that this very plan beats proves nothing
    return Checked(criteria, problem, solution) if is_refuted else plan


def broken_rules(problem: Problem, tasks: Pairs) -> list[Fault]:
    faults = (*_of_tasks(problem, tasks), *_of_totals(problem, tasks))
    return [fault for fault in faults if len(fault.tasks) or len(fault.nodes)]


def _of_tasks(problem: Problem, tasks: Pairs) -> Iterator[Fault]:
    graph, rules = problem.graph, problem.rules
    order = np.argsort(keys := tasks.keys(graph), kind="stable")
    repeated = np.zeros(len(tasks), bool)
    repeated[order[1:]] = np.diff(keys[order]) == 0
    sent = tasks.among(problem.outstanding, graph)
    eligible = rules.eligible[rules.user_class[tasks.users], rules.item_class[tasks.items]]
    for limit, message, broken in (
        ("repeat", "repeating an earlier one", repeated),
        ("observed", "observed already", tasks.among(Pairs(graph.users, graph.items), graph)),
        ("self", "pairing an entity with itself", (tasks.users == tasks.items) & (graph.kind != "bipartite")),
        ("sent", "sent already and still outstanding", sent),
        ("forbid", "forbidden, declined or asked before", tasks.among(rules.forbidden, graph) & ~sent),
        ("available", "for people who are not available", ~rules.available[tasks.users]),
        ("match", "for people who are not eligible", ~eligible),
    ):
        yield Fault(limit, message, tasks=np.flatnonzero(broken))


def _of_totals(problem: Problem, tasks: Pairs) -> Iterator[Fault]:
    graph, rules = problem.graph, problem.rules
    for limit, rows, caps, offset in (
        ("max-per-user", tasks.users, rules.user_caps, 0),
        ("max-per-item", tasks.items, rules.item_caps, graph.item_offset),
    ):
        over = np.flatnonzero(np.bincount(rows, minlength=len(caps)) > caps)
        yield Fault(limit, "with more tasks than allowed", nodes=offset + over)
    for limit, most in (("total-budget", problem.campaign_left), ("budget", problem.budget)):
        if most is not None:
            beyond = np.cumsum(rules.costs(tasks)) > most
            yield Fault(limit, "beyond the budget", tasks=np.flatnonzero(beyond))
    if problem.max_people is not None and len(problem.people_with(tasks)) > problem.max_people:
        message = f"asked, where {problem.max_people:,} may be in all"
        yield Fault("max-people", message, nodes=np.setdiff1d(tasks.users, problem.enlisted))
    left_out = problem.pinned[~problem.pinned.among(tasks, graph)]
    yield Fault("pin", "without a task that is pinned", nodes=np.unique(left_out.users))
