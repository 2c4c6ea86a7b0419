"""Who labels which doubtful item next, on plain arrays."""

import math
from dataclasses import dataclass

import numpy as np

from curator.compute.consensus import Consensus
from curator.compute.graph.sample import Floats, Ints
from curator.compute.pairing.market import Market
from curator.compute.pairing.rules import NO_CAP, Pairs, Rules
from curator.planning.problem import Problem

# With no cap on a worker, the round is shared among at least this part of those who can be asked.
SHARED_AMONG = 0.25
# With no cap on an item. Each round shows better who is good, so later labels are worth more.
MOST_PER_ROUND = 2
# More labels can hardly make an item surer than this lead does.
MOST_LEAD = 0.995
_SURE = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Doubts:
    """Each item's `confidence` and each worker's `accuracy`, and the confidence that is `enough`.

    `short` is the evidence that each item lacks for that, and `margin` how far its class is ahead of the
    next. Both are in the log-odds of `weights`.
    """

    confidence: Floats
    short: Floats
    margin: Floats
    accuracy: Floats
    num_classes: int
    enough: float
    ceiling: float

    @classmethod
    def of(cls, found: Consensus, enough: float) -> "Doubts":
        """An item with no label could be any class."""
        num_classes = found.labels.num_classes
        confidence, lead = (
            np.where(found.chosen >= 0, chances, 1 / num_classes)
            for chances in (found.confidence, found.lead)
        )
        needed = min((enough - found.misleading / num_classes) / max(1 - found.misleading, 1e-9), MOST_LEAD)
        short = (_log_odds(needed) - _log_odds(lead)) / found.credit
        runner_up, first = np.sort(found.evidence, axis=1)[:, -2:].T
        margin = np.where(found.chosen >= 0, first - runner_up, 0)
        return cls(confidence, short, margin, found.accuracy, num_classes, enough, found.ceiling)

    @property
    def items(self) -> Ints:
        return np.flatnonzero(self.confidence < self.enough)

    @property
    def weights(self) -> Floats:
        """How far a worker's label moves the log-odds of the class that it names."""
        return _log_odds(self.accuracy) + math.log(self.num_classes - 1)


def next_labels(problem: Problem, doubts: Doubts) -> Pairs:
    """The best worker takes the closest calls among the doubtful items, then the next best, and so on.

    An item is given only the labels that would settle it if they all agreed with its present class. It
    needs at least those, so none is wasted.
    """
    rules, items, weights, out = problem.rules, doubts.items, doubts.weights, problem.outstanding
    market, left = Market(problem.graph, rules), math.inf if problem.budget is None else problem.budget
    hoped = np.bincount(out.items, weights[out.users].clip(0), len(doubts.confidence))
    short, margin = (doubts.short - hoped)[items], (doubts.margin + hoped)[items]
    room, workers = (
        np.where(rules.item_caps < NO_CAP, rules.item_caps, MOST_PER_ROUND)[items],
        _best_first(doubts, rules),
    )
    if not len(workers):
        return Pairs()
    best = workers[: math.ceil(SHARED_AMONG * len(workers))]
    wanted = np.minimum(np.ceil(short / weights[best].mean()).clip(0), room).sum()
    price = rules.user_costs[best].mean() + rules.item_costs.mean()
    fair_share = math.ceil(min(wanted, left / price if price else math.inf) / len(best))
    parts = [Pairs()]
    for worker in workers:
        places = np.flatnonzero((short > 0) & (room > 0))
        if not len(places) or left < rules.lowest_price:
            break
        places = places[np.argsort(margin[places], kind="stable")]
        tasks = Pairs(np.full(len(places), worker), items[places])
        taken = np.flatnonzero(market.are_open(tasks) & (rules.costs(tasks) <= left))
        taken = taken[: rules.user_caps[worker] if rules.user_caps[worker] < NO_CAP else fair_share]
        taken = taken[np.cumsum(rules.costs(tasks[taken])) <= left]
        short[places[taken]] -= weights[worker]
        margin[places[taken]] += weights[worker]
        room[places[taken]] -= 1
        left -= rules.cost(tasks[taken])
        parts.append(tasks[taken])
    return Pairs(
        np.concatenate([part.users for part in parts]), np.concatenate([part.items for part in parts])
    )


def _best_first(doubts: Doubts, rules: Rules) -> Ints:
    """By the evidence that a label is expected to give, for its price. Whoever only guesses is left out."""
    edge = doubts.accuracy - (1 - doubts.accuracy) / (doubts.num_classes - 1)
    worth = doubts.weights * edge / (rules.user_costs + rules.item_costs.mean() + 1e-9)
    workers = np.flatnonzero((rules.user_capacity > 0) & (edge > 0))
    return workers[np.argsort(-worth[workers], kind="stable")]


def _log_odds(chances: Floats | float) -> Floats:
    chances = np.clip(chances, 1 - _SURE, _SURE)
    return np.log(chances / (1 - chances))
