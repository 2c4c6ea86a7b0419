"""Does `settled` hold at any look, what does that cost, and do intervals cover in the hard cases?

    python -m benchmarks.verdict_guarantees [looks] [challengers] [price] [coverage] [--draws 1000]

All data is generated, so every truth is known.
"""

import argparse
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import ndtri

from benchmarks.repeated_tests import Campaign, Repeater
from curator.compute.sampling.looks import Look, LookRecord

ONE_ROUND = Campaign(400, has_parts=False)


def ratings(users, items, seed=0):
    """Stars, which of them are observed, and what a perfect model would predict."""
    random = np.random.default_rng(seed)
    signal = 3 + 0.6 * random.normal(size=(users, 2)) @ random.normal(size=(2, items))
    stars = np.rint(signal + random.normal(0, 0.6, signal.shape)).clip(1, 5)
    return stars, random.random(signal.shape) < 0.15, signal


def as_good(truth, seen, model, rival, excess=0.0):
    """The rival, with its errors scaled until its squared error is the model's plus the excess."""
    errors = rival - truth
    wanted = np.square(model - truth)[~seen].mean() + excess
    return truth + errors * brentq(lambda scale: np.square(scale * errors[~seen]).mean() - wanted, 0, 10)


def equals(count, excess=0.0):
    stars, seen, signal = ratings(200, 100)
    first, *others = signal + np.random.default_rng(1).normal(0, 0.5, (count, *signal.shape))
    models = [first, *(as_good(stars, seen, first, each, excess) for each in others)]
    return stars, seen, {f"m{number}": model for number, model in enumerate(models)}


def ever_settled(repeater, draws):
    rows = repeater.repeat(draws).filter(part="all", is_pair=True)
    return rows.group_by("draw").agg(pl.any("settled"))["settled"].mean()


def settled_in_turn(draws, challengers=12):
    """The share of tests in which some challenger is told from the champion, who is as good as each."""
    truth, seen, models = equals(1 + challengers)
    champion, *others = models
    duels = [
        Repeater(truth, seen, {each: models[each] for each in (champion, name)}, ONE_ROUND) for name in others
    ]
    random, wrong = np.random.default_rng(0), 0
    for _ in range(draws):
        ((cells, tasks, answered, look),) = duels[0].samples(random)
        designs, history, settled = duels[0].designs(tasks, answered), LookRecord(()), False
        for turn, duel in enumerate(duels):
            history = history.then(Look(look.answers, look.due, 1 if turn else 2))
            (found,) = duel.estimator.estimate(duel.frame[cells], duel.values[cells], *designs)
            settled |= duel.judge(history, np.array([0, turn])).figures(found)["pairs"][0]["settled"]
        wrong += settled
    return wrong / draws


def people_used_up(rates=1.0, people=3000):
    """Two rounds ask a third of them each. Those on whom the models differ most are predicted worst."""
    stars, seen, signal = ratings(people, 12)
    noise = np.random.default_rng(1).normal(size=(2, *stars.shape)) * np.linspace(0.1, 1.2, people)[:, None]
    campaign = replace(ONE_ROUND, tasks=people // 3, rounds=2, total_per_user=1, rates=rates)
    return Repeater(stars, seen, {"a": signal + noise[0], "b": signal + 0.7 * noise[1]}, campaign)


def items_skipped(item_rates):
    """Two equal models, each better on some of the 60 items."""
    stars, seen, signal = ratings(400, 60)
    a, b = signal + np.random.default_rng(1).normal(0, 0.6, (2, 1, 60))
    campaign = replace(ONE_ROUND, tasks=2000, item_rates=item_rates)
    return Repeater(stars, seen, {"a": a, "b": as_good(stars, seen, a, b)}, campaign)


def counts(sigma, loss, seed=0):
    random = np.random.default_rng(seed)
    usual = np.exp(1 + random.normal(0, 0.3, (300, 1)) + random.normal(0, 0.3, 150))
    truth, seen = np.rint(usual * random.lognormal(0, sigma, usual.shape)), random.random(usual.shape) < 0.15
    models = {"mean": usual * np.exp(sigma**2 / 2), "median": usual}
    return Repeater(truth, seen, models, ONE_ROUND, loss)


def looks(draws):
    four_rounds = replace(ONE_ROUND, tasks=200, rounds=4, looks=4)
    print(
        "Equal models settled, every 50 answers of 4 rounds of 200: "
        f"{ever_settled(Repeater(*equals(2), four_rounds), draws):.3f}"
    )
    promised = replace(ONE_ROUND, looks=4, promised=4)
    print(
        "Equal models settled, with 4 looks promised: "
        f"{ever_settled(Repeater(*equals(2), promised), draws):.3f}"
    )


def challengers(draws):
    print(f"Equal models settled, with 12 challengers in turn: {settled_in_turn(draws):.3f}")


def price(draws):
    """The answers that settle a true difference as often as one promised look at 400 does."""
    world = equals(2, excess=0.12)

    def power(**how):
        return ever_settled(Repeater(*world, replace(ONE_ROUND, **how)), draws)

    single = power(promised=1)
    for number in (1, 10):
        low, high = (power(tasks=tasks, looks=number) for tasks in (440, 560))
        needed = np.interp(ndtri(single), ndtri([low, high]), np.sqrt([440, 560])) ** 2
        print(
            f"With {number} looks: power {low:.3f} at 440 and {high:.3f} at 560, where one promised look has "
            f"{single:.3f} at 400. That takes {needed / 400 - 1:.0%} more answers."
        )


def coverage(draws):
    cases = {
        "2 rounds, one task a person": [people_used_up()],
        "the same, 70% answered": [people_used_up(0.7)],
        "items answered Beta(1.5, 1)": [items_skipped(lambda random, size: random.beta(1.5, 1, size))],
        "40% of items never answered": [items_skipped(lambda random, size: random.random(size) < 0.6)],
    }
    for sigma in (1, 1.5):
        for loss in ("squared", "absolute"):
            cases[f"lognormal {sigma}, {loss}"] = [counts(sigma, loss, seed) for seed in range(10)]
    print(f"{'':32} risks given  cover  difference covers  equal ones settled")
    for name, repeaters in cases.items():
        rows = pl.concat([each.repeat(draws // len(repeaters)) for each in repeaters])
        rows = rows.filter(pl.col("look") == pl.max("look"))
        risks, pairs = rows.filter(is_pair=False), rows.filter(is_pair=True)
        least = risks.group_by("quantity").agg(pl.mean("covers"))["covers"].min()
        settled = f"{pairs['settled'].mean():.3f}" if abs(pairs["truth"][0]) < 1e-9 else ""
        given, covered = risks["low"].count() / len(risks), "-" if least is None else f"{least:.3f}"
        print(
            f"{name:32} {given:11.3f} {covered:>6} {pairs['covers'].mean():18.3f} {settled:>19}", flush=True
        )


def main():
    studies = {study.__name__: study for study in (looks, challengers, price, coverage)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=", ".join(studies))
    parser.add_argument("--draws", type=int, default=1000)
    options = parser.parse_args()
    for name in options.studies or studies:
        studies[name](options.draws)


if __name__ == "__main__":
    main()
