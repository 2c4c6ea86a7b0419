"""Must-haves and group floors as bonuses, since a thin turnout may put any of them out of reach."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.planning.problem import Floor, Problem

# A group that is a tenth of its size short of its floor counts twice as much as one that is nearly there.
URGENCY = 10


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
