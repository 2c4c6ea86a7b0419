from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.campaign.helpers import add_plan, answers, query
from tests.serving.helpers import eventually, running, settle

SETTINGS = """
[joining]
open = true
cap = 3
[[joining.questions]]
attribute = "town"
text = "Where do you live?"
choices = ["Hull", "<Leeds>"]
required = true
"""
HULL = {"attributes": {"town": "Hull"}}


@pytest.fixture
def server(project):
    settle(project, SETTINGS)
    with running(project) as server:
        yield server


def walk_ins(project):
    sql = "SELECT id FROM entities JOIN links ON side = 'users' AND num = user_num WHERE is_walk_in"
    return [id_ for (id_,) in query(project, sql)]


def is_excluded(server, name):
    return server.get(name, "/answers").json()["excluded"]


@pytest.mark.slow
def test_a_walk_in_joins_once_with_only_what_was_asked_and_leaves_nothing_on_withdrawing(server, project):
    assert server.join("x").status_code == server.join("x", attributes={"town": "Rome"}).status_code == 422
    for _ in range(2):
        assert server.join("w", attributes={"town": "<Leeds>", "cost": "0"}, key="k" * 32).status_code == 200
    assert server.get("w", "/next").status_code == 204
    eventually(lambda: project.audit(2).users.total, 5)
    assert query(project, "SELECT name, value FROM attributes WHERE side = 'users' AND num = 4") == [
        ("town", "<Leeds>")
    ]
    add_plan(project, [(*walk_ins(project), "a")])
    eventually(lambda: server.get("w", "/next").status_code, 200)
    server.answer("w", "T2-1", value=5)
    eventually(lambda: project.status(group="town").to_dict()["groups"]["<Leeds>"]["answered"], 1)
    eventually(lambda: "1 answered" in server.http.get(server.links.organiser_url).text)
    page = server.http.get(server.links.organiser_url).text
    assert "<Leeds>" not in page and "&lt;Leeds&gt;" in page
    assert all(line in page for line in replace(project.status(), distance=None).summary)
    server.post("w", "/withdraw")
    eventually(lambda: project.audit(2).users.total, 4)
    assert answers(project) == {} and query(project, "FROM attributes WHERE value = '<Leeds>'") == []


def test_joining_can_be_capped_and_closed_and_false_sign_ups_removed(server, project):
    with ThreadPoolExecutor(6) as threads:
        codes = sorted(threads.map(lambda name: server.join(name, **HULL).status_code, "abcdef"))
    assert codes == [200] * 3 + [403] * 3
    eventually(lambda: len(walk_ins(project)), 3)
    organiser = server.links.organiser_url
    server.http.post(f"{organiser}/remove", json={"users": [*walk_ins(project)[:2], "bob"]})
    assert sorted(is_excluded(server, name) for name in "abcdef" if name in server.urls) == [
        False,
        True,
        True,
    ]
    eventually(lambda: project.audit(2).users.total, 5)
    for paused, code in ((True, 403), (False, 200)):
        server.http.post(f"{organiser}/pause", json={"paused": paused})
        assert server.join("g", **HULL).status_code == code
    project.exclude(undo=True)
    eventually(lambda: {is_excluded(server, name) for name in server.urls}, {False})


def test_a_walk_in_takes_a_place_that_the_plan_kept_for_a_recruit(project):
    with project._database.writing() as connection:
        connection.execute("INSERT INTO entities VALUES ('users', 4, 'recruit-1', NULL, true)")
    add_plan(project, [("recruit-1", "d")])
    settle(project, SETTINGS)
    with running(project) as server:
        assert "recruit-1" not in server.urls
        for name in "ab":
            server.join(name, **HULL)
        assert server.get("b", "/next").status_code == 204
        server.answer("a", server.get("a", "/next").json()["task_id"], value=2)
    assert answers(project) == {("recruit-1", "d"): 2}


def test_what_walk_ins_type_joins_the_attribute_and_the_group_that_are_there(project):
    settle(project, '[joining]\nopen = true\nquestions = [{ attribute = "Town", text = "Where?" }]')
    with running(project) as server:
        for town in ("hull", " HULL ", "Leeds", "leeds"):
            server.join(town, attributes={"Town": town})
    said = "SELECT name, value, count(*) FROM attributes WHERE num >= 4 GROUP BY ALL ORDER BY ALL"
    assert query(project, said) == [("town", "Hull", 2), ("town", "Leeds", 2)]
