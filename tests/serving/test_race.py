"""A served race opens its own rounds, also after the server was killed."""

import pytest
from playwright.sync_api import expect

from tests.serving.browsing import press, shows
from tests.serving.helpers import Served, eventually, own_process, running
from tests.verdict.test_pools import LABELS, NAMES, TABLE, pool_of

pytestmark = pytest.mark.slow


def label_of(item):
    return NAMES[LABELS[int(item[1:])]]


def label_all(server, user):
    while (reply := server.get(user, "/next")).status_code == 200:
        task = reply.json()
        assert server.answer(user, task["task_id"], value=label_of(task["item"])).is_success


def label_on_page(page, server, user):
    if (reply := server.get(user, "/next")).status_code == 200:
        page.goto(server.urls[user])
    while reply.status_code == 200:
        item = reply.json()["item"]
        shows(page, item)
        press(page, label_of(item))
        expect(page.get_by_role("heading", name=item, exact=True)).to_be_hidden()
        expect(page.locator("#status")).to_contain_text("saved")
        while (reply := server.get(user, "/next")).status_code == 200 and reply.json()["item"] == item:
            page.wait_for_timeout(20)


def test_a_race_runs_to_its_end_and_the_organiser_sees_it(page, tmp_path):
    project = pool_of(tmp_path / "p.duckdb", ["ann", "bob"])
    TABLE.write_csv(models := tmp_path / "models.csv")
    project.plan("test", predictions=models, tolerance=0.05, budget=20)
    project.links(everyone=True)
    with own_process(project.path) as (_, url), (server := Served(project, url)).http:
        label_on_page(page, server, "ann")
        label_all(server, "bob")
        page.goto("about:blank")
    with running(project) as server:

        def best():
            label_on_page(page, server, "ann")
            label_all(server, "bob")
            verdict = project.stored_verdict()
            return verdict and verdict.best

        eventually(best, "m11", seconds=300)
        page.goto(str(server.http.base_url.join(server.links.organiser_url)))
        expect(page.get_by_text("m11 is the best of 12 models")).to_be_visible()
        expect(page.get_by_role("img", name="How far each is behind m11")).to_be_visible()
        expect(page.get_by_role("cell", name="best", exact=True)).to_be_visible()
    assert len(project.plans()) > 1
    assert project.status().tasks == {
        "planned": 0,
        "sent": 0,
        "answered": project.plans()["tasks"].sum(),
        "declined": 0,
        "expired": 0,
    }
