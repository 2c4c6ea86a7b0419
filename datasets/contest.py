"""The demo's two models of the library, which a passive and a planned test put in different orders."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from curator.files import written_whole
from curator.findings.verdict.result import ModelVerdict
from curator.project import Project
from curator.shell import joined
from curator_datasets.library import Library, generate

TASKS, HELD_OUT = 600, 0.2
# Each model's rank, and the penalty that draws its predictions towards the mean.
MODELS = {"cautious": (3, 3.0), "bold": (10, 0.3)}
PROJECT, PASSIVE, EVERY_RATING = "tested.duckdb", "passive.csv", "every-rating.parquet"
ANSWERS = "answers.csv"


@dataclass(frozen=True)
class Contest:
    """`truths` is each model's squared error on all the unobserved cells."""

    folder: Path
    verdict: ModelVerdict
    truths: dict[str, float]

    @property
    def command(self) -> str:
        models = [self.folder / f"{name}.npz" for name in MODELS]
        words = (
            "verdict",
            self.folder / PROJECT,
            "--predictions",
            *models,
            "--passive",
            self.folder / PASSIVE,
        )
        return joined(["curator", *map(str, words)])


def hold_contest(project: Project, folder: Path, rank: int) -> Contest:
    """Leave the models, the passive test, every rating and the tested project in the folder."""
    library = generate()
    every = library.readers.select(user="reader").join(
        library.books.select(item="book"), how="cross", maintain_order="left_right"
    )
    every = every.with_columns(value=library.stars.ravel())
    seen = _seen(library)
    held_out = seen & (np.random.default_rng(0).random(seen.shape) < HELD_OUT)
    models = {name: _fitted(library, seen & ~held_out, *how) for name, how in MODELS.items()}
    passive = every.filter(held_out.ravel())
    project.plan("test", budget=TASKS, predictions=models, max_per_user=3, group="region")
    with written_whole(folder) as draft:
        draft.mkdir()
        answers = project.stored_plan().tasks.join(every, on=["user", "item"], maintain_order="left")
        answers.select("task_id", "value").write_csv(draft / ANSWERS)
        project.collect(draft / ANSWERS)
        verdict = project.verdict(models, passive=passive, rank=rank)
        project.view().save_as(draft / PROJECT)
        passive.write_csv(draft / PASSIVE)
        every.write_parquet(draft / EVERY_RATING)
        for name, arrays in models.items():
            np.savez(draft / f"{name}.npz", **arrays)
    errors = {
        name: own["offset"] + own["user_factors"] @ own["item_factors"].T - library.stars
        for name, own in models.items()
    }
    return Contest(
        folder, verdict, {name: float(np.square(own[~seen]).mean()) for name, own in errors.items()}
    )


def _seen(library: Library) -> NDArray:
    seen = np.zeros(library.stars.shape, bool)
    rows = (
        own[name].search_sorted(library.ratings[name])
        for own, name in ((library.readers, "reader"), (library.books, "book"))
    )
    seen[tuple(each.to_numpy() for each in rows)] = True
    return seen


def _fitted(library: Library, known: NDArray, rank: int, penalty: float) -> dict[str, NDArray]:
    """Alternating least squares."""
    mean = library.stars[known].mean()
    left = known * (library.stars - mean)

    def solved(known: NDArray, left: NDArray, others: NDArray) -> NDArray:
        grams = known @ (others[:, :, None] * others[:, None]).reshape(len(others), -1)
        return np.linalg.solve(
            grams.reshape(-1, rank, rank) + penalty * np.eye(rank), (left @ others)[..., None]
        )[..., 0]

    books = np.random.default_rng(0).normal(0, 0.3, (known.shape[1], rank))
    for _ in range(15):
        readers = solved(known, left, books)
        books = solved(known.T, left.T, readers)
    ids = {"users": library.readers["reader"], "items": library.books["book"]}
    return {"user_factors": readers, "item_factors": books, "offset": mean} | {
        side: own.to_numpy().astype(str) for side, own in ids.items()
    }
