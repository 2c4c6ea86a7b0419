"""What `serve --live` gains wherever it is cut off, beside the nearest-item rule and hindsight.

CURATOR_DATA=FOLDER python benchmarks/live_dispatch.py [--runs 10] [--data NAME...] [--together N | --turns]

Dispatch is not told when visitors will stop coming, so one run gives every cut-off.
"""

import argparse
import math
import os
from pathlib import Path

import numpy as np

from curator import Project
from curator.campaign.rehearsal.rounds import Script
from curator.campaign.rehearsal.visits import Visiting
from curator.planning.problem import Problem, Response, Rules

BUDGET, VISITORS, STAY, RESPONSE = 2_000, 283, 6, 0.8
CUTS = (35, 50, 70, 100, 141, 200, VISITORS)
DATA = {
    "movielens": ("ml-100k/u.data", 50),
    "movielens-20": ("ml-100k/u.data", 20),
    "movietweetings": ("movietweetings-100k/ratings.dat", 10),
    "vtaiwan": ("polis-vtaiwan-uberx/votes.csv", 20),
}


def problem_of(name, response):
    (path, rank), project = DATA[name], Project()
    project.import_(Path(os.environ["CURATOR_DATA"]) / path)
    graph = project._snapshot().graph
    answering = Response.uniform(graph, response)
    return Problem(graph, graph.thresholds(rank, rank), "grow", Rules.free(graph), BUDGET, response=answering)


def gains(problem, play, takes_turns):
    """At each cut-off: after so many visitors or, where they take turns, after that share of the answers."""
    users = play.answered.users
    if takes_turns:
        kept = [np.arange(len(users)) < len(users) * cut / VISITORS for cut in CUTS]
    else:
        order = list(dict.fromkeys(play.asked.users.tolist()))
        kept = [np.isin(users, order[:cut]) for cut in CUTS]
    return [problem.gained(play.answered[mask]).sum() for mask in kept]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--data", nargs="+", choices=DATA, default=DATA)
    parser.add_argument("--turns", action="store_true", help="everyone takes turns, and answers all")
    parser.add_argument("--together", type=int, default=1, help="visitors who are there at once")
    options = parser.parse_args()
    visiting = Visiting(None, math.inf) if options.turns else Visiting(VISITORS, STAY, options.together)
    print("data | live over nearest, cut off at", *CUTS, "| hindsight | live | its worst run | nearest")
    for name in options.data:
        problem, found = problem_of(name, 1 if options.turns else RESPONSE), {}
        for run in range(1, options.runs + 1):
            for play in visiting(problem, Script(1, 1, 600, 0), run):
                found.setdefault(play.strategy, []).append(
                    gains(problem, play, options.turns or options.together > 1)
                )
        live, nearest, best = (np.array(found[way]) for way in ("live", "nearest-item", "hindsight"))
        ratios = " ".join(f"{ratio:.0%}" for ratio in live.sum(0) / nearest.sum(0))
        live, nearest, best = live[:, -1], nearest[:, -1], best[:, -1]
        shares = live.sum() / best.sum(), (live / best).min(), nearest.sum() / best.sum()
        print(
            name, ratios, f"{best.mean():.1f}", *(f"{share:.1%}" for share in shares), sep=" | ", flush=True
        )


if __name__ == "__main__":
    main()
