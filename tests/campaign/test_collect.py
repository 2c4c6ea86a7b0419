import json
import signal
from functools import partial
from pathlib import Path

import pytest

from curator import InputError
from curator.store import access, collections, snapshot
from tests.campaign import helpers
from tests.campaign.cases import CASES
from tests.campaign.helpers import add_plan, answers, contents, films, states

RECORDED = sorted((Path(__file__).parent / "recorded").glob("*/*"))


@pytest.fixture
def sent(tmp_path):
    project = films()
    project.export("csv", tmp_path / "tasks.csv", scale="0..5")
    return project


@pytest.fixture
def file(tmp_path):
    return lambda *replies: helpers.reply_file(tmp_path / f"r{len(list(tmp_path.iterdir()))}.csv", *replies)


@pytest.mark.parametrize("name", CASES)
def test_replies_recorded_from_the_real_tools(name, tmp_path):
    case, files = CASES[name], [file for file in RECORDED if file.parent.name == name]
    assert {file.name.split(".")[0] for file in files} >= {"label-studio", "potato", "libreoffice", "page"}
    project = case.build()
    project.export("csv", tmp_path / "tasks.csv", **case.options)
    for file in files:
        project.collect(file)
        case.check(project)
        project.collect(undo=True)


def test_zero_is_an_answer_a_blank_is_none_and_a_skip_declines(sent, file):
    result = sent.collect(file(("T1-1", "0"), ("T1-2", " "), ("t1-3", "Can’t answer"), ("T1-4", "NaN")))
    assert (result.answered, result.declined, result.blank) == (1, 1, 2)
    assert answers(sent) == {("bob", "0042"): 0}
    assert [states(sent)[f"T1-{number}"] for number in (1, 2, 3)] == ["answered", "sent", "declined"]


def test_an_encoding_can_be_named(cli, tmp_path):
    project = films(tmp_path / "p.duckdb")
    project.export("csv", tmp_path / "tasks.csv", scale="1=差,2=好")
    (tmp_path / "back.csv").write_text("task_id,value\nT1-1,好\n", encoding="gbk")
    cli("collect", "p.duckdb", "back.csv", "--encoding", "gbk")
    assert answers(project) == {("bob", "0042"): 2}


def test_a_dump_gives_an_answer_its_round_and_its_line(sent, file):
    sent.collect(file(("T1-1", ""), ("T1-2", "3")))
    assert sent.dump().drop_nulls("round").select("task_id", "round", "line").rows() == [("T1-2", 1, 3)]


def test_a_file_with_no_rows_is_named(sent, tmp_path):
    (tmp_path / "none.csv").write_text("task_id,value\n")
    assert sent.collect(tmp_path / "none.csv").summary[-1].endswith("none.csv has no rows.")


def test_a_dry_run_and_a_second_time_change_nothing(sent, file):
    replies, before = file(("T1-1", "4"), ("T1-2", "skip")), contents(sent)
    assert sent.collect(replies, dry_run=True).replies.rows() == [
        ("T1-1", "bob", "0042", "answered", "4"),
        ("T1-2", "007", "d", "declined", None),
    ]
    assert contents(sent) == before
    sent.collect(replies)
    after, revision = contents(sent), sent.revision
    assert sent.collect([replies, replies]).known == 2
    assert (contents(sent), sent.revision) == (after, revision)


def test_every_problem_is_named_and_nothing_is_taken(cli, tmp_path, file):
    project = films(tmp_path / "p.duckdb")
    good, bad = file(("T1-1", "4"), ("T1-2", "2")), file(("T9-9", "4"), ("T1-3", "6"), ("T1-2", "3"))
    before = contents(project)
    for flags in ([], ["--dry-run"]):
        run = cli("collect", "p.duckdb", good, bad, *flags, code=2)
        error = run.out if flags else run.err  # The list is a dry run's result.
        assert f"{bad}, line 2: this project has no task 'T9-9'" in error
        assert f"{bad}, line 3: task T1-3: '6' is off the scale" in error
        assert f"{bad}, line 4: task T1-2 has conflicting answers: 3 here, and 2 ({good}, line 3)" in error
        assert contents(project) == before
    result = cli("collect", "p.duckdb", good, bad, "--skip-problems", "--json").json
    assert [problem["kind"] for problem in result["problems"]] == ["conflict", "unknown-task", "off-scale"]
    assert answers(project) == {("bob", "0042"): 4}


def test_a_changed_answer_is_a_conflict_until_the_curator_chooses(sent, file):
    first, second = file(("T1-1", "4")), file(("T1-1", "2"))
    sent.collect(first)
    with pytest.raises(InputError, match="already in the project"):
        sent.collect(second)
    assert sent.collect(second, keep="first").known == 1
    assert sent.collect(second, keep="latest").corrected == 1
    assert sent.collect([first, second]).known == 1
    assert answers(sent) == {("bob", "0042"): 2}


def test_an_answer_follows_a_decline_and_the_old_decline_is_no_news(sent, file):
    skip = file(("T1-1", "skip"))
    for replies in (skip, file(("T1-1", "3")), skip):
        sent.collect(replies)
    assert (states(sent)["T1-1"], answers(sent)) == ("answered", {("bob", "0042"): 3})


def _annotation(time, cancelled=False, **value):
    result = [{"from_name": "stars", "value": value}] if value else []
    return {"updated_at": f"2026-01-0{time}T00:00:00Z", "was_cancelled": cancelled, "result": result}


def test_label_studios_traps(sent, tmp_path):
    annotations = {
        "T1-1": [_annotation(2, rating=5), _annotation(1, rating=2)],
        "T1-2": [_annotation(1, cancelled=True, number=3)],
        "T1-3": [_annotation(1)],
        "T1-4": [_annotation(1, number=0)],
        "T1-5": [],
    }
    draft = [_annotation(1, rating=1)]
    tasks = [
        {"data": {"task_id": id_}, "annotations": own, "drafts": draft} for id_, own in annotations.items()
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks, indent=1))
    result = sent.collect(tmp_path / "export.json", keep="latest")
    assert (result.declined, result.blank) == (1, 2)
    assert answers(sent) == {("bob", "0042"): 5, ("007", "0042"): 0}


def test_undo_restores_the_project_even_from_the_middle(sent, file):
    before = contents(sent)
    first = sent.collect(file(("T1-1", "skip"), ("T1-2", "1"))).collection
    sent.collect(file(("T1-1", "5")))
    assert sent.collect(undo=True, collection=first).answered == 1
    assert answers(sent) == {("bob", "0042"): 5}
    sent.collect(undo=True)
    assert contents(sent) == before
    with pytest.raises(InputError, match="no collection"):
        sent.collect(undo=True)


def test_answers_to_tasks_that_were_never_exported_open_their_round(file):
    project = films()
    before = contents(project)
    project.collect(file(("T1-1", "4")))
    assert [(round.round, round.answered) for round in project.status().rounds] == [(1, 1)]
    project.collect(undo=True)
    assert contents(project) == before


@pytest.mark.parametrize("reply", ["4", "skip"])
def test_a_late_reply_retires_the_task_that_asks_again(reply, sent, file):
    assert sent.expire(older_than=1) == 0
    assert sent.expire() == 5
    (again,) = add_plan(sent, helpers.FILM_PAIRS[:1])
    before = contents(sent)
    sent.collect(file(("T1-1", reply)))
    assert states(sent)[again] == "retired"
    sent.collect(undo=True)
    assert contents(sent) == before


def test_an_answer_in_a_knowledge_graph_may_carry_predicates(file):
    project = CASES["graph"].build()
    replies = file(("T1-1", "", "City_In"), ("T1-1", "yes", "visits"), ("T1-2", "no", ""))
    assert project.collect(replies).answered == 2
    sql = "SELECT task_id, value, predicate FROM observations WHERE task_id IS NOT NULL ORDER BY ALL"
    assert helpers.query(project, sql) == [("T1-1", 1, "city_in"), ("T1-1", 1, "visits"), ("T1-2", 0, None)]
    assert project.collect(replies).known == 2


def test_an_undirected_answer_is_stored_once_whichever_end_was_asked(file):
    project = helpers.project_of([("a", "b", 1), ("b", "c", 1)], graph="undirected")
    add_plan(project, [("c", "a")])
    project.collect(file(("T1-1", "yes")))
    assert project.audit(2).users.in_core == 3
    assert helpers.query(project, "SELECT count(*) FROM observations WHERE user_num > item_num") == [(0,)]


def test_collecting_loads_neither_the_graph_nor_its_ids(sent, file, monkeypatch):
    sent._cached = None
    monkeypatch.setattr(snapshot.Snapshot, "__init__", lambda *_, **__: pytest.fail("the data was loaded"))
    assert sent.collect(file(("T1-1", "4"))).answered == 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "user,item,value\nbob,d,3\n", "no column task_id"),
        ("a.csv", "task_id,stars given\nT1-1,3\n", "no column `value`"),
        ("a.csv", "task_id,value\n,3\n", "no task id"),
        ("a.jsonl", '{"task_id": "T1-1", "value": 3}\n{"task_id": ', "not JSON: Expecting value: line 2"),
        ("a.json", "[1]", "record 1"),
        ("a.json", '[{"data": {"task_id": "T1-1"}, "annotations": [3]}]', "no task or annotation"),
        ("a.json", "[" * 100_000, "not JSON"),
        ("a.html", "<!doctype html>", "Save answers"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_read_is_named_with_its_cause(name, content, cause, sent, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause) as error:
        sent.collect(tmp_path / name)
    assert name in error.value.message


@pytest.mark.parametrize(("step", "code", "stored"), [("record_replies", 130, 0), ("commit", 0, 1)])
def test_after_ctrl_c_the_exit_code_says_whether_the_answers_were_stored(
    step, code, stored, cli, tmp_path, file, monkeypatch, request
):
    project, module = films(tmp_path / "p.duckdb"), access if step == "commit" else collections
    real, handler = getattr(module, step), signal.default_int_handler
    # A run that was started in the background inherits Ctrl-C as ignored.
    request.addfinalizer(partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, handler)))

    def interrupted(*arguments):
        real(*arguments)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(module, step, interrupted)
    cli("collect", "p.duckdb", file(("T1-1", "4")), code=code)
    assert (len(answers(project)), signal.getsignal(signal.SIGINT)) == (stored, handler)


def test_each_row_with_an_unknown_task_or_none_is_counted(sent, file):
    replies = file(("T9-9", "4"), ("T9-9", "5"), ("", "3"), ("", "2"), ("T1-1", "4"))
    assert len(sent.collect(replies, skip_problems=True).problems) == 4
