"""Noticing data from which the least observed entities were dropped before it was published."""

import math
from dataclasses import dataclass

import numpy as np

from curator.compute.graph.sample import Ints

# So few may lie under a cut-off, as after an exclusion or a split, without hiding it.
STRAGGLERS = 0.005
FEWEST = 10


@dataclass(frozen=True)
class CutOff:
    """`below` entities have fewer than `least` observations, and `near` have from `least` to `most`."""

    least: int
    most: int
    below: int
    near: int


def cut_off(degrees: Ints, partners: int) -> CutOff | None:
    """A cliff at the low end of the degrees. Unfiltered degrees thin out there, or go down to 1."""
    degrees = np.sort(degrees[degrees > 0])
    if len(degrees) < FEWEST or not 2 <= (least := int(degrees[int(len(degrees) * STRAGGLERS)])) < partners:
        return None
    # Half the spread that chance alone gives a count, so that a bell curve's foot is no cliff.
    width = math.ceil(math.sqrt(least) / 2)
    below, near, next_band = np.diff(np.searchsorted(degrees, [0, least, least + width, least + 2 * width]))
    if near < max(FEWEST, 10 * below, next_band / 2):
        return None
    return CutOff(least, least + width - 1, int(below), int(near))
