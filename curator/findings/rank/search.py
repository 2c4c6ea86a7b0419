"""The fewest factors that predict held-out values about as well as any number does."""

from dataclasses import dataclass

import numpy as np

from curator.compute.graph.sample import Floats
from curator.deadline import Deadline, OutOfTime
from curator.findings.rank.factors import OffsetFactors, ValuedCells, fitted

# Clearly better is by this many standard errors, and by this share of the error.
STANDARD_ERRORS, LEAST_GAIN = 3.0, 0.002
EXACT = 1e-5  # of the values' variance. Below it, errors are those of the arithmetic.
PATIENCE = 3


@dataclass(frozen=True, eq=False)
class RankSearch:
    """`errors[k]` is the held-out mean squared error with k factors."""

    factors: int
    errors: list[float]
    finished: bool


def search(
    training: ValuedCells,
    held: ValuedCells,
    most: int,
    zero: float,
    deadline: Deadline,
    rng: np.random.Generator,
) -> RankSearch:
    """The values have mean 0 and variance 1, and `zero` is where their own 0 went."""
    fits = [fitted(OffsetFactors(0, *(np.zeros((size, 0)) for size in training.shape)), training)]
    losses, finished = [fits[0].residuals(held) ** 2], True
    try:
        while len(fits) <= min(most, _best(losses) + PATIENCE) and losses[-1].mean() > EXACT:
            deadline.check(f"Trying rank {len(fits)}")
            fits.append(fitted(fits[-1].one_more(training, rng), training))
            losses.append(fits[-1].residuals(held) ** 2)
    except OutOfTime:
        finished = False
    # A factor may only have helped the fit out of a rut. So one fewer gets a second try, from above.
    offsets, doubted = np.r_[zero, np.linspace(-4, 4, 161)], 0
    while (best := _best(losses)) not in (0, doubted):
        deadline.report(f"Checking rank {best}")
        doubted, fewer = best, fitted(fits[best].one_fewer(np.r_[offsets, fits[best].offset]), training)
        if (loss := fewer.residuals(held) ** 2).mean() < losses[best - 1].mean():
            fits[best - 1], losses[best - 1] = fewer, loss
    return RankSearch(best, [float(loss.mean()) for loss in losses], finished)


def _best(losses: list[Floats]) -> int:
    """The highest rank such that every lower one is clearly worse than the best."""
    errors = [loss.mean() for loss in losses]
    for rank in reversed(range(1, len(losses))):
        gains = losses[rival := int(np.argmin(errors[:rank]))] - losses[int(np.argmin(errors))]
        margin = STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
        if gains.mean() > max(margin, LEAST_GAIN * errors[rival], EXACT):
            return rank
    return 0
