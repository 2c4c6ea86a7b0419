"""The demo's two models of the library, which a passive and a planned test put in different orders."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from curator import ModelVerdict, Project
from curator.output.blocks import Block, Column, Headline, NextStep, Sentence, Table
from curator_datasets.library import Library, generate

TASKS, HELD_OUT = 600, 0.2
# Each model's rank, and the penalty that draws its predictions towards the mean.
MODELS = {"cautious": (3, 3.0), "bold": (10, 0.3)}
PROJECT, PASSIVE, RANDOM, EVERY_RATING = "tested.duckdb", "passive.csv", "random.csv", "every-rating.parquet"


@dataclass(frozen=True)
class Contest:
    """`truths` is each model's squared error on all the unobserved cells."""

    folder: Path
    verdict: ModelVerdict
    truths: dict[str, float]

    def blocks(self) -> Iterator[Block]:
        rows = [
            {**own, "name": name, "truth": self.truths[name]}
            for name, own in self.verdict.to_dict()["models"].items()
        ]
        picked = min(rows, key=lambda row: row["passive"])["name"]
        yield Sentence(
            f"A passive test, on a fifth of the ratings that readers chose to give, picks {picked}. "
            f"A planned test asks for {TASKS} ratings drawn at random. Here we also know every rating."
        )
        columns = (
            Column("Squared error", "name"),
            Column("Passive test", "passive", "{:.3f}".format),
            Column("Planned test (95% interval)", "{estimate:.2f} ({low:.2f} to {high:.2f})".format_map),
            Column("Truth", "truth", "{:.3f}".format),
        )
        yield Table("", columns, rows)
        yield Headline(self.verdict.summary[0])

    @property
    def next_step(self) -> NextStep:
        files = {
            "predictions": [self.folder / f"{name}.npz" for name in MODELS],
            "passive": self.folder / PASSIVE,
        }
        return NextStep("verdict", files, [self.folder / PROJECT], "The verdict in full")


def answer_tasks(project: Project, sheet: Path) -> None:
    """Stand in for the readers, who fill in the latest plan's tasks."""
    answers = project.stored_plan().tasks.join(_every_rating(), on=["user", "item"], maintain_order="left")
    answers.select("task_id", "value").write_csv(sheet)
    project.collect(sheet)


def judge_in(project: Project, folder: Path, rank: int) -> None:
    """Leave a verdict in the demo's own project, by the published test. It takes a file to count the look."""
    models = [folder / f"{name}.npz" for name in MODELS]
    project.verdict(models, test=folder / RANDOM, passive=folder / PASSIVE, rank=rank)


def hold_contest(project: Project, draft: Path, folder: Path, rank: int) -> Contest:
    """Leave the models, both tests and every rating in `draft`, which is to become `folder`.

    The test is asked in a copy of the project, so that a newcomer's own test is the project's first.
    """
    library, every = generate(), _every_rating()
    observed = project.dump()
    seen = _cells(library, observed)
    chosen = _cells(library, observed.filter(pl.col("task_id").is_null()))
    held_out = chosen & (np.random.default_rng(0).random(seen.shape) < HELD_OUT)
    models = {name: _fitted(library, chosen & ~held_out, *how) for name, how in MODELS.items()}
    every.filter(held_out.ravel()).write_csv(draft / PASSIVE)
    every.write_parquet(draft / EVERY_RATING)
    for name, arrays in models.items():
        np.savez(draft / f"{name}.npz", **arrays)
    project.view().save_as(draft / PROJECT)
    tested = Project(draft / PROJECT)
    tested.plan("test", budget=TASKS, predictions=models, max_per_user=3, group="region")
    answer_tasks(tested, draft / "answers.csv")
    verdict = tested.verdict(models, passive=draft / PASSIVE, rank=rank)
    tested.dump(draft / RANDOM, part="test")
    errors = {
        name: own["offset"] + own["user_factors"] @ own["item_factors"].T - library.stars
        for name, own in models.items()
    }
    return Contest(
        folder, verdict, {name: float(np.square(own[~seen]).mean()) for name, own in errors.items()}
    )


def _every_rating() -> pl.DataFrame:
    library = generate()
    users, items = library.readers.select(user="reader"), library.books.select(item="book")
    return users.join(items, how="cross", maintain_order="left_right").with_columns(
        value=library.stars.ravel()
    )


def _cells(library: Library, pairs: pl.DataFrame) -> NDArray:
    cells = np.zeros(library.stars.shape, bool)
    rows = library.readers["reader"].search_sorted(pairs["user"]).to_numpy()
    cells[rows, library.books["book"].search_sorted(pairs["item"]).to_numpy()] = True
    return cells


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
