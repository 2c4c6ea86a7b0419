"""What `evaluate` finds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from curator.audit.disagreement import UNMET, part_name
from curator.compute.graph.sample import Kind, Side
from curator.compute.worlds.search import Quality
from curator.errors import UnmetError
from curator.findings.risk.domain import HeldOutSplit
from curator.findings.risk.scoring import ORDER_COLUMNS, RISK_COLUMNS
from curator.output.blocks import Block, Caution, Chart, Column, Headline, Row, Sentence, Table
from curator.output.charts import interval_chart
from curator.output.result import NOT_IN_JSON, Result, figure
from curator.text import count, exclusions, percent


@dataclass(frozen=True, eq=False)
class Evaluation(Result):
    """`risks` has a row for each model and part, and `orders` one for each pair of models.

    In `orders`, `better` has the lower test estimate. `world` numbers the one most against it, and the
    two risks are the true risks there.
    """

    rank: int
    loss: str
    condition: str
    graph: Kind
    nouns: dict[Side, str]
    excluded: dict[Side, int]
    group: str | None
    split: HeldOutSplit
    cautions: tuple[str, ...] = field(default=(), metadata=NOT_IN_JSON)
    remarks: tuple[str, ...] = field(default=(), metadata=NOT_IN_JSON)
    risks: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=RISK_COLUMNS), repr=False)
    orders: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=ORDER_COLUMNS), repr=False)
    propensity: str | None = None
    predicted_share: float | None = None
    worlds: int = 0
    aimed_worlds: int = 0
    stopped: bool = False
    quality: Quality | None = None
    _is_required: bool = False
    _outside_file: Path | None = None
    _saved_to: Path | None = None

    @figure
    def notes(self) -> tuple[str, ...]:
        return *self.cautions, *self.remarks

    @figure
    def met(self) -> bool:
        """Whether every world is within the tolerances."""
        return self.quality is None or self.quality.met

    @property
    def failure(self) -> UnmetError | None:
        return UNMET if self._is_required and not self.met else None

    def blocks(self) -> Iterator[Block]:
        yield from map(Caution, self.cautions)
        split = self.split
        where = "lie outside the training core" if self.condition == "core" else "fail the degree condition"
        yield Headline(
            f"{split.outside:,} of {count(split.rows, 'test rows')} ({percent(split.outside / split.rows)}) "
            f"{where} at rank {self.rank}"
            + (", where a model cannot be validated." if split.outside else ".")
        )
        yield from map(Sentence, (*self._findings(), *self.remarks, *self._facts()))
        if len(self.risks):
            yield from self._risk_blocks()
        else:
            groups = [{"group": name, **each} for name, each in split.groups.items() if each["rows"]]
            rows = [each | {"share": each["outside"] / each["rows"]} for each in groups]
            columns = [Column("Test rows", "rows"), Column("Outside", "outside"), Column("Share", "share", percent)]
            rows.sort(key=lambda row: -row["share"])
            yield Table("By group", [Column(self.group or "", "group"), *columns], rows)

    def _findings(self) -> Iterator[str]:
        for row in self.risks.filter(part="all", is_group=False).iter_rows(named=True):
            score = f"{row['model']} scores {row['estimate']:.4g} on the test set ({self.loss} loss)."
            if row["lowest"] is not None:
                score += (
                    f" Its true risk could be anywhere from {row['lowest']:.4g} to {row['highest']:.4g}, "
                    f"and is within {row['epsilon']:.2g} of that score "
                    f"in {row['within_epsilon']:.0%} of the random worlds."
                )
            yield score
        for row in self.orders.iter_rows(named=True):
            verdict = "and no world was found that reverses them, which proves nothing."
            if row["reversed"]:
                risks = (f"{row[f'{place}_risk']:.4g} for {row[place]}" for place in ("better", "worse"))
                verdict = f"but a possible world reverses them, with true risks of {' and '.join(risks)}."
            yield f"The test set puts {row['better']} before {row['worse']}, {verdict}"
        if len(self.risks):
            yield (
                "A passive test set cannot settle which model is better. A random one can: "
                "draw it with `curator plan test`, and judge by it with `curator verdict`."
            )

    def _facts(self) -> Iterator[str]:
        if quality := self.quality:
            yield (
                f"From {self.worlds} random and {self.aimed_worlds} aimed worlds on {quality.device}, with fit "
                f"error up to {quality.fit_error:.2g} and rank error up to {quality.rank_error:.3g}."
            )
        if any(self.excluded.values()):
            yield exclusions(self.graph, self.nouns, self.excluded)
        if self._outside_file:
            yield f"Wrote {count(self.split.outside, 'test rows')} to {self._outside_file}."
        if self._saved_to:
            yield f"Saved the worlds to {self._saved_to}."

    def _risk_blocks(self) -> Iterator[Block]:
        def cells(row: Row) -> str:
            return row["part"] if row["is_group"] else part_name(row["part"], self.condition)

        figures = {"Estimate": "estimate", "Weighted": "weighted_estimate"}
        figures |= {"True risk: lowest": "lowest", "highest": "highest"}
        columns = [Column("Cells", cells, sort="part"), Column("Test rows", "test_rows")]
        columns += [Column(heading, name, "{:#.3g}".format) for heading, name in figures.items()]
        columns.append(Column("Worlds near", "within_epsilon", "{:.0%}".format))
        for (model,), rows in self.risks.group_by("model", maintain_order=True):
            yield Table(str(model), columns, rows)
        if len(whole := self.risks.filter(part="all", is_group=False).drop_nulls("lowest")):
            about = "Each model's test score, and the range of its true risk over the worlds found."
            series = {"": (whole["estimate"], whole["lowest"], whole["highest"])}
            yield Chart("risk", interval_chart(about, list(whole["model"]), series, f"{self.loss.capitalize()} loss"))
