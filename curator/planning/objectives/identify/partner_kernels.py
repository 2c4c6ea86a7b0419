"""Compiled loops that give tasks better partners."""

from typing import NamedTuple

import numpy as np
from numba import boolean, int64, njit
from numba.typed import Dict

from curator.compute.graph.sample import Floats, Ints
from curator.compute.pairing.kernels import Openings, is_open, liking

# Keys of pairs. Numba's sets never reclaim a removed slot, and a look-up in a full one does not end.
Asked = dict[int, bool]


class End(NamedTuple):
    """`rows` is over tasks, and the rest over the side's rows."""

    rows: Ints
    places: Ints  # 0 in the core, and rising for nodes that were peeled earlier
    room: Ints
    prices: Ints
    tastes: Floats


@njit(cache=True)
def _key(partner: int, owner: int, user_is_partner: bool) -> int:
    return partner << 32 | owner if user_is_partner else owner << 32 | partner


@njit(cache=True)
def _may_link(openings: Openings, asked: Asked, partner: int, owner: int, user_is_partner: bool) -> bool:
    key = _key(partner, owner, user_is_partner)
    if key in asked or (openings.item_offset == 0 and _key(partner, owner, not user_is_partner) in asked):
        return False
    return is_open(openings, key >> 32, key & 0xFFFFFFFF)


@njit(cache=True)
def _hand_over(openings: Openings, users: End, items: End, loads: Ints, asked: Asked, task: int) -> None:
    """In an undirected graph either end can do a task. Give it to the other if that one has less to do."""
    user, item = users.rows[task], items.rows[task]
    same_price = users.prices[user] + items.prices[item] == users.prices[item] + items.prices[user]
    has_room = users.room[item] > 0 and items.room[user] > 0
    if loads[item] < loads[user] and same_price and has_room and is_open(openings, item, user):
        del asked[user << 32 | item]
        asked[item << 32 | user] = True
        users.rows[task], items.rows[task] = item, user
        for node, change in ((user, -1), (item, 1)):
            loads[node] += change
            users.room[node] -= change
            items.room[node] += change


@njit(cache=True, nogil=True)
def improve(
    openings: Openings, users: End, items: End, loads: Ints, steps: int, rng: np.random.Generator
) -> None:
    """In turn, try to give a task another partner, and to swap partners with another task."""
    count, asked = len(users.rows), Dict.empty(int64, boolean)
    for task in range(count):
        asked[users.rows[task] << 32 | items.rows[task]] = True
    for step in range(steps):
        task, other = (step // 2) % count, int(rng.random() * count) if step % 2 else -1
        if openings.item_offset == 0 and other < 0:
            _hand_over(openings, users, items, loads, asked, task)
        by_user = users.places[users.rows[task]] < items.places[items.rows[task]]
        partners, owners = (users, items) if by_user else (items, users)
        old, owner = partners.rows[task], owners.rows[task]
        new = partners.rows[other] if other >= 0 else int(rng.random() * len(partners.room))
        if partners.places[new] >= owners.places[owner]:
            continue
        tastes, wants = partners.tastes, owners.tastes
        gain = liking(tastes, wants, new, owner) - liking(tastes, wants, old, owner)
        second = owners.rows[other]
        if other >= 0:
            if max(partners.places[old], partners.places[new]) >= owners.places[second]:
                continue
            gain += liking(tastes, wants, old, second) - liking(tastes, wants, new, second)
        elif partners.room[new] <= 0 or partners.prices[new] != partners.prices[old]:
            continue
        elif by_user and loads[old] != loads[new] + 1:
            gain = loads[old] - loads[new] - 1.0
        if gain <= 1e-9 or not _may_link(openings, asked, new, owner, by_user):
            continue
        if other >= 0:
            if not _may_link(openings, asked, old, second, by_user):
                continue
            del asked[_key(new, second, by_user)]
            asked[_key(old, second, by_user)] = True
            partners.rows[other] = old
        else:
            partners.room[old] += 1
            partners.room[new] -= 1
            if by_user:
                loads[old] -= 1
                loads[new] += 1
        del asked[_key(old, owner, by_user)]
        asked[_key(new, owner, by_user)] = True
        partners.rows[task] = new
