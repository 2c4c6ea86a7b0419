import json
import tarfile

import pytest

from curator import InputError, Project
from tests.campaign.helpers import read_csv, write_csv
from tests.serving.helpers import running
from tests.store.make_second_format import HERE, contents, query


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(HERE / "format-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def held(folder):
    return json.loads((folder / "second.json").read_text())


def value_of(project, task):
    return query(project.path, f"SELECT max(value) FROM observations WHERE task_id = '{task}'")[0][0]


def test_it_has_the_same_answers_states_links_and_pay_and_becomes_private(folder, held):
    (folder / "second.duckdb.inbox").unlink()
    project = Project.open(folder / "second.duckdb")
    assert contents(project) == held["contents"]
    assert project.stored_worlds().to_dict()["worlds"] == 2
    assert not project.path.stat().st_mode & 0o077
    for number, *_ in held["contents"]["collections"]:
        project.collect(undo=True, collection=number)
    assert project.status().tasks["answered"] == 1  # by an import


def test_its_inbox_folds_and_its_links_work(folder, held):
    project = Project.open(folder / "second.duckdb")
    assert value_of(project, held["inbox"]) == 5
    with running(project) as server:
        replies = [
            server.http.get(f"{server.url}/t/{token}/next") for _, token, _ in held["contents"]["links"]
        ]
    codes = sorted(reply.status_code for reply in replies)
    agreed = sum(bool(consent) for *_, consent in held["contents"]["links"])
    assert (sum(code < 300 for code in codes), codes.count(410), codes.count(404)) == (agreed, 1, 0)


def test_its_sheets_and_pages_keep_their_scale_when_it_changes(folder, held):
    project = Project.open(folder / "second.duckdb")
    out = {task for (task,) in query(project.path, "SELECT task_id FROM tasks WHERE state = 'sent'")}
    first, second = [row for row in read_csv(folder / "round-2.csv") if row["task_id"] in out]
    project.export("csv", folder / "again.csv", round=2, scale="1=Never,2=Often")
    page = {"task_id": second["task_id"], "action": "answer", "value": 2, "answered_at": "2999-01-01T00:00Z"}
    project.collect(
        [write_csv(folder / "sheet.csv", [first | {"value": 1}]), write_csv(folder / "page.csv", [page])]
    )
    sql = "SELECT DISTINCT scale FROM observations JOIN wordings USING (wording)"
    assert ["star" in scale for (scale,) in query(project.path, sql)] == [True]
    with pytest.raises(InputError, match="--wording"):
        project.collect(write_csv(folder / "bare.csv", [{"task_id": first["task_id"], "value": 1}]))
