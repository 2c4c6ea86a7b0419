"""Each guide's commands on its public data, with stand-ins for the models and for the people who answer."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from curator.compute.factors import OffsetFactors, ValuedCells, fitted

DOCS = Path(__file__).parents[2] / "docs"
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_child_process")]


def follow(guide, cli, answer, after_split=None):
    """What a guide quotes must be printed. From the first plan on, its figures may differ."""
    printed, sent, is_exact = "", None, True
    for language, block in re.findall(
        r"^```(sh|text)\n(.*?)^```", (DOCS / guide).read_text("utf-8"), re.M | re.S
    ):
        if language == "text":
            for line in block.splitlines():
                assert plain(line, is_exact) in plain(printed, is_exact)
            continue
        printed = ""
        for _, command, *words in map(shlex.split, block.splitlines() * (4 if "settle" in block else 1)):
            is_exact &= command != "plan"
            if command == "collect":
                answer(pl.read_csv(sent)).write_csv(words[-1])
            printed += cli(command, *words).out
            sent = words[-1] if command == "export" else sent
            if command == "split":
                after_split()
        Path(f"printed-{len(list(Path().glob('printed-*')))}.txt").write_text(
            printed, "utf-8"
        )  # to quote from


def plain(text, is_exact):
    return " ".join((text if is_exact else re.sub(r"\d[\d,.]*\d|\d", "0", text)).split())


def factors(rows, rank):
    users, items, values = rows[:, :3].T
    cells, rng = (
        ValuedCells(users - 1, items - 1, values.astype(float), (943, 1682)),
        np.random.default_rng(0),
    )
    model = OffsetFactors(values.mean(), np.zeros((943, 0)), np.zeros((1682, 0)))
    for _ in range(rank):
        model = model.one_more(cells, rng)
    model = fitted(model, cells)
    return model.offset + model.users @ model.items.T


def test_the_researcher_gets_a_verdict_that_holds_the_truth(public_data, cli):
    for name in ("u.data", "u.user", "u.item"):
        shutil.copy(public_data / "ml-100k" / name, name)
    ratings, models = np.loadtxt("u.data", int), {}
    truth = (
        (factors(ratings, 8) - 0.3 + np.random.default_rng(0).normal(0, 0.8, (943, 1682))).round().clip(1, 5)
    )

    def train():
        rows = pl.read_csv("parts/train.csv").select("user", "item", "value").to_numpy().astype(int)
        users, items, left = rows[:, 0] - 1, rows[:, 1] - 1, rows[:, 2] - rows[:, 2].mean()
        of_items = np.bincount(items, left, 1682) / (np.bincount(items, minlength=1682) + 10)
        of_users = np.bincount(users, left - of_items[items]) / (np.bincount(users) + 10)
        models.update(factors=factors(rows, 5), biases=rows[:, 2].mean() + of_users[:, None] + of_items)
        for name, matrix in models.items():
            np.savez(name, predictions=matrix, users=np.arange(1, 944), items=np.arange(1, 1683))

    def answer(tasks):
        tasks = tasks.sort("user", "item").sample(fraction=0.8, seed=0)
        return tasks.with_columns(value=truth[tasks["user"] - 1, tasks["item"] - 1])

    follow("guide-researcher.md", cli, answer, train)
    gaps = (models["factors"] - truth) ** 2 - (models["biases"] - truth) ** 2
    gaps[ratings[:, 0] - 1, ratings[:, 1] - 1] = np.nan
    (pair,) = cli(
        "verdict", "films.duckdb", "--predictions", "factors.npz", "biases.npz", "--level", 0.99, "--json"
    ).json["pairs"]
    assert pair["low"] < np.nanmean(gaps) < pair["high"]
    assert "factors is better" in Path("report.md").read_text("utf-8")


def test_the_organiser_gets_a_report_with_the_follow_up(public_data, cli):
    shutil.copytree(public_data / "polis-vtaiwan-uberx", "vtaiwan")

    def answer(tasks):
        tasks = tasks.sort("user", "item").sample(fraction=0.6, seed=0)
        votes = np.random.default_rng(0).choice(
            ["Agree", "Disagree", "Pass"], len(tasks), p=[0.6, 0.25, 0.15]
        )
        return tasks.with_columns(value=votes)

    follow("guide-organiser.md", cli, answer)
    assert "| Everyone together | 99 | 119 |" in Path("council.md").read_text("utf-8")


def test_the_labelling_lead_gets_labels_and_a_bill(public_data, cli):
    labels, known = (
        np.loadtxt(public_data / f"crowd-web/web_{name}.txt", int) for name in ("crowd", "truth")
    )
    truth, habits, rng = np.zeros(2666, int), np.full((178, 6, 5), 0.2), np.random.default_rng(0)
    truth[known[:, 0]] = known[:, 1]
    np.add.at(habits, (labels[:, 1], truth[labels[:, 0]], labels[:, 2] - 1), 1)
    pl.DataFrame({"id": known[:, 0], "text": "A page"}).write_csv("items.csv")
    pl.DataFrame({"worker": np.argsort(-np.bincount(labels[:, 1]))[:40]}).write_csv("workers.csv")
    pl.DataFrame(known, ["item", "gold"]).sample(200, seed=0).write_csv("gold.csv")

    def answer(tasks):
        tasks = tasks.sort("user", "item")
        steps = habits[tasks["user"], truth[tasks["item"]]].cumsum(axis=1)
        return tasks.with_columns(value=1 + (rng.random((len(tasks), 1)) * steps[:, -1:] > steps).sum(axis=1))

    follow("guide-labelling.md", cli, answer)
    found, owed = pl.read_csv("labels.csv"), pl.read_csv("owed.csv")
    assert (
        found["result"] == truth[found["item"]]
    ).mean() > 0.75  # A single label is right 0.43 of the time.
    assert owed["owed"].sum() == pytest.approx(0.05 * found["answers"].sum())
