"""What `verdict` finds."""

import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import polars as pl

from curator.findings.verdict import wording
from curator.output.showing import Shown, sentences

if TYPE_CHECKING:
    from curator.output.charts import ResultChart

Table = tuple[list[str], list[list[str]]]
_PLACE = {"kind": str, "part": str, "answers": int}
_ENDS = dict.fromkeys(("low", "high", "standard_error", "lowest", "highest", "passive"), float)
_RISKS = _PLACE | {"model": str, "estimate": float} | _ENDS
_DIFFERENCES = _PLACE | {"a": str, "b": str, "difference": float} | _ENDS
_DIFFERENCES |= {"settled": bool, "better": str, "more_answers": int}


@dataclass(frozen=True, eq=False)
class ModelVerdict(Shown):
    """`models`, `pairs` and `groups` are as in the JSON. `risks` and `differences` hold them all as tables.

    `stale` says that the data has changed since a stored verdict was given.
    """

    answers: int
    models: dict[str, dict[str, Any]]
    pairs: list[dict[str, Any]]
    groups: dict[str, dict[str, Any]] = field(repr=False)
    stale: bool
    _figures: dict[str, Any] = field(repr=False)

    _TABLES = ("risks", "differences")

    @sentences
    def summary(self) -> list[str]:
        return wording.sentences_of(self._figures)

    @property
    def risks(self) -> pl.DataFrame:
        """A row for each model in each part: all cells, inside and outside the core, and each group."""
        rows = [
            at | {"model": name} | own for at, part in self._parts() for name, own in part["models"].items()
        ]
        return pl.DataFrame(rows, _RISKS)

    @property
    def differences(self) -> pl.DataFrame:
        """A row for each pair of models in each part."""
        return pl.DataFrame([at | pair for at, part in self._parts() for pair in part["pairs"]], _DIFFERENCES)

    @property
    def charts(self) -> "dict[str, ResultChart]":
        from curator.output.charts import interval_chart

        measure, parts = self._figures["measure"], list(self._parts())
        names = [at["part"] for at, _ in parts]
        risks = {name: _ends([part["models"][name] for _, part in parts], "estimate") for name in self.models}
        charts = {
            "risks": interval_chart(f"Each model's {measure}, with its interval.", names, risks, measure)
        }
        if self.pairs:
            pairs = [f"{pair['a']} less {pair['b']}" for pair in self.pairs]
            text = f"The difference in {measure} between each pair of models, with its interval."
            charts["differences"] = interval_chart(
                text, pairs, {"all": _ends(self.pairs, "difference")}, measure
            )
        return charts

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._figures)

    def _parts(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        parts = wording.parts_of(self._figures)
        return [({"kind": kind, "part": name, "answers": own["answers"]}, own) for kind, name, own in parts]


def verdict_of(figures: dict[str, Any], stale: bool = False) -> ModelVerdict:
    own = copy.deepcopy(figures)
    return ModelVerdict(own["answers"], own["models"], own["pairs"], own["groups"], stale, figures)


def text_tables(figures: dict[str, Any]) -> list[Table]:
    """The models; their pairs, if more than one; and the parts."""
    interval, models = f"{100 * figures['level']:g}% interval", figures["models"]
    has_passive = any(own.get("passive") is not None for own in models.values())
    rows = [
        [name, *wording.written(own, "estimate"), *[_claim(own)] * has_passive]
        for name, own in models.items()
    ]
    measure = figures["measure"][0].upper() + figures["measure"][1:]
    tables = [(["Model", measure, interval, *["Passive test"] * has_passive], rows)]
    if len(figures["pairs"]) > 1:
        rows = [
            [f"{p['a']} less {p['b']}", *wording.written(p, "difference"), wording.outcome(p)]
            for p in figures["pairs"]
        ]
        tables.append((["Pair", "Difference", interval, "Verdict"], rows))
    if parts := list(wording.parts_of(figures))[1:]:
        rows = [
            [
                name,
                f"{own['answers']:,}",
                *map(_with_interval, own["models"].values()),
                *[_best(own)] * (len(models) > 1),
            ]
            for _, name, own in parts
        ]
        tables.append((["Cells", "Answers", *models, *["Verdict"] * (len(models) > 1)], rows))
    return tables


def _claim(own: dict[str, Any]) -> str:
    return wording.written(own, "passive")[0] if "passive" in own else "-"


def _with_interval(own: dict[str, Any]) -> str:
    estimate, interval = wording.written(own, "estimate")
    return estimate if interval == "-" else f"{estimate} ({interval})"


def _best(part: dict[str, Any]) -> str:
    pairs = [pair for pair in part["pairs"] if pair["difference"] is not None]
    if len(pairs) < 2:
        return wording.outcome(pairs[0]) if pairs else "no answers"
    for name in part["models"]:
        own = [pair["better"] for pair in pairs if name in (pair["a"], pair["b"])]
        if own and set(own) == {name}:
            return f"{name} is best"
    return "no interval" if part["too_few"] else "best not settled"


def _ends(figures: list[dict[str, Any]], key: str) -> tuple[list[Any], list[Any], list[Any]]:
    return [own[key] for own in figures], [own["low"] for own in figures], [own["high"] for own in figures]
