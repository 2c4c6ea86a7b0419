"""The audit on a generated heavy-tailed graph: a change of rank beside peeling again.

python benchmarks/audit.py [MILLIONS OF OBSERVATIONS]
"""

import sys
import time

import numpy as np
import polars as pl

from curator import Project
from curator.compute.graph import kernels


def timed(work, *arguments, **keywords):
    start = time.perf_counter()
    return work(*arguments, **keywords), time.perf_counter() - start


def generated(rows):
    rng, project = np.random.default_rng(0), Project()
    sizes = {"user": rows // 15, "item": rows // 40}
    weights = {name: 1 + rng.pareto(1.5, size) for name, size in sizes.items()}
    project.import_(
        pl.DataFrame({name: rng.choice(len(own), rows, p=own / own.sum()) for name, own in weights.items()})
    )
    users = np.arange(sizes["user"])
    project.attributes(pl.DataFrame({"id": users, "age": 18 + users % 60}), "users")
    return project


def main(millions=10.0):
    project = generated(int(millions * 1e6))
    audit, first = timed(project.audit, 5, group="age")
    changes = [timed(project.audit, rank, group="age")[1] for rank in range(6, 16)]
    graph = project._snapshot().graph
    peeling = min(
        timed(kernels.peel_to_thresholds, *graph.adjacency, graph.thresholds(10, 10))[1] for _ in range(3)
    )
    print(f"{audit.observations:,} observations; the first audit with groups takes {first:.2f} s")
    print(
        f"slowest of 10 rank changes: {1000 * max(changes):.1f} ms",
        f"({peeling / max(changes):.0f} times as fast as peeling again)",
    )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
