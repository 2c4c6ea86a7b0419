"""Do the verdict's intervals cover, and what does aiming save? On Jester, where every answer is known.

    CURATOR_DATA=FOLDER python benchmarks/verdict_jester.py [coverage] [savings] [orders] [--draws 1000]

It takes the 7,200 people who rated all 100 jokes, and hides cells down to a heavy-tailed sample in which
people rate what they like. `orders` also runs ppi-python, if it is installed.
"""

import argparse
from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
from jester import FEWEST_RATINGS, TAIL_INDEX, fully_rated
from repeated_tests import Campaign, Repeater
from scipy.optimize import brentq

ANSWERS = 1000
LEANING = 0.25  # a joke that is liked one point more is e^0.25 times as likely to be rated


def liked_sample(ratings, random):
    people, jokes = ratings.shape
    counts = (FEWEST_RATINGS * (1 + random.pareto(TAIL_INDEX, people))).astype(int)
    appeal = random.permutation(1 / np.arange(1, jokes + 1)) * np.exp(LEANING * ratings)
    return (random.exponential(size=ratings.shape) / appeal).argsort(axis=1).argsort(axis=1) < counts[:, None]


def factorised(left, seen, rank, penalty):
    factors = [None, np.random.default_rng(0).normal(0, 0.3, (seen.shape[1], rank))]
    for side in (0, 1) * 8:
        known, values, other = (seen, left, factors[1]) if side == 0 else (seen.T, left.T, factors[0])
        grams = (known @ (other[:, :, None] * other[:, None]).reshape(len(other), -1)).reshape(-1, rank, rank)
        factors[side] = np.linalg.solve(grams + penalty * np.eye(rank), (known * values @ other)[..., None])[
            ..., 0
        ]
    return factors[0] @ factors[1].T


def fitted_models(ratings, seen):
    mean = ratings[seen].mean()
    jokes = mean + (seen * (ratings - mean)).sum(axis=0) / (seen.sum(axis=0) + 5) + 0 * ratings

    def people(base):
        return (seen * (ratings - base)).sum(axis=1, keepdims=True) / (seen.sum(axis=1, keepdims=True) + 3)

    biases = jokes + people(jokes)
    models = {
        "mean": mean + 0 * ratings,
        "joke means": jokes,
        "user means": mean + people(mean) + 0 * ratings,
        "biases": biases,
        "biases, rank 5": biases + factorised(ratings - biases, seen, 5, 60),
        "rank 2": factorised(ratings, seen, 2, 10),
        "rank 5": factorised(ratings, seen, 5, 30),
        "rank 10": factorised(ratings, seen, 10, 60),
    }
    return {name: model.clip(-10, 10) for name, model in models.items()}


class Setting:
    def __init__(self):
        random, self.ratings = np.random.default_rng(0), fully_rated()
        self.seen = liked_sample(self.ratings, random)
        self.held_out = self.seen & (random.random(self.seen.shape) < 0.2)
        self.models = fitted_models(self.ratings, self.seen & ~self.held_out)
        self.losses = {name: np.square(model - self.ratings) for name, model in self.models.items()}
        self.risks = {name: loss[~self.seen].mean() for name, loss in self.losses.items()}
        self.passive = {name: loss[self.held_out].mean() for name, loss in self.losses.items()}
        self.picked, self.best = (min(each, key=each.get) for each in (self.passive, self.risks))
        thirds = np.array_split(np.argsort(self.ratings.mean(axis=1)), 3)
        self.groups = dict(zip(("stern", "middling", "generous"), thirds, strict=True))

    def repeater(self, names, campaign):
        models = names if isinstance(names, dict) else {name: self.models[name] for name in names}
        return Repeater(self.ratings, self.seen, models, campaign)

    def equals(self):
        """The best model, worsened by a shift until it is exactly as good as the passive test's favourite."""
        best, frame = self.models[self.best], ~self.seen
        excess = lambda shift: np.square(best + shift - self.ratings)[frame].mean() - self.risks[self.picked]  # noqa: E731
        return {"a": self.models[self.picked], "b": best + brentq(excess, -20, 0)}


def coverage(setting, draws):
    plain, pair = Campaign(ANSWERS, groups=setting.groups), (setting.picked, setting.best)
    rates = np.zeros(len(setting.ratings))
    for members, rate in zip(setting.groups.values(), (0.25, 0.5, 0.75), strict=True):
        rates[members] = rate
    few = setting.repeater(pair, plain)
    busy = slice(0, 150)
    panel = {name: setting.models[name][busy] for name in pair}
    on_panel = lambda campaign: Repeater(setting.ratings[busy], setting.seen[busy], panel, campaign)  # noqa: E731
    cases = {
        "two models": few,
        "three models": setting.repeater((*pair, "joke means"), plain),
        "response 25%, 50%, 75% by group": setting.repeater(
            pair, replace(plain, tasks=2 * ANSWERS, rates=rates)
        ),
        "150 people, at most 7 tasks each": on_panel(Campaign(ANSWERS, per_user=7)),
        "the same, at most 11 a joke": on_panel(Campaign(ANSWERS, per_user=7, per_item=11)),
        "150 people, of whom half never come": on_panel(Campaign(2 * ANSWERS, per_user=14, present=0.5)),
        "two phases, 5 candidates a task": on_panel(
            Campaign(ANSWERS, candidates=5 * ANSWERS / (~setting.seen[busy]).sum())
        ),
    }
    print(f"{'Share of intervals that cover':40} risks, least  differences, least  in parts, least")
    for name, repeater in cases.items():
        shares = repeater.repeat(draws).group_by("part", "quantity", "is_pair").agg(pl.mean("covers"))
        whole, parts = shares.filter(part="all"), shares.filter(pl.col("part") != "all")
        least = [
            each["covers"].min() for each in (whole.filter(is_pair=False), whole.filter(is_pair=True), parts)
        ]
        print(f"{name:40} {least[0]:12.3f} {least[1]:19.3f} {least[2]:16.3f}", flush=True)
    for looks in (1, 4):
        rows = setting.repeater(setting.equals(), Campaign(ANSWERS, looks=looks)).repeat(draws)
        ever = rows.filter(part="all", is_pair=True).group_by("draw").agg(pl.any("settled"))["settled"]
        print(f"Equal models called settled over {looks} looks: {ever.mean():.3f}", flush=True)


def savings(setting, draws):
    """How many answers a uniform sample's plain mean needs for the same width, for each answer of ours."""
    frame, rows = ~setting.seen, []
    for pair in combinations(setting.models, 2):
        found = setting.repeater(pair, Campaign(ANSWERS)).repeat(draws // 25).filter(part="all", is_pair=True)
        spread = (setting.losses[pair[0]] - setting.losses[pair[1]])[frame].std()
        needed = 1 / ((found["width"].mean() / 2 / 1.96 / spread) ** 2 + 1 / frame.sum())
        is_right = (found["estimate"] * found["truth"] > 0).mean()
        rows.append((" / ".join(pair), needed / ANSWERS, found["covers"].mean(), is_right))
    table = pl.DataFrame(rows, ["pair", "saving", "covers", "right"], orient="row")
    print(table.sort("saving"), table.describe().drop("pair"), sep="\n")


def orders(setting, draws):
    """The share of the pairs that each method puts in their true order, and its estimate for one model."""
    names, frame, held = list(setting.models), ~setting.seen, setting.held_out
    pairs, truth = list(combinations(range(len(names)), 2)), np.array(list(setting.risks.values()))
    losses = np.array([loss[frame] for loss in setting.losses.values()])
    weights = 1 / np.outer(setting.seen.sum(axis=1), setting.seen.sum(axis=0))[held]
    random, shown = np.random.default_rng(1), names.index(setting.picked)
    samples = [random.choice(losses.shape[1], ANSWERS, replace=False) for _ in range(draws // 5)]
    ours = setting.repeater(names, Campaign(ANSWERS)).repeat(draws // 5).filter(part="all", is_pair=False)
    estimates = {
        "passive test": [list(setting.passive.values())],
        "propensity weighting": [
            [np.average(loss[held], weights=weights) for loss in setting.losses.values()]
        ],
        "uniform sample": [losses[:, sample].mean(axis=1) for sample in samples],
        "planned test, aimed at all eight": ours["estimate"].to_numpy().reshape(-1, len(names)),
    }
    print(
        f"True risk of {setting.picked}: {truth[shown]:.1f}. The best is {setting.best}: {truth.min():.1f}."
    )
    for method, found in estimates.items():
        found = np.array(found)
        right = np.mean([(found[:, a] - found[:, b]) * (truth[a] - truth[b]) > 0 for a, b in pairs])
        print(f"{method:34} {right:.3f} of pairs rightly ordered; risk {found[:, shown].mean():.1f}")
    with_ppi(setting, losses, pairs, samples)


def with_ppi(setting, losses, pairs, samples):
    """Each pair's difference from uniform samples, with the models' mean standing in for the unknown
    answers."""
    try:
        from ppi_py import ppi_mean_ci
    except ImportError:
        return print("ppi-python is not installed.")
    predictions = np.array([model[~setting.seen] for model in setting.models.values()])
    guessed, right, saved = np.square(predictions - predictions.mean(axis=0)), [], []
    others = np.random.default_rng(2).choice(losses.shape[1], 50_000, replace=False)
    for a, b in pairs:
        true, guess = losses[a] - losses[b], guessed[a] - guessed[b]
        ends = np.array(
            [np.ravel(ppi_mean_ci(true[s], guess[s], guess[others], alpha=0.05)) for s in samples[:40]]
        )
        right.append((ends.mean(axis=1) * true.mean() > 0).mean())
        saved.append((2 * 1.96 * true.std() / np.ptp(ends, axis=1).mean()) ** 2 / ANSWERS)
    return print(
        f"{'ppi-python':34} {np.mean(right):.3f} of pairs rightly ordered; median saving "
        f"{np.median(saved):.2f}"
    )


def main():
    studies = {study.__name__: study for study in (coverage, savings, orders)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=", ".join(studies))
    parser.add_argument("--draws", type=int, default=1000)
    options, setting = parser.parse_args(), Setting()
    pl.Config(tbl_rows=-1, fmt_str_lengths=40, float_precision=3)
    print(f"{setting.seen.sum():,} of {setting.seen.size:,} cells are seen.")
    print(
        pl.DataFrame(
            {
                "model": list(setting.risks),
                "passive": list(setting.passive.values()),
                "true": list(setting.risks.values()),
            }
        )
    )
    for name in options.studies or studies:
        studies[name](setting, options.draws)


if __name__ == "__main__":
    main()
