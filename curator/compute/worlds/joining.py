"""Becoming one of several processes that share a run."""

import os
import re
import socket
import time
from contextlib import ExitStack, suppress

import jax

from curator.compute.worlds.mesh import configure_jax
from curator.errors import InputError

JOIN_SECONDS = 120
_ALL_HERE = b"all here\n"
_ADVICE = "Start them all with the same --coordinator and --processes, each with its own --process-id."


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
