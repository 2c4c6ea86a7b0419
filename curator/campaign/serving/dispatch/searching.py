"""One future's replanning: the answers that it expects, and the best nodes to spend them on."""

import math
from dataclasses import dataclass

import numpy as np

from curator.campaign.serving.dispatch import kernels
from curator.campaign.serving.dispatch.turnout import Attendance
from curator.compute.graph.kernels import peel_to_thresholds
from curator.compute.graph.sample import Floats, Ints, Mask

# Only the nodes nearest to a set's edge are tried, so that a replanning takes about as long on any graph.
FEWEST_MOVABLE, MOST_MOVABLE = 500, 5_000
HEATS = 0.3, 1.2  # in units of what one task is worth


@dataclass(frozen=True, eq=False)
class Supply:
    """The `answers` to come from each person, and from `strangers` in the core who give `more` in all.

    The budget pays for `paid` of them.
    """

    answers: Ints
    paid: float
    strangers: float = 0
    more: float = 0

    @classmethod
    def steady(cls, crowd: Attendance, unseen: Mask, room: Ints, paid: float) -> "Supply":
        here = unseen & crowd.more_come
        here[crowd.present] = True
        return cls(room * here, paid)

    @classmethod
    def guessed(
        cls, crowd: Attendance, unseen: Mask, room: Ints, core: Mask, tasks: float, share: float
    ) -> "Supply":
        """If the campaign ends after this share of what could still be asked.

        No stranger outside the core is counted on: a plan that needs one to come mostly fails.
        """
        unseen, answers = unseen & (room > 0), np.zeros_like(room)
        stay = min(crowd.stay, float(room.max(initial=0)))
        further = round(-math.log1p(-share) * stay * crowd.rate)  # that quantile of a geometric stay
        answers[crowd.present] = np.minimum(room[crowd.present], further)
        strangers = int(np.count_nonzero(unseen)) * crowd.more_come
        comers = share * min(strangers, max(0.0, tasks / crowd.stay - len(crowd.present)))
        useful = comers * int(np.count_nonzero(unseen & core)) / max(1, strangers)
        paid = min(tasks, max(share * tasks, stay))
        return cls(answers, paid * crowd.rate, useful, useful * stay * crowd.rate)


@dataclass(frozen=True, eq=False)
class Replanning:
    """It shares nothing that changes, so it can run beside the requests."""

    view: kernels.Prospect
    start: Mask
    prices: Floats
    sweeps: int
    seed: int

    def run(self) -> Mask:
        view, rng = self.view, np.random.default_rng(self.seed)
        beyond_help = view.needs - view.gives - view.takes
        settled, possible, chosen = (
            peel_to_thresholds(view.starts, view.neighbours, needs)
            for needs in (view.needs, beyond_help, np.where(self.start, beyond_help, len(self.start)))
        )
        chosen |= settled
        movable = np.flatnonzero(possible & ~settled)
        distance = kernels.lacks_of(view.starts, view.neighbours, view.needs, chosen) * ~chosen
        # Those whom a goal wants are always near.
        distance = distance / np.maximum(view.worth, 1e-3) * (np.diff(view.goal_starts) == 0)
        count = np.clip(3 * np.count_nonzero(chosen & ~settled), FEWEST_MOVABLE, MOST_MOVABLE)
        nearest = movable[np.argsort(distance[movable] + 3 * rng.random(len(movable)))[:count]]
        kernels.settle(
            view, chosen, rng.permutation(nearest), self.prices, rng.uniform(*HEATS), self.sweeps, self.seed
        )
        return chosen


def merit(view: kernels.Prospect, chosen: Mask) -> tuple[float, float]:
    """Of two sets, the one that fits its limits more nearly is better, and then the one of more worth."""
    _, over, _, worth, unmet = kernels.survey(view, chosen)
    return -round(unmet + max(0.0, over.max()), 6), worth
