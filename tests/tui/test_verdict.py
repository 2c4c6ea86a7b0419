import numpy as np
import polars as pl

from curator import Project
from curator_datasets.library import generate
from tests.verdict.test_pools import TABLE, label, pool_of


async def test_a_test_is_planned_and_its_verdict_drawn(use, library, folder):
    stars = generate().stars
    np.save("near.npy", stars + np.random.default_rng(0).normal(0, 0.5, stars.shape))
    np.save("flat.npy", np.full(stars.shape, 3.4))
    async with use(library) as user:
        await user.press("9")
        assert "A passive test cannot say" in user.text and "Verdict" in user.lines[1]
        await user.press("t")
        await user.fill(budget=300, predictions="near.npy; flat.npy", group="users:region")
        assert (
            "Coverage" not in "".join(user.lines[3:])
            and "--predictions near.npy" in user.app.screen.status.command
        )
        await user.press("enter")
        assert "300 tasks, drawn at random" in user.text
        for _ in range(6):
            await user.press("v")

        project = Project.open(library)
        tasks = project.stored_plan().tasks
        cells = tuple(tasks[end].str.slice(1).cast(pl.Int64).to_numpy() - 1 for end in ("user", "item"))
        tasks.select("task_id", value=stars[cells]).write_csv("answers.csv")
        project.collect("answers.csv")
        await user.press("6", "9", "m", "enter")
        assert "near is better than flat" in user.text
        assert "Squared error" in user.text
        await user.press("v", "v")
        assert "●" in user.text and "┊" in user.text
        await user.press("i")
        assert "300 answers" in user.text
    async with use(library, (140, 44)) as user:
        await user.press("9")
        assert "near is better than flat" in user.text and "islands" in user.text
        await user.press("5")
        assert "near.npy; flat.npy" in user.text


async def test_a_pool_is_raced_to_a_named_model(use, folder):
    project = pool_of(folder / "pool.duckdb")
    TABLE.select("item", "m0", "m1", "m11").write_csv("models.csv")
    async with use(project.path, (120, 40)) as user:
        await user.press("9", "t")
        assert "find the best of many" in user.text
        await user.fill(predictions="models.csv", tolerance=0.1)
        await user.press("enter")
        assert "50 tasks, drawn at random" in user.text
        label(project, folder)
        await user.press("6", "9", "m", "enter")
        assert "m11 is the best of 3 models" in user.text
