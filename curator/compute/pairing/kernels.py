"""Compiled loops that pick pairs without ever listing all that are unobserved."""

from typing import Any, NamedTuple

import numpy as np

from curator.compute.compiled import compiled
from curator.compute.graph.sample import Floats, Ints, Mask

SWAP_TRIES = 300
PATIENCE = 2_000_000  # failed swaps, after which the rest is left to the flow


class Openings(NamedTuple):
    """What a loop needs to tell whether a pair may be asked. `starts` and `taken` list the closed pairs."""

    starts: Ints
    taken: Ints
    item_offset: int
    user_class: Ints
    item_class: Ints
    eligible: Mask
    one_mode: bool


@compiled()
def _holds(ascending: Ints, low: int, high: int, wanted: int) -> bool:
    while low < high:
        middle = (low + high) // 2
        if ascending[middle] == wanted:
            return True
        if ascending[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return False


@compiled()
def is_open(openings: Openings, user: int, item: int) -> bool:
    if openings.one_mode and user == item:
        return False
    if not openings.eligible[openings.user_class[user], openings.item_class[item]]:
        return False
    return not _holds(
        openings.taken, openings.starts[user], openings.starts[user + 1], item + openings.item_offset
    )


@compiled()
def are_open(openings: Openings, users: Ints, items: Ints) -> Mask:
    verdicts = np.empty(len(users), np.bool_)
    for place in range(len(users)):
        verdicts[place] = is_open(openings, users[place], items[place])
    return verdicts


@compiled()
def _key(openings: Openings, user: int, item: int) -> int:
    return item << 32 | user if openings.item_offset == 0 and item < user else user << 32 | item


@compiled()
def _is_free(openings: Openings, asked: Ints, changed: dict[Any, bool], user: int, item: int) -> bool:
    """`asked` holds the plan's first keys, ascending, and `changed` those that have come or gone since."""
    key = _key(openings, user, item)
    return is_open(openings, user, item) and _holds(asked, 0, len(asked), key) == (
        key in changed and changed[key]
    )


@compiled()
def _toggle(openings: Openings, changed: dict[Any, bool], user: int, item: int) -> None:
    key = _key(openings, user, item)
    changed[key] = key not in changed or not changed[key]


@compiled()
def untangle(openings: Openings, users: Ints, items: Ints, sound: Mask, asked: Ints, seed: int) -> None:
    """Swap items between tasks to make the unsound ones open and distinct. Every degree stays."""
    np.random.seed(seed)
    changed, patience = {np.int64(-1): False}, PATIENCE
    for task in range(len(users)):
        for _ in range(0 if sound[task] else min(SWAP_TRIES, max(3, patience))):
            patience -= 1
            other = int(np.random.random() * len(users))
            if not _is_free(openings, asked, changed, users[task], items[other]):
                continue
            distinct = _key(openings, users[task], items[other]) != _key(openings, users[other], items[task])
            both = distinct and _is_free(openings, asked, changed, users[other], items[task])
            if sound[other] and not both:
                continue
            if sound[other]:
                _toggle(openings, changed, users[other], items[other])
            if both:
                _toggle(openings, changed, users[other], items[task])
            _toggle(openings, changed, users[task], items[other])
            items[task], items[other] = items[other], items[task]
            sound[other] = both
            sound[task] = True
            patience += 20
            break


@compiled()
def sample_open(
    openings: Openings, users: Ints, ranked_items: Ints, reach: Ints, wanted: Ints, offsets: Floats
) -> tuple[Ints, Ints]:
    """For each user, `wanted` open pairs among the first `reach` ranked items, or all that there are."""
    total = 0
    for place in range(len(users)):
        total += min(wanted[place], reach[place])
    found_users, found_items = np.empty(total, np.int64), np.empty(total, np.int64)
    found = 0
    for place in range(len(users)):
        first, enough = int(offsets[place] * reach[place]), found + wanted[place]
        for step in range(reach[place]):
            if found == enough:
                break
            item = ranked_items[(first + step) % reach[place]]
            if is_open(openings, users[place], item):
                found_users[found], found_items[found] = users[place], item
                found += 1
    return found_users[:found], found_items[:found]


class Ends(NamedTuple):
    """One side of a plan, for `improve_pairs`. `spare` is over nodes and shared by both sides."""

    rows: Ints  # of each task
    choices: Ints
    loads: Ints
    caps: Ints
    classes: Ints  # a task may move only between rows of one class, which fixes price and response
    tastes: Floats


@compiled()
def liking(tastes: Floats, others: Floats, row: int, other: int) -> float:
    total = 0.0
    for factor in range(tastes.shape[1]):
        total += tastes[row, factor] * others[other, factor]
    return total


@compiled()
def _may_move(ends: Ends, spare: Ints, offset: int, old: int, new: int) -> bool:
    return (
        spare[old + offset] > 0
        and ends.loads[new] < ends.caps[new]
        and ends.classes[old] == ends.classes[new]
    )


@compiled()
def _move(ends: Ends, spare: Ints, offset: int, task: int, new: int) -> None:
    spare[ends.rows[task] + offset] -= 1
    spare[new + offset] += 1
    ends.loads[ends.rows[task]] -= 1
    ends.loads[new] += 1
    ends.rows[task] = new


@compiled()
def improve_pairs(
    openings: Openings, users: Ends, items: Ends, spare: Ints, asked: Ints, steps: int, seed: int
) -> None:
    """Random changes that keep needs and cost: even out people's loads first, then raise their liking."""
    np.random.seed(seed)
    count, offset = len(users.rows), openings.item_offset
    changed = {np.int64(-1): False}
    for step in range(steps):
        task, draw = (step // 3) % count, np.random.random()
        user, item = users.rows[task], items.rows[task]
        new_user, new_item, other, change = user, item, -1, -liking(users.tastes, items.tastes, user, item)
        if step % 3 == 0:
            new_user = users.choices[int(draw * len(users.choices))]
            relief = users.loads[user] - users.loads[new_user] - 1
            if relief < 0 or not _may_move(users, spare, 0, user, new_user):
                continue
            change += np.inf if relief else 0.0
        elif step % 3 == 1:
            new_item = items.choices[int(draw * len(items.choices))]
            if not _may_move(items, spare, offset, item, new_item):
                continue
        else:
            other = int(draw * count)
            partner, new_item = users.rows[other], items.rows[other]
            if users.classes[user] != users.classes[partner]:
                continue
            given_up = liking(users.tastes, items.tastes, partner, new_item)
            change += liking(users.tastes, items.tastes, partner, item) - given_up
        if change + liking(users.tastes, items.tastes, new_user, new_item) <= 1e-9:
            continue
        if not _is_free(openings, asked, changed, new_user, new_item):
            continue
        if other >= 0:
            partner = users.rows[other]
            same = _key(openings, partner, item) == _key(openings, new_user, new_item)
            if same or not _is_free(openings, asked, changed, partner, item):
                continue
            _toggle(openings, changed, partner, new_item)
            _toggle(openings, changed, partner, item)
            items.rows[task], items.rows[other] = new_item, item
        elif new_user != user:
            _move(users, spare, 0, task, new_user)
        else:
            _move(items, spare, offset, task, new_item)
        _toggle(openings, changed, user, item)
        _toggle(openings, changed, new_user, new_item)


@compiled()
def summed(rows: Ints, columns: Ints, vectors: Floats, count: int) -> Floats:
    """For each row, the sum of its columns' vectors. SciPy can do this, and is slow to load."""
    sums = np.zeros((count, vectors.shape[1]), vectors.dtype)
    for pair in range(len(rows)):
        for place in range(vectors.shape[1]):
            sums[rows[pair], place] += vectors[columns[pair], place]
    return sums
