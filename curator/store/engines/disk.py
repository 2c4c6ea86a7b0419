"""Long columns in scratch files. The files have no names, so they go with the process however it ends."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import DTypeLike

from curator.compute.graph.sample import pieces
from curator.errors import StoreError


class DiskArray:
    """Is appended to, and read by slices. Mapping the file would count its pages as our memory."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype, self._length, self._lock = np.dtype(dtype), 0, threading.Lock()
        self._file = tempfile.TemporaryFile(prefix="curator-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._length

    def extend(self, part: np.ndarray) -> None:
        try:
            with self._lock:
                self._file.seek(self._length * self.dtype.itemsize)
                self._file.write(np.ascontiguousarray(part, self.dtype).view(np.uint8).data)
                self._file.flush()
        except OSError as error:
            raise StoreError(
                f"Cannot write scratch files in {tempfile.gettempdir()}: {error.strerror}.",
                "Free some space there, or name another folder in TMPDIR.",
            ) from error
        self._length += len(part)

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(self._length)
        part = np.empty(max(0, stop - start), self.dtype)
        with self._lock:
            self._file.seek(start * self.dtype.itemsize)
            self._file.readinto(part.view(np.uint8).data)
        return part


class DiskText:
    """The same for text. An empty text and a null are one."""

    def __init__(self) -> None:
        self._bytes, self._offsets = DiskArray(np.uint8), DiskArray(np.int64)
        self._offsets.extend(np.zeros(1))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def extend(self, text: pl.Series | pa.LargeStringArray) -> None:
        if not len(text):
            return
        if isinstance(text, pl.Series):
            text = text.cast(pl.String).fill_null("").to_arrow()
        _, offsets, content = text.buffers()
        ends = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
        self._offsets.extend(ends[1:] - ends[0] + len(self._bytes))
        self._bytes.extend(np.frombuffer(content, np.uint8)[ends[0] : ends[-1]])

    def pad(self, length: int) -> None:
        """Add nulls up to this length."""
        for part in pieces(length - len(self)):
            self._offsets.extend(np.full(part.stop - part.start, len(self._bytes)))

    def arrow(self, rows: slice) -> pa.LargeStringArray:
        start, stop, _ = rows.indices(len(self))
        ends = self._offsets[start : stop + 1]
        buffers = ends - ends[0], self._bytes[ends[0] : ends[-1]]
        return pa.LargeStringArray.from_buffers(len(ends) - 1, *map(pa.py_buffer, buffers))

    def __getitem__(self, rows: slice) -> pl.Series:
        return pl.Series(self.arrow(rows)).replace("", None)


class DiskQueue:
    """Any objects, to be read again in their order."""

    def __init__(self) -> None:
        self._bytes, self._places = DiskArray(np.uint8), list[slice]()

    def append(self, thing: object) -> None:
        start = len(self._bytes)
        self._bytes.extend(np.frombuffer(pickle.dumps(thing, protocol=5), np.uint8))
        self._places.append(slice(start, len(self._bytes)))

    def __iter__(self) -> Iterator[Any]:
        return (pickle.loads(self._bytes[place].data) for place in self._places)
