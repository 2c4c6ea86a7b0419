import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin

import pytest

from curator.campaign.answer_page import choice_keys
from curator.campaign.serving import server as server_module
from curator.store.scale import spelled_scale
from tests.campaign.helpers import add_plan, describe
from tests.serving.helpers import eventually, running
from tests.serving.test_answering import TwoItems


def first_line(server, *parts):
    with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])), timeout=30) as client:
        client.sendall(b"".join(parts))
        return client.recv(4096).partition(b"\r\n")[0]


def test_long_headers_are_refused_before_they_end(server):
    filling = b"a" * 33_000
    assert b"431" in first_line(server, b"GET /", filling)
    assert b"431" in first_line(server, b"GET / HTTP/1.1\r\nCookie: ", filling)
    assert b"431" in first_line(server, b"GET / HTTP/1.1\r\n", b"A: b\r\n" * 6000)
    for _ in range(3):  # on one connection, where the limit is each request's own
        assert server.http.get(server.urls["bob"], headers={"Cookie": "a" * 20_000}).status_code == 200


def test_each_viewer_of_the_private_page_gets_their_own_groups(project, monkeypatch):
    monkeypatch.setattr("curator.campaign.serving.organiser_routes.PATIENCE_SECONDS", 25)
    describe(project, "users", id=["ann", "bob", "007", "NA"], age=["Young", "Old", "Young", "Old"])
    with running(project) as server, ThreadPoolExecutor(6) as viewers:

        def look(name):
            return server.http.get(server.links.organiser_url, params={"group": f"users:{name}"}).text

        pages = list(viewers.map(look, ["town", "age"] * 3))
    assert [("Hull" in page, "Young" in page) for page in pages] == [(True, False), (False, True)] * 3


def test_links_are_revoked_from_the_private_page(server):
    def revoke(name, **more):
        return server.http.post(f"{server.links.organiser_url}/revoke", json={"name": name, **more})

    assert revoke("nobody").status_code == 422
    assert revoke(server.urls["NA"]).json() == {"url": None}
    new = urljoin(server.links.organiser_url, revoke("bob", reissue=True).json()["url"])
    assert [server.get(user).status_code for user in ("NA", "bob", "007")] == [404, 404, 200]
    assert server.http.get(new).status_code == 200


def test_people_can_withdraw_after_a_job_is_done(project, monkeypatch, caplog):
    monkeypatch.setattr(server_module, "GRACE_SECONDS", 0)
    add_plan(project, [])
    (dispatcher := TwoItems()).is_done = True
    with running(project, dispatch=lambda _: dispatcher) as server:
        eventually(lambda: "The job is done" in caplog.text)
        assert server.post("bob", "/withdraw").status_code == 200
        assert not server.work.done()


@pytest.mark.parametrize(
    ("scale", "keys"),
    [
        ("5=Excellent,3=Fair,1=Awful", "5 3 1"),
        ("1=Yes,0=No", "1 0"),
        ("agree", "1 2 3"),
        ("2=Love,1=Like,-1=Dislike", "2 1 -1"),
        ("-1..1", "-1 0 1"),
        ("cat,dog", "1 2"),
    ],
)
def test_no_key_is_the_number_of_another_choice(scale, keys):
    assert choice_keys(spelled_scale(scale)) == keys.split()
