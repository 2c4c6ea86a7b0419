"""Large sets of nodes that the observations hold together, found by probes."""

import numpy as np

from curator.compute.graph.cores import core_mask, core_numbers
from curator.compute.graph.coverage import at_least, observations_by_depth
from curator.compute.graph.sample import SIDES, Floats, Ints, Mask, SampleGraph
from curator.compute.rigidity import probes
from curator.compute.rigidity.block import Block, growth_order, mask_of
from curator.compute.rigidity.exact import ExactDraw

AMPLE = 3  # links for each coordinate; more only slow a probe down
NARROWINGS = 4


def trivial_motions(graph: SampleGraph, rank: int) -> int:
    return rank * (rank - 1) // 2 if graph.is_undirected else rank * rank


def seed_size(graph: SampleGraph, rank: int) -> int:
    """So many nodes of a side are rigid once every pair of them is observed."""
    return rank + int(np.sqrt(2 * rank)) + 2 if graph.is_undirected else rank


def within(graph: SampleGraph, members: Mask) -> SampleGraph:
    """The observations between members. Every node keeps its number."""
    return graph.keeping(graph.pairs_among(members))


def spread(graph: SampleGraph, members: Mask, rigid: Mask, rank: int) -> Mask:
    """A rigid set and every member that it holds by k links, directly or in turn."""
    order, held = growth_order(graph, members & ~rigid, rigid, rank)
    return rigid | mask_of(graph, order[: np.argmin(np.r_[held, 0] == rank)])


def rigid_body(graph: SampleGraph, members: Mask, rank: int, trial: ExactDraw) -> Mask | None:
    """A rigid set around the densest core of the members."""
    graph, nothing = within(graph, members), np.zeros_like(members)
    body = _densest_core(graph, rank)
    for attempt in range(NARROWINGS):
        tested = within(graph, body)
        if not _could_be_rigid(tested, body, rank):
            return None
        if attempt == 0:
            tested = _thinned(tested, rank, trial.rng)
        block = Block.of(tested, np.flatnonzero(body), nothing, rank)
        if not probes.is_feasible(block):
            return None
        still = _moving_as_one(tested, block, probes.Jacobian(block, trial).motion()[0], trial)
        if len(still) == len(block.nodes):
            return spread(graph, members, body, rank)
        # What one probe leaves still is only a candidate, which must pass a test of its own.
        body = core_mask(within(graph, mask_of(graph, still)), graph.thresholds(rank + 1, rank + 1))
    return None


def held_by(graph: SampleGraph, block: Block, motion: Floats, pinned: Mask, trial: ExactDraw) -> Ints:
    """The nodes of a block that cannot move, given one random motion of it."""
    for _ in range(NARROWINGS):
        still = block.nodes[probes.speeds(motion) < probes.NEGLIGIBLE]
        if len(still) in (0, len(block.nodes)):
            return still
        block = Block.of(graph, still, pinned, block.rank)
        motion = probes.Jacobian(block, trial).motion()[0]
    return still[:0]


def braced(graph: SampleGraph, body: Mask, rank: int) -> SampleGraph:
    """The graph with a rigid body's nodes all linked to a few of them.

    Those cells are determined already, so the freedom is the same, but the body now has few settings.
    """
    users, items = (np.flatnonzero(body[graph.nodes(side)]) for side in SIDES)
    size = seed_size(graph, rank)
    grids = np.meshgrid(users[:size], items), np.meshgrid(users, items[:size])
    return graph.with_pairs(*(np.concatenate([grid[end].ravel() for grid in grids]) for end in (0, 1)))


def _could_be_rigid(graph: SampleGraph, members: Mask, rank: int) -> bool:
    large_enough = all(members[graph.nodes(side)].sum() >= seed_size(graph, rank) for side in SIDES)
    return large_enough and graph.num_observations >= rank * members.sum() - trivial_motions(graph, rank)


def _densest_core(graph: SampleGraph, rank: int) -> Mask:
    """The core with the most observations for each degree of freedom."""
    depths = core_numbers(graph)
    size = int(depths.max()) + 1
    if size <= rank + 1:
        return depths > rank
    links = at_least(observations_by_depth(graph, depths, size))[rank + 1 :]
    freedom = rank * at_least(np.bincount(depths))[rank + 1 :] - trivial_motions(graph, rank)
    ratios = np.minimum(links / freedom, AMPLE)
    return depths >= size - 1 - np.argmax(ratios[::-1])


def _thinned(graph: SampleGraph, rank: int, rng: np.random.Generator) -> SampleGraph:
    """A sample of the links in which every node keeps about twice `AMPLE` for each coordinate, or all."""
    degrees = np.minimum(graph.degrees[graph.users], graph.degrees[graph.items + graph.item_offset])
    return graph.keeping(rng.random(len(degrees)) * degrees < 2 * AMPLE * rank + 10)


def _moving_as_one(graph: SampleGraph, block: Block, motion: Floats, trial: ExactDraw) -> Ints:
    """The most nodes found that follow one trivial motion, which is fitted to the neighbours of a hub."""
    points, best = probes.real_points(block.nodes, block.rank, trial), block.nodes[:0]
    hubs = np.argsort(-graph.degrees[block.nodes], kind="stable")
    for hub in block.nodes[np.r_[hubs[:2], trial.rng.choice(hubs, 6)]]:
        around = graph.neighbours(hub)
        seeds = np.searchsorted(block.nodes, around[np.argsort(-graph.degrees[around])[: block.rank]])
        turn = np.linalg.lstsq(points[seeds], motion[seeds])[0]
        if graph.is_undirected:
            trivial = points @ (turn - turn.T) / 2
        else:
            hubs_side = (block.nodes < graph.item_offset) == (hub < graph.item_offset)
            trivial = np.where(hubs_side[:, None], -points @ turn.T, points @ turn)
        best = max(best, block.nodes[probes.speeds(motion - trivial) < probes.NEGLIGIBLE], key=len)
    return best
