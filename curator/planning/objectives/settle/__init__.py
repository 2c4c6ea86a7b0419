"""`plan settle`: more labels for the items still in doubt, from the workers who have proved good."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from curator.compute.consensus.dawid_skene import dawid_skene
from curator.compute.consensus.labels import CrowdLabels
from curator.errors import InputError
from curator.planning.check import Checked
from curator.planning.effect import remarks, size, workload
from curator.planning.effort import Effort
from curator.planning.objectives.base import Description, Figures, Objective
from curator.planning.objectives.settle.asking import Doubts, next_labels
from curator.planning.problem import Problem, Solution, Solved
from curator.store.snapshot import Snapshot
from curator.store.standing_answers import standing_answers
from curator.text import count, percent

if TYPE_CHECKING:
    from curator.planning.context import PlanContext

MOST_CLASSES = 500


class Settle(Objective):
    in_child = keeps_order = False

    def pose(self, context: "PlanContext") -> Problem:
        problem = context.problem
        doubts = Doubts.of(dawid_skene(_labels(context.snapshot)), context.request.options["confidence"])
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
        figures = {
            "rank": None,
            "recruits": 0,
            "confidence": doubts.enough,
            "items": len(doubts.confidence),
            "in_doubt": len(doubts.items),
            "items_asked": len(np.unique(tasks.items)),
            "outstanding": len(plan.problem.outstanding),
            "accuracy_asked": float(doubts.accuracy[tasks.users].mean()) if len(tasks) else None,
            "accuracy_of_all": float(doubts.accuracy[askable].mean()) if askable.any() else None,
        }
        sure, right = (
            np.floor(100 * share).astype(int)
            for share in (doubts.confidence[tasks.items], doubts.accuracy[tasks.users])
        )
        reason = pl.format("its label is {}% sure, and this person is right {}% of the time", "sure", "right")
        reasons = pl.DataFrame({"sure": sure, "right": right}).select(reason=reason)["reason"]
        return Description(figures, reasons, context.request.given())

    def sentences(self, figures: Figures) -> Iterator[str]:
        items, enough = count(figures["items"], figures["nouns"]["items"]), percent(figures["confidence"])
        doubt = f"Of {items}, {figures['in_doubt']:,} have a label that is less than {enough} sure."
        if not figures["in_doubt"]:
            yield f"Every label is at least {enough} sure, so no tasks are planned."
        elif not figures["tasks"]:
            yield f"{doubt} No tasks are planned: the limits, or the labels asked for so far, leave none."
        else:
            yield f"{doubt} {size(figures)} would ask about {figures['items_asked']:,} of them."
            asked, everyone = percent(figures["accuracy_asked"]), percent(figures["accuracy_of_all"])
            right = f"They are right about {asked} of the time, against {everyone} for all who can be asked."
            yield " ".join([*workload(figures), right])
            yield "Where the new labels disagree, doubt will remain. Collect them, and plan again."
        if out := figures["outstanding"]:
            yield f"It counts on {count(out, 'tasks')} sent earlier; `curator expire` gives them up."
        yield " ".join(remarks(figures))

    def refuse_edits(self) -> None:
        raise InputError(
            "The latest plan settles labels, and has no search to go on with or rank to judge a list by.",
            "Run `curator plan settle` again, with --forbid or --available.",
        )


def _labels(snapshot: Snapshot) -> CrowdLabels:
    graph = snapshot.graph
    if graph.is_undirected:
        raise InputError("An undirected graph has no workers and items to label.", "Use `plan grow`.")
    with snapshot.database.reading() as connection:
        answers = standing_answers(connection)
    users, items = (
        snapshot.rows_of_nums("users", answers["user_num"].to_numpy()),
        snapshot.rows_of_nums("items", answers["item_num"].to_numpy()),
    )
    kept = (users >= 0) & (items >= 0)
    classes = answers.filter(kept).select(pl.struct("value", "word").rank("dense") - 1).to_series().to_numpy()
    num_classes = int(classes.max(initial=0)) + 1
    if num_classes > MOST_CLASSES:
        hint = "For more answers on each item, use `plan connect --min-per-item N`."
        raise InputError(f"There are {num_classes:,} different answers, too many to treat as labels.", hint)
    labels = CrowdLabels(
        users[kept], items[kept], classes.astype(np.int64), graph.num_users, graph.num_items, num_classes
    )
    if np.isnan(labels.pooled_accuracy):
        cause = "No item has two labels" if labels.per_item.max() < 2 else "All labels are the same"
        hint = "Begin with `curator plan connect PROJECT --min-per-item 2`, and collect the labels."
        raise InputError(f"{cause}, so nothing shows what is in doubt or who is good.", hint)
    return labels


OBJECTIVE = Settle()
