"""Progress as the distance left: how few more answers would bring in all that a plan promised."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from curator.campaign.plan_target import PlanTarget
from curator.compute.graph.cores import neighbours_within
from curator.compute.graph.sample import Mask
from curator.compute.pairing.rules import Pairs
from curator.output.blocks import Block, Chart, Sentence
from curator.output.charts import line_chart
from curator.store.plans import sent_tasks
from curator.text import count

# Beyond these the answers are counted for the promised alone, with no search for others who would help.
MOST_NEEDED, MOST_OBSERVATIONS = 20_000, 2_000_000
STEPS = 20


@dataclass(frozen=True)
class Distance:
    """`answers` bring in the `promised` but those `out_of_reach`. `trail` is (answers come, needed)."""

    answers: int
    promised: int
    realised: int
    out_of_reach: int
    joined: int  # users and items that are new since the campaign began
    trail: tuple[tuple[int, int], ...]

    def blocks(self) -> Iterator[Block]:
        so_far = f"{self.realised:,} of the {self.promised:,} promised are in the core"
        if self.answers:
            rest = "in all the others" if self.realised else "them all in"
            yield Sentence(f"{so_far}. {count(self.answers, 'more answers')} would bring {rest}.")
        elif self.promised:
            yield Sentence(f"{so_far}.")
        if self.out_of_reach:
            yield Sentence(f"That leaves out {self.out_of_reach:,} whom the limits no longer let in.")
        if len(self.trail) > 1:
            come, needed = zip(*self.trail, strict=True)
            if self.answers:
                yield Sentence(f"At the start that took {needed[0]:,}, and {come[-1]:,} have come since.")
            lines = {"needed": (come, needed)}
            yield Chart(
                "distance", line_chart("Answers still needed.", lines, "Answers so far", "Answers needed")
            )
        if self.joined:
            yield Sentence(
                f"{self.joined:,} have joined since the campaign began. They count in the coverage from the "
                "start, so it can fall while the core grows."
            )


def distance_left(campaign: Sequence[PlanTarget]) -> Distance:
    """To what the last of a campaign's plans promised. Those whom the earlier ones brought in count too."""
    first, aim = campaign[0], campaign[-1]
    promised = aim.promised | (aim.core & np.any([each.promised for each in campaign], axis=0))
    graph, members = aim.snapshot.graph, aim.core | aim.promised
    answers = graph.tasks_for(aim.needs)
    if aim.plan.revision == aim.snapshot.revision:  # Nothing has come, so the plan's own search still holds.
        has_more = {"min_per_group", "pin"} & aim.plan.request.keys() or "response" in aim.plan.result
        answers = (
            answers
            if has_more or not aim.plan.traits.counts_degrees
            else max(answers, aim.plan.result["tasks"])
        )
    elif 0 < answers <= MOST_NEEDED and graph.num_observations <= MOST_OBSERVATIONS:
        from curator.planning.sequel import fewest_answers  # which loads the planner

        answers, members = fewest_answers(aim.snapshot, aim.plan) or (answers, members)
    return Distance(
        answers,
        int(promised.sum()),
        int((promised & aim.core).sum()),
        int((aim.promised & ~members).sum()),
        max(0, graph.num_nodes - first.plan.result.get("domain", graph.num_nodes)),
        _trail(aim, first.plan.plan_id, members, answers),
    )


def _trail(aim: PlanTarget, since: int, members: Mask, answers: int) -> tuple[tuple[int, int], ...]:
    """The distance to the same members, with ever fewer of the campaign's answers taken away."""
    snapshot, graph = aim.snapshot, aim.snapshot.graph
    tasks = sent_tasks(snapshot.database).filter(pl.col("plan_id") >= since, state="answered")
    tasks = tasks.sort("plan_id", maintain_order=True)
    users, items = (tasks[name].to_numpy() for name in ("user_num", "item_num"))
    come = Pairs(snapshot.rows_of_nums("users", users), snapshot.rows_of_nums("items", items))
    come = come[(come.users >= 0) & (come.items >= 0)]
    counts = np.logical_and(*(members[end] for end in come.ends(graph)))
    short = aim.plan.minimums.thresholds(graph) - neighbours_within(graph, members)

    def before(step: int) -> int:
        return graph.tasks_for(members * (short + come[step:][counts[step:]].degrees(graph)).clip(0))

    steps = range(0, len(come), 1 + len(come) // STEPS)
    return *((step, max(answers, before(step))) for step in steps), (len(come), answers)
