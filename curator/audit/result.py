"""The audit: what passes the core condition, and how that is said."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from curator.audit import tables
from curator.audit.groups import grouping
from curator.audit.tables import predicate_table
from curator.compute.graph import coverage
from curator.compute.graph.coverage import Share
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Kind, Side, distinct_sides
from curator.errors import InputError, UnmetError
from curator.output.blocks import Block, Chart, Column, Headline, NextStep, Row, Section, Sentence, Table
from curator.output.charts import bar_chart, line_chart
from curator.output.result import IF_PRESENT, INLINE, NOT_IN_JSON, Result, figure
from curator.store.snapshot import Snapshot
from curator.text import BLANK, both_sides, count, exclusions, percent, quoted, singular

if TYPE_CHECKING:
    from curator.audit.completability import Completability

ROWS_SHOWN, GROUPS_SHOWN, RANKS_PER_GROUP = 30, 100, 6
IN_JSON = "--json lists them all."
RANK_IS_ASSUMED = (
    "The rank is how many hidden factors you take the data to have. It is an assumption, and held-out error "
    "cannot settle it: a test set comes from the same thinly covered sample. Look across ranks."
)
PROJECTION = (
    "Coverage is of subject × object, whatever the predicate. That projection assumes rank one in the "
    "predicate mode; a predicate's own core is what its facts support without that assumption."
)


@dataclass(frozen=True, eq=False)
class Audit(Result):
    """Coverage at one rank. With no rank assumed, its figures are None and `ranks` takes their place.

    `coverage` is the share of users plus items in the core. `curve` has a row for every rank, and
    `group_curves` one for each group at every rank. `unheard` holds, for each group of people, the items on
    which it has fewer than `min_per_group` answers.
    """

    graph: Kind
    nouns: dict[Side, str] = field(metadata=NOT_IN_JSON)
    excluded: dict[Side, int]
    observations: int
    connectivity: int
    max_core: int
    curve: pl.DataFrame = field(repr=False)
    users: Share
    items: Share
    rank: int | None = None
    min_per_user: int | None = None
    min_per_item: int | None = None
    observations_in_core: int | None = None
    observation_coverage: float | None = None
    cell_coverage: float | None = None
    coverage: float | None = None
    required_coverage: float | None = field(default=None, metadata=IF_PRESENT)
    group: str | None = None
    group_side: Side | None = None
    groups: dict[str, Share] = field(default_factory=dict)
    group_curves: pl.DataFrame | None = field(default=None, repr=False, metadata=IF_PRESENT)
    min_per_group: int | None = field(default=None, metadata=IF_PRESENT)
    unheard: dict[str, int] | None = field(default=None, metadata=IF_PRESENT)
    ranks: pl.DataFrame | None = field(default=None, repr=False, metadata=IF_PRESENT)
    predicates: pl.DataFrame | None = field(default=None, repr=False, metadata=IF_PRESENT)
    completability: "Completability | None" = field(default=None, metadata=INLINE)
    _entities_file: Path | None = None
    _snapshot: Snapshot = field(kw_only=True, repr=False)
    _minimums: Minimums | None = field(kw_only=True, repr=False)

    @figure
    def meets_requirement(self) -> bool:
        return (self.coverage or 0) >= (self.required_coverage or 0)

    @property
    def failure(self) -> UnmetError | None:
        if self.meets_requirement:
            return None
        return UnmetError(f"Coverage is {self.coverage:.6g}, below the required {self.required_coverage:g}.")

    @property
    def free_directions(self) -> int | None:
        return self.completability.free_directions if self.completability else None

    @cached_property
    def entities(self) -> pl.DataFrame:
        """Every entity's side, id, label, degree and core number, and at a rank what it lacks."""
        return pl.concat(tables.entity_batches(self._snapshot, self._minimums))

    def blocks(self) -> Iterator[Block]:
        yield from _overview(self)
        if self.completability is not None:
            yield Section("Completability", list(self.completability.blocks()))
        if self.groups:
            yield Section(
                f"The {self.nouns[self.group_side or 'users']} by {self.group}", list(_groups(self))
            )
        if self.predicates is not None:
            yield Section("Relations", [Sentence(PROJECTION), _predicates(self.predicates)])
        if self._entities_file is not None:
            yield Sentence(f"Wrote the table of entities to {self._entities_file}.", private=True)
        yield from _next_steps(self)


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
        audit = replace(
            audit,
            group=group,
            group_side=grouping(snapshot, group).side,
            groups=tables.group_shares(snapshot, group, minimums),
            group_curves=tables.group_curves(snapshot, group),
        )
    if group is not None and tables.are_people(snapshot, group):
        least = min_per_group or 1
        audit = replace(audit, min_per_group=least, unheard=tables.unheard(snapshot, group, least))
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


def _overview(audit: Audit) -> Iterator[Block]:
    domain = both_sides(audit.graph, audit.nouns, audit.users.total, audit.items.total)
    size = f"{count(audit.observations, 'observations')} of {domain}."
    if any(audit.excluded.values()):
        size += " " + exclusions(audit.graph, audit.nouns, audit.excluded)
    yield Sentence(size)
    reach = "everything passes up to that rank" if audit.connectivity else "some have no observation at all"
    yield Sentence(
        f"The connectivity is {audit.connectivity}: {reach}. "
        f"The deepest core is {audit.max_core}: above that rank nothing passes."
    )
    if audit.coverage is None:
        yield Sentence(RANK_IS_ASSUMED)
    else:
        yield from _at_the_rank(audit)
    shares = {f"{side[:-1]}_coverage": name for side, name in _sides(audit).items()}
    shares |= {"observation_coverage": "Observations", "cell_coverage": "Cells"}
    if audit.ranks is not None:
        columns = [Column("Rank", "rank"), *(Column(name, key, percent) for key, name in shares.items())]
        yield Sentence("The fewest tasks are the new observations that would make everything pass.")
        yield Table("What passes at each rank", [*columns, Column("Fewest tasks", _tasks)], audit.ranks)
    lines = {name: (audit.curve["rank"], audit.curve[key]) for key, name in shares.items()}
    mark = audit.rank if audit.rank is not None and audit.rank < len(audit.curve) else None
    about = "The shares in the core, at every rank." + (
        f" The upright line marks rank {mark}." if mark else ""
    )
    yield Chart(
        "coverage", line_chart(about, lines, "Assumed rank", "Share in the core", shares=True, mark=mark)
    )


def _sides(audit: Audit) -> dict[Side, str]:
    """Headings by side."""
    return {
        side: audit.nouns[side][:1].upper() + audit.nouns[side][1:] for side in distinct_sides(audit.graph)
    }


def _at_the_rank(audit: Audit) -> Iterator[Block]:
    user, item = (singular(audit.nouns[side]) for side in ("users", "items"))
    minimums = f"{audit.min_per_user} per {user} and {audit.min_per_item} per {item}"
    condition = minimums if audit.rank is None else f"rank {audit.rank}"
    users, items = (share.total - (share.in_core or 0) for share in (audit.users, audit.items))
    if users or items:
        yield Headline(
            f"At {condition}, {both_sides(audit.graph, audit.nouns, users, items)} cannot be validated, "
            f"and with them {percent(1 - (audit.cell_coverage or 0))} of all cells."
        )
    else:
        yield Headline(f"At {condition} everything passes the core condition.")
    enough = f"at least {audit.rank} observations" if audit.rank else "its minimum of observations"
    yield Sentence(
        f"The core is the largest part of the data in which each member has {enough} with other members. "
        "Outside it, very different models fit the data equally well, and no test set drawn from the data "
        "can tell them apart. Passing the core condition is necessary, but not sufficient."
    )
    parts: list[tuple[str, Share]] = [(name, getattr(audit, side)) for side, name in _sides(audit).items()]
    inside = audit.users.in_core or 0, audit.items.in_core or 0
    if len(parts) == 2:
        parts.append(("Both (coverage)", Share(audit.users.total + audit.items.total, sum(inside))))
    parts.append(("Observations", Share(audit.observations, audit.observations_in_core)))
    parts.append(("Cells", Share(audit.users.total * audit.items.total, inside[0] * inside[1])))
    columns = [Column("In the core", "in_core"), Column("Total", "total"), Column("Share", "share", percent)]
    yield Table(f"At {condition}", [Column("", "name"), *columns], [_row(*part) for part in parts])


def _row(name: str, own: Share) -> dict[str, object]:
    return {"name": name, "total": own.total, "in_core": own.in_core, "share": own.share}


def _tasks(row: Row) -> str:
    if row["fewest_tasks"] is None:
        return "impossible" if row["proven"] else f"at least {row['bound']:,}"
    return f"{row['fewest_tasks']:,}" if row["proven"] else f"{row['bound']:,} to {row['fewest_tasks']:,}"


def _groups(audit: Audit) -> Iterator[Block]:
    """The worst covered first, then the least heard, then the largest."""
    unheard, are_people = audit.unheard or {}, audit.group_side == "users"
    rows = [_row(name, own) | {"unheard": unheard.get(name, 0)} for name, own in audit.groups.items()]
    table, columns = pl.DataFrame(rows), [Column("Group", "name"), Column("Total", "total")]
    if audit.coverage is not None:
        columns += [Column("In the core", "in_core"), Column("Share", "share", percent)]
    elif audit.group_curves is not None and audit.ranks is not None:
        curves = audit.group_curves["coverage"].to_numpy().reshape(-1, len(audit.curve))
        ranks = audit.ranks["rank"].to_list()[-RANKS_PER_GROUP:]
        at_ranks = [pl.Series(f"Rank {rank}", curves[:, min(rank, audit.max_core + 1)]) for rank in ranks]
        table = table.with_columns(*at_ranks, share=curves.mean(axis=1))
        columns += [Column(series.name, series.name, percent) for series in at_ranks]
    table = table.sort("share", -pl.col("unheard"), -pl.col("total"), "name")
    if unheard:
        yield Sentence(
            least_heard(unheard, audit.min_per_group or 1, audit.items.total, audit.nouns["items"]),
            private=True,
        )
        heading = "not heard on" if audit.min_per_group == 1 else f"with under {audit.min_per_group} answers"
        columns.append(Column(f"{_sides(audit)['items']} {heading}", "unheard"))
    yield Table("Groups, the worst covered first", columns, table, GROUPS_SHOWN, IN_JSON, private=are_people)
    if audit.coverage is not None:
        about, names = "Each group's share in the core, worst first.", list(table["name"])
        yield Chart(
            "groups",
            bar_chart(about, names, {"": table["share"]}, "Share in the core", shares=True),
            private=are_people,
        )


def least_heard(unheard: dict[str, int], least: int, items: int, noun: str) -> str:
    """People with a blank are no group that must be heard, as in plans."""
    lacking = {name: missed for name, missed in unheard.items() if missed and name != BLANK}
    if not lacking:
        return f"Every group has at least {count(least, 'answers')} on every {singular(noun)}."
    worst = max(lacking, key=lacking.__getitem__)
    fault = "has not been heard on" if least == 1 else f"has under {least} answers on"
    others = f" {count(len(lacking) - 1, 'other groups')} also missed some." if len(lacking) > 1 else ""
    return f"The group {quoted(worst)} {fault} {lacking[worst]:,} of {count(items, noun)}.{others}"


def _predicates(predicates: pl.DataFrame) -> Table:
    columns = [Column("Predicate", "predicate"), Column("Facts", "facts")]
    if "coverage" in predicates:
        columns += [
            Column("In the core", "coverage", percent),
            Column("In own core", lambda row: row["facts_in_own_core"] / row["facts"], percent),
        ]
    columns.append(Column("Own deepest core", "own_max_core"))
    return Table("Facts by predicate, the commonest first", columns, predicates, ROWS_SHOWN, IN_JSON)


def _next_steps(audit: Audit) -> Iterator[Block]:
    target: dict[str, object] = {"rank": audit.rank}
    if not audit.rank:
        target = {"min_per_user": audit.min_per_user, "min_per_item": audit.min_per_item}
    if not audit.observations:
        yield Sentence("Add observations with `curator import`.", private=True)
    elif audit.coverage is None:
        yield NextStep("audit", {"rank": min(10, max(1, audit.max_core))}, purpose="Choose a rank")
        yield NextStep("rank", purpose="Find the lowest that the data allow")
    elif (audit.min_per_user or 0) > audit.items.total or (audit.min_per_item or 0) > audit.users.total:
        yield Sentence(
            "Assume a lower rank. This one is above the size of a side, so no tasks can reach it.",
            private=True,
        )
    else:
        if audit.coverage < 1:
            yield NextStep("plan connect", target, purpose="Make everything pass")
            yield NextStep("plan grow", target | {"budget": 1000}, purpose="Gain the most from 1,000 tasks")
        elif any(missed for name, missed in (audit.unheard or {}).items() if name != BLANK):
            quota = {"group": audit.group, "min_per_group": audit.min_per_group}
            yield NextStep("plan connect", target | quota, purpose="Hear from every group")
        if audit.free_directions:
            yield NextStep("plan identify", target, purpose="Leave no free direction")
        elif audit.completability is None and audit.coverage == 1 and audit.rank:
            yield NextStep("audit", target | {"completability": True}, purpose="Try the stricter test")
