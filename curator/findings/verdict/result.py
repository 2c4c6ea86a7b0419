"""What `verdict` finds, and how it is said."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

import polars as pl

from curator.compute.sampling import FEWEST_ANSWERS, FEWEST_PEOPLE
from curator.data.predictions.frames import FrameFigures
from curator.findings.verdict.figures import ModelFigures, PairFigures, PartFigures
from curator.findings.verdict.standings import Standings, written, written_risk
from curator.output.blocks import Block, Caution, Chart, Column, Headline, Row, Sentence, Table
from curator.output.charts import interval_chart
from curator.output.result import IF_PRESENT, Result
from curator.text import count, percent, some

_PLACE = {"kind": str, "part": str, "answers": int}
_ENDS = dict.fromkeys(("low", "high", "standard_error", "lowest", "highest", "passive"), float)
_RISKS = _PLACE | {"model": str, "estimate": float} | _ENDS
_DIFFERENCES = _PLACE | {"a": str, "b": str, "difference": float} | _ENDS
_DIFFERENCES |= {
    "settling_low": float,
    "settling_high": float,
    "settled": bool,
    "better": str,
    "more_answers": int,
}
_DRAWN = {
    "planned": "to a planned random test",
    "uniform": "drawn uniformly at random",
    "per-user": "drawn at random for each user",
    "given": "weighted by their propensities",
}
_NEEDED = {
    "answers": f"an interval needs at least {FEWEST_ANSWERS} answers",
    "people": f"an interval needs answers from at least {FEWEST_PEOPLE} people when they come and go whole",
}


class CoreFigures(TypedDict):
    rank: int
    inside: PartFigures
    outside: PartFigures
    publishable: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelVerdict(Result):
    """Its fields are the JSON's. `risks` and `differences` hold the figures of every part as tables."""

    answers: int
    people: int
    too_few: str | None
    models: dict[str, ModelFigures]
    pairs: list[PairFigures]
    mean: ModelFigures | None = field(default=None, metadata=IF_PRESENT)
    best: str | None
    contenders: list[str]
    more_answers: int | None
    tolerance: float | None  # in a race
    unit: Literal["cells", "items"]
    design: str
    rounds: int
    response_classes: list[str]
    also_in_training: int
    answers_used: int
    asked: int
    test: int | None
    loss: str
    measure: str
    higher_is_better: bool
    relevant: float | None
    among_tested: bool
    level: float
    looks: int
    models_tried: int
    frame: FrameFigures | None
    core: CoreFigures | None = field(repr=False)
    group: str | None
    groups: dict[str, PartFigures] = field(repr=False)
    publishable_groups: list[str] = field(repr=False)
    notes: list[str]
    warnings: list[str]

    stale = False  # a stored verdict is dropped once the data changes

    @property
    def risks(self) -> pl.DataFrame:
        """A row for each model in each part: all cells, inside and outside the core, and each group."""
        rows = (
            at | {"model": name, **own} for at, part in self._places() for name, own in part["models"].items()
        )
        return pl.DataFrame(list(rows), _RISKS)

    @property
    def differences(self) -> pl.DataFrame:
        """A row for each pair of models in each part."""
        return pl.DataFrame(
            [{**at, **pair} for at, part in self._places() for pair in part["pairs"]], _DIFFERENCES
        )

    def blocks(self) -> Iterator[Block]:
        yield from map(Caution, self._cautions())
        standings = self._standings
        if standings is None or self.mean:
            yield from map(Headline, self._headlines())
        if standings:
            yield from standings.blocks()
            yield from [] if self.mean else [self._leaders_by_part()]
        elif self.answers_used and not self.mean:
            yield from self._tables()
            yield from self._charts()
        yield from map(Sentence, (*self._on_passive(), *self._on_parts(), *self._grounds()))

    @property
    def _standings(self) -> Standings | None:
        runners = {name: own["mean"] for name, own in self.groups.items()} if self.mean else self.models
        contenders = [name for name in self.contenders if name in runners]
        if (
            self.too_few
            or contenders[:1] != self.contenders[:1]
            or not any("behind" in own for own in runners.values())
        ):
            return None
        noun, race = (
            "group" if self.mean else "model",
            (self.best, contenders, self.more_answers, self.tolerance or 0),
        )
        return Standings(noun, runners, *race, self.measure, self._interval)

    def _leaders_by_part(self) -> Table:
        columns = [
            Column(self.unit.capitalize(), "part"),
            Column("Answers", "answers"),
            Column("Best", "best", is_text=True),
            Column("Contenders", lambda part: some(part["contenders"], 3), is_text=True),
        ]
        return Table("Parts", columns, [{"part": name, **own} for _, name, own in self._parts])

    @property
    def _parts(self) -> list[tuple[str, str, PartFigures]]:
        """Each part's kind, name and figures, beside the whole."""
        core = self.core
        halves = [("inside the core", core["inside"]), ("outside the core", core["outside"])] if core else []
        return [*(("core", *half) for half in halves), *(("group", *group) for group in self.groups.items())]

    def _places(self) -> Iterator[tuple[dict[str, Any], Mapping[str, Any]]]:
        for kind, name, own in (("all", "all", vars(self)), *self._parts):
            yield {"kind": kind, "part": name, "answers": own["answers"]}, own

    @property
    def _interval(self) -> str:
        return f"{100 * self.level:g}% interval"

    def _cautions(self) -> Iterator[str]:
        for name, own in self.models.items():
            if why := own.get("not_judged"):
                yield f"{name} is not judged: {why}"
            if own.get("looks_trained"):
                yield (
                    f"{name} looks trained on the test's answers, so it cannot win. Train it on what "
                    "`curator dump` writes, which leaves them out, or draw a new test with "
                    "`curator plan test --afresh`."
                )
        yield from self.warnings

    def _headlines(self) -> list[str]:
        """The leader against each other model, or a lone model's figure."""
        known = {name: at for name, own in self.models.items() if (at := own["estimate"]) is not None}
        if not self.answers_used or not (known or self.mean):
            why = (
                "None of them lies in a model's list"
                if self.answers
                else "Bring them in with `curator collect`"
            )
            return [f"There are no answers to judge by, of {count(self.asked, 'tasks')}. {why}."]
        if self.too_few:
            return [
                f"Nothing can be said from {count(self.answers_used, 'answers')}: {_NEEDED[self.too_few]}."
            ]
        if self.mean:
            return [f"The mean answer is {self._with_interval(self.mean)}."]
        honest = [name for name in known if not self.models[name].get("looks_trained")]
        leader = (max if self.higher_is_better else min)(honest or known, key=known.__getitem__)
        pairs = [
            pair for pair in self.pairs if leader in (pair["a"], pair["b"]) and pair["difference"] is not None
        ]
        if pairs:
            return list(map(self._comparison, pairs))
        return [f"The {self.measure} of {leader} is {self._with_interval(self.models[leader])}."]

    def _with_interval(self, own: ModelFigures) -> str:
        estimate, interval = written_risk(own)
        return (
            f"{estimate} (with no interval)"
            if own["low"] is None
            else f"{estimate} ({self._interval} {interval})"
        )

    def _comparison(self, pair: PairFigures) -> str:
        a, b = pair["a"], pair["b"]
        if pair["low"] is None:
            return f"{a} and {b} do not differ on any answered cell, so the answers cannot tell them apart."
        if pair["low"] == pair["high"] == 0:
            return f"{a} and {b} have the same {self.measure}."
        if pair["settling_low"] is None:
            return f"{a} and {b} cannot be compared: the one that leads looks trained on the test's answers."
        difference, interval = _written_difference(pair)
        figure = f"{self.measure}, {a} less {b}, is {difference} ({self._interval} {interval})"
        if pair["settled"]:
            return f"{pair['better']} is better than {_worse(pair)}: the difference in {figure}."
        text = f"It is not settled whether {a} or {b} is better: the difference in {figure}."
        if more := pair["more_answers"]:
            text += f" About {count(more, 'more answers')} would settle it, if the difference is as it looks."
        return text

    def _tables(self) -> Iterator[Table]:
        columns = [
            Column("Model", "model"),
            Column(self.measure[0].upper() + self.measure[1:], lambda row: written_risk(row)[0]),
            Column(self._interval, lambda row: written_risk(row)[1]),
        ]
        if any(own.get("passive") is not None for own in self.models.values()):
            columns.append(
                Column("Passive test", lambda row: written(row["passive"], row["low"], row["high"])[0])
            )
        yield Table("Models", columns, [{"model": name, **own} for name, own in self.models.items()])
        if len(self.pairs) > 1:
            columns = [
                Column("Pair", _named),
                Column("Difference", lambda pair: _written_difference(pair)[0]),
                Column(self._interval, lambda pair: _written_difference(pair)[1]),
                Column("Verdict", _outcome, is_text=True),
            ]
            yield Table("Pairs", columns, self.pairs)
        columns = [
            Column(self.unit.capitalize(), "part"),
            Column("Answers", "answers"),
            *map(_risk_column, self.models),
        ]
        if self.pairs:
            columns.append(Column("Verdict", _outcome_in_part, is_text=True))
        yield Table("Parts", columns, [{"part": name, **own} for _, name, own in self._parts])

    def _charts(self) -> Iterator[Chart]:
        places = list(self._places())
        if self.pairs:
            ends = {"all": _series(self.pairs, "difference", "settling_low", "settling_high")}
            about = f"The difference in {self.measure}, with the interval that settles it."
            yield Chart(
                "differences",
                interval_chart(about, list(map(_named, self.pairs)), ends, self.measure, mark=0),
            )
        risks = {
            name: _series([part["models"][name] for _, part in places], "estimate", "low", "high")
            for name in self.models
        }
        about, names = f"Each model's {self.measure}, with its interval.", [at["part"] for at, _ in places]
        yield Chart("risks", interval_chart(about, names, risks, self.measure))

    def _on_passive(self) -> Iterator[str]:
        claims = {
            name: claim for name, own in self.models.items() if (claim := own.get("passive")) is not None
        }
        if not claims:
            return
        picked = (max if self.higher_is_better else min)(claims, key=claims.__getitem__)
        if len(claims) > 1:
            settled = [pair for pair in self.pairs if pair["settled"]]
            is_beaten = picked in map(_worse, settled)
            text = f"The passive test picks {picked}" + (", which is the wrong model." if is_beaten else ".")
            wrong = sum((pair.get("passive") or 0) * (pair["difference"] or 0) < 0 for pair in settled)
            if wrong and len(claims) > 2:
                text += f" It has {wrong} of the {len(settled)} settled pairs the wrong way round."
            yield text
        own = self.models[picked]
        if (
            own["low"] is not None
            and own["high"] is not None
            and not own["low"] <= claims[picked] <= own["high"]
        ):
            yield (
                f"For {picked} the passive test claimed {claims[picked]:.3g}, and the truth is "
                f"{written_risk(own)[1]}."
            )

    def _on_parts(self) -> Iterator[str]:
        parts = [] if self.too_few else self._parts
        overall = {(pair["a"], pair["b"]): pair["difference"] or 0 for pair in self.pairs}
        for _, name, own in parts:
            for pair in own["pairs"]:
                if pair["settled"] and (pair["difference"] or 0) * overall.get((pair["a"], pair["b"]), 0) < 0:
                    yield (
                        f"For {name} the order is the other way round: {pair['better']} is better than "
                        f"{_worse(pair)}."
                    )
        if silent := [name for _, name, own in parts if not own["answers"]]:
            yield f"No answers, so no verdict, for: {some(silent)}."
        for what, needed in _NEEDED.items():
            if thin := [name for _, name, own in parts if own["answers"] and own["too_few"] == what]:
                yield f"No interval for {some(thin)}: {needed}."

    def _grounds(self) -> Iterator[str]:
        text = f"This rests on {count(self.answers, 'answers')} {_DRAWN[self.design]}."
        if frame := self.frame:
            cells = ("about " if frame["candidates"] else "") + count(
                frame["cells"], "unobserved cells" if self.unit == "cells" else "items"
            )
            rest = (
                f", and not for the other {percent(share)} of the domain"
                if (share := frame["outside_share"])
                else ""
            )
            text += f" It speaks for {cells}{rest}."
        yield text + (
            f" The core is that of rank {self.core['rank']}, without the test." if self.core else ""
        )
        if self.pairs and not self.too_few and self.tolerance is None:
            yield (
                f"A difference's interval allows for the {self.models_tried} models tried on this "
                "test, and for "
                "looking more than once."
            )
        if self.relevant is not None:
            lists = "among the test's own rows" if self.among_tested else "among those cells"
            yield f"Values from {self.relevant:g} up are relevant, and each list is ranked {lists}."
        if self.answers_used < self.answers:
            yield f"Only answers in some model's list count: {self.answers_used:,} so far."
        yield from self.notes
        if self.answers < self.asked and not self.too_few:
            yield from self._whatever_is_missing()

    def _whatever_is_missing(self) -> Iterator[str]:
        pairs: list[Row] = [pair for pair in self.pairs if pair["settling_low"] is not None]
        shown: list[Row] = pairs or [
            own for own in (*self.models.values(), self.mean) if own and own["low"] is not None
        ]
        if shown and shown[0]["lowest"] is None:
            yield "Predict the unanswered tasks too, for a range that needs no such assumption."
        elif len(pairs) > 1:
            sure = sum(pair["settled"] and pair["lowest"] * pair["highest"] > 0 for pair in pairs)
            yield f"Whatever the missing answers were, {sure} of the {len(pairs)} pairs keep their order."
        elif pairs:
            pair = pairs[0]
            ends = min(pair["lowest"], pair["settling_low"]), max(pair["highest"], pair["settling_high"])
            yield f"Whatever the missing answers were, {_named(pair)} lies from {written(0, *ends)[1]}."
        elif len(shown) == 1:
            span = written(0, shown[0]["lowest"], shown[0]["highest"])[1]
            yield f"Whatever the missing answers were, the {self.measure} lies from {span}."


def _written_difference(pair: Row) -> tuple[str, str]:
    return written(pair["difference"], pair["settling_low"], pair["settling_high"])


def _named(pair: Row) -> str:
    return f"{pair['a']} less {pair['b']}"


def _worse(pair: PairFigures) -> str:
    return pair["b"] if pair["better"] == pair["a"] else pair["a"]


def _outcome(pair: Row) -> str:
    if pair["settled"]:
        return f"{pair['better']} is better"
    if pair["settling_low"] is None:
        return "no interval"
    return "the same" if pair["low"] == pair["high"] else "not settled"


def _outcome_in_part(part: Row) -> str:
    pairs = [pair for pair in part["pairs"] if pair["difference"] is not None]
    if len(pairs) < 2:
        return _outcome(pairs[0]) if pairs else "no answers"
    if part["best"]:
        return f"{part['best']} is best"
    return "no interval" if part["too_few"] else "best not settled"


def _risk_column(model: str) -> Column:
    def cell(part: Row) -> str:
        own = part["models"][model]
        return written_risk(own)[0] if own["low"] is None else "{} ({})".format(*written_risk(own))

    return Column(model, cell)


def _series(rows: list[Any], *keys: str) -> Any:
    return tuple([row[key] for row in rows] for key in keys)
