"""A working guess at each loss, fitted to the answers, that narrows intervals without biasing them.

The guess treats a cell's answer as a mixture of *anchors*, such as each model's prediction. A model's loss is
then guessed by the same mixture of its losses against the anchors, which are known on every cell.
"""

from dataclasses import dataclass

import numpy as np

from curator.compute.graph.sample import Floats, Ints

FOLDS = 10
FEWEST_TO_CALIBRATE = 50


@dataclass(frozen=True, eq=False)
class Calibration:
    """Mixtures by (fold, anchor): one for what the models' losses share, and one for how they differ.

    A fold's mixtures are fitted without its own answers.
    """

    shared: Floats
    differing: Floats

    @classmethod
    def fit(cls, losses: Floats, anchored: Floats, weights: Floats, folds: Ints) -> "Calibration":
        """`losses` is by (answer, model), and `anchored` by (answer, model, anchor)."""
        level, levels = losses.mean(axis=1, keepdims=True), anchored.mean(axis=1, keepdims=True)
        return cls(
            _mixtures(level, levels, weights, folds),
            _mixtures(losses - level, anchored - levels, weights, folds),
        )

    def guess(self, anchored: Floats, folds: Ints) -> Floats:
        levels = anchored.mean(axis=1, keepdims=True)
        shared = np.einsum("nmk,nk->nm", levels, self.shared[folds])
        return shared + np.einsum("nmk,nk->nm", anchored - levels, self.differing[folds])


def _mixtures(targets: Floats, anchored: Floats, weights: Floats, folds: Ints) -> Floats:
    """Ridge regression towards equal parts. They sum to 1, so a wild prediction is guessed rightly."""
    anchors, shares = anchored.shape[2], weights / weights.sum()
    even = anchored.mean(axis=2)
    columns = np.concatenate([anchored - even[:, :, None], (targets - even)[:, :, None]], axis=2)
    columns = (columns - np.tensordot(shares, columns, 1)) * shares[:, None, None]
    rows = [columns[folds == fold].reshape(-1, anchors + 1) for fold in range(FOLDS)]
    moments = np.array([each.T @ each for each in rows])
    others = moments.sum(axis=0) - moments
    ridge = np.trace(others[:, :-1, :-1], axis1=1, axis2=2) / (anchors * len(weights))
    gram = others[:, :-1, :-1] + np.where(ridge > 0, ridge, 1)[:, None, None] * np.eye(anchors)
    parts = np.linalg.solve(gram, others[:, :-1, -1:])[:, :, 0]
    return parts - parts.mean(axis=1, keepdims=True) + 1 / anchors
