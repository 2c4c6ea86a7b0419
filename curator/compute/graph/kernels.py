"""Compiled loops over adjacency arrays."""

import numpy as np

from curator.compute.compiled import compiled


@compiled()
def adjacency(
    users: np.ndarray, items: np.ndarray, item_offset: int, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    starts = np.zeros(len(degrees) + 1, np.int64)
    for node in range(len(degrees)):
        starts[node + 1] = starts[node] + degrees[node]
    free = starts.copy()
    neighbours = np.empty(2 * len(users), np.int32)
    for edge in range(len(users)):
        user, item = users[edge], items[edge] + item_offset
        neighbours[free[user]] = item
        neighbours[free[item]] = user
        free[user] += 1
        free[item] += 1
    return starts, neighbours


@compiled()
def _starts(rows: np.ndarray, offset: int | np.int64, count: int) -> np.ndarray:
    """Give 0 as `np.int64(0)`, or Numba compiles a second copy for the literal."""
    starts = np.zeros(count + 1, np.uint32)
    for row in rows:
        starts[row + offset + 1] += 1
    for node in range(count):
        starts[node + 1] += starts[node]
    return starts


@compiled()
def items_by_user(
    users: np.ndarray, items: np.ndarray, num_users: int, num_items: int
) -> tuple[np.ndarray, np.ndarray]:
    """How many distinct items each user has, and those in order. Two counting sorts, by item and by user."""
    ends, sources = _starts(items, np.int64(0), num_items), np.empty(len(users), np.int32)
    for edge in range(len(users)):
        row = np.uint32(items[edge])
        sources[ends[row]] = users[edge]
        ends[row] += 1
    free, ordered = _starts(users, np.int64(0), num_users), np.empty(len(users), np.int32)
    for item in range(num_items):
        for edge in range(ends[item - 1] if item else np.uint32(0), ends[item]):
            row = np.uint32(sources[edge])
            ordered[free[row]] = item
            free[row] += 1
    counts, kept = np.empty(num_users, np.int64), 0
    for user in range(num_users):
        first, last = kept, -1
        for edge in range(free[user - 1] if user else np.uint32(0), free[user]):
            ordered[kept] = item = ordered[edge]
            kept, last = kept + (item != last), item
        counts[user] = kept - first
    return counts, ordered[:kept]


@compiled()
def peel_in_order(
    users: np.ndarray, items: np.ndarray, item_offset: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Core numbers and the order of removal, a level at a time.

    The pairs are sorted by user, so `items` already lists each user's neighbours, and only the way back has
    to be built. That is half the memory of a full adjacency.
    """
    out, back = _starts(users, np.int64(0), count), _starts(items, item_offset, count)
    sources, free = np.empty(len(users), np.int32), back.copy()
    for edge in range(len(users)):
        row = np.uint32(items[edge] + item_offset)
        sources[free[row]] = users[edge]
        free[row] += 1
    degree, order, left = np.empty(count, np.int32), np.empty(count + 1, np.int32), free[:count]
    for node in range(count):
        degree[node] = out[node + 1] - out[node] + back[node + 1] - back[node]
        left[node] = node
    level = queued = done = 0
    while done < count:
        staying = 0
        for node in left:
            if degree[node] == level:
                order[queued] = node
                queued += 1
            elif degree[node] > level:
                left[staying] = node
                staying += 1
        left = left[:staying]
        while done < queued:
            node = order[done]
            done += 1
            for edge in range(out[node], out[node + 1]):
                other = np.uint32(items[edge] + item_offset)
                order[queued] = other  # Written at once and kept only if it fell, to spare a branch.
                queued += degree[other] == level + 1
                degree[other] -= degree[other] > level
            for edge in range(back[node], back[node + 1]):
                other = np.uint32(sources[edge])
                order[queued] = other
                queued += degree[other] == level + 1
                degree[other] -= degree[other] > level
        level += 1
    return degree, order[:count]


@compiled()
def peel_to_thresholds(starts: np.ndarray, neighbours: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    count = len(thresholds)
    spare = np.empty(count, np.int64)
    inside = np.empty(count, np.bool_)
    leaving = np.empty(count, np.int32)
    waiting = 0
    for node in range(count):
        spare[node] = starts[node + 1] - starts[node] - thresholds[node]
        inside[node] = spare[node] >= 0
        if not inside[node]:
            leaving[waiting] = node
            waiting += 1
    while waiting:
        waiting -= 1
        node = leaving[waiting]
        for other in neighbours[starts[node] : starts[node + 1]]:
            spare[other] -= 1
            if spare[other] < 0 and inside[other]:
                inside[other] = False
                leaving[waiting] = other
                waiting += 1
    return inside
