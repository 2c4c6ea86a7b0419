"""The cells on which `evaluate` compares models."""

from collections.abc import Collection

import numpy as np

from curator.compute.graph.sample import Floats, Ints, distinct
from curator.data.predictions.frames import CellFrame
from curator.data.predictions.models import Predictor, all_predict, listed_keys, predicted
from curator.errors import InputError
from curator.findings.risk.domain import Domain
from curator.text import count


def check_covers(model: Predictor, domain: Domain) -> None:
    if len(missing := domain.keys[np.isnan(model.at(domain.keys))]):
        raise InputError(
            f"{model.name} has no prediction for {count(len(missing), 'test rows')}, "
            f"such as {domain.cells.named(missing[0])}.",
            "Predict every test row, with ids spelled as in the test set.",
        )


def common_cells(models: Collection[Predictor], domain: Domain, seed: int) -> tuple[Ints, Floats]:
    """The keys that every model predicts, and the predictions.

    Models that are no tables are asked for the observed cells and for all the others, or a sample of them.
    """
    if (keys := listed_keys(models)) is None:
        observed = domain.train.with_pairs(*domain.test_cells)
        others = CellFrame.unobserved(domain.cells, observed).candidates(np.random.default_rng([seed, 4]))
        keys = distinct(np.r_[observed.keys(), domain.cells.as_stored(others.keys)])
    predictions = predicted(models, keys)
    kept = all_predict(predictions)
    return keys[kept], predictions[:, kept]
