"""`--max-people`: choosing the few who are asked.

The plan that may ask anyone gives the bound. People are then chosen for the nodes that the best plan so far
brings in, and the nodes for those people, in turn.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from curator.compute.graph.cores import neighbours_within
from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.pairing.market import Market
from curator.planning.effort import Effort
from curator.planning.incumbent import Incumbent
from curator.planning.problem import Blocked, Pairs, Problem, Solved
from curator.planning.reductions import Reduction, Solver, as_if_answered, certain

FRUITLESS_TRIES, TRY_ROUNDS = 10, 2
NEEDED = 1e9  # the merit of someone without whom a goal cannot be met


def few_people(solver: Solver, problem: Problem, effort: Effort) -> Solved:
    if problem.max_people is None:
        return solver(problem, effort)
    sure = Reduction(problem, as_if_answered(certain(problem)))
    if not (problem.is_uncertain or problem.later_budget):
        return sure.solve(partial(_best_plan, solver), effort)
    bound = sure.solve(lambda posed, part: solver(_anyone(posed), part), _trying(effort)).bound
    expected = sure.simpler
    if problem.budget is not None:  # People are chosen for the answers that all the rounds will bring.
        rate = 1 if problem.floors or problem.quota else problem.answering.overall
        expected = replace(expected, budget=int(rate * (problem.budget + problem.later_budget)))
    tasks = _best_plan(solver, expected, replace(effort.part(0.4), is_rough=True)).solution.tasks
    merits = _merits(expected, expected.core_with(tasks), 0, 0) + NEEDED * _are_asked(expected, tasks)
    return Reduction(problem, among_people(problem, _best(problem, merits)), instead=bound).solve(
        solver, effort
    )


def among_people(problem: Problem, people: Ints) -> Problem:
    available = problem.rules.available & np.isin(np.arange(problem.graph.num_users), people)
    return replace(problem, rules=replace(problem.rules, available=available), max_people=None)


def _best_plan(solver: Solver, problem: Problem, effort: Effort) -> Solved:
    best, rng, most = Incumbent(problem, effort), np.random.default_rng(effort.seed), problem.max_people or 0
    free, bound = solver(_anyone(problem), replace(effort.part(0.3), is_rough=True))
    best.prove(bound.worth if problem.maximises else bound.cost)
    if effort.start is not None:
        best.offer(effort.start)
    if len(problem.people_with(free.tasks)) <= most:
        best.offer(free.tasks)
    elif np.count_nonzero(indispensable := _indispensable(problem)) > most:
        raise Blocked(np.flatnonzero(indispensable), proven=True)

    def attempt(merits: Floats, part: Effort) -> bool:
        with suppress(Blocked):
            return best.offer(solver(among_people(problem, _best(problem, merits)), part).solution.tasks)
        return False

    loads = np.bincount(free.tasks.users, minlength=problem.graph.num_users)
    tries = fruitless = 0
    while not best.is_closed and fruitless < FRUITLESS_TRIES and effort.allows(tries // 3):
        guide = best.tasks if best.tasks and tries > 1 else free.tasks
        members = problem.core_with(guide)
        per_task = problem.worth[members & ~problem.core].sum() / max(1, len(guide))
        merits = _merits(problem, members, per_task * rng.uniform(0.3, 1.5), rng.uniform(0, 0.7))
        if tries == 1:
            merits = loads + merits / (1 + merits.max())
        elif fruitless > 1:
            merits *= rng.lognormal(0, 0.02 * fruitless, len(merits))
        fruitless, tries = 0 if attempt(merits, _trying(effort)) else fruitless + 1, tries + 1
    if best.tasks is not None and not (effort.is_rough or best.is_closed or effort.is_spent):
        attempt(_are_asked(problem, best.tasks) * 1.0, replace(effort.part(0.7), start=best.tasks))
    best.close_if_small()
    return best.result()


def _trying(effort: Effort) -> Effort:
    return replace(effort.part(0.2, TRY_ROUNDS), is_rough=True, cut=set())


def _anyone(problem: Problem) -> Problem:
    """Without the limit, but for what it implies: no item gets more tasks than there are people."""
    caps = problem.rules.item_caps.clip(max=max(problem.max_people or 0, len(problem.enlisted)))
    return replace(problem, rules=replace(problem.rules, item_caps=caps), max_people=None)


def _are_asked(problem: Problem, tasks: Pairs) -> Mask:
    return np.bincount(tasks.users, minlength=problem.graph.num_users) > 0


def _indispensable(problem: Problem) -> Mask:
    """Users who must end in the core, and have too few observations. A node can also be asked about."""
    graph, must = problem.graph, np.full(problem.graph.num_nodes, problem.traits.takes_everyone)
    for floor in problem.floors:
        must[floor.nodes] |= floor.least == len(floor.nodes)
    return (must & (graph.degrees < problem.thresholds))[: graph.num_users] & (not graph.is_undirected)


def _merits(problem: Problem, members: Mask, per_link: float, own_share: float) -> Floats:
    """Someone who would enter the core is worth that, and each link that spares a newcomer a task.

    Anyone else is only as good as the tasks that they can take.
    """
    graph, users, rules = problem.graph, problem.graph.nodes("users"), problem.rules
    newcomers, market = members & ~problem.core, Market(graph, rules)
    lacks = (problem.thresholds - neighbours_within(graph, members))[users]
    everyone = np.ones(graph.num_nodes, bool)
    joins = (lacks > 0) & (lacks <= market.room(everyone)[0])
    worth = problem.worth[users] + per_link * (neighbours_within(graph, newcomers)[users] - own_share * lacks)
    for floor in problem.floors:
        worth += np.isin(np.arange(graph.num_users), floor.nodes) * newcomers[users] * worth.max()
    everyone[graph.nodes("items")] = newcomers[graph.nodes("items")] | graph.is_undirected
    room = market.room(everyone)[0] * (members[users] | joins) / np.maximum(rules.user_costs, 0.5)
    room = room * problem.answering.user_rates
    return joins * worth.clip(0) + 1e-3 * room / max(1e-9, room.max()) + NEEDED * _indispensable(problem)


def _best(problem: Problem, merits: Floats) -> Ints:
    """The people of most merit, beside the enlisted. Under a quota the groups take turns."""
    order = np.argsort(-merits, kind="stable")
    order = order[(problem.rules.user_capacity[order] > 0) & ~np.isin(order, problem.enlisted)]
    if problem.quota is not None:
        groups, turns = problem.quota.groups[order], np.full(len(order), len(order))
        for group in range(len(problem.quota.names)):
            turns[groups == group] = np.arange(np.count_nonzero(groups == group))
        order = order[np.argsort(np.where(merits[order] >= NEEDED, -1, turns), kind="stable")]
    return np.r_[problem.enlisted, order[: max(0, (problem.max_people or 0) - len(problem.enlisted))]]
