"""Whether a model's predictions look as if it had seen the test's answers."""

import numpy as np

from curator.compute.graph.sample import Floats, Mask
from curator.compute.sampling.intervals import sample_means
from curator.data.predictions.measures import Measure
from curator.data.predictions.models import all_predict
from curator.findings.verdict.lineup import LineUp
from curator.findings.verdict.random_test import RandomTest

_STANDARD_ERRORS, _LEAST_EXCESS = 4.5, 1.05
# A loss under this share of the plain guess's is too good to be true. With candidates the other check is
# fairer.
_TOO_GOOD, _TOO_GOOD_WITH_CANDIDATES = 0.1, 0.005
_FEWEST = 20
_MOST_CANDIDATES = 200_000


def look_trained(test: RandomTest, lined_up: LineUp, judged: dict, measure: Measure) -> Mask:
    """The drawn cells are random, so an honest model treats them like any other candidates.

    One that has seen their answers stands further from its rivals there, and on the side of the truth.
    """
    models, truths = len(lined_up.names), measure.truths(test.values)
    if measure.top or test.answered.sum() < _FEWEST:
        return np.zeros(models, bool)
    asked = lined_up.asked
    rivals = np.vstack([asked.outputs, measure.outputs(test.scale.clipped(asked.guess))])
    losses = measure.of(truths[test.answered], rivals[:, test.answered]).mean(axis=1)
    if measure.higher_is_better:
        commonest = np.unique(truths[test.answered], return_counts=True)[1].max() / test.answered.sum()
        losses = 1 - np.r_[losses[:-1], max(losses[-1], commonest)]
    if (candidates := lined_up.candidates) is None or lined_up.stands_for is None:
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
            means = sample_means(design, here, here, 0 * here)
            expected = np.average(anywhere, axis=0, weights=lined_up.stands_for[some])
            # A small sample may show too little spread of its own.
            share = np.square(design.weights).sum() / design.weights.sum() ** 2 + 1 / len(anywhere)
            errors = np.maximum(means.errors, anywhere.std(axis=0) * np.sqrt(share))
            is_far = (means.estimates - expected > _STANDARD_ERRORS * errors) & (errors > 0)
            suspect[model] |= (is_far & (means.estimates > _LEAST_EXCESS * expected)).any()
    return suspect


def _distances(outputs: Floats, model: int, rivals: Mask, measure: Measure) -> Floats:
    gaps = abs(outputs[rivals] - outputs[model]).T
    return (gaps > 0).astype(np.float64) if measure.loss.judges == "classes" else gaps
