"""A constant plus k factors, fitted by variational Bayes, which needs no penalty to be tuned."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from curator.compute.graph.sample import Floats, Ints

MAX_SWEEPS = 60
SETTLED = 1e-4  # the change in the noise, as a share of it
LEAST_NOISE = 1e-8


@dataclass(frozen=True, eq=False)
class ValuedCells:
    users: Ints
    items: Ints
    values: Floats
    shape: tuple[int, int]

    def matrix(self, values: Floats) -> sparse.csr_array:
        return sparse.csr_array((values, (self.users, self.items)), self.shape)

    @cached_property
    def seen(self) -> sparse.csr_array:
        return self.matrix(np.ones(len(self.values)))

    @cached_property
    def given(self) -> sparse.csr_array:
        return self.matrix(self.values)


@dataclass(frozen=True, eq=False)
class OffsetFactors:
    offset: float
    users: Floats
    items: Floats

    def residuals(self, cells: ValuedCells) -> Floats:
        return (
            cells.values
            - self.offset
            - np.einsum("ij,ij->i", self.users[cells.users], self.items[cells.items])
        )

    def one_more(self, cells: ValuedCells, rng: np.random.Generator) -> "OffsetFactors":
        """Starts a new factor along the strongest pattern in what is left."""
        left, items = cells.matrix(self.residuals(cells)), rng.normal(size=cells.shape[1])
        by_user, by_item = cells.seen.sum(axis=1) + 1, cells.seen.sum(axis=0) + 1
        for _ in range(20):
            users = left @ items / by_user
            items = left.T @ users / by_item
            items /= np.sqrt(np.mean(items**2)) or 1
        users = left @ items / by_user
        return OffsetFactors(self.offset, np.c_[self.users, users], np.c_[self.items, items])

    def one_fewer(self, offsets: Floats) -> "OffsetFactors":
        """The nearest matrix with a factor less, at whichever of these offsets loses least."""
        (left, left_r), (right, right_r) = (
            np.linalg.qr(np.c_[side, np.ones(len(side))]) for side in (self.users, self.items)
        )
        rank = self.users.shape[1] - 1
        ones = np.outer(left_r[:, -1], right_r[:, -1])
        u, sizes, vt = np.linalg.svd(
            left_r[:, :-1] @ right_r[:, :-1].T + (self.offset - offsets)[:, None, None] * ones
        )
        best = (sizes[:, rank:] ** 2).sum(axis=1).argmin()
        root = np.sqrt(sizes[best, :rank])
        return OffsetFactors(offsets[best], left @ u[best, :, :rank] * root, right @ vt[best, :rank].T * root)


def fitted(start: OffsetFactors, cells: ValuedCells) -> OffsetFactors:
    """Each side's rows have a normal prior, whose mean and covariance are learned with the noise."""
    if not (rank := start.users.shape[1]):
        return OffsetFactors(float(cells.values.mean()), start.users, start.items)
    means, doubts = [start.users, start.items], [np.zeros((1, rank, rank))] * 2
    noise, offset = max(float(np.mean(start.residuals(cells) ** 2)), LEAST_NOISE), start.offset
    sides = (cells.seen, cells.given), (cells.seen.T, cells.given.T)
    count, total, squares = len(cells.values), cells.values.sum(), cells.values @ cells.values
    for _ in range(MAX_SWEEPS):
        before = noise
        for own, (seen, given) in enumerate(sides):
            other, usual = means[1 - own], means[own].mean(axis=0)
            spread = np.atleast_2d(np.cov(means[own].T)) + doubts[own].mean(axis=0)
            prior = np.linalg.inv(spread + (1e-9 * np.trace(spread) + 1e-12) * np.eye(rank))
            grams = (seen @ _moments(other, doubts[1 - own]).reshape(len(other), -1)).reshape(-1, rank, rank)
            inverses = np.linalg.inv(grams + noise * prior)
            pulls, sums = given @ other, seen @ other
            # The rows are linear in the offset, so both are solved at once. In turn they would crawl.
            free, tied = (np.einsum("ijk,ik->ij", inverses, x) for x in (pulls + noise * prior @ usual, sums))
            offset = (total - np.vdot(sums, free)) / max(count - np.vdot(sums, tied), 1e-9)
            means[own], doubts[own] = free - offset * tied, noise * inverses
            centred = squares - 2 * offset * total + count * offset**2
            explained = 2 * np.vdot(means[own], pulls - offset * sums)
            noise = (centred - explained + np.vdot(grams, _moments(means[own], doubts[own]))) / count
            noise = max(noise, LEAST_NOISE)
        if abs(before - noise) < SETTLED * noise:
            break
    return OffsetFactors(float(offset), *means)


def _moments(means: Floats, doubts: Floats) -> Floats:
    return means[:, :, None] * means[:, None, :] + doubts
