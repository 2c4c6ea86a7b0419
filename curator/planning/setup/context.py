"""A request set against a project's data."""

import time
from dataclasses import dataclass, replace

import numpy as np

from curator.audit.groups import Grouping, grouping
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Mask, Side
from curator.errors import InputError
from curator.planning.objectives import objective_named
from curator.planning.options import OBJECTIVES
from curator.planning.problem import Problem
from curator.planning.request import Request
from curator.planning.setup import goals, limits
from curator.planning.setup.history import History
from curator.planning.setup.lists import inlined, pairs_of
from curator.planning.setup.numbers import Prices
from curator.store.plans import promised_nodes
from curator.store.snapshot import Snapshot
from curator.text import count, some

MAX_RECRUITS = 1_000_000


@dataclass(frozen=True, eq=False)
class PlanContext:
    """The problem, with what is needed to speak of it in the curator's terms, and `notes` for them."""

    snapshot: Snapshot
    request: Request
    problem: Problem
    prices: Prices
    groups: Grouping | None
    history: History
    notes: tuple[str, ...]
    began: float
    folded_away: Mask | None = None  # the nodes between which the problem's graph leaves out the pairs

    def degrees(self, recruits: int) -> Ints:
        """In the data, with so many recruits after its users."""
        graph = self.snapshot.graph
        return np.insert(graph.degrees, np.full(recruits, graph.num_users), 0)

    def entities(self, nodes: Ints) -> list[tuple[Side, str]]:
        graph = self.snapshot.graph
        users, items = nodes[nodes < graph.num_users], nodes[nodes >= graph.num_users] - graph.item_offset
        return [
            (side, id_)
            for side, rows in zip(SIDES, (users, items), strict=True)
            for id_ in self.snapshot.ids_of(side, rows)
        ]

    def named(self, entities: list[tuple[Side, str]]) -> str:
        """How many there are on each side, with a few of their ids."""
        by_side = {side: [id_ for own, id_ in entities if own == side] for side in SIDES}
        nouns = self.snapshot.nouns
        return " and ".join(
            f"{count(len(ids), nouns[side])} ({some(ids)})" for side, ids in by_side.items() if ids
        )


def prepare(snapshot: Snapshot, request: Request, history: History | None = None) -> PlanContext:
    graph, notes, began = snapshot.graph, list[str](), time.monotonic()
    objective, traits = objective_named(request.objective), OBJECTIVES[request.objective]
    if not graph.num_users or not graph.num_items:
        raise InputError("There is nothing to plan for.", "Add observations with `curator import`.")
    if request.options["recruits"] and graph.kind != "bipartite":
        raise InputError(f"A {graph.kind} graph has no separate people to recruit.", "Leave out --recruits.")
    request = limits.with_totals(snapshot, inlined(snapshot, request))
    history = history or History.of(snapshot)
    options, thresholds = request.options, (request.minimums or Minimums(1, 1)).thresholds(graph)
    groups = grouping(snapshot, options["group"]) if options["group"] else None
    barred = limits.unmoderated(snapshot, options, notes)
    response = limits.response(snapshot, options, history)
    rules, prices = limits.rules(snapshot, request, history, barred, response, notes)
    budget, later_budget, left = limits.budgets(request, history, prices, notes)
    outstanding, chances = history.outstanding(None if options["response_rate"] is None else response)
    problem = Problem(
        graph,
        thresholds,
        request.objective,
        rules,
        budget,
        later_budget,
        left,
        weights=goals.weights(snapshot, options, notes) if traits.chooses_nodes else None,
        floors=goals.floors(snapshot, options, groups) if traits.chooses_nodes else (),
        worst_first=goals.group_floors(snapshot, groups, 0, "worst-first") if options["worst_first"] else (),
        quota=goals.quota(snapshot, options, groups, barred) if traits.aims_at_core else None,
        pinned=pairs_of(snapshot, options["pin"], "pin"),
        barred=graph.item_offset + np.flatnonzero(barred),
        favoured=promised_nodes(snapshot),
        prefer=goals.preference(snapshot, options, notes),
        response=response,
        assurance=options["assurance"],
        outstanding=outstanding,
        outstanding_chances=chances,
        max_recruits=min(options["recruits"], MAX_RECRUITS),
    )
    takes_all = traits.takes_everyone and budget is None
    if not (traits.chooses_nodes or takes_all) and len(goals.must_haves(snapshot, options)):
        notes.append("The must-have marks do not steer this plan; they steer `plan grow`.")
    if later_budget > (budget or 0) and problem.is_uncertain:
        notes.append(
            "Rounds that shrink gain more than equal ones, since only the last must over-ask. "
            "If you can, ask about three quarters of what is left in each."
        )
    context = PlanContext(snapshot, request, problem, prices, groups, history, tuple(notes), began)
    return replace(context, problem=objective.pose(context))
