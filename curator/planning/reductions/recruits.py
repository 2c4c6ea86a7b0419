"""New people: the fewest with whom a plan exists, or under a budget those who raise the gain."""

from dataclasses import replace

import numpy as np

from curator.compute.graph.sample import Ints, SampleGraph
from curator.compute.pairing.rules import NO_CAP
from curator.planning.effort import Effort
from curator.planning.problem import Pairs, Problem, Tastes
from curator.planning.reductions.reduction import Reduction, Solver
from curator.planning.solution import Blocked, Bound, Result


def recruits(solver: Solver, problem: Problem, effort: Effort) -> Result:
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


def _fewest(solver: Solver, problem: Problem, effort: Effort, blocked: Blocked) -> Result:
    """Double, then bisect. Under `connect` too many recruits are possible as well, since each has needs."""
    too_few, too_many, count, least, best = 0, problem.max_recruits + 1, 1, int(blocked.proven), None
    proven = True
    while too_few + 1 < too_many and not effort.gives_up:
        larger = with_recruits(problem, count)
        try:
            solution, bound = solver(larger, effort.part(0.25))
            best, too_many = Result(replace(solution, recruits=count), bound), count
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
    return Result(best.solution, Bound(recruits=least, cost=best.bound.cost if holds else 0))


def _if_they_help(solver: Solver, problem: Problem, effort: Effort, alone: Result) -> Result:
    """Every plan is one for the problem with all the recruits, so its bound holds for all."""
    useful = min(problem.max_recruits, int(problem.thresholds[problem.graph.nodes("items")].sum()))
    larger, known, out = with_recruits(problem, useful), problem.graph.num_users, problem.outstanding
    try:
        helped, bound = solver(larger, effort.part(1))
    except Blocked:
        return alone
    worth = problem.worth[problem.gained(alone.solution.tasks + out)].sum()
    if larger.worth[larger.gained(helped.tasks + out)].sum() <= worth:
        return Result(alone.solution, bound)
    users = helped.tasks.users
    used = np.unique(users[users >= known])
    tasks = Pairs(np.where(users >= known, known + np.searchsorted(used, users), users), helped.tasks.items)
    return Result(replace(helped, tasks=tasks, recruits=len(used)), bound)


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
