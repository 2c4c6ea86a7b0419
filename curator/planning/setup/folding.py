"""Folding the core away, for data that does not fit in memory.

The core stays whatever is asked, so its members need nothing, and the pairs between them play no part. Every
task that helps has an end outside, and all the observations of that end are kept. So the folded problem has
the same plans, the same gains and the same bounds as the whole.
"""

from dataclasses import replace

import numpy as np

from curator.compute.graph.cores import core_mask
from curator.planning.objectives import objective_named
from curator.planning.objectives.core import CoreObjective
from curator.planning.problem import Pairs
from curator.planning.setup.context import PlanContext
from curator.planning.solution import Result
from curator.store.engines.streamed import SOLVER_BYTES, StreamedGraph

_BYTES_PER_NODE, _BYTES_PER_PAIR, _BYTES_PER_TASK = 250, 60, 150  # at a plan's peak


def folded(context: PlanContext, listed: Pairs | None = None) -> PlanContext:
    """The context as it is, if the data fits. It will be asked whether `listed` pairs are observed."""
    problem, engine = context.problem, context.snapshot.database.engine
    graph, objective = problem.graph, objective_named(problem.objective)
    for_nodes = SOLVER_BYTES + _BYTES_PER_NODE * graph.num_nodes
    if engine.holds(2 * (for_nodes + _BYTES_PER_PAIR * graph.num_observations)):  # The child has a copy.
        return context
    if not (isinstance(objective, CoreObjective) and objective.ignores_core(problem)):
        return (
            replace(context, problem=replace(problem, graph=graph.whole))
            if isinstance(graph, StreamedGraph)
            else context
        )
    kept = ~core_mask(graph, problem.thresholds)
    outside, named = kept.sum(), problem.pinned + (listed or Pairs())
    named = named[(named.users >= 0) & (named.users < graph.num_users) & (named.items >= 0)]
    kept[named.users[~kept[named.items + graph.item_offset]]] = True
    kept[[0, graph.item_offset]] = True  # with their thresholds, for whatever asks what a side needs
    pairs = min(int(graph.degrees[kept].sum()), graph.num_observations)
    engine.reserve(
        for_nodes
        + _BYTES_PER_PAIR * pairs
        + _BYTES_PER_TASK * (objective.likely_tasks(problem) if listed is None else len(listed)),
        f"Planning for the {outside:,} entities outside the core",
        ", or plan at a lower rank",
    )
    smaller = replace(problem, graph=graph.touching(kept), thresholds=problem.thresholds * kept)
    return replace(context, problem=smaller, folded_away=~kept)


def unfolded(context: PlanContext, result: Result) -> Result:
    """Without any task between two members of the core: it would help nobody, and may be observed."""
    if context.folded_away is None:
        return result
    tasks, graph = result.solution.tasks, context.problem.graph
    users = np.r_[context.folded_away[graph.nodes("users")], np.zeros(result.solution.recruits, bool)]
    inside = users[tasks.users] & context.folded_away[graph.nodes("items")][tasks.items]
    return result._replace(solution=replace(result.solution, tasks=tasks[~inside]))
