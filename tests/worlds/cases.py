"""Generated matrices, and the definitions that worlds are judged by."""

import numpy as np
import polars as pl

from curator import Project
from curator.compute.worlds.experiment import run
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.world import ObservedCells

SHAPE, RANK, THIN, THIN_USERS, WORLDS = (60, 80), 3, 8, 6, 16


def observed(shape=SHAPE, share=0.5, thin=THIN, each=1, thin_users=THIN_USERS):
    """The first `thin` items and `thin_users` users have only `each` observations, all with the others."""
    random = np.random.default_rng(0)
    seen = random.random(shape) < share
    seen[:, :thin] = seen[:thin_users] = False
    for item in range(thin):
        seen[random.choice(np.arange(thin_users, shape[0]), each, replace=False), item] = True
    for user in range(thin_users):
        seen[user, random.choice(np.arange(thin, shape[1]), each, replace=False)] = True
    return seen


def low_rank(seed=0, shape=SHAPE, rank=RANK):
    random = np.random.default_rng(seed)
    return random.random((shape[0], rank)) @ random.random((rank, shape[1]))


def find(truth, seen, rank=RANK, worlds=WORLDS, kind="bipartite", splits=None, **options):
    """The findings, and every world as a dense matrix."""
    dense = []
    data = ObservedCells.of(*np.nonzero(seen), truth[seen], truth.shape, kind)
    found = run(
        data,
        Settings(rank, worlds, **options),
        splits,
        each_world=lambda world: dense.append(np.vstack(list(world.strips()))),
    )
    return found, np.array(dense, np.float64)


def rank_errors(worlds, rank=RANK):
    return np.square(np.linalg.svd(worlds, compute_uv=False)[:, rank:]).sum(axis=1) / worlds[0].size


def fit_errors(worlds, truth, seen):
    return np.square(worlds - truth)[:, seen].mean(axis=1)


def worst_case(worlds, found):
    return np.ptp(worlds, axis=0) / (found.scale.high - found.scale.low)


def cells(matrix, where, column="value"):
    users, items = np.nonzero(where)
    return pl.DataFrame(
        {"user": [f"u{n}" for n in users], "item": [f"i{n}" for n in items], column: matrix[where]}
    )


def project_of(truth, seen, path=None):
    """Its rows are in the matrix's order, and its users have a `team`."""
    project = Project(path)
    ids = [f"u{n}" for n in range(len(truth))]
    teams = ["thin" if n < THIN_USERS else "busy" for n in range(len(truth))]
    project.attributes(pl.DataFrame({"id": ids, "team": teams}), "users")
    project.attributes(
        pl.DataFrame({"id": [f"i{n}" for n in range(truth.shape[1])], "shelf": "top"}), "items"
    )
    project.import_(cells(truth, seen))
    return project


def saved(path):
    """A saved file's worlds, with rows and columns in the matrix's order."""
    with np.load(path) as file:
        users, items = (np.argsort([int(id_[1:]) for id_ in file[side]]) for side in ("users", "items"))
        assert file["worlds"].dtype == np.float32
        return file["worlds"][:, users][:, :, items].astype(np.float64)
