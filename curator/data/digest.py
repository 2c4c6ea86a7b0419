"""Recognising a source that was imported before. Projects store these digests, so they must not change."""

import hashlib
from collections.abc import Iterator

import numpy as np
import polars as pl

from curator.compute.graph.sample import pieces
from curator.data.readers.gathering import Observations

_ROWS_AT_ONCE = 122_880
_UNSEPARATED = 16 * _ROWS_AT_ONCE  # Texts are joined in runs of this length, with nothing between two runs.


def content_digest(read: Observations) -> str:
    """Of what was understood, so that a renamed, compressed or re-saved copy is the same source."""
    columns = (
        *map(_text_parts, (read.user_ids, read.item_ids, read.classes, read.predicates)),
        _array_parts(read.users, "<i4"),
        _array_parts(read.items, "<i4"),
        _array_parts(read.narrow_values, "<f8"),
        _array_parts(read.times, "<i8"),
    )
    digest = hashlib.sha256()
    for parts in columns:
        for part in parts:
            digest.update(part)
        digest.update(b"\1")
    return digest.hexdigest()


def _text_parts(text: pl.Series | None) -> Iterator[bytes | memoryview]:
    if text is not None:
        for rows in pieces(len(text), _ROWS_AT_ONCE):
            yield b"\0" if rows.start % _UNSEPARATED else b""
            yield text[rows].cast(pl.String).fill_null("").str.join("\0").item().encode()


def _array_parts(array: np.ndarray | None, dtype: str) -> Iterator[bytes | memoryview]:
    if array is not None:
        for rows in pieces(len(array), _ROWS_AT_ONCE):
            yield array[rows].astype(dtype).data
