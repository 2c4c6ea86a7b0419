"""What `results` finds."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from curator.compute.graph.sample import Kind, Side
from curator.findings.results import presenting
from curator.output.charts import ResultChart
from curator.output.showing import Shown, sentences

if TYPE_CHECKING:
    from curator.campaign.spelling import Value
    from curator.findings.results.labels import GoldScore


@dataclass(frozen=True, eq=False)
class ItemResults(Shown):
    """`items` has a row for every item, and `by_group` and `by_origin` one for each part that answered it.

    `result` is a mean, between `low` and `high`, or a label with its `confidence`. `share:X`, `low:X` and
    `high:X` are of the answer X. `groups` has each group over all items, and `workers` each one's accuracy.
    `tested` says whether "differ" in the items' column `groups` means beyond chance.
    """

    method: str
    graph: Kind
    nouns: dict[Side, str]
    excluded: dict[Side, int]
    answers: int
    solicited: int
    people: int
    items: pl.DataFrame = field(repr=False)
    by_origin: pl.DataFrame | None = field(repr=False)
    workers: pl.DataFrame | None = field(repr=False)
    gold: "GoldScore | None"
    _names: "dict[Value, str]" = field(repr=False)
    _by_shares: bool = field(repr=False)
    group: str | None = None
    tested: bool = False
    groups: pl.DataFrame | None = field(default=None, repr=False)
    by_group: pl.DataFrame | None = field(default=None, repr=False)

    _TABLES = ("items", "groups", "workers")

    @sentences
    def summary(self) -> tuple[str, ...]:
        return tuple(presenting.summary(self))

    @cached_property
    def table(self) -> pl.DataFrame:
        """Every figure, a row for each item. `result[north]` is a group's, `passive_result` an origin's."""
        columns = self.items.get_columns()
        for parts, key, spelling in (
            (self.by_origin, "origin", "{1}_{0}"),
            (self.by_group, "group", "{0}[{1}]"),
        ):
            for (name,), part in [] if parts is None else parts.group_by(key, maintain_order=True):
                own = self.items.select("item").join(part, on="item", how="left", maintain_order="left")
                own = own.drop("item", key, "too_few").with_columns(pl.col("answers").fill_null(0))
                own = own if self._by_shares else own.select(pl.exclude("^.*:.*$"))
                columns += [column.alias(spelling.format(column.name, name)) for column in own]
        return pl.DataFrame({column.name: column for column in columns})

    @property
    def notable_first(self) -> pl.DataFrame:
        """The items: where groups differ most, else the most doubtful labels, else the most answered."""
        if self.by_group is not None:
            order = pl.col("groups").replace_strict({"differ": 0, "agree": 1, "unclear": 2}, default=3)
            return self.items.sort(
                order, -pl.col("gap") * (order == 0), -pl.col("answers"), maintain_order=True
            )
        if self.method != "mean":
            return self.items.sort("confidence", nulls_last=True, maintain_order=True)
        return self.items.sort("answers", descending=True, maintain_order=True)

    def with_parts(self, items: pl.DataFrame) -> list[dict[str, Any]]:
        """These rows of `items`, each with its own rows of `by_group` and `by_origin`, by name."""
        rows: dict[str, dict[str, Any]] = {
            row["item"]: row | {"by_group": {}, "by_origin": {}} for row in items.to_dicts()
        }
        for kind in ("group", "origin"):
            if (parts := getattr(self, f"by_{kind}")) is not None:
                for part in parts.filter(pl.col("item").is_in(list(rows))).to_dicts():
                    rows[part["item"]][f"by_{kind}"][part[kind]] = part
        return list(rows.values())

    def phrase(self, row: Mapping[str, Any], interval: bool = True) -> str:
        """A row of `items`, `groups`, `by_group` or `by_origin` in a few words. A star marks too few."""
        return presenting.phrase(self, row, interval)

    @property
    def charts(self) -> dict[str, ResultChart]:
        return presenting.charts(self)

    def to_dict(self) -> dict[str, Any]:
        plain = ("method", "answers", "solicited", "people", "excluded", "group", "tested")
        frames = {name: getattr(self, name) for name in ("items", "by_group", "by_origin", "workers")}
        groups = [] if self.groups is None else self.groups.to_dicts()
        return {
            **{name: getattr(self, name) for name in plain},
            **{name: [] if frame is None else frame.to_dicts() for name, frame in frames.items()},
            "groups": {row.pop("group"): row for row in groups},
            "gold": self.gold and asdict(self.gold),
            "summary": list(self.summary),
        }
