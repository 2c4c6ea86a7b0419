import shlex
from pathlib import Path

import polars as pl

from curator import Project


async def test_the_results_screen_shows_saves_and_reports(use, library, cli):
    async with use(library) as user:
        await user.press("8", "b")
        found = Project(library).results(group=user.app.page.keywords["group"])
        assert found.phrase(found.notable_first.row(0, named=True)) in user.text
        assert "auto: mean" in user.text
        await user.press("enter")
        assert "Everyone" in user.text
        await user.press("escape", "w", "enter")
        saved = Path("results.csv").read_text()
        cli(*shlex.split(user.app.script[-1])[1:])
        assert Path("results.csv").read_text() == saved and "result[" in saved
        await user.press("o", "o")
        assert "no solicited answers" in user.text
        await user.press("R")
        await user.fill(audience="council")
        await user.press("enter")
        assert "Who was heard" in Path("report.md").read_text()


async def test_gold_items_score_the_workers(use):
    rows = {"worker": ["[/a]", "b", "c"] * 2, "item": list("xxxyyy"), "label": ["dog", "cat", "cat"] * 2}
    Project("job.duckdb").import_(pl.DataFrame(rows))
    Path("gold.csv").write_text("item,gold\nx,cat\n")
    async with use(Path("job.duckdb")) as user:
        await user.press("8", "t")
        await user.fill(gold="gold.csv")
        await user.press("enter")
        assert any("[/a]" in line and " 0% (" in line for line in user.lines)


async def test_the_lowest_rank_is_offered(use, library):
    least = Project(library).rank().at_least
    async with use(library) as user:
        user.app.set_rank(1)
        await user.press("L")
        assert f"at least {least}" in user.text
        await user.press("enter")
        assert user.app.desk.rank == least > 1
