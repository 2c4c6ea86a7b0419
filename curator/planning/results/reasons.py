"""Why each task is in its plan."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Ints, Side, distinct
from curator.planning.check import Checked
from curator.text import singular

Clauses = tuple[Ints, list[str]]  # for each task, the number of its text


def reasons(plan: Checked, nouns: Mapping[Side, str], otherwise: str) -> pl.Series:
    """A plan has few distinct reasons, so each is worded once."""
    problem, tasks = plan.problem, plan.tasks
    numbers, texts = _combined(_clauses(plan, nouns) if problem.traits.counts_degrees else (), len(tasks))
    numbers[tasks.among(problem.pinned, problem.graph)] = len(texts)
    worded = [*(text or otherwise for text in texts), "pinned by the curator"]
    return pl.Series("reason", worded, pl.Categorical).gather(numbers)


def _combined(clauses: Iterable[Clauses], count: int) -> Clauses:
    numbers, texts = np.zeros(count, np.int64), [""]
    for more, more_texts in clauses:
        numbers = numbers * len(more_texts) + more
        used = distinct(numbers)
        parts = (divmod(number, len(more_texts)) for number in used.tolist())
        texts = ["; ".join(filter(None, [texts[old], more_texts[new]])) for old, new in parts]
        numbers = np.searchsorted(used, numbers)
    return numbers, texts


def _clauses(plan: Checked, plurals: Mapping[Side, str]) -> Iterator[Clauses]:
    problem, tasks, graph = plan.problem, plan.tasks, plan.problem.graph
    nouns = {side: singular(noun) for side, noun in plurals.items()}
    # A round that others will follow asks for nodes that it cannot yet bring in.
    started = ~plan.hoped_core & (problem.later_budget > 0 or problem.traits.takes_everyone)
    lacks = np.where(started, (problem.thresholds - graph.degrees).clip(0), plan.lacks)
    asked = tasks.degrees(graph) * (problem.response is not None)
    cases = np.c_[lacks, asked, np.isin(np.arange(graph.num_nodes), problem.favoured)]
    sizes = cases.max(axis=0) + 1
    kinds, numbers = np.unique(np.ravel_multi_index(cases.T, sizes), return_inverse=True)
    for side, rows in zip(SIDES, (tasks.users, tasks.items), strict=True):
        texts = [_need(nouns[side], *case) for case in np.transpose(np.unravel_index(kinds, sizes))]
        yield numbers[graph.nodes(side)][rows], texts
    if (quota := problem.quota) is not None:
        groups = quota.groups[tasks.users]
        unheard = quota.lacks(graph)[groups, tasks.items] > 0
        texts = [f"the {nouns['items']} needs answers from {name}" for name in quota.names]
        yield (groups + 1) * unheard, ["", *texts]


def _need(noun: str, lacks: int, asked: int, promised: bool) -> str:
    margin = f", asked {asked} in case some go unanswered" if asked > lacks else ""
    again = ", as the last round fell short" if promised else ""
    return f"the {noun} needs {lacks} more{margin}{again}" if lacks else ""
