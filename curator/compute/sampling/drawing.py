"""Drawing cells with given probabilities, so that each person and group gets its mean, rounded."""

import numpy as np

from curator.compute.graph.sample import Floats, Ints
from curator.compute.sampling.limits import DrawLimits, DrawSide


def draw(chances: Floats, limits: DrawLimits, random: np.random.Generator) -> Ints:
    """The places of the drawn cells: people in random order, each with their own cells in random order."""
    drawn = (_on_both_sides if limits.binds_items else _by_person)(chances, limits, random)
    turns = random.permutation(len(limits.users.caps))[limits.users.rows[drawn]]
    return drawn[np.lexsort((random.random(len(drawn)), turns))]


def _by_person(chances: Floats, limits: DrawLimits, random: np.random.Generator) -> Ints:
    """Systematic sampling: lay the probabilities end to end, person by person, and take a point in each unit.

    Lengths are whole numbers, so that no rounding error can pass a cap.
    """
    unit, users = 1 << 40, limits.users
    lengths = (chances * unit).astype(np.int64)
    people = users.order(random)
    people = people[users.cells[people] > 0]
    firsts = np.cumsum(users.cells) - users.cells
    loads = np.zeros(len(firsts), np.int64)
    loads[users.cells > 0] = np.add.reduceat(lengths, firsts[users.cells > 0])
    ends = np.cumsum(loads[people])
    points = np.arange(random.integers(unit), ends[-1], unit)
    hit = np.searchsorted(ends, points, "right")
    # Only the cells of those who were hit need shuffling.
    places, owner = np.unique(hit, return_inverse=True)
    asked = people[places]
    sizes = users.cells[asked]
    cells = np.arange(sizes.sum()) + np.repeat(firsts[asked] - (np.cumsum(sizes) - sizes), sizes)
    cells = cells[np.argsort(np.repeat(np.arange(len(asked)), sizes) + 0.5 * random.random(len(cells)))]
    points += (np.cumsum(loads[asked]) - ends[places])[owner]
    return cells[np.searchsorted(np.cumsum(lengths[cells]), points, "right")]


def _on_both_sides(chances: Floats, limits: DrawLimits, random: np.random.Generator) -> Ints:
    """Round the probabilities one binary digit at a time, from the last.

    The cells that have the digit are paired off within each user, and again within each item. The pairs form
    rings, and a coin for each ring says which of its alternate cells go up and which go down.
    """
    digits = 30
    units = (chances * (1 << digits)).astype(np.int64)
    orders = [_cell_order(side, random) for side in limits.sides]
    for _ in range(digits):
        is_odd = (units & 1).astype(bool)
        odd, places = np.flatnonzero(is_odd), np.cumsum(is_odd) - 1
        by_user, by_item = (
            _partners(places[cells], side.rows[cells], side)
            for side, cells in zip(limits.sides, (order[is_odd[order]] for order in orders), strict=True)
        )
        rings = _orbits(by_user[by_item])
        coins = random.random(len(rings))[rings]
        units >>= 1
        units[odd] += (coins > coins[by_user])[: len(odd)]
    return np.flatnonzero(units)


def _cell_order(side: DrawSide, random: np.random.Generator) -> Ints:
    return np.argsort(np.argsort(side.order(random))[side.rows] + 0.5 * random.random(len(side.rows)))


def _partners(places: Ints, rows: Ints, side: DrawSide) -> Ints:
    """Neighbours pair off within a row, the odd ones out within a group, and then anyhow.

    A last one left over is paired with a spare place at the end.
    """
    partners, waiting = np.arange(len(places) + len(places) % 2), np.arange(len(places))
    for labels in (rows, side.first_groups[rows], np.zeros(len(rows), np.int64)):
        lasts = np.flatnonzero(np.diff(labels[waiting], append=-1))
        lasts = lasts[np.diff(lasts, prepend=-1) % 2 == 1]
        paired, waiting = places[np.delete(waiting, lasts)], waiting[lasts]
        partners[paired[::2]], partners[paired[1::2]] = paired[1::2], paired[::2]
    if len(waiting):
        partners[-1], partners[places[waiting[0]]] = places[waiting[0]], len(places)
    return partners


def _orbits(following: Ints) -> Ints:
    """A label for each cycle of a permutation."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    size = len(following)
    links = csr_array((np.ones(size), following, np.arange(size + 1)), (size, size))
    return connected_components(links, connection="strong")[1] if size else following
