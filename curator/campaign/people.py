"""The people of a campaign one by one: finding them by id, and writing out what they are owed."""

from collections.abc import Iterable

import polars as pl

from curator.campaign.reply import as_text
from curator.errors import InputError
from curator.store.database import Connection
from curator.store.entities import find_entities
from curator.store.forms import kind_and_nouns
from curator.store.snapshot import stored_side
from curator.text import quoted, singular


def user_nums(connection: Connection, ids: str | Iterable[str]) -> list[int]:
    wanted = [as_text(str(id_)) for id_ in ([ids] if isinstance(ids, str | int) else ids)]
    kind, noun, _ = kind_and_nouns(connection)
    nums = find_entities(connection, stored_side(kind, "users"), pl.Series(wanted, dtype=pl.String)).tolist()
    if -1 in nums:
        raise InputError(
            f"There is no {singular(noun)} {quoted(wanted[nums.index(-1)])}.",
            "`curator status --everyone` lists the ids of those who were asked.",
        )
    return nums
