"""Exact search with CP-SAT: over pairs for a small problem, and over the model's nodes for a middling one.

CP-SAT works in 64-bit integers and reports its objective as a double. Whatever would not fit is rounded or
left out in the direction that keeps the bound true, and a model that it refuses proves nothing.
"""

import math
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TYPE_CHECKING, Any

import numpy as np

from curator.compute.graph.sample import Floats, Mask, SampleGraph
from curator.compute.pairing.market import Market
from curator.planning.effort import Effort
from curator.planning.problem import Pairs, Problem

if TYPE_CHECKING:
    from curator.planning.objectives.grow.model import Model

MAX_PAIRS = 3_000
MAX_MODEL_SIZE = 5_000
WORK_LIMIT = 4.0  # in CP-SAT's deterministic seconds
MAX_ACTIVITY = 2**60  # a constraint's terms must sum to less than 2**62, and all domains to less than 2**63
MAX_OBJECTIVE = 2**52  # a double holds every whole number up to twice this


def is_small(problem: Problem) -> bool:
    graph = problem.graph
    return graph.num_users * graph.num_items <= MAX_PAIRS + min(graph.num_observations, MAX_PAIRS)


def is_middling(model: "Model") -> bool:
    return len(model) + model.links.num_observations <= MAX_MODEL_SIZE


def best_tasks(problem: Problem, effort: Effort) -> tuple[Pairs | None, float]:
    """A plan, if one is found, and a bound. Every limit is modelled as it stands."""
    graph, rules, sat = problem.graph, problem.rules, _Sat(effort)
    pairs = Market(graph, rules).all_open(np.arange(graph.num_users), np.arange(graph.num_items))
    asked = sat.variables(np.zeros(len(pairs)), 1)
    inside = sat.variables(problem.core | problem.traits.takes_everyone, 1)
    support = sat.links(graph, inside)
    for first, second, task in zip(*pairs.ends(graph), asked, strict=True):
        sat.add(sat.link(support, inside, first, second) <= task)
    for node in np.flatnonzero(~problem.core):
        sat.add(sat.sum(support[node]) >= int(problem.thresholds[node]) * inside[node])
    for rows, caps in ((pairs.users, rules.user_caps), (pairs.items, rules.item_caps)):
        for row in np.unique(rows):
            sat.add(sat.sum(asked[rows == row]) <= int(caps[row]))
    if problem.max_people is not None:
        people = sat.variables(np.isin(np.arange(graph.num_users), problem.enlisted), 1)
        sat.add(sat.sum(people) <= max(problem.max_people, len(problem.enlisted)))
        for task, person in zip(asked, people[pairs.users], strict=True):
            sat.add(task <= person)
    keys = pairs.keys(graph)
    for key in np.unique(keys) if graph.is_undirected else ():
        sat.model.add_at_most_one(asked[keys == key])
    for floor in problem.floors:
        sat.add(sat.sum(inside[floor.nodes]) >= floor.least)
    if quota := problem.quota:
        for (group, item), need in np.ndenumerate(quota.lacks(graph)):
            sat.add(sat.sum(asked[(quota.groups[pairs.users] == group) & (pairs.items == item)]) >= int(need))
    cost = sat.sum(asked, rules.costs(pairs))
    if problem.budget is None:
        picked, bound = sat.least(cost, asked)
    else:
        sat.add(cost <= problem.budget)
        picked, bound = sat.most(inside, problem.worth * ~problem.core, problem.grain, np.r_[asked, inside])
        if picked is not None:
            for node in inside[picked[len(asked) :]]:
                sat.add(node == 1)
            cheapest, _ = sat.least(cost, asked)
            picked = picked[: len(asked)] if cheapest is None else cheapest
    return None if picked is None else pairs[picked], bound


def best_nodes(model: "Model", grain: float, hint: Mask, effort: Effort) -> tuple[Mask | None, float]:
    """The model's own optimum, which bounds every plan that gains something."""
    sat = _Sat(effort)
    chosen, lacks = sat.variables(model.forced, 1), sat.variables(0 * model.caps, model.caps)
    for node, support in enumerate(sat.links(model.links, chosen)):
        sat.add(sat.sum(support) + lacks[node] >= int(model.needs[node]) * chosen[node])
        sat.model.add_hint(chosen[node], int(hint[node]))
    rows, dearest = [], 0
    for row in model.rows:
        whole = 2 / (row.spends or 1)  # undoes the row's scaling, and its halves
        weights = np.rint(
            whole * np.r_[row.per_node, 0 * model.caps if row.per_task is None else row.per_task]
        )
        activity = int(np.abs(weights) @ np.r_[np.ones(len(model)), model.caps] + abs(whole * row.limit))
        if activity < MAX_ACTIVITY:
            # The scaling lost the last digits of a very large figure, so allow for them.
            limit = round(whole * row.limit) + activity // 10**14
            rows.append((sat.sum(np.r_[chosen, lacks], weights) - limit, row.spends))
            dearest = max(dearest, activity)
    (cost,) = sat.variables(np.zeros(1), dearest if model.budget is None else min(dearest, int(model.budget)))
    for excess, spends in rows:
        sat.add(excess <= 2 * bool(spends) * cost)
    return sat.least(cost, chosen) if model.budget is None else sat.most(chosen, model.worth, grain, chosen)


class _Sat:
    """`least` and `most` give the `wanted` variables of the best solution found, and a bound."""

    def __init__(self, effort: Effort) -> None:
        from ortools.sat.python import cp_model

        self.api, self.model, self.effort = cp_model, cp_model.CpModel(), effort
        self.add = self.model.add

    def variables(self, lows: Any, highs: Any) -> np.ndarray:
        ends = np.broadcast(lows, highs)
        return np.array([self.model.new_int_var(int(low), int(high), "") for low, high in ends], object)

    def sum(self, variables: Any, weights: Any = 1) -> Any:
        whole = np.broadcast_to(weights, len(variables)).astype(np.int64)
        return self.api.LinearExpr.weighted_sum(list(variables), whole.tolist())

    def link(self, support: list[list[Any]], inside: np.ndarray, first: int, second: int) -> Any:
        """A variable that supports both ends, and is set only if both are inside."""
        both = self.model.new_bool_var("")
        for end in (first, second):
            self.add(both <= inside[end])
            support[end].append(both)
        return both

    def links(self, graph: SampleGraph, inside: np.ndarray) -> list[list[Any]]:
        support: list[list[Any]] = [[] for _ in inside]
        for first, second in zip(graph.users, graph.items + graph.item_offset, strict=True):
            self.link(support, inside, first, second)
        return support

    def most(
        self, nodes: np.ndarray, worth: Floats, grain: float, wanted: np.ndarray
    ) -> tuple[Mask | None, float]:
        units = np.rint(worth / grain)
        step = max(1, math.ceil(2 * units.sum() / MAX_OBJECTIVE))
        picked, bound = self.least(self.sum(nodes, -np.ceil(units / step)), wanted)
        return picked, -bound * step * grain

    def least(self, objective: Any, wanted: np.ndarray) -> tuple[Mask | None, float]:
        self.model.minimize(objective)
        solver = self.api.CpSolver()
        solver.parameters.num_workers = 1  # repeatable
        solver.parameters.linearization_level = 2
        solver.parameters.catch_sigint_signal = False
        solver.parameters.absolute_gap_limit = 0
        solver.parameters.random_seed = self.effort.seed
        solver.parameters.max_deterministic_time = WORK_LIMIT
        solver.parameters.max_time_in_seconds = min(max(self.effort.seconds_left, 0.2), 1e9)
        with ThreadPoolExecutor(1) as aside:  # so that this thread can hear a stop
            solving = aside.submit(solver.solve, self.model)
            while not wait([solving], 0.2).done:
                if self.effort.is_spent:
                    solver.stop_search()
        if (status := solving.result()) not in (self.api.OPTIMAL, self.api.INFEASIBLE):
            self.effort.has_less_than(1e-3)  # notes it, if the time was the reason
        if status not in (self.api.OPTIMAL, self.api.FEASIBLE):
            return None, math.inf if status == self.api.INFEASIBLE else -math.inf
        bound = round(solver.objective_value if status == self.api.OPTIMAL else solver.best_objective_bound)
        picked = np.array([solver.value(variable) for variable in wanted], bool)
        return picked, bound - abs(bound) // MAX_OBJECTIVE
