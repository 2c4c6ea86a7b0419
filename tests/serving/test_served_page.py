import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from curator.campaign.serving import upkeep as keeping
from tests.campaign.helpers import add_plan, answers, contents, describe, project_of, query
from tests.serving.browsing import check_accessible, double_tap, phone, press, shows
from tests.serving.helpers import eventually, running, settle
from tests.serving.test_answering import TwoItems

pytestmark = pytest.mark.slow
SAVED = "All your answers are saved."
WELCOME = 'introduction = "We study <films>."\nconsent = "We keep your ratings."\n'
ARABIC = """
[items]
image = "poster"
link = "url"
[languages.ar]
question = "ما تقييمك لهذا الفيلم؟"
title = "title_ar"
labels = { "5 stars" = "ممتاز" }
words = { question_of = "السؤال {number} من {total}", link_gone = "هذا الرابط لا يعمل." }
"""
JOINING = """
[joining]
open = true
questions = [{ attribute = "town", text = "Where do you live?", choices = ["Hull", "Leeds"] }]
"""


def says(page, status):
    expect(page.locator("#status")).to_contain_text(status)


def test_a_volunteer_from_consent_to_withdrawal(page, browser, project):
    settle(project, WELCOME)
    with running(project) as server:
        page.goto(server.urls["bob"])
        expect(page.get_by_text("We study <films>.")).to_be_visible()
        check_accessible(page)
        press(page, "I agree")
        shows(page, "Amélie")
        expect(page.get_by_role("banner")).to_contain_text("bob")
        check_accessible(page)
        double_tap(page, page.get_by_role("button", name="4 stars"), 400)
        shows(page, "千と千尋")
        press(page, "Back")
        expect(page.get_by_role("button", name="4 stars", pressed=True)).to_be_visible()
        press(page, "2 stars")
        shows(page, "千と千尋")
        press(page, "Stop, or see your answers")
        says(page, SAVED)
        check_accessible(page)
        with phone(browser, color_scheme="dark") as other:
            other.goto(page.get_by_label("Your link").input_value())
            shows(other, "千と千尋")
            check_accessible(other)
            press(other, "Skip (can't answer)")
            shows(other, "That was the last question")
            says(other, SAVED)
        eventually(lambda: (answers(project), project.status().tasks["declined"]), ({("bob", "0042"): 2}, 1))
        page.get_by_text("Withdraw", exact=True).tap()
        press(page, "Remove my answers")
        expect(page.get_by_text("Answers removed: 1. Without them, 1 of the items")).to_be_visible()
        check_accessible(page)
    assert answers(project) == {}


def test_answers_given_while_the_connection_is_down_arrive_when_it_returns(page, server, project):
    before = contents(project)
    page.goto(server.urls["bob"])
    shows(page, "Amélie")
    assert contents(project) == before
    page.context.set_offline(True)
    for stars, then in (("4 stars", "千と千尋"), ("1 star", "That was the last question")):
        press(page, stars)
        shows(page, then)
    says(page, "Answers not saved yet: 2.")
    expect(page.get_by_text("Not saved yet", exact=True)).to_have_count(2)
    check_accessible(page)
    page.context.set_offline(False)
    says(page, SAVED)
    eventually(lambda: answers(project), {("bob", "0042"): 4, ("bob", "d"): 1})


def test_a_closed_page_sends_later_without_undoing_another_devices_answer(page, browser, server, project):
    page.goto(server.urls["bob"])
    # A hotel's login page, which answers every request with 200.
    page.route("**/answers", lambda route: route.fulfill(content_type="text/html", body="<p>Log in"))
    for stars, then in (("4 stars", "千と千尋"), ("1 star", "That was the last question")):
        press(page, stars)
        shows(page, then)
    says(page, "Answers not saved yet: 2.")
    page.close()
    with phone(browser) as other:
        other.goto(server.urls["bob"])
        press(other, "5 stars")
        says(other, SAVED)
    again = page.context.new_page()
    again.goto(server.urls["bob"])
    says(again, SAVED)
    expect(again.get_by_role("button", name="Amélie")).to_contain_text("5 stars")
    eventually(lambda: answers(project), {("bob", "0042"): 5, ("bob", "d"): 1})


def test_a_reply_that_is_lost_on_its_way_back_counts_once(page, server, project):
    page.goto(server.urls["NA"])
    page.route("**/answers", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "3 stars")
    says(page, SAVED)
    eventually(lambda: query(project, "SELECT value FROM reply_log"), [(3,)])


def test_an_answer_means_what_the_page_showed_when_the_scale_has_changed_under_it(page, server, project):
    page.goto(server.urls["bob"])
    page.route("**/progress", lambda route: route.abort())
    settle(project, 'scale = "1=Always,3=Sometimes,5=Never"')
    eventually(lambda: "Never" in server.get("bob").text)
    press(page, "5 stars")
    expect(page.get_by_role("button", name="Never")).to_be_visible()
    press(page, "Back")
    expect(page.get_by_text("you answered: 5 stars")).to_be_visible()
    expect(page.get_by_role("button", pressed=True)).to_have_count(0)
    press(page, "Never")
    eventually(lambda: server.get("bob", "/answers").json()["tasks"][0]["earlier"], None)


def test_skip_on_a_page_that_has_not_seen_another_devices_answer_leaves_it(page, server, project):
    page.goto(server.urls["bob"])
    page.route("**/progress", lambda route: route.abort())
    shows(page, "Amélie")
    for task in ("T1-1", "T1-5"):
        server.answer("bob", task, value=5)
    press(page, "Skip (can't answer)")
    shows(page, "That was the last question")
    says(page, SAVED)
    assert [task["value"] for task in server.get("bob", "/answers").json()["tasks"]] == ["5", "5"]


def withdraw(page):
    page.get_by_text("Withdraw", exact=True).tap()
    press(page, "Remove my answers")
    expect(page.get_by_text("Answers removed: 1.")).to_be_visible()


def test_people_can_withdraw_from_a_changed_consent_or_once_excluded_and_come_back(page, project):
    settle(project, WELCOME + '[languages.fr]\nconsent = "Nous gardons vos notes."')
    with running(project) as server:
        for user, task in (("bob", "T1-1"), ("NA", "T1-3")):
            server.post(user, "/consent")
            server.answer(user, task, value=2)
        eventually(lambda: len(answers(project)), 2)
        settle(project, WELCOME + '[languages.fr]\nconsent = "Nous publions vos notes."')
        project.exclude("users", ["NA"])
        eventually(lambda: server.get("bob", "/next").status_code, 403)
        eventually(lambda: server.get("NA", "/answers").json()["excluded"])
        for user, heading in (("NA", "no more questions"), ("bob", "Thank you for helping")):
            page.goto(server.urls[user])
            shows(page, heading)
            withdraw(page)
        press(page, "Take part again")
        press(page, "I agree")
        shows(page, "There is no question")
    assert answers(project) == {}


def test_a_live_walk_in_waits_while_the_project_is_busy(page, project, monkeypatch):
    monkeypatch.setattr(keeping, "PATIENCE_SECONDS", 0.2)
    settle(project, JOINING)
    with running(project, dispatch=lambda _: TwoItems()) as server:
        page.goto(server.links.join_url)
        with project._database.writing():
            press(page, "Join")
            shows(page, "Waiting for the next question")
        shows(page, "Brazil")


def test_right_to_left_with_an_image_and_a_link(browser, project, tmp_path):
    (tmp_path / "b.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="40" height="60"/>')
    describe(
        project, "items", id=["b"], title_ar=["برازيل"], poster=["b.svg"], url=["https://films.example/b"]
    )
    settle(project, ARABIC)
    with running(project) as server, phone(browser, locale="ar-EG") as page:
        requests = []
        page.on("request", lambda request: requests.append(request))
        page.goto(server.urls["NA"])
        shows(page, "برازيل")
        expect(page.get_by_text("السؤال 1 من 1")).to_be_visible()
        first, last = (page.get_by_role("button", name=name).bounding_box() for name in ("1 star", "ممتاز"))
        assert first["x"] > last["x"]
        expect(page.get_by_role("img")).to_have_js_property("naturalWidth", 40)
        expect(page.get_by_role("link")).to_have_attribute("href", "https://films.example/b")
        check_accessible(page)
        page.goto(f"{server.url}/t/{'0' * 32}")
        expect(page.get_by_text("هذا الرابط لا يعمل.")).to_be_visible()
        check_accessible(page)
        assert "تقييمك" not in page.content()
        page.go_back()
        page.get_by_label("Language").select_option("English")
        shows(page, "Brazil")
        assert all(
            each.url.startswith(server.url) and not each.all_headers().get("referer") for each in requests
        )


@contextmanager
def image_host(passing_on_to=None):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(302 if passing_on_to else 200)
            self.send_header(
                *(("Location", passing_on_to) if passing_on_to else ("Content-Type", "image/svg+xml"))
            )
            self.end_headers()
            self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="60"/>')

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as host:
        threading.Thread(target=host.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{host.server_port}/b.svg"
        finally:
            host.shutdown()


def test_an_image_may_be_passed_on_to_another_host(page, project):
    with image_host() as final, image_host(final) as first:
        describe(project, "items", id=["b"], poster=[first])
        settle(project, '[items]\nimage = "poster"')
        with running(project) as server:
            page.goto(server.urls["NA"])
            expect(page.get_by_role("img")).to_have_js_property("naturalWidth", 40)


def test_a_page_left_open_keeps_up_with_another_device(page, server):
    page.goto(server.urls["bob"])
    shows(page, "Amélie")
    server.answer("bob", "T1-1", value=5)
    shows(page, "千と千尋")


def test_a_failure_is_said_in_sight(page, server):
    page.set_viewport_size({"width": 320, "height": 300})
    page.goto(server.urls["bob"])
    press(page, "Stop, or see your answers")
    page.context.set_offline(True)
    page.get_by_text("Withdraw", exact=True).tap()
    press(page, "Remove my answers")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    assert page.evaluate("scrollY") > 0


def test_opening_the_joining_link_again_is_the_same_person_unless_they_say_otherwise(page, project):
    settle(project, f'introduction = "{"Why we ask. " * 150}"' + JOINING)
    with running(project) as server:
        page.goto(server.links.join_url)
        page.route(server.links.join_url, lambda route: (route.fetch(), route.abort()), times=1)
        press(page, "Join")
        expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
        links = []
        for buttons in (["Join"], ["That was me: carry on"], ["I am someone else", "Join"]):
            page.goto(server.links.join_url)
            expect(page.get_by_role("button").first).to_have_text(
                "Join" if not links else "That was me: carry on"
            )
            for button in buttons:
                press(page, button)
            links.append(page.get_by_label("Your link").input_value())
        assert links[0] == links[1] != links[2]
    assert project.status().turnout.walk_ins == 2


def test_the_private_page_follows_the_state_and_cuts_no_figure_off(page, project):
    settle(project, JOINING)
    with running(project) as server:
        server.answer("NA", "T1-3", value=3)
        page.goto(server.links.organiser_url)
        expect(page.get_by_role("cell", name="100.0%").first).to_be_visible()
        needed = project.status().answers_needed
        expect(page.get_by_text(f"{needed} more answer")).to_be_visible()
        expect(page.get_by_role("img", name="Answers still needed")).to_be_visible()
        cut_off = "c => c.scrollWidth > c.clientWidth || c.getBoundingClientRect().right > innerWidth"
        assert page.locator("td").evaluate_all(f"cells => cells.filter({cut_off})") == []
        server.relink(reissue=server.links.join_url)
        expect(page.locator("#join-link")).to_have_text(server.links.join_url)
        assert server.links.join_url[-32:] in page.locator("#qr").get_attribute("src")
        server.join("first")
        page.get_by_role("checkbox").check()
        server.join("second")
        expect(page.get_by_role("checkbox")).to_have_count(2)
        expect(page.get_by_role("checkbox").last).to_be_checked()
        server.http.post(f"{server.links.organiser_url}/pause", json={"paused": True})
        expect(page.get_by_role("button", name="Open joining again")).to_be_visible()
        expect(page.locator("#qr")).to_be_hidden()
        for name in ("nobody", "bob"):
            page.get_by_label("A person's id").fill(name)
            press(page, "Replace with a new link")
            if name == "nobody":
                expect(page.get_by_role("alert")).to_be_in_viewport()
        expect(page.get_by_role("status")).to_contain_text("The new one is")
        new = page.get_by_role("status").inner_text().split()[-1]
        assert (server.get("bob").status_code, server.http.get(new).status_code) == (404, 200)


def test_a_walk_in_joins_and_the_organiser_sees_and_removes_them(page, browser, project):
    settle(project, WELCOME + JOINING)
    with running(project) as server, phone(browser) as organiser:
        organiser.goto(server.links.organiser_url)
        expect(organiser.get_by_role("img", name="QR code")).not_to_have_js_property("naturalWidth", 0)
        page.goto(organiser.locator("#join-link").inner_text())
        check_accessible(page)
        page.get_by_label("Where do you live?").select_option("Leeds")
        press(page, "I agree, and join")
        shows(page, "There is no question for you just now")
        expect(organiser.get_by_role("rowheader", name="Leeds", exact=True)).to_be_visible()
        check_accessible(organiser)
        organiser.get_by_role("checkbox").check()
        press(organiser, "Remove the ticked")
        expect(organiser.get_by_text("0 of at most")).to_be_visible()
        page.reload()
        shows(page, "no more questions")
        check_accessible(page)


def test_live_questions_wait_for_a_press_and_then_for_the_connection(page, tmp_path):
    project = project_of([("u", "z", 1), ("v", "a", 1), ("v", "b", 5), ("v", "d", 2)], tmp_path / "p.duckdb")
    add_plan(project, [])
    dispatcher = TwoItems()
    with running(project, dispatch=lambda _: dispatcher) as server:
        page.clock.install()
        page.goto(server.urls["u"], wait_until="networkidle")
        assert dispatcher.states == {}
        press(page, "Start")
        shows(page, "Item b")
        page.context.set_offline(True)
        press(page, "3 stars")
        shows(page, "Waiting for the next question")
        page.context.set_offline(False)
        shows(page, "Item d")
        press(page, "1 star")
        shows(page, "There is no question for you just now")
        dispatcher.choose = lambda _: "a"
        page.clock.fast_forward(21_000)
        shows(page, "Item a")
    assert answers(project) == {("u", "b"): 3, ("u", "d"): 1}
