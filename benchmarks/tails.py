"""How often the 95% interval holds the true α, beside Hill's estimator from the same degree on.

python benchmarks/tails.py [SAMPLES FOR EACH LAW]
"""

import sys

import numpy as np
from scipy.stats import gamma, yulesimon

from curator.audit.tails import fit_tail

SIZE = 5_000
LAWS = {
    "Pareto from 5, rounded down": (2.5, lambda rng: np.floor(5 * (1 + rng.pareto(2.5, SIZE)))),
    "Pareto from 1, rounded down": (1.5, lambda rng: np.floor(1 + rng.pareto(1.5, SIZE))),
    "Pareto from 3, rounded": (1.2, lambda rng: np.rint(3 * (1 + rng.pareto(1.2, SIZE)))),
    "Pareto from 2, rounded up": (2.0, lambda rng: np.ceil(2 * (1 + rng.pareto(2.0, SIZE)))),
    "Zipf": (1.3, lambda rng: rng.zipf(2.3, SIZE)),
    "Poisson with a Pareto mean": (1.5, lambda rng: rng.poisson(5 * (1 + rng.pareto(1.5, SIZE)))),
    "Yule (preferential attachment)": (2.0, lambda rng: yulesimon.rvs(2.0, size=SIZE, random_state=rng)),
    "Lomax, scale 5": (2.0, lambda rng: np.ceil(5 * rng.pareto(2.0, SIZE))),
    "Lomax, scale 30": (1.5, lambda rng: np.ceil(30 * rng.pareto(1.5, SIZE))),
}


def hill_covers(degrees, x_min, alpha):
    tail = degrees[degrees >= x_min]
    low, high = gamma.ppf([0.025, 0.975], len(tail)) / np.log(tail / (x_min - 0.5)).sum()
    return low <= alpha <= high


def main(samples=300):
    print("law | α | mean estimate | mean width | covered | called a power law | Hill covered")
    for name, (alpha, draw) in LAWS.items():
        rng, rows = np.random.default_rng(0), []
        for _ in range(samples):
            fit = fit_tail(degrees := draw(rng).astype(int))
            covered, peer = fit.low <= alpha <= fit.high, hill_covers(degrees, fit.x_min, alpha)
            rows.append((fit.alpha, fit.high - fit.low, covered, fit.power_law, peer))
        estimate, width, *shares = np.mean(rows, axis=0)
        print(
            name,
            alpha,
            f"{estimate:.2f}",
            f"{width:.2f}",
            *(f"{share:.0%}" for share in shares),
            sep=" | ",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
