"""Weighted means of a sample with their intervals, and the working guess that narrows them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from curator.compute.graph.sample import Floats, Ints
from curator.compute.sampling import FEWEST_ANSWERS, FEWEST_PEOPLE
from curator.compute.sampling.design import SampleDesign

_SHORT_SCALE = 11
_HEAVY_KURTOSIS = 7  # a normal distribution has 3, and an exponential one 9
FOLDS = 10
FEWEST_TO_CALIBRATE = 50


@dataclass(frozen=True, eq=False)
class SampleMeans:
    """A figure for each quantity. `errors` is NaN where the sample cannot show the uncertainty.

    `jolts` is how far the estimate would move if one typical answer had been different. `tails` holds the
    errors below and above that the training data's extreme values imply, which a sample may well miss.
    """

    estimates: Floats
    errors: Floats
    freedom: Floats
    skews: Floats
    jolts: Floats
    tails: Floats
    limits: Floats | None = None  # the least and the most that the truth can be, where that is known

    @classmethod
    def normal(cls, estimates: Floats, errors: Floats) -> "SampleMeans":
        """For errors that already allow for what the sample may have missed."""
        none = np.zeros(len(errors))
        return cls(estimates, errors, none + 1e6, none, none, np.array([none, none]))

    def interval(self, miss: Floats | float) -> tuple[Floats, Floats]:
        """Limits that miss the truth with about that chance.

        Student's interval, with fewer degrees of freedom when a few answers carry the variance, and longer on
        the side of a skew. It also allows for a kind of answer so rare that the sample may hold none.
        """
        reach = stdtrit(self.freedom, 1 - miss / 2) * self.errors
        lean = self.skews * (2 * ndtri(miss / 2) ** 2 + 1) / 6 * self.errors
        # One error is added, since the training data may miss some of the tail too.
        unseen = np.maximum(np.log(2 / miss) * self.jolts, (1 - ndtri(miss / 2)) * self.tails)
        below, above = np.maximum(reach + np.array([-lean, lean]).clip(0), unseen)
        least, most = (-np.inf, np.inf) if self.limits is None else self.limits
        return (self.estimates - below).clip(least, most), (self.estimates + above).clip(least, most)


def sample_means(
    design: SampleDesign,
    adjusted: Floats,
    plain: Floats,
    surprises: Floats | float = 0.0,
    spreads: Floats | None = None,
) -> SampleMeans:
    """The arrays have a row for each answer and a column for each quantity.

    `adjusted` is `plain` less a working guess, plus that guess's mean over the candidates. `surprises` is how
    much `plain` would change with another answer, and `spreads` its variances below and above its mean.
    """
    total = design.weights.sum()
    shares = design.weights / total
    estimates = shares @ adjusted
    drawn = (design.weights - design.known) / total
    unasked = 1 - design.chances * design.response
    pulls = drawn[:, None] * (adjusted - estimates)
    pieces = np.concatenate(
        [_variance_pieces(design, pulls, shares, unasked), _item_pieces(design, pulls, shares)]
    )
    of_candidates = (shares * (1 / design.first_chances - 1)) @ np.square(plain - estimates) / total
    variances = pieces.sum(axis=0) + of_candidates
    errors = np.sqrt(variances)
    scale = np.where(errors > 0, errors, 1)
    concentration = np.square(pieces / scale**2).sum(axis=0).clip(1e-12)
    freedom = (2 / concentration - 1).clip(2, max(len(design) - 1, 2))
    cubes = unasked**1.5 @ (np.square(pulls) * pulls)
    for clusters, present in ((design.people, design.presence), (design.items, design.item_presence)):
        if present < 1:
            cubes += (1 - present) ** 1.5 * (_sums(clusters, pulls) ** 3 - _sums(clusters, pulls**3)).sum(
                axis=0
            )
    skews = (cubes / scale**3).clip(-1, 1)
    moves = drawn[:, None] * surprises * np.ones(plain.shape)
    jolts = unasked @ np.square(moves) / moves.sum(axis=0).clip(1e-300)
    tails = np.zeros((2, len(errors))) if spreads is None else np.sqrt((unasked * drawn**2) @ spreads)
    if too_few(design):
        errors = np.full_like(errors, np.nan)
    return SampleMeans(estimates, errors, freedom, skews, jolts, tails)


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
    alone, together = (np.bincount(person, each) / sizes for each in (unasked, together))
    means = _sums(person, pulls) / sizes[:, None]
    together = together.clip(-alone / (sizes - 1).clip(1), alone)
    within = (unasked - together[person]).clip(0)[:, None] * np.square(pulls - means[person])
    # The estimate leans towards each person by their share, which hides that much of their spread.
    hidden = (1 - np.bincount(person, shares)).clip(1e-9)
    between = (sizes * (alone + together * (sizes - 1)) / hidden)[:, None] * np.square(means)
    return np.concatenate([within, between.clip(0)])


def _item_pieces(design: SampleDesign, pulls: Floats, shares: Floats) -> Floats:
    """What each item adds to the variance by being skipped or answered whole."""
    if design.item_presence == 1:
        return pulls[:0]
    sums, squares, own = (_sums(design.items, each) for each in (pulls, np.square(pulls), shares[:, None]))
    return (1 - design.item_presence) * (np.square(sums) / (1 - own).clip(1e-9) - squares).clip(0)


def _sums(clusters: Ints, rows: Floats) -> Floats:
    """A row for each cluster, in their order."""
    order = np.argsort(clusters, kind="stable")
    return np.add.reduceat(rows[order], np.flatnonzero(np.diff(clusters[order], prepend=-1)))


@dataclass(frozen=True, eq=False)
class HeavyTail:
    """Values of which a few are far beyond the rest, as a short list that keeps each extreme one apart."""

    values: Floats
    shares: Floats

    @classmethod
    def of(cls, values: Floats) -> "HeavyTail | None":
        """None for a short scale, on which no answer can be far from those seen, or for a light tail."""
        values = np.sort(values)
        if np.count_nonzero(np.diff(values)) < _SHORT_SCALE:
            return None
        squares = np.square(values - values.mean())
        if squares @ squares / len(values) < _HEAVY_KURTOSIS * squares.mean() ** 2:
            return None
        ends = np.geomspace(1, len(values) / 2, 24).astype(int)
        starts = np.unique(np.r_[0, ends, len(values) - ends])
        sizes = np.diff(starts, append=len(values))
        return cls(np.add.reduceat(values, starts) / sizes, sizes / len(values))

    def mean(self, quantity: Callable[[float], Floats]) -> Floats:
        return np.asarray(
            sum(share * quantity(at) for at, share in zip(self.values, self.shares, strict=True))
        )

    def spreads(self, quantity: Callable[[float], Floats]) -> Floats:
        """A quantity's variances below and above its mean, if the answer is one of these values."""
        mean = self.mean(quantity)
        return self.mean(lambda value: np.square(np.multiply.outer([-1, 1], quantity(value) - mean).clip(0)))


@dataclass(frozen=True, eq=False)
class Calibration:
    """A working guess at each loss, fitted to the answers, that narrows intervals without biasing them.

    It treats a cell's answer as a mixture of *anchors*, such as each model's prediction, and a model's loss
    as the same mixture of its losses against them, which are known on every cell. The mixtures are by (fold,
    anchor), and fitted without that fold's answers: one for what the losses share, and one for how they
    differ.
    """

    shared: Floats
    differing: Floats

    @classmethod
    def fit(cls, losses: Floats, anchored: Floats, weights: Floats, folds: Ints) -> "Calibration":
        """`losses` is by (answer, model), and `anchored` by (answer, model, anchor)."""
        level, levels = losses.mean(axis=1, keepdims=True), anchored.mean(axis=1, keepdims=True)
        return cls(
            _mixtures(level, levels, weights, folds),
            _mixtures(losses - level, anchored - levels, weights, folds),
        )

    def guess(self, anchored: Floats, folds: Ints) -> Floats:
        levels = anchored.mean(axis=1, keepdims=True)
        shared = np.einsum("nmk,nk->nm", levels, self.shared[folds])
        return shared + np.einsum("nmk,nk->nm", anchored - levels, self.differing[folds])


def _mixtures(targets: Floats, anchored: Floats, weights: Floats, folds: Ints) -> Floats:
    """Ridge regression towards equal parts. They sum to 1, so a wild prediction is guessed rightly."""
    anchors, shares = anchored.shape[2], weights / weights.sum()
    even = anchored.mean(axis=2)
    columns = np.concatenate([anchored - even[:, :, None], (targets - even)[:, :, None]], axis=2)
    columns = (columns - np.tensordot(shares, columns, 1)) * shares[:, None, None]
    rows = [columns[folds == fold].reshape(-1, anchors + 1) for fold in range(FOLDS)]
    moments = np.array([each.T @ each for each in rows])
    others = moments.sum(axis=0) - moments
    ridge = np.trace(others[:, :-1, :-1], axis1=1, axis2=2) / (anchors * len(weights))
    gram = others[:, :-1, :-1] + np.where(ridge > 0, ridge, 1)[:, None, None] * np.eye(anchors)
    parts = np.linalg.solve(gram, others[:, :-1, -1:])[:, :, 0]
    return parts - parts.mean(axis=1, keepdims=True) + 1 / anchors
