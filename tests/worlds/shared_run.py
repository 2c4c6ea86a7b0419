"""Find one case's worlds in a process of its own: CASE OUT [COORDINATOR PROCESSES PROCESS_ID]."""

import sys
import threading

import numpy as np

# A GPU host may have nothing else.
sys.modules.update(dict.fromkeys(("duckdb", "polars", "pyarrow", "numba", "ortools", "networkx", "rich")))

from curator.compute.worlds import experiment, jax_devices, workspace  # noqa: E402
from curator.compute.worlds.settings import Settings  # noqa: E402
from curator.compute.worlds.world import ObservedCells  # noqa: E402

case, out, *shared = sys.argv[1:]
workspace.CPU_BLOCK_BYTES = 24_000  # several blocks, even of a small matrix
if shared:
    jax_devices.join(shared[0], int(shared[1]), int(shared[2]), "cpu")
with np.load(case) as file:
    truth, seen, rank, count = file["truth"], file["seen"], int(file["rank"]), int(file["worlds"])
worlds, stop = [], threading.Event()


def keep(world):
    worlds.append(np.vstack(list(world.strips())))
    # Only the first process is told to stop. The others must hear of it.
    if len(worlds) == count - 1 and shared[2:] != ["1"]:
        stop.set()


data = ObservedCells.of(*np.nonzero(seen), truth[seen], truth.shape)
found = experiment.run(data, Settings(rank, count, device="cpu"), stop=stop, each_world=keep)
np.savez(out, worlds=worlds, device=found.quality.device, area=found.parts["all"].worst.area)
