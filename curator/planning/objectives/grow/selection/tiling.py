"""A start for graphs on which many candidates look alike, such as disjoint pairs or no observations at all.

The relaxation gives all of them one small fraction, which rounds to nothing. The same amount, taken whole
from one neighbourhood, keeps the links between them.
"""

from bisect import bisect_left

import numpy as np

from curator.compute.graph.sample import Floats, Mask
from curator.planning.objectives.grow.selection.model import Model

MIN_ALIKE, MIN_SHARE = 8, 0.25


def tiled(model: Model, fractions: Floats) -> Mask | None:
    """The set that just meets the budget or the floors. None where rounding will do."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    fractions = fractions.round(6) + 1e-9
    traits = np.c_[fractions, model.needs, model.per_task, model.per_node]
    likeness = (traits * np.random.default_rng(0).uniform(1, 2, traits.shape[1])).sum(axis=1)
    _, kinds, sizes = np.unique(likeness, return_inverse=True, return_counts=True)
    if fractions[(sizes[kinds] >= MIN_ALIKE) & (fractions < 0.9)].sum() <= MIN_SHARE * fractions.sum():
        return None
    starts, neighbours = model.links.adjacency
    links = csr_array((np.ones(len(neighbours), bool), neighbours, starts), (len(model), len(model)))
    nearby = reverse_cuthill_mckee(links, symmetric_mode=True)
    nearby = nearby[np.argsort(kinds[nearby], kind="stable")]
    turns = np.empty(len(model))
    turns[nearby] = np.arange(len(model)) - (np.cumsum(sizes) - sizes)[kinds[nearby]]
    places = np.argsort(np.argsort((turns + 0.5) / (sizes[kinds] * fractions), kind="stable"))

    def is_enough(count: int) -> bool:
        chosen, floors = (places < count) | model.forced, slice(model.per_task.shape[1], None)
        if model.budget is None:
            return bool((chosen @ model.per_node[:, floors] <= model.limits[floors]).all())
        return model.least_cost(chosen, model.lacks(chosen)) > model.budget

    count = bisect_left(range(len(model) + 1), True, key=is_enough)
    if model.budget is not None:  # half of a pair costs more than the whole, so look a little further
        count = max((more for more in range(count - 1, count + MIN_ALIKE) if not is_enough(more)), default=0)
    return places < count
