"""The memory that this process has, and that it could still get."""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path

MB = 1 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_M_ARENA_MAX = -8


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
