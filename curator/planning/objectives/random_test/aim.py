"""A race's next round: how large it is, and where an answer would tell most about who leads."""

import math

import numpy as np

from curator.compute.graph.sample import Floats, Mask
from curator.compute.sampling.draws import EVEN_SHARE
from curator.compute.sampling.races import (
    Classifiers,
    PoolDraws,
    Standing,
    aimed_chances,
    noise_of,
    round_size,
)
from curator.data.predictions.measures import Measure
from curator.planning.problem import Problem

# Classifiers differ only where they disagree, so little need be spread over the other items.
_EVEN_SHARE_OF_CLASSES = 0.04


def budget_for_round(problem: Problem, answers: int, price: float) -> int:
    wanted = math.ceil(round_size(answers) * price)
    return wanted if problem.campaign_left is None else min(wanted, problem.campaign_left)


def pool_chances(
    outputs: Floats,
    measure: Measure,
    earlier: PoolDraws | None,
    labels: Floats | None,
    tolerance: float,
    is_free: Mask,
    tasks: float,
) -> Floats:
    """Each item's chance in a round of so many tasks. The `labels` are those of the earlier rounds'
    places."""
    even = np.full(len(is_free), tasks / is_free.sum())
    if len(outputs) < 2 or measure.loss.judges == "answers" or tasks >= is_free.sum():
        return even
    taken, chances = (earlier.taken, earlier.labelled()) if earlier else (0 * even, np.ones(len(even)))
    places = earlier.places if earlier else np.zeros(0, np.int64)
    labels, weights = np.zeros(0) if labels is None else labels, 1 / chances[places]
    if measure.loss.judges == "classes":
        standing, share = (
            Classifiers(outputs, chances).standing(places, labels, weights),
            _EVEN_SHARE_OF_CLASSES,
        )
    else:
        standing, share = standing_of(measure, outputs, outputs[:, places], labels, weights), EVEN_SHARE
    apart = apart_from(measure, outputs, standing.leader)
    aimed = aimed_chances(apart, standing, tolerance, taken, is_free, (1 - share) * tasks)
    # What the disagreements cannot use is spread too.
    return (aimed + even * (1 - aimed @ is_free / tasks)).clip(max=1)


def apart_from(measure: Measure, outputs: Floats, leader: int) -> Floats:
    """By (model, cell), the square of the most that an answer can move the model against the leader."""
    apart = np.empty(outputs.shape, np.float32)
    for own, row in zip(outputs, apart, strict=True):
        row[:] = np.square(measure.disagreement(np.array([outputs[leader], own])))
    return apart


def standing_of(
    measure: Measure, outputs: Floats, asked: Floats, answers: Floats, weights: Floats
) -> Standing:
    """By the weighted answers alone. Before there are any, the model nearest to the others leads."""
    if len(answers) < 2:
        some = outputs[:, :: 1 + outputs.shape[1] // 2000]
        return Standing.level(len(outputs), int(abs(some - np.median(some, axis=0)).sum(axis=1).argmin()))
    losses = measure.of(measure.truths(answers), asked) * (-1 if measure.higher_is_better else 1)
    shares = weights / weights.sum()
    leader = int((losses @ shares).argmin())
    behind = (losses - losses[leader]) @ shares
    squares = np.square(losses - losses[leader] - behind[:, None])
    return Standing(
        leader, behind, np.sqrt(squares @ shares**2), noise_of(squares, apart_from(measure, asked, leader))
    )
