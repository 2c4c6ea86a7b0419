"""The two general pieces: any result's blocks, and any command's form."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import polars as pl
import pytest

from curator.commands.declaration import COMMANDS, Stage, command
from curator.options import Count, Option, Rank, Share
from curator.output.blocks import Caution, Chart, Column, Headline, NextStep, Section, Table
from curator.output.charts import bar_chart, interval_chart, line_chart
from curator.output.result import Outcome
from curator.text import percent
from curator_tui.dialogs.dialog import ResultDialog

BOOKS = pl.DataFrame({"id": [f"b{number:03}" for number in range(1, 301)], "share": [0.5, None, 0.25] * 100})
BLOCKS = [
    NextStep("plan grow", {"rank": 5}),
    Headline("[/x] were counted."),
    Section(
        "Books",
        [
            Table("", [Column("Book", "id", side="items"), Column("Share", "share", percent)], BOOKS, 2),
            Caution("One is missing."),
        ],
    ),
    Table("Few", [Column("Name", "name")], [{"name": "[b]z"}, {"name": None}, {"name": "a"}]),
    Chart(
        "a", line_chart("Lines", {"up": ([0, 5, 9], [0.1, None, 1])}, "Rank", "Share", shares=True, mark=3)
    ),
    Chart("b", bar_chart("Bars", ["x", "y"], {"yes": [0.2, None], "no": [0.8, 0.5]}, "Share", shares=True)),
    Chart("c", interval_chart("Ranges", ["x", "y"], {"m": ([1, None], [-1, None], [2, None])}, "Gap")),
]


@pytest.fixture
def tally():
    @command("tally", Stage.AUDIT)
    def tally(
        project,
        rank: Rank = None,
        budget: Annotated[Count, Option("N", "How many to ask.", label="Tasks per {user}")] = 5,
        share: Annotated[Share | None, Option("P", "How much of it.", "Rare", "Share")] = None,
        way: Annotated[Literal["up", "down"] | None, Option("WAY", "Where.", "Rare", "Way")] = None,
        files: Annotated[Sequence[Path], Option("FILE...", "What.", "Rare", "Files")] = (),
    ):
        return Outcome([Headline(f"{rank} {budget} {share} {way} {len(files)}")])

    yield
    del COMMANDS["tally"]


async def test_blocks_are_shown_warnings_first_and_every_row_can_be_reached(use, library):
    async with use(library) as user:
        user.app.push_screen(ResultDialog("All", BLOCKS))
        await user.settle()
        order = [
            "! One is missing.",
            "[/x] were counted.",
            "5 Plan  curator plan grow library.duckdb --rank 5",
            "b001",
        ]
        assert sorted(order, key=user.text.index) == order
        await user.press("s", "s", "G")
        view = user.app.screen.query_one("ResultView")
        assert view.table.row == {"id": "b299", "share": None}
        for seen in ("[b]z", "⠒⠒ up", "╍╍ no", "●", "b299"):
            await user.press("v")
            assert seen in user.text
        view.table.action_open()
        await user.settle()
        await user.press("i")
        assert user.app.screen.entity.id == "b299"


async def test_a_form_comes_from_the_declaration_and_folds_the_rare_options(use, library, tally):
    async with use(library) as user:
        user.app.page.ask_to_run("tally", "Tally", fixed={"rank": 3})
        await user.settle()
        assert all(seen in user.text for seen in ("Tasks per reader", "How many to ask.", "More options (3)"))
        assert "Share" not in user.text
        await user.type(*"1,200", "down", "enter", "down", *"80", "enter")
        assert user.app.screen.error.message == "Share is '80'."
        await user.press("enter")
        await user.fill(share="80%", way="up", files=["a b.csv", "c.csv"])
        await user.press("enter")
        assert "3 1200 0.8 up 2" in user.text
        assert user.app.script == [
            "curator tally library.duckdb --budget 1200 --share 0.8 --way up "
            "--files 'a b.csv' --files c.csv --rank 3"
        ]
