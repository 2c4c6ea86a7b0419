"""The cells that a test is drawn from, the models' outputs there, and the test that it continues."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from curator.compute.graph.sample import SIDES, Floats, Ints, distinct
from curator.compute.sampling.races import MOST_PAIRED
from curator.data.predictions.cells import CellIds, cells_of, found_in
from curator.data.predictions.frames import Block, CandidateCells, CellFrame
from curator.data.predictions.lists import has_list, list_weights, top_cells
from curator.data.predictions.losses import loss_named
from curator.data.predictions.measures import Measure, TopK, measure_named
from curator.data.predictions.models import Predictor, all_predict, listed_keys, predicted
from curator.data.predictions.planned import PlannedTest, candidates_in_rows
from curator.data.predictions.sources import named_sources, read_models, with_predicted_classes
from curator.data.predictions.values import PlainGuess, ValueRange, observed_values
from curator.errors import InputError, NoPlanError
from curator.store.drawn_tests import stored_candidates

if TYPE_CHECKING:
    from curator.planning.context import PlanContext

# Earlier candidates serve again if they stand for this share of today's frame.
_NEARLY_ALL = 0.95


@dataclass(frozen=True, eq=False)
class DrawField:
    """The candidates, with each model's `outputs` on them. `earlier` is the test that this draw continues.

    `earlier_outputs` are on its tasks. `lists` holds each model's top cells, if the frame is made of those.
    """

    frame: CellFrame
    candidates: CandidateCells
    outputs: Floats
    earlier: PlannedTest | None
    earlier_outputs: Floats
    lists: list[Ints]

    @cached_property
    def spoken_for(self) -> CandidateCells:
        """With the cells that would be candidates had an earlier round not asked them. Keys are as stored."""
        own = CandidateCells(self.frame.cells.as_stored(self.candidates.keys), self.candidates.chances)
        if (earlier := self.earlier) is None:
            return own
        users, items = cells_of(earlier.keys)
        kept = self.frame.allows(users, items) & all_predict(self.earlier_outputs)
        if self.frame.cells.kind == "undirected":
            kept |= self.frame.allows(items, users)
        # A file that gave a value since has taken the cell out of the frame, whether it was asked or not.
        kept &= ~earlier.tasks["imported"].to_numpy()
        return own.joined(
            CandidateCells(earlier.keys, earlier.tasks["candidate_probability"].to_numpy())[kept]
        )


class Framer:
    def __init__(self, context: "PlanContext") -> None:
        snapshot, options = context.snapshot, context.request.options
        self._context, self.cells = context, CellIds.of(snapshot)
        self.latest = PlannedTest.latest(snapshot)
        self._earlier = (
            None if options["afresh"] or not self.latest or self.latest.pool_draws else self.latest
        )
        before = self._earlier.figures if self._earlier else {}
        loss, relevant = options["loss"] or before.get("loss"), options["relevant"]
        if relevant is None and loss and loss_named(loss)[0].judges == "lists":
            relevant = before.get("relevant")
        values = observed_values(snapshot)
        self.guess = PlainGuess.of(snapshot.graph, values)
        sources = named_sources(options["predictions"])
        values = with_predicted_classes(values, sources, self.cells)
        scale = ValueRange.of(values, self.latest.draws[-1].scale if self.latest else None)
        self.measure: Measure = measure_named(loss, scale, relevant, self.cells.kind, planned=True)
        self.models: dict[str, Predictor] = read_models(sources, self.cells, self.measure, lambda: None)
        self.tolerance = before.get("tolerance") if options["tolerance"] is None else options["tolerance"]
        if self.tolerance is None and len(self.models) > MOST_PAIRED:
            self.tolerance = 0.0
        self._frame = _allowed(context, self.cells)

    @property
    def earlier_answers(self) -> int:
        return self._earlier.answers if self._earlier else 0

    def field(self, tasks: float, random: np.random.Generator) -> DrawField:
        """With enough candidates for about so many tasks."""
        if isinstance(self.measure, TopK) and self.models:
            field = self._of_lists(self.measure)
        elif self.measure.top and self._context.request.options["candidates"]:
            raise InputError(
                "A sample of candidates would miss most of each person's top K.",
                "Give each model's best items for each person as --predictions.",
            )
        else:
            field = self._of_cells(tasks, random)
        if not len(field.candidates):
            which = " and predicted by every model" if self.models else ""
            raise NoPlanError(
                f"No cell is unobserved, allowed by the limits{which}.",
                "Loosen a limit, or predict more cells.",
            )
        return field

    def _of_cells(self, tasks: float, random: np.random.Generator) -> DrawField:
        fresh, outputs = self._scored(self._fresh(tasks, random))
        earlier = self._earlier if self._earlier and not self._earlier.lists else None
        if earlier:
            is_listed = fresh.is_whole and earlier.candidates.is_whole
            scored = (fresh, outputs) if is_listed else self._scored(self._frame.among(earlier.candidates))
            again = DrawField(self._frame, *scored, earlier, self._outputs(earlier.keys), [])
            if is_listed or (
                again.spoken_for.frame_size >= _NEARLY_ALL * fresh.frame_size
                and len(again.candidates) >= 2 * tasks
            ):
                return again
        return DrawField(self._frame, fresh, outputs, None, outputs[:, :0], [])

    def _fresh(self, tasks: float, random: np.random.Generator) -> CandidateCells:
        """A table that scores the candidates that were written out is a first phase, and no frame."""
        snapshot, listed = self._context.snapshot, listed_keys(self.models.values())
        if listed is not None:
            with snapshot.database.reading() as connection:
                stored = stored_candidates(connection)
            written = [candidates_in_rows(snapshot, stored)] if stored else []
            written += [self.latest.candidates] if self.latest else []
            open_cells = self.cells.as_stored(self._frame.among(CandidateCells.listing(listed)).keys)
            for each in written:
                if not each.is_whole and found_in(open_cells, each.keys)[1].sum() > 0.9 * len(open_cells):
                    return self._frame.among(each)
        least = self._context.request.options["min_per_group"] or 0
        return self._frame.candidates(random, tasks, self._group_blocks() if least else (), least, listed)

    def _of_lists(self, measure: TopK) -> DrawField:
        """A later round keeps the first one's lists, which its answers would otherwise shift."""
        models, earlier, top = self.models.values(), self._earlier, measure.top or 0
        if earlier and earlier.lists and earlier.figures["top"] == top:
            keys = earlier.candidates.keys
            scores = predicted(models, keys)
            if all(has_list(keys, own, top, earlier.lists) for own in scores):
                weights, is_open = list_weights(measure, keys, scores), self._frame.holds(keys)
                asked = weights[:, np.searchsorted(keys, earlier.keys)]
                return DrawField(
                    self._frame,
                    earlier.candidates[is_open],
                    weights[:, is_open],
                    earlier,
                    asked,
                    earlier.lists,
                )
        keys = top_cells(models, self._frame, top, lambda: None)
        weights = list_weights(measure, keys, predicted(models, keys))
        return DrawField(
            self._frame,
            CandidateCells.listing(keys),
            weights,
            None,
            weights[:, :0],
            [keys[own > 0] for own in weights],
        )

    def _scored(self, candidates: CandidateCells) -> tuple[CandidateCells, Floats]:
        outputs = self._outputs(candidates.keys)
        covered = all_predict(outputs)
        return (candidates, outputs) if covered.all() else (candidates[covered], outputs[:, covered])

    def _outputs(self, keys: Ints) -> Floats:
        return self.measure.outputs(predicted(self.models.values(), keys))

    def _group_blocks(self) -> list[Block]:
        groups, blocks = self._context.groups, []
        assert groups is not None
        for members in groups.members.values():
            users, items = (
                np.isin(np.arange(size), members) | (side != groups.side)
                for side, size in zip(SIDES, self.cells.shape, strict=True)
            )
            blocks.append((users, items))
        return blocks


def _allowed(context: "PlanContext", cells: CellIds) -> CellFrame:
    graph, rules = context.problem.graph, context.problem.rules
    barred = distinct(np.r_[graph.keys(), (rules.forbidden + context.problem.outstanding).keys(graph)])
    block = rules.user_capacity > 0, rules.item_caps > 0
    return CellFrame(cells, block, barred, (rules.user_class, rules.item_class), rules.eligible)
