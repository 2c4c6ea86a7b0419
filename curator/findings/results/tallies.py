"""The figures of each item that has answers: its mean or commonest answer, and its shares."""

from typing import Any

import numpy as np
import polars as pl

from curator.campaign.spelling import spelled
from curator.compute.graph.sample import Floats, Ints
from curator.findings.results.answers import AnswerSet
from curator.findings.results.intervals import mean_interval, share_interval

# A result that rests on fewer answers is marked. Three labels are the fewest that can outvote a mistake.
ENOUGH_ANSWERS, ENOUGH_LABELS = 5, 3
MOST_SHARES = 21


def has_shares(answers: AnswerSet) -> bool:
    return 0 < len(answers.choices) <= MOST_SHARES and not answers.scale.is_range


def tally(answers: AnswerSet, method: str) -> pl.DataFrame:
    """`row` is the item's. `variance` is for comparing, and no part of a result."""
    counts = np.bincount(answers.items)
    rows, cells = np.flatnonzero(counts), (np.cumsum(counts > 0) - 1)[answers.items]
    sizes = counts[rows]
    table: dict[str, Any] = {"row": rows, "answers": sizes}
    if method == "mean":
        table |= mean_columns(cells, answers.numbers, answers.span)
    if method != "mean" or has_shares(answers):
        kinds = len(answers.choices)
        votes = np.bincount(cells * kinds + answers.classes, minlength=len(rows) * kinds).reshape(-1, kinds)
    if method != "mean":
        table["result"] = stored_values(answers, votes.argmax(axis=1))
    table["too_few"] = sizes < (ENOUGH_ANSWERS if method == "mean" else ENOUGH_LABELS)
    if has_shares(answers):
        low, high = share_interval(votes, sizes[:, None])
        for place, name in enumerate(answers.names):
            figures = {"share": votes[:, place] / sizes, "low": low[:, place], "high": high[:, place]}
            table |= {f"{figure}:{name}": values for figure, values in figures.items()}
    return pl.DataFrame(table)


def mean_columns(cells: Ints, numbers: Floats, span: tuple[float, float] | None) -> dict[str, Floats]:
    """For cells numbered from 0, none of them empty."""
    assert span is not None
    sizes = np.bincount(cells)
    means = np.bincount(cells, numbers) / sizes
    variances = np.bincount(cells, (numbers - means[cells]) ** 2) / sizes
    low, high = mean_interval(sizes, means, variances, span)
    return {"result": means, "low": low, "high": high, "variance": variances}


def stored_values(answers: AnswerSet, classes: Ints) -> pl.Series:
    """Classes as the data spells them, so that they join to it: whole numbers, numbers or text."""
    values = [choice.value for choice in answers.choices]
    if any(isinstance(value, str) for value in values):
        return pl.Series([spelled(value) for value in values], dtype=pl.String)[classes]
    numbers = pl.Series(values, dtype=pl.Float64)
    is_whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
    return (numbers.cast(pl.Int64) if is_whole else numbers)[classes]
