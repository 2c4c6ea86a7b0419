"""`plan settle`: more labels for the items still in doubt, from the workers who have proved good."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from curator.compute.consensus import Consensus
from curator.errors import InputError
from curator.output.blocks import Block, Headline, Sentence
from curator.planning.check import Checked
from curator.planning.effort import Effort
from curator.planning.objectives.base import Description, Objective
from curator.planning.objectives.settle.asking import Doubts, next_labels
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
