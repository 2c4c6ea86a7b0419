"""One declaration gives the flag, the check and the keyword, and one result every rendering."""

import inspect
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, Unpack

import numpy as np
import polars as pl
import pytest

from curator import InputError
from curator.commands.declaration import COMMANDS, Stage, Takes, command
from curator.data.options import TextOptions
from curator.errors import UnmetError
from curator.options import Option, Rank, RankNumber, Share
from curator.output.blocks import Caution, Column, Headline, NextStep, Section, Table
from curator.output.documents import as_html, as_markdown
from curator.output.result import IF_PRESENT, NOT_IN_JSON, Result, figure
from curator.text import percent

HOSTILE = "<b>[/x] $a$ | *b*"


@dataclass(frozen=True)
class Tally(Result):
    given: dict
    table: pl.DataFrame = field(metadata=NOT_IN_JSON)
    extra: int | None = field(default=None, metadata=IF_PRESENT)

    @figure
    def rows(self):
        return np.int64(len(self.table))

    @property
    def failure(self):
        return UnmetError("Too few.") if self.given["share"] == 1 else None

    def blocks(self):
        yield NextStep("audit", {"rank": 5})
        yield Headline("Three were counted.")
        columns = [Column("Name", "name"), Column("Share", "share", percent)]
        yield Section("Empty", [Table("None", columns, [])])
        yield Table("Shares", columns, self.table, shown=2)
        yield Caution("One is missing.")


@pytest.fixture
def tally():
    @command("tally", Stage.AUDIT, Takes.SOURCE)
    def tally(
        project,
        rank: Rank = None,
        *,
        share: Annotated[Share, Option("SHARE", "How much.")] = 0.5,
        ranks: Annotated[Sequence[RankNumber], Option("K,...", "Which.")] = (),
        way: Annotated[Literal["up", "down"] | None, Option("WAY", "Where.")] = None,
        files: Annotated[Sequence[Path], Option("FILE...", "What.")] = (),
        loud: Annotated[bool, Option("", "Whether.")] = False,
        **options: Unpack[TextOptions],
    ):
        """Count things."""
        given = {"rank": rank, "share": share, "ranks": ranks, "way": way, "files": files, "loud": loud}
        table = pl.DataFrame({"name": [HOSTILE, "b", "c"], "share": [0.25, None, 0.5]})
        return Tally(given | options, table)

    Path("a.csv").write_text("user,item\na,b\n")
    yield tally
    del COMMANDS["tally"]


def test_flags_and_keywords_give_the_same_values(cli, tally):
    flags = ["--rank", "3", "--ranks", "1, 2", "--way", "Up", "--loud", "--no-header", "--files", "x", "y"]
    printed = cli("tally", "a.csv", *flags, "--json")
    keywords = {"ranks": range(1, 3), "way": "up", "loud": True, "header": False, "files": ["x", "y"]}
    assert printed.json == json.loads(json.dumps(tally(None, np.int64(3), share=None, **keywords).to_dict()))
    assert printed.json == {"given": {"rank": 3, "share": 0.5, **keywords, "ranks": [1, 2]}, "rows": 3}
    assert printed.err == "Warning: One is missing.\n"
    assert "separator" in inspect.signature(tally).parameters


@pytest.mark.parametrize(
    ("name", "value", "hint"),
    [
        ("rank", "0", "Give a whole number from 1 to 1,000,000."),
        ("rank", "2.5", "Give a whole number from 1 to 1,000,000."),
        ("share", "nan", "Give a number from 0 to 1, such as 0.8 for 80%."),
        ("ranks", "x", "Give a whole number from 1 to 1,000,000."),
        ("way", "left", "Give one of: up, down."),
    ],
)
def test_flags_and_keywords_are_refused_alike(cli, tally, name, value, hint):
    assert cli("tally", "a.csv", f"--{name}", value, code=2).err == f"Error: --{name} is {value!r}.\n{hint}\n"
    with pytest.raises(InputError) as refusal:
        tally(None, **{name: value})
    assert refusal.value.hint == hint


def test_a_switch_is_no_number_and_a_misspelt_keyword_is_named(cli, tally):
    with pytest.raises(InputError, match="--rank is True"):
        tally(None, True)
    with pytest.raises(InputError, match="Did you mean separator"):
        tally(None, seperator=",")


def test_every_front_puts_the_warning_first_and_keeps_text_as_text(cli, tally):
    result = tally(None)
    printed = cli("tally", "a.csv", "--user", "user").out
    for text in (printed, as_html(result.blocks()), as_markdown(result.blocks()), result._repr_html_()):
        assert text.index("One is missing") < text.index("Three were") < text.index("25.0%")
        assert "first 2 of 3" in text
        assert "Empty" not in text
    assert result.summary == ("One is missing.", "Three were counted.")
    assert HOSTILE in printed
    assert printed.endswith("Next: curator audit a.csv --user user --rank 5\n")
    assert "<b>[" not in as_html(result.blocks())
    assert r"\<b\>\[/x\] \$a\$ \| \*b\*" in as_markdown(result.blocks())


def test_an_unmet_requirement_is_shown_and_exits_1(cli, tally):
    run = cli("tally", "a.csv", "--share", "1", code=1)
    assert ("Three were counted." in run.out, run.err) == (True, "Too few.\n")


def test_help_names_no_python_type(cli, tally):
    for words in ([], ["plan"], *map(str.split, COMMANDS)):
        assert not re.search(r"<(bool|str|int|float|list|Path)", cli(*words, "--help").out)
