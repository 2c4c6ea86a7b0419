"""Each takes one complication out of a problem, and lifts the simpler problem's result back."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints, SampleGraph
from curator.compute.pairing.assignment import assign
from curator.compute.pairing.market import Market, fill
from curator.compute.pairing.rules import NO_CAP
from curator.planning.effort import Effort
from curator.planning.incumbent import Incumbent
from curator.planning.problem import Blocked, Bound, Pairs, Problem, Quota, Solved, Tastes

Solver = Callable[[Problem, Effort], Solved]
Step = Callable[[Solver, Problem, Effort], Solved]
Hedge = Callable[[Pairs, Problem, Effort], Solved]  # from the tasks that are best if all are answered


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

    def solve(self, solver: Solver, effort: Effort) -> Solved:
        start, graph = effort.start, self.whole.graph
        if start is not None:
            start = start[~start.among(self.given, graph)] if self.given.among(start, graph).all() else None
        inner = replace(effort, start=start, report=lambda result: effort.report(self.lift(result)))
        try:
            return self.lift(solver(self.simpler, inner))
        except Blocked as blocked:
            raise Blocked(blocked.nodes, blocked.proven and self.instead is None) from None

    def lift(self, result: Solved) -> Solved:
        solution, bound = result
        if len(self.given):
            solution = replace(solution, tasks=self.given + solution.tasks)
        worth, cost = bound.worth + self._head_start, bound.cost + self.whole.rules.cost(self.given)
        return Solved(solution, self.instead or replace(bound, worth=worth, cost=cost))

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
    if problem.max_people is not None:
        rest = replace(rest, enlisted=problem.people_with(tasks))
    return Reduction(problem, rest, tasks, instead)


def pins(solver: Solver, problem: Problem, effort: Effort) -> Solved:
    return taking(problem, problem.pinned).solve(solver, effort)


def as_if_answered(problem: Problem) -> Problem:
    """The tasks still out count as observations."""
    if not len(problem.outstanding):
        return problem
    graph = problem.outstanding.added_to(problem.graph)
    return replace(problem, graph=graph, outstanding=Pairs(), outstanding_chances=np.zeros(0))


def tasks_still_out(solver: Solver, problem: Problem, effort: Effort) -> Solved:
    return Reduction(problem, as_if_answered(problem)).solve(solver, effort)


def non_response(hedge: Hedge) -> Step:
    def step(solver: Solver, problem: Problem, effort: Effort) -> Solved:
        if not (problem.is_uncertain or problem.later_budget):
            return solver(problem, effort)
        if not problem.has_spares:
            return solver(certain(problem), effort)
        # A round that others will follow need not meet the floors itself.
        sure = replace(certain(problem), floors=() if problem.later_budget else problem.floors)
        plain = solver(sure, effort.part(0.3, rounds=5, leads=True))
        effort.report(plain)
        try:
            hedged = Reduction(problem, problem, instead=plain.bound)
            return hedged.solve(lambda *rest: hedge(plain.solution.tasks, *rest), effort)
        except Blocked:
            if sure.floors != problem.floors:  # say so if even all the rounds cannot meet them
                in_all = (problem.budget or 0) + problem.later_budget
                solver(replace(certain(problem), budget=in_all), effort.part(1))
            return plain

    return step


def certain(problem: Problem) -> Problem:
    """One round, in which every task is answered."""
    return replace(
        problem, response=None, later_budget=0, outstanding_chances=np.ones(len(problem.outstanding))
    )


def allowing_for_misses(problem: Problem) -> Problem:
    """Tasks still out count as observations, and each node needs as many more as it should expect to miss."""
    counted, graph = as_if_answered(problem), problem.graph
    if counted is problem:
        return problem
    ends = np.concatenate(problem.outstanding.ends(graph))
    misses = np.bincount(ends, np.tile(1 - problem.outstanding_chances, 2), graph.num_nodes)
    wanted = problem.thresholds + np.ceil(misses - 1e-9).astype(np.int64) * ~problem.core
    # A node that was sent every pair it can have gets no second chance, so it cannot need more.
    reach = counted.graph.degrees + Market(counted.graph, problem.rules).node_room(np.ones(len(misses), bool))
    return replace(counted, thresholds=np.maximum(problem.thresholds, np.minimum(wanted, reach)))


def quota_first(solver: Solver, problem: Problem, effort: Effort) -> Solved:
    """Meet the quota through the people whom a plan without it would bring in. That plan gives the bound."""
    plain, quota, rules = replace(problem, quota=None), problem.quota, problem.rules
    if quota is None or not quota.lacks(problem.graph).any():
        return solver(plain, effort)
    best, (free, bound) = Incumbent(problem, effort), solver(plain, effort.part(0.4))
    rng, wanted = np.random.default_rng(effort.seed), free.tasks.degrees(problem.graph) * ~problem.core
    cheapest, helpful = (_quota_tasks(problem, quota, asks, rng) for asks in (0 * wanted, wanted))
    budget = np.inf if problem.budget is None else problem.budget
    if rules.cost(cheapest) > budget:
        raise Blocked(np.unique(cheapest.ends(problem.graph)[1]), proven=True)
    best.prove(bound.worth if problem.maximises else max(bound.cost, rules.cost(cheapest)))
    with suppress(Blocked):
        first = cheapest if rules.cost(helpful) > budget else helpful
        best.offer(taking(plain, first, best.bound).solve(solver, effort).solution.tasks)
    best.close_if_small()
    return best.result()


def for_the_quota(problem: Problem, tasks: Pairs) -> Pairs:
    """As few of a plan's tasks as meet the quota."""
    if (quota := problem.quota) is None:
        return Pairs()
    groups, lacks = quota.groups[tasks.users], quota.lacks(problem.graph, problem.outstanding)
    turns = pl.DataFrame({"group": groups, "item": tasks.items}).select(
        pl.int_range(pl.len()).over("group", "item")
    )
    return tasks[(groups >= 0) & (turns.to_series().to_numpy() < lacks[groups, tasks.items])]


def small_groups(problem: Problem) -> Iterator[tuple[str, int, int, int]]:
    """Each group that cannot meet the quota: its name and size, the answers it lacks, and those to be had."""
    if (quota := problem.quota) is None:
        return
    graph, rng = problem.graph, np.random.default_rng(0)
    for group, needs in enumerate(quota.lacks(graph, problem.outstanding)):
        members = (problem.rules.user_capacity > 0) & (quota.groups == group)
        market = Market(graph, replace(problem.rules, available=members, item_caps=needs))
        wanted = np.r_[np.zeros(graph.num_users, np.int64), needs]
        found = assign(market, np.ones(graph.num_nodes, bool), wanted, rng, Effort(is_rough=True))
        if not found.is_complete:
            yield quota.names[group], int(members.sum()), int(needs.sum()), len(found.tasks)


def _quota_tasks(problem: Problem, quota: Quota, wanted: Ints, rng: np.random.Generator) -> Pairs:
    """Exactly the tasks that the quota needs. With nothing `wanted` of any user, they are the cheapest."""
    graph, rules, tasks, lacks = problem.graph, problem.rules, Pairs(), quota.lacks(problem.graph)
    unserved, everyone = lacks.sum(axis=0) > rules.item_caps, np.ones(graph.num_nodes, bool)
    for group, item_needs in enumerate(lacks):
        members = rules.available & (quota.groups == group)
        market = Market(graph, replace(rules, available=members, item_caps=item_needs))
        most = np.minimum(wanted[: graph.num_users], market.room(everyone)[0])
        user_needs = fill(0 * most, most, 0 * most, int(item_needs.sum()), rng)
        found = assign(market, everyone, np.r_[user_needs, item_needs], rng, Effort())
        unserved |= found.unmet[graph.nodes("items")] > 0
        tasks += found.tasks
    if unserved.any():
        raise Blocked(graph.item_offset + np.flatnonzero(unserved), proven=True)
    return tasks


def recruits(solver: Solver, problem: Problem, effort: Effort) -> Solved:
    if not problem.max_recruits:
        return solver(problem, effort)
    # The cost ranks after the number of recruits, so its bound carries over. That on the worth does not.
    nobody = Reduction(
        problem, replace(problem, max_recruits=0), instead=Bound() if problem.maximises else None
    )
    try:
        alone = nobody.solve(solver, effort.part(0.4, leads=True))
    except Blocked as blocked:
        return _fewest(solver, problem, effort, blocked)
    return _if_they_help(solver, problem, effort, alone) if problem.maximises else alone


def _fewest(solver: Solver, problem: Problem, effort: Effort, blocked: Blocked) -> Solved:
    """Double, then bisect. Under `connect` too many recruits are possible as well, since each has needs."""
    too_few, too_many, count, least, best = 0, problem.max_recruits + 1, 1, int(blocked.proven), None
    proven = True
    while too_few + 1 < too_many and not effort.gives_up:
        larger = with_recruits(problem, count)
        try:
            solution, bound = solver(larger, effort.part(0.25))
            best, too_many = Solved(replace(solution, recruits=count), bound), count
        except Blocked as failure:
            if problem.traits.takes_everyone and (failure.nodes < larger.graph.num_users).all():
                too_many, proven = count, failure.proven
            else:
                too_few, least = count, count + 1 if failure.proven else least
        doubles = too_many > problem.max_recruits
        count = min(2 * count, problem.max_recruits) if doubles else (too_few + too_many) // 2
    if best is None:
        raise Blocked(blocked.nodes, proven and least == too_many)
    holds = least == best.solution.recruits and not problem.maximises
    return Solved(best.solution, Bound(recruits=least, cost=best.bound.cost if holds else 0))


def _if_they_help(solver: Solver, problem: Problem, effort: Effort, alone: Solved) -> Solved:
    """Every plan is one for the problem with all the recruits, so its bound holds for all."""
    useful = min(problem.max_recruits, int(problem.thresholds[problem.graph.nodes("items")].sum()))
    larger, known, out = with_recruits(problem, useful), problem.graph.num_users, problem.outstanding
    try:
        helped, bound = solver(larger, effort.part(1))
    except Blocked:
        return alone
    worth = problem.worth[problem.gained(alone.solution.tasks + out)].sum()
    if larger.worth[larger.gained(helped.tasks + out)].sum() <= worth:
        return Solved(alone.solution, bound)
    users = helped.tasks.users
    used = np.unique(users[users >= known])
    tasks = Pairs(np.where(users >= known, known + np.searchsorted(used, users), users), helped.tasks.items)
    return Solved(replace(helped, tasks=tasks, recruits=len(used)), bound)


def with_recruits(problem: Problem, count: int) -> Problem:
    """More users with no observations. They are typical in price and response, and always eligible."""
    if not count:
        return problem
    graph, rules, known = problem.graph, problem.rules, problem.graph.num_users

    def grown(values: np.ndarray, value: object) -> np.ndarray:
        return np.insert(values, np.full(count, known), value, axis=0)  # type: ignore[call-overload]

    def shifted(nodes: Ints) -> Ints:
        return nodes + count * (nodes >= known)

    caps = rules.user_caps[rules.user_caps > 0]
    response, quota, tastes = problem.response, problem.quota, problem.prefer
    return replace(
        problem,
        graph=SampleGraph(graph.kind, known + count, graph.num_items, graph.users, graph.items),
        thresholds=grown(problem.thresholds, problem.thresholds[:known].max()),
        rules=replace(
            rules,
            user_caps=grown(rules.user_caps, int(np.median(caps)) if len(caps) else NO_CAP),
            available=grown(rules.available, True),
            user_costs=grown(rules.user_costs, int(np.median(rules.user_costs))),
            user_class=grown(rules.user_class, len(rules.eligible)),
            eligible=np.vstack([rules.eligible, np.ones(rules.eligible.shape[1], bool)]),
        ),
        weights=None if problem.weights is None else grown(problem.weights, 0),
        floors=tuple(replace(floor, nodes=shifted(floor.nodes)) for floor in problem.floors),
        worst_first=tuple(replace(floor, nodes=shifted(floor.nodes)) for floor in problem.worst_first),
        barred=shifted(problem.barred),
        favoured=shifted(problem.favoured),
        quota=quota and replace(quota, groups=grown(quota.groups, -1)),
        response=response
        and replace(response, user_rates=grown(response.user_rates, response.user_rates.mean())),
        prefer=Tastes(grown(tastes.users, 0), tastes.items) if isinstance(tastes, Tastes) else tastes,
        max_recruits=0,
        recruits=count,
    )
