"""How wide the intervals should be, before anyone is asked."""

import numpy as np
from scipy.special import ndtri

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.sampling.races import MOST_PAIRED, pairs_of
from curator.data.predictions.measures import Measure
from curator.data.predictions.models import all_predict
from curator.data.predictions.values import PlainGuess, is_word
from curator.planning.objectives.random_test.frame import DrawField

LEVEL = 0.95
FEWEST_IN_PILOT = 30
_CELLS = 40_000
_ALWAYS = 0.95
_LIKE = 0.1  # an imagined answer is that of a known cell whose likely value is within this share of places


class Forecast:
    """Each cell's variance comes from imagining two answers to it, lent by known cells that look like it.

    Those are the answers to earlier rounds if there are enough, and else the training data. The quantities
    are the pairs' differences or, with no pair, one model's measure.
    """

    def __init__(
        self, field: DrawField, measure: Measure, guess: PlainGuess, random: np.random.Generator
    ) -> None:
        self._field, self._measure, self._guess, self._random = field, measure, guess, random
        count, earlier = len(field.candidates), field.earlier
        self.places = np.sort(random.choice(count, min(count, _CELLS), replace=False))
        self._thinning = count / len(self.places)
        self._answered = np.zeros(0, bool)
        self._pilot_variances, self.pilot_answers = 0.0, 0
        self._lend_from_training()
        if earlier is not None:
            self._learn_from_pilot()
        keys, outputs = field.candidates.keys[self.places], field.outputs[:, self.places]
        first, second = (self._imagined(keys, outputs) for _ in range(2))
        self._noise, self._spread = (
            np.square(first - second) / 2,
            np.square(first - first.mean(axis=1, keepdims=True)),
        )
        self.is_piloted = self.pilot_answers >= FEWEST_IN_PILOT

    def margin(self, chances: Floats, response: Floats, within: Mask | None = None) -> float:
        """Half the widest interval, for the candidates `within` or else with earlier rounds counted."""
        candidates, some = (
            self._field.candidates,
            np.ones(len(self.places), bool) if within is None else within[self.places],
        )
        places = self.places[some]
        if not len(places):
            return np.nan
        stands_for, answered = 1 / candidates.chances[places], (chances * response)[places]
        variances = self._noise[:, some] @ (stands_for**2 * (1 / answered - 1))
        variances = variances / (self._thinning * stands_for.sum() ** 2)
        if within is None and self.pilot_answers:
            say = chances @ response / (chances @ response + self.pilot_answers)
            variances = say**2 * variances + (1 - say) ** 2 * self._pilot_variances
        variances += (
            self._spread[:, some] @ (stands_for * (stands_for - 1)) / (self._thinning * stands_for.sum() ** 2)
        )
        cells_per_list = len(candidates) / len(np.unique(candidates.keys >> 32)) if self._field.lists else 1
        return float(ndtri((1 + LEVEL) / 2) * np.sqrt(variances.max()) * cells_per_list)

    def _lend_from_training(self) -> None:
        guess, scale = self._guess, self._measure.scale
        some = self._random.permutation(len(guess.values))[:_CELLS]
        some = some[scale.has_words | ~is_word(guess.values[some])]
        self._weights: Floats | None = None
        self._lend(guess.held_out[some], guess.values[some])
        # Data that says yes nearly always, as clicks do, shows nothing of the other cells. A coin is safe.
        if not len(some) or np.unique(self._values, return_counts=True)[1].max() > _ALWAYS * len(some):
            self._lend(np.array([-np.inf, np.inf]), np.array([scale.low, scale.high]))

    def _learn_from_pilot(self) -> None:
        field, earlier, measure = self._field, self._field.earlier, self._measure
        assert earlier is not None
        answered = ~np.isnan(measure.truths(earlier.values)) & all_predict(field.earlier_outputs)
        if not answered.any():
            return
        keys, outputs, values = (
            earlier.keys[answered],
            field.earlier_outputs[:, answered],
            earlier.values[answered],
        )
        if len(values) >= FEWEST_IN_PILOT and np.ptp(values):
            if not measure.scale.has_words:
                self._weights = np.linalg.lstsq(self._clues(keys, outputs), values)[0]
            self._lend(self._likely(keys, outputs), values)
        design = earlier.drawn.design(answered, np.full(len(answered), answered.mean()))[answered]
        noise = np.square(self._imagined(keys, outputs) - self._quantities(values, keys, outputs)) / 2
        pulls = np.square(design.weights - design.known) * (1 - design.chances * design.response)
        self._pilot_variances, self.pilot_answers = noise @ pulls / design.weights.sum() ** 2, len(values)

    def _lend(self, likely: Floats, values: Floats) -> None:
        order = np.argsort(likely, kind="stable")
        self._likelies, self._values = likely[order], values[order]

    def _clues(self, keys: Ints, outputs: Floats) -> Floats:
        told = outputs if self._measure.top else self._measure.scale.clipped(outputs)
        return np.column_stack([np.ones(len(keys)), self._guess.at(keys), *told[:MOST_PAIRED]])

    def _likely(self, keys: Ints, outputs: Floats) -> Floats:
        return self._guess.at(keys) if self._weights is None else self._clues(keys, outputs) @ self._weights

    def _imagined(self, keys: Ints, outputs: Floats) -> Floats:
        likely, known = self._likely(keys, outputs), len(self._values)
        first, last = (np.searchsorted(self._likelies, likely, side) for side in ("left", "right"))
        first, last = (first - _LIKE * known).clip(0), (last + _LIKE * known).clip(max=known)
        return self._quantities(
            self._values[self._random.uniform(first, last).astype(int).clip(max=known - 1)], keys, outputs
        )

    def _quantities(self, values: Floats, keys: Ints, outputs: Floats) -> Floats:
        """With no model, the plain guess stands in for one."""
        measure = self._measure
        if not len(outputs):
            usual = measure.scale.quantiles[len(measure.scale.quantiles) // 2]
            plain = (
                np.full(len(keys), usual)
                if measure.scale.has_words
                else measure.scale.clipped(self._guess.at(keys))
            )
            outputs = measure.outputs(plain[None])
        losses = measure.of(measure.truths(values), outputs)
        if len(losses) < 2 or measure.loss.judges == "answers":
            return losses[:1]
        return np.subtract(*losses[pairs_of(len(losses)).T])
