from curator import Project
from tests.campaign.helpers import project_of
from tests.planning.test_settle import ITEMS, labelled_rows


async def test_doubtful_labels_are_settled_from_the_form(use, folder):
    path = project_of(labelled_rows(2), folder / "job.duckdb", columns=("user", "item", "label")).path
    async with use(path, (140, 44)) as user:
        await user.press("5")
        await user.fill(goal="settle budget", budget=50, confidence="80%")
        assert (
            "plan settle" in user.app.screen.status.command and "--rank" not in user.app.screen.status.command
        )
        await user.press("enter")
        assert "less than 80.0% sure" in user.text and "% sure" in user.text
        for _ in range(6):
            await user.press("v")
        await user.press("6")
    figures = Project.open(path).stored_plan().to_dict()
    assert (figures["confidence"], figures["items"]) == (0.8, ITEMS)
