"""How often `results` covers a known mean, and how often it finds a difference that is not there.

python -m benchmarks.results
"""

import numpy as np
import polars as pl
from scipy import stats

from curator.findings.results.answers import AnswerSet
from curator.findings.results.tallies import compare, mean_columns, tally
from curator.store.scale import AGREE, STARS
from tests.results.test_intervals import LAWS

DRAWS, SURVEYS, ITEMS = 10_000, 200, 30
ALIKE = {
    "split votes": (AGREE, [0.5, 0.2, 0.3]),
    "lopsided votes": (AGREE, [0.93, 0.02, 0.05]),
    "even stars": (STARS, [0.2] * 5),
    "mostly five stars": (STARS, [0.04, 0.01, 0.02, 0.08, 0.85]),
}


def coverage(rng):
    print("answers | how many | covers | Student's t covers | width over t's")
    for name, law in LAWS.items():
        population = law(rng, 100_000)
        for size in (2, 5, 20, 200):
            drawn, truth = rng.choice(population, (DRAWS, size)), population.mean()
            found = mean_columns(np.repeat(np.arange(DRAWS), size), drawn.ravel(), (1, 5))
            margin = stats.t.ppf(0.975, size - 1) * stats.sem(drawn, axis=1)
            ours, students = (
                (found["low"] <= truth) & (truth <= found["high"]),
                abs(drawn.mean(axis=1) - truth) <= margin,
            )
            width = (found["high"] - found["low"]).mean() / (2 * margin.mean())
            print(f"{name} | {size} | {ours.mean():.3f} | {students.mean():.3f} | {width:.2f}")


def false_differences(rng):
    print(f"answers | sizes of groups that think alike | surveys of {ITEMS} items with any difference")
    for name, (scale, chances) in ALIKE.items():
        for sizes in ((5, 500), (6, 25, 150), (200, 200)):
            wrong = 0
            for _ in range(SURVEYS):
                groups = [answers_of(rng, scale, chances, size) for size in sizes]
                cells = pl.concat(tally(group, "mean") for group in groups)
                wrong += "differ" in compare(cells, groups[0], "mean", tested=True)["groups"]
            print(f"{name} | {sizes} | {wrong / SURVEYS:.3f}")


def answers_of(rng, scale, chances, people):
    items, users = np.indices((ITEMS, people)).reshape(2, -1)
    classes, values = rng.choice(len(chances), len(items), p=chances), np.array(scale.values)
    none, span = np.zeros(len(items), bool), (values.min(), values.max())
    return AnswerSet(users, items, values[classes], classes, none, none, scale.choices, span, scale)


if __name__ == "__main__":
    coverage(np.random.default_rng(0))
    false_differences(np.random.default_rng(0))
