import pytest

from tests.campaign.helpers import answers, films, reply_file


@pytest.mark.parametrize(
    "before",
    ["Here you go: ", "Sam, here they are ", "Hi, ", "[10:02] Bob: \ufeff", 'A 12" one: ', "答案"],
)
def test_text_may_stand_before_the_header_on_its_line(before, tmp_path):
    project = films()
    project.export("csv", tmp_path / "tasks.csv")
    (mail := tmp_path / "mail.txt").write_text(f'{before}task_id,action,value\nT1-1,"answer","4"\n', "utf-8")
    project.collect(mail)
    assert answers(project) == {("bob", "0042"): 4}


def test_columns_before_the_task_id_are_no_such_text(tmp_path):
    project = films()
    project.export("csv", tmp_path / "tasks.csv")
    (mail := tmp_path / "mail.txt").write_text("Hello\nvalue, task_id, note\n4, T1-1, none\n")
    project.collect(mail)
    assert answers(project) == {("bob", "0042"): 4}


@pytest.mark.parametrize("text", ['["a","b"]', '{"text": "a"}', '[{"rating": 4}]'])
def test_a_text_answer_that_looks_like_json_stays_whole(text, tmp_path):
    project = films()
    project.export("csv", tmp_path / "tasks.csv", scale="text")
    project.collect(reply_file(tmp_path / "answers.csv", ("T1-1", text)))
    assert answers(project) == {("bob", "0042"): text}
