"""A total budget spent in stages at a hidden response, against `plan grow` for as many answers as came.

python benchmarks/staged_campaign.py [--seeds 10] [--only NAME] [--dropout 0.2]
python benchmarks/staged_campaign.py --people

The rounds are `simulate`'s, which are those of `plan next` without the files.
"""

import argparse
from dataclasses import replace
from functools import cache

import numpy as np
from planning import public

from curator.campaign.rehearsal.rounds import PLANNED, Script, play
from curator.planning.context import prepare
from curator.planning.effort import Effort
from curator.planning.objectives import solve
from curator.planning.request import Request

CASES = {
    "ml-20": ("ml-100k", 20),
    "ml-50": ("ml-100k", 50),
    "tweetings": ("movietweetings-100k", 10),
    "vtaiwan": ("polis-vtaiwan-uberx", 20),
}
BUDGET, ROUNDS = 1_000, 6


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
            played = list(play(problem, PLANNED, Script(ROUNDS, 1, options.time_limit, seed), 1))
            asked, answered = played[-1]
            gain, sizes = (
                int(problem.gained(answered).sum()),
                np.diff([0, *(len(so_far) for so_far, _ in played)]),
            )
            rows.append((gain / hindsight(len(answered)), gain, len(asked), np.count_nonzero(sizes)))
        share, gain, tasks, rounds = np.transpose(rows)
        print(
            f"{name} at {rate:.0%}: {share.mean():.1%} of hindsight, worst {share.min():.1%}; "
            f"gain {gain.mean():.0f}, {tasks.mean():.0f} tasks, "
            f"{rounds.mean():.1f} rounds, such as {sizes.tolist()}",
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
    parser.add_argument("--people", action="store_true")
    arguments = parser.parse_args()
    if arguments.people:
        people()
    else:
        for case in [arguments.only] if arguments.only else CASES:
            staged(case, arguments)
