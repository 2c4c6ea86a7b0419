"""Peeling a graph whose pairs lie elsewhere, a band of nodes at a time. Both engines use this.

Here we keep each node's slack: its neighbours that still stand, less its threshold. A pass fetches the links
of the nodes with the least slack, as many as fit. Those are peeled exactly, level after level, and what they
take from the others is counted, until one of the others must go too. Then comes the next pass. Once the rest
fits, it is all one band.

It is NumPy and not compiled, because loading Numba alone takes 125 MB.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from curator.compute.graph.sample import Ints, distinct, pieces
from curator.store.engines.visits import GONE, IN_BAND, STANDING

NEVER = np.iinfo(np.int32).max
_LINKS_AT_ONCE = 1 << 17
_SLACKS_TOLD_APART = 1 << 16

Fetch = Callable[[np.ndarray], Iterable[Ints]]


class Peeling:
    """`fetch` runs `visits.links_of_band` for the nodes' states, and `room` says how many links fit."""

    def __init__(self, degrees: Ints, thresholds: Ints, fetch: Fetch, room: Callable[[], int]) -> None:
        self._thresholds, self._fetch, self._room = thresholds, fetch, room
        self._slack = np.subtract(degrees, thresholds, dtype=np.int32, casting="unsafe")
        self._states = np.full(len(degrees), STANDING, np.uint8)
        self._level = -1

    def levels(self, last: int = NEVER - 1) -> Ints:
        """The slack at which each node goes: -1 for all below 0, and NEVER if it outlasts level `last`.

        With thresholds of 0, those are the core numbers.
        """
        # Nodes well clear of the last level are seldom needed, so their links stay where they are.
        margin = max(1, int(self._thresholds.max(initial=0)) // 2)
        while (lowest := self._lowest(self._states != GONE)) <= last:
            self._level = max(self._level, lowest)
            self._peel_band(self._band(min(last + margin, NEVER)), last)
            margin *= 2
        self._slack[self._states != GONE] = NEVER
        return self._slack

    def _lowest(self, nodes: np.ndarray) -> int:
        return int(self._slack.min(where=nodes, initial=NEVER))

    def _band(self, most_slack: int) -> Ints:
        """The standing nodes with the least slack whose links fit, and one at least."""
        nodes = np.flatnonzero((self._states != GONE) & (self._slack <= most_slack)).astype(np.int32)
        above = (self._slack[nodes] - self._level).clip(0, _SLACKS_TOLD_APART - 1).astype(np.uint16)
        nodes = nodes[np.argsort(above, kind="stable")]
        fitting = np.searchsorted(np.cumsum(self._links(nodes), dtype=np.int64), self._room(), "right")
        return np.sort(nodes[: max(1, fitting)])

    def _links(self, nodes: Ints) -> Ints:
        return self._slack[nodes] + self._thresholds[nodes].astype(np.int32, copy=False)

    def _peel_band(self, band: Ints, last: int) -> None:
        slack, states = self._slack, self._states
        states[band] = IN_BAND
        neighbours = _Neighbours(len(states), band, self._links(band), self._fetch(states))
        lowest_other = self._lowest(states == STANDING)
        while True:
            going = band[slack[band] <= self._level]
            while len(going):
                states[going], slack[going] = GONE, self._level
                fallen = []
                for hit in neighbours.of(going):
                    hit = hit[states[hit] != GONE]
                    np.subtract.at(slack, hit, np.int32(1))
                    left, is_here = slack[hit], states[hit] == IN_BAND
                    lowest_other = int(left.min(where=~is_here, initial=lowest_other))
                    fallen.append(distinct(hit[is_here & (left <= self._level)]))
                going = distinct(np.concatenate(fallen))
            band = band[states[band] != GONE]
            following = min(int(slack[band].min(initial=NEVER)), lowest_other)
            if lowest_other <= self._level or following > last:
                break
            self._level = following
        states[band] = STANDING


class _Neighbours:
    """The neighbours of a band's nodes, at eight bytes a link."""

    def __init__(self, num_nodes: int, band: Ints, counts: Ints, fetched: Iterable[Ints]) -> None:
        self._starts = np.zeros(num_nodes + 1, np.uint32)
        self._starts[1:][band] = counts
        np.cumsum(self._starts, out=self._starts)
        self._keys, filled = np.empty(self._starts[-1], np.int64), 0
        for keys in fetched:
            self._keys[filled : filled + len(keys)] = keys
            filled += len(keys)
        assert filled == len(self._keys), "The pairs changed between two passes."
        self._keys.sort()

    def of(self, nodes: Ints) -> Iterator[Ints]:
        """Those of all these nodes, in batches."""
        for part in pieces(len(nodes)):
            starts = self._starts[nodes[part]].astype(np.int64)
            counts = self._starts[nodes[part] + 1] - starts
            ends = np.cumsum(counts)
            cuts = distinct(
                np.r_[0, np.searchsorted(ends, np.arange(0, ends[-1], _LINKS_AT_ONCE)), len(ends)]
            )
            for some in map(slice, cuts, cuts[1:]):
                first, last = ends[some.start] - counts[some.start], ends[some.stop - 1]
                places = np.repeat((starts[some] + counts[some] - ends[some]), counts[some])
                yield self._keys[places + np.arange(first, last)] & 0xFFFFFFFF
