"""`grow` when people may not answer: choose nodes knowing their margins, and judge by simulation."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from curator.compute.graph.sample import Ints, Mask, distinct_sides
from curator.compute.pairing.rules import NO_CAP
from curator.planning.effort import Effort
from curator.planning.objectives.grow.selector import Selector, by_chosen_neighbours, places_in_asks
from curator.planning.objectives.grow.stages import first_stage
from curator.planning.polish import better_pairs, tastes_of
from curator.planning.problem import Blocked, Pairs, Problem, Solution, Solved
from curator.planning.reductions import allowing_for_misses, for_the_quota, taking
from curator.planning.response import SEARCH, Draws, Margins, Trial, share_met

CONFIDENCES = (0.99, 0.97, 0.995, 0.98, 0.95, 0.9, 0.8, 0.998, 0.6)
SEARCH_DRAWS = 4_000
FRUITLESS_ROUNDS = 25
SWEEPS = 300
REPAIRS = 3
ENRICHING_STEPS = 5
LOOSE_SHARE = 0.75  # of the expected answers, about what margins leave for needs


@dataclass(frozen=True)
class Hedge:
    """Each node gets enough answers with chance `confidence`, and counts a chosen neighbour as `trust`.

    A node with too little room for that is left out, since its fall could take a cluster along. A hedge that
    `gambles` asks it as often as it can.
    """

    confidence: float
    trust: float = 1.0
    gambles: bool = False

    def varied(self, rng: np.random.Generator) -> "Hedge":
        risk = float(np.clip((1 - self.confidence) * np.exp(rng.normal(0, 0.4)), 1e-4, 0.7))
        trust = rng.choice([self.trust, self.trust, 1.0, min(1, self.trust * rng.uniform(0.93, 1.05))])
        return Hedge(1 - risk, float(trust), self.gambles)


class Hedger:
    def __init__(self, problem: Problem, effort: Effort) -> None:
        self.problem, self.response = replace(problem, prefer=tastes_of(problem)), problem.answering
        counted = allowing_for_misses(problem)
        self.margins, self.selector = Margins(counted, self.response), Selector(counted, effort)
        model, selector = self.selector.model, self.selector
        self.room = selector.market.node_room(selector.reachable)[model.nodes]
        self.owners, self.neighbours = by_chosen_neighbours(model)
        # The fractions that guide the search are for the answers that will come, not the tasks asked.
        rate = float(np.median(self.margins.rates))
        guiding = None if model.budget is None else model.budget * rate * LOOSE_SHARE
        selector.reshape(
            caps=np.where(model.caps < model.needs, model.caps, np.maximum(model.caps, self.room)),
            budget=guiding,
        )
        selector.relax(600, effort.part(0.25))

    def cautions(self) -> list[Hedge]:
        trusts = dict.fromkeys([1 - self.response.dropout, 1.0, (1 - self.response.dropout) ** 2])
        model = self.selector.model
        safe = self.margins.asks(model.nodes, model.needs, NO_CAP, max(CONFIDENCES))
        gambles = (False, True) if ((self.room > 0) & (safe > self.room)).any() else (False,)
        return [Hedge(*each) for each in product(CONFIDENCES, trusts, gambles)]

    def attempt(self, caution: Hedge, start: Mask | None, effort: Effort) -> tuple[Mask, Pairs, Draws] | None:
        selector, model = self.selector, self.selector.model
        lacks = np.ceil(model.needs[self.owners] - caution.trust * self.neighbours - 1e-9)
        lacks = lacks.clip(0).astype(np.int64)
        room = self.room[self.owners] if caution.gambles else NO_CAP
        table = self.margins.asks(model.nodes[self.owners], lacks, room, caution.confidence)
        selector.forget()
        for _ in range(REPAIRS):
            chosen = start = selector.propose(
                table.astype(np.int32), start, SWEEPS, effort, self.problem.budget
            )
            if chosen is None:
                return None
            place = places_in_asks(model, chosen)
            asks = chosen * table[place]
            tasks = selector.serve(chosen, asks, self.margins.market)
            if tasks is not None:
                tasks = self._enriched(chosen, np.where(chosen, lacks[place], 0), asks, tasks)
                tasks = better_pairs(self.problem, tasks, effort)  # who is paired with whom changes the risk
                return chosen, tasks, _played(self.problem, tasks, effort)
        return None

    def _enriched(self, chosen: Mask, lacks: Ints, asks: Ints, tasks: Pairs) -> Pairs:
        """Spend what is left on wider margins. Where few nodes lack, not every task can serve two of them."""
        rules = self.problem.rules
        dearest = int(rules.user_costs.max() + rules.item_costs.max())
        per_side = too_many = max(len(tasks), (self.problem.budget or 0) // max(1, dearest))
        fits = 0
        for _ in range(1 if self.selector.effort.gives_up else ENRICHING_STEPS):
            richer = self._topped_up(lacks, asks, per_side)
            found = (
                self.selector.serve(chosen, richer, self.margins.market) if (richer > asks).any() else tasks
            )
            tasks, fits, too_many = (tasks, fits, per_side) if found is None else (found, per_side, too_many)
            if too_many - fits <= 1 + too_many // 100:
                break
            per_side = (max(fits, too_many // 2) + too_many) // 2
        return tasks

    def _topped_up(self, lacks: Ints, asks: Ints, per_side: int) -> Ints:
        graph, nodes, asks = self.problem.graph, self.selector.model.nodes, asks.copy()
        for side in distinct_sides(graph.kind):
            span = graph.nodes(side)
            own = np.flatnonzero((nodes >= span.start) & (nodes < span.stop) & (lacks > 0))
            spare = per_side * (2 if graph.is_undirected else 1) - int(asks[own].sum())
            asks[own] = self.margins.topped_up(nodes[own], lacks[own], asks[own], self.room[own], spare)
        return asks


def hedged(plain: Pairs, problem: Problem, effort: Effort) -> Solved:
    """The tasks that meet a quota stay as they are in the plain plan."""
    first, search = for_the_quota(problem, plain), _most_expected if problem.maximises else _cheapest_expected
    rest, search = (
        plain[~plain.among(first, problem.graph)],
        _one_of_rounds if problem.later_budget else search,
    )
    reduction = taking(replace(problem, quota=None), first)
    return reduction.solve(lambda *left: Solved(search(rest, *left)), effort)


def _played(problem: Problem, tasks: Pairs, effort: Effort) -> Draws:
    trial = Trial(problem, tasks, leisure=effort.leisure)
    return trial.run(problem.answering, SEARCH_DRAWS, effort.seed, SEARCH)


def _one_of_rounds(plain: Pairs, problem: Problem, effort: Effort) -> Solution:
    tasks, aim = first_stage(allowing_for_misses(problem), effort)
    return Solution(tasks, details=aim)


def _most_expected(plain: Pairs, problem: Problem, effort: Effort) -> Solution:
    """The plain plan stands if nothing beats it."""
    best, best_worth, hedger = plain, _played(problem, plain, effort).worths.mean(), Hedger(problem, effort)
    untried, rounds, fruitless = hedger.cautions(), 0, 0
    best_caution, best_set = untried[0], None
    while effort.allows(rounds) and fruitless < FRUITLESS_ROUNDS and len(hedger.selector.model):
        caution = untried.pop(0) if untried else best_caution.varied(hedger.selector.rng)
        found = hedger.attempt(caution, best_set if rounds % 2 and not untried else None, effort)
        rounds, fruitless = rounds + 1, fruitless + (not untried)
        if found is not None and found[2].worths.mean() > best_worth:
            best_set, best, draws = found
            best_caution, best_worth, fruitless = caution, draws.worths.mean(), 0
            effort.report(Solved(Solution(best)))
    return Solution(best)


def _cheapest_expected(plain: Pairs, problem: Problem, effort: Effort) -> Solution:
    """Aim above the floors until they are met on average; to `assurance`, where there is nothing above."""
    best, best_rank, aim = plain, (False, -1.0), 1.0
    if not len(plain) and not len(problem.outstanding):
        return Solution(plain)
    hedger = Hedger(problem, effort)
    reachable = hedger.selector.reachable
    if (
        not len(hedger.selector.model)
        or share_met(problem, _played(problem, plain, effort).chances, reachable) >= 1
    ):
        return Solution(plain)
    for rounds, caution in enumerate(hedger.cautions()):
        for _ in range(4 if effort.allows(rounds) else 0):
            try:
                aimed = hedger if aim == 1 else Hedger(_aimed(problem, aim, reachable), effort)
                found = aimed.attempt(caution, None, effort)
            except Blocked:
                found = None
            if found is None:
                aim = 1.0
                continue
            met = share_met(problem, found[2].chances, reachable)
            rank = (True, -float(problem.rules.cost(found[1]))) if met >= 1 else (False, met)
            if rank > best_rank:
                best, best_rank = found[1], rank
                effort.report(Solved(Solution(best)))
            aim = float(np.clip(aim / max(met, 0.5) * 1.002, 1, 2))
            if 1 <= met < 1.01 or met < 0.5 or effort.is_spent:
                break
    return Solution(best)


def _aimed(problem: Problem, aim: float, reachable: Mask) -> Problem:
    floors = []
    for floor in problem.floors:
        held = int(problem.core[floor.nodes].sum())
        least = held + int(np.ceil(aim * max(0, floor.least - held)))
        floors.append(replace(floor, least=min(least, int(reachable[floor.nodes].sum()))))
    return replace(problem, floors=tuple(floors))
