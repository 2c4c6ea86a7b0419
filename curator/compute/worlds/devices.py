"""What does the arithmetic: NumPy on this machine's cores, or JAX on GPUs and across processes."""

import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import Any, Protocol

from curator.compute.worlds.cores import CpuCores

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
        from curator.compute.worlds.mesh import JaxDevices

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
