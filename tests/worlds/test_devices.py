import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from curator import InputError
from curator.compute.worlds import devices, jax_devices, workspace
from tests.worlds.cases import RANK, WORLDS, find, low_rank, observed

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(workspace, "CPU_BLOCK_BYTES", 24_000)


def run_apart(tmp_path, cpus, *arguments):
    """Start a process for each list of arguments, and give what each found beside the one-device worlds."""
    truth, seen = low_rank(), observed()
    np.savez(tmp_path / "case.npz", truth=truth, seen=seen, rank=RANK, worlds=WORLDS)
    script = [sys.executable, Path(__file__).with_name("shared_run.py"), tmp_path / "case.npz"]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(cpus)}
    started = [
        subprocess.Popen([*script, tmp_path / f"{n}.npz", *own], env=environment)
        for n, own in enumerate(arguments)
    ]
    try:
        assert [process.wait(timeout=300) for process in started] == [0] * len(started)
    finally:
        for process in started:
            process.kill()
    alone = find(truth, seen, device="cpu")[1][: WORLDS - 1]
    return [dict(np.load(tmp_path / f"{n}.npz")) for n in range(len(started))], alone


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return f"127.0.0.1:{spare.getsockname()[1]}"


def assert_alike(worlds, alone):
    # Devices round differently, and the search magnifies that. Another seed differs by about 1.
    assert worlds.shape == alone.shape and np.allclose(worlds, alone, atol=0.02)


def test_several_devices_find_the_one_device_worlds(tmp_path):
    (found,), alone = run_apart(tmp_path, 3, [])
    assert found["device"] == "cpu x 3"
    assert list(Path(os.environ["XDG_CACHE_HOME"], "curator", "jax").glob("jit_explore*"))
    assert_alike(found["worlds"], alone)


def test_two_processes_find_the_one_device_worlds_and_stop_together(tmp_path):
    address = free_address()
    (first, second), alone = run_apart(tmp_path, 1, [address, "2", "0"], [address, "2", "1"])
    assert first["device"] == "cpu x 2 in 2 processes"
    assert np.array_equal(first["worlds"], second["worlds"]) and first["area"] == second["area"]
    assert_alike(first["worlds"], alone)


def test_kernels_ask_for_full_precision_whatever_the_default():
    asked = []

    def kernel(matrix, rows):
        asked.append(str(jax.make_jaxpr(jnp.matmul)(rows, matrix)))
        return rows

    chosen, matrix = jax_devices.JaxDevices(jax.devices("cpu")), np.eye(2, dtype=np.float32)
    with jax.default_matmul_precision("bfloat16"):
        list(chosen.map(kernel, matrix, [chosen.split(np.tile(matrix, (chosen.count, 1)))]))
    assert "HIGHEST" in asked[0]


def test_a_device_that_rounds_its_products_is_refused(monkeypatch):
    chosen = jax_devices.JaxDevices(jax.devices("cpu"))
    chosen.check_precision()
    monkeypatch.setattr(
        jax_devices, "_times", lambda matrix, rows: jax.lax.reduce_precision(rows, 8, 10) @ matrix
    )
    with pytest.raises(InputError, match="less precise"):
        chosen.check_precision()


def test_the_kernels_as_a_gpu_gets_them_have_no_sum_in_a_varying_order(monkeypatch):
    programs = {}

    def record(kernel, shared, block):
        programs[kernel.__name__] = str(jax.make_jaxpr(kernel)(shared, block))
        return quietly(kernel, shared, block)

    quietly = devices._quietly
    monkeypatch.setattr(
        devices, "_quietly", lambda k, *given: (quietly if k.__name__ in programs else record)(k, *given)
    )
    find(low_rank(), observed())
    assert set(programs) == {"refit", "freedom", "explore", "errors"}
    assert not [name for name, program in programs.items() if re.search("scatter.add", program)]


def test_compiled_shapes_depend_on_the_data_alone(monkeypatch):
    """So a later run, with any seed or tolerance, finds its kernels among those that JAX has kept."""
    shapes, quietly = set(), devices._quietly

    def record(kernel, *given):
        shapes.add((kernel, *(np.shape(each) for each in jax.tree.leaves(given))))
        return quietly(kernel, *given)

    monkeypatch.setattr(devices, "_quietly", record)
    monkeypatch.setattr(devices.CpuCores, "compiles", True)
    find(low_rank(), observed())
    first = set(shapes)
    find(low_rank(1), observed(thin=11, thin_users=4), seed=1, rank_tolerance=0.05)
    assert shapes == first and len(first) <= 10


def test_auto_takes_a_gpu_only_for_work_that_repays_compiling(monkeypatch):
    gpu = SimpleNamespace(platform="gpu")
    monkeypatch.setattr(devices, "find_spec", lambda name: True)
    monkeypatch.setattr(jax_devices.JaxDevices, "of_kind", lambda device: gpu)
    movielens, gowalla = 943 * 1682 * 50 * 100, 1.2e9 * 20 * 20
    assert devices.chosen_devices("auto", movielens).platform == "cpu"
    assert devices.chosen_devices("auto", gowalla) is devices.chosen_devices("gpu", 1) is gpu


def test_jax_reserves_no_memory_unless_the_user_says_so(monkeypatch):
    for given, stands in (({}, "false"), ({"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, "true")):
        monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": os.environ["XDG_CACHE_HOME"]} | given)
        jax_devices.configure_jax("auto")
        assert os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] == stands


def test_work_on_the_cpu_does_not_load_jax():
    code = "from tests.worlds.cases import *; import sys; find(low_rank(), observed(), device='cpu'); "
    subprocess.run([sys.executable, "-c", code + "sys.exit('jax' in sys.modules)"], check=True, cwd=ROOT)


@pytest.mark.parametrize(
    "started",
    [
        {(2, 0): "nobody came with --process-id 1"},
        {(2, 1): "process 0 did not answer"},
        {(3, 0): "nobody came with --process-id 2", (3, 1): "another process is missing|timed out"},
        {(2, 0): "nobody came with --process-id 1", (3, 1): "counts them differently"},
    ],
)
def test_a_process_that_waits_in_vain_gets_advice(monkeypatch, started):
    monkeypatch.setattr(jax_devices, "JOIN_SECONDS", 1)
    address = free_address()
    with ThreadPoolExecutor() as threads:
        attempts = [threads.submit(jax_devices.join, address, *place) for place in started]
    for attempt, cause in zip(attempts, started.values(), strict=True):
        with pytest.raises(InputError, match=cause):
            attempt.result()
