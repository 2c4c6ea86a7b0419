"""`plan settle`: more labels for the items still in doubt, from the workers who have proved good."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from curator.compute.consensus import Consensus
from curator.compute.graph.sample import Floats, Ints
from curator.compute.pairing.market import Market
from curator.compute.pairing.rules import NO_CAP, Pairs, Rules
from curator.errors import InputError
from curator.output.blocks import Block, Headline, Sentence
from curator.planning.check import Checked
from curator.planning.effort import Effort
from curator.planning.objectives.base import Description, Objective
from curator.planning.problem import Problem, Solution, Solved
from curator.store.snapshot import Snapshot
from curator.text import count, percent

if TYPE_CHECKING:
    from curator.planning.context import PlanContext
    from curator.planning.plan import Plan


@dataclass(frozen=True, kw_only=True)
class Settling:
    confidence: float
    ceiling: float = 1
    items: int
    in_doubt: int
    items_asked: int
    outstanding: int
    accuracy_asked: float | None
    accuracy_of_all: float | None
    rank: None = None
    recruits: int = 0


class Settle(Objective):
    details = Settling
    in_child = keeps_order = False

    def pose(self, context: "PlanContext") -> Problem:
        problem = context.problem
        doubts = Doubts.of(_consensus(context.snapshot), context.request.options["confidence"])
        return replace(
            problem,
            details=doubts,
            budget=problem.campaign_left if problem.budget is None else problem.budget,
        )

    def solve(self, problem: Problem, effort: Effort) -> Solved:
        return Solved(Solution(next_labels(problem, problem.details)))

    def describe(self, context: "PlanContext", plan: Checked) -> Description:
        doubts: Doubts = plan.problem.details
        tasks, askable = plan.tasks, plan.problem.rules.available
        figures = Settling(
            confidence=doubts.enough,
            ceiling=doubts.ceiling,
            items=len(doubts.confidence),
            in_doubt=len(doubts.items),
            items_asked=len(np.unique(tasks.items)),
            outstanding=len(plan.problem.outstanding),
            accuracy_asked=float(doubts.accuracy[tasks.users].mean()) if len(tasks) else None,
            accuracy_of_all=float(doubts.accuracy[askable].mean()) if askable.any() else None,
        )
        sure, right = (
            np.floor(100 * share).astype(int)
            for share in (doubts.confidence[tasks.items], doubts.accuracy[tasks.users])
        )
        reason = pl.format("its label is {}% sure, and this person is right {}% of the time", "sure", "right")
        reasons = pl.DataFrame({"sure": sure, "right": right}).select(reason=reason)["reason"]
        return Description(figures, reasons, context.request.given())

    def blocks(self, plan: "Plan") -> Iterator[Block]:
        own: Settling = plan.details
        items, enough = count(own.items, plan.nouns["items"]), percent(own.confidence)
        doubt = f"Of {items}, {own.in_doubt:,} have a label that is less than {enough} sure."
        if not own.in_doubt:
            yield Headline(f"Every label is at least {enough} sure, so no tasks are planned.")
        elif own.accuracy_asked is None or own.accuracy_of_all is None:
            yield Headline(
                f"{doubt} No tasks are planned: the limits, or the labels asked for so far, leave none."
            )
        else:
            yield Headline(f"{doubt} {plan.size_in_words} would ask about {own.items_asked:,} of them.")
            yield from plan.load_blocks()
            asked, everyone = percent(own.accuracy_asked), percent(own.accuracy_of_all)
            yield Sentence(
                f"They are right about {asked} of the time, against {everyone} for all who can be asked."
            )
            yield Sentence("Where the new labels disagree, doubt will remain. Collect them, and plan again.")
        if own.ceiling <= own.confidence:
            yield Sentence(
                f"No label of this job can be more than {percent(own.ceiling)} sure, so none is asked about "
                "once it is nearly that. Gold items, in the attribute `gold`, can raise that limit."
            )
        if out := own.outstanding:
            yield Sentence(
                f"It counts on {count(out, 'tasks')} sent earlier; `curator expire` gives them up."
            )
        yield from plan.remarks()

    def refuse_edits(self) -> None:
        raise InputError(
            "The latest plan settles labels, and has no search to go on with or rank to judge a list by.",
            "Run `curator plan settle` again, with --forbid or --available.",
        )


def _consensus(snapshot: Snapshot) -> Consensus:
    """The very one that `results --method dawid-skene` reports."""
    from curator.findings.results.answers import load_answers
    from curator.findings.results.labels import check_classes, consensus, gold_classes

    if snapshot.graph.is_undirected:
        raise InputError("An undirected graph has no workers and items to label.", "Use `plan grow`.")
    answers = load_answers(snapshot)
    overlap = np.bincount(answers.items).max(initial=0) > 1
    if overlap:
        check_classes(
            snapshot, answers, "For more answers on each item, use `plan connect --min-per-item N`."
        )
    if not overlap or len(answers.given) < 2:
        cause = "All labels are the same" if overlap else "No item has two labels"
        hint = "Begin with `curator plan connect PROJECT --min-per-item 2`, and collect the labels."
        raise InputError(f"{cause}, so nothing shows what is in doubt or who is good.", hint)
    return consensus(snapshot, answers, "dawid-skene", gold_classes(snapshot, answers, None))


OBJECTIVE = Settle()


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
