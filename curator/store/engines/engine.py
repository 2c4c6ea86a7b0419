"""Where a project's pairs are worked on, and in how much memory."""

import ctypes
import os
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb

from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.errors import InputError
from curator.notices import notice
from curator.options import checked, declared
from curator.store.engines.options import LEAST_MEMORY, EngineOptions
from curator.store.engines.spark_session import started

ROW_GROUP = 122_880  # DuckDB's
MB = 1 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_M_ARENA_MAX = -8
_TOO_SMALL_TO_MATTER = 64 * MB
_LIBRARIES_MB, _LEAST_MB, _MB_PER_THREAD = 240, 48, 200


@dataclass(eq=False)
class Engine:
    """`memory` bounds this process, in MB. Without it, the data is held in memory until it would not fit."""

    memory: float | None = None
    name: str = "local"
    master: str | None = None
    session: Any = field(default=None, repr=False)  # Spark's, once it is started or a DataFrame brings it
    blocks: Any = field(default=None, repr=False)  # a project's pairs, if they lie only on Spark
    passes: int = 0
    on_block: Callable[[], None] = field(default=lambda: None, repr=False)  # may raise to stop

    def __post_init__(self) -> None:
        if self.memory is not None or self.name != "local":  # Checking loads Pydantic.
            given = checked(declared(EngineOptions), {"memory": self.memory, "engine": self.name})
            self.memory, self.name = given.get("memory"), given.get("engine", "local")
        if self.master is not None and not self.is_spark:
            raise InputError("--master names a Spark cluster.", "Give --engine spark with it.")
        if self.memory is not None:
            share_one_heap()

    @property
    def is_spark(self) -> bool:
        return self.name == "spark"

    @property
    def streams(self) -> bool:
        """Whether the pairs stay out of memory."""
        return self.memory is not None or self.is_spark

    @property
    def rows(self) -> int:
        """How many rows to handle at once."""
        return ROW_GROUP * (16 if self.memory is None else int(min(16, max(1, self.memory // 250))))

    @property
    def spare(self) -> int:
        """The bytes that may still be taken."""
        return available_bytes() if self.memory is None else int(self.memory * MB) - used_bytes()

    def holds(self, size: float) -> bool:
        """Whether to do in memory what takes so many bytes there. After one no, the engine streams."""
        if not self.streams and size > _TOO_SMALL_TO_MATTER and size > self.spare:
            self.turn_to_disk()
        return not self.streams

    def turn_to_disk(self) -> None:
        self.memory = max(LEAST_MEMORY, (used_bytes() + 0.9 * self.spare) // MB)
        notice(f"The data will not fit in memory, so it stays on disk, as with --memory {self.memory:.0f}.")

    def spark(self) -> Any:
        self.session = started(self.master, self.session)
        return self.session

    @contextmanager
    def watched(self, progress: OnProgress | None, stop: StopSignal | None) -> Iterator[None]:
        """Report the passes made meanwhile, and let them be stopped."""
        earlier, first = self.on_block, self.passes

        def on_block() -> None:
            raise_if_stopped(stop)
            if progress:
                progress(Progress(f"Pass {self.passes - first} over the observations"))

        self.on_block = on_block
        try:
            yield
        finally:
            self.on_block = earlier

    def reserve(self, size: float, what: str, otherwise: str = "") -> None:
        """Refuse, before it starts, work that would break the bound."""
        if size > (spare := self.spare):
            wanted = 50 * int(1 + (used_bytes() + 1.1 * size) / MB / 50)
            has = (
                f"{spare / MB:,.0f} MB are free" if self.memory is None else f"--memory is {self.memory:,.0f}"
            )
            raise InputError(
                f"{what} needs about {wanted:,} MB, and {has}.",
                f"Allow --memory {wanted} on a machine that has it{otherwise}.",
            )


def used_bytes() -> int:
    import psutil

    release()
    return psutil.Process().memory_info().rss


def available_bytes() -> int:
    """The least of what the machine, a container and `ulimit -v` leave."""
    import psutil

    process = psutil.Process()
    left, used = [psutil.virtual_memory().available], process.memory_info()
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            left.append(int(Path(file).read_text()) - used.rss)
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        left.append(limit - used.vms)
    return max(0, min(left))


def release() -> None:
    """Allocators keep freed memory for themselves, where it counts and no other library can use it."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def share_one_heap() -> None:
    """glibc would give each new thread a heap of its own, whose free end `release` cannot give back."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_ARENA_MAX, 1)


def keep_within(connection: duckdb.DuckDBPyConnection, memory: float | None, is_in_memory: bool) -> None:
    """A third of what the libraries leave, since DuckDB overshoots and our own arrays need the rest.

    A project with no file gets a tenth: it is never closed, so it never gives the memory back.
    """
    if memory is None:
        return
    share = max(_LEAST_MB, int(memory - _LIBRARIES_MB) // (10 if is_in_memory else 3))
    threads = max(1, min(os.cpu_count() or 1, share // _MB_PER_THREAD))
    connection.execute(f"SET memory_limit = '{share}MiB'; SET threads = {threads}")
    # It would spill into the working folder. It makes this one only if it must, and removes it again.
    if is_in_memory and connection.execute("SELECT current_setting('temp_directory')").fetchall() == [
        (".tmp",)
    ]:
        folder = str(Path(tempfile.gettempdir(), f"curator-{uuid.uuid4().hex}")).replace("'", "''")
        connection.execute(f"SET temp_directory = '{folder}'")
