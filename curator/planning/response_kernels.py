"""The compiled loops that play a plan many times."""

from typing import NamedTuple

import numpy as np

from curator.compute.compiled import compiled
from curator.compute.graph.sample import Floats, Ints, Mask

OBSERVED = -1  # in place of a task's number


class Stakes(NamedTuple):
    """The nodes that enter the core if every task is answered, and what holds each one up.

    The last node stands for the whole present core, which never falls and so has no list of links.
    `link_tasks` is the task behind each entry of `neighbours`. `base` is a node's observations with the
    present core less its threshold, and `spare` how many links it can lose.
    """

    base: Ints
    spare: Ints
    starts: Ints
    neighbours: Ints
    link_tasks: Ints
    first: Ints
    second: Ints
    people: Ints
    worth: Floats


@compiled()
def list_links(
    observed: tuple[Ints, Ints], asked: tuple[Ints, Ints], counts: Ints
) -> tuple[Ints, Ints, Ints]:
    """`starts`, `neighbours` and `link_tasks`, given how many links each node has."""
    core, starts = len(counts), np.zeros(len(counts) + 1, np.int64)
    for node in range(core):  # Assigning to a slice takes Numba seconds to compile.
        starts[node + 1] = starts[node] + counts[node]
    neighbours, link_tasks = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.int32)
    free = starts.copy()
    for (first, second), are_tasks in ((observed, False), (asked, True)):
        for link in range(len(first)):
            for node, other in ((first[link], second[link]), (second[link], first[link])):
                if node != core:
                    neighbours[free[node]], link_tasks[free[node]] = other, link if are_tasks else OBSERVED
                    free[node] += 1
    return starts, neighbours, link_tasks


@compiled()
def play(
    stakes: Stakes, rates: Floats, dropout: float, draws: int, seed: int
) -> tuple[Floats, Floats, Floats]:
    """The nodes and the worth lost in each draw, and how often each node is lost."""
    np.random.seed(seed)
    count = len(stakes.base)
    lost, lost_worth, falls = np.zeros(draws), np.zeros(draws), np.zeros(count)
    answered, falling = np.ones(len(rates) + 1, np.bool_), np.zeros(count, np.int64)
    for draw in range(draws):
        spare, present = stakes.spare.copy(), True
        for task in range(len(rates)):
            if task == 0 or stakes.people[task] != stakes.people[task - 1]:
                present = np.random.random() >= dropout
            answered[task] = present and np.random.random() < rates[task]
            spare[stakes.first[task]] -= not answered[task]
            spare[stakes.second[task]] -= not answered[task]
        _cascade(stakes, answered, spare, falling)
        for node in range(count):
            if spare[node] < 0:
                lost[draw] += stakes.worth[node] >= 0
                lost_worth[draw] += max(0.0, stakes.worth[node])
                falls[node] += 1
    return lost, lost_worth, falls


@compiled()
def _cascade(stakes: Stakes, answered: Mask, spare: Ints, falling: Ints) -> None:
    """Take each fallen node's links from its neighbours, until `spare` is negative for all that fall."""
    gone, fallen = spare < 0, 0
    for is_gone in gone:  # Numba's own sum would load SciPy.
        fallen += is_gone
    recounts = 2 * fallen > len(gone)  # counting what the few still have is then quicker
    waiting = 0
    for node in range(len(stakes.base)):
        if recounts and not gone[node]:
            spare[node] = stakes.base[node]
            for link in range(stakes.starts[node], stakes.starts[node + 1]):
                if not gone[stakes.neighbours[link]]:
                    spare[node] += answered[stakes.link_tasks[link]]
        if spare[node] < 0 and not (recounts and gone[node]):
            falling[waiting], waiting = node, waiting + 1
    while waiting:
        waiting -= 1
        node = falling[waiting]
        for link in range(stakes.starts[node], stakes.starts[node + 1]):
            other = stakes.neighbours[link]
            if spare[other] >= 0 and answered[stakes.link_tasks[link]]:
                spare[other] -= 1
                if spare[other] < 0:
                    falling[waiting], waiting = other, waiting + 1
