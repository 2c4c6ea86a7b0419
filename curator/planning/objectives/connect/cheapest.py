"""Raising every node to its threshold at least cost."""

from dataclasses import replace

import numpy as np

from curator.compute.pairing.assign import assign
from curator.compute.pairing.market import Market
from curator.planning.effort import Effort
from curator.planning.incumbent import Incumbent
from curator.planning.problem import Problem
from curator.planning.solution import Result


def cheapest(problem: Problem, effort: Effort) -> Result:
    graph, best = problem.graph, Incumbent(problem, effort.part(1))
    everyone, needs = np.ones(graph.num_nodes, bool), (problem.thresholds - graph.degrees).clip(0)
    rng = np.random.default_rng(effort.seed)
    found = assign(
        Market(graph, problem.rules), everyone, needs, rng, effort, problem.quota, all_or_none=True
    )
    best.prove(found.bound)
    if found.is_complete:
        best.offer(found.tasks, everyone)
    best.close_if_small()
    return best.result(np.flatnonzero(found.unmet))


def sparing_barred(problem: Problem) -> Problem:
    """A barred item with too few observations stays outside the core: it needs nothing, helps nobody."""
    graph, out, spared = problem.graph, problem.outstanding, np.zeros(problem.graph.num_nodes, bool)
    spared[problem.barred] = (graph.degrees + out.degrees(graph) < problem.thresholds)[problem.barred]
    if not spared.any():
        return problem
    counts = ~np.logical_or(*(spared[end] for end in out.ends(graph)))
    return replace(
        problem,
        graph=graph.keeping(graph.pairs_among(~spared)),
        thresholds=problem.thresholds * ~spared,
        rules=replace(problem.rules, user_caps=problem.rules.user_caps * ~spared[: graph.num_users]),
        outstanding=out[counts],
        outstanding_chances=problem.outstanding_chances[counts],
    )
