"""Weighted means of a sample, with variances that match its design, and intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from curator.compute.graph.sample import Floats
from curator.compute.sampling import FEWEST_ANSWERS, FEWEST_PEOPLE
from curator.compute.sampling.design import SampleDesign


@dataclass(frozen=True, eq=False)
class SampleMeans:
    """A figure for each quantity. `errors` is NaN where the sample cannot show the uncertainty.

    `jolts` is how far the estimate would move if one typical answer had been different.
    """

    estimates: Floats
    errors: Floats
    freedom: Floats
    skews: Floats
    jolts: Floats

    def interval(self, miss: float) -> tuple[Floats, Floats]:
        """Limits that miss the truth with about that chance.

        Student's interval, with fewer degrees of freedom when a few answers carry the variance, and longer on
        the side of a skew. It also allows for a kind of answer so rare that the sample may hold none.
        """
        reach = stdtrit(self.freedom, 1 - miss / 2) * self.errors
        lean = self.skews * (2 * ndtri(miss / 2) ** 2 + 1) / 6 * self.errors
        unseen = np.log(2 / miss) * self.jolts
        below, above = (np.maximum(reach + (side * lean).clip(0), unseen) for side in (-1, 1))
        return self.estimates - below, self.estimates + above


def sample_means(design: SampleDesign, adjusted: Floats, plain: Floats, surprises: Floats) -> SampleMeans:
    """The arrays have a row for each answer and a column for each quantity.

    `adjusted` is `plain` less a working guess, plus that guess's mean over the candidates. `surprises` is how
    much `plain` would change with another answer.
    """
    total = design.weights.sum()
    shares = design.weights / total
    estimates = shares @ adjusted
    drawn = (design.weights - design.known) / total
    unasked = 1 - design.chances * design.response
    pulls = drawn[:, None] * (adjusted - estimates)
    pieces = _variance_pieces(design, pulls, shares, unasked)
    of_candidates = (shares * (1 / design.first_chances - 1)) @ np.square(plain - estimates) / total
    variances = pieces.sum(axis=0) + of_candidates
    errors = np.sqrt(variances)
    scale = np.where(errors > 0, errors, 1)
    concentration = np.square(pieces / scale**2).sum(axis=0).clip(1e-12)
    freedom = (2 / concentration - 1).clip(2, max(len(design) - 1, 2))
    skews = ((unasked * (2 * unasked - 1).clip(0)) @ (np.square(pulls) * pulls) / scale**3).clip(-1, 1)
    moves = drawn[:, None] * surprises
    jolts = unasked @ np.square(moves) / moves.sum(axis=0).clip(1e-300)
    if too_few(design):
        errors = np.full_like(errors, np.nan)
    return SampleMeans(estimates, errors, freedom, skews, jolts)


def too_few(design: SampleDesign) -> str | None:
    """What there are too few of for an interval, if anything."""
    if design.is_census:
        return None
    if len(design) < FEWEST_ANSWERS:
        return "answers"
    return "people" if design.presence < 0.9 and len(np.unique(design.people)) < FEWEST_PEOPLE else None


def _variance_pieces(design: SampleDesign, pulls: Floats, shares: Floats, unasked: Floats) -> Floats:
    """Horvitz and Thompson's variance as pieces, none negative: one for each answer and one for each person.

    Two answers of one person count with the factor `together`. It is negative when the person is a stratum,
    and positive when people drop out whole.
    """
    person = np.unique(design.people, return_inverse=True)[1]
    sizes = np.bincount(person)
    together = 1 - design.presence * (1 + (1 - design.chances) * design.evenness)
    alone, together, *columns = (np.bincount(person, each) / sizes for each in (unasked, together, *pulls.T))
    means = np.column_stack(columns)
    together = together.clip(-alone / (sizes - 1).clip(1), alone)
    within = (unasked - together[person]).clip(0)[:, None] * np.square(pulls - means[person])
    # The estimate leans towards each person by their share, which hides that much of their spread.
    hidden = (1 - np.bincount(person, shares)).clip(1e-9)
    between = (sizes * (alone + together * (sizes - 1)) / hidden)[:, None] * np.square(means)
    return np.concatenate([within, between.clip(0)])
