"""What `serve --live` gains, by `simulate --live`, as a share of what `plan grow` gains with hindsight.

CURATOR_DATA=FOLDER python benchmarks/live_dispatch.py [--runs 10] [--data NAME...] [--turnout NAME...]
"""

import argparse
import contextlib
import math
import os
from pathlib import Path
from unittest import mock

from curator import Project
from curator.campaign.rehearsal import visits as rehearsing

BUDGET = 2_000
DATA = {
    "movielens": ("ml-100k/u.data", 50),
    "vtaiwan": ("polis-vtaiwan-uberx/votes.csv", 20),
    "vtaiwan-moderated": ("polis-vtaiwan-uberx", 20),
    "movielens-20": ("ml-100k/u.data", 20),
    "movietweetings": ("movietweetings-100k/ratings.dat", 10),
}
TURNOUTS = {
    "thin": {"visitors": 283, "stay": 6, "response_rate": 0.8},
    "turns": {"stay": math.inf, "response_rate": 1},
    "half": {"visitors": 141, "stay": 6, "response_rate": 0.8},
    "half-ebbing": {"visitors": 141, "stay": 6, "response_rate": 0.8},
    "quarter": {"visitors": 70, "stay": 6, "response_rate": 0.8},
}


def ebbing(visitors):
    """A rehearsal's clock on which arrivals die away exponentially, as they do after an invitation."""

    def now(chooser):
        return -math.log(max(1 - chooser.turnout.requests / (1.1 * 6 * visitors), 0.01))

    return mock.patch.object(rehearsing._Replanned, "_now", now)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--data", nargs="+", choices=DATA, default=DATA)
    parser.add_argument("--turnout", nargs="+", choices=TURNOUTS, default=TURNOUTS)
    options = parser.parse_args()
    print("data | turnout | hindsight | live | its worst run | nearest item | fixed plan | below nearest")
    for name in options.data:
        (path, rank), project = DATA[name], Project()
        project.import_(Path(os.environ["CURATOR_DATA"]) / path)
        for turnout in options.turnout:
            settings = {"budget": BUDGET, "runs": options.runs, "time_limit": 600, **TURNOUTS[turnout]}
            with ebbing(settings["visitors"]) if "ebbing" in turnout else contextlib.nullcontext():
                runs = project.simulate(rank, live=True, **settings).runs
            gains = runs.pivot("strategy", index="run", values="gain")
            live, best, nearest = gains["live"], gains["hindsight"], gains["nearest-item"]
            shares = [live.sum() / best.sum(), (live / best).min()]
            shares += [other.sum() / best.sum() for other in (nearest, gains["fixed-plan"])]
            figures = f"{best.mean():.1f}", *(f"{share:.1%}" for share in shares), (live < nearest).sum()
            print(name, turnout, *figures, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
