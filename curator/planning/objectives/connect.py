"""`plan connect`: everything into the core at least cost, or the highest connectivity that a budget buys."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from curator.compute.graph.minimums import Minimums
from curator.compute.pairing.assignment import assign
from curator.compute.pairing.market import Market
from curator.output.blocks import Block, Sentence
from curator.output.result import IF_PRESENT, as_json
from curator.planning.check import Checked, Fault
from curator.planning.effort import Effort
from curator.planning.incumbent import Incumbent
from curator.planning.objectives.base import Description
from curator.planning.objectives.core import CHOOSERS, CoreEffect, CoreObjective
from curator.planning.outlook import workload_of
from curator.planning.people import few_people
from curator.planning.polish import polished
from curator.planning.problem import MAX_TASKS, Blocked, Pairs, Problem, Solution, Solved, Value
from curator.planning.reductions import (
    Solver,
    allowing_for_misses,
    chain,
    non_response,
    pins,
    recruits,
    tasks_still_out,
    with_recruits,
)
from curator.planning.response import SEARCH, Margins, Trial

if TYPE_CHECKING:
    from curator.planning.context import PlanContext
    from curator.planning.plan import Plan
    from curator.planning.request import Request

CONFIDENCES = (0.5, 0.7, 0.8, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99, 0.995, 0.998, 0.9995, 0.9999)
DRAWS = 500


def cheapest(problem: Problem, effort: Effort) -> Solved:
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


def hedged(plain: Pairs, problem: Problem, effort: Effort) -> Solved:
    """The expected gain reaches `assurance` of all that can be kept, if the limits allow."""
    counted, response = allowing_for_misses(problem), problem.answering
    plain = cheapest(counted, effort).solution.tasks if len(problem.outstanding) else plain
    graph, margins, rng = counted.graph, Margins(counted, response), np.random.default_rng(effort.seed)
    everyone, nodes = np.ones(graph.num_nodes, bool), np.arange(graph.num_nodes)
    room, outside = margins.market.node_room(everyone), ~problem.core
    # A person who needs tasks and drops out is lost whatever the plan, and each neighbour loses a link.
    leavers = response.dropout * (nodes < graph.num_users) * (graph.degrees < counted.thresholds)
    goal = problem.assurance * (outside * problem.known * (1 - leavers)).sum()
    best, best_rank = None, (False, -1.0)
    for slack in (0, 1, 2, 4):
        lacks = (counted.thresholds + slack * outside - graph.degrees).clip(0, room)
        low, high = 0, len(CONFIDENCES)
        while low < high and not (effort.gives_up or (effort.is_spent and best is not None)):
            step = (low + high) // 2
            asks = margins.asks(nodes, lacks, room, CONFIDENCES[step])
            fits = asks.sum() <= MAX_TASKS
            found = assign(margins.market, everyone, asks, rng, effort, counted.quota, True) if fits else None
            if found is None or not found.is_complete:
                high = step
                continue
            trial = Trial(problem, found.tasks, everyone, effort.leisure)
            expected = float(trial.run(response, DRAWS, effort.seed, SEARCH).gains.mean())
            rank = (True, -float(problem.rules.cost(found.tasks))) if expected >= goal else (False, expected)
            best, best_rank = (found.tasks, rank) if rank > best_rank else (best, best_rank)
            low, high = (low, step) if expected >= goal else (step + 1, high)
        if best_rank[0] and not response.dropout:
            break
    if best is None:  # the limits allow no even margin, so add whatever part of one fits
        asks = margins.asks(nodes, (counted.thresholds - graph.degrees).clip(0), room, 0.8)
        more = (asks - plain.degrees(graph)).clip(0) * (asks.sum() <= MAX_TASKS)
        best = plain + assign(margins.market.without(plain), everyone, more, rng, effort).tasks
    return Solved(Solution(best))


def at_level(problem: Problem, level: int) -> Problem:
    """Every node needs `level`. Where the sides' thresholds differ, none needs more than its own."""
    own = problem.thresholds
    thresholds = np.full_like(own, level) if own.min() == own.max() else own.clip(max=level)
    return replace(problem, thresholds=thresholds, budget=None)


def highest_level(solver: Solver, problem: Problem, effort: Effort) -> Solved:
    """Bisect. The solution's `details` is the level that it is planned for."""
    budget, prices, low = problem.budget, problem.rules.user_costs, 0
    if budget is None:
        return solver(problem, effort)

    def attempt(level: int) -> tuple[Solved | None, bool]:
        """A plan within the budget; or None, and whether there is proven to be none."""
        try:
            solution, bound = solver(at_level(problem, level), effort.part(0.3))
        except Blocked as blocked:
            if not level:
                raise
            return None, blocked.proven
        # At one price for all, a further recruit adds as many needs as they can meet.
        holds = (
            not (problem.max_recruits and level and np.ptp(prices)) and bound.recruits == solution.recruits
        )
        proven = holds and bound.cost > budget
        if with_recruits(problem, solution.recruits).rules.cost(solution.tasks) <= budget:
            return Solved(replace(solution, details=level), bound), False
        if not level:
            raise Blocked(np.unique(solution.tasks.ends(problem.graph)[1]), proven)
        return None, proven

    best, _ = attempt(0)
    assert best is not None
    high = ceiling = level = highest_by_counting(problem)
    while low < high and not (effort.gives_up or (low and effort.is_spent)):
        effort.report(Solved(best.solution, replace(best.bound, level=ceiling)))
        found, proven = attempt(level)
        if found is not None:
            best, low = found, level
        else:
            high, ceiling = level - 1, level - 1 if proven else ceiling
        level = (low + high + 1) // 2
    return Solved(best.solution, replace(best.bound, level=ceiling))


def level_reached(problem: Problem, tasks: Pairs) -> int:
    """With the tasks still out answered too."""
    after = replace(problem, graph=tasks.added_to(problem.graph))

    def falls_short(level: int) -> bool:
        spared = sparing_barred(at_level(after, level))
        return spared.fewest_tasks(spared.thresholds) > 0

    return bisect_left(_levels(problem), True, key=falls_short)


def highest_by_counting(problem: Problem) -> int:
    """No higher level fits the budget and the caps, were every task the cheapest and served two needs."""
    graph, rules, market = problem.graph, problem.rules, Market(problem.graph, problem.rules)
    everyone = np.ones(graph.num_nodes, bool)
    most = min(int(room.sum()) for room in market.room(everyone))
    reach = graph.degrees + problem.outstanding.degrees(graph) + market.node_room(everyone)

    def is_too_high(level: int) -> bool:
        thresholds = at_level(problem, level).thresholds
        tasks, beyond_reach = problem.fewest_tasks(thresholds), np.delete(thresholds > reach, problem.barred)
        is_crowded = not problem.max_recruits and (tasks > most or bool(beyond_reach.any()))
        return is_crowded or tasks * rules.lowest_price > (problem.budget or 0)

    return bisect_left(_levels(problem), True, key=is_too_high)


def _levels(problem: Problem) -> range:
    graph, own = problem.graph, problem.thresholds
    highest = min(graph.num_users + problem.max_recruits, graph.num_items)
    return range(1, 1 + (highest if own.min() == own.max() else int(own.max())))


def _without_barred(solver: Solver, problem: Problem, effort: Effort) -> Solved:
    return solver(sparing_barred(problem), effort)


_search = chain(
    highest_level,
    recruits,
    pins,
    _without_barred,
    few_people,
    non_response(hedged),
    tasks_still_out,
    last=cheapest,
)


@dataclass(frozen=True, kw_only=True)
class ConnectEffect(CoreEffect):
    connectivity_bound: int | None = field(default=None, metadata=IF_PRESENT)


class Connect(CoreObjective):
    details = ConnectEffect
    usual_reason = "helps toward a higher connectivity"

    def clashes(self, request: "Request") -> Iterator[tuple[str, str]]:
        if request.options["budget"] is None:
            self.needs_rank(request)
        yield from self.recruits_or_few(request)
        yield from self.grows_only(request, *(() if request.options["budget"] is None else CHOOSERS))

    def next_options(self, last: "Plan", answers: int) -> dict[str, Any] | str:
        """The connectivity that a budget promised is finished, whatever that takes."""
        options = super().next_options(last, answers)
        if isinstance(options, dict) and last.details.connectivity_bound is not None:
            level, own = last.details.connectivity, last.minimums
            needs = (level, level) if last.rank else (min(level, own.per_user), min(level, own.per_item))
            return options | {"rank": None, "min_per_user": needs[0], "min_per_item": needs[1]}
        return options

    def ignores_core(self, problem: Problem) -> bool:
        return problem.quota is None and problem.budget is None

    def likely_tasks(self, problem: Problem) -> int:
        aim = problem if problem.budget is None else at_level(problem, highest_by_counting(problem))
        return aim.fewest_tasks(aim.thresholds)

    def solve(self, problem: Problem, effort: Effort) -> Solved:
        result = _search(problem, effort)
        aim = problem if problem.budget is None else at_level(problem, result.solution.details)
        return polished(with_recruits(aim, result.solution.recruits), result, effort)

    def missed_goals(self, plan: Checked) -> Iterator[Fault]:
        if plan.problem.budget is None and len(
            outside := np.setdiff1d(np.flatnonzero(~plan.hoped_core), plan.problem.barred)
        ):
            yield Fault("rank", "still outside the core", nodes=outside)
        yield from super().missed_goals(plan)

    def value(self, plan: Checked) -> Value | None:
        if (problem := plan.problem).is_uncertain:
            return None
        level = None if problem.budget is None else level_reached(problem, plan.tasks)
        return Value(level, recruits=problem.recruits, cost=problem.rules.cost(plan.tasks))

    def describe(self, context: "PlanContext", plan: Checked) -> Description:
        problem, graph, level = plan.problem, plan.problem.graph, plan.solution.details
        if problem.budget is None:
            return super().describe(context, plan)
        figures = {
            "connectivity": int((graph.degrees + (plan.tasks + problem.outstanding).degrees(graph)).min()),
            "connectivity_bound": int(min(plan.bound.level, highest_by_counting(plan.posed))),
        }
        if context.request.minimums is None:  # the gain is then counted at the level
            level = level_reached(problem, plan.tasks) if level is None else level
            plan = replace(plan, posed=at_level(plan.posed, level))
            figures |= as_json(workload_of(context, plan, Minimums(level, level)))
        description = super().describe(context, plan)
        return replace(description, figures=description.figures | figures)

    def headline(self, plan: "Plan") -> Iterator[Block]:
        yield from super().headline(plan)
        if (highest := plan.details.connectivity_bound) is not None:
            reached = plan.details.connectivity
            yield Sentence(
                f"Everyone and everything then has at least {reached:,} observations. "
                f"The budget cannot buy a connectivity above {max(highest, reached):,}."
            )


OBJECTIVE = Connect()
