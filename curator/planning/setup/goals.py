"""What a plan is for: weights, floors, fairness and preferences."""

import math
from typing import Any

import numpy as np

from curator.audit.groups import Grouping
from curator.compute.graph.sample import SIDES, Floats, Ints, Mask
from curator.errors import InputError
from curator.planning.options import PlanOptions
from curator.planning.problem import Floor, Quota, Tastes
from curator.planning.setup.lists import rows_of
from curator.planning.setup.numbers import on_either_side
from curator.store.plans import marked_rows
from curator.store.snapshot import Snapshot

MAX_FAIR_GROUPS = 200


def weights(snapshot: Snapshot, options: PlanOptions, notes: list[str]) -> Floats | None:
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


def preference(snapshot: Snapshot, options: PlanOptions, notes: list[str]) -> Any:
    if options["prefer"] != "disputed":
        return options["prefer"]
    disputed = _disagreement(snapshot, notes)
    return Tastes(disputed.users[:, None] + 0.01, disputed.items[:, None] + 0.01)


def floors(snapshot: Snapshot, options: PlanOptions, groups: Grouping | None) -> tuple[Floor, ...]:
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


def quota(snapshot: Snapshot, options: PlanOptions, groups: Grouping | None, barred: Mask) -> Quota | None:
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
