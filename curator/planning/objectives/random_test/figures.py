"""A drawn test's figures, and how they are said."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import polars as pl

from curator.compute.sampling import FEWEST_ANSWERS
from curator.data.predictions.frames import FrameFigures
from curator.data.predictions.losses import loss_named
from curator.output.blocks import Block, Caution, Column, Headline, Sentence, Table
from curator.planning.effect import Number
from curator.text import count, percent, some

if TYPE_CHECKING:
    from curator.planning.plan import Plan


@dataclass(frozen=True)
class GroupMargin:
    tasks: int
    margin: float | None


@dataclass(frozen=True, kw_only=True)
class DrawFigures:
    loss: str
    measure: str
    top: int | None
    relevant: float | None
    models: list[str]
    looks: int | None
    group: str | None
    budget: Number
    is_capped: bool
    margin: float | None
    margin_from: Literal["pilot", "training data"]
    expected_answers: int
    earlier_answers: int
    round: int
    leaves_earlier_test: bool
    frame: FrameFigures
    candidates_file: str | None
    group_margins: dict[str, GroupMargin]
    notes: tuple[str, ...]
    tolerance: float | None = None  # in a race
    unit: Literal["cells", "items"] = "cells"
    # A test aims at no core.
    rank: None = None
    min_per_user: int = 0
    min_per_item: int = 0
    gain: int = 0
    recruits: int = 0

    @property
    def is_of_answers(self) -> bool:
        return loss_named(self.loss)[0].judges == "answers"

    @property
    def seeks_best(self) -> bool:
        return self.tolerance is not None and bool(self.group if self.is_of_answers else len(self.models) > 1)

    def blocks(self, plan: "Plan") -> Iterator[Block]:
        if self.candidates_file:
            cells = count(self.frame["candidates"] or self.frame["cells"], "candidates")
            yield Headline(f"Wrote {cells} to {self.candidates_file}, and drew no tasks yet.")
            yield Sentence(
                "Add each model's `prediction` to a copy, and give those to `curator plan test "
                "--predictions`."
            )
        else:
            yield Headline(" ".join(self._headline(plan)))
            if self.leaves_earlier_test:
                yield Caution(
                    "This begins a new test: once it has answers, `verdict` leaves out those of the "
                    "earlier one."
                )
            yield from map(Sentence, self._margin(plan))
            yield from self._groups()
            yield from plan.load_blocks()
        yield Sentence(self._frame())
        yield from plan.remarks()

    def _headline(self, plan: "Plan") -> Iterator[str]:
        models, what = self.models, f"{plan.size_in_words}, drawn at random"
        if self.is_of_answers:
            yield f"{what}, will show what people say on average."
        elif len(models) > 1:
            names = (
                f"{', '.join(models[:-1])} and {models[-1]}"
                if len(models) < 5
                else count(len(models), "models")
            )
            yield f"{what}, most where {names} disagree, will test which is better."
        else:
            yield f"{what}, will show the true {self.measure} of {models[0] if models else 'any model'}."
        if self.round > 1:
            yield f"It is round {self.round} of a test that has {count(self.earlier_answers, 'answers')}."
        if self.is_capped:
            yield "The limits allow no more tasks, so part of the budget is left."

    def _margin(self, plan: "Plan") -> Iterator[str]:
        if self.expected_answers + self.earlier_answers < FEWEST_ANSWERS:
            yield f"That is too few for an interval, which needs {FEWEST_ANSWERS} answers."
        elif self.seeks_best:
            yield "Once the answers are in, `curator plan next` draws another round, until there is a best."
        elif self.margin is not None:
            what = {0: "a plain model's", 1: "its", 2: "the difference in"}.get(
                len(self.models), "each difference in"
            )
            grounds = {
                "pilot": "That rests on the answers so far.",
                "training data": "That is a guess from the training data; a small first round gives "
                "a better one.",
            }
            yield (
                f"With {count(self.expected_answers, 'answers')}, expect {what} {self.measure} to within "
                f"±{self.margin:.2g} (95% interval). {grounds[self.margin_from]}"
            )
        if looks := plan.options.get("looks"):
            yield f"The verdict will allow for {count(looks, 'looks')} at the answers, and no more."

    def _groups(self) -> Iterator[Block]:
        if thin := [name for name, own in self.group_margins.items() if own.tasks < FEWEST_ANSWERS]:
            yield Sentence(
                f"Too few tasks for a verdict of their own: {some(thin)}. See --min-per-group.", private=True
            )
        columns = [
            Column("Group", "group"),
            Column("Tasks", "tasks"),
            Column("Margin", "margin", "±{:.2g}".format),
        ]
        columns = columns if any(own.margin for own in self.group_margins.values()) else columns[:2]
        rows = [{"group": name, **vars(own)} for name, own in self.group_margins.items()]
        yield Table("Groups", columns, rows, shown=12, private=True)

    def _frame(self) -> str:
        if self.unit == "items":
            text, share = (
                f"The test speaks for {count(self.frame['cells'], 'items')}.",
                self.frame["outside_share"],
            )
            return (
                f"{text} The other {percent(share)} have a label, no prediction or nobody to ask."
                if share
                else text
            )
        cells = ("about " if self.frame["candidates"] else "") + count(self.frame["cells"], "cells")
        causes = "observed already or outside the limits"
        if self.models:
            last = f"in no model's top {self.top}" if self.top else "not predicted"
            causes = f"observed already, outside the limits or {last}"
        return (
            f"The test speaks for {cells}. The other {percent(self.frame['outside_share'])} of the domain "
            f"is {causes}."
        )


def reasons_for(probabilities: Iterable[float]) -> pl.Series:
    reasons = [f"drawn at random for a test, with a chance of 1 in {1 / each:,.0f}" for each in probabilities]
    return pl.Series(reasons, dtype=pl.String)
