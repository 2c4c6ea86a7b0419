"""Proposes sets of nodes by simulated annealing, and turns them into tasks."""

import math
from bisect import bisect_left
from dataclasses import replace

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.pairing.assignment import Assignment, assign
from curator.compute.pairing.market import Market
from curator.planning.effort import Effort
from curator.planning.objectives.grow.model import EligibilityCuts, Model, RowMaker, reachable_nodes
from curator.planning.objectives.grow.relaxation import Guide
from curator.planning.objectives.grow.selector_kernels import SLACK, Landscape, Tower, Walk, shed, wander
from curator.planning.problem import Blocked, Pairs, Problem

CONVERGED = 2e-4
MAX_ITERATIONS = 30_000
STAGES, LEVELS = 24, 8
COLLAPSED = 0.7  # a set that shedding cuts below this share is grown again
MIN_MOVABLE = 5_000
HOT, COLD = 1.0, 0.12  # in units of what one task is worth
SOFT, STIFF = 2e-4, 1.0  # the penalty for passing a limit by one move, at the start and at the end
MIN_ALIKE, MIN_SHARE = 8, 0.25
FEWEST_TILED = 400  # Among fewer candidates, annealing finds the links sooner than SciPy loads.


class Selector:
    def __init__(self, problem: Problem, effort: Effort) -> None:
        self.problem, self.effort, self.market = problem, effort, Market(problem.graph, problem.rules)
        self.rng = np.random.default_rng(effort.seed)
        self.reachable = reachable_nodes(problem, self.market)
        for floor in problem.floors:
            if self.reachable[floor.nodes].sum() < floor.least:
                raise Blocked(floor.nodes[~self.reachable[floor.nodes]], proven=True)
        maker = RowMaker(problem, self.market, self.reachable)
        self.model, self.cuts = Model.of(maker), EligibilityCuts(maker)
        self.guide, self.has_converged = Guide(self.model), not len(self.model)
        # What the pairing has taught. These steer the search and never enter a bound.
        self.caps = self.learnt_caps = self.model.caps
        self.overrun = 0.0

    def reshape(self, caps: Ints, budget: float | None) -> None:
        """Allow more asks than a node lacks, and guide the search by another budget. This voids `bound`."""
        self.model, self.caps = replace(self.model, budget=budget), caps
        self.guide = Guide(self.model)

    @property
    def bound(self) -> float:
        """On the worth, or with no budget on the cost, of any plan that gains something."""
        if not self.problem.maximises:
            return math.ceil(self.guide.bound)
        return math.floor(self.guide.bound / self.problem.grain + 1e-6) * self.problem.grain

    def relax(self, iterations: int, effort: Effort) -> None:
        """Improve the bound and the fractions, unless they have stopped moving."""
        while not self.has_converged:
            before = self.guide.bound
            self.guide.improve(iterations, effort)
            if not self._add_cuts(self.guide.lacks, self.guide.fractions) or effort.is_spent:
                close = (
                    abs(self.guide.bound - before) <= CONVERGED * abs(before) and self.guide.iterations > 1000
                )
                self.has_converged = (
                    close or self.guide.relaxation.is_settled or self.guide.iterations > MAX_ITERATIONS
                )
                return

    def propose(
        self, asks: Ints, start: Mask | None, sweeps: int, effort: Effort, budget: int | None
    ) -> Mask | None:
        allowed = None if budget is None else max(0, budget - self.overrun)
        model = replace(self.model, caps=self.learnt_caps, budget=allowed)
        return anneal(model, self.guide, asks, start, sweeps, self.rng, effort)

    def members(self, chosen: Mask) -> Mask:
        members = self.problem.core.copy()
        members[self.model.nodes[chosen]] = True
        return members

    def pair(self, chosen: Mask, asks: Ints, market: Market | None = None) -> Assignment:
        needs = np.zeros(self.problem.graph.num_nodes, np.int64)
        needs[self.model.nodes] = asks
        return assign(market or self.market, self.members(chosen), needs, self.rng, self.effort)

    def serve(self, chosen: Mask, asks: Ints, market: Market | None = None) -> Pairs | None:
        """Tasks within the budget that give each chosen node its asks; or None, and the search learns."""
        found = self.pair(chosen, asks, market)
        cost, budget = self.problem.rules.cost(found.tasks), self.problem.budget
        if self._add_cuts(asks.astype(float), chosen.astype(float)):
            self.has_converged = False
        elif found.is_complete:
            self.overrun = max(0.0, cost - self.model.least_cost(chosen, asks))
        else:
            unmet = found.unmet[self.model.nodes]
            self.learnt_caps = np.where(
                unmet > 0, np.minimum(self.learnt_caps, asks - unmet), self.learnt_caps
            )
        return found.tasks if found.is_complete and (budget is None or cost <= budget) else None

    def forget(self) -> None:
        """A lesson from one set need not hold for another."""
        self.learnt_caps, self.overrun = self.caps, 0.0

    def _add_cuts(self, lacks: np.ndarray, chosen: np.ndarray) -> bool:
        if rows := self.cuts.broken_by(lacks, chosen):
            self.model = replace(self.model, rows=(*rows, *self.model.rows))
            self.guide = Guide(self.model, self.guide)
        return bool(rows)


def by_chosen_neighbours(model: Model) -> tuple[Ints, Ints]:
    """Every (candidate, number of chosen neighbours), in the order of `Landscape.asks`."""
    sizes = model.links.degrees + 1
    owners = np.repeat(np.arange(len(model), dtype=np.int32), sizes)
    return owners, np.arange(len(owners)) - (np.cumsum(sizes) - sizes)[owners]


def places_in_asks(model: Model, chosen: Mask) -> Ints:
    """Each candidate's place in `Landscape.asks`, when these are chosen."""
    return model.links.adjacency[0][:-1] + np.arange(len(model)) + model.chosen_neighbours(chosen)


def plain_asks(model: Model) -> Ints:
    owners, neighbours = by_chosen_neighbours(model)
    return (model.needs[owners] - neighbours).clip(0).astype(np.int32)


def anneal(
    model: Model,
    guide: Guide,
    asks: Ints,
    start: Mask | None,
    sweeps: int,
    rng: np.random.Generator,
    effort: Effort,
) -> Mask | None:
    """The best set met that fits the model, from `start` or else from the guide's fractions, rounded."""
    prices = guide.relaxation.at.rows.copy()
    task_price = _task_price(model, prices)
    fresh = start is None
    start = tiled(guide.model, guide.fractions) if fresh else start
    chosen = (_rounded(model, guide.fractions, rng) if start is None else start) | model.forced
    land = Landscape(
        *model.links.adjacency,
        asks,
        model.caps,
        model.scaled_worth + 1e-5 * model.favoured * guide.maximises,
        model.per_task,
        model.per_node,
        model.limits,
        model.spends,
        np.where(np.arange(len(prices)) < model.per_task.shape[1], max(1.0, 1 / task_price), 1.0),
        _movable(model, guide, chosen, rng),
        guide.relaxation.lp.cost_price,
    )
    walk = Walk(chosen, prices, chosen.copy(), np.array([-1e300]))
    if not len(land.movable):
        return chosen
    hot = HOT * task_price * rng.uniform(0.4, 1.3 if fresh else 1.0)
    heats = np.geomspace(hot, COLD * min(task_price, 0.5), STAGES)
    for _ in range(2):
        _cool(land, walk, heats, sweeps, rng, effort)
        size = chosen.sum()
        if guide.maximises:
            _shed_excess(model, land, chosen)
        if chosen.sum() < size:
            np.minimum(prices, guide.relaxation.at.rows, out=prices)
        if chosen.sum() >= COLLAPSED * size:
            break
    moves = max(2_000, 3 * len(land.movable))
    for stiffness in (1.0, 10.0, 100.0):
        wander(land, walk, moves, heats[-1] / 2, stiffness, int(rng.integers(2**31)))
    return walk.best if walk.best_score[0] > -1e300 else None


def _rounded(model: Model, fractions: Floats, rng: np.random.Generator) -> Mask:
    """At a random level that costs about the budget. Far above it, prices soar until every cluster falls."""
    levels = np.sort(rng.uniform(0.05, 0.95, LEVELS))
    if model.budget is None:
        return fractions > rng.choice(levels)
    allowed = model.budget * rng.uniform(0.8, 1.4)
    for level in levels:
        if model.least_cost(chosen := fractions > level, model.lacks(chosen)) <= allowed:
            break
    return chosen


def _cool(
    land: Landscape, walk: Walk, heats: Floats, sweeps: int, rng: np.random.Generator, effort: Effort
) -> None:
    stiffnesses = np.geomspace(SOFT * 10 ** rng.uniform(0, 1.5), STIFF, STAGES)
    moves = max(2_000, sweeps * len(land.movable) // STAGES)
    seconds = effort.seconds_left
    for stage, (heat, stiffness) in enumerate(zip(heats, stiffnesses, strict=True), 1):
        # Short of time, stages are skipped, since a search that is cut off hot has nothing to show.
        if effort.is_spent or effort.has_less_than(seconds * (1 - stage / STAGES)):
            continue
        wander(land, walk, moves, heat, stiffness, int(rng.integers(2**31)))


def _shed_excess(model: Model, land: Landscape, chosen: Mask) -> None:
    """Cut `chosen` down to the limits."""
    place = places_in_asks(model, chosen)
    granted = np.where(chosen, np.minimum(land.asks[place], model.caps), 0)
    over = chosen @ model.per_node - model.limits
    over[: model.per_task.shape[1]] += granted @ model.per_task
    if over.max() > SLACK or (chosen & (land.asks[place] > granted)).any():
        shed(land, Tower(chosen, place, granted, np.empty(len(model), np.int64)), model.forced, over)


def _task_price(model: Model, prices: Floats) -> float:
    """What one more task is worth, in usual nodes."""
    per_task = model.per_task @ prices[: model.per_task.shape[1]]
    return float(
        np.clip(per_task.max(initial=0) if len(per_task) < 2 else np.quantile(per_task, 0.9), 0.01, 2)
    )


def _movable(model: Model, guide: Guide, chosen: Mask, rng: np.random.Generator) -> Ints:
    """On a large graph most candidates are hopeless, and trying them would only take time."""
    promise = guide.surplus + 1e6 * (chosen | (guide.fractions > 0.02))
    count = max(MIN_MOVABLE, int(1.3 * (promise > 5e5).sum()))
    likely = np.argsort(-promise, kind="stable")[:count]
    return rng.permutation(likely[~model.forced[likely]])


def tiled(model: Model, fractions: Floats) -> Mask | None:
    """The set that just meets the budget or the floors. None where rounding will do.

    Where many candidates look alike, the relaxation gives each one small fraction, which rounds to nothing.
    The same amount, taken whole from one neighbourhood, keeps the links between them.
    """
    if len(model) < FEWEST_TILED:
        return None
    fractions = fractions.round(6) + 1e-9
    traits = np.c_[fractions, model.needs, model.per_task, model.per_node]
    likeness = (traits * np.random.default_rng(0).uniform(1, 2, traits.shape[1])).sum(axis=1)
    _, kinds, sizes = np.unique(likeness, return_inverse=True, return_counts=True)
    if fractions[(sizes[kinds] >= MIN_ALIKE) & (fractions < 0.9)].sum() <= MIN_SHARE * fractions.sum():
        return None
    from scipy.sparse import csr_array  # slow to load
    from scipy.sparse.csgraph import reverse_cuthill_mckee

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
