"""Running kernels in NumPy, a block on each core. On a CPU that is faster than JAX."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from typing import Any

import numpy as np

# More would only queue for Python's lock.
MOST_THREADS = 8


class CpuCores:
    name = platform = "cpu"
    count, compiles = 1, False

    def __init__(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        # With NumPy and JAX alone, BLAS cannot be held to one thread, and so it keeps the cores.
        self._threads = min(cores, MOST_THREADS) if find_spec("threadpoolctl") else 1
        # Once glibc has freed a piece this large, it keeps smaller ones for reuse, with fewer page faults.
        np.empty(30 << 20, np.uint8)
        self._pool = ThreadPoolExecutor(self._threads)

    def in_use(self) -> AbstractContextManager[Any]:
        if self._threads == 1:
            return nullcontext()
        from threadpoolctl import threadpool_limits

        return threadpool_limits(1, "blas")

    def split(self, arrays: Any) -> Any:
        return arrays

    def map(self, kernel: Callable[..., Any], shared: Any, blocks: Iterable[Any]) -> Iterator[Any]:
        running: deque[Future[Any]] = deque()
        for block in blocks:
            running.append(self._pool.submit(_quietly, kernel, shared, block))
            if len(running) > 4 * self._threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def on_any_process(self, flag: bool) -> bool:
        return flag

    def check_precision(self) -> None:
        """NumPy never rounds a product's inputs."""


def _quietly(kernel: Callable[..., Any], shared: Any, block: Any) -> Any:
    """Kernels compute both branches of a choice, and the one not taken may overflow."""
    with np.errstate(all="ignore"):
        return kernel(shared, block)
