"""Passive samples, simulated: each end of a pair is drawn in proportion to the observations that it has.

Samples arrive as a Poisson stream. Only those that touch a node outside the core are made, and the rest
merely counted, so billions of samples cost no more than the few that matter.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from curator.compute.graph.cores import core_mask
from curator.compute.graph.sample import SIDES, Floats, Ints, Mask, SampleGraph

UNSEEN_WEIGHT = 0.5  # of an entity with no observation, which would otherwise never be drawn
GROWTH = 0.5
PRECISION = 0.002
MAX_DRAWS = 20_000_000
MAX_SAMPLES = 1e17


@dataclass(frozen=True, eq=False)
class _Stretch:
    """Samples in order of arrival, on top of the observations that touch a node outside the core."""

    graph: SampleGraph
    thresholds: Ints
    users: Ints
    items: Ints
    times: Floats

    def until(self, time: float) -> tuple[SampleGraph, Mask]:
        arrived = np.searchsorted(self.times, time, side="right")
        graph = self.graph.with_pairs(self.users[:arrived], self.items[:arrived])
        return graph, core_mask(graph, self.thresholds)

    def first_time(self, target: int, low: float, high: float) -> float:
        while high - low > max(0.5, PRECISION * high):
            middle = (low + high) / 2
            low, high = (low, middle) if self.until(middle)[1].sum() >= target else (middle, high)
        return high


def samples_to_reach(
    graph: SampleGraph,
    thresholds: Ints,
    targets: list[int],
    rng: np.random.Generator,
    check: Callable[[], None],
) -> Iterator[float]:
    """The samples after which the core first holds each of the rising `targets`, as far as it gets."""
    weights = [np.maximum(graph.degrees[graph.nodes(side)], UNSEEN_WEIGHT) for side in SIDES]
    chances = [weight / weight.sum() for weight in weights]
    core, now, waiting = core_mask(graph, thresholds), 0.0, list(targets)
    step = max(1.0, graph.num_observations / 8)
    while waiting and core.sum() >= waiting[0]:
        waiting.pop(0)
        yield 0.0
    while waiting and now < MAX_SAMPLES:
        check()
        if (drawn := _draw(graph, chances, core, step, rng)) is None:
            return
        times = now + step * np.sort(rng.random(len(drawn[0])))
        stretch = _Stretch(graph.keeping(~graph.pairs_among(core)), thresholds * ~core, *drawn, times)
        graph, core = stretch.until(now + step)
        while waiting and core.sum() >= waiting[0]:
            check()
            yield stretch.first_time(waiting.pop(0), now, now + step)
        now += step
        step = max(step, GROWTH * now)


def _draw(
    graph: SampleGraph, chances: list[Floats], core: Mask, samples: float, rng: np.random.Generator
) -> tuple[Ints, Ints] | None:
    """Those of about so many samples that touch a node outside the core, shuffled. None if too many do."""
    users, items = chances
    user_inside, item_inside = (core[graph.nodes(side)] for side in SIDES)
    kinds = [(users * ~user_inside, items), (users * user_inside, items * ~item_inside)]
    expected = [samples * first.sum() * second.sum() for first, second in kinds]
    if sum(expected) > MAX_DRAWS:
        return None
    ends: list[list[Ints]] = [[np.zeros(0, np.int64)], [np.zeros(0, np.int64)]]
    for kind, size in zip(kinds, rng.poisson(expected), strict=True):
        for end, weights in enumerate(kind if size else ()):
            counts = rng.multinomial(size, weights / weights.sum())
            ends[end].append(rng.permutation(np.repeat(np.arange(len(weights)), counts)))
    order = rng.permutation(sum(map(len, ends[0])))
    return np.concatenate(ends[0])[order], np.concatenate(ends[1])[order]
