"""Plans on public data, beside random asking, cheapest-first, and a plain CP-SAT model given the same time.

    CURATOR_DATA=FOLDER python benchmarks/planning.py [--only NAME] [grow caps connect response limits]

Every gain is recomputed from the graph, except CP-SAT's, which is its model's and so may flatter it.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
from ortools.sat.python import cp_model

from curator import Project
from curator.campaign.rehearsal.rounds import cheapest_first, random_tasks
from curator.compute.graph.cores import neighbours_within
from curator.planning.pipeline import prepare
from curator.planning.request import Request
from curator_datasets import card

GROW = [
    *[("ml-100k", rank, budget) for rank in (20, 50) for budget in (200, 1_000, 5_000)],
    ("ml-100k", 90, 1_000),
    ("ml-100k", 100, 1_000),
    ("movietweetings-100k", 10, 1_000),
    ("movietweetings-100k", 20, 2_000),
    ("polis-vtaiwan-uberx", 20, 1_000),
    ("fb15k-237", 20, 2_000),
    ("gowalla-lightgcn", 20, 200),
    ("gowalla-lightgcn", 20, 2_000),
    ("snap-ego-facebook", 20, 200),
]
CAPPED = [
    ("ml-100k", 80, 1_000),
    ("movietweetings-100k", 20, 2_000),
    ("ml-latest-small", 50, 1_000),
    ("fb15k-237", 20, 2_000),
    ("snap-ego-facebook", 20, 200),
]
LIMITED = {
    "movietweetings-100k": [
        ("identify --rank 20", 2),
        ("grow --rank 20 --coverage 0.8 --response-rate 0.5", 2),
        ("connect --budget 1e9", 2),
    ],
    "ml-latest-small": [("connect --rank 20 --max-per-user 5", 4)],
}
MIN_PEER_SECONDS = 1.0


@cache
def public(name):
    project, dataset = Project(), card(name)
    project.import_(
        *(Path(os.environ["CURATOR_DATA"]) / name / file for file in dataset.files), **dataset.options
    )
    return project


def timed(work, *arguments, **keywords):
    began = time.perf_counter()
    return work(*arguments, **keywords), time.perf_counter() - began


def plain_cp_sat(problem, seconds):
    """Choose nodes so that each side's deficits fit the budget. Building the model is not timed."""
    graph, model, outside = problem.graph, cp_model.CpModel(), np.flatnonzero(~problem.core).tolist()
    needs = problem.thresholds - neighbours_within(graph, problem.core)
    chosen = {node: model.new_bool_var("") for node in outside}
    lacks = {node: model.new_int_var(0, int(needs[node]), "") for node in outside}
    for node in outside:
        held = sum(chosen[other] for other in graph.neighbours(node).tolist() if other in chosen)
        model.add(lacks[node] + held >= int(needs[node])).only_enforce_if(chosen[node])
    for is_user in (True, False):
        side = (lacks[node] for node in outside if (node < graph.num_users) == is_user)
        model.add(sum(side) <= problem.budget * (2 if graph.is_undirected else 1))
    model.maximize(sum(chosen.values()))
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = max(seconds, MIN_PEER_SECONDS)
    return int(solver.objective_value) if solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE) else 0


def grow(only):
    print("dataset | rank | budget | random | cheapest first (s) | CP-SAT | gain | bound | gap | seconds")
    for name, rank, budget in (row for row in GROW if only in row[0]):
        project = public(name)
        plan, seconds = timed(project.plan, "grow", rank=rank, budget=budget)
        problem = prepare(project._snapshot(), Request.of("grow", rank=rank, budget=budget)).problem
        greedy, greedy_seconds = timed(cheapest_first, problem)
        peers = (
            problem.gained(random_tasks(problem)).sum(),
            f"{problem.gained(greedy).sum()} ({greedy_seconds:.2f})",
            plain_cp_sat(problem, seconds),
        )
        ours = plan.gain, plan.bound, f"{plan.bound / max(1, plan.gain) - 1:.1%}", f"{seconds:.1f}"
        print(name, rank, budget, *peers, *ours, sep=" | ", flush=True)


def caps(only):
    print("dataset | rank | budget | limit | cheapest first | gain | bound | seconds")
    for name, rank, budget in (row for row in CAPPED if only in row[0]):
        project = public(name)
        users = project._snapshot().ids("users")
        some = users.filter(np.random.default_rng(0).random(len(users)) < 0.3).to_list()
        for limit, value in {"max_per_user": 1, "max_per_item": 2, "available": some}.items():
            options = {"rank": rank, "budget": budget, limit: value}
            plan, seconds = timed(project.plan, "grow", **options, time_limit=10)
            problem = prepare(project._snapshot(), Request.of("grow", **options)).problem
            greedy = problem.gained(cheapest_first(problem)).sum()
            print(
                name,
                rank,
                budget,
                limit,
                greedy,
                plan.gain,
                plan.bound,
                f"{seconds:.1f}",
                sep=" | ",
                flush=True,
            )


def connect(_):
    project = public("ml-100k")
    graph = project._snapshot().graph
    edges = np.c_[graph.users, graph.items + graph.item_offset].tolist()
    _, peer = timed(lambda: nx.core_number(nx.Graph(edges)))
    print("rank | tasks | heaviest load | optimal | seconds | over NetworkX's time for the cores alone")
    for rank in (5, 10, 20, 30, 50):
        plan, seconds = timed(project.plan, "connect", rank=rank)
        figures = plan.to_dict()
        print(
            rank,
            figures["tasks"],
            figures["heaviest_load"],
            plan.optimal,
            f"{seconds:.2f}",
            f"{seconds / peer:.1f}",
            sep=" | ",
        )


def response(_):
    """Fresh draws with another generator, each peeled from the whole graph."""
    project, rng = public("ml-100k"), np.random.default_rng(1)
    snapshot = project._snapshot()
    graph, before = snapshot.graph, project.audit(50)
    print(
        "response | dropout | tasks | gain if all answer | promised | mean of 1,000 draws | 10th percentile"
    )
    for rate, dropout in ((0.8, 0), (1, 0.2), (0.5, 0)):
        plan = project.plan("grow", rank=50, budget=1_000, response_rate=rate, dropout=dropout)
        users, items = (
            snapshot.rows_of_ids("users", plan.tasks["user"]),
            snapshot.rows_of_ids("items", plan.tasks["item"]),
        )
        gains = []
        for _ in range(1_000):
            answered = (rng.random(len(users)) < rate) & (rng.random(graph.num_users) >= dropout)[users]
            inside = _core(graph.with_pairs(users[answered], items[answered]), 50)
            gains.append(inside - before.users.in_core - before.items.in_core)
        print(
            rate,
            dropout,
            len(users),
            plan.gain,
            plan.expected_gain,
            np.mean(gains),
            np.quantile(gains, 0.1),
            sep=" | ",
            flush=True,
        )


def limits(_):
    """Whole commands, with their solver's process, beside one that has next to nothing to search."""
    with tempfile.TemporaryDirectory() as folder:
        print("dataset | command | limit | exit code | seconds")
        for name, commands in LIMITED.items():
            path, dataset = Path(folder, f"{name}.duckdb"), card(name)
            files = (Path(os.environ["CURATOR_DATA"], name, file) for file in dataset.files)
            Project(path).import_(*files, **dataset.options)
            for command, limit in [("grow --rank 20 --budget 1", 45), *commands]:
                words = ["plan", *command.split(), path, "--time-limit", str(limit)]
                done, seconds = timed(
                    subprocess.run, [sys.executable, "-m", "curator", *words], capture_output=True
                )
                print(name, command, limit, done.returncode, f"{seconds:.1f}", sep=" | ", flush=True)
    pairs = Project()
    pairs.import_(pl.DataFrame({"user": np.arange(50_000), "item": np.arange(50_000)}))
    print("50,000 disjoint pairs, rank 3, 1,000 tasks: gain", pairs.plan("grow", rank=3, budget=1_000).gain)


def _core(graph, rank):
    inside = graph.degrees >= rank
    while (weak := inside & (neighbours_within(graph, inside) < rank)).any():
        inside &= ~weak
    return inside.sum()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["grow", "caps", "connect", "response", "limits"])
    parser.add_argument("--only", default="", help="part of a dataset's name")
    arguments = parser.parse_args()
    public("ml-100k").plan("grow", rank=20, budget=10)  # compiles the kernels
    for part in arguments.parts:
        {run.__name__: run for run in (grow, caps, connect, response, limits)}[part](arguments.only)
