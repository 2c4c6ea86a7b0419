"""Guesses at where a live campaign ends, each with the nodes that its answers would best bring in.

Must-haves and group floors count as bonuses, since a thin turnout may put any of them out of reach.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from curator.campaign.serving.dispatch import kernels
from curator.campaign.serving.dispatch.ledger import TaskLedger
from curator.campaign.serving.dispatch.turnout import USUAL_STAY, Attendance
from curator.compute.graph.kernels import peel_to_thresholds
from curator.compute.graph.sample import Floats, Ints, Mask, Side
from curator.planning.problem import Floor, Problem

# A group that is a tenth of its size short of its floor counts twice as much as one that is nearly there.
URGENCY = 10
# Only the nodes nearest to a set's edge are tried, so that a replanning takes about as long on any graph.
FEWEST_MOVABLE, MOST_MOVABLE = 500, 5_000
HEATS = 0.5, 1.6  # in units of what one task is worth
# The guesses end at fixed counts of tasks, each this many times the one before. So what is begun and
# unfinished stays a small share of what has been spent, and no end recedes as it is approached.
GUESSES, GROWTH = 6, 1.2
FURTHEST = 0.8  # The longest guess counts on no more than this share of what could still be asked.
# Rows of the arrays: the core as it is, the core after a full turnout, and the guesses.
CORE, FULL, FIRST_GUESS = 0, 1, 2


def horizons(spent: int) -> Floats:
    """How far each guess's end lies ahead, in multiples of the tasks so far. One that is passed goes last."""
    return GROWTH ** ((np.arange(GUESSES) - math.log(max(spent, 1), GROWTH)) % GUESSES) - 1


class GoalBonuses(NamedTuple):
    """The last fields of `Prospect`."""

    goal_starts: Ints
    goals: Ints
    bonus_starts: Ints
    bonuses: Floats


def live_floors(problem: Problem, planned: Mask) -> tuple[Floor, ...]:
    """`worst_first` aims at the lowest coverage among the groups that a full turnout would lift."""
    groups, gained = problem.worst_first, planned & ~problem.core
    level = min((planned[group.nodes].mean() for group in groups if gained[group.nodes].any()), default=0)
    lifted = (
        replace(group, least=min(int(planned[group.nodes].sum()), math.ceil(level * len(group.nodes) - 1e-9)))
        for group in groups
    )
    return (*problem.floors, *lifted)


def goal_bonuses(problem: Problem, floors: tuple[Floor, ...]) -> GoalBonuses:
    """A member of a group below its floor outweighs whatever else its tasks could have gained."""
    nodes = np.concatenate([np.zeros(0, np.int64), *(floor.nodes for floor in floors)])
    sizes = np.array([len(floor.nodes) for floor in floors], np.int64)
    shortfalls = [(floor.least - np.arange(len(floor.nodes))) / len(floor.nodes) for floor in floors]
    short = np.concatenate([np.zeros(0), *shortfalls])
    return GoalBonuses(
        np.r_[0, np.cumsum(np.bincount(nodes, minlength=problem.graph.num_nodes))],
        np.repeat(np.arange(len(floors)), sizes)[np.argsort(nodes, kind="stable")],
        np.cumsum(sizes) - sizes,
        (short > 0) * (1 + URGENCY * short) * problem.thresholds.max(),
    )


def unmet_goals(floors: tuple[Floor, ...], core: Mask, lacks: Ints) -> tuple[Mask, int]:
    """The nodes that would help a floor that is not met, and the answers that the nearest of them lack."""
    helpful, answers = np.zeros(len(core), bool), 0
    for floor in floors:
        outside = floor.nodes[~core[floor.nodes]]
        if (short := floor.least - len(floor.nodes) + len(outside)) > 0:
            helpful[outside] = True
            answers += int(np.sort(lacks[outside])[:short].sum())
    return helpful, answers


@dataclass(frozen=True, eq=False)
class Supply:
    """The `answers` to come from each person, and from `strangers` in the core who give `more` in all.

    The budget pays for `paid` of them.
    """

    answers: Ints
    paid: float
    strangers: float
    more: float

    @classmethod
    def guessed(
        cls, crowd: Attendance, unseen: Mask, room: Ints, core: Mask, tasks: float, spent: int, horizon: float
    ) -> "Supply":
        """If the campaign goes on for `horizon` times the tasks `spent`, with `tasks` left in the budget.

        No stranger outside the core is counted on: a plan that needs one to come mostly fails.
        """
        unseen, answers = unseen & (room > 0), np.zeros_like(room)
        stay = min(crowd.stay, float(room.max(initial=0)))
        strangers = int(np.count_nonzero(unseen)) * crowd.more_come
        possible = max(1.0, min(tasks, (strangers + len(crowd.present)) * crowd.stay))
        share = horizon * min(spent / possible, FURTHEST / (GROWTH**GUESSES - 1))
        paid = min(tasks, max(share * possible, min(stay, USUAL_STAY))) * crowd.rate
        # Those who are here give that quantile of a geometric stay, or their part if they share the tasks.
        further = min(-math.log1p(-share) * stay * crowd.rate, paid / max(1, len(crowd.present)))
        answers[crowd.present] = np.minimum(room[crowd.present], round(further))
        odd = int(core[crowd.present[1:]].sum()) * max(0.0, further - round(further))  # adds up in a crowd
        comers = share * max(0.0, possible / crowd.stay - len(crowd.present))
        useful = comers * int(np.count_nonzero(unseen & core)) / max(1, strangers)
        return cls(answers, paid, useful + odd, useful * stay * crowd.rate + odd)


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


class Futures:
    """`lacks[row, node]` is how many links the node lacks to the nodes that are `chosen` in that row."""

    def __init__(self, ledger: TaskLedger, floors: tuple[Floor, ...], chosen: Mask) -> None:
        problem, rules = ledger.problem, ledger.problem.rules
        self.ledger, self.floors, self.bonuses = ledger, floors, goal_bonuses(problem, floors)
        self.chosen = chosen | problem.core
        self.lacks = np.array([kernels.lacks_of(*ledger.links(), ledger.needs, row) for row in self.chosen])
        self.prices = np.full((len(chosen), 3), 0.05)
        wanted = problem.worth[~problem.core & (problem.worth > 0)]
        self.worth = problem.worth / (wanted.mean() if len(wanted) else 1)
        # Costs are in usual tasks. An undirected task can serve two nodes that lack, so each pays half.
        user_cost, item_cost = rules.user_costs.mean(), rules.item_costs.mean()
        self.task_cost = float(user_cost + item_cost) or 1.0
        self.own_costs = self._over_nodes("users", rules.user_costs + item_cost) / self.task_cost
        self.own_costs /= 1 + problem.graph.is_undirected
        self.taken_costs = self._over_nodes("items", rules.item_costs + user_cost) / self.task_cost
        self.adopt(FULL, self.chosen[FULL])

    def link(self, user: int, node: int, change: int) -> None:
        """Whoever then lacks nothing is chosen, which may complete others."""
        self.lacks[:, node] -= change * self.chosen[:, user]
        self.lacks[:, user] -= change * self.chosen[:, node]
        if change < 0 and (self.lacks[CORE, [user, node]] * self.chosen[CORE, [user, node]]).max() > 0:
            self._take_row(CORE, peel_to_thresholds(*self.ledger.links(), self.ledger.needs))
        waiting = [user, node]
        while waiting:
            node = waiting.pop()
            if len(rows := np.flatnonzero((self.lacks[:, node] <= 0) & ~self.chosen[:, node])):
                self.chosen[rows, node] = True
                others = self.ledger.neighbours(node)
                self.lacks[rows[:, None], others] -= 1
                waiting += others[((self.lacks[:, others] <= 0) & ~self.chosen[:, others]).any(0)].tolist()

    def view(self, supply: Supply) -> kernels.Prospect:
        givers = np.count_nonzero(supply.answers) + round(supply.strangers)
        starts, neighbours = self.ledger.links()
        return kernels.Prospect(
            starts,
            neighbours,
            self.ledger.needs.copy(),
            self._over_nodes("users", supply.answers),
            self._over_nodes("items", np.minimum(self.ledger.item_room, givers)),
            self.own_costs,
            self.taken_costs,
            np.array([supply.paid, supply.paid, supply.more], float),
            self.worth,
            **self.bonuses._asdict(),
        )

    def adopt(self, row: int, chosen: Mask) -> None:
        """Also bring up to date all that is read from the rows."""
        core = peel_to_thresholds(*self.ledger.links(), self.ledger.needs)
        self._take_row(row, chosen | core)
        self._take_row(CORE, core)
        self.for_goals, self.goals_lack = unmet_goals(self.floors, core, self.lacks[CORE])
        self.yields = kernels.yields(
            self.chosen, self.lacks, self.worth + self.for_goals * self.ledger.problem.thresholds
        )[FIRST_GUESS:]

    def _take_row(self, row: int, chosen: Mask) -> None:
        self.chosen[row] = chosen
        self.lacks[row] = kernels.lacks_of(*self.ledger.links(), self.ledger.needs, chosen)

    def _over_nodes(self, side: Side, values: np.ndarray) -> np.ndarray:
        spread = np.zeros(self.chosen.shape[1], values.dtype)
        spread[self.ledger.problem.graph.nodes(side)] = values
        return spread
