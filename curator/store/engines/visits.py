"""What a pass does to one block of pairs. Spark sends these to its workers, so they need no Curator.

Users and items come as rows. `offset` turns an item's row into its node.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

GONE, STANDING, IN_BAND = 0, 1, 2


def as_they_are(users: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return users, items


def tally(members: np.ndarray, offset: int, users: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, ...]:
    """The nodes that have members as neighbours here, and how many."""
    items = items + offset
    ends = np.concatenate([users[members[items]], items[members[users]]], dtype=np.uint32, casting="unsafe")
    nodes, counts = np.unique(ends, return_counts=True)
    return nodes, counts.astype(np.uint32)


def by_depth(levels: np.ndarray, size: int, offset: int, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    return np.bincount(np.minimum(levels[users], levels[items + offset]), minlength=size)


def links_of_band(states: np.ndarray, offset: int, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """A key for each link from a node of the band to one that is not gone."""
    items = items + offset
    of_user, of_item = states[users], states[items]
    out, back = (of_user == IN_BAND) & (of_item != GONE), (of_item == IN_BAND) & (of_user != GONE)
    return np.concatenate([users[out] << 32 | items[out], items[back] << 32 | users[back]])


def touching(members: np.ndarray, offset: int, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """The key of each pair with a member at either end."""
    kept = members[users] | members[items + offset]
    return users[kept] << 32 | items[kept]


def among(keys: np.ndarray, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Those of these keys that are pairs here."""
    return np.intersect1d(keys, users << 32 | items)


def renumbered(
    function: Callable[..., Any], user_rows: np.ndarray, item_rows: np.ndarray, *pairs: np.ndarray
) -> Any:
    """Visit the pairs under new rows, leaving out any whose row is -1."""
    users, items = user_rows[pairs[0]].astype(np.int64), item_rows[pairs[1]].astype(np.int64)
    kept = (users >= 0) & (items >= 0)
    return function(users[kept], items[kept])


def unpacked(function: Callable[..., Any], content: bytes) -> Any:
    keys = np.frombuffer(content, np.int64)
    return function(keys >> 32, keys & 0xFFFFFFFF)


def pack(rows: int, batches: Iterable[Any]) -> Iterator[Any]:
    """A partition's Arrow batches of keys, as blocks of distinct ones."""
    keys = np.concatenate([np.zeros(0, np.int64), *(batch[0].to_numpy() for batch in batches)])
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    for start in range(0, len(keys), rows):
        yield _one_cell(keys[start : start + rows].tobytes())


def serialise(batches: Iterable[Any]) -> Iterator[Any]:
    import pyarrow as pa

    for batch in batches:
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as writer:
            writer.write(batch)
        yield _one_cell(sink.getvalue().to_pybytes())


def first_cell(row: Any) -> bytes:
    return bytes(row[0])


def _one_cell(content: bytes) -> Any:
    import pyarrow as pa

    return pa.record_batch({"content": pa.array([content], pa.binary())})
