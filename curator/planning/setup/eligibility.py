"""`--match`: who may be asked about what, by their attributes."""

import operator
import re

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints, Mask
from curator.errors import InputError
from curator.planning.setup.numbers import per_row
from curator.store.snapshot import Snapshot

MAX_CLASS_PAIRS = 25_000_000
_ORDERINGS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


def eligibility(snapshot: Snapshot, matches: tuple[str, ...]) -> tuple[Ints, Ints, Mask]:
    """Each user's class, each item's, and which classes may be paired. A blank item is open to all."""
    graph = snapshot.graph
    users, items = np.zeros(graph.num_users, np.int64), np.zeros(graph.num_items, np.int64)
    table = np.ones((1, 1), bool)
    for match in matches:
        own_users, own_items, own_table = _one_match(snapshot, match)
        user_pairs, users = np.unique(np.stack([users, own_users]), axis=1, return_inverse=True)
        item_pairs, items = np.unique(np.stack([items, own_items]), axis=1, return_inverse=True)
        _refuse_too_many(user_pairs.shape[1], item_pairs.shape[1], match)
        table = table[np.ix_(user_pairs[0], item_pairs[0])] & own_table[np.ix_(user_pairs[1], item_pairs[1])]
    return users.ravel(), items.ravel(), np.ascontiguousarray(table)


def _one_match(snapshot: Snapshot, match: str) -> tuple[Ints, Ints, Mask]:
    parts = [part.strip() for part in re.split(r"(>=|<=|!=|==|=|<|>)", match, maxsplit=1)]
    of_user, comparison, of_item = parts if len(parts) == 3 else (parts[0], "=", parts[0])
    if comparison in _ORDERINGS:
        has, users = np.unique(per_row(snapshot, "users", of_user, "match"), return_inverse=True)
        wants, items = np.unique(per_row(snapshot, "items", of_item, "match"), return_inverse=True)
        _refuse_too_many(len(has), len(wants), match)
        return users, items, _ORDERINGS[comparison](has[:, None], wants) | np.isnan(wants)
    users, user_words = _classes(snapshot.attribute("users", of_user))
    items, item_words = _classes(snapshot.attribute("items", of_item))
    shape = int(users.max()) + 1, int(items.max()) + 1
    _refuse_too_many(*shape, match)
    shared = np.zeros(shape, bool)
    common = user_words.join(item_words, on="word")
    shared[common["class"].to_numpy(), common["class_right"].to_numpy()] = True
    blank = ~np.isin(np.arange(shape[1]), item_words["class"].to_numpy())
    return users, items, (~shared if comparison == "!=" else shared) | blank


def _classes(values: pl.Series) -> tuple[Ints, pl.DataFrame]:
    """A number for each distinct text, and the words that each lists."""
    text = values.fill_null("").str.to_lowercase()
    numbered = pl.DataFrame({"class": text.rank("dense").cast(pl.Int64) - 1, "word": text})
    words = numbered.unique().with_columns(pl.col("word").str.extract_all(r"[^|,;]+")).explode("word")
    words = words.with_columns(pl.col("word").str.strip_chars()).filter(pl.col("word") != "")
    return numbered["class"].to_numpy(), words


def _refuse_too_many(user_classes: int, item_classes: int, match: str) -> None:
    if user_classes * item_classes > MAX_CLASS_PAIRS:
        raise InputError(
            f"--match {match} sets {user_classes:,} kinds of people against {item_classes:,} kinds of items.",
            f"The limit is {MAX_CLASS_PAIRS:,} combinations. Use coarser attributes, or --forbid.",
        )
