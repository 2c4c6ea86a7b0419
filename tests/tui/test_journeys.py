"""Whole jobs, done by keys alone and judged by what is in the project and on the disk."""

import os
import shlex
import subprocess

import polars as pl
import pytest

from curator import NoPlanError, Project
from curator_datasets.library import generate


def children():
    """The planners that this process has started and that are still there."""
    listing = subprocess.run(
        ["ps", "-A", "-o", "ppid=,args="], capture_output=True, text=True, check=True
    ).stdout
    return [
        line
        for line in listing.splitlines()
        if int(line.split()[0]) == os.getpid() and "curator.planning" in line
    ]


async def test_from_a_file_to_an_exported_plan(use, folder, cli):
    generate().ratings.select(what="book", who="reader", stars="rating").write_csv("loans.csv")
    async with use() as user:
        await user.press("right", "enter")
        assert user.dialog == "ImportScreen"
        await user.fill(user="who", item="what", value="stars")
        assert "Would add 11,003 observations" in user.text
        assert "600 users and 399 items" in str(user.app.screen.counts.blocks)
        assert not (folder / "loans.duckdb").exists()
        await user.press("enter")
        await user.until(lambda: "cannot be validated" in user.text)
        await user.press("r", "5", "enter", "p", "right", "right", "right", "enter")
        plan = user.app.screen.plan
        assert (plan.objective, plan.optimal, plan.to_dict()["coverage_after"]) == ("connect", True, 1)
        await user.press("e", "enter")
        assert user.dialog == "ResultDialog"
        script = list(user.app.script)
    exported = pl.read_csv("tasks.csv")
    assert set(exported["task_id"]) == set(plan.tasks["task_id"])
    assert Project.open("loans.duckdb").status().tasks["sent"] == len(exported) > 0

    for made in ("loans.duckdb", "tasks.csv"):
        (folder / made).unlink()
    for line in script:
        cli(*shlex.split(line)[1:])
    assert (
        Project.open("loans.duckdb").status().tasks["sent"] == len(pl.read_csv("tasks.csv")) == len(exported)
    )


async def test_from_collected_answers_to_the_next_round(use, library):
    project = Project.open(library)
    first = project.plan("connect", rank=5, max_per_user=9)
    project.export("csv", "out.csv")
    sent = pl.read_csv("out.csv", infer_schema=False)
    values = ["skip", "99", None, *["4"] * (len(sent) - 3)]
    sent.with_columns(value=pl.Series(values)).write_csv("back.csv")
    async with use(library) as user:
        await user.press("6", "c")
        await user.fill(files="back.csv")
        await user.press("enter")
        assert "off the scale" in user.text
        assert project.status().tasks["answered"] == 0
        await user.press("enter")
        assert project.status().tasks | {"planned": 0} == {
            "planned": 0, "sent": 2, "answered": len(sent) - 3, "declined": 1, "expired": 0
        }  # fmt: skip
        assert user.app.screen.standing.rounds[0].answered == len(sent) - 3
        assert user.app.desk.view.totals["observations"] == 11_003 + len(sent) - 3
        await user.press("E", "enter", "enter", "n")
        second = user.app.screen.plan
    assert (second.plan_id, second.options["max_per_user"]) == (2, 9)
    assert (second.campaign, second.bound) == (1, 3) and len(second.tasks) >= 3
    declined = first.tasks.filter(task_id=sent["task_id"][0]).select("user", "item").row(0)
    assert declined not in second.tasks.select("user", "item").rows()


async def test_a_plan_that_cannot_exist_says_what_would_work_and_keeps_the_form(use, library):
    async with use(library) as user:
        await user.press("5")
        await user.fill(goal="connect", max_per_user=1)
        await user.press("enter")
        error = user.app.screen.error
        assert isinstance(error, NoPlanError)
        assert "No plan can exist" in user.text
        assert "“Most per reader”" in error.message
        assert error.hint
        await user.press("enter")
        assert user.app.screen.form.values()["max_per_user"] == 1
        assert user.app.screen.form.has_focus_within
    assert Project.open(library).plans().is_empty()


@pytest.mark.parametrize("key", ["x", "q"])
async def test_a_cancelled_solve_keeps_its_best_and_leaves_no_process(use, library, key):
    async with use(library) as user:
        await user.press("5")
        screen = user.app.screen
        await user.fill(goal="grow budget", budget=600, response_rate=0.6, dropout=0.1, time_limit=900)
        user.app.set_rank(16)
        await user.pilot.press("enter")
        await user.until(lambda: any(best for _, best, _ in screen.result.trail))
        await user.until(lambda: "gain so far" in user.text)
        assert children()
        await user.pilot.press(key)
        await user.until(lambda: user.app.work.job is None)
        if key == "x":
            await user.until(lambda: "stopped early" in user.text)
    plan = Project.open(library).stored_plan()
    assert plan.to_dict()["stopped"]
    assert 0 < plan.gain <= plan.bound
    assert not children()


async def test_a_struck_task_goes_and_a_pinned_one_stays(use, library):
    Project.open(library).plan("connect", rank=5, available=generate().readers["reader"].to_list()[1:])
    async with use(library, (160, 50)) as user:
        await user.press("5")
        tasks = user.app.screen.query_one("#tasks")
        struck, pinned = ((task.user, task.item) for task in map(tasks.row_at, (0, 1)))
        await user.press("s", "j", "p", "P", "P", "o")
        plan = user.app.screen.plan
        assert all(heading in user.text for heading in ("plan 2", "plan 3"))
    pairs = plan.tasks.select("user", "item").rows()
    assert (plan.plan_id, struck in pairs, pinned in pairs) == (3, False, True)
    assert len(plan.options["available"]) == 599  # a limit from the shell is not lost


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("short.csv", b"user,item,rating\nann,dune,5\n,emma,4\n", "line 3"),
        ("photo.csv", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "photo.csv"),
        ("broken.duckdb", b"not a database", "broken.duckdb"),
    ],
)
async def test_a_bad_file_is_a_message_and_nothing_is_written(use, folder, name, content, cause):
    (folder / name).write_bytes(content)
    async with use() as user:
        await user.press("right", "enter")
        if user.dialog == "ImportScreen":
            await user.press("enter")
        await user.until(lambda: user.dialog == "ProblemDialog")
        assert cause in user.app.screen.error.message
        assert user.app.screen.error.hint
        await user.press("enter", "escape")
        assert user.dialog == "StartScreen"
    assert {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()} == {name: content}


async def test_a_field_that_cannot_be_read_is_named(use, library):
    async with use(library) as user:
        await user.press("5")
        await user.fill(goal="grow budget", budget="lots")
        await user.press("enter")
        assert user.app.screen.error.message == "Budget is 'lots'."
        await user.press("enter")
        assert user.app.screen.focused.id == "budget"


async def test_the_demo_opens_from_the_start_screen_and_joins_the_recent_projects(use, folder):
    async with use() as user:
        await user.press("enter")
        await user.until(lambda: "cannot be validated" in user.text)
        await user.press("5", "O")
        assert user.app.screen.query_one("#recent").row.path == folder / "demo.duckdb"
        await user.press("enter")
        await user.until(lambda: "cannot be validated" in user.text)
