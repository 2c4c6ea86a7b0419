"""Among equally good plans: even loads first, then pairs that the person can probably answer."""

from dataclasses import replace

import numpy as np

from curator.compute.graph.sample import SIDES, Ints, SampleGraph
from curator.compute.pairing import kernels
from curator.compute.pairing.market import Market, joined
from curator.planning.effort import Effort
from curator.planning.people import among_people
from curator.planning.problem import Pairs, Problem, Solved, Tastes

AFFINITY_RANK = 8
STEPS_PER_TASK, MAX_STEPS = 600, 4_000_000


def affinity(graph: SampleGraph) -> Tastes:
    """A rank-8 sketch of who answered what: high where people with a like history answered the item."""
    users, items = graph.users, graph.items
    if graph.is_undirected:
        users, items = np.r_[users, items], np.r_[items, users]
    sketch = np.random.default_rng(0).standard_normal((graph.num_items, AFFINITY_RANK), np.float32)
    for _ in range(3):
        per_user = kernels.summed(users, items, sketch, graph.num_users)
        sketch = np.linalg.qr(kernels.summed(items, users, per_user, graph.num_items))[0].copy()
    return Tastes(kernels.summed(users, items, sketch, graph.num_users), sketch)


def tastes_of(problem: Problem) -> Tastes:
    graph = problem.graph
    if isinstance(problem.prefer, Tastes):
        return problem.prefer
    nothing = Tastes(np.zeros((graph.num_users, 1)), np.zeros((graph.num_items, 1)))
    return affinity(graph) if problem.prefer == "affinity" else nothing


def polished(problem: Problem, result: Solved, effort: Effort) -> Solved:
    if effort.is_rough:
        return result
    effort.report(result)
    return result._replace(
        solution=replace(result.solution, tasks=better_pairs(problem, result.solution.tasks, effort))
    )


def better_pairs(problem: Problem, tasks: Pairs, effort: Effort) -> Pairs:
    """Every node outside the core keeps its number of tasks, so the cost stays and the gain does not fall."""
    graph, rules, stays = problem.graph, problem.rules, tasks.among(problem.pinned, problem.graph)
    if problem.quota is not None and problem.traits.chooses_nodes:
        # A task with an end that stays outside holds nothing up, so it is no fair swap.
        members = problem.core_with(tasks + problem.outstanding)
        stays |= ~np.logical_and(*(members[end] for end in tasks.ends(graph)))
    if problem.max_people is not None:
        rules = among_people(problem, problem.people_with(tasks)).rules
    fixed, free = tasks[stays], tasks[~stays]
    if not len(free):
        return tasks
    market = Market(graph, rules).without(fixed) if len(fixed) else Market(graph, rules)
    tastes = tastes_of(problem)
    spare, (user_classes, item_classes) = free.degrees(graph) * problem.core, _classes(problem)
    if problem.quota is not None:
        spare[graph.nodes("items")] = 0
    sides = (
        (free.users, market.rules.user_capacity, user_classes, tastes.users),
        (free.items, market.rules.item_caps, item_classes, tastes.items),
    )
    users, items = (
        kernels.Ends(
            rows.copy(),
            np.r_[np.flatnonzero(problem.core[graph.nodes(side)] & (caps > 0)), rows[:1]],
            np.bincount(rows, minlength=len(caps)),
            caps * problem.core[graph.nodes(side)],
            classes,
            np.ascontiguousarray(taste, np.float32),
        )
        for side, (rows, caps, classes, taste) in zip(SIDES, sides, strict=True)
    )
    steps = min(int(MAX_STEPS * effort.leisure), STEPS_PER_TASK * len(free))
    kernels.improve_pairs(market.openings, users, items, spare, np.sort(free.keys(graph)), steps, effort.seed)
    free = Pairs(users.rows, items.rows)
    if not graph.num_observations and graph.kind == "bipartite":
        free = joined(market, free, user_classes, np.random.default_rng(effort.seed))
    return fixed + free


def _classes(problem: Problem) -> tuple[Ints, Ints]:
    """Rows that can stand in for each other: alike in price, rate of response and the quota's group."""
    rules, response = problem.rules, problem.response
    users, items = [rules.user_costs], [rules.item_costs]
    if response is not None:
        users.append(np.rint(20 * response.user_rates).astype(np.int64))
        items.append(np.rint(20 * response.item_rates).astype(np.int64))
    if problem.quota is not None:
        users.append(problem.quota.groups + 1)
    user_classes, item_classes = (
        np.ravel_multi_index(traits, [trait.max() + 1 for trait in traits]) for traits in (users, items)
    )
    return user_classes, item_classes
