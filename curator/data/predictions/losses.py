"""Everything that a model can be judged by. A new loss is one more row of `LOSSES`.

Commands read their help from here, so NumPy and SciPy load only when a formula runs.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from curator.errors import InputError
from curator.text import quoted

if TYPE_CHECKING:
    from curator.compute.graph.sample import Floats, Ints

MOST_RANKED = 1000
# A prediction of certainty would make one wrong cell's loss infinite.
NEAREST_TO_CERTAIN = 1e-7

Judged = Literal["numbers", "classes", "lists", "answers"]


@dataclass(frozen=True)
class Loss:
    """`of(truths, outputs)` scores cells. A test is aimed at the cells where it parts the models most.

    What a model's output is depends on what the loss `judges`: a number from `least` to `most`, a class, or
    the `weight(place, K)` of the cell's place in its person's list, counted from 0. A list's sum is divided
    by `divisor(relevant cells, K)`, if there is one.
    """

    name: str
    title: str
    of: Callable[[Floats, Floats], Floats]
    judges: Judged = "numbers"
    higher_is_better: bool = False
    least: float = -math.inf
    most: float = math.inf
    weight: Callable[[Ints, int], Floats | float] | None = None
    divisor: Callable[[Ints, int], Floats] | None = None

    @property
    def needs(self) -> str:
        if self.least == -math.inf:
            return f"{self.title} needs finite numbers"
        if self.most == math.inf:
            return f"{self.title} needs numbers of {self.least:g} or more"
        return f"{self.title} needs numbers from {self.least:g} to {self.most:g}"

    def check_range(self, low: float, high: float) -> None:
        if low < self.least or high > self.most:
            raise InputError(
                f"The values run from {low:g} to {high:g}, and {self.needs}.", "Choose another --loss."
            )


def _log(true: Floats, predicted: Floats) -> Floats:
    from scipy.special import rel_entr

    predicted = predicted.clip(NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN)
    return rel_entr(true, predicted) + rel_entr(1 - true, 1 - predicted)


def _kl(true: Floats, predicted: Floats) -> Floats:
    from scipy.special import kl_div

    return kl_div(true, predicted.clip(NEAREST_TO_CERTAIN))


def _discount(places: Ints, top: int) -> Floats:
    import numpy as np

    return 1 / np.log2(places + 2)


def _ideal_dcg(relevant: Ints, top: int) -> Floats:
    import numpy as np

    return np.r_[0, _discount(np.arange(top), top).cumsum()][relevant.clip(max=top)]


def _of_lists(
    name: str,
    title: str,
    weight: Callable[[Ints, int], Floats | float],
    divisor: Callable[[Ints, int], Floats] | None = None,
) -> Loss:
    return Loss(
        name,
        title,
        lambda relevant, weights: relevant * weights,
        "lists",
        True,
        weight=weight,
        divisor=divisor,
    )


LOSSES = (
    Loss("squared", "squared error", lambda true, predicted: (true - predicted) ** 2),
    Loss("absolute", "absolute error", lambda true, predicted: abs(true - predicted)),
    Loss("log", "log loss", _log, least=0, most=1),
    Loss("kl", "KL loss", _kl, least=0),
    Loss("accuracy", "accuracy", lambda true, predicted: 1.0 * (true == predicted), "classes", True),
    _of_lists("precision@K", "precision@K", lambda places, top: 1 / top),
    _of_lists("dcg@K", "DCG@K", _discount),
    _of_lists("ndcg@K", "NDCG@K", _discount, _ideal_dcg),
    _of_lists("recall@K", "recall@K", lambda places, top: 1, lambda relevant, top: 1.0 * relevant),
    # What people say on average. The predictions only narrow its interval.
    Loss("mean", "mean", lambda true, predicted: true + 0 * predicted, "answers", True),
)


def loss_names(judges: Judged | None = None, planned: bool = False) -> list[str]:
    """Of those that judge such a thing, and that a `planned` test can estimate."""
    return [loss.name for loss in LOSSES if judges in (None, loss.judges) and not (planned and loss.divisor)]


def loss_help(judges: Judged | None = None, planned: bool = False) -> str:
    """Their names in a sentence."""
    *others, last = loss_names(judges, planned)
    return f"{', '.join(others)} or {last}" if others else last


def loss_named(name: str, judges: Judged | None = None) -> tuple[Loss, int | None]:
    """With the K of a name such as `dcg@10`."""
    given = str(name).strip().lower()
    ranked = re.fullmatch(r"(.+)@([0-9]{1,4})", given)
    wanted, top = (f"{ranked[1]}@K", int(ranked[2])) if ranked else (given, None)
    if wanted not in loss_names(judges) or (top is not None and not 1 <= top <= MOST_RANKED):
        limit = f", with K from 1 to {MOST_RANKED:,}" if judges in (None, "lists") else ""
        raise InputError(
            f"--loss is {quoted(name)}.", f"Give one of: {', '.join(loss_names(judges))}{limit}."
        )
    return next(loss for loss in LOSSES if loss.name == wanted), top
