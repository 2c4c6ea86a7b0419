"""Whether a model's predictions look as if it had seen the test's answers."""

import numpy as np

from curator.compute.graph.sample import Floats, Mask
from curator.compute.sampling.estimates import sample_means
from curator.compute.sampling.races import MOST_PAIRED, PoolDraws
from curator.data.predictions.cells import cells_of, keys_of
from curator.data.predictions.measures import Measure
from curator.data.predictions.models import Predictor, all_predict
from curator.errors import InputError
from curator.findings.verdict.lineup import LineUp
from curator.findings.verdict.random_test import RandomTest

_STANDARD_ERRORS, _LEAST_EXCESS = 4.5, 1.05
# A loss under this share of the plain guess's is too good to be true. With candidates the other check is
# fairer.
_TOO_GOOD, _TOO_GOOD_WITH_CANDIDATES = 0.1, 0.005
_FEWEST = 20
_MOST_CANDIDATES, _MOST_TRAINING, _PANEL = 200_000, 2_000_000, 64
# Standard errors, and the share of the test's errors that the training data's must make up for.
_OPPOSED, _LEAST_MADE_UP = 4, 0.25


def look_trained(test: RandomTest, lineup: LineUp, models: dict[str, Predictor], measure: Measure) -> Mask:
    """Of many models only the leading ones are examined, since no other could be called the best."""
    suspect = np.zeros(len(lineup.names), bool)
    if test.answered.sum() < _FEWEST or measure.loss.judges == "answers":
        return suspect
    losses = measure.of(measure.truths(test.values), lineup.asked.outputs)[:, test.answered].mean(axis=1)
    leading = np.sort(
        np.argsort(-losses if measure.higher_is_better else losses, kind="stable")[:MOST_PAIRED]
    )
    if test.planned and test.planned.pool_draws:
        suspect[leading] = _stand_out_in_pool(test, lineup.of(leading), measure, test.planned.pool_draws)
        return suspect
    if not measure.top:
        suspect[leading] = _stand_out(test, lineup.of(leading), measure)
    if not test.scale.has_words and not test.training.is_undirected:
        suspect[leading] |= [_makes_up_for_the_test(test, models[lineup.names[each]]) for each in leading]
    return suspect


def _makes_up_for_the_test(test: RandomTest, model: Predictor) -> bool:
    """Fitting balances a user's errors, and an item's. So in a model fitted to the test too, what the errors
    on the training data sum to is the opposite of what those on the test do. In an honest one they lean
    alike."""
    keys, values, asked = test.training.keys(), test.guess.values, test.keys[test.answered]
    if len(keys) != len(values):
        return False
    scores = []
    for side, (trained, tested) in enumerate(zip(cells_of(keys), cells_of(asked), strict=True)):
        entities, size = np.unique(tested), test.cells.shape[side]
        own = np.flatnonzero(np.isin(trained, entities, kind="table"))[:_MOST_TRAINING]
        others = np.random.default_rng(0).integers(test.cells.shape[1 - side], size=_PANEL)
        panel = keys_of(entities[:, None], others) if side == 0 else keys_of(others, entities[:, None])
        try:
            errors, levels = values[own] - model.at(keys[own]), model.at(panel.ravel()).reshape(panel.shape)
        except (InputError, LookupError):  # it need not predict any cell but the test's
            return False
        is_known = np.isfinite(errors)
        on_training, on_test, seen, tasks = (
            np.bincount(rows, weights, size)[entities].astype(float)
            for rows, weights in (
                (trained[own][is_known], errors[is_known]),
                (tested, test.values[test.answered] - model.at(asked)),
                (trained[own], is_known),
                (tested, None),
            )
        )
        scores.append(_opposition(on_training, on_test, seen, tasks, np.nan_to_num(levels).mean(axis=1)))
    return bool(max(*scores, sum(scores) / np.sqrt(2)) > _OPPOSED)


def _opposition(trained: Floats, tested: Floats, seen: Floats, asked: Floats, levels: Floats) -> float:
    """By how many standard errors the two sums of errors oppose each other, beyond what a penalty on the
    entities' `levels` and their numbers of observations explain."""
    kept, sizes = (seen > 0) & np.isfinite(tested), np.log1p(seen)
    if kept.sum() < _FEWEST:
        return 0
    plain = np.column_stack([np.ones(len(seen)), sizes, seen, asked])
    clues, sums = np.c_[plain, plain * levels[:, None], asked * sizes][kept], np.c_[trained, tested][kept]
    left = sums - clues @ np.linalg.lstsq(clues, sums)[0]
    # The spread grows with the observations, and those with less of it say more.
    trend = plain[kept, :2]
    spreads = np.exp(trend @ np.linalg.lstsq(trend, np.log(abs(left[:, 0]) + 1e-9))[0])[:, None]
    left = (sums - clues @ np.linalg.lstsq(clues / spreads, sums / spreads)[0]) / spreads
    products = left[:, 0] * left[:, 1] * spreads[:, 0]
    if left[:, 0] @ left[:, 1] >= -_LEAST_MADE_UP * left[:, 1] @ left[:, 1]:
        return 0
    return float(-products.sum() / np.linalg.norm(products))


def _stand_out(test: RandomTest, lineup: LineUp, measure: Measure) -> Mask:
    """The drawn cells are random, so an honest model treats them like any other candidates.

    One that has seen their answers stands further from its rivals there, and on the side of the truth.
    """
    models, truths = len(lineup.names), measure.truths(test.values)
    asked = lineup.asked
    rivals = np.vstack([asked.outputs, measure.outputs(test.scale.clipped(asked.guess))])
    losses = measure.of(truths[test.answered], rivals[:, test.answered]).mean(axis=1)
    if measure.higher_is_better:
        commonest = np.unique(truths[test.answered], return_counts=True)[1].max() / test.answered.sum()
        losses = 1 - np.r_[losses[:-1], max(losses[-1], commonest)]
    if (candidates := lineup.candidates) is None or lineup.stands_for is None:
        return losses[:-1] < _TOO_GOOD * losses[-1]
    some = np.random.default_rng(0).random(len(candidates.keys)) < _MOST_CANDIDATES / len(candidates.keys)
    usual = np.vstack(
        [candidates.outputs[:, some], measure.outputs(test.scale.clipped(candidates.guess[some]))]
    )
    scored = all_predict(rivals)
    design = test.as_asked[scored] if scored.all() else test.design[scored := test.answered]
    suspect = losses[:-1] < _TOO_GOOD_WITH_CANDIDATES * losses[-1]
    for model in range(models):
        if (beaten := losses > losses[model]).any():
            here, anywhere = (_distances(each, model, beaten, measure) for each in (rivals[:, scored], usual))
            means = sample_means(design, here, here)
            expected = np.average(anywhere, axis=0, weights=lineup.stands_for[some])
            # A small sample may show too little spread of its own.
            share = np.square(design.weights).sum() / design.weights.sum() ** 2 + 1 / len(anywhere)
            errors = np.maximum(means.errors, anywhere.std(axis=0) * np.sqrt(share))
            is_far = (means.estimates - expected > _STANDARD_ERRORS * errors) & (errors > 0)
            suspect[model] |= (is_far & (means.estimates > _LEAST_EXCESS * expected)).any()
    return suspect


def _stand_out_in_pool(test: RandomTest, lineup: LineUp, measure: Measure, draws: PoolDraws) -> Mask:
    """A pool's draw is aimed where the models differ, and may hold none of the items on which they agree.

    So the drawn items are set against what such a draw usually holds, and not against the whole pool.
    """
    assert lineup.candidates is not None
    drawn, chances = lineup.asked.outputs, 1 - np.prod(1 - draws.chances, axis=0)
    losses = measure.of(measure.truths(test.values), drawn)[:, test.answered].mean(axis=1)
    losses, suspect = -losses if measure.higher_is_better else losses, np.zeros(len(losses), bool)
    for model, loss in enumerate(losses):
        if (beaten := losses > loss).any():
            here = _distances(drawn, model, beaten, measure).mean(axis=0)
            anywhere = _distances(lineup.candidates.outputs, model, beaten, measure)
            usual = np.average(anywhere, axis=0, weights=chances)
            errors = np.sqrt(np.average((anywhere - usual) ** 2, axis=0, weights=chances) / drawn.shape[1])
            suspect[model] = (
                here > np.maximum(usual + _STANDARD_ERRORS * errors, _LEAST_EXCESS * usual)
            ).any()
    return suspect


def _distances(outputs: Floats, model: int, rivals: Mask, measure: Measure) -> Floats:
    gaps = abs(outputs[rivals] - outputs[model]).T
    return (gaps > 0).astype(np.float64) if measure.loss.judges == "classes" else gaps
