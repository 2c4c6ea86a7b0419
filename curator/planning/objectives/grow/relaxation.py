"""The model with fractions allowed. Any prices prove a bound, and the fractions guide the search."""

import numpy as np

from curator.compute.graph.sample import Floats, Mask
from curator.planning.effort import Effort
from curator.planning.objectives.grow import relaxation_kernels as kernels
from curator.planning.objectives.grow.model import Model
from curator.planning.objectives.grow.relaxation_kernels import (
    CHOSEN,
    FIRST_PRICE,
    LACK,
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
MIN_LINKS_TO_FOCUS = 200_000
FIRST_PRICE_FACTOR = 3.0  # on the usual prices, so that the focus starts small
PRICE_MARGIN = 0.85  # the focus also holds those in doubt at prices this much lower, so that it seldom moves
MIN_LINKS_TO_SPRINT = 80_000  # A sprint leaves rougher fractions, which costs a smaller model more time.
# Steps on a shortlist, as multiples of those asked for, and the least fraction that stays on it.
SPRINT = ((1, 0.1), (2, 0.1), (4, 0.05))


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


class Guide:
    """Arrays run over all the model's candidates, and `bound` holds for all of them.

    It is upper on the worth when the model has a budget, and negative if nothing fits. Otherwise it is lower
    on the cost. A candidate leaves the focus only when, at the present prices, it is a loss even with the
    whole value of its remaining links. It then adds nothing to the Lagrangian bound at those prices.
    """

    def __init__(self, model: Model, earlier: "Guide | None" = None) -> None:
        """`earlier` guides the same model with fewer rows, and is carried on from."""
        self.model, self.maximises = model, model.budget is not None
        self.focus, self.iterations = np.ones(len(model), bool), 0
        self.bound = float(model.worth.sum()) if self.maximises else 0.0
        self.narrows = model.links.num_observations >= MIN_LINKS_TO_FOCUS
        if earlier is not None:
            self.focus, self.bound = earlier.focus, earlier.bound
        elif self.narrows:
            self.focus = self._in_doubt(FIRST_PRICE_FACTOR * Relaxation.usual_prices(model), np.zeros(1))
        self.relaxation = Relaxation(model.within(self.focus))
        if earlier is not None:
            self.relaxation.take_over(earlier.relaxation)

    @property
    def fractions(self) -> Floats:
        return self._spread(self.relaxation.at.nodes[:, CHOSEN])

    @property
    def lacks(self) -> Floats:
        return self._spread(self.relaxation.at.nodes[:, LACK])

    @property
    def surplus(self) -> Floats:
        return self._spread(self.relaxation.surplus, -np.inf)

    def improve(self, iterations: int, effort: Effort) -> None:
        if self.maximises and not self.iterations and len(self.relaxation.lp.first) >= MIN_LINKS_TO_SPRINT:
            self._step(iterations, effort)
            self._sprint(iterations, effort)
        self._step(iterations, effort)
        if self.narrows:
            self._refocus()
        proven = self.relaxation.prove()
        self.bound = min(self.bound, proven) if self.maximises else max(self.bound, proven)

    def _step(self, iterations: int, effort: Effort) -> None:
        before = self.relaxation.iterations
        self.relaxation.improve(iterations, effort)
        self.iterations += self.relaxation.iterations - before

    def _sprint(self, iterations: int, effort: Effort) -> None:
        """Find the prices on the few candidates that are chosen at all. No bound is taken from so few."""
        focus, links = self.focus, len(self.relaxation.lp.first)
        for multiple, least in SPRINT:
            fractions = self.fractions
            shortlist = (fractions > least) | self.model.forced
            is_short = self.model.links.pairs_among(shortlist).sum() < 0.6 * links
            if is_short and fractions[shortlist].sum() > 0.8 * fractions.sum() and not effort.is_spent:
                self._move_focus(shortlist)
                self._step(multiple * iterations, effort)
        if self.focus is not focus:
            self._move_focus(focus)

    def _refocus(self) -> None:
        old = self.relaxation
        prices, need_prices = old.at.rows, self._spread(old.at.nodes[:, NEED_PRICE])
        needed = self._in_doubt(prices, need_prices)
        if self.focus[needed].all() and 2 * needed.sum() > self.focus.sum():
            return
        self._move_focus(needed | self._in_doubt(PRICE_MARGIN * prices, need_prices))

    def _move_focus(self, focus: Mask) -> None:
        old, links = self.relaxation, self.model.links
        linked_before, linked = (links.pairs_among(nodes) for nodes in (self.focus, focus))
        self.relaxation = Relaxation(self.model.within(focus))
        self.relaxation.take_over(
            old, (self.focus[focus], focus[self.focus]), (linked_before[linked], linked[linked_before])
        )
        self.focus = focus

    def _in_doubt(self, prices: Floats, need_prices: Floats) -> Mask:
        model = self.model
        task_prices = model.per_task @ prices[: model.per_task.shape[1]]
        own = model.scaled_worth - model.per_node @ prices - model.needs * task_prices
        # Only a cap lets the price of a need pass that of a task.
        highest = np.maximum(task_prices, need_prices * (model.caps < model.needs))
        own = np.where(model.forced, np.inf, own)
        found = kernels.peel_losses(*model.links.adjacency, own, highest)
        return found if found.any() else ~found

    def _spread(self, values: Floats, elsewhere: float = 0.0) -> Floats:
        spread = np.full(len(self.focus), elsewhere)
        spread[self.focus] = values
        return spread
