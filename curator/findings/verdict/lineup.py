"""Each model's outputs on the asked cells and on the candidates, and which models cannot be judged."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.data.predictions.cells import found_in
from curator.data.predictions.lists import has_list, lacks_place, list_weights, weights_among
from curator.data.predictions.measures import Measure, TopK
from curator.data.predictions.models import Predictor, TablePredictor, all_predict, predicted
from curator.data.predictions.pools import Pool
from curator.errors import InputError
from curator.findings.verdict.estimator import ScoredCells
from curator.findings.verdict.random_test import RandomTest
from curator.text import count, quoted

# Candidates that some model leaves out drop from the frame, as long as they are no more than this share.
_FEW = 0.01


@dataclass(frozen=True, eq=False)
class LineUp:
    """The models that can be judged, and why the others cannot.

    Only the asked cells in `matters` bear on the measure. `candidates` is None unless every model predicts
    them. For a measure of lists, `list_shares` is each candidate's share of its user's list, by (model,
    candidate).
    """

    names: list[str]
    refusals: dict[str, str]
    asked: ScoredCells
    matters: Mask
    candidates: ScoredCells | None = None
    stands_for: Floats | None = None
    list_shares: Floats | None = None
    among_tested: bool = False

    @property
    def twins(self) -> Ints:
        """A number for each model, which those share that predict alike on every candidate."""
        if self.candidates is None:
            return np.arange(len(self.names))
        return np.array([zlib.crc32(np.ascontiguousarray(own).data) for own in self.candidates.outputs])

    def of(self, models: Ints) -> "LineUp":
        asked = replace(self.asked, outputs=self.asked.outputs[models])
        candidates = self.candidates and replace(self.candidates, outputs=self.candidates.outputs[models])
        return replace(self, names=[self.names[each] for each in models], asked=asked, candidates=candidates)

    def room(self, test: RandomTest) -> float:
        """How many answers there could be."""
        if self.among_tested:
            return np.inf
        return test.frame_size if self.list_shares is None else self.list_shares.shape[1]


def line_up(test: RandomTest, models: dict[str, Predictor], measure: Measure) -> LineUp:
    if isinstance(measure, TopK) and not (measure.needs_whole_lists or _only_tested(test, models)):
        return _lists(test, models, measure)
    scores, refusals = predicted(models.values(), test.keys), {}
    for name, own in zip(models, scores, strict=True):
        lacks = lacks_place(test.keys, own, measure.top) if measure.top else np.isnan(own)
        if len(missing := test.keys[lacks & test.answered]):
            refusals[name] = (
                f"it has no prediction for {len(missing):,} of the "
                f"{count(test.answered.sum(), 'answers')}, such as "
                f"{test.cells.named(missing[0])}. Predict every one, with a fallback such as the mean if "
                "need be."
            )
    kept = np.array([name not in refusals for name in models])
    names, everything = [name for name in models if name not in refusals], np.ones(len(test.keys), bool)
    if isinstance(measure, TopK):
        truths = measure.truths(test.values)
        if (truths == 1).all():
            raise InputError(
                f"Every test row is relevant, so any order of them has the same {measure.title}.",
                "Give a test that also holds what people did not like, or a higher --relevant.",
            )
        if measure.needs_whole_lists and len(
            empty := np.setdiff1d(test.keys >> 32, test.keys[truths == 1] >> 32)
        ):
            test.notes.append(
                f"{count(len(empty), 'people')} had no relevant test row, and each counts as 0."
            )
        weights = weights_among(measure, test.keys, truths, scores[kept])
        return _lists_of_tested(test, names, refusals, weights)
    asked = ScoredCells(test.keys, measure.outputs(scores[kept]), test.guess.at(test.keys))
    judged = [models[name] for name in names]
    if not names or (candidates := test.candidates(judged, measure)) is None:
        return LineUp(names, refusals, asked, everything)
    outputs = measure.outputs(predicted(judged, candidates.keys))
    covered = all_predict(outputs)
    if not len(covered) or covered.mean() < 1 - _FEW:
        return LineUp(names, refusals, asked, everything)
    scored = ScoredCells(candidates.keys, outputs, test.guess.at(candidates.keys))
    scored = scored if covered.all() else scored[covered]
    return LineUp(names, refusals, asked, everything, scored, 1 / candidates.chances[covered])


def of_pool(test: RandomTest, pool: Pool) -> LineUp:
    assert test.planned is not None
    keys = test.planned.candidates.keys
    places, is_there = found_in(keys, pool.rows)
    if not is_there.all():
        example = quoted(test.cells.named(keys[~is_there][0])[1])
        raise InputError(
            f"The predictions lack {(~is_there).sum():,} of the test's {count(len(keys), 'items')}, "
            f"such as {example}.",
            "Predict every item that the test was drawn from.",
        )
    items = ScoredCells(
        keys, pool.outputs if len(keys) == len(pool.rows) else pool.outputs[:, places], np.zeros(len(keys))
    )
    asked = items[np.searchsorted(keys, test.keys)]
    return LineUp(pool.names, {}, asked, np.ones(len(test.keys), bool), items, np.ones(len(keys)))


def _only_tested(test: RandomTest, models: dict[str, Predictor]) -> bool:
    """Whether a test set from elsewhere is all that can be ranked."""
    if test.planned is not None:
        return False
    known = np.sort(np.r_[test.keys, test.training.keys()])
    tables = [model for model in models.values() if isinstance(model, TablePredictor)]
    return test.kind == "given" or any(found_in(model.keys, known)[1].mean() > 0.95 for model in tables)


def _lists_of_tested(test: RandomTest, names: list[str], refusals: dict[str, str], weights: Floats) -> LineUp:
    """Each user counts once, so a row stands for a share of its user, and its weight is scaled to match."""
    sizes = np.bincount(test.keys >> 32)[test.keys >> 32]
    asked = ScoredCells(test.keys, weights * sizes, test.guess.at(test.keys))
    return LineUp(names, refusals, asked, np.ones(len(sizes), bool), among_tested=True)


def _lists(test: RandomTest, models: dict[str, Predictor], measure: TopK) -> LineUp:
    candidates = test.candidates(models.values(), measure)
    assert candidates is not None
    keys, refusals = candidates.keys, {}
    scores = predicted(models.values(), keys)
    weights = list_weights(measure, keys, scores)
    for name, own in zip(models, scores, strict=True):
        if why := _cannot_rank(test, measure, keys, own, candidates.is_whole):
            refusals[name] = why
    weights = weights[[name not in refusals for name in models]]
    listed = weights.any(axis=0)
    keys, users, weights = keys[listed], keys[listed] >> 32, weights[:, listed]
    shares = np.array([own / np.bincount(users, own)[users] for own in weights]).reshape(weights.shape)
    places, matters = found_in(test.keys, keys)
    outputs = weights[:, places] * matters if len(keys) else np.zeros((len(weights), len(places)))
    return LineUp(
        [name for name in models if name not in refusals],
        refusals,
        ScoredCells(test.keys, outputs, test.guess.at(test.keys)),
        matters,
        ScoredCells(keys, weights, test.guess.at(keys)),
        np.ones(len(keys)),
        shares,
    )


def _cannot_rank(test: RandomTest, measure: TopK, keys: Ints, scores: Floats, is_whole: bool) -> str | None:
    again = f"Draw a test for it with `curator plan test --loss {measure.name} --predictions`."
    if not is_whole:
        return f"the test is spread over too many cells to see each person's top {measure.top}. {again}"
    if test.planned and test.planned.lists:
        top = test.planned.figures["top"]
        if (measure.top or 0) > top or not has_list(keys, scores, top, test.planned.lists):
            return f"the test holds only the top {top} of the models that it was drawn for. {again}"
    is_scored, more = ~np.isnan(scores), "Score every cell, or list each person's best."
    if len(unranked := np.setdiff1d(keys >> 32, keys[is_scored] >> 32)):
        example = test.cells.ids["users"][int(unranked[0])]
        return f"it ranks nothing for {count(len(unranked), 'people')}, such as {quoted(example)}. {more}"
    if test.planned and len(test.keys) < len(keys) / 2 and np.isin(keys[is_scored], test.keys).all():
        return f"it scores only the cells that were asked. {more}"
    return None
