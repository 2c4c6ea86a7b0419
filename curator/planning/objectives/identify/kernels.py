"""Compiled loops that link nodes to partners, and give tasks better ones."""

import heapq
from typing import NamedTuple

import numpy as np
from numba import boolean, int64
from numba.typed import Dict

from curator.compute.compiled import compiled
from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.pairing.kernels import Openings, is_open, liking
from curator.compute.pairing.rules import NO_CAP

USER, ITEM = 0, 1
UNLIMITED = NO_CAP // 2
LOW_BITS = 0xFFFFFFFF
Queues = list[list[tuple[int, int]]]
# Keys of pairs. Numba's sets never reclaim a removed slot, and a look-up in a full one does not end.
Asked = dict[int, bool]


class Board(NamedTuple):
    """Arrays over nodes. `room`, `prices` and `burdens` are [role, node], with no room in an absent role."""

    rank: int
    room: Ints
    prices: Ints
    burdens: Ints  # the tasks that a node has, and those that it is likely to need for itself
    degrees: Ints  # among the nodes that are left
    alive: Mask
    fixed: Mask  # never peeled
    shuffled: Ints  # a permutation of the nodes, which breaks ties
    linked: Ints  # the node that each was last made a partner of


@compiled()
def _spare(openings: Openings, board: Board, role: int, node: int) -> int:
    """The room that a node can give others. In an undirected graph others can also do its own tasks."""
    own = 0 if board.fixed[node] or openings.item_offset == 0 else max(0, board.rank - board.degrees[node])
    return board.room[role, node] - own


@compiled()
def _class(openings: Openings, role: int, node: int) -> int:
    return openings.user_class[node] if role == USER else openings.item_class[node - openings.item_offset]


@compiled()
def _partner_queues(openings: Openings, board: Board) -> Queues:
    """A heap for each class of users and then each class of items: cheapest first, then least burdened."""
    user_classes, item_classes = openings.eligible.shape
    queues = [[(0, 0)][:0] for _ in range(user_classes + item_classes)]
    for place, node in enumerate(board.shuffled):
        for role in range(2):
            if board.alive[node] and board.room[role, node] > 0:
                entry = board.prices[role, node], board.burdens[role, node] << 32 | place
                heapq.heappush(queues[role * user_classes + _class(openings, role, node)], entry)
    return queues


@compiled()
def _best_queue(openings: Openings, board: Board, queues: Queues, node: int) -> int:
    """Where the node's next partner waits, or -1. At equal cost it does its own tasks, as it is leaving."""
    user_classes, best, best_key = len(openings.eligible), -1, (0, 0)
    for number, queue in enumerate(queues):
        role = ITEM if number < user_classes else USER
        if not queue or board.room[role, node] <= 0:
            continue
        own = _class(openings, role, node)
        if openings.eligible[number, own] if role == ITEM else openings.eligible[own, number - user_classes]:
            key = queue[0][0] + board.prices[role, node], queue[0][1] + (role << 62)
            if best < 0 or key < best_key:
                best, best_key = number, key
    return best


@compiled()
def _serve(
    openings: Openings, board: Board, queues: Queues, node: int, need: int, tasks: Ints, found: int
) -> int:
    """Append up to `need` tasks as (user node, item node), and return how many there now are."""
    enough, drawn = found + need, [(0, 0, 0)][:0]
    while found < enough:
        number = _best_queue(openings, board, queues, node)
        if number < 0:
            break
        price, key = heapq.heappop(queues[number])
        partner = board.shuffled[key & LOW_BITS]
        role = USER if number < len(openings.eligible) else ITEM
        if not board.alive[partner] or _spare(openings, board, role, partner) <= 0:
            continue
        user, item = (partner, node) if role == USER else (node, partner)
        if board.linked[partner] != node and is_open(openings, user, item - openings.item_offset):
            board.linked[partner], tasks[found, 0], tasks[found, 1] = node, user, item
            board.room[USER, user] -= 1
            board.room[ITEM, item] -= 1
            found += 1
            key += 1 << 32
        drawn.append((number, price, key))
    for number, price, key in drawn:
        heapq.heappush(queues[number], (price, key))
    return found


@compiled()
def top_up(openings: Openings, board: Board, needs: Ints) -> Ints:
    """Give each node its need of links to any that are alive. A pair may come twice."""
    queues, tasks, found = _partner_queues(openings, board), np.empty((needs.sum(), 2), np.int64), 0
    for node in np.flatnonzero(needs):
        found = _serve(openings, board, queues, int(node), needs[node], tasks, found)
    return tasks[:found]


@compiled()
def _offer(openings: Openings, board: Board, leaving: list[list[int]], node: int) -> None:
    """Queue a node that can be peeled. Those go first whose leaving wastes least room."""
    if board.alive[node] and not board.fixed[node] and board.degrees[node] <= board.rank:
        role = ITEM if 0 < openings.item_offset <= node else USER
        room, need = board.room[role, node], board.rank - board.degrees[node]
        waste = 1 if role == ITEM and room > UNLIMITED else 2 * min(max(0, room - need), 2**19 - 1)
        heapq.heappush(leaving[role], waste << 42 | min(board.degrees[node], 1023) << 32 | node)


@compiled()
def _next_side(board: Board, leaving: list[list[int]], left: Ints) -> int:
    """A side that is down to k nodes waits for the other, so that the last nodes can be k by k."""
    best = -1
    for side in range(2):
        queue = leaving[side]
        while queue and not board.alive[queue[0] & LOW_BITS]:
            heapq.heappop(queue)
        waits = left[side] <= board.rank < left[1 - side]
        if queue and not waits and (best < 0 or queue[0] < leaving[best][0]):
            best = side
    return best


@compiled()
def peel(openings: Openings, board: Board, starts: Ints, neighbours: Ints, most: int) -> tuple[Ints, Ints]:
    """Remove nodes of degree at most k, each topped up to k links to those left. Tasks, and the order."""
    queues, leaving = _partner_queues(openings, board), [[0][:0], [0][:0]]
    count, offset = len(board.alive), openings.item_offset
    left = np.array([offset, count - offset] if offset else [count, 0])
    tasks, found, order, gone = np.empty((most, 2), np.int64), 0, np.empty(count, np.int64), 0
    for node in range(count):
        _offer(openings, board, leaving, node)
    while True:
        side = _next_side(board, leaving, left)
        if side < 0:
            break
        node = heapq.heappop(leaving[side]) & LOW_BITS
        board.alive[node], order[gone] = False, node
        left[side] -= 1
        gone += 1
        before = found
        found = _serve(openings, board, queues, node, board.rank - board.degrees[node], tasks, found)
        for task in range(before, found):
            _offer(openings, board, leaving, tasks[task, 0] + tasks[task, 1] - node)
        for other in neighbours[starts[node] : starts[node + 1]]:
            board.degrees[other] -= 1
            _offer(openings, board, leaving, other)
    return tasks[:found], order[:gone]


@compiled()
def even_holds(later: Ints, earlier: Ints, size: int) -> Ints:
    """How many links each slot holds when every link goes to one moving end, about as evenly as can be."""
    holds, holders = np.zeros(size, np.int64), later.copy()
    for slot in later:
        holds[slot] += 1
    for _ in range(60):
        for link in range(len(later)):
            other = later[link] + earlier[link] - holders[link]
            # Passing a link on between near equals lets a surplus wander until it meets a lack.
            if earlier[link] >= 0 and holds[other] < holds[holders[link]]:
                holds[holders[link]] -= 1
                holds[other] += 1
                holders[link] = other
    return holds


class End(NamedTuple):
    """`rows` is over tasks, and the rest over the side's rows."""

    rows: Ints
    places: Ints  # 0 in the core, and rising for nodes that were peeled earlier
    room: Ints
    prices: Ints
    tastes: Floats


@compiled()
def _key(partner: int, owner: int, user_is_partner: bool) -> int:
    return partner << 32 | owner if user_is_partner else owner << 32 | partner


@compiled()
def _may_link(openings: Openings, asked: Asked, partner: int, owner: int, user_is_partner: bool) -> bool:
    key = _key(partner, owner, user_is_partner)
    if key in asked or (openings.item_offset == 0 and _key(partner, owner, not user_is_partner) in asked):
        return False
    return is_open(openings, key >> 32, key & 0xFFFFFFFF)


@compiled()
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


@compiled()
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
