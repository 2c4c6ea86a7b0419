import resource
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from benchmarks.serving_kills import kill_under_load
from curator import Project
from curator.campaign.serving import events
from curator.campaign.serving.fold import open_inbox
from curator.store.inbox import InboxFile
from tests.campaign.helpers import answers, films, query
from tests.serving.helpers import Served, eventually, own_process

HOLD = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"


@contextmanager
def held_by_another_program(project):
    with project._database._turn.lock:  # The server shares this process, and must not have the file just now.
        holder = subprocess.Popen(
            [sys.executable, "-c", HOLD, project.path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        holder.stdout.readline()
    with holder:
        yield


def leave_in_inbox(project):
    with closing(open_inbox(project._database, 0)) as inbox:
        inbox.append(
            [events.Replied(kind="answer", user="bob", task_id="T1-1", value=4).model_dump_json().encode()]
        )


def test_people_go_on_answering_while_another_program_holds_the_project(server, project, monkeypatch):
    monkeypatch.setenv("CURATOR_WAIT", "0.2")
    with held_by_another_program(project):
        assert server.answer("bob", "T1-1", value=4).status_code == 200
        assert server.get("bob", "/next").json()["task_id"] == "T1-5"
        eventually(lambda: "is held by process" in server.http.get(server.links.organiser_url).text)
    eventually(lambda: answers(project), {("bob", "0042"): 4})


def test_any_command_takes_in_what_a_killed_server_left_and_only_once(project, monkeypatch):
    leave_in_inbox(project)
    with monkeypatch.context() as crash:
        crash.setattr(InboxFile, "forget", lambda *_, **__: None)
        assert answers(Project.open(project.path)) == {("bob", "0042"): 4}
    project.collect(undo=True)
    assert answers(Project.open(project.path)) == {}


def test_an_inbox_is_never_folded_into_another_project_of_the_same_name(project, caplog):
    leave_in_inbox(project)
    project.path.unlink()
    assert answers(films(project.path)) == {}
    assert "another project" in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@pytest.mark.slow
def test_a_full_disk_is_an_error_and_stopping_keeps_every_answer_and_logs_no_link(project):
    with own_process(project.path) as (process, url):
        server = Served(project, url)
        assert server.answer("bob", "T1-1", value=4).status_code == 200
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        refused = server.answer("bob", "T1-5", value=1)
        assert (refused.status_code, refused.json()["error"]) == (507, "not_stored")
        assert server.get("bob", "/next").json()["task_id"] == "T1-5"
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert server.answer("NA", "T1-3", value=2).status_code == 200
        process.send_signal(signal.SIGTERM)
        log = process.stdout.read()
        assert process.wait() == 0
    assert answers(project) == {("bob", "0042"): 4, ("NA", "b"): 2}
    assert query(project, "SELECT count(*) FROM reply_log") == [(2,)]
    assert not any(link[-32:] in log for link in (*server.urls.values(), server.links.organiser_url))


@pytest.mark.slow
def test_kills_under_load_lose_nothing_and_count_nothing_twice(tmp_path):
    outcome = kill_under_load(tmp_path, kills=4)
    assert outcome.acknowledged > 0
    assert (outcome.lost, outcome.counted_twice, outcome.wrong, outcome.failed_commands) == (0, 0, 0, [])
