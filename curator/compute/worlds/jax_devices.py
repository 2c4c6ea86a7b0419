"""Kernels in JAX, with each block dealt out over every device of every process, and how processes meet."""

import functools
import os
import re
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from curator.errors import InputError

SPLIT, WHOLE = PartitionSpec("blocks"), PartitionSpec()

JOIN_SECONDS = 120
_ALL_HERE = b"all here\n"
_ADVICE = "Start them all with the same --coordinator and --processes, each with its own --process-id."


def configure_jax(device: str) -> None:
    """Before JAX starts. What the user has set stands."""
    # JAX would otherwise reserve three quarters of each GPU, however small the blocks that `memory` allows.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if device == "cpu":
        jax.config.update("jax_platforms", "cpu")  # Asking for CPUs would start the GPUs too.
    if jax.config.values["jax_compilation_cache_dir"] is None:
        with suppress(OSError, RuntimeError):  # With nowhere to keep them, kernels are compiled on each run.
            # Not by platformdirs, which a GPU host may lack.
            folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "curator", "jax")
            folder.mkdir(0o700, parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


class JaxDevices:
    compiles = True

    def __init__(self, devices: list[Any]) -> None:
        self._mesh = Mesh(np.array(devices), ("blocks",))
        self.count, self.platform = len(devices), devices[0].platform
        kind = self.platform if self.platform == "cpu" else f"gpu ({devices[0].device_kind})"
        hosts = f" in {jax.process_count()} processes" if jax.process_count() > 1 else ""
        self.name = kind if self.count == 1 else f"{kind} x {self.count}{hosts}"

    @classmethod
    def of_kind(cls, device: str) -> Self:
        configure_jax(device)
        try:
            return cls(jax.devices(None if device == "auto" else device))
        except RuntimeError as error:
            raise InputError(
                f"JAX finds no {device.upper()}." if device != "auto" else f"JAX cannot start: {error}",
                "Run `curator doctor` to see what it finds. A GPU needs Curator's `gpu` extra and a driver; "
                "--device cpu needs neither.",
            ) from error

    def in_use(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def split(self, arrays: Any) -> Any:
        return self._place(arrays, SPLIT)

    def map(self, kernel: Callable[..., Any], shared: Any, blocks: Iterable[Any]) -> Iterator[Any]:
        shared = self._place(shared, WHOLE)
        running: deque[Any] = deque()
        for block in blocks:
            # GPUs otherwise multiply in 10-bit precision, whose error alone is near the smallest tolerance.
            with jax.default_matmul_precision("highest"):
                running.append(_sharded(kernel, self._mesh)(shared, block))
            # A few calls in flight keep the device busy while the host prepares the next. Calls that
            # exchange results must not overlap.
            if len(running) > (2 if self.count == 1 else 0):
                yield jax.device_get(running.popleft())
        yield from map(jax.device_get, running)

    def on_any_process(self, flag: bool) -> bool:
        if jax.process_count() == 1:
            return flag
        return bool(multihost_utils.process_allgather(np.array(flag)).any())

    def check_precision(self) -> None:
        """Refuse devices that round a matrix product's inputs, even though `map` asks them not to."""
        matrix = np.random.default_rng(0).standard_normal((128, 128)).astype(np.float32)
        rows = np.tile(matrix, (self.count, 1))
        (product,) = self.map(_times, matrix, [self.split(rows)])
        exact = rows.astype(np.float64) @ matrix
        if abs(product - exact).max() > 2e-5 * abs(exact).max():
            raise InputError(
                f"Matrix products on {self.name} are less precise than the float32 that worlds need.",
                "Unset NVIDIA_TF32_OVERRIDE and any precision setting in XLA_FLAGS, or use --device cpu.",
            )

    def _place(self, arrays: Any, spec: PartitionSpec) -> Any:
        sharding = NamedSharding(self._mesh, spec)
        return jax.tree.map(
            lambda array: jax.make_array_from_callback(array.shape, sharding, array.__getitem__), arrays
        )


def _times(matrix: jax.Array, rows: jax.Array) -> jax.Array:
    return rows @ matrix


@functools.cache
def _sharded(kernel: Callable[..., Any], mesh: Mesh) -> Callable[..., Any]:
    on_each = jax.shard_map(kernel, mesh=mesh, in_specs=(WHOLE, SPLIT), out_specs=SPLIT, check_vma=False)
    return jax.jit(on_each, out_shardings=NamedSharding(mesh, WHOLE))


def join(
    coordinator: str | None, processes: int | None, process_id: int | None, device: str = "auto"
) -> None:
    """The first process listens at `coordinator` only."""
    address = re.fullmatch(r"\[?(.+?)\]?:(\d{1,5})", coordinator or "")
    if not (address and int(address[2]) < 2**16 and processes and process_id in range(processes)):
        raise InputError(
            "A shared run needs --coordinator HOST:PORT, --processes N, and a --process-id from 0 to N - 1.",
            "Give all three, or none.",
        )
    configure_jax(device)
    try:
        # JAX aborts a process that waits in vain, so it is called only once everyone is known to be there.
        if process_id:
            _answer_the_roll((address[1], int(address[2])), processes, process_id)
        else:
            _call_the_roll((address[1], int(address[2])), processes)
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            coordinator_bind_address=coordinator,
            cluster_detection_method="deactivate",
            initialization_timeout=JOIN_SECONDS,
        )
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Could not join the other processes at {coordinator}: {error}.", _ADVICE) from error
    # The first exchange between CPU processes announces itself on stdout, where results go.
    stdout = os.dup(1)
    try:
        os.dup2(2, 1)
        devices = JaxDevices.of_kind(device)
        devices.check_precision()
        devices.on_any_process(False)
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def _greeting(processes: int, process_id: int) -> bytes:
    return f"{process_id} of {processes}\n".encode()


def _call_the_roll(address: tuple[str, int], processes: int) -> None:
    deadline, present = time.monotonic() + JOIN_SECONDS, []
    missing = {_greeting(processes, each): each for each in range(1, processes)}
    family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
    with ExitStack() as connections:
        with socket.create_server(address, family=family) as server:
            while missing:
                if (left := deadline - time.monotonic()) <= 0:
                    ids = ", ".join(map(str, missing.values()))
                    raise TimeoutError(f"nobody came with --process-id {ids} in {JOIN_SECONDS} seconds")
                server.settimeout(left)
                with suppress(OSError):
                    caller = connections.enter_context(server.accept()[0])
                    caller.settimeout(min(left, 5))
                    if missing.pop(caller.recv(64), None):
                        present.append(caller)
                    else:
                        caller.close()
        for caller in present:
            caller.sendall(_ALL_HERE)


def _answer_the_roll(address: tuple[str, int], processes: int, process_id: int) -> None:
    deadline = time.monotonic() + JOIN_SECONDS
    while True:
        try:
            first = socket.create_connection(address, timeout=JOIN_SECONDS)
            break
        except OSError as error:
            if time.monotonic() > deadline:
                raise TimeoutError(f"process 0 did not answer in {JOIN_SECONDS} seconds ({error})") from error
            time.sleep(0.2)
    with first:
        first.sendall(_greeting(processes, process_id))
        if first.recv(64) != _ALL_HERE:
            raise ConnectionError("another process is missing, or has this id, or counts them differently")
