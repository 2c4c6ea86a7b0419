"""The people of a campaign: finding them by id, and the names that stand in for them."""

import hashlib
import hmac
import re
from collections import Counter
from collections.abc import Iterable

import polars as pl

from curator.errors import InputError
from curator.store.database import Connection
from curator.store.entities import find_entities
from curator.store.forms import kind_and_nouns
from curator.store.scale import folded
from curator.store.snapshot import stored_side
from curator.text import quoted, singular

_PLAIN = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)\b|.*\.(\.|$))[^\W_][\w.@-]{0,49}", re.IGNORECASE)
_PREFIXES = {"users": "person", "items": "item", "nodes": "node"}


def pseudonym(secret: str, side: str, id_: str) -> str:
    """The same in every round of one project, and unrelated between projects."""
    digest = hmac.new(secret.encode(), f"{side}/{id_}".encode(), "sha256").hexdigest()
    return f"{_PREFIXES[side]}-{digest[:12]}"


def safe_names(ids: Iterable[str]) -> dict[str, str]:
    """Each id itself where any file system would take it and keep it apart, else a name made from it."""
    ids = list(ids)
    alike = Counter(map(folded, ids))
    return {id_: id_ if _PLAIN.fullmatch(id_) and alike[folded(id_)] == 1 else _made_up(id_) for id_ in ids}


def _made_up(id_: str) -> str:
    words = "-".join(re.findall(r"[^\W_]+", id_))[:40] or "person"
    return f"{words}-{hashlib.sha256(id_.encode()).hexdigest()[:12]}"


def user_nums(connection: Connection, ids: str | Iterable[str], even_undone: bool = False) -> list[int]:
    wanted = [
        str(id_).encode(errors="replace").decode() for id_ in ([ids] if isinstance(ids, str | int) else ids)
    ]
    kind, noun, _ = kind_and_nouns(connection)
    side, names = stored_side(kind, "users"), pl.Series(wanted, dtype=pl.String)
    nums = find_entities(connection, side, names, even_undone=even_undone).tolist()
    if -1 in nums:
        raise InputError(
            f"There is no {singular(noun)} {quoted(wanted[nums.index(-1)])}.",
            "`curator status --everyone` lists the ids of those who were asked.",
        )
    return nums
