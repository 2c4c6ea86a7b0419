"""Text ids to numbers, in order of first appearance, and signs that they were damaged on their way."""

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints
from curator.data.readers import limits
from curator.data.readers.headers import is_total
from curator.data.readers.names import ROLES, SHEET_ERRORS, stem
from curator.data.readers.table import InputTable
from curator.store.scale import folded
from curator.text import quoted

_FEW_IDS = 100_000
_CHECKING_SEED = 1 << 32


class Numbering:
    """Gives each distinct text its place in `ids`, without its outer spaces. A null is the empty text.

    Texts are looked up by their hashes, which sort several times as fast as DuckDB, Arrow or Polars group the
    texts themselves. A second hash checks every result, so only texts that agree in 128 bits could merge.
    """

    def __init__(self) -> None:
        self.ids = pl.Series("id", [], pl.String)
        self._seed = 0
        self._checks = np.zeros(0, np.uint64)  # of each id
        self._hashes = np.zeros(0, np.uint64)  # rising
        self._numbers = np.zeros(0, np.int32)  # of each hash

    def add(self, texts: pl.Series) -> Ints:
        if texts.is_empty():
            return np.zeros(0, np.int32)
        texts = texts.fill_null("") if texts.has_nulls() else texts
        hashes, firsts, groups = _grouped(self._hashed(texts))
        places = np.searchsorted(self._hashes, hashes)
        is_new, numbers = np.ones(len(hashes), bool), np.empty(len(hashes), np.int32)
        if len(self.ids):
            is_new = self._hashes.take(places, mode="clip") != hashes
            numbers = self._numbers.take(places, mode="clip")
        new = np.flatnonzero(is_new)
        in_order = new[np.argsort(firsts[new])]
        numbers[in_order] = np.arange(len(self.ids), len(self.ids) + len(new))
        brought = texts.gather(firsts[in_order])
        if not brought.str.strip_chars().equals(brought):
            return self.add(texts.str.strip_chars())
        found, checks = numbers.take(groups), texts.hash(_CHECKING_SEED).to_numpy()
        known_checks = np.concatenate([self._checks, checks[firsts[in_order]]])
        if not np.array_equal(known_checks.take(found), checks):
            self._change_seed()
            return self.add(texts)
        # Adding nothing makes a copy, or each id would keep its whole batch in memory.
        self.ids, self._checks = pl.concat([self.ids, brought + ""], rechunk=False), known_checks
        self._hashes = np.insert(self._hashes, places[new], hashes[new])
        self._numbers = np.insert(self._numbers, places[new], numbers[new])
        return found

    def _hashed(self, texts: pl.Series) -> np.ndarray:
        return texts.hash(self._seed).to_numpy()

    def _change_seed(self) -> None:
        self._seed += 1
        hashes = self._hashed(self.ids)
        self._numbers = np.argsort(hashes).astype(np.int32)
        self._hashes = hashes[self._numbers]


def _grouped(hashes: np.ndarray) -> tuple[np.ndarray, Ints, Ints]:
    """`np.unique` with its index and inverse, in a third of the time: the rows are sorted in the low bits."""
    low_bits = np.uint64((1 << len(hashes).bit_length()) - 1)
    keys = hashes & ~low_bits | np.arange(len(hashes), dtype=np.uint64)
    keys.sort()
    order = (keys & low_bits).view(np.int64)
    rising = hashes.take(order)
    if (rising[1:] < rising[:-1]).any():  # Two hashes differ only in those bits.
        mended = np.argsort(rising, kind="stable")
        order, rising = order[mended], rising[mended]
    is_first, groups = np.r_[True, rising[1:] != rising[:-1]], np.empty(len(hashes), np.int32)
    groups[order] = np.cumsum(is_first, dtype=np.int32) - 1
    starts = np.flatnonzero(is_first)
    return rising[starts], order[starts], groups


def too_long(ids: pl.Series) -> int | None:
    """The place of the first id past the limit."""
    long = (ids.str.len_bytes() > limits.MAX_ID_CHARACTERS).arg_true()
    return next((place for place in long if len(ids[place]) > limits.MAX_ID_CHARACTERS), None)


def id_warnings(ids: pl.Series, table: InputTable) -> list[str]:
    found = (
        _rounded(ids),
        _turned_to_floats(ids),
        _look_alike(ids),
        _failed(ids),
        _not_an_entity(ids, table),
    )
    return [f"{table.name} {warning}" for warning in found if warning]


def _rounded(ids: pl.Series) -> str | None:
    rounded = ids.filter(ids.str.contains(r"^\d([.,]\d+)?(E\+\d+|e\+\d\d+)$"))
    if rounded.is_empty():
        return None
    return (
        f"has ids like {rounded[0]} ({len(rounded):,} of them): a spreadsheet has rounded long ids to "
        "scientific notation, so different ones may have merged. Go back to the original file, and keep "
        "its id columns as text."
    )


def _turned_to_floats(ids: pl.Series) -> str | None:
    if ids.is_empty() or not ids.head(1_000).str.contains(r"^\d+\.0$").all():
        return None
    return (
        f"has ids like {ids[0]}: a program has saved them as decimals, and they will not match {ids[0][:-2]}."
    )


def _failed(ids: pl.Series) -> str | None:
    failed = ids.filter(ids.is_in((*SHEET_ERRORS.values(),)))
    if failed.is_empty():
        return None
    return f"has the id {failed[0]}, which a spreadsheet shows where a formula has failed."


def _look_alike(ids: pl.Series) -> str | None:
    if len(ids) > _FEW_IDS:  # Then only the unusual ones, and their plain spellings, are worth the time.
        is_unusual = ids.str.len_bytes() != ids.str.len_chars()
        if not is_unusual.any():
            return None
        ids = ids.filter(is_unusual | ids.is_in(ids.filter(is_unusual).str.normalize("NFKC").implode()))
    pair = twins(ids)
    return pair and f"has one id in two spellings, {pair}, and they count as two."


def twins(words: pl.Series) -> str | None:
    """Two of these distinct words that differ only as typists and programs differ, ready for a message."""
    loose = loosened(words)
    repeated = loose.filter(loose.is_duplicated())
    return " and ".join(map(quoted, words.filter(loose == repeated[0]).head(2))) if len(repeated) else None


def comparable(words: pl.Series) -> pl.Series:
    """Attributes as groups and rules compare them: as labels are, and without a closing full stop."""
    plain = {word: folded(word) for word in words.drop_nulls().unique()}
    return words.replace(plain).str.replace(r"(\w)\.$", "${1}")


def loosened(words: pl.Series) -> pl.Series:
    """Like `comparable`, but quick enough for millions of ids. It serves warnings, and decides nothing."""
    plain = words.str.normalize("NFKC").str.replace_all("[\u200b\ufeff]", "")
    return plain.str.to_lowercase().str.strip_suffix(".")


def _not_an_entity(ids: pl.Series, table: InputTable) -> str | None:
    if len(ids) > 1 and is_total(ids[-1]):
        return (
            f"ends with the id {quoted(ids[-1])}. If that is a total or a summary of the others, delete it."
        )
    if table.has_header and len(table.columns) <= 20:
        headings = [name for name in table.columns if stem(name) in (*ROLES["user"], *ROLES["item"], "id")]
        if len(repeated := ids.filter(ids.is_in(headings))):
            return f"has the heading {quoted(repeated[0])} among its ids. Delete any header but the first."
    return None
