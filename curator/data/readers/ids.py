"""Text ids to numbers, in order of first appearance, and signs that they were damaged on their way."""

import secrets
from typing import NamedTuple

import numpy as np
import polars as pl

from curator.compute.graph.sample import Ints
from curator.data.readers import limits
from curator.data.readers.headers import is_total
from curator.data.readers.names import ROLES, SHEET_ERRORS, stem
from curator.data.readers.table import Table, text_of
from curator.errors import InputError
from curator.text import quoted

BLANK = -1
FULLEST = 0.6
_PARTING = 0xFF  # a byte that no UTF-8 has
_PARTED = bytes.maketrans(bytes([_PARTING]), b"\0")


class JoinedIds(NamedTuple):
    text: bytes  # with a zero byte between two ids, and eight at the end
    lengths: np.ndarray

    @classmethod
    def of(cls, ids: pl.Series) -> "JoinedIds":
        ids = text_of(ids)
        ids = ids.fill_null("") if ids.has_nulls() else ids
        text, lengths = ids.str.join("\0").cast(pl.Binary).item() + bytes(8), ids.str.len_bytes().to_numpy()
        if np.count_nonzero(np.frombuffer(text, np.uint8)) != lengths.sum():
            raise nul_in_id()
        return cls(text, lengths)


class Vocabulary:
    """`add` numbers ids as they are written, and `finish` merges those that differ only in padding."""

    def __init__(self) -> None:
        self._count = self._filled = 0
        self._seed = np.uint64(secrets.randbits(64))  # Numbers do not depend on it, only collisions.
        self._slots = np.zeros((1024, 2), np.uint32)
        self._known = np.zeros(1, np.uint64)

    def add(self, ids: JoinedIds) -> Ints:
        from curator.data.readers import id_kernels

        word_at = np.ndarray(len(ids.text) - 7, np.uint64, ids.text, strides=(1,))
        words, starts, hashes = id_kernels.pack_ids(word_at, ids.lengths, self._seed)
        self._make_room(self._count + len(hashes), self._filled + int(starts[-1]) + len(hashes))
        numbers, self._count, self._filled = id_kernels.number_ids(
            words, starts, hashes, self._slots, self._known, self._count, self._filled
        )
        return numbers

    def _make_room(self, ids: int, words: int) -> None:
        from curator.data.readers.id_kernels import rehashed

        if words >= 1 << 32:
            raise InputError("The distinct ids take over 32 GB.", "Give --memory, to keep them on disk.")
        if ids > FULLEST * len(self._slots):
            self._slots = rehashed(self._slots, 1 << int(ids / FULLEST).bit_length())
        if words > len(self._known):
            larger = np.zeros(2 * words, np.uint64)
            larger[: self._filled], self._known = self._known[: self._filled], larger

    def finish(self) -> tuple[pl.Series, Ints | None]:
        """The distinct trimmed ids and, if trimming changed any, each number's place among them or BLANK."""
        self._known[self._slots[:, 1].clip(1) - 1] = _PARTING  # in place of each number
        heads = np.r_[np.flatnonzero(self._known[: self._filled] == _PARTING), self._filled]
        self._slots, pieces = self._slots[:0].copy(), []
        for first in range(0, self._count, 1 << 16):
            start, end = heads[[first, min(first + (1 << 16), self._count)]]
            joined = self._known[start + 1 : end].tobytes().translate(_PARTED, b"\0").decode()
            pieces.append(pl.Series("id", [joined]).str.split("\0").explode())
        written = pl.concat(pieces, rechunk=True)
        trimmed = written.str.strip_chars()
        if (trimmed.str.len_bytes() == written.str.len_bytes().clip(1)).all():
            return written, None
        ids = trimmed.filter(trimmed != "").unique(maintain_order=True)
        places = pl.DataFrame({"id": ids, "place": np.arange(len(ids), dtype=np.int32)})
        found = trimmed.to_frame().join(places, on="id", how="left", maintain_order="left")
        return ids, found["place"].fill_null(BLANK).to_numpy()


def nul_in_id() -> InputError:
    return InputError("An id holds a NUL character.", "Ids must be text.")


_FEW_IDS = 100_000


def too_long(ids: pl.Series) -> int | None:
    """The place of the first id past the limit."""
    long = (ids.str.len_bytes() > limits.MAX_ID_CHARACTERS).arg_true()
    return next((place for place in long if len(ids[place]) > limits.MAX_ID_CHARACTERS), None)


def id_warnings(ids: pl.Series, table: Table) -> list[str]:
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
        ids = ids.filter(is_unusual | ids.is_in(ids.filter(is_unusual).str.normalize("NFKC").implode()))
    pair = twins(ids)
    return pair and f"has one id in two spellings, {pair}, and they count as two."


def twins(words: pl.Series) -> str | None:
    """Two of these distinct words that differ only as typists and programs differ, ready for a message."""
    loose = loosened(words)
    repeated = loose.filter(loose.is_duplicated())
    return " and ".join(map(quoted, words.filter(loose == repeated[0]).head(2))) if len(repeated) else None


def loosened(words: pl.Series) -> pl.Series:
    """Without letter case, a closing full stop, or the differences that Unicode allows in one letter."""
    plain = words.str.normalize("NFKC").str.replace_all("[\u200b\ufeff]", "")
    return plain.str.to_lowercase().str.strip_suffix(".")


def _not_an_entity(ids: pl.Series, table: Table) -> str | None:
    if len(ids) > 1 and is_total(ids[-1]):
        return (
            f"ends with the id {quoted(ids[-1])}. If that is a total or a summary of the others, delete it."
        )
    if table.has_header and len(table.columns) <= 20:
        headings = [name for name in table.columns if stem(name) in (*ROLES["user"], *ROLES["item"], "id")]
        if len(repeated := ids.filter(ids.is_in(headings))):
            return f"has the heading {quoted(repeated[0])} among its ids. Delete any header but the first."
    return None
