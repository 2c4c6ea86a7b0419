"""Running kernels in NumPy, a block on each core. On a CPU that is faster than JAX."""

import math
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np

# More would only queue for Python's lock.
MOST_THREADS = 8

# NumPy does this much in about the time that JAX takes to start and to compile.
LEAST_WORK_FOR_A_GPU = 2e10


class Devices(Protocol):
    name: str
    platform: str
    count: int  # a block's entities are dealt out over this many devices
    compiles: bool  # so that each new shape of array costs seconds

    def in_use(self) -> AbstractContextManager[Any]:
        """Surrounds a run of calls."""

    def split(self, arrays: Any) -> Any:
        """Put a block's arrays where `map` needs them."""

    def map(self, kernel: Callable[..., Any], shared: Any, blocks: Iterable[Any]) -> Iterator[Any]:
        """The results of `kernel(shared, block)`, in order and in NumPy."""

    def on_any_process(self, flag: bool) -> bool:
        """Processes must stop at the same step, or the others would wait for ever."""

    def check_precision(self) -> None: ...


def chosen_devices(device: str = "auto", work: float = math.inf) -> Devices:
    """`work` is cells times rank times worlds. JAX starts every GPU, so plain CPU work never loads it."""
    is_worth_a_gpu = device == "auto" and work >= LEAST_WORK_FOR_A_GPU and find_spec("jax_plugins")
    if device == "gpu" or _is_shared() or is_worth_a_gpu:
        from curator.compute.worlds.jax_devices import JaxDevices

        found = JaxDevices.of_kind(device)
        if found.platform != "cpu" or found.count > 1:
            return found
    return CpuCores()


def _is_shared() -> bool:
    """Whether JAX has been told of several processes, or of several devices on the CPU."""
    if "JAX_NUM_CPU_DEVICES" in os.environ or "host_platform_device_count" in os.environ.get("XLA_FLAGS", ""):
        return True
    jax = sys.modules.get("jax")
    return jax is not None and (jax.distributed.is_initialized() or jax.config.jax_num_cpu_devices > 1)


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
