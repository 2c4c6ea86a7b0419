"""An answer means what its person saw, counts once, and goes for good when it is withdrawn."""

import json
import shutil

import numpy as np
import openpyxl
import pytest

from curator import InputError, Project
from curator.store.forms import answer_scales
from tests.campaign import helpers
from tests.campaign.helpers import FILM_PAIRS, add_plan, answers, films, query, read_csv, states, write_csv
from tests.serving.helpers import eventually, running, settle


@pytest.fixture
def sheet(tmp_path):
    """Export, and return a function that saves that sheet with these values filled in."""

    def export(project, **options):
        project.export("csv", tmp_path / "tasks.csv", **options)
        rows = read_csv(tmp_path / "tasks.csv")
        return lambda name, *values: write_csv(
            tmp_path / name, [row | {"value": value} for row, value in zip(rows, values, strict=False)]
        )

    return export


def scales(project):
    with project._database.reading() as connection:
        return answer_scales(connection)


def test_an_undo_leaves_the_answers_that_came_another_way_too(sheet):
    fill = sheet(project := films())
    first = project.collect(fill("a.csv", 1, 2, 3, 4))
    project.collect(fill("b.csv", 1, 2, 3, 5, 5), keep="latest")
    undone = project.collect(undo=True, collection=first.collection)
    assert (undone.known, sorted(answers(project).values())) == (3, [1, 2, 3, 5, 5])
    project.collect(undo=True)
    project.import_(back := fill("c.csv", 1, 2, 3, 4, 5), user="user", item="item", value="value")
    assert project.collect(back).known == 5
    project.import_(undo=True)
    assert (len(answers(project)), project.status().tasks["answered"]) == (5, 5)


def test_a_pair_that_was_asked_twice_is_answered_and_paid_once(sheet):
    add_plan(project := films(), FILM_PAIRS, cost=1)
    late = sheet(project)("late.csv", *[1] * 5)
    project.expire()
    add_plan(project, FILM_PAIRS, cost=1)
    project.collect(sheet(project)("new.csv", *[5] * 5))
    with pytest.raises(InputError, match=r"1 here, and 5 \(already in the project, to task T3-"):
        project.collect(late)
    for keep, value in (("first", 5), ("latest", 1)):
        project.collect(late, keep=keep)
        status = project.status()
        assert (set(answers(project).values()), status.tasks["answered"], status.spent) == ({value}, 5, 5)


def test_an_answer_keeps_the_scale_that_its_person_saw(sheet, tmp_path):
    project = helpers.project_of([("a", "x", 1), ("a", "y", -1), ("b", "z", 0)])
    add_plan(project, [("b", "x"), ("b", "y"), ("a", "z")])
    old = sheet(project)
    new = sheet(project, scale="1=Strongly disagree,2=Disagree,3=Agree")
    project.collect([old("old.csv", 1), new("new.csv", "", 1)])
    known, given = scales(project), query(project, "SELECT wording FROM reply_log ORDER BY number")
    assert sorted(known[wording].label(1) for (wording,) in given) == ["Agree", "Strongly disagree"]
    assert known[None].label(1) == "Agree"
    assert project.dump()["scale"].n_unique() == 2
    assert np.isnan(project._snapshot().values()).sum() == 1
    with pytest.raises(InputError, match="1 on the scale Strongly disagree"):
        project.collect(new("again.csv", 1))
    bare = helpers.reply_file(tmp_path / "bare.csv", (read_csv(tmp_path / "tasks.csv")[2]["task_id"], "1"))
    with pytest.raises(InputError, match=r"may have been given under W.*Pass.* or W"):
        project.collect(bare)
    assert project.collect(bare, wording=given[0][0]).answered == 1


@pytest.mark.parametrize(
    ("first", "second", "are_pooled"),
    [
        ("1..5", "0..100", False),
        ("1..5", "1..7", False),
        ("stars", "1=Never,2=a,3=b,4=c,5=Always", False),
        ("1=Bad,2=Good", "2=Bad,1=Good", False),
        ("stars", "1..5", True),
        ("stars", "half-stars", True),
        ("cat,dog", "cat,dog,bird", True),
    ],
)
def test_scales_are_pooled_only_if_they_mean_the_same(first, second, are_pooled, sheet):
    project = films()
    sheet(project, scale=first), sheet(project, scale=second)
    known = scales(project)
    assert (len({scale for name, scale in known.items() if name}) == 1) == are_pooled
    assert known[None].values[-1] == 5


def test_an_import_neither_answers_nor_closes_a_tests_task(sheet):
    add_plan(project := films(), FILM_PAIRS[:2], objective="test")
    fill = sheet(project)
    assert project.import_(helpers.observed([(*pair, 5) for pair in FILM_PAIRS[:2]])).tasks_answered == 0
    assert project.collect(fill("a.csv", 1)).answered == 1
    assert [states(project)[task] for task in ("T2-1", "T2-2")] == ["answered", "sent"]
    assert answers(project) == {FILM_PAIRS[0]: 1}


@pytest.mark.parametrize(
    ("scale", "typed"),
    [
        ("007,7,1.10,1.1,NA", ["007", "7", "1.10", "1.1", "NA"]),
        ("1.9,1.10", ["1.10"]),
        ("text", ['["a","b"]']),
    ],
)
def test_a_reply_keeps_its_spelling(scale, typed, sheet):
    project = films()
    project.collect(sheet(project, scale=scale)("a.csv", *typed))
    assert sorted(project.dump().drop_nulls("task_id")["value"]) == sorted(typed)


def workbook(path, **tabs):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        for row in rows:
            tab.append(row)
    book.save(path)
    return path


def test_every_tab_of_a_workbook_is_used_or_named(tmp_path):
    (project := films()).export("xlsx", tmp_path / "own.xlsx")
    head, cover = ["task_id", "value"], [["Summary", "Sheets"], ["Tasks", 2]]
    tabs = {
        "Cover": cover,
        "Ann": [head, ["T1-1", 4]],
        "Bob": [["Bob's part"], head, ["T1-2", 2]],
        "More": [["T1-3", 1]],
    }
    result = project.collect(workbook(tmp_path / "a.xlsx", **tabs))
    assert result.answered == 2
    assert all(name in " ".join(result.notes) for name in ("'Cover'", "'More'", "Bob's part"))
    with pytest.raises(InputError, match="tab 'Bob', line 2: task T1-5: '9' is off"):
        project.collect(workbook(tmp_path / "b.xlsx", Ann=[head], Bob=[head, ["T1-5", 9]]))
    with pytest.raises(InputError, match=r"sorted\.xlsx"):
        project.collect(workbook(tmp_path / "sorted.xlsx", Tasks=[["T1-4", 1], head, ["T1-5", 2]]))
    assert project.collect(tmp_path / "own.xlsx").notes == ()


def test_withdrawn_answers_never_come_back_and_pay_stays(sheet, cli, tmp_path):
    add_plan(project := films(tmp_path / "p.duckdb"), FILM_PAIRS, cost=0.5)
    project.collect(back := sheet(project, key=tmp_path / "key.csv")("back.csv", *[4] * 5))
    project.dump(tmp_path / "dump.csv")
    assert cli("withdraw", "p.duckdb", "bob", "--json").json["answers"] == 2
    project.links(reissue=["bob"])
    project.mark("unavailable", ["bob"], undo=True)
    assert project.collect(back).withdrawn == 2
    project.import_(tmp_path / "dump.csv")
    assert project.dump().filter(user="bob")["item"].sort().to_list() == ["a", "b"]
    assert "bob" not in project.plan("grow", rank=4, budget=9).tasks["user"]
    status = project.status(owed=tmp_path / "owed.csv")
    assert (status.spent, status.owed.filter(user="bob")["owed"].item()) == (2.5, 1)
    assert not [
        name for name in ("p.duckdb", "key.csv", "owed.csv") if (tmp_path / name).stat().st_mode & 0o077
    ]


@pytest.mark.parametrize("way", ["imported", "retired", "undone", "orphaned"])
def test_a_withdrawal_takes_an_answer_whichever_way_it_came(way, sheet, tmp_path):
    add_plan(project := films(), FILM_PAIRS[:1], cost=1)
    back = sheet(project)("back.csv", 4)
    if way == "retired":
        project.import_(helpers.observed([("007", "0042", 1)]))
    project.import_(back, user="user", item="item") if way == "imported" else project.collect(back)
    project.dump(tmp_path / "dump.csv")
    if way in ("undone", "orphaned"):
        project.collect(undo=True)
    for number in (3, 1) if way == "orphaned" else ():
        project.import_(undo=number)
    stood = way in ("imported", "retired")
    assert project.withdraw("bob").answers == stood
    project.import_(tmp_path / "dump.csv")
    assert project.dump(repeats=True).filter(user="bob", item="0042").is_empty()
    assert project.status().spent == stood


def test_a_withdrawal_takes_the_reasons_for_asking_and_the_copy_that_a_kill_left(tmp_path):
    project = films(tmp_path / "p.duckdb")
    plan = project.plan("connect", min_per_item=2, min_per_user=0, group="town", min_per_group=2)
    assert "Secretville" in plan.tasks.filter(user="bob")["reason"][0]
    (tmp_path / ".curator-left").mkdir()
    shutil.copy(project.path, tmp_path / ".curator-left")
    project.withdraw("bob")
    assert set(project.stored_plan().tasks.filter(user="bob")["reason"]) == {"(withdrawn)"}
    assert not list(tmp_path.glob(".curator-*"))


def test_the_log_beside_the_project_is_as_private_as_the_project(tmp_path):
    project = films(tmp_path / "p.duckdb")
    with project._database.writing() as connection:
        connection.execute("UPDATE serving SET join_token = 'secret'; COMMIT; BEGIN")
        log = (tmp_path / "p.duckdb.wal").stat()
    assert log.st_size and not log.st_mode & 0o077


SETTINGS = """consent = "We keep it."
scale = "text"
[languages.fr]
consent = "{}"
[joining]
open = true
questions = [{{ attribute = "Town", text = "Where?" }}]
"""


def test_a_served_withdrawal_leaves_nothing_in_any_file_or_output(tmp_path):
    def holders():
        return {file.name for file in tmp_path.iterdir() if b"Zqx" in file.read_bytes()}

    settle(project := films(tmp_path / "p.duckdb"), SETTINGS.format("Oui."))
    with running(project) as server:
        server.join("w", attributes={"Town": "Zqxville"}, consent=True)
        server.join("v", attributes={"Town": "hull"}, consent=True)
    towns = query(project, "SELECT DISTINCT name, value FROM attributes ORDER BY 2")
    assert towns == [("town", "Hull"), ("town", "Secretville"), ("town", "Zqxville")]
    plan = project.plan("connect", rank=2, group="town")
    assert "Zqx" in json.dumps(plan.to_dict())
    path = server.urls["w"].removeprefix(server.url)
    with running(project) as server:
        server.urls["w"] = server.url + path
        first, second = (task["task_id"] for task in server.get("w", "/answers").json()["tasks"])
        server.answer("w", first, value="Zqx undone")
        eventually(lambda: len(answers(project)), 1)
        project.collect(undo=True)
        server.answer("w", second, value="Zqx kept")
        with project._database.writing() as connection:
            connection.execute('INSERT INTO verdicts VALUES (now(), NULL, 1, 0, \'{"value": "Zqx"}\')')
        settle(project, SETTINGS.format("Nous publions tout."))
        eventually(lambda: server.get("w", "/next").status_code, 403)
        assert len(holders()) >= 2
        assert server.post("w", "/withdraw").status_code == 200
    assert holders() == set()
    assert "Zqx" not in json.dumps(Project.open(project.path).stored_plan().to_dict())


def test_the_excluded_count_in_no_response_and_can_still_withdraw(sheet, tmp_path):
    sheet(project := films(tmp_path / "p.duckdb"))
    project.collect(helpers.reply_file(tmp_path / "a.csv", ("T1-1", 4), ("T1-5", 4), ("T1-2", 1)))
    with running(project) as server:
        project.exclude("users", "bob")
        assert (project.status().response, project.status().people["user"].to_list()) == (1 / 2, ["007"])
        eventually(lambda: server.answer("bob", "T1-1", value=4).status_code, 403)
        server.post("bob", "/withdraw")
    assert query(project, "SELECT task_id FROM reply_log") == [("T1-2",)]
    assert project.status().response == 1 / 2


def test_a_page_that_stayed_open_answers_on_its_own_scale_and_erases_nothing(tmp_path):
    with running(project := films(tmp_path / "p.duckdb")) as server:
        old = server.get("bob", "/answers").json()["wording"]
        settle(project, 'scale = "5=Never,6=Always"')
        eventually(lambda: server.get("bob", "/answers").json()["wording"] != old)
        assert server.answer("bob", "T1-1", value=5, wording=old).status_code == 200
        assert server.answer("bob", "T1-1", skip=True, if_open=True).json()["state"] == "answered"
        assert server.answer("bob", "T1-5", value=5, wording="W0").status_code == 409
        server.answer("bob", "T1-5", value=5)
    known, given = scales(project), query(project, "SELECT wording FROM reply_log ORDER BY task_id")
    assert [known[wording].label(5) for (wording,) in given] == ["5 stars", "Never"]
