"""Worlds and studies: each shows what `Project` gives, and prints a command that the command line takes."""

import shlex

import numpy as np
import polars as pl
import pytest

from curator import Project
from curator.cli.app import main
from curator_tui.screens.studies import STUDIES
from curator_tui.widgets.fields import amount, share, whole


@pytest.fixture
def small(folder):
    """Rank 2, with thin columns at one end, and with predicates."""
    random = np.random.default_rng(0)
    users, items = np.nonzero(random.random((30, 20)) < np.linspace(0.9, 0.03, 20))
    values = (random.random((30, 2)) @ random.random((2, 20)))[users, items]
    rows = pl.DataFrame({"user": users, "item": items, "value": values, "predicate": (users % 2).astype(str)})
    Project(folder / "small.duckdb").import_(rows[10:], predicate="predicate")
    halves = pl.DataFrame({"id": range(30), "half": ["early"] * 10 + ["late"] * 20})
    Project(folder / "small.duckdb").attributes(halves, "users")
    rows[:10].drop("predicate").write_csv("test.csv")
    return folder / "small.duckdb"


async def test_worlds_fill_the_curves_and_the_map_and_open_a_cell(use, small, cli):
    async with use(small) as user:
        await user.press("r", "2", "enter", "4", "w")
        await user.fill(worlds=4)
        await user.press("enter")
        stored = Project.open(small).stored_worlds()
        assert f"4 worlds of rank 2, found on {stored.device}" in user.text
        await user.press("right", "enter")
        shown, command = user.text, shlex.split(user.app.screen_stack[-2].status.command)
        assert tuple(command[-2:]) in stored.map.select("user", "item").rows()
        await user.press("escape", "v")
        await user.until(lambda: "Worst: median" in user.text)  # The table is laid out over several frames.
        assert "outside the core" in user.text
        await user.press("m", "3", "X", "4")
        assert "! Stale" in user.text
    cell = cli(*command[1:], "--json").json
    assert f"{cell['low']:.3g} to {cell['high']:.3g}" in shown


async def test_every_study_runs_and_its_command_is_understood(use, small, monkeypatch):
    given = {
        "Waiting": {"coverage": 1},
        "Models": {"test": "test.csv"},
        "Rehearsal": {"budget": 4, "rounds": 1, "runs": 1, "group": "half"},
    }
    async with use(small) as user:
        await user.press("r", "2", "enter", "7")
        screen, shown = user.app.screen, {}
        for name, study in STUDIES.items():
            await user.press("enter")
            if study.asks:
                await user.fill(**given.get(name, {}))
                await user.press("enter")
            assert user.app.screen is screen, user.text
            shown[name] = [figure.table for figure in screen.result.figures if hasattr(figure, "table")]
            screen.action_step(1)
        await user.press("plus", "right")
        assert "! This is rank 2." in user.text
        script = user.app.script
    project = Project.open(small)
    assert shown["Relations"][-1].rows.equals(project.audit(2).predicates)
    assert shown["Tails"][0].rows.equals(project.tails(2).ranks)
    assert any("early" in row for table in shown["Rehearsal"] for row in table.cells())
    assert len(script) == len(STUDIES)

    class Parsed(Exception):
        pass

    def reached(*_, **__):
        raise Parsed

    monkeypatch.setattr(Project, "open", reached)
    for line in script:
        with pytest.raises(Parsed):
            main(shlex.split(line)[1:])


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [(whole, "1,000", 1000), (whole, "10 000", 10000), (amount, "12,5", 12.5), (amount, "0,125", 0.125),
     (amount, "1,250", 1250), (share, "80 %", 0.8), (share, "0,8", 0.8), (share, "1", 1)],
)  # fmt: skip
def test_numbers_are_read_as_people_type_them(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize(
    ("parse", "text"), [(whole, "1,5"), (amount, "nan"), (amount, "1e999"), (share, "80")]
)
def test_doubtful_numbers_are_refused(parse, text):
    with pytest.raises(ValueError):
        parse(text)


async def test_a_split_is_written_from_any_screen(use, library, folder):
    async with use(library) as user:
        await user.press("D")
        await user.fill(format="lenskit")
        await user.press("enter")
        assert "Every test row lies in the training core" in " ".join(user.text.replace("│", " ").split())
        assert "curator split" in user.app.script[-1]
    assert sorted(file.name for file in (folder / "data").iterdir()) == ["test.parquet", "train.parquet"]
