"""The relaxation of a whole model, worked out on only those candidates that its prices leave in doubt."""

import numpy as np

from curator.compute.graph.sample import Floats, Mask
from curator.planning.effort import Effort
from curator.planning.objectives.grow.selection import relaxation_kernels as kernels
from curator.planning.objectives.grow.selection.model import Model
from curator.planning.objectives.grow.selection.relaxation import Relaxation
from curator.planning.objectives.grow.selection.relaxation_kernels import CHOSEN, LACK, NEED_PRICE

MIN_LINKS_TO_FOCUS = 200_000
FIRST_PRICE_FACTOR = 3.0  # on the usual prices, so that the focus starts small
PRICE_MARGIN = 0.85  # the focus also holds those in doubt at prices this much lower, so that it seldom moves
MIN_LINKS_TO_SPRINT = 80_000  # A sprint leaves rougher fractions, which costs a smaller model more time.
# Steps on a shortlist, as multiples of those asked for, and the least fraction that stays on it.
SPRINT = ((1, 0.1), (2, 0.1), (4, 0.05))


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
