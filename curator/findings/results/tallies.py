"""The figures of each item that has answers, their intervals, and where groups agree or differ."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import betaincinv, ndtr

from curator.compute.graph.sample import Floats, Ints
from curator.findings.results.answers import AnswerSet
from curator.store.scale import spelled

TAIL = 0.025
# A result that rests on fewer answers is marked. Three labels are the fewest that can outvote a mistake.
ENOUGH_ANSWERS, ENOUGH_LABELS = 5, 3
MOST_SHARES = 21
FALSE_DISCOVERIES = 0.05
# Shares of the scale. Means that lie CLOSE agree, and where nothing may be tested a WIDE gap is a difference.
CLOSE, WIDE = 0.1, 0.2
# Where on the scale the means of groups that agree lie.
HIGH, MIDDLE, LOW = "high", "middle", "low"


def share_interval(hits: Ints, sizes: Ints) -> tuple[Floats, Floats]:
    """Clopper and Pearson's. Each distinct pair of counts is worked out once."""
    keys, places = np.unique(sizes.astype(np.int64) << 32 | hits, return_inverse=True)
    shares = (keys & 0xFFFFFFFF) / (keys >> 32)
    low, high = mean_interval(keys >> 32, shares, shares * (1 - shares), (0, 1))
    return low[places].reshape(hits.shape), high[places].reshape(hits.shape)


def mean_interval(
    sizes: Ints, means: Floats, variances: Floats, span: tuple[float, float]
) -> tuple[Floats, Floats]:
    """Each limit imagines one more answer at its own end of the scale, and weighs the answers at random.

    The weights are flat Dirichlet ones, and a beta law with the same two moments stands in for the weighted
    mean. On answers of 0 and 1 that is exactly Clopper and Pearson's interval.
    """
    bottom, width = span[0], span[1] - span[0]
    if not width:
        return means, means
    places, spreads = np.clip((means - bottom) / width, 0, 1), variances / width**2
    low, high = _lower(sizes, places, spreads), 1 - _lower(sizes, 1 - places, spreads)
    return np.minimum(bottom + width * low, means), np.maximum(bottom + width * high, means)


def _lower(sizes: Ints, means: Floats, variances: Floats) -> Floats:
    mean = means * sizes / (sizes + 1)
    variance = (variances + means**2 / (sizes + 1)) * sizes / (sizes + 1) / (sizes + 2)
    with np.errstate(invalid="ignore", divide="ignore"):
        weight = mean * (1 - mean) / variance - 1
        return np.where(mean > 1e-12, betaincinv(mean * weight, (1 - mean) * weight, TAIL), 0)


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


def compares_shares(answers: AnswerSet, method: str) -> bool:
    return has_shares(answers) and (answers.is_worded or method != "mean")


def compare(cells: pl.DataFrame, answers: AnswerSet, method: str, tested: bool) -> pl.DataFrame:
    """`groups` says "agree", "differ" or "unclear" for each item on which two of them gave enough answers.

    `cells` holds the groups' tallies, and only the groups that were heard on an item are compared there.
    Agreement describes their answers, and `shared` says what they agree on. A difference, if `tested`, is
    beyond chance. `gap` is the widest between two groups, in a share or the mean.
    """
    cells = cells.filter(pl.col("answers") >= ENOUGH_ANSWERS)
    cells = cells.filter(pl.len().over("row") > 1).sort("row", maintain_order=True)
    by_shares = compares_shares(answers, method)
    if cells.is_empty() or not (by_shares or method == "mean"):
        return pl.DataFrame(
            schema={"row": pl.Int64, "groups": pl.String, "shared": pl.String, "gap": pl.Float64}
        )
    rows, starts, heard = np.unique(cells["row"].to_numpy(), return_index=True, return_counts=True)
    if by_shares:
        means, width = cells.select(f"share:{name}" for name in answers.names).to_numpy(), 1.0
        variances = means * (1 - means)
    else:
        bottom, top = answers.span or (0, 1)
        width = (top - bottom) or 1.0
        means = (cells.select("result").to_numpy() - bottom) / width
        variances = cells.select("variance").to_numpy() / width**2
    least, most = np.minimum.reduceat(means, starts), np.maximum.reduceat(means, starts)
    gap = (most - least).max(axis=1)
    if by_shares:
        agree, shared = (least > 0.5).any(axis=1), np.array(answers.names)[least.argmax(axis=1)]
    else:
        agree = gap <= CLOSE + 1e-9
        shared = np.select([least[:, 0] > 0.5, most[:, 0] < 0.5], [HIGH, LOW], MIDDLE)
    # Or a handful of answers would make a difference of everything.
    lows, highs = (cells.select(f"^{end}:.*$" if by_shares else end).to_numpy() for end in ("low", "high"))
    apart = (np.maximum.reduceat(lows, starts) > np.minimum.reduceat(highs, starts)).any(axis=1)
    differ = apart & (gap >= WIDE - 1e-9)
    if tested:
        from scipy.stats import false_discovery_control  # It is slow to load.

        items = np.repeat(np.arange(len(rows)), heard)
        widest = _widest_scores(items, cells.select("answers").to_numpy(), means, variances)
        comparisons = heard * (heard - 1) / 2 * (means.shape[1] if means.shape[1] > 2 else 1)
        chances = np.minimum(1, 2 * ndtr(-widest) * comparisons)
        differ = false_discovery_control(chances) <= FALSE_DISCOVERIES
    # Majorities on one side are common ground, whatever their sizes.
    standing = np.select([agree & (by_shares | ~differ), differ], ["agree", "differ"], "unclear")
    found = pl.DataFrame({"row": rows, "groups": standing, "shared": shared, "gap": gap * width})
    return found.with_columns(shared=pl.when(groups="agree").then("shared"))


def _widest_scores(items: Ints, sizes: Ints, means: Floats, variances: Floats) -> Floats:
    """Each item's largest difference between two of its cells, in standard errors, on a scale of 0 to 1.

    The error is the larger of two: from the cells pooled, and from each with an answer added at either end.
    Either alone finds differences too easily between a small cell and a large one.
    """
    squares = sizes * (variances + means**2)
    padded = ((squares + 1) / (sizes + 2) - ((sizes * means + 1) / (sizes + 2)) ** 2) / (sizes + 2)
    widest = np.zeros(items[-1] + 1)
    for step in range(1, np.bincount(items).max()):
        a = np.flatnonzero(items[:-step] == items[step:])
        b = a + step
        both = sizes[a] + sizes[b]
        mean = (sizes[a] * means[a] + sizes[b] * means[b]) / both
        pooled = (squares[a] + squares[b] - both * mean**2) / (both - 1) * (1 / sizes[a] + 1 / sizes[b])
        scores = np.abs(means[a] - means[b]) / np.sqrt(np.maximum(pooled, padded[a] + padded[b]))
        np.maximum.at(widest, items[a], scores.max(axis=1))
    return widest
