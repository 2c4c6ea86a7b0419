import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from curator import InputError, Project, StoreError
from curator.campaign.serving import server as server_module
from tests.campaign.helpers import (
    ACTIVE_PAIRS,
    ACTIVE_ROWS,
    add_plan,
    answers,
    contents,
    describe,
    project_of,
    query,
    states,
)
from tests.serving.helpers import eventually, running, settle


def test_a_person_goes_through_their_tasks_and_the_project_follows(server, project):
    first = server.get("bob", "/next").json()
    assert (first["task_id"], first["item"]) == ("T1-1", "0042")
    assert server.get("bob", "/next").json() == first
    assert server.answer("bob", "T1-1", value=4).status_code == 200
    assert server.get("bob", "/next").json()["task_id"] == "T1-5"
    server.answer("bob", "T1-5", skip=True)
    assert server.get("bob", "/next").status_code == server.get("ann", "/next").status_code == 204
    counts = {"planned": 0, "sent": 3, "answered": 1, "declined": 1, "expired": 0}
    eventually(lambda: project.status().tasks, counts)
    assert answers(project) == {("bob", "0042"): 4}
    assert project.status().to_dict()["turnout"] == {
        "linked": 4,
        "started": 1,
        "finished": 1,
        "walk_ins": 0,
        "withdrawn": 0,
    }


def test_a_repeat_counts_once_and_a_late_retry_undoes_nothing_even_after_a_restart(project):
    with running(project) as server, ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(lambda _: server.answer("bob", "T1-1", value=2, revision=1), range(8)))
        assert {reply.status_code for reply in replies} == {200}
        server.answer("bob", "T1-1", value="5 stars", revision=3)
        for _ in range(2):
            server.answer("NA", "T1-3", value=1)
        server.answer("NA", "T1-3", value=3)
        server.answer("007", "T1-2", value=3, revision=1)
        server.answer("007", "T1-2", clear=True, revision=2)
    with running(project) as server:
        assert server.answer("bob", "T1-1", skip=True, revision=2).json()["value"] == "5"
        assert server.answer("007", "T1-2", value=3, revision=1).json()["state"] == "open"
    assert answers(project) == {("bob", "0042"): 5, ("NA", "b"): 3}
    assert query(project, "SELECT count(*) FROM reply_log") == [(6,)]


def test_an_answer_with_no_revision_can_return_to_an_earlier_value(project):
    with running(project) as server:
        server.answer("bob", "T1-1", value=2, revision=1)
        for value in (3, 2):
            server.answer("bob", "T1-1", value=value)
    assert answers(project) == {("bob", "0042"): 2}


@pytest.mark.slow
def test_undoing_served_answers_leaves_a_file_that_brings_them_back(project, tmp_path):
    with running(project) as server:
        server.answer("bob", "T1-1", value=2)
        server.answer("bob", "T1-1", value=3)
        server.answer("bob", "T1-5", skip=True)
    before = states(project)
    project.collect(undo=True)
    assert answers(project) == {}
    project.collect(tmp_path.glob("p-undone-*.csv"))
    assert (answers(project), states(project)) == ({("bob", "0042"): 3}, before)


def test_looking_and_bad_requests_change_nothing(project):
    with running(project) as server:
        before, url = contents(project), server.urls["bob"]
        assert [server.get("bob", path).status_code for path in ("", "/", "/next", "/answers")] == [200] * 4
        for body in (
            {"value": 6},
            {"value": 2.5},
            {"value": True},
            {"value": ""},
            {"value": [1]},
            {},
            {"value": 1, "skip": True},
            {"value": 1, "revision": 2**63},
        ):
            assert server.answer("bob", "T1-1", **body).status_code == 422
        for content in (
            b"{",
            b"[" * 9000,
            b"\xff",
            b'{"task_id": "T1-1", "value": NaN}',
            b'{"task_id": "\\ud800", "value": 1}',
        ):
            assert server.http.post(f"{url}/answers", content=content).status_code == 422
        assert server.answer("bob", "T1-3", value=1).status_code == 404
        assert server.answer("bob", "T1-1", value="x" * 40_000).status_code == 413
        assert server.http.post(f"{url}/answers", content=iter([b" " * 9000] * 4)).status_code == 413
        token = url[-32:]
        for path in (
            "/",
            f"/t/{'0' * 32}",
            f"/t/{token[:-1]}/next",
            f"/organiser/{token}",
            f"/join/{token}",
            "/organiser/é",
        ):
            assert server.http.get(server.url + path).status_code == 404
    assert contents(project) == before


def test_a_page_holds_only_its_persons_tasks_as_text_under_a_strict_policy(tmp_path):
    project = project_of(ACTIVE_ROWS, tmp_path / "p.duckdb")
    describe(
        project,
        "items",
        id=["<b>hi</b>"],
        title=["</script><script>alert(1)</script>"],
        more=["javascript:alert(1)"],
        picture=["https://images.example/a.png; script-src *"],
    )
    add_plan(project, ACTIVE_PAIRS)
    settle(project, 'introduction = "<i>x</i>"\n[items]\nlink = "more"\nimage = "picture"')
    with running(project) as server:
        page = server.get("=1+1")
    assert "T1-1" in page.text
    assert not any(
        text in page.text for text in ("T1-2", "@home", "<b>", "<i>", "<script>alert", "javascript:")
    )
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "img-src 'self' https: http:;" in policy
    assert "unsafe" not in policy and "*" not in policy
    assert (page.headers["referrer-policy"], page.headers["cache-control"]) == ("no-referrer", "no-store")


def test_only_images_inside_the_projects_folder_are_served(tmp_path):
    (tmp_path / "in").mkdir()
    project = project_of([("u", item, 1) for item in "abc"] + [("v", "z", 1)], tmp_path / "in/p.duckdb")
    for name in ("in/a.png", "b.png"):
        (tmp_path / name).write_bytes(b"picture")
    describe(project, "items", id=list("abc"), file=["a.png", "../b.png", "p.duckdb"])
    tasks = add_plan(project, [("v", item) for item in "abc"])
    settle(project, '[items]\nimage = "file"')
    with running(project) as server:
        assert [server.get("v", f"/image/{task}").status_code for task in tasks] == [200, 404, 404]
        assert server.get("u", f"/image/{tasks[0]}").status_code == 404


def test_a_flood_on_one_link_is_refused_and_spares_the_others(project):
    settle(project, "[limits]\nper_link = 0.5")
    with running(project) as server:
        replies = [server.get("bob", "/next") for _ in range(12)]
        assert (replies[4].status_code, replies[-1].status_code) == (200, 429)
        assert server.get("NA", "/next").status_code == 200


def test_the_usual_limits_admit_a_hall_and_a_burst(monkeypatch):
    from curator.campaign.serving import protocol as guard
    from curator.campaign.serving.settings import RateLimits

    clock, limits = [0.0], RateLimits()
    monkeypatch.setattr(guard.time, "monotonic", lambda: clock[0])
    addresses, links = (
        guard.Allowances(guard.ADDRESS_BURST_SECONDS),
        guard.Allowances(guard.LINK_BURST_SECONDS),
    )
    assert 300 <= sum(links.admits("link", limits.per_link) for _ in range(1000)) <= 301
    for clock[0] in range(20):
        assert all(addresses.admits("hall", limits.per_address) for _ in range(2900))
    assert not all(addresses.admits("hall", limits.per_address) for _ in range(4000))


def test_a_new_plan_arrives_and_replaces_only_a_plan_that_nobody_has_answered(server, project):
    add_plan(project, [("ann", "d"), ("NA", "0042")])
    eventually(lambda: server.get("ann", "/next").status_code, 200)
    assert server.get("bob", "/next").status_code == 204
    server.answer("ann", "T2-1", value=1)
    eventually(lambda: states(project)["T2-2"], "sent")
    add_plan(project, [("bob", "d")])
    eventually(lambda: server.get("bob", "/next").status_code, 200)
    assert server.get("NA", "/next").json()["task_id"] == "T2-2"
    server.answer("007", "T1-2", value=2)  # from a page that was open all along
    eventually(lambda: answers(project), {("ann", "d"): 1, ("007", "d"): 2})


def test_a_late_answer_is_not_asked_for_again(project, tmp_path):
    project.export("csv", tmp_path / "tasks.csv")
    project.expire()
    add_plan(project, [("NA", "b")])
    with running(project) as server:
        server.answer("NA", "T1-3", value=2)
        assert server.get("NA", "/next").status_code == 204


@pytest.mark.parametrize(("graph", "title"), [("directed", "Rome → France"), ("undirected", "Rome ↔ France")])
def test_a_graph_is_served_with_both_ends_and_the_kind_of_link(graph, title, tmp_path):
    rows, columns = [("Paris", "in", "France"), ("Rome", "in", "Italy")], ("subject", "predicate", "object")
    project = project_of(rows, tmp_path / "p.duckdb", columns=columns, graph=graph, predicate="predicate")
    add_plan(project, [("Rome", "France")])
    with running(project) as server:
        assert server.get("Rome", "/next").json()["title"] == title
        server.answer("Rome", "T1-1", value="Yes", predicate="near")
    assert query(project, "SELECT value, predicate FROM observations WHERE task_id = 'T1-1'") == [(1, "near")]


def test_a_test_is_served_in_its_drawn_order_and_no_plan_replaces_it(project):
    drawn = add_plan(project, [("NA", "0042"), ("NA", "b"), ("bob", "0042")], objective="test")
    with running(project) as server:
        add_plan(project, [("ann", "d")])
        eventually(lambda: server.get("ann", "/next").status_code, 200)
        assert [task["task_id"] for task in server.get("NA", "/answers").json()["tasks"]] == drawn[:2]


@pytest.mark.slow
def test_answers_during_the_planning_do_not_spoil_the_plan(server, project, monkeypatch):
    from curator.planning import pipeline as planning

    solve = planning.run

    def slowly(*arguments, **options):
        server.answer("bob", "T1-1", value=4)
        eventually(lambda: len(answers(project)), 1)
        return solve(*arguments, **options)

    monkeypatch.setattr(planning, "run", slowly)
    Project.open(project.path).plan("connect", rank=4)
    assert len(answers(project)) == 1
    twice = "SELECT 1 FROM tasks WHERE state <> 'retired' GROUP BY user_num, item_num HAVING count(*) > 1"
    assert query(project, twice) == []
    assert query(project, "SELECT count(*) FROM tasks WHERE state <> 'retired'") == [(7,)]


def test_consent_comes_first_and_again_when_its_text_changes(project):
    settle(project, 'consent = "We keep your ratings."')
    with running(project) as server:
        assert (
            server.get("bob", "/next").status_code == server.answer("bob", "T1-1", value=1).status_code == 403
        )
        assert server.post("bob", "/consent", wording="old").status_code == 409
        assert server.http.post(server.urls["bob"] + "/consent").status_code == 200
    with running(project) as server:
        assert server.get("bob", "/next").status_code == 200
        assert query(project, "SELECT consent FROM links WHERE consented_at IS NOT NULL") == [
            ("We keep your ratings.",)
        ]
        settle(project, 'consent = "We publish your ratings."')
        eventually(lambda: server.get("bob", "/next").status_code, 403)


def test_withdrawal_leaves_no_byte_of_the_answers_and_says_what_it_cost(project, tmp_path):
    def holders():
        return [file.name for file in tmp_path.iterdir() if b"AAA-secret" in file.read_bytes()]

    settle(project, 'scale = "text"')
    with running(project) as server:
        server.answer("bob", "T1-1", value="AAA-secret at first", revision=1)
        server.answer("NA", "T1-3", value="stays")
        eventually(lambda: len(answers(project)), 2)
        server.answer("bob", "T1-1", value="AAA-secret in the end", revision=2)
    assert "p.duckdb" in holders()
    before = project.audit(2)
    with running(project) as server:
        server.post("bob", "/withdraw")
        eventually(
            lambda: server.get("bob", "/answers").json()["withdrawal"], {"answers": 1, "users": 0, "items": 1}
        )
        assert server.answer("bob", "T1-1", value="again", revision=3).status_code == 410
    assert holders() == []
    assert answers(project) == {("NA", "b"): "stays"}
    assert project.audit(2).items.in_core == before.items.in_core - 1
    assert [states(project)[task] for task in ("T1-1", "T1-5")] == ["declined"] * 2
    assert "bob" not in project.links(everyone=True).people["user"]


class TwoItems:
    """Asks everyone about b and then d."""

    plan_id, patience, is_done, is_stale, summary = 1, 60, False, False, "Two items."

    def __init__(self):
        self.states = {}

    def choose(self, user):
        return next((item for item in "bd" if (user, item) not in self.states), None)

    def note(self, user, item, state):
        self.states[user, item] = state

    def price(self, user, item):
        return None


def test_a_live_task_is_kept_until_it_lapses_and_a_late_answer_counts(tmp_path):
    project, dispatcher = (
        project_of([("u", "a", 1), ("v", "b", 5), ("v", "d", 2)], tmp_path / "p.duckdb"),
        TwoItems(),
    )
    add_plan(project, [])
    with running(project, dispatch=lambda _: dispatcher) as server:
        server.get("u")
        assert dispatcher.states == {}
        task = server.get("u", "/next").json()
    with running(project, dispatch=lambda _: dispatcher) as server:
        assert server.get("u", "/next").json() == task
        dispatcher.patience = 0
        eventually(lambda: states(project), {task["task_id"]: "expired"})
        server.answer("u", task["task_id"], value=3)
        assert dispatcher.states == {("u", "b"): "answered"}
    assert answers(project) == {("u", "b"): 3}


def test_what_cannot_be_served_is_named(server, project, tmp_path, monkeypatch):
    monkeypatch.setattr(server_module, "INBOX_WAIT_SECONDS", 0)
    stop = threading.Event()
    stop.set()
    with pytest.raises(StoreError, match="already being served"):
        project.serve(port=0, stop=stop)
    with pytest.raises(InputError, match="Cannot listen"):
        Project(tmp_path / "other.duckdb").serve(port=int(server.url.rpartition(":")[2]), stop=stop)
    with pytest.raises(InputError, match="in memory"):
        Project().serve(stop=stop)
