"""Which cells the observations determine: those that a random free motion leaves unchanged."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from curator.compute.graph.cores import peeling_order
from curator.compute.graph.coverage import depths
from curator.compute.graph.sample import Floats, Ints, Mask, SampleGraph
from curator.compute.rigidity import exact, probes
from curator.compute.rigidity.block import Block, slots_in
from curator.compute.rigidity.exact import ExactDraw, random_residues
from curator.compute.rigidity.freedom import Freedom
from curator.deadline import OutOfTime

FREE, DETERMINED, UNKNOWN = 0, 1, 2
CHUNK = 50_000

Judge = Callable[[Ints], Ints]


def candidates(graph: SampleGraph, found: Freedom) -> Mask:
    """A determined cell would lie in the (k+1)-core, so both its ends are in the k-core."""
    return depths(graph) >= found.rank


def judge(graph: SampleGraph, found: Freedom, trial: ExactDraw) -> Judge:
    """A function from unobserved cells, as two rows of nodes, to FREE, DETERMINED or UNKNOWN."""
    possible = candidates(graph, found)
    order = peeling_order(graph)[::-1]
    hanging = order[possible[order] & ~found.core[order]]
    moving = np.concatenate([*(piece.block.nodes for piece in found.pieces), hanging])
    block = Block.of(found.graph, moving, found.anchor, found.rank)
    if all(piece.motions is not None for piece in found.pieces):
        within_core = _exact_judge(block, found, trial)
    else:
        within_core = _real_judge(block, found, trial)

    def verdicts(cells: Ints) -> Ints:
        results = np.full(cells.shape[1], FREE)
        open_question = np.flatnonzero(possible[cells].all(axis=0))
        for first in range(0, len(open_question), CHUNK):
            part = open_question[first : first + CHUNK]
            results[part] = within_core(cells[:, part])
        return results

    return verdicts


def _exact_judge(block: Block, found: Freedom, trial: ExactDraw) -> Judge:
    gauges = [piece.block.gauge for piece in found.pieces]
    block = replace(block, gauge=np.concatenate([*gauges, block.gauge[sum(map(len, gauges)) :]]))
    settings = [piece.motions.random_settings() for piece in found.pieces if piece.motions is not None]
    settings.append(random_residues(trial.rng, block.settings - sum(map(len, settings)), 2))
    motions = exact.moved(block, np.concatenate(settings), trial)
    return lambda cells: np.where(exact.are_strained(block, motions, cells, trial), FREE, DETERMINED)


def _real_judge(block: Block, found: Freedom, trial: ExactDraw) -> Judge:
    """Where a probe did not converge its nodes move by NaN, and so does whatever hangs on them."""
    motion = np.zeros((len(block.nodes) + 1, block.rank))  # the last row, slot -1, is at rest
    placed = 0
    for piece in found.pieces:
        probe = piece.probe if piece.motions is None else _probe(piece.block, trial)
        part = slice(placed, placed := placed + len(piece.block.nodes))
        motion[part] = (
            np.nan if probe is None else probe * (probes.speeds(probe) > probes.NEGLIGIBLE)[:, None]
        )
    for slot in range(placed, len(block.nodes)):
        motion[slot] = _follow(block, slot, motion, trial)

    def verdicts(cells: Ints) -> Ints:
        velocities = motion[slots_in(block.nodes, cells)]
        points = probes.real_points(cells.ravel(), block.rank, trial).reshape(velocities.shape)
        terms = velocities * points[::-1]
        strain, scale = np.abs(terms.sum(axis=(0, 2))), np.abs(terms).sum(axis=(0, 2))
        return np.select([strain <= 1e-8 * scale, strain > 1e-6 * scale], [DETERMINED, FREE], UNKNOWN)

    return verdicts


def _probe(block: Block, trial: ExactDraw) -> Floats | None:
    try:
        motion, converged = probes.Jacobian(block, trial).motion()
    except OutOfTime:
        return None
    return motion if converged else None


def _follow(block: Block, slot: int, motion: Floats, trial: ExactDraw) -> Floats:
    """A random velocity that strains none of a node's links to those before it."""
    links = slice(block.starts[slot], block.starts[slot + 1])
    points = probes.real_points(np.r_[block.nodes[slot], block.links[links]], block.rank, trial)
    own, around = points[0], points[1:]
    start = trial.rng.standard_normal(block.rank) * (len(around) < block.rank)
    pulls = motion[block.link_slots[links]]
    velocity = start - np.linalg.pinv(around) @ (pulls @ own + around @ start)
    return velocity * (np.abs(velocity).max() > 1e-9 * np.abs(pulls).max(initial=0))
