"""Random motions and stresses of blocks too large for exact algebra, by preconditioned LSQR in float64."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, lsqr
from threadpoolctl import threadpool_limits

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.rigidity import kernels
from curator.compute.rigidity.block import Block
from curator.compute.rigidity.exact import ExactDraw

MAX_FLOATS = 60_000_000  # in the preconditioner, which is k × k for each node
MAX_STEPS = 10_000
TOLERANCE = 1e-12
NEGLIGIBLE = 1e-6  # beside a random start whose entries are about 1


def real_points(nodes: Ints, rank: int, trial: ExactDraw) -> Floats:
    return kernels.points(trial.seed, nodes.astype(np.int64), rank) / (kernels.PRIME * np.sqrt(rank / 12))


def is_feasible(block: Block) -> bool:
    return 0 < block.coordinates * block.rank <= MAX_FLOATS


@dataclass(frozen=True, eq=False)
class Jacobian:
    """The strains of a block's links, over coordinates whitened by each node's Gram matrix."""

    block: Block
    trial: ExactDraw

    def motion(self) -> tuple[Floats, bool]:
        """A random motion that strains no link, as [slot, axis], and whether LSQR converged."""
        operator = self._operator()
        start = self.trial.rng.standard_normal(operator.shape[1])
        removed, converged = _solve(operator, operator.matvec(start))
        return self._velocities(start - removed)[: len(self.block.nodes)], converged

    def stressed(self) -> Mask | None:
        """The links that depend on others. None when LSQR leaves that in doubt."""
        operator = self._operator().T
        start = self.trial.rng.standard_normal(operator.shape[1])
        removed, converged = _solve(operator, operator.matvec(start))
        stress = np.abs(start - removed)
        if stress.max() < NEGLIGIBLE:
            return np.zeros(len(stress), bool)
        # Zeros count as such only when a clear gap parts them from the rest.
        doubtful = (stress > NEGLIGIBLE / 100) & (stress < NEGLIGIBLE)
        return stress > NEGLIGIBLE / 100 if converged and doubtful.mean() < 1e-3 else None

    @cached_property
    def _layout(self) -> tuple[Floats, Ints, Ints]:
        """The points, with the pinned ones last, and each link's ends among them."""
        block = self.block
        pinned, places = np.unique(block.links[block.link_slots < 0], return_inverse=True)
        earlier = block.link_slots.copy()
        earlier[earlier < 0] = len(block.nodes) + places
        points = real_points(np.r_[block.nodes, pinned], block.rank, self.trial)
        return points, block.owners, earlier

    @cached_property
    def _pattern(self) -> csr_array:
        """Each moving node's neighbours, holding the numbers of the links."""
        points, later, earlier = self._layout
        ends = np.r_[later, earlier], np.r_[earlier, later]
        numbered = csr_array((np.tile(np.arange(len(later)), 2), ends), shape=(len(points), len(points)))
        return numbered[: len(self.block.nodes)]

    @cached_property
    def _whiteners(self) -> Floats:
        points, pattern, rank = self._layout[0], self._pattern, self.block.rank
        whiteners = np.empty((pattern.shape[0], rank, rank))
        for first in range(0, len(whiteners), 1024):
            self.trial.check("Testing the core")
            part = whiteners[first : first + 1024]
            for slot, gram in enumerate(part, first):
                around = points[pattern.indices[pattern.indptr[slot] : pattern.indptr[slot + 1]]]
                np.matmul(around.T, around, out=gram)
            part[:] = np.linalg.inv(np.linalg.cholesky(part + 1e-9 * np.eye(rank)))
        return whiteners

    def _velocities(self, whitened: Floats) -> Floats:
        motion = np.zeros_like(self._layout[0])
        motion[: len(self._whiteners)] = np.vecmat(whitened.reshape(-1, self.block.rank), self._whiteners)
        return motion

    def _operator(self) -> LinearOperator:
        (points, later, earlier), pattern = self._layout, self._pattern
        weighted = pattern.astype(float)

        def strain(whitened: Floats) -> Floats:
            self.trial.check("Testing the core")
            return kernels.real_strains(points, self._velocities(whitened), later, earlier)

        def force(stress: Floats) -> Floats:
            stress.take(pattern.data, out=weighted.data)
            return np.matvec(self._whiteners, weighted @ points).ravel()

        return LinearOperator((len(later), self.block.coordinates), strain, force, dtype=float)


@threadpool_limits.wrap(limits=1, user_api="blas")  # idle threads spin while the sparse products run
def _solve(operator: LinearOperator, target: Floats) -> tuple[Floats, bool]:
    solution, reason, *_ = lsqr(operator, target, atol=0, btol=TOLERANCE, conlim=0, iter_lim=MAX_STEPS)
    return solution, reason != 7


def speeds(motion: Floats) -> Floats:
    return np.abs(motion).max(axis=1)
