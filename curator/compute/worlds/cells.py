"""The unobserved cells on which worlds are compared: all of them, or on a large domain a sample."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from curator.compute.graph.sample import Ints, Mask
from curator.compute.worlds.observations import ITEMS, USERS, ObservedCells
from curator.compute.worlds.settings import Settings
from curator.errors import InputError

PARTS = ("all", "inside", "outside")
# Running statistics, indices and the copies that a summary makes.
BYTES_PER_CELL = 96
SAMPLE = 200_000
MOST_PER_ENTITY = 32


@dataclass(frozen=True, eq=False)
class Panel:
    """`parts` holds places in the lists: a uniform sample, or the whole, of each of `PARTS`.

    `own[side]` are the places that give each entity of that side a uniform sample of its own cells.
    """

    users: Ints
    items: Ints
    parts: dict[str, Ints]
    own: tuple[Ints, Ints]
    complete: bool

    @classmethod
    def chosen(cls, data: ObservedCells, inside: tuple[Mask, Mask], settings: Settings) -> Self:
        room = settings.budget // BYTES_PER_CELL
        if settings.cells is not None and min(4 * settings.cells, data.num_cells) > room:
            raise InputError(
                f"{settings.cells:,} cells do not fit in {settings.memory:,} MB.",
                f"Give --cells {room // 4} or fewer, or raise --memory.",
            )
        if data.num_cells <= min(room, settings.cells or room):
            return cls._every(data, inside)
        return cls._sampled(data, inside, settings.cells or min(SAMPLE, room // 4), room, settings.seed)

    def rows(self, side: int) -> Ints:
        return self.items if side == ITEMS else self.users

    @classmethod
    def _every(cls, data: ObservedCells, inside: tuple[Mask, Mask]) -> Self:
        is_open = np.ones(data.shape, bool)
        is_open[data.users, data.items] = False
        if data.kind != "bipartite":
            np.fill_diagonal(is_open, False)
        users, items = (rows.astype(np.int32) for rows in np.nonzero(is_open))
        within, every = np.outer(*inside)[is_open], np.arange(len(users), dtype=np.int32)
        parts = dict(zip(PARTS, (every, every[within], every[~within]), strict=True))
        return cls(users, items, parts, (every, every), complete=True)

    @classmethod
    def _sampled(
        cls, data: ObservedCells, inside: tuple[Mask, Mask], size: int, room: int, seed: int
    ) -> Self:
        random = np.random.default_rng([seed, 1])
        users, items = (np.arange(count, dtype=np.int32) for count in data.shape)
        core_users, core_items = users[inside[USERS]], items[inside[ITEMS]]
        outside = [(users[~inside[USERS]], items), (core_users, items[~inside[ITEMS]])]
        each = min(max(room // 2 // sum(data.shape), 1), MOST_PER_ENTITY)
        strata = [
            _draw(data, [(users, items)], size, random),
            _draw(data, [(core_users, core_items)], size // 4, random),
            _draw(data, outside, size // 4, random),
            _open(data, users.repeat(each), random.choice(items, each * len(users))),
            _open(data, random.choice(users, each * len(items)), items.repeat(each)),
        ]
        listed = np.hstack(strata)
        places = np.split(np.arange(listed.shape[1], dtype=np.int32), np.cumsum([s.shape[1] for s in strata]))
        own = np.r_[places[0], places[3]], np.r_[places[0], places[4]]
        return cls(listed[USERS], listed[ITEMS], dict(zip(PARTS, places, strict=False)), own, complete=False)


def _draw(
    data: ObservedCells, blocks: list[tuple[Ints, Ints]], size: int, random: np.random.Generator
) -> Ints:
    """Up to `size` open cells, drawn uniformly and with replacement from the blocks of users and items."""
    areas = np.array([len(users) * len(items) for users, items in blocks], np.float64)
    drawn = np.empty((2, 0), np.int32)
    for _ in range(50 if areas.sum() else 0):
        counts = random.multinomial(size, areas / areas.sum())
        tried = np.hstack(
            [[random.choice(rows, n) for rows in block] for block, n in zip(blocks, counts, strict=True)]
        )
        drawn = np.hstack([drawn, _open(data, *random.permutation(tried, axis=1))])
        if drawn.shape[1] >= size:
            break
    return drawn[:, :size]


def _open(data: ObservedCells, users: Ints, items: Ints) -> Ints:
    return np.stack([users, items])[:, data.is_open(users, items)]
