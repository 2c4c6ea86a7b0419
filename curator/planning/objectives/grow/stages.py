"""A campaign in rounds: each aims at what the rest of the budget can finish, and only late ones over-ask."""

import math
from bisect import bisect
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from curator.compute.graph.cores import neighbours_within
from curator.compute.graph.sample import SIDES, Ints, Mask
from curator.compute.pairing.assignment import assign
from curator.planning.effort import Effort
from curator.planning.objectives.grow.search import grow
from curator.planning.problem import Blocked, Pairs, Problem, Response
from curator.planning.response import MIN_ASKED, Margins, absences, asks_for_one, forecast, silent_people

MOST_ROUNDS = 6
WARY_ROUNDS, LIKELY_ABSENT = 3, 0.5
PILOT_SHARE = 0.2
LAST_SHARE = 0.05  # of the whole budget: so little is spent in one round, and no less is kept for it
RISK = 0.005  # that the last round leaves some need open
ANSWERS_PER_NEED = 0, 1, 1.5, 2.2  # what a round may ask for, beside one task for each need
LEAP = 1.05  # an aim that gains this much more for each answer has crossed a cliff
BOLDNESS = (0.15, 0.4, 1)  # shares of what is kept for margins that an aim may spend


@dataclass(frozen=True)
class CampaignStage:
    """Of the budget that is `left`, so much is `kept` for spares. This round `asks` so often for a need."""

    left: int
    kept: int = 0
    asks: int = 1


class Finish(NamedTuple):
    tasks: float
    asks: int  # for each need, in the first of the rounds


def staged(
    problem: Problem, total: int, left: int, rounds_left: int, asked: Pairs, answered: Mask
) -> Problem:
    """The next round of a campaign that has seen so much. The problem's own response serves until it has."""
    graph, rules = problem.graph, problem.rules
    response = forecast(graph, asked, answered, problem.answering.dropout)
    is_pilot = len(asked) < MIN_ASKED and problem.response is None
    if response is None and (is_pilot or len(asked) >= MIN_ASKED):
        rate = (answered.sum() + 1) / (len(asked) + 2)
        response = replace(Response.uniform(graph, rate), doubt=len(asked) and 1 / (len(asked) + 2))
    response = response or problem.answering
    is_silent = np.asarray(silent_people(response))
    if len(asked) >= MIN_ASKED and (found := absences(asked, answered, graph.num_users)):
        # No spares make up for a person who never answers, so the last rounds count only on those who have.
        is_silent = found[1] > (0 if rounds_left <= WARY_ROUNDS else LIKELY_ABSENT)
        response = replace(response, user_rates=found[0] * (1 - found[1]), dropout=0)
    rules = replace(rules, available=rules.available & ~is_silent)
    problem = replace(
        problem, rules=rules, response=response, budget=left, later_budget=0, details=CampaignStage(left)
    )
    if rounds_left <= 1 or left <= max(1, LAST_SHARE * total):
        return problem
    rate, price = expected_rate(problem), _usual_price(problem)
    affordable = bisect(
        range(1, int(left / price) + 1),
        left / price,
        key=lambda needs: finish(needs, rate, rounds_left).tasks,
    )
    asks = finish(affordable, rate, rounds_left).asks
    kept = max(1, int(max(LAST_SHARE * total, left - price * affordable / rate)))
    pilot = max(math.ceil(PILOT_SHARE * left), min(MIN_ASKED, left // 3))
    budget = pilot if is_pilot else min(left - 1, max(left - kept, int(price * affordable * asks)))
    stage = CampaignStage(left, kept, 1 if is_pilot else asks)
    return replace(problem, budget=budget, later_budget=left - budget, details=stage)


def finish(needs: float, rate: float, rounds: int) -> Finish:
    """The cheapest way to meet every need, since one that stays open can undo a whole cluster.

    Spares are mostly wasted, but leave fewer needs to the last round, which must ask many times for each.
    """
    if rounds == 1:
        return Finish(needs * asks_for_one(rate, RISK / max(1, 2 * needs)), 1)

    def asking(asks: int) -> Finish:
        missed = needs * (1 - rate) ** asks
        bad_luck = math.sqrt(missed) if rounds == 2 else 0
        return Finish(needs * asks + finish(missed + bad_luck, rate, rounds - 1).tasks, asks)

    return min(map(asking, {max(1, round(answers / rate)) for answers in ANSWERS_PER_NEED}))


def _usual_price(problem: Problem) -> float:
    return max(1.0, float(problem.rules.user_costs.mean() + problem.rules.item_costs.mean()))


def expected_rate(problem: Problem) -> float:
    """Among those who can be asked, and a standard error to the safe side."""
    response, askable = problem.answering, problem.rules.user_capacity > 0
    rates = response.user_rates[askable] if askable.any() else response.user_rates
    rate = np.median(rates) * np.median(response.item_rates) * (1 - response.dropout)
    return max(0.01, float(rate) * (1 - min(0.3, response.doubt)))


def first_stage(problem: Problem, effort: Effort) -> tuple[Pairs, Mask]:
    """This round's tasks, and the core that all the rounds together aim at.

    Nodes that lack little are finished first. Margins cost least on large needs, so those come last.
    """
    graph, budget, margins = problem.graph, problem.budget or 0, Margins(problem, problem.answering)
    rate, total = float(np.median(margins.rates)), budget + problem.later_budget
    kept, asks = 0 if problem.answering.is_certain else _kept_for_margins(problem), 1
    if isinstance(problem.details, CampaignStage):
        rate, kept, asks = expected_rate(problem), problem.details.kept, problem.details.asks
    aim = _aim(problem, int(rate * (total - kept)), int(rate * total), effort)
    members = problem.core_with(aim)
    lacks = members * (problem.thresholds - neighbours_within(graph, members)).clip(0)
    count, rng = len(aim), np.random.default_rng(effort.seed)
    if asks > 1:
        sure = 1 - (1 - rate) ** (asks - 0.5)
        lacks = margins.asks(np.arange(graph.num_nodes), lacks, margins.market.node_room(members), sure)
        count = graph.tasks_for(lacks)
    while True:
        tasks = assign(margins.market, members, _smallest_first(problem, lacks, count), rng, effort).tasks
        if (cost := problem.rules.cost(tasks)) <= budget:
            return tasks, members
        count = min(count - 1, count * budget // cost)


def _aim(problem: Problem, wary: int, bold: int, effort: Effort) -> Pairs:
    """The plan for the `wary` number of answers, unless a cluster or a floor needs a few more.

    A cluster enters whole or not at all, so giving it up for a margin could waste every earlier round.
    """

    @cache
    def attempt(answers: int) -> tuple[Pairs | None, float]:
        certain = replace(problem, budget=answers, later_budget=0, response=None)
        try:
            tasks = grow(certain, effort.part(0.9 if wary == bold else 0.6, rounds=6)).solution.tasks
        except Blocked:
            return None, -1.0
        return tasks, float(problem.worth[problem.gained(tasks)].sum())

    best, worth = attempt(wary)
    to_beat = LEAP * worth / max(1, wary)
    for answers in sorted({wary + math.ceil(share * (bold - wary)) for share in BOLDNESS} - {wary}):
        # No fewer answers gain more than the most do, which usually saves a search.
        if attempt(bold)[1] > to_beat * answers:
            tasks, worth = attempt(answers)
            if tasks is not None and worth > to_beat * answers:
                best, to_beat = tasks, worth / answers
    if best is None:
        raise Blocked(np.zeros(0, np.int64), proven=False)
    return best


def _kept_for_margins(problem: Problem) -> float:
    """What the last round will spend on over-asking. The figures come from rehearsals on MovieLens."""
    budget, price = problem.budget or 0, _usual_price(problem)
    total = budget + problem.later_budget
    for_stragglers = price * (42 + 1.5 * (total / price) ** 0.5)
    # Rounds that do not shrink leave much of the work, and so much of the risk, to the last.
    of_last_round = 0.65 if problem.later_budget >= 0.8 * budget else 0.3
    return min(0.55 * total, max(of_last_round * min(budget, problem.later_budget), for_stragglers))


def _smallest_first(problem: Problem, lacks: Ints, tasks: int) -> Ints:
    graph, asks = problem.graph, np.zeros_like(lacks)
    for side in SIDES:
        nodes = np.arange(graph.num_nodes)[graph.nodes(side)]
        nodes = nodes[np.argsort(lacks[nodes], kind="stable")]
        before = np.cumsum(lacks[nodes]) - lacks[nodes]
        asks[nodes] = (tasks * (2 if graph.is_undirected else 1) - before).clip(0, lacks[nodes])
    return asks
