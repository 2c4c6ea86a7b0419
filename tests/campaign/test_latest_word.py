import json
import os
import time

import pytest

from curator import InputError
from tests.campaign import helpers
from tests.campaign.helpers import contents, films, states


@pytest.fixture
def sent(tmp_path):
    project = films()
    project.export("csv", tmp_path / "tasks.csv")
    return project


@pytest.fixture
def save(tmp_path):
    def write(name, text, hours_ago=None):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        if hours_ago:
            os.utime(path, (time.time() - 3600 * hours_ago,) * 2)
        return path

    return write


def page(action, value, day):
    return f'\ufefftask_id,action,value,answered_at\nT1-1,{action},"{value}",2020-01-0{day}T10:00:00.000Z\n'


def sheet(value):
    return f"task_id,value\nT1-1,{value}\n"


def stands(project):
    values = project.dump().drop_nulls("task_id")["value"].to_list()
    return values[0] if values else states(project)["T1-1"]


@pytest.mark.parametrize(
    ("action", "value", "result"),
    [("answer", 2, 2), ("decline", "can't answer", "declined"), ("clear", "", "sent")],
)
def test_a_later_word_is_a_conflict_and_stands_with_keep_latest(action, value, result, sent, save):
    early, late = save("z.csv", page("answer", 4, 1)), save("a.csv", page(action, value, 2), hours_ago=1)
    for batches in ([[early, late]], [[late, early]], [[early], [late]], [[late], [early]]):
        for files in batches[:-1]:
            sent.collect(files)
        with pytest.raises(InputError, match=r"T1-1 has conflicting answers: .*4 at 2020-01-01 10:00:00 UTC"):
            sent.collect(batches[-1])
        sent.collect(batches[-1], keep="latest")
        assert stands(sent) == result
        before = contents(sent)
        assert [sent.collect([early, late], keep=keep).known for keep in (None, "first", "latest")] == [1] * 3
        assert contents(sent) == before
        for _ in batches:
            sent.collect(undo=True)


def test_undoing_a_clearing_brings_the_answer_back(sent, save):
    sent.collect(save("a.csv", page("answer", 4, 1)))
    cleared = save("b.csv", page("clear", "", 2))
    assert sent.collect(cleared, keep="first").known == 1
    before = contents(sent)
    assert sent.collect(cleared, keep="latest").cleared == 1
    assert sent.collect(undo=True).cleared == 1
    assert contents(sent) == before


def test_a_blank_overrides_nothing_and_a_later_skip_does(sent, save):
    sent.collect(save("a.csv", sheet(4)))
    assert sent.collect(save("a.csv", sheet("")), keep="latest").blank == 1
    with pytest.raises(InputError, match="can't answer here, and 4"):
        sent.collect(save("a.csv", sheet("N/A")))
    assert stands(sent) == 4
    sent.collect(save("a.csv", sheet("N/A")), keep="latest")
    assert stands(sent) == "declined"


def test_a_browsers_later_download_stands_though_it_has_no_times(sent, save):
    names = {"answers.csv": 1, "answers (1).csv": 2, "answers (2).csv": 3, "answers (10).csv": 4}
    files = sorted(save(f"in/{name}", sheet(value), hours_ago=1) for name, value in names.items())
    for given in (files, files[0].parent):
        assert "order of the files" in sent.collect(given, keep="latest").summary[-1]
        assert stands(sent) == 4
        assert sent.collect(given, keep="latest").collection is None
        sent.collect(undo=True)
    sent.collect(files[0])
    assert sent.collect(files[-1], keep="latest").outdated == 1
    sent.collect(save("in/answers.csv", sheet(5), hours_ago=-1), keep="latest")
    assert stands(sent) == 5


def test_files_count_in_the_order_given_and_a_folders_in_the_order_saved(sent, save):
    new, old = save("in/a.csv", sheet(2)), save("in/z.csv", sheet(4), hours_ago=1)
    sent.collect([new, old], keep="latest")
    assert stands(sent) == 4
    sent.collect(undo=True)
    sent.collect(new.parent, keep="latest")
    assert stands(sent) == 2


def test_the_old_row_of_a_sheet_that_is_saved_again_does_not_undo_a_revision(sent, save):
    sent.collect(save("sheet.csv", sheet(4)))
    sent.collect(save("page.csv", page("answer", 2, 2)), keep="latest")
    assert sent.collect(save("sheet.csv", sheet(4) + "T1-2,1\n"), keep="latest").known == 1
    assert helpers.answers(sent)["bob", "0042"] == 2


def test_an_imported_answer_can_be_corrected_but_not_taken_back(sent, save):
    sent.import_(helpers.observed([("bob", "0042", 4)]))
    with pytest.raises(InputError, match="answered by an import"):
        sent.collect(save("a.csv", sheet("skip")), keep="latest")
    assert sent.collect(save("a.csv", sheet(2)), keep="latest").corrected == 1
    sent.collect(undo=True)
    assert (stands(sent), states(sent)["T1-1"]) == (4, "answered")


def test_text_stays_as_it_was_typed(save, tmp_path):
    project = films()
    project.export("csv", tmp_path / "tasks.csv", scale="text")
    records = [("T1-1", "007"), ("T1-2", "NA"), ("T1-3", "cut \ud83d"), ("T1-4", "7")]
    lines = [json.dumps({"task_id": task, "value": value}) for task, value in records]
    typed = save("page.csv", "task_id,action,value\nT1-5,answer,skip\n")
    assert "Took 'NA' as an answer" in project.collect([save("a.jsonl", "\n".join(lines)), typed]).summary[-1]
    assert set(helpers.answers(project).values()) == {"007", "NA", "cut \ufffd", 7, "skip"}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('Hi Sam,\n\nhere, at last, they are:\n{}\nThanks, Ann\nOn Monday, 3 May, "Sam wrote:\n', "Hi Sam,"),
        ("Sure!\n```csv\ntask_id,value\nT1-1,4\n```\nT1-2,2\n", "```csv"),
        ('See below.\n> task_id,value\n> T1-1,"4"\n>\n> T1-2,"2"\n', "See below."),
        ("task_id,value\nT1-1,4\n\nAnd later\ntask_id,action,value\nT1-2,answer,2\n", "And later"),
        ('task_id,value\nTask,Your rating (1-5)\n"{{""Id"":1}}",Q1\nT1-1,4\nT1-2,2\n', "Your rating"),
        ('value,title,task_id\n4,"two\nlines",T1-1\n2,12" single,T1-2\nBye, "Ann\n', "Bye"),
        ("task_id;value\nTask ID;Value\nT1-1;4\nT1-2;2\nTotal;6\n", "Total 6"),
    ],
)
def test_what_surrounds_the_answers_is_passed_over_and_named(text, named, sent, save):
    result = sent.collect(save("mail.txt", text.format('task_id,value\nT1-1,"4"\nT1-2,"2"\n')))
    assert result.replies.select("task_id", "value").rows() == [("T1-1", "4"), ("T1-2", "2")]
    assert named in result.summary[-1]


@pytest.mark.parametrize("row", ["T1 2,4", "1-2,good", "Ann,4", ",4", "T1-2,4,5"])
def test_a_damaged_row_in_a_message_is_never_taken_for_a_greeting(row, sent, save):
    with pytest.raises(InputError, match=r"mail\.txt"):
        sent.collect(save("mail.txt", f"Hello\ntask_id,value\nT1-1,4\n{row}\n"))


def test_a_folder_is_read_to_its_depth_and_what_it_leaves_is_named(sent, save):
    top = save("in/a.csv", sheet(4))
    save("in/week 2/ann/b.csv", "task_id,value\nT1-2,2\n")
    for name in ("in/week 2/people.csv", "in/scan.pdf", "in/.trash/c.csv"):
        save(name, "name,town\nAnn,Hull\n")
    result = sent.collect(top.parent)
    assert result.answered == 2
    assert result.summary[-1] == "Passed over 2 files with no table of answers: scan.pdf, people.csv."
