"""Rows that are read again in their order, however many there are."""

import tempfile
import weakref
from collections.abc import Iterator
from typing import IO

import polars as pl

from curator.errors import StoreError
from curator.store.engines.engine import Engine

_BYTES_PER_ROW = 100  # at the peak of an import in memory


class Spool:
    """Holds frames in memory for as long as the engine does, and from then on in a scratch file.

    The file has no name, so it goes with the process however that ends.
    """

    def __init__(self, engine: Engine) -> None:
        self.rows, self._engine = 0, engine
        self._held: list[pl.DataFrame] = []
        self._file: IO[bytes] | None = None
        self._ends: list[int] = []

    def append(self, frame: pl.DataFrame) -> None:
        self.rows += frame.height
        self._held.append(frame)
        if not self._engine.holds(_BYTES_PER_ROW * self.rows):
            while self._held:
                self._write(self._held.pop(0))

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for start, end in zip([0, *self._ends], self._ends, strict=False):
            assert self._file
            self._file.seek(start)
            yield pl.read_ipc_stream(self._file.read(end - start))
        yield from self._held

    def _write(self, frame: pl.DataFrame) -> None:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(prefix="curator-")  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._file.write(frame.write_ipc_stream(None).getbuffer())
            self._file.flush()
        except OSError as error:
            raise StoreError(
                f"Cannot write scratch files in {tempfile.gettempdir()}: {error.strerror}.",
                "Free some space there, or name another folder in TMPDIR.",
            ) from error
        self._ends.append(self._file.tell())
