"""Every group heard on every item, for a search that chooses nodes and knows no groups."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints
from curator.compute.pairing.assign import assign
from curator.compute.pairing.market import Market
from curator.compute.pairing.shares import fill
from curator.planning.effort import Effort
from curator.planning.incumbent import Incumbent
from curator.planning.problem import Pairs, Problem, Quota
from curator.planning.reductions.reduction import Solver, taking
from curator.planning.solution import Blocked, Result


def quota_first(solver: Solver, problem: Problem, effort: Effort) -> Result:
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
