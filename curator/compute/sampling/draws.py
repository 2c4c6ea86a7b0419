"""Drawing cells with known probabilities: what a draw must respect, each cell's chance, and the draw."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from curator.compute.graph.sample import Floats, Ints

UNLIMITED = 2**31 - 1
# The share of the budget that is spread evenly. It bounds the weights, and serves models not yet built.
EVEN_SHARE = 0.25
_CLOSE = 1e-10
_MOST_POURS = 60


@dataclass(frozen=True, eq=False)
class DrawSide:
    """`rows` is each cell's user, or each cell's item. The other arrays and the groups are by row."""

    rows: Ints
    caps: Ints | Floats
    prices: Ints
    groups: tuple[Ints, ...] = ()

    @cached_property
    def cells(self) -> Ints:
        return np.bincount(self.rows, minlength=len(self.caps))

    @cached_property
    def is_capped(self) -> bool:
        return bool((self.caps < self.cells).any())

    @cached_property
    def has_one_price(self) -> bool:
        return not np.ptp(self.prices[self.cells > 0])

    @cached_property
    def first_groups(self) -> Ints:
        """Of a row in several groups, the smallest."""
        first = np.zeros(len(self.caps), np.int64)
        for number, members in enumerate(sorted(self.groups, key=len, reverse=True)):
            first[members] = number
        return first

    def loads(self, chances: Floats) -> Floats:
        return np.bincount(self.rows, chances, len(self.caps)).astype(float)

    def order(self, random: np.random.Generator) -> Ints:
        """The rows with like ones side by side, so that the draw gives each run of them its due."""
        return np.lexsort((random.random(len(self.caps)), self.prices, self.first_groups))

    @property
    def price_steps(self) -> int:
        """The sum of the changes in price along `order`."""
        order = np.lexsort((self.prices, self.first_groups))
        return int(abs(np.diff(self.prices[order[self.cells[order] > 0]], prepend=0)).sum())


@dataclass(frozen=True, eq=False)
class DrawLimits:
    """The cells are sorted by user. Each group of either side is to have `least` tasks."""

    users: DrawSide
    items: DrawSide
    least: int = 0

    @property
    def sides(self) -> tuple[DrawSide, DrawSide]:
        return self.users, self.items

    @cached_property
    def costs(self) -> Floats:
        return (self.users.prices[self.users.rows] + self.items.prices[self.items.rows]).astype(float)

    @property
    def has_one_price(self) -> bool:
        return self.users.has_one_price and self.items.has_one_price

    @property
    def binds_items(self) -> bool:
        return self.items.is_capped or not self.items.has_one_price or bool(self.items.groups)

    @property
    def slack(self) -> int:
        """A draw's cost strays from its mean by less than this.

        Any run of rows in their order gets its expected number of tasks to within one, or within two when
        both sides are balanced.
        """
        return (
            0 if self.has_one_price else (1 + self.binds_items) * sum(side.price_steps for side in self.sides)
        )

    def spendable(self, budget: float) -> float:
        """The most that a draw may cost on average, if it must never cost more than the budget."""
        if self.costs.sum() <= budget:
            return budget
        return budget - (budget % self.costs[0] if self.has_one_price else self.slack)


class TooLittle(Exception):
    """The budget cannot give every cell a chance once the groups have their tasks, which cost `needed`."""

    def __init__(self, needed: float) -> None:
        self.needed = needed


def wanted_shape(aim: Floats, stands_for: Floats, costs: Floats) -> Floats:
    """What the probabilities would be proportional to with no limits.

    A candidate `stands_for` so many cells of the frame. For a given cost, variance is least when a cell's
    probability goes by its spread over the root of its price.
    """
    mean_aim = np.average(aim, weights=stands_for)
    shares = EVEN_SHARE + (1 - EVEN_SHARE) * aim / mean_aim if mean_aim > 0 else 1.0
    return stands_for * shares / np.sqrt(costs.clip(costs.min(where=costs > 0, initial=max(costs.max(), 1))))


def draw_chances(shape: Floats, limits: DrawLimits, spend: float) -> Floats:
    """Their expected cost is `spend`, unless the caps or the cells run out first."""
    held = _for_groups(shape, limits)
    reserved, costs = float(held @ limits.costs), limits.costs
    if reserved > spend + 1e-6:
        raise TooLittle(reserved)
    if held.any():
        # A group that its minimum has already served well waits until the others have caught up.
        level = spend / max(float(shape @ costs), _CLOSE)
        for _ in range(20):
            rising = level * shape >= held
            level = float(spend - held @ (costs * ~rising)) / max(float(shape @ (costs * rising)), _CLOSE)
        shape = np.maximum(level * shape - held, 1e-6 * shape * (level or 1))
    chances = held + _poured(shape, held, limits, costs, spend - reserved)
    if not (chances > 0).all():
        raise TooLittle(reserved + costs.max())
    return chances.clip(max=1)


def _for_groups(shape: Floats, limits: DrawLimits) -> Floats:
    held = np.zeros(len(shape))
    for side in limits.sides:
        for members in sorted(side.groups, key=len):
            cells = np.flatnonzero(np.isin(side.rows, members, kind="table"))
            if (lacking := limits.least - held[cells].sum()) > 0 and len(cells):
                own = _within(limits, cells, held)
                held[cells] += _poured(shape[cells], held[cells], own, np.ones(len(cells)), lacking)
    return held


def _within(limits: DrawLimits, cells: Ints, held: Floats) -> DrawLimits:
    """The limits on these cells, given what the others hold."""
    elsewhere = held.copy()
    elsewhere[cells] = 0
    users, items = (
        replace(side, rows=side.rows[cells], caps=side.caps - side.loads(elsewhere)) for side in limits.sides
    )
    return DrawLimits(users, items)


def _poured(shape: Floats, held: Floats, limits: DrawLimits, costs: Floats, amount: float) -> Floats:
    """Probability added to `held` in proportion to `shape`. What would pass a cap flows elsewhere."""
    rooms = [(side, (side.caps - side.loads(held)).clip(0)) for side in limits.sides if side.is_capped]
    added, free, headroom = shape.copy(), np.ones(len(shape), bool), 1 - held
    for _ in range(_MOST_POURS):
        left, flowing = max(amount - float(added @ (costs * ~free)), 0), float(added @ (costs * free))
        added[free] = added[free] * (left / flowing) if flowing > 0 else (costs[free] == 0)
        np.minimum(added, headroom, out=added)
        for side, room in rooms:
            added *= np.minimum(1, room / side.loads(added).clip(1e-300))[side.rows]
        free = added < headroom
        for side, room in rooms:
            free &= (side.loads(added) < room * (1 - _CLOSE))[side.rows]
        if added @ costs >= amount * (1 - _CLOSE) or not free.any():
            break
    return added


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
