"""Every command that writes a file is aimed at a sheet that someone has filled in."""

import re
from pathlib import Path

import pytest
import typer.main

from curator.cli.app import build_app
from curator.store.database import Database
from tests.campaign import helpers

RANK = "--rank 2"
WRITERS = [
    *(f"export --format {name} --out out/tasks.{name}" for name in ("csv", "xlsx", "jsonl")),
    *(f"export --format {name} --out out/tasks" for name in ("html", "label-studio", "potato", "quotas")),
    "export --out out/tasks --per-person --key out/key.csv",
    "export --format label-studio --out out/tasks.json",
    "status --owed out/tasks.csv",
    "links --base-url http://localhost --out out/tasks.csv",
    f"plan connect {RANK} --out out/tasks.csv",
    "plan show --out out/tasks.csv",
    "dump --out out/tasks.csv",
    "dump --format lenskit --out out/tasks",
    "split --rank 1 --out out/tasks",
    f"audit {RANK} --entities out/tasks.csv",
    "results --method dawid-skene --out out/tasks.csv --workers out/workers.csv",
    f"report {RANK} --out out/notes.html",
    f"report {RANK} --out out/page.html --markdown out/tasks.csv",
    "worlds --rank 1 --worlds 2 --save out/tasks.npz",
    "evaluate --rank 1 --worlds 2 --test test.csv --outside out/tasks.csv --save out/tasks.npz",
]
# `reproduce` needs the public datasets, and has this test among its own. The plans share one --out.
ELSEWHERE = {("reproduce", "--out")}
FILLINGS = {"well": "4", "badly": "4,5"}


@pytest.fixture
def project(tmp_path):
    project = helpers.films(tmp_path / "p.duckdb")
    project.export("csv", tmp_path / "sheet.csv")
    (tmp_path / "test.csv").write_text("user,item,rating\nbob,d,3\nann,d,2\n")
    (tmp_path / "out").mkdir()
    return project


def filled(value):
    header, first, *rest = Path("sheet.csv").read_bytes().split(b"\n")
    return b"\n".join([header, first + value.encode(), *rest])


def files():
    return [path for path in Path("out").rglob("*") if path.is_file()]


@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.usefixtures("no_child_process")
def test_a_filled_sheet_survives(command, project, cli):
    verb, flags = command.split(" --", 1)
    if verb in ("plan show", "report"):
        project.plan("connect", rank=3)
    words = [*verb.split(), "p.duckdb", *f"--{flags}".split()]
    cli(*words)
    written = files()
    assert written
    for value in FILLINGS.values():
        for path in written:
            path.write_bytes(filled(value))
        # Only `export` may refuse: it always has. Scripts run the others again and again.
        said = cli(*words, code=(0, 2) if verb == "export" else 0)
        holders = [path for path in files() if path.read_bytes() == filled(value)]
        assert len(holders) == len(written)
        assert said.code or all(
            re.search(r"[^/\\]*kept-\d[^/\\]*", str(path))[0] in said.err for path in holders
        )


def test_no_command_that_writes_is_left_out():
    def writing(command, verb):
        for name, inner in getattr(command, "commands", {}).items():
            yield from writing(inner, verb or name)
        for option in command.params:
            if option.opts[0] == "--out" or re.match(
                "(Also w|W)rite (?!a file for|what is still)", option.help or ""
            ):
                yield verb, option.opts[0]

    tried = {(command.split()[0], flag) for command in WRITERS for flag in command.split()}
    assert set(writing(typer.main.get_command(build_app()), None)) - tried == ELSEWHERE


def test_a_sheet_that_is_saved_while_export_waits_for_the_project_survives(project, cli, monkeypatch):
    writing = Database.writing

    def after_a_save(self, **options):
        Path("out/tasks.csv").write_bytes(filled("4"))
        return writing(self, **options)

    project.export("csv", "out/tasks.csv")
    with monkeypatch.context() as patch:
        patch.setattr(Database, "writing", after_a_save)
        assert "tasks.kept-1.csv" in cli("export", "p.duckdb", "--out", "out/tasks.csv").err
    assert project.collect("out").answered == 1
