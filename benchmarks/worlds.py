"""Possible worlds against the plain method, in one run. Needs only NumPy and JAX, on a CPU or a GPU.

Usage: python benchmarks/worlds.py [--worlds N] [--device gpu] [--jit-plain]

It reads MovieLens 100k from the folder that CURATOR_DATA names, or else generates ratings of that shape.
Both methods are timed from the observations to the last world, and one routine then judges both.
"""

import argparse
import os
import sys
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from worlds_plain import plain_worlds

from curator.compute.worlds.search import Search
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.workspace import Workspace
from curator.compute.worlds.world import ObservedCells

RANK, SHAPE, FIT_TOLERANCE, RANK_TOLERANCE = 50, (943, 1682), 1e-3, 1e-2


def ratings():
    if folder := os.environ.get("CURATOR_DATA"):
        rows = np.loadtxt(Path(folder, "ml-100k", "u.data"), np.int64)
        return "MovieLens 100k", ObservedCells.of(rows[:, 0] - 1, rows[:, 1] - 1, rows[:, 2], SHAPE)
    random = np.random.default_rng(0)
    chances = np.outer(random.lognormal(0, 0.9, SHAPE[0]), random.gamma(0.5, 1, SHAPE[1]))
    users, items = np.nonzero(random.random(SHAPE) < 0.07 * chances / chances.mean())
    tastes = random.normal(size=(SHAPE[0], 8)) @ random.normal(0, 0.25, (8, SHAPE[1]))
    values = np.rint(3.5 + tastes[users, items] + random.normal(0, 0.85, len(users))).clip(1, 5)
    return "generated ratings", ObservedCells.of(users, items, values, SHAPE)


def curator_worlds(data, count, device):
    tolerances = {"fit_tolerance": FIT_TOLERANCE, "rank_tolerance": RANK_TOLERANCE}
    work = Workspace(data, Settings(RANK, count, device=device, **tolerances))
    return work.devices.name, list(Search(work).worlds())


def timed(work):
    start, cpu = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - start, time.process_time() - cpu


def judge(data, worlds):
    """Errors by the definition, from each dense world's singular values, and NAE on every unobserved cell."""
    unobserved = np.ones(data.shape, bool)
    unobserved[data.users, data.items] = False
    width, count = np.ptp(data.values), len(worlds)
    worst = np.ptp(worlds, axis=0)[unobserved] / width
    pairs = [
        abs(worlds[n] - worlds[(n + count // 3 + 1) % count])[unobserved].mean() / width for n in range(count)
    ]
    spectra = (np.linalg.eigvalsh(world @ world.T) for world in (each.astype(np.float64) for each in worlds))
    return {
        "fit error": max(np.square(world[data.users, data.items] - data.values).mean() for world in worlds),
        "rank error": max(spectrum[:-RANK].sum() / data.num_cells for spectrum in spectra),
        "median worst": np.median(worst),
        "area worst": worst.mean(),
        "area pairwise": np.mean(pairs),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--worlds", type=int, default=100)
    parser.add_argument("--device", default="auto", help="auto, cpu or gpu")
    parser.add_argument("--gamma", type=float, default=0.011, help="the plain method's push")
    parser.add_argument(
        "--jit-plain", action="store_true", help="run the plain method's steps on JAX's device"
    )
    options = parser.parse_args()
    name, data = ratings()

    _, *cold = timed(lambda: curator_worlds(data, options.worlds, options.device))
    (device, worlds), *warm = timed(lambda: curator_worlds(data, options.worlds, options.device))
    ours = judge(data, np.array([np.vstack(list(world.strips())) for world in worlds]))
    worlds, *plain = timed(
        lambda: list(plain_worlds(data, RANK, options.worlds, options.gamma, options.jit_plain))
    )
    theirs = judge(data, np.array(worlds))

    print(f"{name}, rank {RANK}, {options.worlds} worlds, on {device}")
    print(f"{'':16}{'plain':>10}{'curator':>10}")
    for figure in ours:
        print(f"{figure:16}{theirs[figure]:10.4f}{ours[figure]:10.4f}")
    print(f"plain method: {plain[0]:.1f} s ({plain[1]:.1f} s of CPU)")
    for label, (wall, cpu) in (("first run, with any compiling", cold), ("second run", warm)):
        print(f"curator, {label}: {wall:.1f} s ({cpu:.1f} s of CPU), {plain[0] / wall:.1f} times as fast")
    within = ours["fit error"] <= FIT_TOLERANCE and ours["rank error"] <= RANK_TOLERANCE
    if not (within and ours["median worst"] >= theirs["median worst"] and plain[0] >= 20 * cold[0]):
        sys.exit("Short of the target: 20 times as fast, within the tolerances, with no less disagreement.")


if __name__ == "__main__":
    main()
