"""The studies: the method of `Project` behind each, what it asks for, and what to show of its result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any

import polars as pl

from ..widgets.chart import Axis, Line
from ..widgets.fields import Field, amount, path, paths, share, whole

if TYPE_CHECKING:
    from curator.audit.arrivals import Waiting
    from curator.audit.result import Audit
    from curator.audit.tails import Tails
    from curator.campaign.rehearsal.simulation import Rehearsal
    from curator.findings.risk.evaluation import Evaluation

Plot = tuple[str, list[Line], Axis, Axis]  # a title, the lines, and the two axes
LOSSES = (("squared", None), ("absolute", "absolute"), ("log", "log"), ("KL", "kl"))
GROUP = Field("group", "Split by", "An attribute, to see each of its groups.", blank="nothing")


@dataclass(frozen=True, eq=False)
class Finding:
    sentences: Sequence[str]
    table: pl.DataFrame | None = None
    plot: Plot | None = None


@dataclass(frozen=True)
class Study:
    name: str
    question: str
    about: str
    verb: str
    read: Callable[[Any], Finding]
    fields: Sequence[Field] = ()
    fixed: Mapping[str, Any] = field(default_factory=dict)
    needs_rank: bool = True
    is_long: bool = True  # its method takes `progress` and `stop`

    def keywords(self, rank: int, values: Mapping[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in values.items() if value is not None}
        return {**({"rank": rank} if self.needs_rank else {}), **self.fixed, **given}


def _from_zero(title: str, lines: list[Line]) -> Plot:
    right, top = (
        max([1, *chain.from_iterable(values)])
        for values in ([line.x for line in lines], [line.y for line in lines])
    )
    return title, lines, Axis(0, right, whole=True), Axis(0, top, whole=True)


def _ranks(audit: "Audit") -> Finding:
    assert audit.ranks is not None
    table = audit.ranks.select(
        "rank", "user_coverage", "item_coverage", "cell_coverage", "fewest_tasks", "proven"
    )
    table = table.rename({f"{part}_coverage": f"{part}s %" for part in ("user", "item", "cell")})
    priced = table.drop_nulls("fewest_tasks")
    line = Line("fewest tasks", priced["rank"], priced["fewest_tasks"])
    return Finding(
        [
            "The share in the core at each rank, and the fewest tasks that bring everything in.",
            "The rank is an assumption, which held-out error cannot settle.",
        ],
        table,
        _from_zero("To bring everything in, by rank", [line]),
    )


def _tails(tails: "Tails") -> Finding:
    curve = tails.curve.filter(pl.col("degree") > 0, pl.col("share") > 0)
    lines = [
        Line(tails.nouns[side], own["degree"], own["share"])
        for (side,), own in curve.group_by("side", maintain_order=True)
    ]
    lines += [
        Line(f"fit, {tails.nouns[side]}", own["degree"], own["predicted"])
        for (side,), own in curve.group_by("side", maintain_order=True)
    ]
    most, rarest = curve.select(pl.col("degree").max().fill_null(1), pl.col("share").min().fill_null(1)).row(
        0
    )
    axes = Axis(1, max(10, most), log=True), Axis(min(0.1, rarest), 1, log=True, share=True)
    titles = {"share": "enough observations %", "predicted": "predicted %", "in_core": "in the core %"}
    table = tails.ranks.with_columns(pl.col("side").replace(tails.nouns)).rename(titles)
    return Finding(tails.summary, table, ("With at least n observations", lines, *axes))


def _waiting(waiting: "Waiting") -> Finding:
    titles = {
        "passive_samples": "waiting",
        "passive_low": "from",
        "passive_high": "to",
        "paper_samples": "by the paper",
    }
    return Finding(waiting.summary, waiting.table.select("coverage", "planned_tasks", *titles).rename(titles))


def _models(evaluation: "Evaluation") -> Finding:
    titles = {"weighted_estimate": "weighted", "within_epsilon": "within ε %"}
    table = evaluation.risks.drop("is_group").rename(titles) if len(evaluation.risks) else None
    return Finding(evaluation.summary(), table)


def _rehearsal(rehearsal: "Rehearsal") -> Finding:
    shown = ("strategy", "answered", "gain", "worst_gain", "coverage", "cell_coverage")
    table = rehearsal.strategies.select(shown)
    if not rehearsal.groups.is_empty():
        titled = rehearsal.groups.with_columns(pl.col("strategy") + " %")
        table = titled.pivot("strategy", index=["group", "total"], values="coverage")
    lines = [
        Line(name, [0, *own["round"]], [0, *own["gain"]])
        for (name,), own in rehearsal.rounds.group_by("strategy", maintain_order=True)
    ]
    return Finding(rehearsal.summary, table, _from_zero("Gain, by round", lines))


def _predicates(audit: "Audit") -> Finding:
    if audit.predicates is None:
        return Finding(["This data has no predicates. A knowledge graph gets them from a column at import."])
    return Finding(
        ["The projection to subjects and objects assumes rank one in the predicate mode."],
        audit.predicates,
    )


def _completability(audit: "Audit") -> Finding:
    assert audit.completability is not None
    then = 'To remove the freedom that is left, plan with the objective "pin the matrix down".'
    return Finding([*audit.completability.summary, then], audit.completability.cells)


_STUDIES = (
    Study(
        "Ranks",
        "What would each rank take?",
        "Nobody knows their rank. This sets coverage beside the fewest tasks that mend it, at several ranks.",
        "audit",
        _ranks,
        needs_rank=False,
    ),
    Study(
        "Tails",
        "How heavy are the tails?",
        "Estimates each side's tail index with an interval, says whether the tail is a power law, and sets "
        "the coverage that it predicts beside the measured.",
        "tails",
        _tails,
        is_long=False,
    ),
    Study(
        "Waiting",
        "What if we just wait for more data?",
        "How many more passive observations would reach a coverage, beside the planned tasks that reach it.",
        "waiting",
        _waiting,
        [
            Field(
                "coverage", "Coverage", "The share of both sides to have in the core.", share, blank="several"
            )
        ],
    ),
    Study(
        "Predicates",
        "Which relations are covered?",
        "For a knowledge graph: the share of each predicate's observations that lies in the core.",
        "audit",
        _predicates,
    ),
    Study(
        "Completability",
        "Do the observations pin the matrix down?",
        "The core condition is only necessary. This counts the directions in which a matrix of this rank can "
        "still move without changing any observation, and tests which cells are determined.",
        "audit",
        _completability,
        [Field("cells", "Cells to test", "A file of user and item ids.", path, blank="none")],
        {"completability": True},
    ),
    Study(
        "Models",
        "Can the test score be trusted?",
        "Sets a model's test error beside the range of its true risk over possible worlds, and shows which "
        "test rows lie outside the training core. The project is the training data.",
        "evaluate",
        _models,
        [
            Field("test", "Test set", "A file of held-out observations.", path, required=True),
            Field(
                "predictions",
                "Predictions",
                "A file for each model, with ; between.",
                paths,
                blank="only audit the split",
            ),
            Field("loss", "Loss", options=LOSSES),
            Field("worlds", "Worlds", "More worlds find a wider range.", whole, 40),
            GROUP,
        ],
        {"predictions": None},
    ),
    Study(
        "Rehearsal",
        "How would a campaign go?",
        "Plays a whole campaign with people who may not answer, against asking at random, asking the "
        "cheapest first, and waiting for passive data.",
        "simulate",
        _rehearsal,
        [
            Field("budget", "Budget", "Tasks over all the rounds.", amount, 300, required=True),
            Field("rounds", "Rounds", "", whole, 4),
            Field("response_rate", "Response rate", "Assumed, not measured.", share, "80%"),
            Field("dropout", "Drop-out", "The share of people who answer nothing.", share, blank="none"),
            Field("runs", "Runs", "How many times to play it.", whole, 3),
            GROUP,
        ],
    ),
)
STUDIES = {study.name: study for study in _STUDIES}
