"""The search for a good set of candidates, by simulated annealing from the relaxation's fractions."""

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.planning.effort import Effort
from curator.planning.objectives.grow.selection.annealing_kernels import SLACK, Landscape, Walk, wander
from curator.planning.objectives.grow.selection.guide import Guide
from curator.planning.objectives.grow.selection.model import Model
from curator.planning.objectives.grow.selection.shedding_kernels import Tower, shed
from curator.planning.objectives.grow.selection.tiling import tiled

STAGES, LEVELS = 24, 8
COLLAPSED = 0.7  # a set that shedding cuts below this share is grown again
MIN_MOVABLE = 5_000
HOT, COLD = 1.0, 0.12  # in units of what one task is worth
SOFT, STIFF = 2e-4, 1.0  # the penalty for passing a limit by one move, at the start and at the end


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
