"""95% intervals that hold for few answers, and for answers that are all alike."""

import numpy as np
from scipy.special import betaincinv

from curator.compute.graph.sample import Floats, Ints

TAIL = 0.025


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
