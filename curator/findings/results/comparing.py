"""Where groups of people agree about an item, and where they differ."""

import numpy as np
import polars as pl
from scipy.stats import false_discovery_control, norm

from curator.compute.graph.sample import Floats, Ints
from curator.findings.results.answers import AnswerSet
from curator.findings.results.tallies import ENOUGH_ANSWERS, has_shares

FALSE_DISCOVERIES = 0.05
# Shares of the scale. Means that lie CLOSE agree, and where nothing may be tested a WIDE gap is a difference.
CLOSE, WIDE = 0.1, 0.2


def compares_shares(answers: AnswerSet, method: str) -> bool:
    return has_shares(answers) and (answers.is_worded or method != "mean")


def compare(cells: pl.DataFrame, answers: AnswerSet, method: str, groups: int, tested: bool) -> pl.DataFrame:
    """`groups` says "agree", "differ" or "unclear" for each item on which two of them gave enough answers.

    `cells` holds the tallies of that many groups. `gap` is the widest between two, in a share or the mean.
    Agreement describes the answers, and needs every group. A difference, if `tested`, is beyond chance.
    """
    cells = cells.filter(pl.col("answers") >= ENOUGH_ANSWERS)
    cells = cells.filter(pl.len().over("row") > 1).sort("row", maintain_order=True)
    by_shares = compares_shares(answers, method)
    if cells.is_empty() or not (by_shares or method == "mean"):
        return pl.DataFrame(schema={"row": pl.Int64, "groups": pl.String, "gap": pl.Float64})
    rows, starts, heard = np.unique(cells["row"].to_numpy(), return_index=True, return_counts=True)
    if by_shares:
        means, width = cells.select(f"share:{name}" for name in answers.names).to_numpy(), 1.0
        variances = means * (1 - means)
    else:
        bottom, top = answers.span or (0, 1)
        width = (top - bottom) or 1.0
        means = (cells.select("result").to_numpy() - bottom) / width
        variances = cells.select("variance").to_numpy() / width**2
    least = np.minimum.reduceat(means, starts)
    gap = (np.maximum.reduceat(means, starts) - least).max(axis=1)
    agree = (heard == groups) & ((least > 0.5).any(axis=1) if by_shares else gap <= CLOSE + 1e-9)
    # Or a handful of answers would make a difference of everything.
    lows, highs = (cells.select(f"^{end}:.*$" if by_shares else end).to_numpy() for end in ("low", "high"))
    apart = (np.maximum.reduceat(lows, starts) > np.minimum.reduceat(highs, starts)).any(axis=1)
    differ = apart & (gap >= WIDE - 1e-9)
    if tested:
        items = np.repeat(np.arange(len(rows)), heard)
        widest = _widest_scores(items, cells.select("answers").to_numpy(), means, variances)
        comparisons = heard * (heard - 1) / 2 * (means.shape[1] if means.shape[1] > 2 else 1)
        chances = np.minimum(1, 2 * norm.sf(widest) * comparisons)
        differ = false_discovery_control(chances) <= FALSE_DISCOVERIES
    # Majorities on one side are common ground, whatever their sizes.
    standing = np.select([agree & (by_shares | ~differ), differ], ["agree", "differ"], "unclear")
    return pl.DataFrame({"row": rows, "groups": standing, "gap": gap * width})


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
