"""A request set against a project's data, which gives the problem to solve."""

import math
import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from curator.audit.groups import Grouping, grouping
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Floats, Ints, Mask, Side
from curator.errors import InputError
from curator.planning import limits
from curator.planning.history import History
from curator.planning.limits import Prices, on_either_side
from curator.planning.lists import inlined, pairs_of, rows_of
from curator.planning.options import OBJECTIVES, PlanOptions
from curator.planning.problem import Floor, Problem, Quota, Tastes
from curator.planning.request import Request
from curator.store.plans import marked_rows, promised_nodes
from curator.store.snapshot import Snapshot
from curator.text import count, some

if TYPE_CHECKING:
    from curator.planning.plan import Plan

MAX_RECRUITS = 1_000_000
MAX_FAIR_GROUPS = 200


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
    last: "Plan | None" = None  # the round that this one carries on from
    folded_away: Mask | None = None  # the nodes between which the problem's graph leaves out the pairs

    @property
    def round(self) -> int:
        """Within its campaign."""
        return (self.last.stage or 1) + 1 if self.last else 1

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


def context_of(
    snapshot: Snapshot, request: Request, history: History | None, last: "Plan | None"
) -> PlanContext:
    graph = snapshot.graph
    if not graph.num_users or not graph.num_items:
        raise InputError("There is nothing to plan for.", "Add observations with `curator import`.")
    if request.options["recruits"] and graph.kind != "bipartite":
        raise InputError(f"A {graph.kind} graph has no separate people to recruit.", "Leave out --recruits.")
    with snapshot.database.reading():  # One connection serves every query, since each takes long to open.
        history = history or History.of(snapshot)
        if last and last.is_staged:
            history = history.paying_for_all(last.first_plan_id)
        context = _context(snapshot, request, history)
    if last:
        enlisted = np.unique(history.since(last.first_plan_id)["user"].to_numpy())
        context = replace(context, last=last, problem=replace(context.problem, enlisted=enlisted))
    return context


def _context(snapshot: Snapshot, request: Request, history: History) -> PlanContext:
    graph, traits, notes, began = snapshot.graph, OBJECTIVES[request.objective], list[str](), time.monotonic()
    request = limits.with_totals(snapshot, inlined(snapshot, request))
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
        weights=_weights(snapshot, options, notes) if traits.chooses_nodes else None,
        floors=_floors(snapshot, options, groups) if traits.chooses_nodes else (),
        worst_first=group_floors(snapshot, groups, 0, "worst-first") if options["worst_first"] else (),
        quota=_quota(snapshot, options, groups, barred) if traits.aims_at_core else None,
        pinned=pairs_of(snapshot, options["pin"], "pin"),
        barred=graph.item_offset + np.flatnonzero(barred),
        favoured=promised_nodes(snapshot),
        prefer=_preference(snapshot, options, notes),
        response=response,
        assurance=options["assurance"],
        outstanding=outstanding,
        outstanding_chances=chances,
        max_people=options["max_people"],
        max_recruits=min(options["recruits"], MAX_RECRUITS),
    )
    takes_all = traits.takes_everyone and budget is None
    if not (traits.chooses_nodes or takes_all) and len(must_haves(snapshot, options)):
        notes.append("The must-have marks do not steer this plan; they steer `plan grow`.")
    if later_budget > (budget or 0) and problem.is_uncertain:
        notes.append(
            "Rounds that shrink gain more than equal ones, since only the last must over-ask. "
            "If you can, ask about three quarters of what is left in each."
        )
    return PlanContext(snapshot, request, problem, prices, groups, history, tuple(notes), began)


def _weights(snapshot: Snapshot, options: PlanOptions, notes: list[str]) -> Floats | None:
    if (name := options["weights"]) is None:
        return None
    graph, worth = snapshot.graph, np.ones(snapshot.graph.num_nodes)
    if name == "disagreement":
        disputed = _disagreement(snapshot, notes)
        by_side = dict(zip(SIDES, (disputed.users, disputed.items), strict=True))
    else:
        by_side = on_either_side(snapshot, name, "weights")
    for side, values in by_side.items():
        worth[graph.nodes(side)] = np.nan_to_num(values, nan=1.0).round(6)
    return worth


def _preference(snapshot: Snapshot, options: PlanOptions, notes: list[str]) -> Any:
    if options["prefer"] != "disputed":
        return options["prefer"]
    disputed = _disagreement(snapshot, notes)
    return Tastes(disputed.users[:, None] + 0.01, disputed.items[:, None] + 0.01)


def _floors(snapshot: Snapshot, options: PlanOptions, groups: Grouping | None) -> tuple[Floor, ...]:
    graph, found = snapshot.graph, []
    if options["coverage"] is not None:
        found.append(_floor(np.arange(graph.num_nodes), options["coverage"], "coverage", ""))
    if len(must := must_haves(snapshot, options)):
        found.append(Floor(must, len(must), "must-have", "the must-haves"))
    if options["group_floor"] is not None:
        found += group_floors(snapshot, groups, options["group_floor"], "group-floor")
    return tuple(found)


def group_floors(snapshot: Snapshot, groups: Grouping | None, share: float, limit: str) -> tuple[Floor, ...]:
    if groups is None:
        return ()
    first = snapshot.graph.nodes(groups.side).start
    return tuple(
        _floor(first + rows, share, limit, name) for name, rows in _few(groups.members).items() if len(rows)
    )


def _quota(snapshot: Snapshot, options: PlanOptions, groups: Grouping | None, barred: Mask) -> Quota | None:
    """People with a blank are no group that must be heard."""
    if not options["min_per_group"] or groups is None:
        return None
    members = _few(groups.named)
    if groups.side != "users" or snapshot.graph.is_undirected:
        raise InputError(
            "--min-per-group needs groups of people who answer about items.",
            "Group by an attribute of the users.",
        )
    numbers = np.full(snapshot.graph.num_users, -1, np.int64)
    for number, rows in enumerate(members.values()):
        if (numbers[rows] >= 0).any():
            raise InputError(
                "--min-per-group needs each person to be in one group.",
                f"Try --group {options['group']}:values.",
            )
        numbers[rows] = number
    return Quota(numbers, tuple(members), options["min_per_group"], np.flatnonzero(barred))


def _floor(nodes: Ints, share: float, limit: str, name: str) -> Floor:
    return Floor(nodes, math.ceil(round(share * len(nodes), 6)), limit, name)


def must_haves(snapshot: Snapshot, options: PlanOptions) -> Ints:
    nodes = []
    for side, ids in zip(SIDES, (options["must_have_users"], options["must_have_items"]), strict=True):
        rows = np.r_[
            marked_rows(snapshot, side, "must-have"), rows_of(snapshot, side, ids or [], f"must_have_{side}")
        ]
        nodes.append(snapshot.graph.nodes(side).start + rows)
    return np.unique(np.concatenate(nodes))


def _few(members: dict[str, Ints]) -> dict[str, Ints]:
    if len(members) > MAX_FAIR_GROUPS:
        raise InputError(
            f"There are {len(members):,} groups, and a plan can be fair to at most {MAX_FAIR_GROUPS}.",
            "Group by a coarser attribute.",
        )
    return members


def _disagreement(snapshot: Snapshot, notes: list[str]) -> Any:
    from curator.store.worlds import disagreement

    if (found := disagreement(snapshot)) is None:
        raise InputError(
            "No possible worlds are stored, so nothing is known to be disputed.",
            "Run `curator worlds` on the project first.",
        )
    if found.stale:
        notes.append("The possible worlds are from before the data last changed.")
    return found
