import numpy as np
import polars as pl

from curator import Project
from curator_datasets.library import generate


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
