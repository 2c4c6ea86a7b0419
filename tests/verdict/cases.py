"""A small world in which every answer is known, and a campaign played on it."""

import numpy as np
import polars as pl

from curator import Project

USERS, ITEMS = 80, 50
_random = np.random.default_rng(7)
LEFT, RIGHT = _random.normal(size=(USERS, 2)), _random.normal(size=(ITEMS, 2))
SIGNAL = 3 + 0.6 * LEFT @ RIGHT.T
TRUTH = np.rint(SIGNAL + _random.normal(0, 0.6, SIGNAL.shape)).clip(1, 5)
SEEN = _random.random(TRUTH.shape) < np.outer(np.linspace(0.9, 0.1, USERS), np.linspace(0.7, 0.05, ITEMS))
SEEN[np.arange(USERS), np.arange(USERS) % ITEMS] = True
MODELS = {
    "good": SIGNAL + _random.normal(0, 0.3, SIGNAL.shape),
    "poor": 3 + 0.3 * (SIGNAL - 3) + _random.normal(0, 0.6, SIGNAL.shape),
}
TEAMS = np.where(np.arange(USERS) < 4, "tiny", np.where(np.arange(USERS) % 2, "odd", "even"))


def table(matrix, where=None, name="prediction"):
    users, items = np.nonzero(np.ones(matrix.shape, bool) if where is None else where)
    return pl.DataFrame(
        {"user": [f"u{n}" for n in users], "item": [f"i{n}" for n in items], name: matrix[users, items]}
    )


def project_of(truth=TRUTH, path=None):
    project = Project(path)
    project.import_(table(truth, SEEN, "value"))
    people = {"user": [f"u{n}" for n in range(USERS)], "team": TEAMS, "price": 1 + np.arange(USERS) % 3}
    project.attributes(pl.DataFrame(people), "users", id="user")
    return project


def cells(tasks):
    return tuple(tasks[end].str.slice(1).cast(pl.Int64).to_numpy() for end in ("user", "item"))


def answer(project, folder, truth=TRUTH, who=lambda tasks: slice(None), **form):
    """Export the latest plan, and collect the answers to the tasks that `who` picks. Returns those."""
    path = folder / f"round-{len(list(folder.glob('round-*')))}.csv"
    project.export(format="csv", out=path, **form)
    tasks = pl.read_csv(path, infer_schema=False)
    chosen = np.arange(len(tasks))[who(tasks)]
    tasks = tasks.with_columns(value=pl.Series(truth[cells(tasks)]))[chosen]
    tasks.select("task_id", "value").write_csv(path := path.with_suffix(".answers.csv"))
    project.collect(path)
    return tasks


def risk(name, where=~SEEN):
    return np.square(MODELS[name] - TRUTH)[where].mean()


def holds(figures, truth):
    return figures["low"] <= truth <= figures["high"]
