"""The best fit: rank-k factors that come nearest to the observations while staying within the value range."""

import numpy as np

from curator.compute.graph.sample import Floats
from curator.compute.worlds import kernels
from curator.compute.worlds.blocks import Basis
from curator.compute.worlds.workspace import CEILING, FLOOR, Workspace
from curator.compute.worlds.world import ITEMS, USERS, Factors, with_side

MAX_SWEEPS = 150
MOMENTUM = 0.85
FADE = 0.6
# A direction that the data does not need is kept this faint, so that worlds can still use it.
FAINTEST = 2e-4


def best_fit(work: Workspace) -> Factors:
    """Alternate between the sides. A fading pull toward the mean keeps the early sweeps tame."""
    factors = _descend(work, _start(work), work.data.density, symmetric=False)
    if work.data.is_symmetric:
        # Starting with one factor for both sides would settle the eigenvalues' signs too early.
        factors = _descend(work, _split(factors, work.rank, symmetric=True), work.data.density / 10_000, True)
    return factors


def _descend(work: Workspace, factors: Factors, pull: float, symmetric: bool) -> Factors:
    previous, costs = factors, [np.inf]
    for done in range(MAX_SWEEPS):
        work.report(f"Fitting rank {work.settings.rank}, sweep {done + 1}")
        swept, cost = (_symmetric_sweep if symmetric else _sweep)(work, factors, pull)
        costs.append(cost)
        if _settled(work, costs):
            break
        factors = (
            _split(_ahead(previous, swept), work.rank, symmetric) if done > 2 and cost < costs[-2] else swept
        )
        previous = swept
        pull *= FADE
    return _split(swept, work.rank, symmetric)


def _settled(work: Workspace, costs: list[float]) -> bool:
    """Whether more sweeps would gain little. They try harder while the tolerance is in doubt."""
    asked = work.settings.rank_tolerance
    tolerance = CEILING.rank if asked is None else asked * work.scale.stretch**2
    if costs[-1] < min(tolerance, FLOOR.rank) * work.data.density * 1e-3:
        return True
    gain = 0.04 if costs[-1] < 0.8 * tolerance else 0.005
    return len(costs) > 12 and min(costs[-3:]) > (1 - gain) * min(costs[:-3])


def _start(work: Workspace) -> Factors:
    users = work.random.standard_normal((work.data.shape[USERS], work.rank))
    items = np.zeros((work.data.shape[ITEMS], work.rank))
    users[:, 0], items[:, 0] = 1, work.data.values.mean()
    return users, items


def _refit(work: Workspace, factors: Factors, side: int, pull: float) -> tuple[Basis, Floats, float]:
    basis = Basis.of(factors[1 - side])
    centre = np.float32(basis.vectors.mean(axis=0) * work.data.values.mean())
    shared = work.held(basis), centre, np.float32(pull)
    positions, costs = work.everyone[side].map(
        kernels.refit, shared, basis.coordinates(factors[side]), pause=work.pause
    )
    return basis, positions, float(costs.mean())


def _sweep(work: Workspace, factors: Factors, pull: float) -> tuple[Factors, float]:
    for side in (ITEMS, USERS):
        basis, positions, cost = _refit(work, factors, side, pull)
        factors = with_side((basis.vectors, basis.vectors), side, positions)
    return factors, cost


def _symmetric_sweep(work: Workspace, factors: Factors, pull: float) -> tuple[Factors, float]:
    basis, positions, cost = _refit(work, factors, ITEMS, pull)
    return _split((basis.vectors, positions), work.rank, symmetric=True), cost


def _ahead(before: Factors, now: Factors) -> Factors:
    """Factors, twice as wide, of the product carried on along its last change."""
    users = np.hstack([now[USERS], before[USERS]])
    return users, np.hstack([(1 + MOMENTUM) * now[ITEMS], -MOMENTUM * before[ITEMS]])


def _split(factors: Factors, rank: int, symmetric: bool) -> Factors:
    """Evenly scaled factors of the rank-k matrix nearest to a product, or to its symmetric part."""
    if symmetric:
        basis = Basis.of(np.hstack(factors))
        left, right = np.hsplit(basis.triangle, 2)
        sizes, turn = np.linalg.eigh((left @ right.T + right @ left.T) / 2)
        kept = np.argsort(-abs(sizes))[:rank]
        nodes = basis.vectors @ np.float32(turn[:, kept] * np.sqrt(abs(sizes[kept]).clip(FAINTEST)))
        return nodes * np.where(sizes[kept] < 0, np.float32(-1), np.float32(1)), nodes
    users, items = (Basis.of(factor) for factor in factors)
    left, sizes, right = np.linalg.svd(users.triangle @ items.triangle.T)
    roots = np.sqrt(sizes[:rank].clip(FAINTEST))
    left, right = left[:, :rank] * roots, right[:rank].T * roots
    return users.vectors @ np.float32(left), items.vectors @ np.float32(right)
