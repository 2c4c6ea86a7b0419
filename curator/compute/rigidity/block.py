"""A set of nodes that may move, in an order in which each hangs on those before it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from curator.compute.graph.cores import neighbours_within
from curator.compute.graph.sample import Ints, Mask, SampleGraph
from curator.compute.rigidity import kernels


def growth_order(graph: SampleGraph, members: Mask, pinned: Mask, rank: int) -> tuple[Ints, Ints]:
    """An order that leaves few coordinates loose, and how many of each node's are held when it is placed."""
    held = neighbours_within(graph, pinned).clip(max=rank).astype(np.int64)
    priorities = neighbours_within(graph, members).clip(max=2**21 - 1).astype(np.int64)
    order = kernels.growth_order(*graph.adjacency, members, held, priorities, rank)
    return order, held[order]


def mask_of(graph: SampleGraph, nodes: Ints) -> Mask:
    mask = np.zeros(graph.num_nodes, bool)
    mask[nodes] = True
    return mask


def slots_in(nodes: Ints, wanted: Ints) -> Ints:
    """The place of each wanted node among `nodes`, or -1."""
    if not len(nodes):
        return np.full(wanted.shape, -1)
    by_number = np.argsort(nodes)
    places = by_number[np.searchsorted(nodes[by_number], wanted).clip(max=len(nodes) - 1)]
    return np.where(nodes[places] == wanted, places, -1)


@dataclass(frozen=True, eq=False)
class Block:
    """The node in slot s links back to `links[starts[s]:starts[s + 1]]`: earlier nodes, and pinned ones.

    Its first k links fix as many of its coordinates, and the others are *settings*. Every further link is a
    *brace*, which ties the settings together. Only the settings enter the dense algebra.
    """

    rank: int
    nodes: Ints
    starts: Ints
    links: Ints
    link_slots: Ints  # -1 for a pinned node
    gauge: Ints  # how many of each node's last coordinates are held still, to leave out trivial motions

    @classmethod
    def of(cls, graph: SampleGraph, nodes: Ints, pinned: Mask, rank: int) -> "Block":
        nodes = nodes.astype(np.int64)
        (starts, neighbours), degrees = graph.adjacency, graph.degrees[nodes]
        owners = np.repeat(np.arange(len(nodes)), degrees)
        shifts = starts[nodes] - (np.cumsum(degrees) - degrees)
        links = neighbours[np.arange(len(owners)) + shifts[owners]].astype(np.int64)
        slots = slots_in(nodes, links)
        back = np.where(slots < 0, pinned[links], slots < owners)
        counts = np.bincount(owners[back], minlength=len(nodes))
        return cls(rank, nodes, np.r_[0, np.cumsum(counts)], links[back], slots[back], np.zeros_like(nodes))

    @classmethod
    def grown(cls, graph: SampleGraph, members: Mask, pinned: Mask, rank: int) -> "Block":
        members = members & ~pinned
        block = cls.of(graph, growth_order(graph, members, pinned, rank)[0], pinned, rank)
        return block if pinned.any() else block.gauged(graph)

    def gauged(self, graph: SampleGraph) -> "Block":
        """The block less the settings that a trivial motion could reset. Only where nothing is pinned.

        They are those that its first k nodes of each side would have with every pair of them observed.
        """
        if graph.is_undirected:
            staircase = self.rank - 1 - np.arange(len(self.nodes))
        else:
            is_user = self.nodes < graph.item_offset
            users, items = np.cumsum(is_user), np.cumsum(~is_user)
            own, others = np.where(is_user, users, items), np.where(is_user, items, users)
            staircase = (own <= self.rank) * (self.rank - others)
        return replace(self, gauge=np.minimum(staircase, self.rank - np.diff(self.starts)).clip(0))

    @property
    def coordinates(self) -> int:
        return len(self.nodes) * self.rank

    @cached_property
    def settings(self) -> int:
        return int((self.rank - np.diff(self.starts)).clip(0).sum() - self.gauge.sum())

    @cached_property
    def owners(self) -> Ints:
        """The slot that each link starts from."""
        return np.repeat(np.arange(len(self.nodes)), np.diff(self.starts))

    @cached_property
    def braces(self) -> Ints:
        """Both ends of each brace, as nodes."""
        beyond = np.arange(len(self.links)) - self.starts[self.owners] >= self.rank
        return np.stack([self.nodes[self.owners[beyond]], self.links[beyond]])
