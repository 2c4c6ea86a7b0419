"""What an audit finds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from curator.audit import tables, wording
from curator.compute.graph.coverage import Share
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Kind, Side, distinct_sides
from curator.output.charts import ResultChart, bar_chart, line_chart
from curator.output.showing import Shown, sentences
from curator.store.snapshot import Snapshot

if TYPE_CHECKING:
    from curator.audit.completability import Completability


@dataclass(frozen=True, eq=False)
class Audit(Shown):
    """Coverage at one rank. With no rank assumed, its figures are None and `ranks` takes their place.

    `coverage` is the share of users plus items in the core, and `curve` has a row for every rank.
    """

    graph: Kind
    nouns: dict[Side, str]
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
    required_coverage: float | None = None
    group: str | None = None
    group_side: Side | None = None
    groups: dict[str, Share] = field(default_factory=dict)
    min_per_group: int | None = None
    unheard: dict[str, int] = field(default_factory=dict)
    ranks: pl.DataFrame | None = field(default=None, repr=False)
    predicates: pl.DataFrame | None = field(default=None, repr=False)
    completability: "Completability | None" = None
    _snapshot: Snapshot = field(kw_only=True, repr=False)
    _minimums: Minimums | None = field(kw_only=True, repr=False)

    _TABLES = ("ranks", "_group_table", "predicates")

    @property
    def meets_requirement(self) -> bool:
        return (self.coverage or 0) >= (self.required_coverage or 0)

    @property
    def free_directions(self) -> int | None:
        return self.completability.free_directions if self.completability else None

    @sentences
    def summary(self) -> tuple[str, ...]:
        return wording.summary(self)

    @property
    def caveats(self) -> tuple[str, ...]:
        return () if self.predicates is None else (wording.PROJECTION,)

    @cached_property
    def entities(self) -> pl.DataFrame:
        """Every entity's side, id, label, degree and core number, and at a rank what it lacks."""
        return pl.concat(tables.entity_batches(self._snapshot, self._minimums))

    @property
    def group_curves(self) -> pl.DataFrame | None:
        """Each group's `total`, `in_core` and `coverage` at every rank."""
        return None if self.group is None else tables.group_curves(self._snapshot, self.group)

    @property
    def charts(self) -> dict[str, ResultChart]:
        names = {f"{side[:-1]}_coverage": self.nouns[side] for side in distinct_sides(self.graph)}
        names |= {"observation_coverage": "observations", "cell_coverage": "cells"}
        lines = {
            name.capitalize(): (self.curve["rank"], self.curve[column]) for column, name in names.items()
        }
        mark = self.rank if self.rank is not None and self.rank < len(self.curve) else None
        about = "The shares in the core, at every rank." + f" The upright line marks rank {mark}." * bool(
            mark
        )
        charts = {
            "coverage": line_chart(about, lines, "Assumed rank", "Share in the core", shares=True, mark=mark)
        }
        if self.groups and self._minimums:
            table, about = self._group_table, "Each group's share in the core, worst first."
            charts["groups"] = bar_chart(
                about, list(table["group"]), {"": table["share"]}, "Share in the core", shares=True
            )
        return charts

    @property
    def _group_table(self) -> pl.DataFrame:
        rows = [(name, own.total, own.in_core, own.share) for name, own in self.groups.items()]
        table = pl.DataFrame(rows, {"group": str, "total": int, "in_core": int, "share": float}, orient="row")
        return table.sort("share", -pl.col("total"), "group")

    def to_dict(self) -> dict[str, Any]:
        plain = (
            "graph", "rank", "min_per_user", "min_per_item", "observations", "observations_in_core",
            "connectivity", "max_core", "coverage", "observation_coverage", "cell_coverage", "excluded",
            "group", "group_side", "min_per_group", "unheard",
        )  # fmt: skip
        result = {name: getattr(self, name) for name in plain} | {
            "users": self.users.to_dict(),
            "items": self.items.to_dict(),
            "groups": {name: share.to_dict() for name, share in self.groups.items()},
        }
        frames = {
            "curve": self.curve,
            "group_curves": self.group_curves,
            "ranks": self.ranks,
            "predicates": self.predicates,
        }
        result |= {name: frame.to_dicts() for name, frame in frames.items() if frame is not None}
        if self.required_coverage is not None:
            result |= {
                "required_coverage": self.required_coverage,
                "meets_requirement": self.meets_requirement,
            }
        return result | (self.completability.to_dict() if self.completability else {})
