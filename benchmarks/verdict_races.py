"""How many labels name the best classifier, how often is a wrong one named, and what do judges save?

    CURATOR_DATA=FOLDER python -m benchmarks.verdict_races [STUDY...] [--races N]

The races run on plain arrays, through the planner's aim and the verdict's rule. `judges` also runs
ppi-python, if it is installed.
"""

import argparse
import os
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from curator import Project
from curator.compute.sampling.design import SampleDesign
from curator.data.predictions.measures import measure_named
from curator.data.predictions.values import ValueRange
from curator.findings.risk.parts import Parts
from curator.findings.verdict.estimator import Estimator, ScoredCells
from curator.findings.verdict.rehearsal import play

DATA = Path(os.environ.get("CURATOR_DATA", "."))
POOLS = "qnli", "cola", "emotion", "drift"


def race(classes, truth, random, tolerance=0.01, **how):
    accuracy = measure_named("accuracy", ValueRange.of(truth), None, "bipartite")
    return play(classes, truth, accuracy, tolerance, random, **how)


def evenly(*given):
    *_, is_free, tasks = given
    return np.full(len(is_free), tasks / is_free.sum())


def public_pool(name):
    classes, truth = (
        pl.read_csv(DATA / "model-predictions" / f"{name}-{part}.csv.gz").drop("item").to_numpy().T
        for part in ("predictions", "truth")
    )
    return np.ascontiguousarray(classes, float), truth[0].astype(float)


def hard_pool(items=3000, rivals=20, behind=0.0104):
    """The first model is the best. Each rival is right on some items where it errs, and wrong on more."""
    random = np.random.default_rng(0)
    truth, right = random.integers(2, size=items), np.tile(np.arange(items) >= items // 10, (1 + rivals, 1))
    for own in right[1:]:
        own[random.choice(items // 10, items // 50, replace=False)] = True
        own[
            items // 10 + random.choice(items // 4, items // 50 + int(np.ceil(behind * items)), replace=False)
        ] = False
    return np.where(right, truth, 1 - truth).astype(float), truth.astype(float)


def labels(races):
    print(f"{'':10} {'aimed':>6} {'uniform':>8} {'wrong':>6}   leader is the best after 50, 100, 200")
    for name in POOLS:
        (classes, truth), random = public_pool(name), np.random.default_rng(0)
        accuracies = (classes == truth).mean(axis=1)
        aimed = [race(classes, truth, random) for _ in range(races or 100)]
        uniform = [race(classes, truth, random, aim=evenly) for _ in range((races or 100) // 5)]
        wrong = sum(accuracies[each.best] < accuracies.max() - 0.01 for each in aimed)
        leads = [
            np.mean([each.leaders[: turn + 1][-1] == accuracies.argmax() for each in aimed])
            for turn in (0, 1, 3)
        ]
        medians = (np.median([each.labels for each in own]) for own in (aimed, uniform))
        print(
            "{:10} {:6.0f} {:8.0f} {:6}   {:.2f}, {:.2f}, {:.2f}".format(name, *medians, wrong, *leads),
            flush=True,
        )


def forecast(races):
    """What `simulate` says before any label."""
    for name in POOLS:
        table, project = pl.read_csv(DATA / "model-predictions" / f"{name}-predictions.csv.gz"), Project()
        project.attributes(table.select("item"), "items", id="item")
        print(name, project.simulate(predictions=table, tolerance=0.01, runs=races).tasks, flush=True)


def hard(races):
    pool, random = hard_pool(), np.random.default_rng(0)
    for response in (1.0, 0.8):
        ended = [race(*pool, random, response=response) for _ in range(races or 1000)]
        wrong, median = (
            np.mean([each.best not in (0, None) for each in ended]),
            np.median([each.labels for each in ended]),
        )
        print(
            f"With {response:.0%} answered, a wrong model is named in {wrong:.3f}, after {median:.0f} "
            "labels.",
            flush=True,
        )


def judges(races, size=500):
    folder, random = DATA / "summeval-judges", np.random.default_rng(0)
    experts = pl.read_csv(folder / "experts.csv.gz").group_by("item").agg(pl.mean("rating"))
    scores = pl.read_csv(folder / "judges.csv.gz")
    rows = scores.join(experts, on="item").join(
        pl.read_csv(folder / "items.csv.gz"), left_on="item", right_on="id"
    )
    truth, outputs = rows["rating"].to_numpy(), rows.select(scores.columns[1:]).to_numpy().T.astype(float)
    systems = {name: np.flatnonzero(rows["system"] == name) for name in rows["system"].unique().sort()}
    pool = ScoredCells(np.arange(len(truth)), outputs, 0 * truth)
    parts = Parts((np.zeros(1, bool), np.zeros(len(truth), bool)), systems, (1,))
    measure = measure_named("mean", ValueRange.of(truth), None, "bipartite")
    estimator = Estimator(measure, parts, np.ones(len(outputs), bool), pool, np.ones(len(truth)))
    members, ends, by_ppi = [np.arange(len(truth)), *systems.values()], [], []
    for _ in range(races or 1000):
        asked = random.choice(len(truth), size, replace=False)
        design = SampleDesign.simple(asked, asked, np.full(size, size / len(truth)))
        whole, _, _, *groups = estimator.estimate(pool[asked], truth[asked], design, design)
        ends.append([np.array(each.means.interval(0.05))[:, 0] for each in (whole, *groups)])
        by_ppi += _with_ppi(truth, outputs, asked)
    (low, high), means = np.transpose(ends, (2, 0, 1)), np.array([truth[own].mean() for own in members])
    covers, plain = ((low <= means) & (means <= high)).mean(axis=0), 2 * 1.96 * truth.std() / size**0.5
    print(
        f"Coverage is {covers[0]:.3f} overall, and by system {covers[1:].mean():.3f} (least "
        f"{covers[1:].min():.3f})."
    )
    print(f"A plain sample needs {(plain / (high - low)[:, 0].mean()) ** 2:.2f} times the labels.")
    if by_ppi:
        print(
            f"ppi-python needs {(np.mean(by_ppi) / (high - low)[:, 0].mean()) ** 2:.2f} times, with "
            "the judges' mean."
        )


def _with_ppi(truth, outputs, asked):
    try:
        from ppi_py import ppi_mean_ci
    except ImportError:
        return []
    guess = outputs.mean(axis=0)
    return [np.ptp(ppi_mean_ci(truth[asked], guess[asked], np.delete(guess, asked), alpha=0.05))]


def size(_, models=500, items=100_000):
    random, ids = np.random.default_rng(0), pl.Series("item", np.arange(items).astype(str))
    truth, project = random.integers(4, size=items, dtype=np.int8), Project()
    errs = (random.random(items) < rate for rate in np.linspace(0.05, 0.3, models))
    table = pl.DataFrame({"item": ids} | {f"m{n}": (truth + own) % 4 for n, own in enumerate(errs)})
    project.attributes(ids.to_frame(), "items", id="item")
    with tempfile.TemporaryDirectory() as folder:
        for number in (1, 2):
            began = time.process_time()
            tasks = project.plan("test", predictions=table, tolerance=0.01, budget=500).tasks
            planned = time.process_time() - began
            answers = tasks.select("task_id", value=truth[tasks["item"].cast(int).to_numpy()])
            answers.write_csv(path := Path(folder) / f"{number}.csv")
            project.collect(path)
            began = time.process_time()
            project.verdict(table)
            print(
                f"Round {number}: planned in {planned:.1f} s of processor time, judged in "
                f"{time.process_time() - began:.1f}."
            )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB.")


def main():
    studies = {study.__name__: study for study in (labels, forecast, hard, judges, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=", ".join(studies))
    parser.add_argument("--races", type=int)
    options = parser.parse_args()
    for name in options.studies or studies:
        studies[name](options.races)


if __name__ == "__main__":
    main()
