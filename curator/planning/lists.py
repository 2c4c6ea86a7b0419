"""The lists in a request: read from wherever they are, and matched with the project's entities."""

from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints, Side
from curator.data.readers.lists import read_listed_ids, read_pairs
from curator.errors import InputError
from curator.options import flag
from curator.planning.problem import Pairs, Solution
from curator.planning.request import Request
from curator.store.plans import pairs_of_tasks
from curator.store.snapshot import Snapshot
from curator.text import count, some

ID_LISTS: dict[str, Side] = {"available": "users", "must_have_users": "users", "must_have_items": "items"}


def inlined(snapshot: Snapshot, request: Request) -> Request:
    """The request with every list written out, so that a stored plan depends on no file."""
    given = request.given()
    lists: dict[str, Any] = {
        name: read_listed_ids(given[name], side, name) for name, side in ID_LISTS.items() if name in given
    }
    for name, by_id in (("forbid", "strike"), ("pin", "pin_task")):
        if given.keys() & {name, by_id}:
            pairs = read_pairs(given.get(name, []), flag(name)).select("user", "item").rows()
            lists[name] = list(map(list, pairs + pairs_of_tasks(snapshot.database, given.get(by_id, ()))))
    return request.but(**lists, strike=(), pin_task=())


def rows_of(
    snapshot: Snapshot, side: Side, ids: list[str], option: str, notes: list[str] | None = None
) -> Ints:
    """Ids outside the domain are an error; or with `notes` a note, unless nobody at all is left available."""
    if not ids:
        return np.zeros(0, np.int64)  # without fetching every id
    rows = snapshot.rows_of_ids(side, ids)
    if unknown := list(dict.fromkeys(id_ for id_, row in zip(ids, rows, strict=True) if row < 0)):
        strangers = count(len(unknown), snapshot.nouns[side])
        message = f"{flag(option)} names {strangers} unknown or excluded: {some(unknown)}."
        if notes is None or (option == "available" and (rows < 0).all()):
            raise InputError(message, "Write the ids as they are in the data; 007 is not 7.")
        notes.append(message)
    return rows


def pairs_of(
    snapshot: Snapshot, pairs: list[list[str]] | None, option: str, notes: list[str] | None = None
) -> Pairs:
    users, items = ([pair[end] for pair in pairs or ()] for end in range(2))
    found = Pairs(
        rows_of(snapshot, "users", users, option, notes), rows_of(snapshot, "items", items, option, notes)
    )
    found = found[(found.users >= 0) & (found.items >= 0)]
    return found[np.sort(np.unique(found.keys(snapshot.graph), return_index=True)[1])]


def matched(snapshot: Snapshot, listed: pl.DataFrame, max_recruits: int) -> Solution:
    """The rows of each listed pair, -1 where an id is unknown."""
    users, items = _rows(snapshot, "users", listed["user"]), _rows(snapshot, "items", listed["item"])
    new = (users < 0) & listed["user"].str.contains(r"^recruit-\d+$").to_numpy()
    names, numbers = np.unique(listed["user"].filter(new).to_numpy(), return_inverse=True)
    if len(names) > max_recruits:
        return Solution(Pairs(users, items))
    users[new] = snapshot.graph.num_users + numbers
    return Solution(Pairs(users, items), len(names))


def _rows(snapshot: Snapshot, side: Side, ids: pl.Series) -> Ints:
    """An exported id may carry the apostrophe that keeps a spreadsheet from reading it as a formula."""
    rows = snapshot.rows_of_ids(side, ids)
    return np.where(rows < 0, snapshot.rows_of_ids(side, ids.str.strip_prefix("'")), rows)
