"""A total budget spent in stages at a hidden response, against `plan grow` for as many answers as came.

python benchmarks/staged_campaign.py [--seeds 10] [--only NAME] [--dropout 0.2] [--files]
python benchmarks/staged_campaign.py --people

The rounds are `simulate`'s. With --files they go through `plan next`, `export` and `collect`.
"""

import argparse
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from planning import public

from curator.campaign.rehearsal.rounds import PLANNED, Script, play
from curator.planning.effort import Effort
from curator.planning.objectives import solve
from curator.planning.pipeline import prepare
from curator.planning.request import Request

CASES = {
    "ml-20": ("ml-100k", 20),
    "ml-50": ("ml-100k", 50),
    "tweetings": ("movietweetings-100k", 10),
    "vtaiwan": ("polis-vtaiwan-uberx", 20),
}
BUDGET, ROUNDS = 1_000, 6


def on_paper(name, problem, options, seed):
    """Each round's tasks, the answers in all, and the gain."""
    played = list(play(problem, PLANNED, Script(ROUNDS, 1, options.time_limit, seed), 1))
    sizes, answered = np.diff([0, *(len(asked) for asked, _ in played)]).tolist(), played[-1][1]
    return sizes, len(answered), int(problem.gained(answered).sum())


def through_files(name, problem, options, seed):
    (data, rank), rng, sizes = CASES[name], np.random.default_rng(seed), []
    project, response = public.__wrapped__(data), problem.response
    present = project._snapshot().ids("users").filter(rng.random(problem.graph.num_users) >= response.dropout)
    effort = {"time_limit": options.time_limit, "seed": seed}
    plan = project.plan("grow", rank=rank, total_budget=BUDGET, include_unmoderated=True, **effort)
    with tempfile.TemporaryDirectory() as folder:
        while len(plan.tasks):
            sizes.append(project.export("csv", sheet := Path(folder) / f"{len(sizes)}.csv").tasks)
            answered = plan.tasks.filter(rng.random(plan.size) < response.user_rates[0])
            answered = answered.filter(pl.col("user").is_in(present.implode()))
            answered.select("task_id", value=1).write_csv(sheet)
            project.collect(sheet)
            plan = project.plan_next()
    audit = project.audit(rank)
    gain = audit.users.in_core + audit.items.in_core - int(problem.core.sum())
    return sizes, project.status().tasks["answered"], gain


def staged(name: str, options: argparse.Namespace) -> None:
    data, rank = CASES[name]
    snapshot = public(data)._snapshot()

    def posed(**more):
        request = Request.of("grow", rank=rank, budget=BUDGET, include_unmoderated=True, **more)
        return prepare(snapshot, request).problem

    @cache
    def hindsight(answers: int) -> int:
        problem = replace(posed(), budget=answers)
        return int(problem.gained(solve(problem, Effort(rounds=4, is_rough=True)).solution.tasks).sum())

    for rate in options.rates:
        problem, rows = posed(response_rate=rate, dropout=options.dropout), []
        for seed in range(options.seeds):
            sizes, answers, gain = (through_files if options.files else on_paper)(
                name, problem, options, seed
            )
            rows.append((gain / hindsight(answers), gain, sum(sizes), np.count_nonzero(sizes)))
        share, gain, tasks, rounds = np.transpose(rows)
        print(
            f"{name} at {rate:.0%}: {share.mean():.1%} of hindsight, worst {share.min():.1%}; "
            f"gain {gain.mean():.0f}, {tasks.mean():.0f} tasks, "
            f"{rounds.mean():.1f} rounds, such as {sizes}",
            flush=True,
        )


def people() -> None:
    project = public("ml-100k")
    limits = {"rank": 50, "budget": BUDGET, "max_per_user": 25}
    most_used = project.plan("grow", **limits).loads["user"].to_list()
    for number in (50, 100):
        chosen = project.plan("grow", **limits, max_people=number)
        used = project.plan("grow", **limits, available=most_used[:number])
        print(f"{number} people: gain {chosen.gain}, bound {chosen.bound}; the most used gain {used.gain}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--rates", type=float, nargs="+", default=[0.5, 0.7, 0.9, 1])
    parser.add_argument("--dropout", type=float, default=0)
    parser.add_argument("--time-limit", type=float, default=10)
    parser.add_argument("--files", action="store_true")
    parser.add_argument("--people", action="store_true")
    arguments = parser.parse_args()
    if arguments.people:
        people()
    else:
        for case in [arguments.only] if arguments.only else CASES:
            staged(case, arguments)
