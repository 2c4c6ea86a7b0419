"""Counting the free directions.

A node outside the (k+1)-core adds k coordinates and independent observations, so only that core needs
algebra. If it is large, probes find a rigid *anchor* in it, which is pinned. The rest falls into pieces that
are counted one by one.
"""

import itertools
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from curator.compute.graph.cores import core_mask, core_numbers
from curator.compute.graph.coverage import at_least, depths, observations_by_depth
from curator.compute.graph.sample import SIDES, Floats, Ints, Mask, SampleGraph
from curator.compute.rigidity import exact, probes
from curator.compute.rigidity.block import Block, growth_order, mask_of
from curator.compute.rigidity.exact import ExactDraw, Motions
from curator.compute.rigidity.kernels import MAX_TERMS
from curator.deadline import OutOfTime
from curator.errors import InputError

MAX_RANK = MAX_TERMS
QUICK_WORK = 2e9
BRIEF_STEPS = 250
AMPLE = 3  # links for each coordinate; more only slow a probe down
NARROWINGS = 4


@dataclass(frozen=True, eq=False)
class Piece:
    """A block with between `least` and `most` motions: all of them, one at random, or neither."""

    block: Block
    least: int
    most: int
    motions: Motions | None = None
    probe: Floats | None = None


@dataclass(frozen=True, eq=False)
class Freedom:
    """There are between `least` and `most` free directions. `graph` may hold determined cells as observed."""

    graph: SampleGraph
    rank: int
    core: Mask
    anchor: Mask
    pieces: list[Piece]
    least: int
    most: int

    @property
    def count(self) -> int | None:
        return self.least if self.least == self.most else None


def degrees_of_freedom(num_users: int, num_items: int, rank: int, symmetric: bool) -> int:
    rank = min(rank, num_users, num_items)
    return num_users * rank - rank * (rank - 1) // 2 if symmetric else rank * (num_users + num_items - rank)


def freedom(graph: SampleGraph, rank: int, trial: ExactDraw) -> Freedom:
    rank = min(rank, graph.num_users, graph.num_items)
    if rank > MAX_RANK and depths(graph).max() >= rank:
        raise InputError(
            f"Free directions can be counted within a core up to rank {MAX_RANK}.", "Assume a lower rank."
        )
    core = depths(graph) > rank
    inner = within(graph, core)
    outer = rank * int((~core).sum()) - (graph.num_observations - inner.num_observations)
    search = _FreedomSearch(inner, core, np.zeros_like(core), rank, trial)
    pieces = search.run()
    if not search.anchor.any():
        outer -= trivial_motions(graph, rank)
    if search.graph is not inner:
        graph = graph.with_pairs(search.graph.users, search.graph.items)
    least, most = (outer + sum(getattr(piece, end) for piece in pieces) for end in ("least", "most"))
    return Freedom(graph, rank, core, search.anchor, pieces, max(0, least), most)


@dataclass(eq=False)
class _FreedomSearch:
    graph: SampleGraph
    core: Mask
    anchor: Mask
    rank: int
    trial: ExactDraw

    def run(self) -> list[Piece]:
        """The pieces. Without an anchor the first is the largest, and has a gauge."""
        waiting, pieces = self._blocks(self.core), []
        if waiting and not self.anchor.any():
            waiting[0] = waiting[0].gauged(self.graph)
            if (body := self._first_body(waiting[0])) is not None:
                self.anchor = body
                waiting = self._blocks(self.core)
        while waiting:
            block = waiting.pop()
            try:
                found = self._count(block)
            except OutOfTime:
                found = self._bounded(block)
            if found is None:
                waiting += self._blocks(mask_of(self.graph, block.nodes))
            else:
                pieces.append(found)
        return pieces[::-1]

    def _first_body(self, largest: Block) -> Mask | None:
        """Probes are quick on ample data and slow on barely enough, which exact algebra does not mind."""
        if exact.work(largest) <= QUICK_WORK:
            return None
        steps = itertools.count()

        def check(stage: str) -> None:
            self.trial.check(stage)
            if next(steps) > BRIEF_STEPS and exact.is_feasible(largest):
                raise OutOfTime

        with suppress(OutOfTime):
            return rigid_body(self.graph, self.core, self.rank, replace(self.trial, check=check))
        return None

    def _blocks(self, members: Mask) -> list[Block]:
        """The members outside the anchor in connected blocks, the largest first."""
        members = members & ~self.anchor
        if not members.any():
            return []
        order = growth_order(self.graph, members, self.anchor, self.rank)[0]
        loose, size = within(self.graph, members), self.graph.num_nodes
        ends = loose.users, loose.items + loose.item_offset
        labels = connected_components(coo_array((np.ones(len(ends[0]), bool), ends), (size, size)), False)[1]
        order = order[np.argsort(labels[order], kind="stable")]
        groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
        groups.sort(key=len, reverse=True)
        return [Block.of(self.graph, nodes, self.anchor, self.rank) for nodes in groups]

    def _count(self, block: Block) -> Piece | None:
        """None when the block has become simpler, and is to be split again."""
        if exact.is_feasible(block):
            motions = Motions.of(block, self.trial)
            count = motions.size + int(block.gauge.sum())
            return Piece(block, count, count, motions)
        if not probes.is_feasible(block):
            return self._bounded(block)
        jacobian = probes.Jacobian(block, self.trial)
        motion, converged = jacobian.motion()
        if self.anchor.any() and len(held := held_by(self.graph, block, motion, self.anchor, self.trial)):
            self.anchor = self.anchor | mask_of(self.graph, held)
            return None
        piece = self._bounded(block, motion if converged else None)
        with suppress(OutOfTime):
            if self._brace(block):
                return None
            if converged and (stressed := jacobian.stressed()) is not None and not stressed.all():
                return Piece(block, *self._count_by_stress(block, stressed), probe=motion)
        return piece

    def _brace(self, block: Block) -> bool:
        """Look for a rigid body that moves against the anchor, and make it cheap to count."""
        members = mask_of(self.graph, block.nodes)
        body = rigid_body(self.graph, members, self.rank, self.trial) if self.anchor.any() else None
        if body is None:
            return False
        graph = braced(self.graph, body, self.rank)
        if not exact.is_feasible(Block.grown(graph, members, self.anchor, self.rank)):
            return False
        self.graph = graph
        return True

    def _count_by_stress(self, block: Block, stressed: Mask) -> tuple[int, int]:
        """A link that no stress touches removes one motion. The others are counted by themselves."""
        ends = np.sort([block.nodes[block.owners[stressed]], block.links[stressed]], axis=0)
        graph = self.graph
        knots = SampleGraph.from_pairs(
            ends[0], ends[1] - graph.item_offset, graph.num_users, graph.num_items, graph.kind
        )
        members = (knots.degrees > 0) & ~self.anchor
        inner = _FreedomSearch(knots, members, self.anchor, self.rank, self.trial)
        pieces = inner.run()
        rest = block.coordinates - self.rank * int(members.sum()) - int((~stressed).sum())
        if inner.anchor.any() and not self.anchor.any():
            rest += trivial_motions(graph, self.rank)
        return rest + sum(piece.least for piece in pieces), rest + sum(piece.most for piece in pieces)

    def _bounded(self, block: Block, probe: Floats | None = None) -> Piece:
        floating = 0 if (block.link_slots < 0).any() else trivial_motions(self.graph, self.rank)
        least = max(floating, block.coordinates - len(block.links))
        return Piece(block, least, block.settings + int(block.gauge.sum()), probe=probe)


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
