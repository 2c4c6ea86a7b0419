"""Several guesses at how the campaign will end, each with the nodes that it would bring into the core."""

import numpy as np

from curator.campaign.serving.dispatch import kernels
from curator.campaign.serving.dispatch.goals import goal_bonuses, unmet_goals
from curator.campaign.serving.dispatch.ledger import TaskLedger
from curator.campaign.serving.dispatch.searching import Supply
from curator.compute.graph.kernels import peel_to_thresholds
from curator.compute.graph.sample import Mask, Side
from curator.planning.problem import Floor

# Each guess has the campaign end after this share of what could still be asked.
HORIZONS = np.geomspace(0.04, 0.7, 8)
# Rows of the arrays: the core as it is, the plan for steady people, and the guesses.
CORE, STEADY, FIRST_GUESS = 0, 1, 2


class Futures:
    """`lacks[row, node]` is how many links the node lacks to the nodes that are `chosen` in that row."""

    def __init__(self, ledger: TaskLedger, floors: tuple[Floor, ...], chosen: Mask) -> None:
        problem, rules = ledger.problem, ledger.problem.rules
        self.ledger, self.floors, self.bonuses = ledger, floors, goal_bonuses(problem, floors)
        self.chosen = chosen | problem.core
        self.lacks = np.array([kernels.lacks_of(*ledger.links(), ledger.needs, row) for row in self.chosen])
        self.prices = np.full((len(chosen), 3), 0.05)
        wanted = problem.worth[~problem.core & (problem.worth > 0)]
        self.worth = problem.worth / (wanted.mean() if len(wanted) else 1)
        # Costs are in usual tasks. An undirected task can serve two nodes that lack, so each pays half.
        user_cost, item_cost = rules.user_costs.mean(), rules.item_costs.mean()
        self.task_cost = float(user_cost + item_cost) or 1.0
        self.own_costs = self._over_nodes("users", rules.user_costs + item_cost) / self.task_cost
        self.own_costs /= 1 + problem.graph.is_undirected
        self.taken_costs = self._over_nodes("items", rules.item_costs + user_cost) / self.task_cost
        self.adopt(STEADY, self.chosen[STEADY])

    def link(self, user: int, node: int, change: int) -> None:
        """Whoever then lacks nothing is chosen, which may complete others."""
        self.lacks[:, node] -= change * self.chosen[:, user]
        self.lacks[:, user] -= change * self.chosen[:, node]
        if change < 0 and (self.lacks[CORE, [user, node]] * self.chosen[CORE, [user, node]]).max() > 0:
            self._take_row(CORE, peel_to_thresholds(*self.ledger.links(), self.ledger.needs))
        waiting = [user, node]
        while waiting:
            node = waiting.pop()
            if len(rows := np.flatnonzero((self.lacks[:, node] <= 0) & ~self.chosen[:, node])):
                self.chosen[rows, node] = True
                others = self.ledger.neighbours(node)
                self.lacks[rows[:, None], others] -= 1
                waiting += others[((self.lacks[:, others] <= 0) & ~self.chosen[:, others]).any(0)].tolist()

    def view(self, supply: Supply) -> kernels.Prospect:
        givers = np.count_nonzero(supply.answers) + round(supply.strangers)
        starts, neighbours = self.ledger.links()
        return kernels.Prospect(
            starts,
            neighbours,
            self.ledger.needs.copy(),
            self._over_nodes("users", supply.answers),
            self._over_nodes("items", np.minimum(self.ledger.item_room, givers)),
            self.own_costs,
            self.taken_costs,
            np.array([supply.paid, supply.paid, supply.more], float),
            self.worth,
            **self.bonuses._asdict(),
        )

    def adopt(self, row: int, chosen: Mask) -> None:
        """Also bring up to date all that is read from the rows."""
        core = peel_to_thresholds(*self.ledger.links(), self.ledger.needs)
        self._take_row(row, chosen | core)
        self._take_row(CORE, core)
        self.for_goals, self.goals_lack = unmet_goals(self.floors, core, self.lacks[CORE])
        self.yields = kernels.yields(
            self.chosen, self.lacks, self.worth + self.for_goals * self.ledger.problem.thresholds
        )[FIRST_GUESS:]

    def _take_row(self, row: int, chosen: Mask) -> None:
        self.chosen[row] = chosen
        self.lacks[row] = kernels.lacks_of(*self.ledger.links(), self.ledger.needs, chosen)

    def _over_nodes(self, side: Side, values: np.ndarray) -> np.ndarray:
        spread = np.zeros(self.chosen.shape[1], values.dtype)
        spread[self.ledger.problem.graph.nodes(side)] = values
        return spread
