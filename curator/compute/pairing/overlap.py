"""A first round in which people overlap. Two people can be compared only through a chain of shared items."""

import numpy as np

from curator.compute.graph.sample import Ints
from curator.compute.pairing.market import Market
from curator.compute.pairing.rules import Pairs

TRIES = 50


def joined(market: Market, tasks: Pairs, user_classes: Ints, rng: np.random.Generator) -> Pairs:
    """Swap items between separate clusters of tasks. Every load and every item's count stays.

    A task on a cycle is spare: its cluster holds together without it, so one swap joins another.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

    size, ends = market.graph.num_nodes, tasks.ends(market.graph)
    links = coo_array((np.arange(1.0, len(tasks) + 1), ends), (size, size))
    clusters = connected_components(links, directed=False)[1][ends[0]]
    if clusters.min() == clusters.max():
        return tasks
    is_spare = np.ones(len(tasks), bool)
    is_spare[minimum_spanning_tree(links).data.astype(np.int64) - 1] = False
    order = np.argsort(clusters, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(clusters[order])) + 1)
    first, *others = sorted(parts, key=lambda part: -is_spare[part].sum())
    users, items, spare = tasks.users, tasks.items.copy(), first[is_spare[first]].tolist()
    for part in others:
        for _ in range(TRIES if spare else 0):
            place, own = int(rng.integers(len(spare))), rng.choice(part[~is_spare[part]])
            both = np.array([spare[place], own])
            if (
                not np.ptp(user_classes[users[both]])
                and market.are_open(Pairs(users[both], items[both[::-1]])).all()
            ):
                items[both], spare[place] = items[both[::-1]], spare[-1]
                spare[-1:] = part[is_spare[part]].tolist()
                break
    return Pairs(users, items)
