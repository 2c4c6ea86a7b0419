"""Among equally good plans: even loads first, then pairs that the person can probably answer.

A peeled node's task may take any partner that was peeled after it, and still removes one free direction.
"""

import numpy as np

from curator.compute.graph.sample import Ints
from curator.planning.effort import Effort
from curator.planning.objectives.identify.algebra import Ledger
from curator.planning.objectives.identify.partner_kernels import End, improve
from curator.planning.problem import Pairs, Tastes

STEPS_PER_TASK, MAX_STEPS = 200, 6_000_000


def better_partners(ledger: Ledger, order: Ints, tastes: Tastes, effort: Effort) -> Pairs:
    """The ledger's tasks with the same cost and no heavier load. `order` has the last peeled node first."""
    market, tasks = ledger.market, ledger.tasks
    graph, rules = market.graph, market.rules
    places = np.zeros(graph.num_nodes, np.int64)
    places[order] = 1 + np.arange(len(order))
    users, items = (
        End(rows.copy(), own, room.copy(), prices, np.ascontiguousarray(taste, np.float32))
        for rows, own, room, prices, taste in (
            (tasks.users, places[graph.nodes("users")], ledger.user_room, rules.user_costs, tastes.users),
            (tasks.items, places[graph.nodes("items")], ledger.item_room, rules.item_costs, tastes.items),
        )
    )
    steps = min(int(MAX_STEPS * effort.leisure), STEPS_PER_TASK * len(tasks))
    improve(market.openings, users, items, ledger.loads.copy(), steps, np.random.default_rng(effort.seed))
    return Pairs(users.rows, items.rows)
