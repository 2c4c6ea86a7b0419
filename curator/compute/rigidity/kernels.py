"""Compiled loops. Exact ones work modulo a prime, on centred residues held in floats."""

import heapq

import numpy as np
from numba import njit

from curator.compute.graph.sample import Floats, Ints, Mask

PRIME = 8_388_593
MAX_TERMS = 500  # so many products of residues still sum exactly in a float64


@njit(cache=True, inline="always")
def _residue(value: float) -> float:
    return value - PRIME * np.rint(value * (1 / PRIME))


@njit(cache=True, nogil=True)
def reduce(values: Floats) -> None:
    for place in range(len(values)):
        values[place] = _residue(values[place])


@njit(cache=True, inline="always")
def _coordinate(seed: int, node: int, axis: int) -> float:
    """A node's point is a hash of its number (SplitMix64's), so no table of points is kept."""
    bits = np.uint64(seed) + np.uint64(node * 512 + axis) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ bits >> np.uint64(31)) % np.uint64(PRIME)) - PRIME // 2


@njit(cache=True, nogil=True)
def points(seed: int, nodes: Ints, rank: int) -> Floats:
    found = np.empty((len(nodes), rank))
    for place in range(len(nodes)):
        for axis in range(rank):
            found[place, axis] = _coordinate(seed, nodes[place], axis)
    return found


@njit(cache=True, inline="always")
def _add(target: Floats, factor: float, source: Floats) -> None:
    for place in range(len(target)):
        target[place] += factor * source[place]


@njit(cache=True)
def _inverse(value: float) -> float:
    inverse, exponent = 1.0, PRIME - 2
    while exponent:
        if exponent & 1:
            inverse = _residue(inverse * value)
        value, exponent = _residue(value * value), exponent >> 1
    return inverse


@njit(cache=True, nogil=True)
def eliminate(rows: Floats, columns: int) -> Ints:
    """Gauss-Jordan in place, pivoting in the first `columns`. Each row's pivot, or -1 for a dependent row."""
    pivots = np.full(len(rows), -1)
    for turn in range(len(rows)):
        row, column = rows[turn], 0
        reduce(row)
        while column < columns and row[column] == 0:
            column += 1
        if column == columns:
            continue
        pivots[turn], scale = column, _inverse(row[column])
        for place in range(len(row)):
            row[place] = _residue(row[place] * scale)
        for other in range(len(rows)):
            if other != turn:
                _add(rows[other], -_residue(rows[other, column]), row)
    reduce(rows.reshape(-1))
    return pivots


@njit(cache=True, inline="always")
def _add_strain(strain: Floats, seed: int, partner: int, velocity: Floats) -> None:
    for axis in range(len(velocity)):
        _add(strain, _coordinate(seed, partner, axis), velocity[axis])
    reduce(strain)


@njit(cache=True, nogil=True)
def propagate(
    seed: int,
    nodes: Ints,
    starts: Ints,
    links: Ints,
    link_slots: Ints,
    gauge: Ints,
    settings: Floats,
    motions: Floats,
) -> bool:
    """Fill `motions[node, axis, column]` so that each node's first k links are unstrained.

    A node with fewer links takes its other coordinates from `settings`. False if the points are not generic.
    """
    rank, width, used = motions.shape[1], motions.shape[2], 0
    for slot in range(len(nodes)):
        held = min(rank, starts[slot + 1] - starts[slot])
        for axis in range(held, rank - gauge[slot]):
            _add(motions[slot, axis], 1.0, settings[used])
            used += 1
        system = np.zeros((held, held + width))
        for row in range(held):
            link, strain = starts[slot] + row, system[row, held:]
            for axis in range(rank):
                if axis < held:
                    system[row, axis] = _coordinate(seed, links[link], axis)
                else:
                    _add(strain, _coordinate(seed, links[link], axis), motions[slot, axis])
            reduce(strain)
            if link_slots[link] >= 0:
                _add_strain(strain, seed, nodes[slot], motions[link_slots[link]])
        pivots = eliminate(system, held)
        for row in range(held):
            if pivots[row] < 0:
                return False
            _add(motions[slot, pivots[row]], -1.0, system[row, held:])
    return True


@njit(cache=True, nogil=True)
def strains(seed: int, motions: Floats, ends: Ints, slots: Ints) -> Floats:
    """Each cell's strain under each motion. `ends[0]` and `ends[1]` are nodes; a slot of -1 is at rest."""
    found = np.zeros((ends.shape[1], motions.shape[2]))
    for cell in range(len(found)):
        for end in range(2):
            if slots[end, cell] >= 0:
                _add_strain(found[cell], seed, ends[1 - end, cell], motions[slots[end, cell]])
    return found


@njit(cache=True, nogil=True)
def growth_order(
    starts: Ints, neighbours: Ints, members: Mask, held: Ints, priorities: Ints, rank: int
) -> Ints:
    """The members, each in its turn the one with most links to those before. `held` counts those links."""
    waiting, order, placed = members.copy(), np.empty(members.sum(), np.int64), 0
    heap = [-(held[node] << 53 | priorities[node] << 32 | node) for node in np.flatnonzero(members)]
    heapq.heapify(heap)
    while placed < len(order):
        node = -heapq.heappop(heap) & 0xFFFFFFFF
        if not waiting[node]:
            continue
        waiting[node], order[placed] = False, node
        placed += 1
        for other in neighbours[starts[node] : starts[node + 1]]:
            if waiting[other] and held[other] < rank:
                held[other] += 1
                heapq.heappush(heap, -(held[other] << 53 | priorities[other] << 32 | other))
    return order


@njit(cache=True, nogil=True, fastmath=True)
def real_strains(points: Floats, motion: Floats, first: Ints, second: Ints) -> Floats:
    found = np.empty(len(first))
    for cell in range(len(first)):
        one, other, strain = first[cell], second[cell], 0.0
        for axis in range(points.shape[1]):
            strain += motion[one, axis] * points[other, axis] + motion[other, axis] * points[one, axis]
        found[cell] = strain
    return found
