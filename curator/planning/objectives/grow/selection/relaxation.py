"""The model with fractions allowed. Any prices prove a bound, and the fractions guide the search."""

import numpy as np

from curator.compute.graph.sample import Floats, Mask
from curator.planning.effort import Effort
from curator.planning.objectives.grow.selection import relaxation_kernels as kernels
from curator.planning.objectives.grow.selection.model import Model
from curator.planning.objectives.grow.selection.relaxation_kernels import (
    CHOSEN,
    FIRST_PRICE,
    NEED_PRICE,
    SECOND_PRICE,
    Point,
    Program,
)

WORK_BETWEEN_CLOCK_CHECKS = 10_000_000
FIRST_EPOCH, LONGEST_EPOCH = 50, 2_000
TASK_PRICE = 0.2  # a task's usual worth in nodes; it only sets the scale
ROUNDING_MARGIN = 1e-9
SETTLED = 1e-5


Shared = tuple[Mask | slice, Mask | slice]  # what two relaxations have in common, as each of them numbers it
EVERYTHING: Shared = slice(None), slice(None)


class Relaxation:
    """Restarted primal-dual hybrid gradient steps, which need no factorisation and can stop at any time."""

    def __init__(self, model: Model) -> None:
        self.model, self.maximises = model, model.budget is not None
        self.lp = Program(
            model.links.users,
            model.links.items,
            model.needs.astype(float),
            model.caps.astype(float),
            model.scaled_worth,
            model.forced.astype(float),
            model.per_task,
            model.per_node,
            model.limits,
            model.spends,
            0.0 if self.maximises else TASK_PRICE * float(model.spends.max()),
        )
        nodes, links = np.zeros((len(model), 4)), np.zeros((len(self.lp.first), 3))
        self.at = Point(nodes, links, self.usual_prices(model), np.zeros(1))
        self.steps, self.balance, self.iterations = self._step_sizes(), TASK_PRICE, 0
        self.surplus, self.is_settled = np.zeros(len(model)), False

    @staticmethod
    def usual_prices(model: Model) -> Floats:
        return TASK_PRICE * (model.spends > 0) / (model.spends > 0).sum()

    def take_over(
        self, earlier: "Relaxation", nodes: Shared = EVERYTHING, links: Shared = EVERYTHING
    ) -> None:
        """Go on from a relaxation with other candidates, or without the first rows."""
        at, lp, old = self.at, self.lp, earlier.at
        at.rows[:], at.cost[:] = np.r_[np.zeros(len(at.rows) - len(old.rows)), old.rows], old.cost
        at.nodes[:, NEED_PRICE] = self._task_prices()
        at.nodes[nodes[0]], self.surplus[nodes[0]] = old.nodes[nodes[1]], earlier.surplus[nodes[1]]
        # A new link's value goes to the end that is less chosen, since that one holds it back.
        values = at.nodes[lp.first, NEED_PRICE] + at.nodes[lp.second, NEED_PRICE]
        lead = np.sign(at.nodes[lp.second, CHOSEN] - at.nodes[lp.first, CHOSEN])
        at.links[:, FIRST_PRICE], at.links[:, SECOND_PRICE] = values * (1 + lead) / 2, values * (1 - lead) / 2
        at.links[links[0]], self.balance = old.links[links[1]], earlier.balance

    def improve(self, iterations: int, effort: Effort) -> None:
        goal = self.iterations + iterations
        while self.iterations < goal and not self.is_settled:
            self._run_epoch(int(np.clip(self.iterations // 3, FIRST_EPOCH, LONGEST_EPOCH)), effort)
            if effort.is_spent:
                break

    def _run_epoch(self, length: int, effort: Effort) -> None:
        anchor = Point(*(part.copy() for part in self.at))
        primal, dual = 1 / self.balance, self.balance
        steps = Point(
            self.steps.nodes * [primal, primal, dual, dual],
            self.steps.links * [primal, dual, dual],
            self.steps.rows * dual,
            self.steps.cost * primal,
        )
        chunk = max(1, WORK_BETWEEN_CLOCK_CHECKS // (len(self.lp.first) + 3 * len(self.model) + 1))
        pulls = 1 / np.arange(2.0, length + 1)
        for start in range(0, len(pulls), chunk):
            kernels.iterate(self.lp, self.at, anchor, steps, pulls[start : start + chunk])
            if effort.is_spent:
                break
        kernels.iterate(self.lp, self.at, anchor, steps, np.zeros(1))
        self.iterations += length
        self._rebalance(anchor)

    def _rebalance(self, before: Point) -> None:
        """Keep variables and prices moving at one pace."""
        nodes, links, rows, cost = (
            ((now - then) ** 2 / np.where(step > 0, step, np.inf)).sum(axis=0)
            for now, then, step in zip(self.at, before, self.steps, strict=True)
        )
        variables, prices = nodes[:2].sum() + links[0] + cost, nodes[2:].sum() + links[1:].sum() + rows
        self.is_settled = variables + prices < SETTLED**2 * len(self.model)
        if min(variables, prices) > 0:
            self.balance = float(np.clip(np.sqrt(self.balance * np.sqrt(prices / variables)), 1e-4, 1e4))

    def _step_sizes(self) -> Point:
        """Pock and Chambolle's diagonal rule: the inverse of each row's and column's absolute sum."""
        lp, degrees = self.lp, self.model.links.degrees
        capped, lack_scale = lp.caps < lp.needs, np.sqrt(lp.needs)
        per_task, per_node = np.abs(lp.per_task), np.abs(lp.per_node)
        row_scale = 1 / np.maximum(1, per_node.sum(axis=0) / max(1, len(per_node)))
        row_scale[per_task.shape[1] :] /= TASK_PRICE
        row_sums = per_node.sum(axis=0)
        row_sums[: per_task.shape[1]] += lack_scale @ per_task
        cost_scale = 0.0 if self.maximises else 0.1 * lack_scale.sum() / lp.spends.max()
        nodes = [
            1 / (degrees + lp.needs + capped * lp.caps + per_node @ row_scale),
            lack_scale / (1 + capped + per_task @ row_scale[: per_task.shape[1]]),
            1 / (degrees + lp.needs + lack_scale),
            capped / (lp.caps + lack_scale),
        ]
        rows = row_scale / np.maximum(1e-9, row_sums + cost_scale * lp.spends)
        cost = np.array([cost_scale / (lp.spends @ row_scale)])
        return Point(np.stack(nodes, axis=1), np.array([[1 / 4, 1 / 2, 1 / 2]]), rows, cost)

    def prove(self) -> float:
        """The Lagrangian bound at the present prices."""
        lp, rows, task_prices = self.lp, self.at.rows, self._task_prices()
        need_prices = self.at.nodes[:, NEED_PRICE]
        need_prices = np.where(lp.caps < lp.needs, need_prices, np.minimum(need_prices, task_prices))
        own = (
            lp.worth
            - lp.per_node @ rows
            - lp.needs * need_prices
            + lp.caps * (need_prices - task_prices).clip(0)
        )
        # A forced node's surplus counts whatever its sign, so it gains nothing by taking a link's value.
        lift = lp.least * (
            np.abs(own) + 4 * need_prices.max(initial=0) * (1 + self.model.links.degrees.max(initial=0))
        )
        self.surplus = own + lift
        sweeps = int(np.clip(5 * WORK_BETWEEN_CLOCK_CHECKS // (len(lp.first) + 1), 5, 60))
        kernels.share_links(lp, self.at.links, need_prices, self.surplus, sweeps)
        value = rows @ lp.limits + self.surplus.clip(0).sum() - lift.sum()
        value += ROUNDING_MARGIN * (1 + np.abs(own).sum() + lift.sum() + rows @ np.abs(lp.limits))
        if self.maximises:
            return float(value * self.model.unit)
        return float(-value / max(rows @ lp.spends, 1e-12))

    def _task_prices(self) -> Floats:
        return self.lp.per_task @ self.at.rows[: self.lp.per_task.shape[1]]
