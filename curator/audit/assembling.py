"""Putting an audit together."""

from dataclasses import replace

from curator.audit import tables
from curator.audit.groups import grouping
from curator.audit.predicates import predicate_table
from curator.audit.result import Audit
from curator.compute.graph import coverage
from curator.compute.graph.coverage import Share
from curator.compute.graph.minimums import Minimums
from curator.errors import InputError
from curator.store.snapshot import Snapshot


def survey(
    snapshot: Snapshot, minimums: Minimums | None, group: str | None = None, min_per_group: int | None = None
) -> Audit:
    """Everything that needs no solver. After the first call on a snapshot, another rank costs little."""
    graph = snapshot.graph
    audit = Audit(
        graph=graph.kind,
        nouns=dict(snapshot.nouns),
        excluded=dict(snapshot.excluded),
        observations=graph.num_observations,
        connectivity=int(graph.degrees.min()) if graph.num_nodes else 0,
        max_core=coverage.deepest(graph),
        curve=coverage.coverage_curve(graph),
        users=Share(graph.num_users, None),
        items=Share(graph.num_items, None),
        predicates=predicate_table(snapshot, minimums),
        _snapshot=snapshot,
        _minimums=minimums,
    )
    if group is not None:
        shares = tables.group_shares(snapshot, group, minimums)
        audit = replace(audit, group=group, group_side=grouping(snapshot, group).side, groups=shares)
    if audit.group and audit.group_side == "users" and not graph.is_undirected:
        least = min_per_group or 1
        audit = replace(audit, min_per_group=least, unheard=tables.unheard(snapshot, audit.group, least))
    elif min_per_group:
        raise InputError(
            "--min-per-group needs groups of people who answer about items.",
            "Give --group with an attribute of the users.",
        )
    if minimums is None:
        return audit
    figures = coverage.coverage_at(graph, minimums)
    return replace(
        audit,
        rank=minimums.per_user if minimums.per_user == minimums.per_item else None,
        min_per_user=minimums.per_user,
        min_per_item=minimums.per_item,
        users=Share(graph.num_users, int(figures["users"])),
        items=Share(graph.num_items, int(figures["items"])),
        observations_in_core=int(figures["observations"]),
        observation_coverage=figures["observation_coverage"],
        cell_coverage=figures["cell_coverage"],
        coverage=figures["coverage"],
    )
